//! A shader that never ends loses its device, and nothing else.

use std::time::{Duration, Instant};

use softlane::{Options, Width};

use crate::{
    child::{isolated, isolated_under},
    process::Log,
    rig::{Rig, Stage, jit_and_interpreter},
    support::Gpu,
};

const ENDLESS: [&str; 4] = [
    "loop {}",
    // In one lane.
    "while i == 37 { n++; }",
    // Through `continue`, around a loop that does end.
    "loop { for (var k = 0u; k < i % 3; k++) { n += k; } if n < 0xffffffff { n &= 255; continue; } break; }",
    // Waiting for a write that never comes.
    "while data[0] == 0 { n++; }",
];

fn work(body: &str) -> String {
    format!("fn work(i: u32) -> u32 {{ var n = 0u; {body} return n; }}")
}

#[test]
fn the_device_is_lost_the_entry_point_is_named_and_a_new_device_works() {
    isolated(|| {
        let log = Log::start();
        let barrier = "loop { workgroupBarrier(); if i == 3 { break; } }";
        let cases = Stage::ALL.into_iter().flat_map(|stage| ENDLESS.map(|body| (stage, body)));
        for (stage, body) in cases.chain([(Stage::Compute, barrier)]) {
            for options in Width::supported().map(|width| Options::default().width(width)) {
                let rig = Rig::new(options.threads(3).timeout(Duration::from_millis(16)));
                rig.job(stage, &work(body)).unwrap().run(5000);
                assert!(rig.is_lost(), "{stage:?} {body} on {}", rig.gpu.name);
                log.expect(&["the device is lost", &format!("`{}`", stage.entry_point())]);
                Rig::new(options.threads(3)).check_works(stage);
            }
        }
    });
}

#[test]
fn the_limit_comes_from_the_environment_and_the_cause_is_told_without_a_logger() {
    let errors = isolated_under(&["SOFTLANE_TIMEOUT=0.05"], || {
        let rig = Rig::on(Gpu::open("from the environment".into(), &softlane::instance()));
        rig.job(Stage::Compute, &work(ENDLESS[0])).unwrap().run(1);
        assert!(rig.is_lost());
    });
    for part in ["`on_workgroups`", "50ms", "SOFTLANE_TIMEOUT"] {
        assert!(errors.as_ref().is_none_or(|errors| errors.contains(part)), "{errors:?}");
    }
}

#[test]
fn a_job_may_outlast_the_limit_if_its_parts_are_short() {
    const LIMIT: Duration = Duration::from_millis(500);
    let source = work("for (var k = 0u; k < 1000 + i; k++) { n = n * 3 + k; }");
    let model = |i| (0..1000 + i).fold(0u32, |n, k| n.wrapping_mul(3).wrapping_add(k));
    for options in jit_and_interpreter() {
        let rig = Rig::new(options.threads(1).timeout(LIMIT));
        for stage in Stage::ALL {
            let (job, mut times) = (rig.job(stage, &source).unwrap(), 16);
            // The clock only sizes the job.
            loop {
                let start = Instant::now();
                job.run(times);
                let share = start.elapsed().div_duration_f32(LIMIT);
                job.check(model);
                if share > 1.25 {
                    break;
                }
                times = (times as f32 * (1.5 / share).min(30.0)) as u32;
            }
        }
    }
}

#[test]
fn zero_is_no_limit() {
    let source = work("for (var k = 0u; k < 5000000 + i; k++) { n += 3; }");
    let rig = Rig::new(Options::default().timeout(Duration::ZERO));
    rig.check(Stage::Compute, &source, |i| 3 * (5_000_000 + i));
}
