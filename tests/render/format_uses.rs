//! Every colour format, loaded, stored, drawn to and resolved. Copies, blending and sampling sweep
//! the formats in their own modules.

use std::array;

use fastrand::Rng;
use wgpu::{
    BindingResource::TextureView, ColorWrites, LoadOp, TextureAspect, TextureDimension::*,
    TextureFormat, TextureFormatFeatureFlags as Flags, TextureUsages,
};

use crate::{
    canvas::{Canvas, State, WHOLE_TARGET, stored},
    checks::{TARGETS, check_each, everywhere},
    compressed,
    formats::{DEPTH_FORMATS, EVERY_FORMAT, Model, Scalar, offering},
    resources::{describe, whole},
    support::Gpu,
};

/// The bits of colours that are tiny, huge, or near the range of a normalised format.
fn random_colors(random: &mut Rng, scalar: Scalar, count: u32) -> Vec<[u32; 4]> {
    let mut channel = || match scalar {
        Scalar::U32 => random.u32(..) >> random.u32(..32),
        Scalar::I32 => (random.i32(..) >> random.u32(..32)) as u32,
        Scalar::F32 => {
            let exponent = if random.u8(..4) == 0 { random.i32(-18..15) } else { 0 };
            ((random.f32() * 2.5 - 1.25) * 2f32.powi(exponent)).to_bits()
        }
    };
    (0..count).map(|_| array::from_fn(|_| channel())).collect()
}

#[track_caller]
fn check_loaded(format: TextureFormat, actual: &[[f64; 4]], expected: &[[f64; 4]]) {
    let precision = match Scalar::of(format) {
        Scalar::F32 if format.is_srgb() => 4e-4,
        Scalar::F32 => 2e-7,
        _ => 0.0,
    };
    check_each(format, actual, expected, |actual, expected| {
        // The ends of a normalised range are exact.
        let close = |a: f64, e: f64| e.abs() != 1.0 && (a - e).abs() <= e.abs() * precision;
        actual.iter().zip(expected).all(|(&a, &e)| a == e || close(a, e))
    });
}

#[track_caller]
fn check_stored(format: TextureFormat, case: &str, bytes: &[u8], colors: &[[f64; 4]]) {
    let model = Model::new(format);
    let texels: Vec<_> = bytes.chunks(model.bytes).collect();
    check_each((format, case), &texels, colors, |texel, &color| model.holds(texel, color));
}

#[test]
fn every_format_offers_all_that_wgpu_guarantees() {
    let others = DEPTH_FORMATS.into_iter().chain([TextureFormat::Stencil8]);
    for format in others.chain(EVERY_FORMAT).chain(compressed::every_format()) {
        let offered = TARGETS[0].adapter.get_texture_format_features(format);
        let due = format.guaranteed_format_features(TARGETS[0].device.features());
        // The table also has atomics, which need a feature, and blending for all that can be filtered.
        let mut flags = due.flags - Flags::STORAGE_ATOMIC;
        if !due.allowed_usages.contains(TextureUsages::RENDER_ATTACHMENT) {
            flags -= Flags::BLENDABLE;
        }
        let usages = due.allowed_usages - TextureUsages::STORAGE_ATOMIC;
        assert!(offered.allowed_usages.contains(usages), "{format:?}");
        assert!(offered.flags.contains(flags), "{format:?}");
    }
}

#[test]
fn every_format_loads() {
    for format in EVERY_FORMAT {
        let model = Model::new(format);
        let mut bytes = model.wild_texels(&mut Rng::with_seed(1), 37 * 29);
        if Scalar::of(format) != Scalar::F32 || format!("{format:?}").contains("norm") {
            bytes[..model.bytes].fill(0xff);
        }
        let loaded = everywhere(format, |gpu| {
            let texture = gpu.device.create_texture(&describe(format, [37, 29, 1]));
            gpu.fill(&texture, &bytes);
            gpu.load(&texture, TextureAspect::All)
        });
        check_loaded(format, &loaded, &model.decode_all(&bytes));
    }
}

