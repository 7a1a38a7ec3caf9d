//! The choices that change Softlane's speed. None of them changes a result.

use std::{env, fmt, num::NonZeroUsize, time::Duration};

use softlane_jit::{
    Backend, Compiler,
    x86::{Isa, Target},
};
use softlane_raster::Journal;

const WIDTH: &str = "SOFTLANE_WIDTH";
const THREADS: &str = "SOFTLANE_THREADS";
const TIMEOUT: &str = "SOFTLANE_TIMEOUT";
const MAX_THREADS: usize = 1024;

/// What shaders run on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Width {
    /// No generated code. Far slower, and works everywhere.
    Interpreter,
    /// SSE4.1.
    Bits128,
    /// AVX2 with FMA.
    Bits256,
    /// AVX-512.
    Bits512,
}

impl Width {
    const NAMES: [(Self, &str); 4] = [
        (Self::Interpreter, "interpreter"),
        (Self::Bits128, "128"),
        (Self::Bits256, "256"),
        (Self::Bits512, "512"),
    ];

    /// Those that this machine can run, from the interpreter to the widest.
    pub fn supported() -> impl Iterator<Item = Self> {
        Self::NAMES
            .into_iter()
            .map(|(width, _)| width)
            .filter(|width| width.backend(true).is_some())
    }

    /// The width that `SOFTLANE_WIDTH` calls so.
    pub fn named(text: &str) -> Option<Self> {
        let found = Self::NAMES.iter().find(|(_, name)| text.eq_ignore_ascii_case(name));
        found.map(|&(width, _)| width)
    }

    pub(crate) fn isa(self) -> Option<Isa> {
        match self {
            Self::Interpreter => None,
            Self::Bits128 => Some(Isa::Sse41),
            Self::Bits256 => Some(Isa::Avx2),
            Self::Bits512 => Some(Isa::Avx512),
        }
    }

    fn backend(self, fma: bool) -> Option<Backend> {
        self.isa().map_or(Some(Backend::Interpreter), |isa| {
            Target::on_this_cpu(isa, fma).map(Backend::X86)
        })
    }
}

impl fmt::Display for Width {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.isa() {
            Some(isa) => write!(out, "{} bits", isa.bits()),
            None => out.write_str("interpreter"),
        }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OptionsError {
    #[error("{variable}={value:?} is not {expected}")]
    Malformed { variable: &'static str, value: String, expected: &'static str },
    #[error("the width ({WIDTH}) is {0}, which this CPU lacks: its widest is {widest}", widest = Options::default().width)]
    UnsupportedWidth(Width),
    #[error("the thread count ({THREADS}) is {0}, and must be from 1 to {MAX_THREADS}")]
    ThreadCount(usize),
}

/// How an instance runs. The default is the widest width, on one thread for each CPU that the
/// process may use.
///
/// ```
/// use softlane::{Options, Width};
///
/// let instance = Options::default().width(Width::Interpreter).threads(1).instance();
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Options {
    width: Width,
    threads: usize,
    timeout: Duration,
    fma: bool,
    optimize: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            width: Width::supported().last().unwrap_or(Width::Interpreter),
            threads: std::thread::available_parallelism()
                .map_or(1, NonZeroUsize::get)
                .min(MAX_THREADS),
            timeout: Duration::from_secs(60),
            fma: true,
            optimize: true,
        }
    }
}

impl Options {
    /// The default, changed by `SOFTLANE_WIDTH` (`128`, `256`, `512` or `interpreter`),
    /// `SOFTLANE_THREADS` and `SOFTLANE_TIMEOUT` (seconds). A variable that is empty counts as unset.
    pub fn from_env() -> Result<Self, OptionsError> {
        let mut options = Self::default();
        options.width =
            read(WIDTH, "128, 256, 512 or interpreter", Width::named)?.unwrap_or(options.width);
        options.threads = read(THREADS, "a number of threads", |text| text.parse().ok())?
            .unwrap_or(options.threads);
        let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        options.timeout = read(TIMEOUT, "a number of seconds", seconds)?.unwrap_or(options.timeout);
        options.check().map(|_| options)
    }

    pub fn width(self, width: Width) -> Self {
        Self { width, ..self }
    }

    /// The threads that share the work, counting the one that submits it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// How long one workgroup, or one vector of vertices or pixels, may run before the device is
    /// lost. The default is a minute, and zero is for no limit. A job's total time is never limited.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// With `false`, 128-bit code is as on a CPU that has no FMA instructions.
    pub fn fma(self, fma: bool) -> Self {
        Self { fma, ..self }
    }

    /// With `false`, shaders skip the optimiser, which is a way to tell whether a fault lies in it.
    pub fn optimize(self, optimize: bool) -> Self {
        Self { optimize, ..self }
    }

    pub fn chosen_width(&self) -> Width {
        self.width
    }

    pub fn thread_count(&self) -> usize {
        self.threads
    }

    /// A wgpu instance whose one adapter is Softlane. If these options can't be met, the error is
    /// logged and the instance offers no adapter.
    pub fn instance(self) -> wgpu::Instance {
        crate::hal::instance(self.check())
    }

    pub(crate) fn check(self) -> Result<Settings, OptionsError> {
        let (mut width, unsupported) = (self.width, OptionsError::UnsupportedWidth(self.width));
        let mut backend = width.backend(self.fma).ok_or(unsupported)?;
        if backend != Backend::Interpreter && !softlane_jit::allows_executable_memory() {
            log::warn!("the system refuses executable memory, so shaders are interpreted");
            (width, backend) = (Width::Interpreter, Backend::Interpreter);
        }
        let threads =
            NonZeroUsize::new(self.threads).filter(|threads| threads.get() <= MAX_THREADS);
        Ok(Settings {
            name: format!("soft({width})"),
            timeout: self.timeout,
            compiler: Compiler { backend, optimize: self.optimize },
            threads: threads.ok_or(OptionsError::ThreadCount(self.threads))?,
            journal: None,
        })
    }
}

/// Options that are known to work here.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub name: String,
    pub compiler: Compiler,
    pub threads: NonZeroUsize,
    pub timeout: Duration,
    pub journal: Option<Journal>,
}

fn read<T>(
    variable: &'static str,
    expected: &'static str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, OptionsError> {
    let value = env::var_os(variable).unwrap_or_default().to_string_lossy().into_owned();
    match value.trim() {
        "" => Ok(None),
        text => parse(text).map(Some).ok_or(OptionsError::Malformed { variable, value, expected }),
    }
}
