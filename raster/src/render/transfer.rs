//! Moves a tile's pixels between its attachments and the cache.
//!
//! A tile holds texels in their own format, so that ending a round changes no bits, but as whole
//! words and in the order that routines want: see [`super::routines::pixels`].

use softlane_jit::dsl::{self, Uint};
use wgpu_types::{Color, StoreOp};

use super::{
    Attachment, RenderTargets, TILE,
    routines::{
        ResolveArgs, Shared, Swizzle, SwizzleArgs,
        pixels::{DEPTH, FIRST_COLOR, PLANE_WORDS, STENCIL},
    },
};
use crate::{
    Aspect, Fault, View,
    engine::Caller,
    format::{Kind, Layout},
    library::SharedRoutine,
    texture::Plane,
};

const PIXELS: usize = (TILE * TILE) as usize;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([u32; 16]);

/// A tile's planes.
#[derive(Default)]
pub(super) struct Pixels(Vec<Line>);

impl Pixels {
    pub fn pointer(&mut self) -> *mut u32 {
        self.0.as_mut_ptr().cast()
    }

    fn words_from(&mut self, plane: usize) -> &mut [u32] {
        &mut bytemuck::cast_slice_mut(&mut self.0)[plane * PLANE_WORDS..]
    }
}

/// The slices of a texture that hold an attachment's samples.
#[derive(Clone, Copy)]
struct Surface<'a> {
    plane: &'a Plane,
    level: u32,
    first_slice: u32,
}

impl<'a> Surface<'a> {
    fn new(view: &'a View, aspect: Aspect, slice: u32) -> Self {
        let first_slice = (view.layer + slice) * view.texture.shape.samples;
        Self { plane: view.texture.plane(aspect), level: view.level, first_slice }
    }
}

/// One attachment's part of the work.
struct Part<'a> {
    surface: Surface<'a>,
    /// The plane of its first word and sample.
    first_plane: usize,
    clear: Option<Vec<u32>>,
    stores: bool,
    read_only: bool,
    load: SharedRoutine,
    store: SharedRoutine,
    resolve: Option<(Surface<'a>, SharedRoutine)>,
}

pub(super) struct Transfer<'a> {
    parts: Vec<Part<'a>>,
    size: [u32; 2],
    samples: usize,
    planes: usize,
}

impl<'a> Part<'a> {
    fn new<V: Copy>(
        targets: &RenderTargets,
        attachment: &'a Attachment<V>,
        aspect: Aspect,
        first_plane: usize,
        encode: impl FnOnce(V) -> Vec<Uint>,
    ) -> Self {
        let surface = Surface::new(&attachment.view, aspect, attachment.slice);
        let [load, store] = [false, true].map(|to_texture| {
            let (texel_bytes, samples) = (surface.plane.element_bytes, targets.samples);
            targets.library.shared(Shared::Swizzle(Swizzle { texel_bytes, samples, to_texture }))
        });
        Self {
            surface,
            load,
            store,
            first_plane,
            clear: attachment.clear_value().map(|value| dsl::evaluate(|| encode(value))),
            stores: attachment.operations.store == StoreOp::Store && !attachment.read_only,
            read_only: attachment.read_only,
            resolve: None,
        }
    }
}

impl<'a> Transfer<'a> {
    pub fn new(targets: &'a RenderTargets) -> Self {
        let samples = targets.samples as usize;
        let mut parts = Vec::new();
        parts.extend(targets.depth.iter().map(|depth| {
            let encode = |value: f32| {
                Layout::of_texture(depth.view.format).encode([value.to_bits().into(); 4])
            };
            Part::new(targets, depth, Aspect::Main, DEPTH * samples, encode)
        }));
        parts.extend(targets.stencil.iter().map(|stencil| {
            Part::new(targets, stencil, Aspect::Stencil, STENCIL * samples, |value| {
                vec![(value & 0xff).into()]
            })
        }));
        let mut planes = FIRST_COLOR * samples;
        for color in &targets.colors {
            let layout = Layout::of_texture(color.attachment.view.format);
            let encode = |Color { r, g, b, a }| {
                layout.encode([r, g, b, a].map(|value| match layout.kind {
                    Kind::Uint => (value as u32).into(),
                    Kind::Sint => (value as i32 as u32).into(),
                    _ => (value as f32).to_bits().into(),
                }))
            };
            let resolve = color.resolve.as_ref().map(|view| {
                (
                    Surface::new(view, Aspect::Main, 0),
                    targets.library.shared(Shared::Resolve(layout, targets.samples)),
                )
            });
            parts.push(Part {
                resolve,
                ..Part::new(targets, &color.attachment, Aspect::Main, planes, encode)
            });
            planes += layout.words() * samples;
        }
        Self { parts, size: targets.size, samples, planes }
    }