/// Invocations reach one texel beyond each side, where loads give zero and stores do nothing.
#[test]
fn every_storage_format_is_read_and_written_in_bounds_only() {
    let shapes = [
        ("1d", D1, "at.x", [21, 1, 1]),
        ("2d", D2, "at.xy", [21, 5, 1]),
        ("2d_array", D2, "at.xy, at.z", [21, 5, 3]),
        ("3d", D3, "at", [21, 5, 3]),
        ("2d", D2, "vec2u(at.xy)", [32, 8, 1]),
    ];
    let formats = offering(Flags::STORAGE_READ_WRITE).into_iter();
    for (format, (kind, dimension, at, size)) in formats.zip(shapes.into_iter().cycle()) {
        let (model, scalar, random) =
            (Model::new(format), Scalar::of(format), &mut Rng::with_seed(1));
        let margin = size.map(|side| u32::from(side > 1));
        let grid @ [width, height, depth] = [0, 1, 2].map(|axis| size[axis] + 2 * margin[axis]);
        let before = model.wild_texels(random, size.iter().product::<u32>() as usize);
        let colors = random_colors(random, scalar, width * height * depth);
        let ty = format!("texture_storage_{kind}<{format:?}").to_lowercase();
        let source = format!(
            "@group(0) @binding(0) var source: {ty}, read>;
            @group(0) @binding(1) var sink: {ty}, write>;
            @group(0) @binding(2) var both: {ty}, read_write>;
            @group(0) @binding(3) var<storage, read_write> colors: array<array<vec4<{scalar}>, 2>>;
            @compute @workgroup_size(16) fn main(@builtin(global_invocation_id) id: vec3u) {{
                if id.x >= {width} {{ return; }}
                let at = vec3i(id) - vec3(1, {}, {});
                let own = &colors[(id.z * {height} + id.y) * {width} + id.x];
                let color = own[0];
                *own = array(textureLoad(source, {at}), textureLoad(both, {at}));
                textureStore(sink, {at}, color);
                textureStore(both, {at}, color);
            }}",
            margin[1], margin[2]
        );
        let (loaded, after) = everywhere(format, |gpu| {
            let mut descriptor = wgpu::TextureDescriptor { dimension, ..describe(format, size) };
            descriptor.usage |= TextureUsages::STORAGE_BINDING;
            let textures = [(); 3].map(|()| gpu.device.create_texture(&descriptor));
            textures.iter().for_each(|texture| gpu.fill(texture, &before));
            let [a, b, c] = &textures.each_ref().map(whole);
            let buffer = gpu.storage(&colors.iter().map(|&color| [color; 2]).collect::<Vec<_>>());
            let resources =
                [TextureView(a), TextureView(b), TextureView(c), buffer.as_entire_binding()];
            gpu.dispatch(&source, &resources, [width.div_ceil(16), height, depth]);
            (gpu.read(&buffer), [1, 2].map(|index| gpu.mip_bytes(&textures[index], 0)))
        });

        let (mut texels, mut read, mut written) =
            (before.chunks(model.bytes), Vec::new(), Vec::new());
        for (index, &color) in (0..).zip(&colors) {
            let id = [index % width, index / width % height, index / width / height];
            let is_inside =
                (0..3).all(|axis| (margin[axis]..grid[axis] - margin[axis]).contains(&id[axis]));
            let texel = if is_inside { texels.next().unwrap() } else { &[0; 16] };
            read.extend([model.decode(texel); 2]);
            written.extend(is_inside.then(|| scalar.values(color)));
        }
        let loaded: Vec<_> = loaded.into_iter().map(|bits| scalar.values(bits)).collect();
        check_loaded(format, &loaded, &read);
        after.iter().for_each(|bytes| check_stored(format, kind, bytes, &written));
    }
}

/// Gives each sample its own colour, over what the target holds.
fn paint(canvas: &Canvas, colors: &[[u32; 4]], write_mask: ColorWrites) {
    let (gpu, scalar) = (canvas.gpu, Scalar::of(canvas.colors[0].format()));
    let fragment = format!(
        "@group(0) @binding(0) var<storage> colors: array<vec4<{scalar}>>;
        @fragment fn fragment(in: Varyings, @builtin(sample_index) index: u32) -> @location(0) vec4<{scalar}> {{
            return colors[(u32(in.position.y) * {} + u32(in.position.x)) * {} + index];
        }}",
        canvas.size[0], canvas.samples
    );
    let pipeline =
        canvas.pipeline(State { fragment: Some(&fragment), write_mask, ..Default::default() });
    let group =
        gpu.group(&pipeline.get_bind_group_layout(0), &[gpu.storage(colors).as_entire_binding()]);
    canvas.resume(|pass| {
        pass.set_bind_group(0, &group, &[]);
        canvas.draw(pass, &pipeline, &WHOLE_TARGET);
    });
}

