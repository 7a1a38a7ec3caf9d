//! Reads and writes a buffer's bytes by the shader's own types.

use anyhow::{Context, Result, ensure};
use half::f16;
use naga::{ArraySize, Handle, Module, Scalar, ScalarKind, Type, TypeInner};
use softlane::compare::Number;

/// A variable in a buffer, or a part of one.
#[derive(Clone)]
pub struct Field<'a> {
    module: &'a Module,
    ty: TypeInner,
    /// As the shader would write it, such as `lights[2].color`.
    pub name: String,
    offset: usize,
    /// Of the whole buffer, which tells the length of an array that ends it.
    buffer_bytes: usize,
}

/// One scalar.
#[derive(Clone, Copy, PartialEq)]
pub struct Slot {
    offset: usize,
    scalar: Scalar,
}

impl<'a> Field<'a> {
    pub fn new(module: &'a Module, ty: Handle<Type>, name: &str) -> Self {
        let ty = module.types[ty].inner.clone();
        let buffer_bytes = ty.try_size(module.to_ctx()).unwrap_or(0) as usize;
        Self { module, ty, name: name.into(), offset: 0, buffer_bytes }
    }

    /// Until [`Self::in_buffer_of`], the least that will do.
    pub fn buffer_bytes(&self) -> usize {
        self.buffer_bytes
    }

    pub fn in_buffer_of(self, buffer_bytes: usize) -> Self {
        Self { buffer_bytes, ..self }
    }

    fn is_struct(&self) -> bool {
        matches!(self.ty, TypeInner::Struct { .. })
    }

    /// The offset and the stride of the array whose length the buffer decides, if there is one.
    pub fn open_array(&self) -> Option<(usize, usize)> {
        match self.ty {
            TypeInner::Array { size: ArraySize::Dynamic, stride, .. } => {
                Some((self.offset, stride as usize))
            }
            TypeInner::Struct { .. } => self.parts().next_back()?.open_array(),
            _ => None,
        }
    }

    fn count(&self) -> usize {
        match self.ty {
            TypeInner::Vector { size, .. } | TypeInner::Matrix { columns: size, .. } => {
                size as usize
            }
            TypeInner::Array { size: ArraySize::Constant(length), .. } => length.get() as usize,
            TypeInner::Array { stride, .. } => (self.buffer_bytes - self.offset) / stride as usize,
            TypeInner::Struct { ref members, .. } => members.len(),
            _ => 0,
        }
    }

    /// The type and the offset of a part.
    fn locate(&self, index: usize) -> (TypeInner, usize) {
        let inner = |ty: Handle<Type>| self.module.types[ty].inner.clone();
        let (ty, offset) = match self.ty {
            TypeInner::Vector { scalar, .. } => {
                (TypeInner::Scalar(scalar), index * scalar.width as usize)
            }
            TypeInner::Matrix { rows, scalar, .. } => {
                let stride = (rows as usize).next_power_of_two() * scalar.width as usize;
                (TypeInner::Vector { size: rows, scalar }, index * stride)
            }
            TypeInner::Array { base, stride, .. } => (inner(base), index * stride as usize),
            TypeInner::Struct { ref members, .. } => {
                (inner(members[index].ty), members[index].offset as usize)
            }
            _ => unreachable!("nothing else has parts"),
        };
        (ty, self.offset + offset)
    }

    fn member_name(&self, index: usize) -> Option<&str> {
        let TypeInner::Struct { members, .. } = &self.ty else { return None };
        members[index].name.as_deref()
    }

    fn part(&self, index: usize) -> Self {
        let name = match (self.member_name(index), &self.ty) {
            (Some(member), _) if self.name.is_empty() => member.into(),
            (Some(member), _) => format!("{}.{member}", self.name),
            (_, TypeInner::Vector { .. }) => {
                format!("{}.{}", self.name, ["x", "y", "z", "w"][index])
            }
            _ => format!("{}[{index}]", self.name),
        };
        let (ty, offset) = self.locate(index);
        Self { ty, name, offset, ..*self }
    }

    fn parts(&self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + use<'a> {
        let whole = self.clone();
        (0..self.count()).map(move |index| whole.part(index))
    }

    /// A struct's members under their own names, or else the field itself.
    pub fn members(&self) -> Vec<Self> {
        match self.is_struct() {
            true => Self { name: String::new(), ..self.clone() }.parts().collect(),
            false => vec![self.clone()],
        }
    }

