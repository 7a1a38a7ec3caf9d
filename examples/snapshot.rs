//! A snapshot test that needs no GPU and no tolerance: every machine renders the same bytes.
//!
//! `cargo test --example snapshot` compares with the golden image, and
//! `cargo run --example snapshot` records it anew.

use image::RgbaImage;
use pollster::block_on;
use wgpu::TextureUsages;

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/snapshot.png");

#[test]
fn the_pinwheel_is_unchanged() {
    let (golden, actual) = (image::open(GOLDEN).unwrap().into_rgba8(), render());
    if actual != golden {
        actual.save("out.png").unwrap();
        panic!("out.png differs from {GOLDEN}");
    }
}

fn main() -> image::ImageResult<()> {
    render().save(GOLDEN)
}

/// A row of this many pixels is a multiple of 256 bytes, as copies require.
const SIDE: u32 = 128;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const SAMPLES: u32 = 4;

fn render() -> RgbaImage {
    let adapter = block_on(softlane::instance().request_adapter(&Default::default())).unwrap();
    let (device, queue) = block_on(adapter.request_device(&Default::default())).unwrap();

    let texture = |sample_count, usage| {
        device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count,
            dimension: wgpu::TextureDimension::D2,
            format: FORMAT,
            usage: TextureUsages::RENDER_ATTACHMENT | usage,
            view_formats: &[],
        })
    };
    let samples = texture(SAMPLES, TextureUsages::empty());
    let target = texture(1, TextureUsages::COPY_SRC);
    let pixels = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: (SIDE * SIDE * 4).into(),
        usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });

    let mut encoder = device.create_command_encoder(&Default::default());
    let load = wgpu::LoadOp::Clear(wgpu::Color::BLACK);
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &samples.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: Some(&target.create_view(&Default::default())),
            ops: wgpu::Operations { load, store: wgpu::StoreOp::Discard },
        })],
        ..Default::default()
    });
    draw_pinwheel(&device, &mut pass);
    drop(pass);
    let layout =
        wgpu::TexelCopyBufferLayout { bytes_per_row: Some(SIDE * 4), ..Default::default() };
    let destination = wgpu::TexelCopyBufferInfo { buffer: &pixels, layout };
    encoder.copy_texture_to_buffer(target.as_image_copy(), destination, target.size());
    queue.submit([encoder.finish()]);

    pixels.map_async(wgpu::MapMode::Read, .., |mapped| mapped.expect("the buffer maps"));
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    RgbaImage::from_raw(SIDE, SIDE, pixels.get_mapped_range(..).unwrap().to_vec()).unwrap()
}

/// The code under test, which knows nothing of Softlane.
fn draw_pinwheel(device: &wgpu::Device, pass: &mut wgpu::RenderPass) {
    const SHADER: &str = "
        struct Corner { @builtin(position) position: vec4f, @location(0) color: vec4f }

        @vertex
        fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) blade: u32) -> Corner {
            var position = array(vec2f(0, 0), vec2f(15, 3), vec2f(6, 9))[index] / 16;
            for (var turn = 0u; turn < blade; turn++) { position = vec2f(-position.y, position.x); }
            let colors = array(0xff4858f0u, 0xff38c0f8u, 0xff78b840u, 0xffe88840u);
            return Corner(vec4f(position, 0, 1), unpack4x8unorm(colors[blade]));
        }

        @fragment fn fragment(corner: Corner) -> @location(0) vec4f {
            return corner.color;
        }";
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    pass.set_pipeline(&device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: wgpu::MultisampleState { count: SAMPLES, ..Default::default() },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        multiview_mask: None,
        cache: None,
    }));
    pass.draw(0..3, 0..4);
}
