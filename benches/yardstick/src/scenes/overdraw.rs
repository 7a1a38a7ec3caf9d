//! Many primitives over each other, in the ways that aren't plain opaque triangles.

use wgpu::{
    AddressMode::Repeat,
    BindingResource::{Sampler, TextureView},
    BlendComponent, BlendFactor, BlendState, CompareFunction, PrimitiveTopology, StencilFaceState,
    StencilOperation,
    TextureFormat::{Rgba8Unorm, Stencil8},
};

use super::{flat::unbuffered, solid::single_pass};
use crate::{
    Frame, Gpu, Output,
    gpu::{Pipeline, render_pass},
};

const SHADER: &str = include_str!("../../shaders/sprites.wgsl");

fn additive<'a>(vertex: &'a str, fragment: &'a str) -> Pipeline<'a> {
    let add = BlendComponent { dst_factor: BlendFactor::One, ..BlendComponent::REPLACE };
    let blend = Some(BlendState { color: add, alpha: add });
    Pipeline { vertex, fragment: Some(fragment), blend, ..Default::default() }
}

/// Textured cut-outs, about eleven deep: discard with depth.
pub fn foliage(gpu: &Gpu) -> Frame {
    let state =
        Pipeline { vertex: "leaf", fragment: Some("cut_out"), depth: true, ..Default::default() };
    let pipeline = gpu.render_pipeline(&gpu.shader(SHADER), state);
    let (leaves, sampler) = (gpu.pattern(256, Rgba8Unorm, 4), gpu.sampler(Repeat, None));
    let vertices = 6 * gpu.pick(10_000, 180);
    let resources = [(0, gpu.view()), (1, TextureView(&leaves)), (2, Sampler(&sampler))];
    single_pass(gpu, pipeline, &resources, move |pass| pass.draw(0..vertices, 0..1))
}

/// Small additive sprites.
pub fn particles(gpu: &Gpu) -> Frame {
    unbuffered(gpu, SHADER, additive("spark", "glow"), 6 * gpu.pick(80_000, 1400))
}

pub fn lines(gpu: &Gpu) -> Frame {
    let state = Pipeline { topology: PrimitiveTopology::LineList, ..additive("mark", "faint") };
    unbuffered(gpu, SHADER, state, 2 * gpu.pick(150_000, 2700))
}

pub fn points(gpu: &Gpu) -> Frame {
    let state = Pipeline { topology: PrimitiveTopology::PointList, ..additive("mark", "faint") };
    unbuffered(gpu, SHADER, state, gpu.pick(1_000_000, 18_000))
}

/// Vector shapes by stencil and cover.
pub fn stencil(gpu: &Gpu) -> Frame {
    let module = gpu.shader(SHADER);
    let step = |vertex, write_mask, compare, pass_op| {
        let face = StencilFaceState { compare, pass_op, ..StencilFaceState::IGNORE };
        let stencil =
            Some(&wgpu::StencilState { front: face, back: face, read_mask: 1, write_mask: 1 });
        let state =
            Pipeline { vertex, fragment: Some("paint"), stencil, write_mask, ..Default::default() };
        gpu.render_pipeline(&module, state)
    };
    let fan =
        step("fan", wgpu::ColorWrites::empty(), CompareFunction::Always, StencilOperation::Invert);
    let cover =
        step("cover", wgpu::ColorWrites::ALL, CompareFunction::NotEqual, StencilOperation::Zero);
    let bindings = gpu.bind(&fan.get_bind_group_layout(0), &[(0, gpu.view())]);
    let (color, stencil) = (gpu.target(gpu.size, Rgba8Unorm, 1), gpu.target(gpu.size, Stencil8, 1));
    Frame::new(Output::Image(color.clone()), move |encoder| {
        let mut pass = render_pass(encoder, &[&color], None, Some(&stencil));
        for star in 0..100 {
            pass.set_pipeline(&fan);
            pass.set_bind_group(0, &bindings, &[]);
            pass.draw(0..3 * 64, star..star + 1);
            pass.set_pipeline(&cover);
            pass.draw(0..6, star..star + 1);
        }
    })
}
