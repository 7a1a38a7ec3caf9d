//! A pass that outgrows its memory runs in rounds, which must change nothing.

use softlane::Options;
use wgpu::{BufferUsages, ColorWrites, CompareFunction, RenderPass, StoreOp, TextureFormat};

use crate::{
    canvas::{Canvas, State},
    merging::Scene,
    support::Gpu,
};

fn without_effect() -> State<'static> {
    State {
        buffers: &[],
        write_mask: ColorWrites::empty(),
        depth_compare: CompareFunction::Never,
        depth_write: false,
        ..Default::default()
    }
}

/// 400 MB of vertices, so wide that one thread's first chunk of them doesn't fit either.
fn fill_vertex_memory(canvas: &Canvas, pass: &mut RenderPass) {
    let fields: String = (0..31).map(|at| format!("@location({at}) v{at}: vec4f,")).collect();
    let sum: String = (1..31).map(|at| format!("+ in.v{at}")).collect();
    let vertex = &format!(
        "struct Wide {{ @builtin(position) position: vec4f, {fields} }}
        @vertex fn vertex() -> Wide {{ var out: Wide; out.position.w = 1.0; return out; }}"
    );
    let fragment =
        format!("@fragment fn fragment(in: Wide) -> @location(0) vec4f {{ return in.v0 {sum}; }}");
    pass.set_pipeline(&canvas.pipeline(State {
        vertex,
        fragment: Some(&fragment),
        ..without_effect()
    }));
    pass.draw(0..800_000, 0..1);
}

/// Three million points in the first tile, of few vertices.
fn fill_bins(canvas: &Canvas, pass: &mut RenderPass) {
    let vertex =
        "@vertex fn vertex() -> Varyings { return varyings(vec4(-0.9, 0.1, 0.5, 1.0), vec4f()); }";
    let primitive =
        wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::PointList, ..Default::default() };
    pass.set_pipeline(&canvas.pipeline(State { vertex, primitive, ..without_effect() }));
    pass.set_index_buffer(
        canvas.gpu.buffer(&[0u16; 1000], BufferUsages::INDEX).slice(..),
        wgpu::IndexFormat::Uint16,
    );
    pass.draw_indexed(0..1000, 0, 0..3000);
}

#[test]
fn every_sample_of_every_attachment_survives_the_end_of_a_round() {
    let cases = [
        (1, 1, StoreOp::Store),
        (2, 4, StoreOp::Discard),
        (7, 4, StoreOp::Store),
        (2, 1, StoreOp::Discard),
    ];
    for (seed, (threads, samples, store)) in (0..).zip(cases) {
        let mut scene = Scene::random(seed, TextureFormat::Depth24PlusStencil8, samples);
        scene.store = store;
        let gpu = Gpu::with(Options::default().threads(threads));
        // The last rounds draw nothing to the second tile, which must still be resolved.
        scene.check(&scene.run(&gpu, |canvas, pass, index| match index {
            2 => fill_vertex_memory(canvas, pass),
            5 | 7 => fill_bins(canvas, pass),
            _ => {}
        }));
    }
}
