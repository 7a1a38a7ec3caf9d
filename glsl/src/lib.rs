//! GLSL as people write it, to naga's IR.
//!
//! It takes every `#version` as one language, and Shadertoy's `mainImage` with its inputs. naga's own
//! front end takes only Vulkan's GLSL, and what it refuses depends on types, so mending the source
//! for it would take a type checker anyway. Going straight to the IR also leaves every span on the
//! user's own text.
//!
//! No text makes it panic or hang: nesting, macro expansion and the size of the result have limits.
//!
//! The module follows OpenGL in that row 0 of a target or a texture is the bottom one. It is meant
//! to be bound by name: `binding` and `set` qualifiers are ignored, a vertex shader's resources are
//! numbered in group 1 and any other's in group 0, and uniforms outside blocks are the members of one
//! read-only storage buffer, named [`PLAIN_UNIFORMS`].
//!
//! ```
//! let source = "void mainImage(out vec4 color, vec2 at) { color = vec4(sin(iTime)); }";
//! let module = softlane_glsl::Program::default().parse(source, naga::ShaderStage::Fragment)?;
//! assert_eq!(module.entry_points[0].name, softlane_glsl::MAIN_IMAGE);
//! # Ok::<(), softlane_glsl::Error>(())
//! ```

mod ast;
mod lex;
mod lower;
mod parse;
mod preprocess;
mod types;

use naga::{Module, ShaderStage, Span};
use rustc_hash::FxHashMap;

/// The name of the entry point of a shader that has Shadertoy's function and no `main`.
pub const MAIN_IMAGE: &str = "mainImage";
pub const PLAIN_UNIFORMS: &str = "gl_DefaultUniformBlock";

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub span: Span,
}

type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an error at a span.
macro_rules! fail {
    ($span:expr, $($message:tt)*) => {
        return Err($crate::Error { span: $span, message: format!($($message)*) })
    };
}
use fail;

/// The stages of one pipeline, whose varyings are matched by name unless they have a `location`.
#[derive(Default)]
pub struct Program {
    /// By location.
    varyings: Vec<String>,
    initial_values: FxHashMap<String, Vec<u32>>,
}

impl Program {
    /// A module with one entry point, yet to be validated. The vertex stage goes first.
    pub fn parse(&mut self, source: &str, stage: ShaderStage) -> Result<Module> {
        let tokens = preprocess::preprocess(source)?;
        lower::lower(&parse::unit(&tokens)?, stage, self)
    }

    /// The bits of each scalar of a uniform that was declared with a value.
    pub fn initial_value(&self, uniform: &str) -> Option<&[u32]> {
        self.initial_values.get(uniform).map(Vec::as_slice)
    }
}
