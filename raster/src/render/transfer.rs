//! Moves a tile's pixels between its attachments and the cache.
//!
//! A tile holds texels in their own format, so that ending a round changes no bits, but as whole
//! words and in the order that routines want: see [`super::routines::pixels`].

use softlane_jit::dsl::{self, Uint};
use wgpu_types::{Color, StoreOp};

use super::{
    Attachment, RenderTargets, TILE,
    routines::{
        ResolveArgs, Shared,
        pixels::{self, DEPTH, FIRST_COLOR, PLANE_WORDS, STENCIL},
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
        attachment: &'a Attachment<V>,
        aspect: Aspect,
        first_plane: usize,
        encode: impl FnOnce(V) -> Vec<Uint>,
    ) -> Self {
        Self {
            surface: Surface::new(&attachment.view, aspect, attachment.slice),
            first_plane,
            clear: attachment.clear_value().map(|value| dsl::evaluate(|| encode(value))),
            stores: attachment.operations.store == StoreOp::Store && !attachment.read_only,
            read_only: attachment.read_only,
            resolve: None,
        }
    }
}

fn layout(view: &View) -> Layout {
    Layout::of_texture(view.format).expect("only supported formats are offered")
}

impl<'a> Transfer<'a> {
    pub fn new(targets: &'a RenderTargets) -> Self {
        let samples = targets.samples as usize;
        let mut parts = Vec::new();
        parts.extend(targets.depth.iter().map(|depth| {
            let encode = |value: f32| layout(&depth.view).encode([value.to_bits().into(); 4]);
            Part::new(depth, Aspect::Main, DEPTH * samples, encode)
        }));
        parts.extend(targets.stencil.iter().map(|stencil| {
            Part::new(stencil, Aspect::Stencil, STENCIL * samples, |value| {
                vec![(value & 0xff).into()]
            })
        }));
        let mut planes = FIRST_COLOR * samples;
        for color in &targets.colors {
            let layout = layout(&color.attachment.view);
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
                ..Part::new(&color.attachment, Aspect::Main, planes, encode)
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
    pub unsafe fn load(&self, origin: [u32; 2], is_fresh: bool, pixels: &mut Pixels) {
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
            unsafe { self.move_rows::<false>(part.surface, origin, sample, words) };
        }
    }

    /// Before the `last` round everything is stored, even what the pass will discard.
    ///
    /// # Safety
    ///
    /// Nothing else may be using this tile of the attachments that the pass writes.
    pub unsafe fn store(
        &self,
        origin: [u32; 2],
        last: bool,
        pixels: &mut Pixels,
        caller: &mut Caller,
    ) -> Result<(), Fault> {
        for part in &self.parts {
            for sample in
                (0..self.samples).filter(|_| if last { part.stores } else { !part.read_only })
            {
                // SAFETY: the caller rules out other users.
                unsafe {
                    self.move_rows::<true>(
                        part.surface,
                        origin,
                        sample,
                        pixels.words_from(part.first_plane + sample),
                    )
                };
            }
            if let Some((surface, routine)) = part.resolve.as_ref().filter(|_| last) {
                let words = pixels.words_from(part.first_plane);
                // SAFETY: the planes are of the routine's format, and the caller rules out other users.
                unsafe {
                    caller.call(routine.get(), &ResolveArgs { pixels: words.as_mut_ptr() })?;
                    self.move_rows::<true>(*surface, origin, 0, words);
                }
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// Nothing may be writing this tile of the surface, nor, to `STORE`, reading it.
    unsafe fn move_rows<const STORE: bool>(
        &self,
        surface: Surface,
        origin: [u32; 2],
        sample: usize,
        words: &mut [u32],
    ) {
        let Surface { plane, level, first_slice } = surface;
        let [width, height] = [0, 1].map(|axis| TILE.min(self.size[axis] - origin[axis]));
        let (bytes, next_word) = (width as usize * plane.element_bytes, self.samples * PLANE_WORDS);
        for y in 0..height {
            let offset =
                plane.offset(level, [origin[0], origin[1] + y, first_slice + sample as u32]);
            // SAFETY: the caller rules out other users of whichever kind matters.
            let row = unsafe {
                if STORE {
                    Row::Target(plane.memory.bytes_mut(offset, bytes))
                } else {
                    Row::Source(plane.memory.bytes(offset, bytes))
                }
            };
            let words = &mut words[pixels::index(0, y) as usize..];
            match plane.element_bytes {
                1 => row.exchange::<1>(words, next_word),
                2 => row.exchange::<2>(words, next_word),
                4 => row.exchange::<4>(words, next_word),
                8 => row.exchange::<8>(words, next_word),
                _ => row.exchange::<16>(words, next_word),
            }
        }
    }
}

enum Row<'a> {
    Source(&'a [u8]),
    Target(&'a mut [u8]),
}

impl Row<'_> {
    /// Moves texels of `N` bytes. `words` starts at the row's first, and a texel's words are
    /// `next_word` apart.
    #[inline(always)]
    fn exchange<const N: usize>(mut self, words: &mut [u32], next_word: usize) {
        for word in 0..N.div_ceil(4) {
            let (words, at) = (&mut words[word * next_word..], 4 * word);
            match &mut self {
                Self::Source(row) => {
                    let (blocks, rest) = row.as_chunks::<N>().0.as_chunks::<8>();
                    each_pixel(
                        blocks.iter().map(|block| block.each_ref()),
                        rest,
                        words,
                        |texel, word| {
                            let mut bytes = [0; 4];
                            bytes[..N.min(4)].copy_from_slice(&texel[at..][..N.min(4)]);
                            *word = u32::from_le_bytes(bytes);
                        },
                    );
                }
                Self::Target(row) => {
                    let (blocks, rest) = row.as_chunks_mut::<N>().0.as_chunks_mut::<8>();
                    each_pixel(
                        blocks.iter_mut().map(|block| block.each_mut()),
                        rest,
                        words,
                        |texel, word| {
                            texel[at..][..N.min(4)]
                                .copy_from_slice(&word.to_le_bytes()[..N.min(4)]);
                        },
                    );
                }
            }
        }
    }
}

/// Pairs a row's texels with their words. Whole blocks unroll into a few wide moves.
#[inline(always)]
fn each_pixel<T>(
    blocks: impl Iterator<Item = [T; 8]>,
    rest: impl IntoIterator<Item = T>,
    words: &mut [u32],
    exchange: impl Fn(T, &mut u32),
) {
    let mut first = 0;
    for block in blocks {
        let words = &mut words[pixels::index(first, 0) as usize..][..=pixels::index(7, 0) as usize];
        for (x, texel) in block.into_iter().enumerate() {
            exchange(texel, &mut words[pixels::index(x as u32, 0) as usize]);
        }
        first += 8;
    }
    (first..)
        .zip(rest)
        .for_each(|(x, texel)| exchange(texel, &mut words[pixels::index(x, 0) as usize]));
}
