//! Gives a shader's variables what the command line has for them. All goes by name, so a shader may
//! number its bindings as it likes.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use anyhow::{Context, Result, bail, ensure};
use image::DynamicImage;
use naga::{
    AddressSpace, GlobalVariable, Handle, ImageClass, ImageDimension, ResourceBinding, ScalarKind,
    StorageAccess, TypeInner,
};
use softlane_glsl::PLAIN_UNIFORMS;
use wgpu::BufferUsages;

use crate::{
    arguments::{Job, Named},
    buffers,
    field::{Field, Slot},
    gpu::Gpu,
    inputs::Inputs,
    picture,
    shader::{Program, Shader},
    textures,
};

pub struct Bindings {
    resources: BTreeMap<ResourceBinding, Resource>,
    image_sizes: Vec<[u32; 2]>,
}

enum Resource {
    Buffer(Buffer),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

struct Buffer {
    buffer: wgpu::Buffer,
    bytes: Vec<u8>,
    /// The scalars that change with the frame: an input's name, a component of it, and its place.
    live: Vec<(String, usize, Slot)>,
}

/// A variable that is bound to something.
#[derive(Clone, Copy)]
pub struct Variable<'a> {
    shader: &'a Shader,
    handle: Handle<GlobalVariable>,
    global: &'a GlobalVariable,
    pub binding: ResourceBinding,
}

impl<'a> Variable<'a> {
    pub fn all(program: &'a Program) -> impl Iterator<Item = Self> {
        program.stages().flat_map(|shader| {
            shader.module.global_variables.iter().filter_map(move |(handle, global)| {
                Some(Self { shader, handle, global, binding: global.binding? })
            })
        })
    }

    fn name(&self) -> &'a str {
        self.global.name.as_deref().unwrap_or_default()
    }

    pub fn field(&self) -> Field<'a> {
        Field::new(&self.shader.module, self.global.ty, self.name())
    }

    fn is_used(&self) -> bool {
        self.shader.uses(self.handle)
    }

    fn is_buffer(&self) -> bool {
        self.global.space != AddressSpace::Handle
    }

    fn is_uniform(&self) -> bool {
        self.global.space == AddressSpace::Uniform || self.name() == PLAIN_UNIFORMS
    }

    pub fn is_output(&self) -> bool {
        self.is_used()
            && self.is_buffer()
            && self.global.space.access().contains(StorageAccess::STORE)
    }

    /// A buffer also goes by the name of its block, and by that of its only member.
    pub fn answers_to(&self, name: &str) -> bool {
        let members = self.field().members();
        let type_name = self.shader.module.types[self.global.ty].name.as_deref();
        let is_alias =
            type_name == Some(name) || matches!(&members[..], [only] if only.name == name);
        self.is_buffer() && (self.name() == name || is_alias)
    }
}

impl Bindings {
    pub fn new(gpu: &Gpu, program: &Program, job: &Job) -> Result<Self> {
        let variables: Vec<_> = Variable::all(program).collect();
        for name in job.inputs.iter().map(|it| &it.name).chain(job.zeros.iter().map(|it| &it.name))
        {
            ensure!(
                variables.iter().any(|it| it.answers_to(name)),
                "the shader has no buffer `{name}`"
            );
        }
        let images =
            job.textures.iter().map(|path| picture::load(path)).collect::<Result<Vec<_>>>()?;
        let mut binder = Binder { gpu, program, job, images: &images, unnumbered: Vec::new() };
        let mut resources = BTreeMap::new();
        for variable in &variables {
            let place = variable
                .shader
                .place(variable.shader.module.global_variables.get_span(variable.handle));
            if let Some(resource) = binder.bind(variable).context(place)? {
                resources.insert(variable.binding, resource);
            }
        }
        for setting in &job.settings {
            let is_known = variables.iter().any(|variable| target(variable, setting).is_some())
                || program.stages().any(|shader| override_key(shader, &setting.name).is_some());
            ensure!(is_known, "the shader has no uniform `{}`", setting.name);
        }
        let image_sizes = images.iter().map(|image| [image.width(), image.height()]).collect();
        Ok(Self { resources, image_sizes })
    }

