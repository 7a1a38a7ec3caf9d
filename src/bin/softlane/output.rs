//! Writes files whole or not at all.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use anyhow::{Context, Result};
use signal_hook::{consts::TERM_SIGNALS, flag, low_level::emulate_default_handler};
use tempfile::NamedTempFile;

/// `out-0007.png` for `out.png`.
pub fn numbered(path: &Path, number: u32) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number:04}."));
    name.push(path.extension().unwrap_or_default());
    path.with_file_name(name)
}

pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    replace_with(path, |file| file.write_all(contents))
}

/// Writes beside `path` and renames, so that a failure leaves the previous file whole.
pub fn replace_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    write(path, |target| {
        // Renaming would put a file in the place of a pipe or a device.
        if target.metadata().is_ok_and(|it| !it.is_file()) {
            return fill(&mut File::create(target)?);
        }
        uninterrupted(|| {
            let mut file = beside(target)?;
            fill(file.as_file_mut())?;
            file.persist(target).map(drop).map_err(|failure| failure.error)
        })
    })
}

/// Fails now where [`replace`] would fail after a long run.
pub fn check(path: &Path) -> Result<()> {
    write(path, |target| uninterrupted(|| beside(target).map(drop)))
}

/// Follows links, and names the file in an error.
fn write(path: &Path, act: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    act(&target).with_context(|| format!("cannot write {}", path.display()))
}

fn beside(path: &Path) -> io::Result<NamedTempFile> {
    // `make_in`, because tempfile's own files are readable by their owner alone.
    tempfile::Builder::new().make_in(path.parent().unwrap_or(path), |path| File::create_new(path))
}

/// Puts off Ctrl-C and its like, which would leave a temporary file behind.
fn uninterrupted(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    static STATE: LazyLock<(Arc<AtomicBool>, Arc<AtomicUsize>)> = LazyLock::new(|| {
        let (is_idle, pending) = (Arc::new(AtomicBool::new(true)), Arc::default());
        for &signal in TERM_SIGNALS {
            flag::register_conditional_default(signal, is_idle.clone())
                .and_then(|_| flag::register_usize(signal, Arc::clone(&pending), signal as usize))
                .expect("these signals can be handled");
        }
        (is_idle, pending)
    });
    let (is_idle, pending) = &*STATE;
    is_idle.store(false, SeqCst);
    let result = work();
    is_idle.store(true, SeqCst);
    match pending.load(SeqCst) {
        0 => result,
        signal => emulate_default_handler(signal as i32),
    }
}
