//! Constructors.

use super::{
    Lowering,
    value::{Content, Value},
};
use crate::{
    Result, fail,
    types::{Shape, Type},
};

impl Lowering<'_> {
    pub(super) fn construct(&mut self, ty: Type, arguments: &[Value]) -> Result<Value> {
        match (&ty, arguments) {
            (_, []) => fail!(self.span, "`{ty}` needs arguments"),
            (&Type::Numeric(shape), _) => self.numeric(shape, arguments),
            (&Type::Sampled(dimension), [texture, sampler]) => {
                let texture = self.coerce(texture, &Type::Texture(dimension))?;
                let roots = [texture, self.coerce(sampler, &Type::Sampler)?].map(Value::roots);
                Ok(Value { ty, content: Content::Resource(roots.concat()) })
            }
            (Type::Array(..) | Type::Struct(_), _) => self.aggregate(ty, arguments),
            _ => fail!(self.span, "`{ty}` can't be made from these"),
        }
    }

    /// One argument for each part.
    pub(super) fn aggregate(&mut self, ty: Type, arguments: &[Value]) -> Result<Value> {
        let count = arguments.len() as u32;
        let ty = match (&ty, arguments.first()) {
            (Type::Array(element, length), Some(first)) => {
                let element = if element.is_data() { element } else { &first.ty };
                self.array(element.clone(), length.or(Some(count)))?
            }
            _ => ty,
        };
        if ty.count() != Some(count) {
            fail!(self.span, "`{ty}` can't be made from {count} values");
        }
        let parts = arguments.iter().zip(0..).map(|(value, at)| self.coerce(value, &ty.part(at)));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        self.compose(ty, &parts)
    }

    fn numeric(&mut self, shape: Shape, arguments: &[Value]) -> Result<Value> {
        let (ty, Shape { kind, rows, columns }) = (Type::Numeric(shape), shape);
        let lone = if let [only] = arguments { Some(self.shape(only)?) } else { None };
        if lone.is_some_and(|from| from == Shape { kind: from.kind, ..shape })
            || lone.is_some_and(|from| from.is_scalar() && !shape.is_matrix())
        {
            return self.cast(&arguments[0], kind).and_then(|value| self.splat(&value, rows));
        }

        let (wanted, mut scalars) = ((rows * columns) as usize, Vec::new());
        for argument in arguments {
            if scalars.len() >= wanted {
                fail!(self.span, "`{ty}` has too many arguments");
            }
            for scalar in self.scalars(argument)? {
                scalars.push(self.cast(&scalar, kind)?);
            }
        }
        if let Some(from) =
            lone.filter(|it| shape.is_matrix() && (it.is_scalar() || it.is_matrix()))
        {
            let diagonal = if from.is_scalar() { scalars[0].clone() } else { Value::float(1.0) };
            let entry = |at: u32| match (at / rows, at % rows) {
                (column, row) if column < from.columns && row < from.rows => {
                    scalars[(column * from.rows + row) as usize].clone()
                }
                (column, row) if column == row => diagonal.clone(),
                _ => Value::float(0.0),
            };
            scalars = (0..rows * columns).map(entry).collect();
        }
        let Some(scalars) = scalars.get(..wanted) else {
            fail!(self.span, "`{ty}` needs {wanted} components, and has {}", scalars.len());
        };
        match scalars {
            [scalar] => Ok(scalar.clone()),
            _ if !shape.is_matrix() => self.compose(ty, scalars),
            _ => {
                let parts = scalars.chunks(rows as usize).map(|it| self.compose(ty.part(0), it));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                self.compose(ty, &parts)
            }
        }
    }
}
