//! Views of part of a texture, of another format, or of one aspect.

use fastrand::Rng;
use wgpu::{
    BindingResource::{Sampler, TextureView},
    LoadOp, TextureAspect, TextureDescriptor, TextureDimension,
    TextureFormat::*,
    TextureUsages, TextureViewDescriptor,
    TextureViewDimension::*,
};

use crate::{
    canvas::{Canvas, State, WHOLE_TARGET, attach, random_bytes, stored},
    checks::{TARGETS, check_close, check_each, everywhere},
    exact,
    formats::{DEPTH_FORMATS, Model},
    resources::{describe, whole},
};

#[test]
fn shaders_see_the_size_levels_layers_and_samples_of_the_view() {
    let source = "
        @group(0) @binding(0) var row: texture_1d<f32>;
        @group(0) @binding(1) var layers: texture_2d_array<f32>;
        @group(0) @binding(2) var cubes: texture_cube_array<f32>;
        @group(0) @binding(3) var solid: texture_3d<f32>;
        @group(0) @binding(4) var samples: texture_depth_multisampled_2d;
        @group(0) @binding(5) var<storage, read_write> out: array<vec4u>;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) level: u32) {
            out[level] = vec4(textureDimensions(layers, level), textureNumLayers(layers), textureNumLevels(layers));
            out[2 + level] = vec4(textureDimensions(cubes, level), textureNumLayers(cubes), textureNumLevels(cubes));
            out[4 + level] = vec4(textureDimensions(solid, level), textureNumLevels(solid));
            out[6] = vec4(textureDimensions(samples), textureNumSamples(samples), textureDimensions(row));
        }";
    let actual: Vec<[u32; 4]> = everywhere("queries", |gpu| {
        let shapes = [
            (D1, [33, 1, 1], 0, 0),
            (D2Array, [21, 6, 7], 1, 2),
            (CubeArray, [18, 18, 13], 1, 1),
            (D3, [5, 22, 12], 1, 0),
        ];
        let [a, b, c, d] = &shapes.map(|(dimension, size, base_mip_level, base_array_layer)| {
            let texture = gpu.device.create_texture(&TextureDescriptor {
                dimension: dimension.compatible_texture_dimension(),
                mip_level_count: 1 + 3 * base_mip_level,
                ..describe(Rgba8Unorm, size)
            });
            texture.create_view(&TextureViewDescriptor {
                dimension: Some(dimension),
                base_mip_level,
                base_array_layer,
                ..Default::default()
            })
        });
        let (e, out) =
            (&whole(&gpu.attachment(Depth24Plus, [9, 4], 8)), gpu.storage(&[[0u32; 4]; 7]));
        let resources =
            [&[a, b, c, d, e].map(TextureView)[..], &[out.as_entire_binding()]].concat();
        gpu.dispatch(source, &resources, [1; 3]);
        gpu.read(&out)
    });
    let expected = [
        [10, 3, 5, 3],
        [5, 1, 5, 3],
        [9, 9, 2, 3],
        [4, 4, 2, 3],
        [2, 11, 6, 3],
        [1, 5, 3, 3],
        [9, 4, 8, 33],
    ];
    assert_eq!(actual, expected);
}