    /// The field itself, or the part of it that has that name.
    pub fn find(&self, name: &str) -> Option<Self> {
        match name.strip_prefix(&self.name)?.chars().next() {
            None => Some(self.clone()),
            Some('.' | '[') => self.parts().find_map(|part| part.find(name)),
            Some(_) => None,
        }
    }

    /// The name of the scalar that is `slot`.
    pub fn name_of(&self, slot: Slot) -> String {
        let part = (0..self.count()).rfind(|&index| self.locate(index).1 <= slot.offset);
        part.map_or(self.name.clone(), |index| self.part(index).name_of(slot))
    }

    pub fn slots(&self) -> Vec<Slot> {
        let mut slots = Vec::new();
        self.add_slots(&mut slots);
        slots
    }

    fn add_slots(&self, slots: &mut Vec<Slot>) {
        if let TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) = self.ty {
            slots.push(Slot { offset: self.offset, scalar });
        }
        for (ty, offset) in (0..self.count()).map(|index| self.locate(index)) {
            Self { ty, name: String::new(), offset, ..*self }.add_slots(slots);
        }
    }

    /// Such as `{ position: (1.0, 2.0), age: 3 }`.
    pub fn show(&self, bytes: &[u8]) -> String {
        let part = |(index, part): (usize, Self)| match self.member_name(index) {
            Some(member) => format!("{member}: {}", part.show(bytes)),
            None => part.show(bytes),
        };
        let parts = self.parts().enumerate().map(part).collect::<Vec<_>>().join(", ");
        match self.ty {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
                Slot { offset: self.offset, scalar }.read(bytes).to_string()
            }
            TypeInner::Struct { .. } => format!("{{ {parts} }}"),
            TypeInner::Array { .. } => format!("[{parts}]"),
            _ => format!("({parts})"),
        }
    }

    /// What gets a line to itself: each element of an array, and each other member of the variable.
    pub fn rows(&self) -> Box<dyn Iterator<Item = Self> + 'a> {
        match self.ty {
            TypeInner::Array { .. } => Box::new(self.parts()),
            TypeInner::Struct { .. } => Box::new(self.parts().flat_map(|member| member.rows())),
            _ => Box::new(std::iter::once(self.clone())),
        }
    }
}

impl Slot {
    pub fn new(offset: usize, scalar: Scalar) -> Self {
        Self { offset, scalar }
    }

    pub fn read(self, bytes: &[u8]) -> Number {
        let bytes = &bytes[self.offset..][..self.scalar.width.into()];
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
        match (self.scalar, self.scalar.kind) {
            (Scalar::F16, _) => f16::from_bits(bits as u16).into(),
            (_, ScalarKind::Float) => f32::from_bits(bits).into(),
            (_, ScalarKind::Sint) => (bits as i32).into(),
            _ => bits.into(),
        }
    }

    pub fn write_bits(self, bytes: &mut [u8], bits: u32) {
        let bits = u64::from(bits).to_le_bytes();
        bytes[self.offset..][..self.scalar.width.into()]
            .copy_from_slice(&bits[..self.scalar.width.into()]);
    }

    /// Rounds to the slot's type.
    pub fn write(self, bytes: &mut [u8], number: f64) {
        let bits = match (self.scalar, self.scalar.kind) {
            (Scalar::F16, _) => f16::from_f64(number).to_bits().into(),
            (_, ScalarKind::Float) => (number as f32).to_bits(),
            (_, ScalarKind::Sint) => number as i32 as u32,
            _ => number as u32,
        };
        self.write_bits(bytes, bits);
    }

    /// Fails for what the type can't hold, other than by rounding a float.
    pub fn parse(self, bytes: &mut [u8], text: &str) -> Result<()> {
        ensure!(!text.is_empty(), "a number is missing between or after separators");
        let number = match (text, text.strip_prefix("0x")) {
            ("true", _) => Some(1.0),
            ("false", _) => Some(0.0),
            (_, Some(digits)) => u32::from_str_radix(digits, 16).ok().map(f64::from),
            _ => text.parse().ok(),
        };
        let number = number.with_context(|| format!("`{text}` is not a number"))?;
        self.write(bytes, number);
        let held = self.read(bytes).to_f64();
        let (fits, kind) = match self.scalar.kind {
            ScalarKind::Float => (held.is_finite() == number.is_finite(), 'f'),
            ScalarKind::Sint => (held == number, 'i'),
            _ => (held == number, 'u'),
        };
        ensure!(fits, "`{text}` doesn't fit the type {kind}{}", 8 * self.scalar.width);
        Ok(())
    }
}
