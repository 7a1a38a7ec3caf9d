//! Frames whose cost is in their targets, their transfers or their number of submissions.

use wgpu::{
    BindingResource::TextureView,
    TextureFormat::{Depth32Float, Rgb10a2Unorm, Rgba8Unorm, Rgba16Float},
    TextureUsages,
};

use super::{
    compute::{kernel, random_floats},
    solid::mesh_state,
    textured::Screen,
};
use crate::{
    Frame, Gpu, Output,
    geometry::{self, Mesh},
    gpu::{Pipeline, dispatch, render_pass, texture, waves},
    untimed,
};

/// A pass that draws the knot, with depth, into `targets`.
fn knot(
    gpu: &Gpu,
    module: &wgpu::ShaderModule,
    targets: Vec<wgpu::TextureView>,
) -> impl Fn(&mut wgpu::CommandEncoder) + use<> {
    let mesh = Mesh::surface(gpu, [gpu.pick(512, 64), gpu.pick(32, 8)], geometry::knot);
    let formats: Vec<_> = targets.iter().map(|target| target.texture().format()).collect();
    let pipeline = gpu.render_pipeline(module, Pipeline { targets: &formats, ..mesh_state() });
    let bindings = gpu.bind(&pipeline.get_bind_group_layout(0), &[(0, gpu.view())]);
    let depth =
        gpu.target([targets[0].texture().width(), targets[0].texture().height()], Depth32Float, 1);
    move |encoder| {
        let mut pass =
            render_pass(encoder, &targets.iter().collect::<Vec<_>>(), None, Some(&depth));
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        mesh.draw(&mut pass, 1);
    }
}

/// Three render targets, and a pass that lights them.
pub fn deferred(gpu: &Gpu) -> Frame {
    let module = gpu.shader(include_str!("../../shaders/deferred.wgsl"));
    let layers =
        [Rgba8Unorm, Rgb10a2Unorm, Rgba16Float].map(|format| gpu.target(gpu.size, format, 1));
    let resources: Vec<_> = (1..).zip(layers.iter().map(TextureView)).collect();
    Screen::new(gpu, &module, "light", &resources).after(gpu, knot(gpu, &module, layers.to_vec()))
}

/// A target of twice the size each way, which is 4K, scaled down.
pub fn large_target(gpu: &Gpu) -> Frame {
    target_of(gpu, gpu.size.map(|side| 2 * side))
}

pub fn target_of(gpu: &Gpu, size: [u32; 2]) -> Frame {
    let large = gpu.target(size, Rgba8Unorm, 1);
    let module = gpu.shader(include_str!("../../shaders/lit.wgsl"));
    Screen::copy(gpu, &large).after(gpu, knot(gpu, &module, vec![large]))
}

/// Uploads a picture, and renders its mip levels.
pub fn mipmaps(gpu: &Gpu) -> Frame {
    let side = gpu.pick(2048, 256);
    let usage =
        TextureUsages::TEXTURE_BINDING | TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_DST;
    let picture = gpu.device.create_texture(&wgpu::TextureDescriptor {
        mip_level_count: side.ilog2() + 1,
        ..texture([side; 2], Rgba8Unorm, usage)
    });
    let level = |base_mip_level| {
        picture.create_view(&wgpu::TextureViewDescriptor {
            base_mip_level,
            mip_level_count: Some(1),
            ..Default::default()
        })
    };
    let show = Screen::copy(gpu, &level(1));
    let steps: Vec<_> = (0..side.ilog2())
        .map(|from| (show.with_source(gpu, &level(from)), level(from + 1)))
        .collect();
    let (queue, texels) = (gpu.queue.clone(), untimed(|| waves(side, 4, 1)));
    show.after(gpu, move |encoder| {
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * side), ..Default::default() };
        queue.write_texture(
            picture.as_image_copy(),
            &texels[..(4 * side * side) as usize],
            layout,
            picture.size(),
        );
        steps.iter().for_each(|(step, target)| step.draw(encoder, target));
    })
}

/// From a buffer through two textures to another buffer.
pub fn copies(gpu: &Gpu) -> Frame {
    let side = gpu.pick(2048, 256);
    let [from, to] = [1, 2].map(|seed| gpu.storage(&random_floats(side * side, seed)));
    let descriptor =
        texture([side; 2], Rgba8Unorm, TextureUsages::COPY_SRC | TextureUsages::COPY_DST);
    let [first, second] = [(); 2].map(|()| gpu.device.create_texture(&descriptor));
    Frame::new(Output::Words(to.clone()), move |encoder| {
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * side), ..Default::default() };
        let [from, to] = [&from, &to].map(|buffer| wgpu::TexelCopyBufferInfo { buffer, layout });
        encoder.copy_buffer_to_texture(from, first.as_image_copy(), first.size());
        encoder.copy_texture_to_texture(
            first.as_image_copy(),
            second.as_image_copy(),
            first.size(),
        );
        encoder.copy_texture_to_buffer(second.as_image_copy(), to, first.size());
    })
}

/// A thousand submissions of one workgroup each.
pub fn submissions(gpu: &Gpu) -> Frame {
    let [bodies, forces] = [1, 2].map(|seed| gpu.storage(&random_floats(64 * 4, seed)));
    let (pipeline, bindings) =
        kernel(gpu, include_str!("../../shaders/nbody.wgsl"), &[&bodies, &forces]);
    let (device, queue, count) = (gpu.device.clone(), gpu.queue.clone(), gpu.pick(1000, 20));
    Frame::new(Output::Floats(forces), move |_| {
        for _ in 0..count {
            let mut encoder = device.create_command_encoder(&Default::default());
            dispatch(&mut encoder, &pipeline, &bindings, [1, 1]);
            queue.submit([encoder.finish()]);
        }
    })
}
