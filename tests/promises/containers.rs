//! Softlane keeps to the CPUs that it is given, and needs no file.

use std::{fs, os::unix::fs::chroot, path::Path, thread, time::Duration};

use softlane::Options;

use crate::{
    child::{isolated, isolated_under},
    process::{eventually, softlane_threads, succeeds},
    rig::{Rig, Stage},
};

#[test]
fn the_thread_count_follows_affinity() {
    isolated(|| {
        // SAFETY: all zeros is an empty set, and the kernel is told its size.
        unsafe {
            let mut one = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
            succeeds(libc::sched_setaffinity(0, size_of_val(&one), &one));
        }
        assert_eq!(Options::default().thread_count(), 1);
        let rig = Rig::new(Options::default());
        rig.check(Stage::Fragment, "fn work(i: u32) -> u32 { return i; }", |i| i);
        assert!(softlane_threads().is_empty());
    });
}

#[test]
#[ignore = "needs user namespaces"]
fn the_thread_count_follows_a_quota_and_an_empty_root_is_enough() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("root");
    isolated_under(&["unshare", "--map-root-user"], || {
        let _ = fs::remove_dir_all(&root);
        fs::create_dir(&root).unwrap();
        chroot(&root).unwrap();
        let cpus = Options::default().thread_count();
        Stage::ALL.into_iter().for_each(|stage| Rig::new(Options::default()).check_works(stage));

        let write = |folder: &str, name, text: &str| {
            fs::create_dir_all(folder).unwrap();
            fs::write(Path::new(folder).join(name), text).unwrap();
        };
        write("/proc/self", "cgroup", "0::/job\n");
        write("/sys/fs/cgroup/job", "cgroup.controllers", "cpu\n");
        for (quota, expected) in [("50000", 1), ("100000", 1), ("200000", 2), ("max", cpus)] {
            write("/sys/fs/cgroup/job", "cpu.max", &format!("{quota} 100000\n"));
            assert_eq!(Options::default().thread_count(), expected.min(cpus), "{quota}");
        }
    });
}

#[test]
fn idle_threads_sleep() {
    isolated(|| {
        let rig = Rig::new(Options::default().threads(4));
        rig.check_works(Stage::Fragment);
        eventually("three workers and the watchdog run", || softlane_threads().len() == 4);
        let activity = || -> String {
            let status = |task: &Path| fs::read_to_string(task.join("status")).unwrap();
            let all: String = softlane_threads().iter().map(|task| status(task)).collect();
            all.lines().filter(|line| line.contains("State") || line.contains("switches")).collect()
        };
        eventually("they all sleep, and none wakes", || {
            let before = activity();
            thread::sleep(Duration::from_millis(200));
            before.matches("sleeping").count() == 4 && activity() == before
        });
    });
}
