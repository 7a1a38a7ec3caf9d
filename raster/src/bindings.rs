//! Bind groups, and what is bound while commands are recorded.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{BufferSlice, MAX_BIND_GROUPS, MAX_IMMEDIATE_BYTES, Sampler, View};

#[derive(Debug)]
pub enum Resource {
    Buffer(BufferSlice),
    /// A buffer, and which of the group's dynamic offsets moves it.
    DynamicBuffer(BufferSlice, usize),
    Texture(Arc<View>),
    Sampler(Arc<Sampler>),
}

#[derive(Debug)]
pub struct BindGroup(Box<[(u32, Resource)]>);

impl BindGroup {
    /// Takes each resource with its binding number.
    pub fn new(mut entries: Vec<(u32, Resource)>) -> Self {
        entries.sort_unstable_by_key(|&(binding, _)| binding);
        Self(entries.into())
    }

    pub(crate) fn get(&self, binding: u32) -> &Resource {
        let index = self.0.binary_search_by_key(&binding, |&(binding, _)| binding);
        &self.0[index.expect("the layout has every binding that the shader uses")].1
    }
}

#[derive(Clone, Default)]
pub(crate) struct BoundGroup {
    /// Where the group stands among those that the commands keep alive.
    pub index: usize,
    pub offsets: SmallVec<[u32; 4]>,
}

pub(crate) struct Bound {
    pub groups: [BoundGroup; MAX_BIND_GROUPS],
    pub immediates: [u64; MAX_IMMEDIATE_BYTES / 8],
}

impl Default for Bound {
    fn default() -> Self {
        Self { groups: Default::default(), immediates: [0; _] }
    }
}

/// A set of the things that can be bound: a bit for each group, and one for the immediates.
#[derive(Clone, Copy, Default)]
pub(crate) struct Inputs(u32);

impl Inputs {
    pub const ALL: Self = Self(!0);
    pub const IMMEDIATES: Self = Self(1 << MAX_BIND_GROUPS);

    pub fn group(index: u32) -> Self {
        Self(1 << index)
    }

    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