#[test]
fn a_load_outside_the_view_is_zero_even_inside_the_texture() {
    let source = "
        @group(0) @binding(0) var layers: texture_2d_array<u32>;
        @group(0) @binding(1) var samples: texture_multisampled_2d<f32>;
        @group(0) @binding(2) var<storage, read_write> places: array<vec4i>;
        @compute @workgroup_size(50) fn main(@builtin(global_invocation_id) id: vec3u) {
            let at = places[id.x];
            let texel = textureLoad(layers, at.xy, at.z, at.w);
            places[id.x] = vec4(i32(texel.r), i32(texel.a), vec2i(textureLoad(samples, at.xy, at.z).ra));
        }";
    let random = &mut Rng::with_seed(1);
    let levels = [0, 1, 2, 3].map(|level| random_bytes(random, 4 * (64 >> (2 * level))));
    let mut part = || {
        if random.u8(..9) == 0 {
            random.choice([i32::MIN, i32::MAX, 1 << 30, 65536]).unwrap()
        } else {
            random.i32(-1..=2) << random.u8(..5).saturating_sub(3)
        }
    };
    let places: Vec<[i32; 4]> = (0..1000).map(|_| std::array::from_fn(|_| part())).collect();
    let actual: Vec<[i32; 4]> = everywhere("loads", |gpu| {
        let texture = gpu.texture(R8Uint, [8, 8], 4, 4);
        (0..).zip(&levels).for_each(|(level, bytes)| gpu.fill_level(&texture, level, bytes));
        let view = texture.create_view(&TextureViewDescriptor {
            base_mip_level: 1,
            mip_level_count: Some(2),
            base_array_layer: 1,
            array_layer_count: Some(2),
            ..Default::default()
        });
        let white = Canvas::multisampled(gpu, [4, 2], &[Rgba8Unorm], 2);
        white.render(&white.pipeline(State::default()), &WHOLE_TARGET);
        let buffer = gpu.storage(&places);
        gpu.dispatch(
            source,
            &[
                TextureView(&view),
                TextureView(&whole(&white.colors[0])),
                buffer.as_entire_binding(),
            ],
            [20, 1, 1],
        );
        gpu.read(&buffer)
    });
    let model = |&place: &[i32; 4]| {
        let [x, y, z, level] = place.map(|at| at as u32 as usize);
        let side = if level < 2 { 4 >> level } else { 0 };
        let red = if x < side && y < side && z < 2 {
            levels[1 + level][((1 + z) * side + y) * side + x]
        } else {
            0
        };
        let white = i32::from(x < 4 && y < 2 && z < 2);
        [red.into(), 1, white, white]
    };
    check_each("loads", &actual, &places.iter().map(model).collect::<Vec<_>>(), |a, e| a == e);
}

/// Code is specialised for formats and samplers, so each of these draws needs its own.
#[test]
fn one_pipeline_samples_whatever_each_draw_binds() {
    let fragment = Some(
        "@group(0) @binding(0) var image: texture_2d<f32>;
        @group(0) @binding(1) var how: sampler;
        @fragment fn fragment() -> @location(0) vec4f { return textureSample(image, how, vec2(1.25, 0.5)); }",
    );
    let bytes = [10, 60, 110, 160, 210, 20, 70, 120];
    let modes = [(wgpu::AddressMode::Repeat, 0), (wgpu::AddressMode::ClampToEdge, 1)];
    let formats = [Rgba8Unorm, Bgra8Unorm, Rg16Snorm, Rgba8Unorm];
    let draws: Vec<_> =
        formats.into_iter().flat_map(|format| modes.map(|mode| (format, mode))).collect();
    let actual = everywhere("variants", |gpu| {
        let canvas = Canvas::with_formats(gpu, [draws.len() as u32, 1], &[Rgba32Float]);
        let pipeline = canvas.pipeline(State { fragment, ..Default::default() });
        canvas.pass(|pass| {
            let all = canvas.bind(pass, &pipeline, &WHOLE_TARGET);
            for (x, &(format, (address_mode_u, _))) in (0..).zip(&draws) {
                let texture = gpu.texture(format, [2, 1], 1, 1);
                gpu.fill(&texture, &bytes);
                let sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
                    address_mode_u,
                    ..Default::default()
                });
                let resources = [TextureView(&whole(&texture)), Sampler(&sampler)];
                pass.set_bind_group(
                    0,
                    &gpu.group(&pipeline.get_bind_group_layout(0), &resources),
                    &[],
                );
                pass.set_scissor_rect(x, 0, 1, 1);
                pass.draw(all.clone(), 0..1);
            }
        });
        gpu.load(&canvas.colors[0], TextureAspect::All)
    });
    let expected =
        draws.iter().map(|&(format, (_, texel))| Model::new(format).decode_all(&bytes)[texel]);
    check_close("variants", &actual, &expected.collect::<Vec<_>>(), 1e-6);
}

#[test]
fn one_slice_of_a_3d_texture_is_drawn_to_as_srgb() {
    let (size, model) = ([35, 18], Model::new(Rgba8UnormSrgb));
    let triangles = exact::scatter(1, size, 20, 10);
    let (painted, blank) = (exact::paint(size, &triangles), vec![[0; 4]; 35 * 18]);
    let bytes = everywhere("slice", |gpu| {
        let mut descriptor = TextureDescriptor {
            dimension: TextureDimension::D3,
            mip_level_count: 2,
            view_formats: &[Rgba8UnormSrgb],
            ..describe(Rgba8Unorm, [71, 37, 6])
        };
        descriptor.usage |= TextureUsages::RENDER_ATTACHMENT;
        let texture = gpu.device.create_texture(&descriptor);
        gpu.fill_level(&texture, 1, blank.repeat(3).as_flattened());
        let view = texture.create_view(&TextureViewDescriptor {
            format: Some(Rgba8UnormSrgb),
            base_mip_level: 1,
            ..Default::default()
        });
        let color = attach(&view, stored(LoadOp::Load))
            .map(|color| wgpu::RenderPassColorAttachment { depth_slice: Some(1), ..color });
        let canvas = Canvas::with_formats(gpu, size, &[Rgba8UnormSrgb]);
        canvas.render_into(color, &exact::vertices(size, &triangles));
        gpu.mip_bytes(&texture, 1)
    });
    let expected =
        Model::new(Rgba8Unorm).decode_all([&blank[..], &painted, &blank].concat().as_flattened());
    check_each("slice", &bytes.chunks(4).collect::<Vec<_>>(), &expected, |texel, &color| {
        model.holds(texel, color)
    });
}

