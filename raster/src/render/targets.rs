//! What a render pass draws into.

use std::sync::Arc;

use wgpu_types::{Color, LoadOp, Operations};

use crate::{Library, View};

pub struct RenderTargets {
    pub library: Arc<Library>,
    pub size: [u32; 2],
    pub samples: u32,
    /// In the order of their locations, leaving out those that have none.
    pub colors: Vec<ColorAttachment>,
    pub depth: Option<Attachment<f32>>,
    pub stencil: Option<Attachment<u32>>,
}

pub struct Attachment<V> {
    pub view: Arc<View>,
    /// Counted from the view's first layer: the slice of a 3D texture.
    pub slice: u32,
    pub operations: Operations<V>,
    /// The pass neither clears nor writes it, and shaders may be reading it.
    pub read_only: bool,
}

pub struct ColorAttachment {
    pub attachment: Attachment<Color>,
    pub resolve: Option<Arc<View>>,
}

impl<V: Copy> Attachment<V> {
    pub(super) fn clear_value(&self) -> Option<V> {
        match self.operations.load {
            LoadOp::Clear(value) => Some(value),
            _ => None,
        }
    }
}