    /// Whether a tile that nothing more is drawn to must still be visited.
    pub fn has_work(&self, is_fresh: bool) -> bool {
        self.parts
            .iter()
            .any(|part| part.resolve.is_some() || (is_fresh && part.stores && part.clear.is_some()))
    }

    /// `is_fresh` says that no earlier round has stored the tile.
    ///
    /// # Safety
    ///
    /// Nothing may be writing this tile of the attachments.
    pub unsafe fn load(
        &self,
        [x, y]: [u32; 2],
        is_fresh: bool,
        pixels: &mut Pixels,
        caller: &mut Caller,
    ) -> Result<(), Fault> {
        let lines = self.planes * PLANE_WORDS / 16;
        pixels.0.resize(lines.max(pixels.0.len()), bytemuck::Zeroable::zeroed());
        for (part, sample) in
            self.parts.iter().flat_map(|part| (0..self.samples).map(move |sample| (part, sample)))
        {
            let words = pixels.words_from(part.first_plane + sample);
            if let Some(clear) = part.clear.as_ref().filter(|_| is_fresh) {
                words
                    .chunks_mut(self.samples * PLANE_WORDS)
                    .zip(clear)
                    .for_each(|(plane, &word)| plane[..PIXELS].fill(word));
                continue;
            }
            // SAFETY: loading only reads, and the caller rules out writers.
            unsafe {
                self.swizzle(&part.load, part.surface, [x, y, sample as u32], words, caller)
            }?;
        }
        Ok(())
    }

    /// Before the `last` round everything is stored, even what the pass will discard.
    ///
    /// # Safety
    ///
    /// Nothing else may be using this tile of the attachments that the pass writes.
    pub unsafe fn store(
        &self,
        [x, y]: [u32; 2],
        last: bool,
        pixels: &mut Pixels,
        caller: &mut Caller,
    ) -> Result<(), Fault> {
        for part in &self.parts {
            for sample in
                (0..self.samples).filter(|_| if last { part.stores } else { !part.read_only })
            {
                let words = pixels.words_from(part.first_plane + sample);
                // SAFETY: the caller rules out other users.
                unsafe {
                    self.swizzle(&part.store, part.surface, [x, y, sample as u32], words, caller)
                }?;
            }
            if let Some((surface, routine)) = part.resolve.as_ref().filter(|_| last) {
                let words = pixels.words_from(part.first_plane);
                // SAFETY: the planes are of the routine's format, and the caller rules out other users.
                unsafe {
                    caller.call(routine.get(), &ResolveArgs { pixels: words.as_mut_ptr() })?;
                    self.swizzle(&part.store, *surface, [x, y, 0], words, caller)?;
                }
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `words` must be the planes that `routine` is for, and nothing else may be writing this tile
    /// of the surface nor, if the routine writes it, reading it.
    unsafe fn swizzle(
        &self,
        routine: &SharedRoutine,
        Surface { plane, level, first_slice }: Surface,
        [x, y, sample]: [u32; 3],
        words: &mut [u32],
        caller: &mut Caller,
    ) -> Result<(), Fault> {
        let args = SwizzleArgs {
            pixels: words.as_mut_ptr(),
            texels: plane
                .memory
                .pointer(plane.offset(level, [x, y, first_slice + sample]))
                .as_ptr(),
            row_pitch: plane.levels[level as usize].row_pitch as u32,
            size: [TILE.min(self.size[0] - x), TILE.min(self.size[1] - y)],
        };
        // SAFETY: the rows are inside the texture, and the caller vouches for the rest.
        unsafe { caller.call(routine.get(), &args) }
    }
}