#[test]
fn each_aspect_that_allows_it_is_copied_to_and_from_buffers() {
    let (gpu, size) = (&TARGETS[0], [256, 3]);
    let stencils = random_bytes(&mut Rng::with_seed(1), 256 * 3);
    for format in DEPTH_FORMATS.into_iter().chain([Stencil8]) {
        let canvas = Canvas::with_formats(gpu, size, &[]).with_depth_stencil(format);
        canvas.pass_with(Default::default(), stored(LoadOp::Clear(0.2)), |_| {});
        let texture = canvas.depth.as_ref().unwrap();
        let side = |aspect| wgpu::TexelCopyTextureInfo { aspect, ..texture.as_image_copy() };
        let rows = |bytes: usize| wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(bytes as u32 / 3),
            ..Default::default()
        };
        let check = |aspect, expected: &[u8]| {
            let (buffer, mut encoder) = (&gpu.scratch(&vec![0xcd; expected.len()]), gpu.encoder());
            let target = wgpu::TexelCopyBufferInfo { buffer, layout: rows(expected.len()) };
            encoder.copy_texture_to_buffer(side(aspect), target, texture.size());
            assert!(gpu.finish(encoder, buffer) == expected, "{format:?}, {aspect:?}");
        };
        if format.has_stencil_aspect() {
            gpu.queue.write_texture(
                side(TextureAspect::StencilOnly),
                &stencils,
                rows(stencils.len()),
                texture.size(),
            );
            check(TextureAspect::StencilOnly, &stencils);
            let loaded = gpu.load(texture, TextureAspect::StencilOnly);
            check_each(format, &loaded, &stencils, |loaded, &byte| loaded[0] == f64::from(byte));
        }
        match format {
            Depth16Unorm => {
                check(TextureAspect::DepthOnly, &13107u16.to_le_bytes().repeat(256 * 3))
            }
            Depth32Float | Depth32FloatStencil8 => {
                check(TextureAspect::DepthOnly, &0.2f32.to_le_bytes().repeat(256 * 3))
            }
            _ => {}
        }
    }
}

#[test]
fn a_read_only_depth_attachment_is_tested_and_sampled_at_once() {
    let (size, triangles) = ([70, 19], exact::scatter(1, [70, 19], 30, 20));
    let fragment = Some(
        "@group(0) @binding(0) var depths: texture_depth_2d;
        @fragment fn fragment(in: Varyings) -> @location(0) f32 { return textureLoad(depths, vec2u(in.position.xy), 0); }",
    );
    let nearest =
        exact::rasterize(size, &triangles, 1.0f32, |at, [first, ..]| *at = at.min(first.depth));
    let expected: Vec<_> =
        nearest.iter().map(|&depth| if depth > 0.5 { depth } else { 0.0 }).collect();
    for gpu in &*TARGETS {
        let canvas = Canvas::with_formats(gpu, size, &[R32Float]).with_depth();
        canvas.render(&canvas.pipeline(State::default()), &exact::vertices(size, &triangles));
        let (color, depth) = (whole(&canvas.colors[0]), &whole(canvas.depth.as_ref().unwrap()));
        let descriptor = wgpu::RenderPassDescriptor {
            color_attachments: &[attach(&color, Default::default())],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: depth,
                depth_ops: None,
                stencil_ops: None,
            }),
            ..Default::default()
        };
        let pipeline =
            canvas.pipeline(State { fragment, depth_write: false, ..Default::default() });
        gpu.pass(&descriptor, |pass| {
            pass.set_bind_group(
                0,
                &gpu.group(&pipeline.get_bind_group_layout(0), &[TextureView(depth)]),
                &[],
            );
            canvas.draw(pass, &pipeline, &WHOLE_TARGET);
        });
        canvas.check("sampled", &canvas.pixels(), &expected, f32::eq);
        canvas.expect_depths("kept", &nearest);
    }
}
