//! Measures and restricts this process. Only a child may.

use std::{fs, io, path::PathBuf, sync::Mutex, thread, time::Duration};

pub const MIB: usize = 1 << 20;

/// A size from `/proc/self/status`, in bytes.
pub fn memory(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    1024 * line.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<usize>().unwrap()
}

/// The folders in `/proc` of Softlane's own threads.
pub fn softlane_threads() -> Vec<PathBuf> {
    let is_ours = |task: &PathBuf| {
        fs::read_to_string(task.join("comm")).is_ok_and(|name| name.starts_with("softlane"))
    };
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    tasks.map(|task| task.unwrap().path()).filter(is_ours).collect()
}

/// Waits for what other threads are yet to do.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let pause = || thread::sleep(Duration::from_millis(20));
    assert!((0..1000).any(|_| holds() || (pause(), false).1), "never true: {what}");
}

#[track_caller]
pub fn succeeds(result: impl Into<i64>) {
    assert_eq!(result.into(), 0, "{}", io::Error::last_os_error());
}

fn cap(resource: libc::__rlimit_resource_t, most: usize) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls are given a valid limit.
    unsafe {
        succeeds(libc::getrlimit(resource, &mut limit));
        succeeds(libc::setrlimit(resource, &libc::rlimit { rlim_cur: most as u64, ..limit }));
    }
}

/// From now on, allocations fail beyond so many more bytes.
pub fn cap_memory(more: usize) {
    cap(libc::RLIMIT_DATA, memory("VmData") + more);
}

/// Counts CPU time, which a busy machine doesn't stretch.
pub fn cap_time(seconds: usize) {
    cap(libc::RLIMIT_CPU, seconds);
}

/// From now on no thread can make memory executable, as under systemd's `MemoryDenyWriteExecute`.
pub fn refuse_executable_memory() {
    use libc::*;
    let step = |code: u32, k: u32, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0);
    let mut steps = [
        load(std::mem::offset_of!(seccomp_data, nr)),
        step(BPF_JMP | BPF_JEQ, SYS_mprotect as u32, 3),
        load(std::mem::offset_of!(seccomp_data, args) + 16),
        step(BPF_JMP | BPF_JSET, PROT_EXEC as u32, 1),
        step(BPF_RET, SECCOMP_RET_ERRNO | EACCES as u32, 0),
        step(BPF_RET, SECCOMP_RET_ALLOW, 0),
    ];
    let filter = sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the filter is valid while the kernel copies it.
    unsafe {
        succeeds(prctl(PR_SET_NO_NEW_PRIVS, 1u64, 0u64, 0u64, 0u64));
        succeeds(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
    }
}

/// Keeps what Softlane logs.
pub struct Log {
    text: Mutex<String>,
    on_message: fn(&str),
}

impl Log {
    pub fn start() -> &'static Self {
        Self::calling(|_| {})
    }

    /// `on_message` runs on the thread that logs.
    pub fn calling(on_message: fn(&str)) -> &'static Self {
        let log = Box::leak(Box::new(Self { text: Mutex::default(), on_message }));
        log::set_logger(log).unwrap();
        log::set_max_level(log::LevelFilter::Info);
        log
    }

    /// Looks among the messages since the last call.
    #[track_caller]
    pub fn expect(&self, parts: &[&str]) {
        let text = std::mem::take(&mut *self.text.lock().unwrap());
        assert!(parts.iter().all(|part| text.contains(part)), "no {parts:?} in {text:?}");
    }
}

impl log::Log for Log {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("softlane")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            let message = format!("{}\n", record.args());
            (self.on_message)(&message);
            self.text.lock().unwrap().push_str(&message);
        }
    }

    fn flush(&self) {}
}
