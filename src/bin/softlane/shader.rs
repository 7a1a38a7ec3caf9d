//! Reads a fragment shader. naga sees it here before wgpu does, so that errors name the file.

use std::{fs, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};
use naga::{
    Binding, Function, GlobalVariable, Module, ShaderStage, Span, TypeInner,
    front::{glsl, wgsl},
    valid::{Capabilities, ModuleInfo, ValidationFlags, Validator},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Wgsl,
    Glsl,
}

impl Language {
    fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("wgsl") => Ok(Self::Wgsl),
            Some("frag" | "glsl") => Ok(Self::Glsl),
            _ => bail!("{}: a shader's name must end in .wgsl, .frag or .glsl", path.display()),
        }
    }

    /// The module, or a diagnostic that quotes `text`.
    fn parse(self, text: &str, name: &str) -> Result<Module, String> {
        match self {
            Self::Wgsl => {
                wgsl::parse_str(text).map_err(|error| error.emit_to_string_with_path(text, name))
            }
            Self::Glsl => glsl::Frontend::default()
                .parse(&ShaderStage::Fragment.into(), text)
                .map_err(|errors| errors.emit_to_string_with_path(text, name)),
        }
    }
}

/// A valid module with one fragment entry point.
pub struct Shader {
    pub name: String,
    pub language: Language,
    pub module: Module,
    text: String,
    info: ModuleInfo,
    entry_point: usize,
}

impl Shader {
    pub fn load(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?;
        let text = text.trim_start_matches('\u{feff}').to_owned();
        let language = Language::of(path)?;

        let report = |diagnostic: String| anyhow!("cannot compile {name}\n{}", diagnostic.trim());
        let module = language.parse(&text, &name).map_err(report)?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .map_err(|error| report(error.emit_to_string_with_path(&text, &name)))?;

        let fragments: Vec<_> = (0..module.entry_points.len())
            .filter(|&index| module.entry_points[index].stage == ShaderStage::Fragment)
            .collect();
        let [entry_point] = fragments[..] else {
            bail!("{name}: expected one fragment entry point, found {}", fragments.len());
        };
        ensure!(
            writes_color(&module, &module.entry_points[entry_point].function),
            "{name}: the fragment shader has no output at location 0"
        );
        Ok(Self { name, language, module, text, info, entry_point })
    }

    pub fn descriptor(&self) -> wgpu::ShaderModuleDescriptor<'_> {
        let shader = self.text.as_str().into();
        let source = match self.language {
            Language::Wgsl => wgpu::ShaderSource::Wgsl(shader),
            Language::Glsl => {
                wgpu::ShaderSource::Glsl { shader, stage: ShaderStage::Fragment, defines: &[] }
            }
        };
        wgpu::ShaderModuleDescriptor { label: Some(&self.name), source }
    }

    /// The variables that the entry point uses and that need something bound to them.
    pub fn resources(&self) -> impl Iterator<Item = (&GlobalVariable, Span)> {
        let (globals, uses) =
            (&self.module.global_variables, self.info.get_entry_point(self.entry_point));
        globals
            .iter()
            .filter(|(handle, global)| global.binding.is_some() && !uses[*handle].is_empty())
            .map(|(handle, global)| (global, globals.get_span(handle)))
    }

    /// `file:line`
    pub fn place(&self, span: Span) -> String {
        format!("{}:{}", self.name, span.location(&self.text).line_number)
    }
}

/// wgpu accepts a shader that doesn't, and the picture is then undefined.
fn writes_color(module: &Module, entry_point: &Function) -> bool {
    let is_color =
        |binding: &Option<Binding>| matches!(binding, Some(Binding::Location { location: 0, .. }));
    entry_point.result.as_ref().is_some_and(|result| match &module.types[result.ty].inner {
        TypeInner::Struct { members, .. } => members.iter().any(|member| is_color(&member.binding)),
        _ => is_color(&result.binding),
    })
}
