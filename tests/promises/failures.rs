//! Running out of memory, and panicking, are errors that the process survives.

use std::{sync::OnceLock, thread};

use softlane::Options;
use wgpu::{BufferUsages, ErrorFilter::OutOfMemory, TextureFormat::Rgba8Unorm, TextureUsages};

use crate::{
    child::isolated,
    process::{Log, MIB, cap_memory, refuse_executable_memory},
    rig::{Rig, Stage, jit_and_interpreter},
};

#[test]
fn a_resource_that_does_not_fit_is_out_of_memory_and_the_device_goes_on() {
    isolated(|| {
        let rig = Rig::new(Options::default());
        let buffer = |size: usize| {
            rig.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: size as u64,
                usage: BufferUsages::STORAGE,
                mapped_at_creation: false,
            })
        };
        cap_memory(100 * MIB);
        assert!(rig.catch(OutOfMemory, || buffer(200 * MIB)).is_err());
        let texture = yardstick::gpu::texture([8192; 2], Rgba8Unorm, TextureUsages::COPY_SRC);
        assert!(rig.catch(OutOfMemory, || rig.device.create_texture(&texture)).is_err());

        // Smaller ones come from the heap. There is room for wgpu's error, but not for one of these.
        cap_memory(MIB / 2);
        let small = (0..100).map_while(|_| rig.catch(OutOfMemory, || buffer(MIB - 64)).ok());
        assert!(small.collect::<Vec<_>>().len() < 100);
        cap_memory(100 * MIB);
        rig.check_works(Stage::Compute);
    });
}

#[test]
fn work_that_does_not_fit_loses_the_device() {
    let hungry = "fn work(i: u32) -> u32 {
        var table: array<u32, 262144>;
        table[data[i] + i] = i;
        workgroupBarrier();
        return table[data[i] + 7];
    }";
    let modest = "fn work(i: u32) -> u32 { return i; }";
    isolated(|| {
        let log = Log::start();
        for options in jit_and_interpreter() {
            // A pass needs room for its vertices, whatever its shaders are.
            for (stage, source) in [(Stage::Compute, hungry), (Stage::Vertex, modest)] {
                cap_memory(16 * MIB);
                let rig = Rig::new(options.threads(1));
                let job = rig.job(stage, source).unwrap();
                let _ = rig.catch(OutOfMemory, || job.run(1));
                assert!(rig.is_lost());
                log.expect(&["the device is lost: out of memory"]);
            }
            cap_memory(200 * MIB);
            Rig::new(options.threads(1)).check_works(Stage::Vertex);
        }
    });
}

/// The only code of the host's that a worker runs is its logger, and a worker logs when it is
/// refused executable memory. A panic does no harm while it is only compiling ahead.
#[test]
fn a_panic_in_a_worker_loses_the_device() {
    static PANICKED_AHEAD: OnceLock<()> = OnceLock::new();
    static PANICKED: OnceLock<()> = OnceLock::new();
    isolated(|| {
        let log = Log::calling(|message| {
            if thread::current().name().is_some_and(|name| name.starts_with("softlane-")) {
                let is_first = match PANICKED_AHEAD.get() {
                    None => message.contains("`on_pixels`") && PANICKED_AHEAD.set(()).is_ok(),
                    Some(()) => PANICKED.set(()).is_ok(),
                };
                assert!(!is_first, "the logger's own fault");
            } else if message.contains("for want of executable memory") {
                // Leaves the next routine to a worker.
                PANICKED.wait();
            }
        });
        let [rig, neighbour] = [(); 2].map(|()| Rig::new(Options::default().threads(2)));
        refuse_executable_memory();
        let job = rig.job(Stage::Fragment, "fn work(i: u32) -> u32 { return i; }").unwrap();
        PANICKED_AHEAD.wait();
        assert!(!rig.is_lost());
        job.run(1);
        assert!(rig.is_lost());
        log.expect(&["the device is lost: Softlane panicked"]);
        neighbour.check_works(Stage::Fragment);
    });
}
