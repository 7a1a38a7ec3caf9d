//! The texture functions, against a model. Each case has a random size, view, sampler and offset.

mod case;
mod model;

use std::ops::Range;

use wgpu::{
    AddressMode, FilterMode, MipmapFilterMode, SamplerDescriptor,
    TextureFormat::{self, *},
    TextureViewDimension::{self, *},
};

use self::case::{Case, Function, Function::*};
use crate::formats::{DEPTH_FORMATS, EVERY_FORMAT, Scalar};

/// Each size of texel, and each way of filtering.
const COLORS: [TextureFormat; 7] =
    [Rgba8Unorm, R8Unorm, Rgba16Float, Rgba8UnormSrgb, Rg8Snorm, Rgba32Float, Bgra8Unorm];
const GATHERED: [TextureViewDimension; 4] = [D2, D2Array, Cube, CubeArray];
const MIPMAPPED: [TextureViewDimension; 5] = [D2, D2Array, Cube, CubeArray, D3];

/// A case for each seed, which goes through every function in every dimension.
fn cases(
    seeds: Range<u64>,
    functions: &[Function],
    dimensions: &[TextureViewDimension],
    formats: &[TextureFormat],
) -> Vec<Case> {
    let pairs =
        functions.iter().flat_map(|&function| dimensions.iter().map(move |&at| (function, at)));
    assert!(seeds.clone().count() >= pairs.clone().count());
    let choices = seeds.zip(pairs.cycle()).zip(formats.iter().cycle());
    choices
        .map(|((seed, (function, at)), &format)| Case::random(seed, function, at, format))
        .collect()
}

fn smooth(anisotropy_clamp: u16, sampler: SamplerDescriptor) -> SamplerDescriptor {
    SamplerDescriptor {
        mag_filter: FilterMode::Linear,
        min_filter: FilterMode::Linear,
        mipmap_filter: MipmapFilterMode::Linear,
        anisotropy_clamp,
        ..sampler
    }
}

#[test]
fn every_format_is_filtered_or_else_gathered() {
    for (seed, format) in (0..).zip(EVERY_FORMAT.into_iter().chain([Stencil8])) {
        if Scalar::of(format) == Scalar::F32 {
            let case = Case::random(seed, Level, D2, format);
            Case { sampler: smooth(1, case.sampler), ..case }.check();
        } else {
            Case::random(
                seed,
                Gather(seed as usize % usize::from(format.components())),
                D2,
                format,
            )
            .check();
        }
    }
}

#[test]
fn every_way_to_choose_a_level_in_every_dimension() {
    cases(100..180, &[Sample, Bias, Level, Grad], &MIPMAPPED, &COLORS).iter().for_each(Case::check);
}

#[test]
fn a_row_of_texels() {
    cases(200..214, &[Sample], &[D1], &COLORS).iter().for_each(Case::check);
}

#[test]
fn the_base_level_clamped_to_its_edge() {
    cases(300..304, &[ClampToEdge], &[D2], &COLORS).iter().for_each(Case::check);
}

#[test]
fn each_channel_is_gathered() {
    cases(400..416, &[0, 1, 2, 3].map(Gather), &GATHERED, &COLORS).iter().for_each(Case::check);
}

#[test]
fn depths_are_sampled_gathered_and_compared() {
    let functions = [Compare, CompareLevel, GatherCompare, Sample, Level, Gather(0)];
    cases(500..536, &functions, &GATHERED, &DEPTH_FORMATS).iter().for_each(Case::check);
}

#[test]
fn anisotropy_probes_along_the_longer_side() {
    let all = cases(600..610, &[Sample, Grad], &MIPMAPPED, &COLORS).into_iter();
    for (case, most) in all.zip([16, 2, 8].into_iter().cycle()) {
        Case { sampler: smooth(most, case.sampler), ..case }.check();
    }
}

#[test]
fn wild_operands_stay_inside_the_view() {
    let modes = [AddressMode::Repeat, AddressMode::MirrorRepeat, AddressMode::ClampToEdge];
    let filtered = cases(700..720, &[Bias, Level, Grad], &MIPMAPPED, &COLORS).into_iter();
    let all = filtered.chain(cases(720..724, &[Gather(0)], &GATHERED, &COLORS));
    for (mut case, mode) in all.zip(modes.into_iter().cycle()) {
        let sampler = &mut case.sampler;
        [sampler.address_mode_u, sampler.address_mode_v, sampler.address_mode_w] = [mode; 3];
        Case { is_wild: true, ..case }.check();
    }
}

/// One workgroup samples only centres, and in the other every second lane samples between two.
#[test]
fn a_centre_is_its_texel_even_beside_an_infinity() {
    let source = "
        @group(0) @binding(0) var row: texture_2d<f32>;
        @group(0) @binding(1) var linear: sampler;
        @group(0) @binding(2) var<storage, read_write> out: array<f32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            let x = select(f32(id.x % 4) + 0.5, 3.0, id.x >= 64 && id.x % 2 == 1);
            out[id.x] = textureSampleLevel(row, linear, vec2(x / 4, 0.5), 0).r;
        }";
    let texels = [-0.0, f32::INFINITY, 3.0, 5.0];
    let actual: Vec<u32> = crate::checks::everywhere("centres", |gpu| {
        let texture = gpu.texture(wgpu::TextureFormat::R32Float, [4, 1], 1, 1);
        gpu.fill(&texture, bytemuck::cast_slice(&texels));
        let sampler = gpu.device.create_sampler(&smooth(1, Default::default()));
        let (view, out) = (texture.create_view(&Default::default()), gpu.storage(&[0u32; 128]));
        let resources = [
            wgpu::BindingResource::TextureView(&view),
            wgpu::BindingResource::Sampler(&sampler),
            out.as_entire_binding(),
        ];
        gpu.dispatch(source, &resources, [2, 1, 1]);
        gpu.read(&out)
    });
    let expected = |lane: usize| if lane >= 64 && lane % 2 == 1 { 4.0 } else { texels[lane % 4] };
    assert_eq!(actual, (0..128).map(|lane| expected(lane).to_bits()).collect::<Vec<_>>());
}
