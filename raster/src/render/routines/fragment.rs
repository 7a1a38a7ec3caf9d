//! Interpolates, runs the fragment shader, and writes its results to the tile.
//!
//! Three masks differ here. Every lane of a quad executes, for derivatives. Those with a covered
//! sample are alive, and the rest are helpers. And only samples that are still covered at the end
//! are written.

use bytemuck::{Pod, Zeroable};
use naga::{Binding, BuiltIn, Sampling};
use softlane_jit::{
    dsl::{self, Bool, Float, Int, Memory, Ptr, Uint, Wide, Word},
    front::Outputs,
    ir::{Function, Lanes},
};

use super::{
    Constants, Record, Tests,
    blend::Output,
    depth::clamp_depth,
    field,
    interpolate::Planes,
    pixels::{self, FIRST_COLOR, Patch},
    scan,
};
use crate::{
    RenderPipeline,
    compute::subgroup_input,
    format::{Layout, Texel},
    render::pipeline::FragmentRoutines,
    stage::Variant,
};

/// What a vector is filled with. The arithmetic is the same for both.
#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    /// Part of one primitive's block, so that its planes are uniform.
    Blocks,
    /// Quads of any primitives.
    Quads,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Quad {
    /// As in a [`super::Header`], for the quad's first pixel.
    pub place: u32,
    /// Four bits for each sample.
    pub coverage: u32,
}

#[repr(C)]
pub struct FragmentArgs<'a> {
    pub constants: *const Constants,
    pub table: *const u64,
    pub vertices: *const u8,
    pub records: *const Record,
    pub pixels: *mut u32,
    pub origin: [u32; 2],
    /// The scan's fragments, or whole vectors of [`Quad`]s.
    pub work: *const u8,
    pub work_bytes: u32,
    /// Made nonzero if a sample passes tests that are late.
    pub passed: &'a mut u32,
}

pub fn fragment(
    pipeline: &RenderPipeline,
    variant: Option<&Variant<FragmentRoutines>>,
    packing: Packing,
) -> Function {
    let name = pipeline.fragment.as_ref().map_or("clip", |stage| &stage.shader.entry_point().name);
    let samples = pipeline.state.multisample.count;
    dsl::function(name, Lanes::Free, |args| {
        let (work, bytes): (Ptr, Uint) =
            (field!(args, FragmentArgs, work), field!(args, FragmentArgs, work_bytes));
        let records: Ptr = field!(args, FragmentArgs, records);
        // `first` is where the lanes' run of pixels starts, and `step` how far each is along it.
        let shade = |place: Uint, first: Uint, step: Uint, covered: Vec<Bool>| {
            let [corner, offset] =
                [first, step].map(|index| pixels::position(index).map(Int::to_float));
            let record = records.at((place >> 16) * size_of::<Record>() as u32);
            let fragments = Fragments {
                pipeline,
                variant,
                args,
                record,
                planes: Planes::new(record),
                pixel: [0, 1].map(|axis| corner[axis] + offset[axis]),
                patch: Patch {
                    tile: field!(args, FragmentArgs, pixels),
                    index: first + step,
                    samples,
                    may_overlap: packing == Packing::Quads,
                },
            };
            fragments.shade(covered);
        };
        match packing {
            Packing::Blocks => dsl::for_range(0, bytes, 8 + 8 * samples, |at| {
                let fragment = work.at(at).constant();
                let place: Uint = fragment.load();
                dsl::for_range(0, 64, dsl::lane_count(), |first| {
                    let masks: Vec<Wide> = (1..=samples)
                        .map(|word| fragment.plus(8 * word).load::<Wide>() >> first.widen())
                        .collect();
                    let any = masks.iter().fold(Wide::from(0), |any, &mask| any | mask)
                        << (64 - dsl::lane_count()).widen();
                    dsl::when(any.ne(0), || {
                        shade(
                            place,
                            (place & 0xfc0) + first,
                            dsl::lane(),
                            masks.into_iter().map(Wide::lane_bit).collect(),
                        );
                    });
                });
            }),
            Packing::Quads => {
                dsl::for_range(0, bytes, dsl::lane_count() * (size_of::<Quad>() as u32 / 4), |at| {
                    let quad =
                        work.offset(at.widen()).at(dsl::lane() / 4 * size_of::<Quad>() as u32);
                    let ([place, coverage], member) =
                        (quad.constant().load_array::<Uint, 2>(), dsl::lane() % 4);
                    let covered = (0..samples)
                        .map(|sample| (coverage & ((1u32 << (4 * sample)) << member)).ne(0));
                    shade(place, place & 0xffc, member, covered.collect());
                })
            }
        }
    })
}

