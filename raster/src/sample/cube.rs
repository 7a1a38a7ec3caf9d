//! Cube maps: from directions to faces, and across the seams between them.

use softlane_jit::dsl::{Bool, Float, Int, Uint, Word};

/// Each lane's face.
#[derive(Clone, Copy)]
pub(super) struct Face {
    is_z: Bool,
    /// Unless it is z.
    is_y: Bool,
    is_negative: Bool,
}

impl Face {
    /// Ties go to z, and then to y.
    pub fn facing(direction: &[Float]) -> Self {
        let [x, y, z] = [0, 1, 2].map(|axis| direction[axis].abs());
        let (is_z, is_y) = (z.ge(x.max(y)), y.ge(x));
        let major = is_z.select(direction[2], is_y.select(direction[1], direction[0]));
        Self { is_z, is_y, is_negative: major.lt(0.0) }
    }

    /// In the order +x, -x, +y, -y, +z, -z.
    pub fn index(self) -> Uint {
        self.pick([0, 2, 4].map(Uint::from)) + self.is_negative.to_uint()
    }

    fn pick<T: Word>(self, [x, y, z]: [T; 3]) -> T {
        self.is_z.select(z, self.is_y.select(y, x))
    }

    fn signed(self, value: Float) -> Float {
        self.is_negative.select(-value, value)
    }

    /// A vector's parts across the face, down it, and out through it.
    fn local(self, vector: &[Float]) -> [Float; 3] {
        let (x, y, z) = (vector[0], vector[1], vector[2]);
        [
            self.pick([-self.signed(z), x, self.signed(x)]),
            self.pick([-y, self.signed(z), -y]),
            self.signed(self.pick([x, y, z])),
        ]
    }

    /// The inverse of [`Self::local`], for a point in the face's plane.
    fn direction(self, [s, t]: [Float; 2]) -> [Float; 3] {
        let out = self.signed(1.0.into());
        [
            self.pick([out, s, self.signed(s)]),
            self.pick([-t, out, -t]),
            self.pick([-self.signed(s), self.signed(t), out]),
        ]
    }

    /// From 0 to 1 across the face.
    pub fn coordinate(self, direction: &[Float]) -> [Float; 2] {
        let [s, t, out] = self.local(direction);
        let scale = 0.5 / out;
        [s, t].map(|part| part * scale + 0.5)
    }

    /// How [`Self::coordinate`] changes when the direction changes by `change`.
    pub fn gradient(self, direction: &[Float], change: &[Float]) -> [Float; 2] {
        let (at, by) = (self.local(direction), self.local(change));
        let scale = 0.5 / (at[2] * at[2]);
        [0, 1].map(|axis| (by[axis] * at[2] - at[axis] * by[2]) * scale)
    }

    /// The face and texel that stand at `texel`, which may lie just beyond this face's edge.
    pub fn across_seam(self, texel: [Int; 2], size: Uint) -> (Uint, [Uint; 2]) {
        let length = size.to_float();
        let direction = self.direction(texel.map(|at| (at.to_float() * 2.0 + 1.0) / length - 1.0));
        let face = Self::facing(&direction);
        (
            face.index(),
            face.coordinate(&direction)
                .map(|at| (at * length).clamp(0.0, length - 1.0).trunc_to_int().cast()),
        )
    }
}
