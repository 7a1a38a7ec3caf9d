//! With `SOFTLANE_PERF_MAP=1`, names generated code in the file where Linux's `perf` looks for it.

use std::{env, fs::File, io::Write, process, sync::LazyLock};

static MAP: LazyLock<Option<File>> = LazyLock::new(|| {
    env::var_os("SOFTLANE_PERF_MAP").filter(|value| value == "1")?;
    // Appending, because another JIT in the process may share the file.
    File::options().create(true).append(true).open(format!("/tmp/perf-{}.map", process::id())).ok()
});

pub(crate) fn announce(name: &str, code: &[u8]) {
    if let Some(mut map) = MAP.as_ref() {
        let (start, size, name) = (code.as_ptr().addr(), code.len(), name.escape_debug());
        // One write, so that threads' lines stay whole. A profile without names is no reason to fail.
        map.write_all(format!("{start:x} {size:x} softlane::{name}\n").as_bytes()).ok();
    }
}