/// One vector of pixels.
struct Fragments<'a> {
    pipeline: &'a RenderPipeline,
    variant: Option<&'a Variant<FragmentRoutines>>,
    args: Ptr,
    record: Memory,
    planes: Planes,
    /// Each lane's centre, as a record counts positions.
    pixel: [Float; 2],
    patch: Patch,
}

/// A sample that one run of the shader is for.
#[derive(Clone, Copy)]
struct Sample {
    index: Uint,
    covered: Bool,
}

fn mask_of(samples: &[Sample]) -> Uint {
    samples.iter().fold(0.into(), |mask, sample| mask | sample.covered.select(1 << sample.index, 0))
}

impl Fragments<'_> {
    fn shade(&self, covered: Vec<Bool>) {
        let samples: Vec<Sample> = (0u32..)
            .zip(covered)
            .map(|(index, covered)| Sample { index: index.into(), covered })
            .collect();
        if !self.pipeline.shades_samples {
            return self.shade_samples(&samples);
        }
        let mask = mask_of(&samples);
        dsl::for_range(0, self.patch.samples, 1, |index| {
            let covered = (mask & (1 << index)).ne(0);
            dsl::when(covered.any(), || self.shade_samples(&[Sample { index, covered }]));
        });
    }

    fn position(&self, sample: &Sample) -> [Float; 2] {
        pixels::sample_position(self.pixel, self.patch.samples, sample.index)
    }

    fn constants(&self) -> Ptr {
        field!(self.args, FragmentArgs, constants)
    }

    /// Removes the samples at which a clip distance is negative.
    fn clip(&self, samples: &[Sample]) -> Vec<Sample> {
        let (pipeline, vertices) = (self.pipeline, field!(self.args, FragmentArgs, vertices));
        let mut samples = samples.to_vec();
        for distances in pipeline.varyings.iter().filter(|varying| varying.location.is_none()) {
            for sample in &mut samples {
                let distances = self.planes.varying(vertices, distances, self.position(sample));
                sample.covered = distances.into_iter().fold(sample.covered, |inside, distance| {
                    inside & distance.cast::<Float>().ge(0.0)
                });
            }
        }
        samples
    }

    /// The coverage that a shader sees. Early tests and later primitives have thinned out
    /// `samples`, and must not show in its inputs.
    fn rasterized(&self, samples: &[Sample]) -> Vec<Sample> {
        if samples.len() == 1 {
            return samples.to_vec();
        }
        let (pixel, state) =
            (self.pixel.map(Float::trunc_to_int), &self.pipeline.state.multisample);
        let outlined = scan::outlined(self.record, self.pipeline.drawn, pixel, state.count);
        let sample = |(index, inside): (u32, Bool)| Sample {
            index: index.into(),
            covered: inside & (state.mask >> index & 1 == 1),
        };
        self.clip(&(0..).zip(outlined).map(sample).collect::<Vec<_>>())
    }

    fn shade_samples(&self, samples: &[Sample]) {
        let (pipeline, samples) = (self.pipeline, self.clip(samples));
        let alive = samples.iter().fold(Bool::from(false), |any, sample| any | sample.covered);
        let outputs = match pipeline.fragment.as_ref().zip(self.variant) {
            Some((stage, variant)) => {
                let input = |binding: &Binding, count| self.input(binding, count, &samples);
                stage.inline(variant, field!(self.args, FragmentArgs, table), alive, input)
            }
            None => Outputs { values: Vec::new(), alive },
        };
        let colors = self.colors(&outputs);
        for &sample in &samples {
            let covered =
                if pipeline.tests_late { self.test_late(sample, &outputs) } else { sample.covered };
            colors
                .iter()
                .for_each(|color| color.write(self.constants(), self.patch, sample.index, covered));
        }
    }

    fn input(&self, binding: &Binding, count: usize, samples: &[Sample]) -> Vec<Uint> {
        // With a run for each sample, that is where the fragment is.
        let own =
            if self.pipeline.shades_samples { self.position(&samples[0]) } else { self.pixel };
        match *binding {
            Binding::Location { location, .. } => {
                let Some(varying) = self
                    .pipeline
                    .varyings
                    .iter()
                    .find(|varying| varying.location == Some(location))
                else {
                    return vec![0.into(); count];
                };
                let position = match varying.sampling {
                    Sampling::Sample => own,
                    Sampling::Centroid => self.centroid(&self.rasterized(samples), own),
                    _ => self.pixel,
                };
                self.planes.varying(field!(self.args, FragmentArgs, vertices), varying, position)
            }
            Binding::BuiltIn(BuiltIn::Position { .. }) => {
                let origin: [Int; 2] = field!(self.args, FragmentArgs, origin[..]);
                let [x, y] = [0, 1].map(|axis| own[axis] + (origin[axis].to_float() + 0.5));
                [
                    x,
                    y,
                    clamp_depth(self.constants(), self.planes.depth(own)),
                    self.planes.inverse_w(own),
                ]
                .map(Float::cast)
                .into()
            }
            Binding::BuiltIn(BuiltIn::FrontFacing) => vec![self.planes.is_front().to_uint()],
            Binding::BuiltIn(BuiltIn::PrimitiveIndex) => vec![self.planes.primitive_index()],
            Binding::BuiltIn(BuiltIn::SampleIndex) => vec![samples[0].index],
            Binding::BuiltIn(BuiltIn::SampleMask) => vec![mask_of(&self.rasterized(samples))],
            // Points are one pixel wide.
            Binding::BuiltIn(BuiltIn::PointCoord) => vec![0.5f32.to_bits().into(); 2],
            _ => subgroup_input(binding),
        }
    }

    /// `whole` if all samples are covered or none is, and otherwise the first that is.
    fn centroid(&self, samples: &[Sample], whole: [Float; 2]) -> [Float; 2] {
        let partial = !samples.iter().fold(Bool::from(true), |all, sample| all & sample.covered);
        samples.iter().rfold(whole, |later, sample| {
            let position = self.position(sample);
            [0, 1].map(|axis| (partial & sample.covered).select(position[axis], later[axis]))
        })
    }

    fn colors(&self, outputs: &Outputs) -> Vec<Output<'_>> {
        let mut next_plane = FIRST_COLOR;
        let targets = (0..).zip(&self.pipeline.state.targets);
        let colors = targets.filter_map(|(location, target)| {
            let target = target.as_ref()?;
            let first_plane = next_plane;
            next_plane += Layout::of_texture(target.format).words();
            let color = color_at(outputs, location, 0)?;
            Some(Output {
                target,
                first_plane,
                color,
                second_color: color_at(outputs, location, 1).unwrap_or(color),
            })
        });
        colors.collect()
    }

    fn test_late(&self, sample: Sample, outputs: &Outputs) -> Bool {
        let state = &self.pipeline.state;
        let output = |built_in| {
            outputs
                .values
                .iter()
                .find(|(binding, _)| *binding == Binding::BuiltIn(built_in))
                .map(|(_, values)| values[0])
        };
        let mut covered = sample.covered & outputs.alive;
        if let Some(mask) = output(BuiltIn::SampleMask) {
            covered = covered & (mask & (1 << sample.index)).ne(0);
        }
        if let Some([.., alpha]) =
            color_at(outputs, 0, 0).filter(|_| state.multisample.alpha_to_coverage_enabled)
        {
            covered = covered
                & (alpha.cast::<Float>() * self.patch.samples as f32)
                    .gt(sample.index.to_float() + 0.5);
        }
        if let Some(tests) = state.depth_stencil.as_ref().map(Tests::new) {
            let depth = output(BuiltIn::FragDepth)
                .map_or_else(|| self.planes.depth(self.position(&sample)), Uint::cast);
            covered = tests.run(
                self.constants(),
                self.patch,
                sample.index,
                depth,
                self.planes.is_front(),
                covered,
            );
        }
        let passed = Ptr::at(field!(self.args, FragmentArgs, passed), 0);
        passed.store(passed.load::<Uint>() | covered.any().to_uint());
        covered
    }
}

/// Missing components are 0, or 1 for alpha.
fn color_at(outputs: &Outputs, wanted: u32, source: u32) -> Option<Texel> {
    let is_wanted = |binding: &Binding| matches!(*binding, Binding::Location { location, blend_src, .. } if location == wanted && blend_src.unwrap_or(0) == source);
    let (_, values) = outputs.values.iter().find(|(binding, _)| is_wanted(binding))?;
    Some(std::array::from_fn(|channel| {
        values.get(channel).copied().unwrap_or_else(|| f32::from(channel == 3).to_bits().into())
    }))
}
