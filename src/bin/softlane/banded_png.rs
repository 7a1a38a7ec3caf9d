//! Writes a PNG in bands of rows that are compressed side by side. One thread would take longer
//! over it than many frames take to draw. The bytes don't depend on the number of threads.

use std::{
    io::{self, Write},
    sync::mpsc,
};

const BAND_BYTES: usize = 256 << 10;
const ZLIB_HEADER: usize = 2;
const ADLER_MODULUS: u64 = 65521;

/// A zlib stream's data, with the stream's header, to be joined to others.
struct Band {
    bytes: Vec<u8>,
    adler: u32,
    length: usize,
}

/// `rows` are RGBA, from the top.
pub fn write(out: impl Write, rows: &[&[u8]]) -> io::Result<()> {
    let blank = vec![0; rows[0].len()];
    let above_and_rows = [&[&blank[..]], rows].concat();
    let pairs: Vec<&[&[u8]]> = above_and_rows.windows(2).collect();
    let mut encoder = png::Encoder::new(out, blank.len() as u32 / 4, rows.len() as u32);
    encoder.set_color(png::ColorType::Rgba);
    let (mut writer, mut adler) = (encoder.write_header()?, 1);

    // Each band is written while later ones are compressed, and leaves its memory to them.
    rayon::in_place_scope_fifo(|scope| {
        let start = |pairs| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn_fifo(move |_| drop(sender.send(compress(pairs))));
            receiver
        };
        let bands: Vec<_> = pairs.chunks(BAND_BYTES.div_ceil(blank.len())).map(start).collect();
        for (index, band) in bands.into_iter().flatten().enumerate() {
            let (band, skipped) = (band?, if index == 0 { 0 } else { ZLIB_HEADER });
            writer.write_chunk(png::chunk::IDAT, &band.bytes[skipped..])?;
            adler = joined_adler(adler, &band);
        }
        io::Result::Ok(())
    })?;
    let last_block = [1, 0, 0, 0xff, 0xff];
    writer.write_chunk(png::chunk::IDAT, &[&last_block[..], &adler.to_be_bytes()].concat())?;
    Ok(writer.finish()?)
}

/// Takes each row with the one above it.
fn compress(pairs: &[&[&[u8]]]) -> io::Result<Band> {
    const UP_FILTER: u8 = 2;
    let mut line = vec![UP_FILTER; 1 + pairs[0][0].len()];
    let length = line.len() * pairs.len();
    let mut compressor = fdeflate::Compressor::new(Vec::with_capacity(length))?;
    for pair in pairs {
        let differences =
            pair[1].iter().zip(pair[0]).map(|(byte, above)| byte.wrapping_sub(*above));
        line[1..].iter_mut().zip(differences).for_each(|(place, byte)| *place = byte);
        compressor.write_data(&line)?;
    }
    let mut bytes = compressor.finish()?;
    let adler = bytes.drain(bytes.len() - 4..).fold(0, |sum, byte| sum << 8 | u32::from(byte));
    leave_open(&mut bytes);
    Ok(Band { bytes, adler, length })
}

/// Lets another band follow, by ending on a whole byte with an empty stored block. fdeflate writes
/// one block, whose last bit is a one, and pads it with zeros. Three of them start a stored block.
fn leave_open(bytes: &mut Vec<u8>) {
    assert!(bytes[ZLIB_HEADER] & 1 == 1, "the first block is the last");
    bytes[ZLIB_HEADER] &= !1;
    let lacks_zeros = bytes[bytes.len() - 1].leading_zeros() < 3;
    bytes.extend(lacks_zeros.then_some(0));
    bytes.extend([0, 0, 0xff, 0xff]);
}

fn joined_adler(before: u32, band: &Band) -> u32 {
    let [(high, low), (own_high, own_low)] =
        [before, band.adler].map(|sums| (u64::from(sums >> 16), u64::from(sums & 0xffff)));
    let carried = low + ADLER_MODULUS - 1;
    let (high, low) = (high + own_high + carried * band.length as u64, carried + own_low);
    ((high % ADLER_MODULUS) << 16 | (low % ADLER_MODULUS)) as u32
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_decoder_that_checks_the_sums_gets_the_rows_back() {
        let mut random = fastrand::Rng::with_seed(1);
        // Enough bands to end on each bit of a byte.
        for (width, height) in [(1, 1), (3, 2), (16384, 3), (4096, 16), (4096, 17), (700, 3000)] {
            let mut pixels = vec![0; 4 * width * height];
            pixels.chunks_mut(50).step_by(3).for_each(|run| random.fill(run));
            let mut file = Vec::new();
            super::write(&mut file, &pixels.chunks(4 * width).collect::<Vec<_>>()).unwrap();

            let mut options = png::DecodeOptions::default();
            options.set_ignore_checksums(false);
            let decoder = png::Decoder::new_with_options(std::io::Cursor::new(file), options);
            let (mut reader, mut decoded) = (decoder.read_info().unwrap(), vec![1; pixels.len()]);
            reader.next_frame(&mut decoded).unwrap();
            reader.finish().unwrap();
            assert!(decoded == pixels, "{width}x{height}");
        }
    }
}
