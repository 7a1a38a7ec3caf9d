//! Where the system refuses executable memory, the interpreter gives the same bits.

use crate::{
    child::isolated,
    process::{Log, refuse_executable_memory},
    results::{EXTRAS, table},
    support::Gpu,
};

#[test]
fn the_name_and_the_log_tell_of_the_interpreter() {
    isolated(|| {
        let (expected, log) = (table(&Gpu::widest(), EXTRAS), Log::start());
        refuse_executable_memory();
        let gpu = Gpu::open("refused".into(), &softlane::instance());
        assert_eq!(gpu.adapter.get_info().name, "soft(interpreter)");
        log.expect(&["refuses executable memory", "RENDERER=soft(interpreter)"]);
        assert_eq!(table(&gpu, EXTRAS), expected);
    });
}

/// Compiled routines that depend on no shader then work together with interpreted ones.
#[test]
fn a_device_that_is_already_open_goes_on() {
    isolated(|| {
        let (gpu, log) = (Gpu::widest(), Log::start());
        let expected = table(&gpu, EXTRAS);
        refuse_executable_memory();
        assert_eq!(table(&gpu, EXTRAS), expected);
        log.expect(&["for want of executable memory"]);
    });
}
