//! The instruction sets, and which of them this CPU and its operating system allow.

use std::sync::LazyLock;

use crate::vectorize::Machine;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Isa {
    Sse41,
    /// With FMA and F16C.
    Avx2,
    /// F, VL, DQ and BW.
    Avx512,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Target {
    pub(super) isa: Isa,
    /// Only SSE4.1 can be without it. The emulation gives the same bits.
    pub(super) fma: bool,
}

impl Isa {
    pub fn bits(self) -> u32 {
        128 << self as u32
    }

    fn needs(self) -> &'static [&'static str] {
        match self {
            Self::Sse41 => &["sse4.1"],
            Self::Avx2 => &["avx2", "fma", "f16c"],
            Self::Avx512 => &["avx2", "fma", "f16c", "avx512f", "avx512vl", "avx512dq", "avx512bw"],
        }
    }
}

impl Target {
    /// A target to read the code of, whether or not this CPU can run it.
    pub fn new(isa: Isa) -> Self {
        Self { isa, fma: isa > Isa::Sse41 }
    }

    /// `None` if this CPU can't run `isa`. With `fma`, 128-bit code uses FMA where there is any.
    pub fn on_this_cpu(isa: Isa, fma: bool) -> Option<Self> {
        let target =
            Self { isa, fma: isa > Isa::Sse41 || (fma && cpu_features().contains(&"fma")) };
        target.runs_here().then_some(target)
    }

    pub(crate) fn runs_here(self) -> bool {
        let needed = self.isa.needs().iter().chain(self.fma.then_some(&"fma"));
        needed.into_iter().all(|feature| cpu_features().contains(feature))
    }

    pub fn machine(self) -> Machine {
        let avx = self.isa >= Isa::Avx2;
        Machine {
            register_lanes: self.isa.bits() / 32,
            masked_moves: avx,
            cheap_masked_stores: self.isa == Isa::Avx512,
            varying_shifts: avx,
            half_conversions: avx,
        }
    }
}

/// The features that the back end looks for and can use here.
pub fn cpu_features() -> &'static [&'static str] {
    static FEATURES: LazyLock<Vec<&str>> = LazyLock::new(detect);
    &FEATURES
}

#[cfg(target_arch = "x86_64")]
fn detect() -> Vec<&'static str> {
    let cpuid = raw_cpuid::CpuId::new();
    let Some(basic) = cpuid.get_feature_info() else { return Vec::new() };
    let extended = cpuid.get_extended_feature_info();
    let has =
        |feature: fn(&raw_cpuid::ExtendedFeatures) -> bool| extended.as_ref().is_some_and(feature);
    // A CPU's registers are only usable if the operating system saves them.
    // SAFETY: OSXSAVE says that the instruction is there.
    let saved = if basic.has_oxsave() { unsafe { std::arch::x86_64::_xgetbv(0) } } else { 0 };
    let avx = basic.has_avx() && saved & 0x06 == 0x06;
    let avx512 = avx && saved & 0xe0 == 0xe0;
    let features = [
        ("sse4.1", basic.has_sse41()),
        ("fma", avx && basic.has_fma()),
        ("f16c", avx && basic.has_f16c()),
        ("avx2", avx && has(|cpu| cpu.has_avx2())),
        ("avx512f", avx512 && has(|cpu| cpu.has_avx512f())),
        ("avx512vl", avx512 && has(|cpu| cpu.has_avx512vl())),
        ("avx512dq", avx512 && has(|cpu| cpu.has_avx512dq())),
        ("avx512bw", avx512 && has(|cpu| cpu.has_avx512bw())),
    ];
    features.into_iter().filter_map(|(name, found)| found.then_some(name)).collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn detect() -> Vec<&'static str> {
    Vec::new()
}
