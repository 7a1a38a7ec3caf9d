//! Writing, copying, clearing and mapping buffers.

use std::sync::mpsc;

use fastrand::Rng;
use wgpu::{BufferUsages, MapMode};

use crate::{canvas::random_bytes, support::Gpu};

fn create(gpu: &Gpu, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
    gpu.device.create_buffer(&descriptor)
}

#[test]
fn writes_copies_and_clears_take_effect_in_order() {
    const SIZE: usize = 4100;
    let (gpu, random) = (Gpu::widest(), &mut Rng::with_seed(1));
    let mut models = [random_bytes(random, SIZE), random_bytes(random, SIZE)];
    let buffers = models.each_ref().map(|bytes| gpu.scratch(bytes));
    for round in 0..20 {
        let mut encoder = gpu.encoder();
        for step in 0..6 {
            let (this, length) = (random.usize(..2), 4 * random.usize(..200));
            let [from, to] = [(); 2].map(|()| 4 * random.usize(..=(SIZE - length) / 4));
            let bytes = match step {
                // The queue's writes come before the commands that are submitted next.
                0 | 1 => {
                    let bytes = random_bytes(random, length);
                    gpu.queue.write_buffer(&buffers[this], to as u64, &bytes);
                    bytes
                }
                3 => {
                    encoder.clear_buffer(&buffers[this], to as u64, Some(length as u64));
                    vec![0; length]
                }
                _ => {
                    let (source, target) = (&buffers[1 - this], &buffers[this]);
                    encoder.copy_buffer_to_buffer(
                        source,
                        from as u64,
                        target,
                        to as u64,
                        length as u64,
                    );
                    models[1 - this][from..][..length].to_vec()
                }
            };
            models[this][to..][..length].copy_from_slice(&bytes);
        }
        assert!(gpu.finish(encoder, &buffers[round % 2]) == models[round % 2], "round {round}");
    }
}

#[test]
fn a_new_buffer_is_zero_even_in_memory_that_was_used() {
    let gpu = Gpu::widest();
    for size in [4, 1000, 1 << 20] {
        gpu.finish(gpu.encoder(), &gpu.scratch(&vec![0xff; size]));
        let fresh = create(&gpu, size as u64, BufferUsages::COPY_SRC);
        assert!(gpu.finish(gpu.encoder(), &fresh) == vec![0; size], "{size} bytes");
    }
}

#[test]
fn part_of_a_buffer_maps_for_writing_and_for_reading() {
    let gpu = Gpu::widest();
    let map = |buffer: &wgpu::Buffer, mode, range: std::ops::Range<u64>| {
        buffer.map_async(mode, range, Result::unwrap);
        gpu.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    };
    let upload = create(&gpu, 64, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC);
    let download = create(&gpu, 64, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let mut model = [0; 64];
    for (start, byte) in [(16, 1), (24, 2), (48, 3)] {
        map(&upload, MapMode::Write, start..start + 12);
        upload.get_mapped_range_mut(start..start + 12).unwrap().copy_from_slice(&[byte; 12]);
        upload.unmap();
        model[start as usize..][..12].fill(byte);

        let mut encoder = gpu.encoder();
        encoder.copy_buffer_to_buffer(&upload, 0, &download, 0, None);
        gpu.queue.submit([encoder.finish()]);
        map(&download, MapMode::Read, 8..60);
        assert_eq!(*download.get_mapped_range(8..60).unwrap(), model[8..60]);
        download.unmap();
    }
}

#[test]
fn submitted_work_outlives_its_source_and_reports_that_it_is_done() {
    let gpu = Gpu::widest();
    let (source, target) = (gpu.scratch(&[7; 4096]), gpu.scratch(&[0; 4096]));
    let mut encoder = gpu.encoder();
    encoder.copy_buffer_to_buffer(&source, 0, &target, 0, None);
    let submission_index = Some(gpu.queue.submit([encoder.finish()]));
    source.destroy();

    let (sender, done) = mpsc::channel();
    gpu.queue.on_submitted_work_done(move || sender.send(()).unwrap());
    gpu.device.poll(wgpu::PollType::Wait { submission_index, timeout: None }).unwrap();
    assert_eq!(done.try_recv(), Ok(()));
    assert!(gpu.finish(gpu.encoder(), &target) == [7; 4096]);
}
