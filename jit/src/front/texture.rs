//! Texture functions. The compiler knows no formats: it gathers the operands and asks the engine.

use naga::{Expression, ImageQuery, SampleLevel};

use super::{
    Expr, Frame, Global, Lowering, Operand,
    shape::{self, Shape},
};
use crate::{
    build,
    dsl::{Bool, Float, Int, Scalar, Uint, Word},
    ir::{Type, Values},
};

/// The engine's side of the texture functions. A texel is the bits of four components.
pub trait Textures {
    fn sample(&mut self, sample: Sample) -> [Uint; 4];

    /// A texel that is out of bounds reads as zero.
    fn load(&mut self, texel: Texel) -> [Uint; 4];

    fn store(&mut self, texel: Texel, value: [Uint; 4], alive: Bool);

    fn query(&mut self, image: Global, query: Query) -> Vec<Uint>;
}

pub struct Sample {
    pub image: Global,
    pub sampler: Global,
    pub coordinate: Vec<Float>,
    pub layer: Option<Int>,
    /// In texels, for each coordinate. Empty if there is none.
    pub offset: Vec<Int>,
    pub level: Level,
    /// The depth to compare with.
    pub reference: Option<Float>,
    /// The component to return from four texels, unfiltered.
    pub gather: Option<usize>,
    /// Keeps the coordinate half a texel inside the edges.
    pub clamp_to_edge: bool,
}

pub enum Level {
    Zero,
    Exact(Float),
    /// From the coordinate's derivatives, plus a bias.
    Auto(Option<Float>),
    Gradient([Vec<Float>; 2]),
}

pub struct Texel {
    pub image: Global,
    pub coordinate: Vec<Uint>,
    pub layer: Option<Uint>,
    pub level: Option<Uint>,
    pub sample: Option<Uint>,
}

pub enum Query {
    Size { level: Option<Uint> },
    Levels,
    Layers,
    Samples,
}

impl<'a> Lowering<'a> {
    fn resource(&mut self, frame: &mut Frame<'a>, expression: Expr) -> Global {
        match self.operand(frame, expression) {
            Operand::Resource(global) => global,
            _ => unreachable!("naga has checked that this is a texture or a sampler"),
        }
    }

    fn optional<T: Scalar>(
        &mut self,
        frame: &mut Frame<'a>,
        expression: Option<Expr>,
    ) -> Option<T> {
        expression.map(|expression| self.scalar(frame, expression))
    }

    fn texel(
        &mut self,
        frame: &mut Frame<'a>,
        image: Expr,
        coordinate: Expr,
        layer: Option<Expr>,
    ) -> Texel {
        Texel {
            image: self.resource(frame, image),
            coordinate: self.vector(frame, coordinate),
            layer: self.optional(frame, layer),
            level: None,
            sample: None,
        }
    }

    fn level(&mut self, frame: &mut Frame<'a>, level: SampleLevel) -> Level {
        match level {
            SampleLevel::Zero => Level::Zero,
            SampleLevel::Auto => Level::Auto(None),
            SampleLevel::Bias(bias) => Level::Auto(Some(self.scalar(frame, bias))),
            SampleLevel::Gradient { x, y } => {
                Level::Gradient([x, y].map(|d| self.vector(frame, d)))
            }
            SampleLevel::Exact(level) => {
                let scalar = self.shape(frame, level).scalar();
                let level = self.scalars(frame, level)[0];
                // Depth textures take an integer.
                Level::Exact(Float::wrap(match build::type_of(level) {
                    Type::F32 => level,
                    _ => super::operator::convert(level, scalar, naga::Scalar::F32),
                }))
            }
        }
    }

    pub(super) fn image_expression(
        &mut self,
        frame: &mut Frame<'a>,
        expression: &Expression,
        result: Shape,
    ) -> Values {
        let words = match *expression {
            Expression::ImageSample {
                image,
                sampler,
                gather,
                coordinate,
                array_index,
                offset,
                level,
                depth_ref,
                clamp_to_edge,
            } => {
                let layer = array_index.map(|index| match self.shape(frame, index).scalar() {
                    naga::Scalar::U32 => {
                        self.scalar::<Uint>(frame, index).min(i32::MAX as u32).cast()
                    }
                    _ => self.scalar(frame, index),
                });
                let sample = Sample {
                    image: self.resource(frame, image),
                    sampler: self.resource(frame, sampler),
                    coordinate: self.vector(frame, coordinate),
                    layer,
                    offset: offset.map(|offset| self.vector(frame, offset)).unwrap_or_default(),
                    level: self.level(frame, level),
                    reference: self.optional(frame, depth_ref),
                    gather: gather.map(|component| component as usize),
                    clamp_to_edge,
                };
                self.environment.sample(sample).to_vec()
            }
            Expression::ImageLoad { image, coordinate, array_index, sample, level } => {
                let (level, sample) = (self.optional(frame, level), self.optional(frame, sample));
                let texel =
                    Texel { level, sample, ..self.texel(frame, image, coordinate, array_index) };
                self.environment.load(texel).to_vec()
            }
            Expression::ImageQuery { image, query } => {
                let query = match query {
                    ImageQuery::Size { level } => {
                        Query::Size { level: self.optional(frame, level) }
                    }
                    ImageQuery::NumLevels => Query::Levels,
                    ImageQuery::NumLayers => Query::Layers,
                    ImageQuery::NumSamples => Query::Samples,
                };
                let image = self.resource(frame, image);
                self.environment.query(image, query)
            }
            _ => unreachable!("the survey refuses other expressions"),
        };
        let leaves = words.into_iter().zip(self.shapes.scalars(result));
        leaves.map(|(word, scalar)| shape::from_word(word, scalar)).collect()
    }

    pub(super) fn image_store(
        &mut self,
        frame: &mut Frame<'a>,
        image: Expr,
        coordinate: Expr,
        layer: Option<Expr>,
        value: Expr,
    ) {
        let texel = self.texel(frame, image, coordinate, layer);
        let value = self.scalars(frame, value);
        let value = std::array::from_fn(|index| Uint::from_value(value[index % value.len()]));
        self.environment.store(texel, value, self.alive.get());
    }
}
