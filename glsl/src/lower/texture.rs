//! The functions of textures. A name is a list of options, as in `texture2DProjLod`.

use naga::{Expression, ImageDimension, ImageQuery, SampleLevel, ShaderStage, SwizzleComponent};

use super::{
    Expr, Lowering,
    value::{Content, Value},
};
use crate::{
    Result,
    ast::Binary,
    fail,
    types::{Kind, Type},
};

#[derive(Clone, Copy)]
struct Texture {
    image: Expr,
    sampler: Option<Expr>,
    dimension: ImageDimension,
    /// The components of a coordinate.
    rows: u32,
}

impl Lowering<'_> {
    pub(super) fn texture_function(
        &mut self,
        name: &str,
        values: &[Value],
    ) -> Result<Option<Value>> {
        let [texture, arguments @ ..] = values else { return Ok(None) };
        let Some(texture) = self.texture(name, texture, arguments.first())? else {
            return Ok(None);
        };
        let (image, int) = (texture.image, Kind::Int.scalar());
        let result = match (name, arguments) {
            ("textureQueryLevels", []) => self.query(image, ImageQuery::NumLevels, 1),
            ("textureSize", [level]) => {
                let level = Some(self.handle_as(level, &int)?);
                let rows = if texture.dimension == ImageDimension::D3 { 3 } else { 2 };
                self.query(image, ImageQuery::Size { level }, rows)
            }
            ("texelFetch", [at, level]) => self.fetch(texture, at, level),
            ("texelFetchOffset", [at, level, offset]) => {
                self.binary(Binary::Add, at, offset).and_then(|at| self.fetch(texture, &at, level))
            }
            _ => return self.sample(name, texture, arguments),
        };
        result.map(Some)
    }

    fn handle_as(&mut self, value: &Value, ty: &Type) -> Result<Expr> {
        self.coerce(value, ty).and_then(|value| self.handle(&value))
    }

    fn texture(
        &mut self,
        function: &str,
        value: &Value,
        at: Option<&Value>,
    ) -> Result<Option<Texture>> {
        let has_three = at.is_some_and(|at| at.ty.count() == Some(3)) && !function.contains("Proj");
        let ty = match value.content {
            Content::Channel(_) if has_three && function.starts_with("texel") => {
                Type::Sampled(ImageDimension::D3)
            }
            Content::Channel(_) if has_three => Type::Sampled(ImageDimension::Cube),
            _ => value.ty.clone(),
        };
        let (Type::Sampled(dimension) | Type::Texture(dimension)) = ty else { return Ok(None) };
        let mut handles = self.coerce(value, &ty)?.roots().into_iter().map(|root| self.root(root));
        let rows = if dimension == ImageDimension::D2 { 2 } else { 3 };
        Ok(handles.next().map(|image| Texture { image, sampler: handles.next(), dimension, rows }))
    }

    fn query(&mut self, image: Expr, query: ImageQuery, rows: u32) -> Result<Value> {
        let answer = self.compute(Kind::Uint.vector(rows), Expression::ImageQuery { image, query });
        self.cast(&answer, Kind::Int)
    }

    fn fetch(
        &mut self,
        Texture { image, rows, .. }: Texture,
        at: &Value,
        level: &Value,
    ) -> Result<Value> {
        let coordinate = self.handle_as(at, &Kind::Int.vector(rows))?;
        let level = Some(self.handle_as(level, &Kind::Int.scalar())?);
        let load =
            Expression::ImageLoad { image, coordinate, array_index: None, sample: None, level };
        Ok(self.compute(Kind::Float.vector(4), load))
    }

    fn sample(
        &mut self,
        name: &str,
        texture: Texture,
        arguments: &[Value],
    ) -> Result<Option<Value>> {
        let mut options = name;
        let [named, _, _, _, projects, lod, grad, gathers, offsets, _] =
            ["texture", "2D", "3D", "Cube", "Proj", "Lod", "Grad", "Gather", "Offset", "EXT"]
                .map(|word| options.strip_prefix(word).map(|rest| options = rest).is_some());
        let needed = 1 + usize::from(lod) + 2 * usize::from(grad) + usize::from(offsets);
        let most = needed + usize::from(!lod && !grad);
        let fits = named && options.is_empty() && (needed..=most).contains(&arguments.len());
        let Some(sampler) = texture.sampler.filter(|_| fits) else { return Ok(None) };

        let (float, vector) = (Kind::Float.scalar(), Kind::Float.vector(texture.rows));
        let mut at = arguments[0].clone();
        if let Some(rows) = at.ty.count().filter(|&rows| projects && rows > texture.rows) {
            at = self.coerce(&at, &Kind::Float.vector(rows.min(4)))?;
            let divisor = self.part(&at, rows - 1)?;
            at = self.swizzle(&at, &[0, 1, 2][..texture.rows as usize])?;
            at = self.binary(Binary::Divide, &at, &divisor)?;
        }
        let coordinate = self.handle_as(&at, &vector)?;
        // A bias, or the component to gather.
        let extra = arguments.get(needed);
        let level = match extra {
            _ if lod => SampleLevel::Exact(self.handle_as(&arguments[1], &float)?),
            _ if grad => SampleLevel::Gradient {
                x: self.handle_as(&arguments[1], &vector)?,
                y: self.handle_as(&arguments[2], &vector)?,
            },
            _ if gathers || self.stage != ShaderStage::Fragment => SampleLevel::Zero,
            Some(bias) => SampleLevel::Bias(self.handle_as(bias, &float)?),
            None => SampleLevel::Auto,
        };
        let gather = match extra.map_or(Some(&[0][..]), Value::bits) {
            _ if !gathers => None,
            Some(&[component @ 0..4]) => Some(SwizzleComponent::XYZW[component as usize]),
            _ => fail!(self.span, "the component to gather must be a constant from 0 to 3"),
        };
        let offset = offsets
            .then(|| self.handle_as(&arguments[needed - 1], &Kind::Int.vector(texture.rows)));
        let sample = Expression::ImageSample {
            image: texture.image,
            sampler,
            gather,
            coordinate,
            array_index: None,
            offset: offset.transpose()?,
            level,
            depth_ref: None,
            clamp_to_edge: false,
        };
        Ok(Some(self.compute(Kind::Float.vector(4), sample)))
    }
}
