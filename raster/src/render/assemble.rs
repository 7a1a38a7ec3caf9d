//! Finds the vertices that a piece of a draw needs, each once, and the primitives that they make.

use std::ops::Range;

use wgpu_types::PrimitiveTopology;

use super::{
    plain_for,
    plan::{Indices, Piece},
};

/// Entries in the table that finds repeated indices. A collision only shades a vertex again.
const RECENT: usize = 4096;

#[derive(Default)]
pub(super) struct Assembly {
    /// The vertices of one instance, without the base vertex.
    pub vertices: Vec<u32>,
    /// For each primitive, three places in `vertices`. Points and lines repeat their last.
    pub corners: Vec<[u32; 3]>,
    /// Where each index was last put, by its low bits.
    recent: Vec<u32>,
}

impl Assembly {
    /// With `exact`, no vertex that the primitives don't use is listed.
    pub fn assemble(&mut self, piece: &Piece, topology: PrimitiveTopology, exact: bool) {
        self.corners.clear();
        match piece.batch.indices {
            Indices::None => self.gather(piece, topology, |elements| elements),
            Indices::Short(indices) => self.gather_indexed(piece, topology, indices),
            Indices::Long(indices) => self.gather_indexed(piece, topology, indices),
        }
        let is_indexed = !matches!(piece.batch.indices, Indices::None);
        // Where indices are dense, shading a few needless vertices is cheaper than finding out which.
        let tolerated = if exact { 0 } else { self.corners.len() + 32 };
        self.number_vertices(if is_indexed { tolerated } else { usize::MAX });
    }

    fn gather_indexed<T: Copy + Into<u32>>(
        &mut self,
        piece: &Piece,
        topology: PrimitiveTopology,
        indices: &[T],
    ) {
        if topology == PrimitiveTopology::TriangleList {
            let Range { start, end } = piece.primitives;
            let indices = &indices[piece.batch.strips[0].0 as usize + 3 * start as usize..];
            self.corners.resize((end - start) as usize, [0; 3]);
            let corners = self.corners.as_flattened_mut();
            let indices = &indices[..corners.len()];
            plain_for!(at in 0..corners.len(), corners[at] = indices[at].into());
        } else {
            self.gather(piece, topology, |elements| elements.map(|at| indices[at as usize].into()));
        }
    }

    fn gather(
        &mut self,
        piece: &Piece,
        topology: PrimitiveTopology,
        lookup: impl Fn([u32; 3]) -> [u32; 3],
    ) {
        let strips = &piece.batch.strips;
        let mut strip = strips.partition_point(|&(_, before)| before <= piece.primitives.start) - 1;
        self.corners.extend(piece.primitives.clone().map(|primitive| {
            strip +=
                usize::from(strips.get(strip + 1).is_some_and(|&(_, before)| before == primitive));
            let (first, n) = (strips[strip].0, primitive - strips[strip].1);
            let elements = match topology {
                PrimitiveTopology::PointList => [n; 3],
                PrimitiveTopology::LineList => [2 * n, 2 * n + 1, 2 * n + 1],
                PrimitiveTopology::LineStrip => [n, n + 1, n + 1],
                PrimitiveTopology::TriangleList => [3 * n, 3 * n + 1, 3 * n + 2],
                // Every other triangle is turned over, and still starts with its provoking vertex.
                PrimitiveTopology::TriangleStrip => [n, n + 1 + n % 2, n + 2 - n % 2],
            };
            lookup(elements.map(|at| first + at))
        }));
    }

    /// Replaces indices with places in `vertices`, which is their whole range if that is short.
    fn number_vertices(&mut self, longest_range: usize) {
        let indices = self.corners.as_flattened_mut();
        let (mut low, mut high) = (u32::MAX, 0);
        plain_for!(at in 0..indices.len(), {
            low = if indices[at] < low { indices[at] } else { low };
            high = if indices[at] > high { indices[at] } else { high };
        });
        self.vertices.clear();
        if ((high - low) as usize) < longest_range {
            self.vertices.extend(low..=high);
            plain_for!(at in 0..indices.len(), indices[at] -= low);
            return;
        }
        self.recent.resize(RECENT, 0);
        self.vertices.resize(indices.len() + 1, 0);
        let (mut count, last) = (0, indices.len() as u32);
        for index in indices {
            // Without a branch: whether an index repeats is hard to predict.
            let recent = &mut self.recent[*index as usize % RECENT];
            let is_new =
                (*recent >= count) | (self.vertices[(*recent).min(last) as usize] != *index);
            self.vertices[count as usize] = *index;
            *recent = if is_new { count } else { *recent };
            count += u32::from(is_new);
            *index = *recent;
        }
        self.vertices.truncate(count as usize);
    }
}