    pub fn read(&self, gpu: &Gpu, binding: ResourceBinding) -> Result<Vec<u8>> {
        let Some(Resource::Buffer(Buffer { buffer, .. })) = self.resources.get(&binding) else {
            bail!("no buffer is bound at {binding:?}");
        };
        Ok(gpu.checked(|| softlane::read_buffer(&gpu.device, &gpu.queue, buffer))??)
    }

    /// Puts every buffer as a frame starts, so that none depends on the frames before it.
    pub fn prepare(&self, gpu: &Gpu, inputs: &Inputs) {
        for resource in self.resources.values() {
            let Resource::Buffer(Buffer { buffer, bytes, live }) = resource else { continue };
            let mut bytes = Cow::from(bytes);
            for (name, component, slot) in live {
                let value = inputs.value(name, &self.image_sizes).unwrap_or_default();
                slot.write(bytes.to_mut(), value[*component]);
            }
            gpu.queue.write_buffer(buffer, 0, &bytes);
        }
    }

    pub fn groups(
        &self,
        gpu: &Gpu,
        layout: impl Fn(u32) -> wgpu::BindGroupLayout,
    ) -> Vec<(u32, wgpu::BindGroup)> {
        let group = |index: u32| {
            let entries =
                self.resources.iter().filter(|(at, _)| at.group == index).map(|(at, resource)| {
                    let resource = match resource {
                        Resource::Buffer(buffer) => buffer.buffer.as_entire_binding(),
                        Resource::Texture(view) => wgpu::BindingResource::TextureView(view),
                        Resource::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
                    };
                    wgpu::BindGroupEntry { binding: at.binding, resource }
                });
            let (layout, entries) = (&layout(index), &entries.collect::<Vec<_>>());
            (
                index,
                gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: None,
                    layout,
                    entries,
                }),
            )
        };
        self.resources
            .keys()
            .map(|at| at.group)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(group)
            .collect()
    }
}

/// What a setting names in a variable.
fn target<'a>(variable: &Variable<'a>, setting: &Named<String>) -> Option<Field<'a>> {
    let whole = variable.is_buffer().then(|| variable.field())?;
    whole.members().iter().chain([&whole]).find_map(|field| field.find(&setting.name))
}

/// What wgpu calls the WGSL `override` of that name.
fn override_key(shader: &Shader, name: &str) -> Option<String> {
    let (_, found) =
        shader.module.overrides.iter().find(|(_, it)| it.name.as_deref() == Some(name))?;
    Some(found.id.map_or(name.into(), |id| id.to_string()))
}

/// The values that `--set` gives to a shader's overrides.
pub struct Overrides(Vec<(String, f64)>);

impl Overrides {
    pub fn new(shader: &Shader, job: &Job) -> Result<Self> {
        let values = job.settings.iter().filter_map(|Named { name, value }| {
            let key = override_key(shader, name)?;
            let number = value.parse().or_else(|_| value.parse::<bool>().map(f64::from));
            Some(
                number
                    .map(|it| (key, it))
                    .ok()
                    .with_context(|| format!("--set {name}: `{value}` is not a number")),
            )
        });
        values.collect::<Result<_>>().map(Self)
    }

    pub fn constants(&self) -> Vec<(&str, f64)> {
        self.0.iter().map(|(key, value)| (key.as_str(), *value)).collect()
    }
}

struct Binder<'a> {
    gpu: &'a Gpu,
    program: &'a Program,
    job: &'a Job,
    images: &'a [DynamicImage],
    /// The textures that take the images in the order of their declarations.
    unnumbered: Vec<&'a str>,
}