fn renderable() -> impl Iterator<Item = TextureFormat> {
    EVERY_FORMAT.into_iter().filter(|&format| {
        let usages = TARGETS[0].adapter.get_texture_format_features(format).allowed_usages;
        usages.contains(TextureUsages::RENDER_ATTACHMENT)
    })
}

#[test]
fn every_format_is_cleared_and_drawn_to_through_a_write_mask() {
    let masks = [ColorWrites::RED | ColorWrites::ALPHA, ColorWrites::GREEN | ColorWrites::BLUE];
    for (seed, format) in (0..).zip(renderable()) {
        let (scalar, mask) = (Scalar::of(format), masks[seed as usize % 2]);
        let colors = random_colors(&mut Rng::with_seed(seed), scalar, 67 * 3);
        let clear @ [r, g, b, a] = scalar.values(colors[7]);
        let [cleared, drawn] = everywhere(format, |gpu| {
            let canvas = Canvas::with_formats(gpu, [67, 3], &[format]);
            let color = stored(LoadOp::Clear(wgpu::Color { r, g, b, a }));
            canvas.pass_with(color, stored(LoadOp::Load), |_| {});
            let cleared = gpu.mip_bytes(&canvas.colors[0], 0);
            paint(&canvas, &colors, mask);
            [cleared, gpu.mip_bytes(&canvas.colors[0], 0)]
        });
        let masked = |&bits| {
            let (color, is_written) = (scalar.values(bits), |at: usize| mask.bits() >> at & 1 == 1);
            array::from_fn(|at| if is_written(at) { color[at] } else { clear[at] })
        };
        check_stored(format, "cleared", &cleared, &vec![clear; colors.len()]);
        check_stored(format, "drawn", &drawn, &colors.iter().map(masked).collect::<Vec<_>>());
    }
}

/// Samples can't be copied out, so the same colours also go to the pixels of a wider target.
#[test]
fn every_format_keeps_its_samples_apart_and_resolves_to_their_mean() {
    let resolvable = offering(Flags::MULTISAMPLE_RESOLVE);
    for (format, samples) in renderable().zip([4, 2, 8].into_iter().cycle()) {
        let (model, scalar) = (Model::new(format), Scalar::of(format));
        let mut colors = random_colors(&mut Rng::with_seed(1), scalar, 11 * 5 * samples);
        if scalar == Scalar::F32 {
            // The mean of huge values that cancel is no more precise than they are.
            let tame = |bits: &mut u32| *bits = f32::from_bits(*bits).clamp(-2.0, 2.0).to_bits();
            colors.as_flattened_mut().iter_mut().for_each(tame);
        }
        let (side_by_side, loaded, resolved) = everywhere(format, |gpu: &Gpu| {
            let wide = Canvas::with_formats(gpu, [11 * samples, 5], &[format]);
            let deep = Canvas::multisampled(gpu, [11, 5], &[format], samples);
            let deep = if resolvable.contains(&format) { deep.resolving() } else { deep };
            [&wide, &deep].into_iter().for_each(|canvas| paint(canvas, &colors, ColorWrites::ALL));
            let resolved = deep.resolved.first().map(|texture| gpu.mip_bytes(texture, 0));
            (
                gpu.mip_bytes(&wide.colors[0], 0),
                gpu.load(&deep.colors[0], TextureAspect::All),
                resolved,
            )
        });
        let exact: Vec<_> = colors.iter().map(|&bits| scalar.values(bits)).collect();
        check_stored(format, "side by side", &side_by_side, &exact);
        let kept = model.decode_all(&side_by_side);
        check_loaded(format, &loaded, &kept);
        let mean = |pixel: &[[f64; 4]]| {
            array::from_fn(|at| {
                pixel.iter().map(|color| color[at]).sum::<f64>() / f64::from(samples)
            })
        };
        let means: Vec<_> = kept.chunks(samples as usize).map(mean).collect();
        resolved.inspect(|bytes| check_stored(format, "resolved", bytes, &means));
    }
}
