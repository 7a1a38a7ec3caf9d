//! Results are the same on every CPU, and change only on purpose.

use std::{arch::asm, env, fs, sync::LazyLock, thread};

use softlane::{Options, Width};

use crate::{
    child::{isolated, isolated_under},
    results::{self, EXTRAS, PINNED, check_among, table},
    rig::jit_and_interpreter,
    support::Gpu,
};

/// Comparing with this, rather than with what is pinned, lets a deliberate change fail one test.
pub static WIDEST: LazyLock<String> = LazyLock::new(|| table(&Gpu::widest(), results::all()));

#[test]
fn hashes_are_pinned() {
    if env::var_os("UPDATE_HASHES").is_some() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/promises/hashes.txt");
        return fs::write(path, &*WIDEST).unwrap();
    }
    let mark =
        |line: &str| format!("{line}{}\n", if PINNED.contains(line) { "" } else { " (changed)" });
    assert!(
        *WIDEST == PINNED,
        "results have changed:\n\n{}\nA deliberate change goes in CHANGELOG.md. To pin it, run\n    \
         UPDATE_HASHES=1 cargo test --workspace --test promises hashes_are_pinned\n",
        WIDEST.lines().map(mark).collect::<String>()
    );
}

#[test]
fn every_width_and_thread_count_agrees() {
    let threaded = [1, 3, 16].map(|count| Gpu::with(Options::default().threads(count)));
    for gpu in Gpu::every_target().iter().chain(&threaded) {
        check_among(&WIDEST, &table(gpu, results::all()), &gpu.name);
    }
    check_among(&WIDEST, &table(&Gpu::unoptimized(), EXTRAS), "unoptimised IR");
}

#[test]
fn sixteen_threads_with_a_device_each_agree() {
    let scenes: Vec<_> = results::all().collect();
    thread::scope(|scope| {
        for &scene in scenes.iter().cycle().take(16) {
            let gpu = || Gpu::with(Options::default().threads(4));
            scope.spawn(move || check_among(&WIDEST, &table(&gpu(), [scene; 2]), "a thread"));
        }
    });
}

/// Checks that `work` leaves the mode as it found it.
fn with_mxcsr<T>(mode: u32, work: impl FnOnce() -> T) -> T {
    let exchange = |new: u32| {
        let mut old = 0u32;
        // SAFETY: it uses these two words only. Rust assumes the default mode, but a host that
        // sets another is the very thing under test.
        unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new) };
        old
    };
    let usual = exchange(mode);
    let result = std::hint::black_box(work());
    assert_eq!(exchange(usual) & !0x3f, mode);
    result
}

#[test]
fn the_hosts_float_mode_changes_nothing() {
    let modes = [
        ("denormals as zero, rounding down", 0xbfc0),
        ("rounding up", 0x5f80),
        ("rounding to zero, with traps", 0x7900),
    ];
    isolated(|| {
        let draw = |scene, player: yardstick::Player, (name, mode)| {
            player.set_checked_time();
            let capture = with_mxcsr(mode, || player.capture()).unwrap();
            check_among(&WIDEST, &results::line(scene, &capture), name);
        };
        for mode in modes {
            for options in jit_and_interpreter() {
                let gpu = with_mxcsr(mode.1, || Gpu::with(options.threads(3)));
                for scene in EXTRAS {
                    draw(scene, with_mxcsr(mode.1, || results::player(&gpu, scene)), mode);
                }
            }
            let gpu = Gpu::with(Options::default().threads(3));
            for scene in results::scenes() {
                draw(scene, results::player(&gpu, scene), mode);
            }
        }
    });
}

/// An instruction that the CPU lacks would end the child.
fn check_emulated(cpu: &str, widest: Width) {
    isolated_under(&["qemu-x86_64", "-cpu", cpu], || {
        assert_eq!(Width::supported().last(), Some(widest));
        for width in Width::supported() {
            let gpu = Gpu::with(Options::default().width(width));
            let hashes = match width {
                Width::Interpreter => table(&gpu, EXTRAS),
                _ => table(&gpu, results::all()),
            };
            check_among(PINNED, &hashes, &gpu.name);
        }
    });
}

#[test]
#[ignore = "needs qemu"]
fn a_cpu_without_avx_or_fma_agrees() {
    check_emulated("Nehalem", Width::Bits128);
}

#[test]
#[ignore = "needs qemu"]
fn a_cpu_without_avx512_agrees() {
    check_emulated("Haswell", Width::Bits256);
}

#[test]
#[ignore = "needs qemu"]
fn a_cpu_that_no_back_end_suits_agrees() {
    check_emulated("Conroe", Width::Interpreter);
}