impl<'a> Binder<'a> {
    /// `None` if the shader never uses it.
    fn bind(&mut self, variable: &Variable<'a>) -> Result<Option<Resource>> {
        let (name, ty) = (variable.name(), &variable.shader.module.types[variable.global.ty].inner);
        let is_image = matches!(ty, TypeInner::Image { .. });
        if is_image && textures::number(name).is_none() && !self.unnumbered.contains(&name) {
            self.unnumbered.push(name);
        }
        Ok(Some(match *ty {
            _ if !variable.is_used() => return Ok(None),
            _ if variable.is_buffer() => Resource::Buffer(self.buffer(variable)?),
            TypeInner::Sampler { comparison: false } => {
                Resource::Sampler(textures::sampler(self.gpu))
            }
            TypeInner::Image {
                dim: dimension @ (ImageDimension::D2 | ImageDimension::D3 | ImageDimension::Cube),
                arrayed: false,
                class: ImageClass::Sampled { kind: ScalarKind::Float, multi: false },
            } => {
                let number =
                    textures::number(name).or(self.unnumbered.iter().position(|it| *it == name));
                let image = number.and_then(|number| self.images.get(number));
                let view = textures::create(self.gpu, image, dimension, self.program.y_points_up());
                Resource::Texture(view.with_context(|| format!("`{name}`"))?)
            }
            _ => bail!(
                "nothing can be bound to `{name}`: textures are sampled floats, in 2D, 3D or a cube"
            ),
        }))
    }

    fn buffer(&self, variable: &Variable) -> Result<Buffer> {
        let (field, name) = (variable.field(), variable.name());
        let input = self.job.inputs.iter().rfind(|input| variable.answers_to(&input.name));
        let zeros = self.job.zeros.iter().rfind(|zeros| variable.answers_to(&zeros.name));
        let size = match (field.open_array(), zeros) {
            (Some((start, stride)), Some(count)) => start + stride * count.value as usize,
            (Some(_), None) if input.is_none() => {
                bail!("`{name}` has no size: give --input {name}=FILE or --zeros {name}=COUNT")
            }
            _ => field.buffer_bytes(),
        };
        let largest = self.gpu.device.limits().max_storage_buffer_binding_size;
        ensure!(
            size as u64 <= largest,
            "`{name}` would take {size} bytes, and {largest} is the most"
        );
        ensure!(
            size >= field.buffer_bytes(),
            "`{name}` must have {} bytes or more",
            field.buffer_bytes()
        );
        let mut bytes =
            input.map_or_else(|| Ok(vec![0; size]), |it| buffers::load(&it.value, &field))?;
        bytes.resize(bytes.len().next_multiple_of(4), 0);

        let mut live = Vec::new();
        for member in field.members().iter().filter(|_| variable.is_uniform() && input.is_none()) {
            let slots = member.slots();
            let initial = self.program.glsl.initial_value(&member.name).unwrap_or_default();
            slots.iter().zip(initial).for_each(|(slot, &bits)| slot.write_bits(&mut bytes, bits));
            let components =
                Inputs::new([1; 2], 0.0).value(&member.name, &[]).map_or(0, |it| it.len());
            live.extend(
                (0..components).zip(slots).map(|(at, slot)| (member.name.clone(), at, slot)),
            );
        }
        for setting @ Named { name, value } in &self.job.settings {
            let Some(target) = target(variable, setting) else { continue };
            let (slots, numbers) = (target.slots(), buffers::numbers(value));
            let (wanted, given) = (slots.len(), numbers.len());
            ensure!(wanted == given, "--set {name} takes {wanted} numbers, and has {given}");
            for (slot, text) in slots.into_iter().zip(numbers) {
                slot.parse(&mut bytes, text).with_context(|| format!("--set {name}"))?;
                live.retain(|&(_, _, other)| other != slot);
            }
        }

        let kind = match variable.global.space {
            AddressSpace::Uniform => BufferUsages::UNIFORM,
            _ => BufferUsages::STORAGE,
        };
        let usage = kind | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let (label, size) = (Some(name), bytes.len() as u64);
        let descriptor = wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false };
        let buffer = self.gpu.checked(|| self.gpu.device.create_buffer(&descriptor))?;
        Ok(Buffer { buffer, bytes, live })
    }
}
