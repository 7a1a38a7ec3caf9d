//! Reads shaders. naga sees them here before wgpu does, so that errors name the file.

use std::{
    borrow::Cow,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use naga::{
    Binding, EntryPoint, GlobalVariable, Handle, Module, ShaderStage, Span, TypeInner, WithSpan,
    front::wgsl,
    valid::{Capabilities, ModuleInfo, ValidationFlags, Validator},
};

use crate::{
    arguments::{Canvas, Job},
    guard::guarded,
};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Wgsl,
    Glsl,
}

impl Language {
    fn of(path: &Path) -> Result<Self> {
        match extension(path).as_str() {
            "wgsl" => Ok(Self::Wgsl),
            "glsl" | "frag" | "fs" | "fsh" | "vert" | "vs" | "vsh" | "comp" => Ok(Self::Glsl),
            _ => bail!("{}: the extension tells no language: give --language", path.display()),
        }
    }
}

/// In lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn read_text(path: &Path) -> Result<String> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// The stages of one pipeline.
pub struct Program {
    /// The fragment shader or the compute shader.
    pub main: Shader,
    pub vertex: Option<Shader>,
    pub glsl: softlane_glsl::Program,
}

/// A valid module, and one of its entry points.
pub struct Shader {
    pub name: String,
    pub language: Language,
    pub text: String,
    pub module: Module,
    pub info: ModuleInfo,
    pub entry: usize,
}

impl Program {
    pub fn picture(job: &Job, canvas: &Canvas) -> Result<Self> {
        let mut glsl = Default::default();
        let mut load = |path: &PathBuf, stage| Shader::load(job, path, stage, &mut glsl);
        let vertex = canvas.vertex.as_ref().map(|it| load(it, ShaderStage::Vertex)).transpose()?;
        let main = load(&job.shader, ShaderStage::Fragment)?;
        let has_own = main.module.entry_points.iter().any(|it| it.stage == ShaderStage::Vertex);
        let vertex = match vertex {
            None if has_own => Some(load(&job.shader, ShaderStage::Vertex)?),
            vertex => vertex,
        };
        ensure!(
            main.writes(|it| matches!(it, Binding::Location { location: 0, .. })),
            "{}: the fragment shader has no output at location 0",
            main.name
        );
        match &vertex {
            Some(vertex) => ensure!(
                vertex.language == main.language,
                "{} and {} must be in one language",
                vertex.name,
                main.name
            ),
            None => {
                ensure!(canvas.vertices == 3, "--vertices needs a vertex shader: give --vertex")
            }
        }
        Self { main, vertex, glsl }.with_entries(job)
    }

    pub fn compute(job: &Job) -> Result<Self> {
        let mut glsl = Default::default();
        let main = Shader::load(job, &job.shader, ShaderStage::Compute, &mut glsl)?;
        Self { main, vertex: None, glsl }.with_entries(job)
    }

    fn with_entries(self, job: &Job) -> Result<Self> {
        for name in &job.entries {
            let is_chosen = self.stages().any(|shader| shader.entry_name() == name);
            ensure!(is_chosen, "{}: there is no entry point `{name}` to run", self.main.name);
        }
        Ok(self)
    }

    pub fn stages(&self) -> impl Iterator<Item = &Shader> {
        std::iter::once(&self.main).chain(&self.vertex)
    }

    /// In GLSL, row 0 of the target and of textures is the bottom one.
    pub fn y_points_up(&self) -> bool {
        self.main.language == Language::Glsl
    }
}

impl Shader {
    fn load(
        job: &Job,
        path: &Path,
        stage: ShaderStage,
        glsl: &mut softlane_glsl::Program,
    ) -> Result<Self> {
        let (name, text) = (path.display().to_string(), read_text(path)?);
        let language = job.language.map_or_else(|| Language::of(path), Ok)?;
        ensure!(
            stage == ShaderStage::Compute || extension(path) != "comp",
            "{name} is a compute shader, which needs --workgroups"
        );
        let report =
            |diagnostic: String| anyhow!("{}", diagnostic.trim().trim_start_matches("error: "));
        let (mut module, info) = guarded(|| {
            let module = match language {
                Language::Wgsl => wgsl::parse_str(&text)
                    .map_err(|error| report(error.emit_to_string_with_path(&text, &name)))?,
                Language::Glsl => glsl.parse(&text, stage).map_err(|error| {
                    let error = WithSpan::new(error.clone()).with_span(error.span, "");
                    report(error.emit_to_string_with_path(&text, &name))
                })?,
            };
            let info = validator()
                .validate(&module)
                .map_err(|error| report(error.emit_to_string_with_path(&text, &name)))?;
            Ok((module, info))
        })
        .with_context(|| format!("cannot compile {name}"))?;

        let entry = choose_entry(&module, stage, &job.entries).with_context(|| name.clone())?;
        if (language, stage) == (Language::Glsl, ShaderStage::Vertex) {
            // Routines are named after entry points, and both stages' are `main`.
            module.entry_points[entry].name = "vertex_main".into();
        }
        Ok(Self { name, language, text, module, info, entry })
    }

    fn entry_point(&self) -> &EntryPoint {
        &self.module.entry_points[self.entry]
    }

    pub fn entry_name(&self) -> &str {
        &self.entry_point().name
    }

    pub fn create(&self, device: &wgpu::Device) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Naga(Cow::Owned(self.module.clone()));
        device
            .create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(&self.name), source })
    }

    pub fn uses(&self, global: Handle<GlobalVariable>) -> bool {
        !self.info.get_entry_point(self.entry)[global].is_empty()
    }

    pub fn writes(&self, is_wanted: fn(&Binding) -> bool) -> bool {
        let result = self.entry_point().function.result.as_ref();
        result.is_some_and(|result| match &self.module.types[result.ty].inner {
            TypeInner::Struct { members, .. } => {
                members.iter().flat_map(|it| &it.binding).any(is_wanted)
            }
            _ => result.binding.iter().any(is_wanted),
        })
    }

    /// `file:line`
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}", self.name, span.location(&self.text).line_number)
    }
}

pub fn validator() -> Validator {
    Validator::new(ValidationFlags::all(), Capabilities::all())
}

fn choose_entry(module: &Module, stage: ShaderStage, wanted: &[String]) -> Result<usize> {
    let all = module.entry_points.iter().enumerate();
    let found: Vec<_> = all.clone().filter(|(_, entry)| entry.stage == stage).collect();
    let named = found.iter().find(|(_, entry)| wanted.contains(&entry.name));
    let kind = format!("{stage:?}").to_lowercase();
    match (named, &found[..]) {
        (Some(&(index, _)), _) | (None, &[(index, _)]) => Ok(index),
        (None, []) if all.clone().any(|(_, entry)| entry.stage == ShaderStage::Compute) => {
            bail!("there is no {kind} entry point, and a compute shader needs --workgroups")
        }
        (None, []) => bail!("there is no {kind} entry point"),
        (None, _) => {
            let names: Vec<_> = found.iter().map(|(_, entry)| entry.name.as_str()).collect();
            bail!("choose a {kind} entry point with --entry: {}", names.join(", "))
        }
    }
}

/// Finds the line that a byte of the source is on.
pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
        Self { text, starts: starts.collect() }
    }

    /// From 1.
    pub fn number(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset)
    }

    /// Without its indentation.
    pub fn text(&self, number: usize) -> &'a str {
        self.text[self.starts[number - 1]..].lines().next().unwrap_or_default().trim()
    }
}
