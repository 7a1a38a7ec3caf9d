//! Memory, mappings and threads stay bounded, and are given back.

use std::{fs, sync::atomic::Ordering::Relaxed};

use softlane::Options;
use wgpu::{BindingResource, TextureFormat};
use yardstick::gpu::{Pipeline, dispatch, render_pass};

use crate::{
    allocator::HEAP_BYTES,
    child::isolated,
    process::{MIB, eventually, memory, softlane_threads},
    rig::{Rig, Stage},
};

/// Runs `step` so many times, and compares the process after a tenth of them and after all.
/// `threads` is how many of Softlane's may stay.
fn check_flat(count: u32, threads: usize, step: impl Fn(u32)) {
    let footprint = || {
        eventually("spare threads have ended", || softlane_threads().len() <= threads);
        let mappings = fs::read_to_string("/proc/self/maps").unwrap().lines().count();
        [HEAP_BYTES.load(Relaxed), memory("VmRSS"), mappings]
    };
    (0..count / 10).for_each(&step);
    let before = footprint();
    (count / 10..count).for_each(&step);
    // The C library keeps some stacks and arenas of threads that have ended.
    let slack = [("heap", 16 << 10), ("resident memory", 8 * MIB), ("mappings", 64)];
    for (((name, slack), before), after) in slack.into_iter().zip(before).zip(footprint()) {
        assert!(after <= before + slack, "{name} grew from {before} to {after}");
    }
}

/// Mostly compute, which has a fifth of the routines to compile.
fn stage(index: u32, draws_in: u32) -> Stage {
    *Stage::ALL.get((index % draws_in) as usize).unwrap_or(&Stage::Compute)
}

#[test]
fn a_thousand_devices_leave_nothing_behind() {
    isolated(|| {
        check_flat(1000, 0, |index| {
            Rig::new(Options::default().threads(3)).check_works(stage(index, 10));
        });
    });
}

#[test]
fn ten_thousand_pipelines_leave_nothing_behind() {
    isolated(|| {
        let rig = Rig::new(Options::default().threads(3));
        check_flat(10_000, 2, |index| {
            let source = format!("fn work(i: u32) -> u32 {{ return i + {index}; }}");
            rig.check(stage(index, 100), &source, |i| i + index);
        });
    });
}

#[test]
fn twenty_million_triangles_are_drawn_in_bounded_memory() {
    const SIDE: u32 = 256;
    const LAYERS: u32 = 306;
    // Each triangle covers one pixel, and adds one to it.
    let source = "
        @vertex fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
            let pixel = vec2u(index / 3, index / 3 / 256) % 256;
            let corner = vec2f(vec2(index % 3) == vec2u(1, 2)) * 1.25;
            return vec4f((vec2f(pixel) + corner) / 128 - 1, 0, 1);
        }
        @fragment fn fragment() -> @location(0) vec4f { return vec4f(1, 0, 0, 0); }";
    isolated(|| {
        let rig = Rig::new(Options::default().threads(4));
        let blend = Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
        let state = Pipeline { targets: &[TextureFormat::R32Float], blend, ..Default::default() };
        let pipeline = rig.render_pipeline(&rig.shader(source), state);
        let (target, before) = (rig.target([SIDE; 2], state.targets[0], 1), memory("VmRSS"));
        rig.submit(|encoder| {
            let mut pass = render_pass(encoder, &[&target], None, None);
            pass.set_pipeline(&pipeline);
            pass.draw(0..3 * SIDE * SIDE * LAYERS, 0..1);
        });
        let growth = (memory("VmHWM") - before) / MIB;
        assert!(growth < 128, "the draw took {growth} MiB");
        let counts = rig.texels(&target).into_iter().map(|bits| f32::from_bits(bits) as u32);
        assert!(counts.eq([LAYERS; (SIDE * SIDE) as usize]));
    });
}

#[test]
fn a_destroyed_resource_frees_its_memory_while_views_and_groups_live() {
    let source = "
        @group(0) @binding(1) var<storage, read_write> data: array<vec4f>;
        @group(0) @binding(2) var image: texture_2d<f32>;
        @compute @workgroup_size(1) fn main() { data[0] = textureLoad(image, vec2(0), 0); }";
    isolated(|| {
        let rig = Rig::new(Options::default());
        let pipeline = rig.compute_pipeline(&rig.shader(source), "main");
        let buffer = rig.storage(&vec![1u8; 64 * MIB]);
        let view = rig.target([4096; 2], TextureFormat::Rgba8Unorm, 1);
        let resources = [(1, buffer.as_entire_binding()), (2, BindingResource::TextureView(&view))];
        let group = rig.bind(&pipeline.get_bind_group_layout(0), &resources);
        rig.submit(|encoder| {
            drop(render_pass(encoder, &[&view], None, None));
            dispatch(encoder, &pipeline, &group, [1, 1]);
        });
        let resident = || {
            rig.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
            memory("VmRSS") / MIB
        };
        let both = resident();
        buffer.destroy();
        let one = resident();
        view.texture().destroy();
        let none = resident();
        assert!(none + 60 < one && one + 60 < both, "{both}, {one} and then {none} MiB");
    });
}
