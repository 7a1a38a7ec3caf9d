//! The results whose hashes are pinned.

use wgpu::{
    BindingResource::{Sampler, TextureView},
    PrimitiveTopology::{self, *},
    TextureFormat::{self, *},
};
use yardstick::{
    Capture, Frame, Output, Player, Scene, Size,
    gpu::{Pipeline, dispatch, render_pass},
};

use crate::support::Gpu;

pub const PINNED: &str = include_str!("hashes.txt");

/// What the yardstick doesn't reach. The host does no arithmetic for these, and their literals are
/// exact, so they can be built in any float mode.
pub const EXTRAS: &[Scene] = &[
    Scene { name: "maths", build: maths },
    Scene { name: "formats", build: formats },
    Scene { name: "multisampling", build: multisampling },
];

/// The yardstick's first eleven, one for each kind of work.
pub fn scenes() -> &'static [Scene] {
    &yardstick::scenes::ALL[..11]
}

pub fn all() -> impl Iterator<Item = &'static Scene> {
    scenes().iter().chain(EXTRAS)
}

pub fn player(gpu: &Gpu, scene: &Scene) -> Player {
    Player::new(scene, gpu.device.clone(), gpu.queue.clone(), Size::Small).unwrap()
}

/// A scene's name and the FNV-1a hash of its result.
pub fn line(scene: &Scene, capture: &Capture) -> String {
    let bytes = match capture {
        Capture::Image(image) => image.as_raw(),
        Capture::Floats(bytes) | Capture::Words(bytes) => bytes,
    };
    let mix = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x} {}\n", bytes.iter().fold(0xcbf2_9ce4_8422_2325, mix), scene.name)
}

pub fn table<'a>(gpu: &Gpu, scenes: impl IntoIterator<Item = &'a Scene>) -> String {
    let draw = |scene| line(scene, &player(gpu, scene).checked_frame().unwrap());
    scenes.into_iter().map(draw).collect()
}

#[track_caller]
pub fn check_among(expected: &str, actual: &str, case: &str) {
    let wrong: Vec<&str> = actual.lines().filter(|line| !expected.contains(line)).collect();
    assert!(wrong.is_empty(), "{case} gives {wrong:?}, which is not in\n{expected}");
}

fn maths(gpu: &yardstick::Gpu) -> Frame {
    const GROUPS: u32 = 16;
    let pipeline = gpu.compute_pipeline(&gpu.shader(include_str!("results.wgsl")), "maths");
    let sums = gpu.storage(&[[0u32; 4]; 64 * GROUPS as usize]);
    let bindings = gpu.bind(&pipeline.get_bind_group_layout(0), &[(1, sums.as_entire_binding())]);
    Frame::new(Output::Words(sums), move |it| dispatch(it, &pipeline, &bindings, [GROUPS, 1]))
}

fn formats(gpu: &yardstick::Gpu) -> Frame {
    let formats =
        [R8Unorm, Rg8Snorm, Bgra8UnormSrgb, Rgb10a2Unorm, Rg11b10Ufloat, Rg16Unorm, Rgba32Float];
    pictures(gpu, &formats.map(|format| (format, 1, TriangleList)))
}

fn multisampling(gpu: &yardstick::Gpu) -> Frame {
    let cases = [
        (Rgba8Unorm, 2, TriangleStrip),
        (Rgba8UnormSrgb, 4, LineList),
        (Rgba16Float, 8, TriangleList),
    ];
    pictures(gpu, &cases)
}

/// Blends clipped primitives into a picture for each case, and sums filtered samples of them all.
fn pictures(gpu: &yardstick::Gpu, cases: &[(TextureFormat, u32, PrimitiveTopology)]) -> Frame {
    const SIZE: [u32; 2] = [70, 21];
    let module = gpu.shader(include_str!("results.wgsl"));
    let (reader, sums) = (gpu.compute_pipeline(&module, "read"), gpu.storage(&[[0u32; 4]; 1024]));
    let sampler = gpu.sampler(wgpu::AddressMode::MirrorRepeat, None);
    let step = |&(format, samples, topology): &_| {
        let blend = Some(wgpu::BlendState::ALPHA_BLENDING);
        let state = Pipeline { targets: &[format], samples, topology, blend, ..Default::default() };
        let picture = gpu.target(SIZE, format, 1);
        let unresolved = (samples > 1).then(|| gpu.target(SIZE, format, samples));
        let resources =
            [(1, sums.as_entire_binding()), (2, TextureView(&picture)), (3, Sampler(&sampler))];
        let bindings = gpu.bind(&reader.get_bind_group_layout(0), &resources);
        (gpu.render_pipeline(&module, state), picture, unresolved, bindings)
    };
    let steps: Vec<_> = cases.iter().map(step).collect();
    Frame::new(Output::Words(sums), move |encoder| {
        for (pipeline, picture, unresolved, bindings) in &steps {
            let (target, resolve) =
                unresolved.as_ref().map_or((picture, None), |it| (it, Some(picture)));
            let mut pass = render_pass(encoder, &[target], resolve, None);
            pass.set_pipeline(pipeline);
            pass.draw(0..36, 0..1);
            drop(pass);
            dispatch(encoder, &reader, bindings, [16, 1]);
        }
    })
}
