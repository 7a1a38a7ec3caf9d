//! Copies and clears. Each is a box of rows, and large ones are shared among the threads.

use std::sync::Arc;

use crate::{
    Aspect, BufferSlice, Memory, Texture, format::decode_block, texture::Plane, threads::Threads,
};

/// A thread takes about so much at a time, and less isn't worth waking one for.
const BYTES_PER_JOB: usize = 512 << 10;

const PAGE: usize = 4096;

/// A corner of a box of texels. The third coordinate is a layer or a depth.
pub struct Region {
    pub texture: Arc<Texture>,
    pub aspect: Aspect,
    pub level: u32,
    pub origin: [u32; 3],
}

/// How a box of texels lies in a buffer. Rows are of blocks, if the format has them.
pub struct Footprint {
    pub memory: Arc<Memory>,
    pub offset: usize,
    pub bytes_per_row: usize,
    pub rows_per_image: usize,
}

pub enum Copy {
    Clear(BufferSlice),
    Buffers { from: BufferSlice, to: BufferSlice },
    Upload { from: Footprint, to: Region, size: [u32; 3] },
    Download { from: Region, to: Footprint, size: [u32; 3] },
    Textures { from: Region, to: Region, size: [u32; 3] },
}

/// One side of a copy.
#[derive(Clone, Copy)]
struct Rows<'a> {
    memory: &'a Memory,
    offset: usize,
    /// From one row to the next, and from one slice to the next.
    pitches: [usize; 2],
}

impl Rows<'_> {
    fn start(&self, row: usize, slice: usize) -> usize {
        self.offset + row * self.pitches[0] + slice * self.pitches[1]
    }
}

impl Region {
    fn plane(&self) -> &Plane {
        self.texture.blocks.as_ref().unwrap_or(self.texture.plane(self.aspect))
    }

    /// The first element, and the elements in a box of `size` texels.
    fn elements(&self, size: [u32; 3]) -> [[u32; 3]; 2] {
        let (shape, (width, height)) =
            (self.texture.shape, self.texture.shape.format.block_dimensions());
        [self.origin, size]
            .map(|[x, y, z]| [x.div_ceil(width), y.div_ceil(height), z * shape.samples])
    }

    fn rows(&self) -> Rows<'_> {
        let (plane, [origin, _]) = (self.plane(), self.elements([0; 3]));
        let level = &plane.levels[self.level as usize];
        Rows {
            memory: &plane.memory,
            offset: plane.offset(self.level, origin),
            pitches: [level.row_pitch, level.slice_pitch],
        }
    }

    /// The bytes in a row, the rows and the slices.
    fn extent(&self, size: [u32; 3]) -> [usize; 3] {
        let [width, rows, slices] = self.elements(size)[1].map(|count| count as usize);
        [width * self.plane().element_bytes, rows, slices]
    }

    /// Brings a compressed texture's decoded plane up to date, if shaders can read it.
    ///
    /// # Safety
    ///
    /// Nothing else may be using the texture.
    unsafe fn decode(&self, size: [u32; 3], threads: &Threads) {
        let Some(blocks) = self.texture.blocks.as_ref().filter(|_| self.texture.for_shaders) else {
            return;
        };
        let (format, decoded) = (self.texture.shape.format, self.texture.plane(Aspect::Main));
        let ((width, height), limit) =
            (format.block_dimensions(), decoded.levels[self.level as usize].size);
        let [[left, top, front], [columns, rows, slices]] = self.elements(size);
        let row_bytes = width as usize * decoded.element_bytes;
        share(
            threads,
            (rows * slices) as usize,
            16 * columns as usize * row_bytes * height as usize,
            |row| {
                let (y, slice) = (top + row as u32 % rows, front + row as u32 / rows);
                let mut texels = vec![0; row_bytes * height as usize];
                for x in left..left + columns {
                    // SAFETY: nothing writes the blocks now.
                    let block = unsafe {
                        blocks
                            .memory
                            .bytes(blocks.offset(self.level, [x, y, slice]), blocks.element_bytes)
                    };
                    decode_block(format, block, &mut texels);
                    let inside = width.min(limit[0] - x * width) as usize * decoded.element_bytes;
                    for (line, texels) in (y * height..limit[1]).zip(texels.chunks(row_bytes)) {
                        let offset = decoded.offset(self.level, [x * width, line, slice]);
                        // SAFETY: each row of blocks is one job's.
                        unsafe { decoded.memory.bytes_mut(offset, inside) }
                            .copy_from_slice(&texels[..inside]);
                    }
                }
            },
        );
    }
}

impl Footprint {
    fn rows(&self) -> Rows<'_> {
        Rows {
            memory: &self.memory,
            offset: self.offset,
            pitches: [self.bytes_per_row, self.bytes_per_row * self.rows_per_image],
        }
    }
}

impl Copy {
    /// # Safety
    ///
    /// The two sides must not overlap, and nothing else may be writing either or reading `to`.
    pub(crate) unsafe fn run(&self, threads: &Threads) {
        let (from, to, [bytes, rows, slices]) = match self {
            // SAFETY: the caller's promise is the same.
            Self::Clear(to) => return unsafe { copy_bytes(None, to, threads) },
            // SAFETY: as above.
            Self::Buffers { from, to } => return unsafe { copy_bytes(Some(from), to, threads) },
            Self::Upload { from, to, size } => (from.rows(), to.rows(), to.extent(*size)),
            Self::Download { from, to, size } => (from.rows(), to.rows(), from.extent(*size)),
            Self::Textures { from, to, size } => (from.rows(), to.rows(), from.extent(*size)),
        };
        share(threads, rows * slices, bytes, |index| {
            let [source, target] = [from, to].map(|side| side.start(index % rows, index / rows));
            // SAFETY: each row is one job's, and the caller rules out other users.
            unsafe {
                to.memory.bytes_mut(target, bytes).copy_from_slice(from.memory.bytes(source, bytes))
            }
        });
        if let Self::Upload { to, size, .. } | Self::Textures { to, size, .. } = self {
            // SAFETY: the caller rules out other users.
            unsafe { to.decode(*size, threads) }
        }
    }
}

/// Copies `from`, or else zeros.
///
/// # Safety
///
/// As for [`Copy::run`].
unsafe fn copy_bytes(from: Option<&BufferSlice>, to: &BufferSlice, threads: &Threads) {
    share(threads, to.size.div_ceil(BYTES_PER_JOB), BYTES_PER_JOB, |piece| {
        let start = piece * BYTES_PER_JOB;
        let len = BYTES_PER_JOB.min(to.size - start);
        // SAFETY: each piece is one job's, and the caller rules out other users.
        let (target, source) = unsafe {
            (
                to.memory.bytes_mut(to.offset + start, len),
                from.map(|from| from.memory.bytes(from.offset + start, len)),
            )
        };
        match source {
            Some(source) => target.copy_from_slice(source),
            None => target.chunks_mut(PAGE).for_each(zero),
        }
    });
}

/// wgpu clears every new buffer, and programs make them with room to spare. A page that is only
/// read takes no memory.
fn zero(page: &mut [u8]) {
    if *page != [0; PAGE][..page.len()] {
        page.fill(0);
    }
}

/// Runs `work` for each of `count` items that are about `bytes` of work each.
fn share(threads: &Threads, count: usize, bytes: usize, work: impl Fn(usize) + Sync) {
    let per_job = (BYTES_PER_JOB / bytes.max(1)).max(1);
    threads.for_each(count.div_ceil(per_job), |job| {
        (job * per_job..count.min((job + 1) * per_job)).for_each(&work);
    });
}
