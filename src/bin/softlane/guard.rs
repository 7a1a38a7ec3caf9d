//! Turns a panic in a library that reads users' shaders into an error.

use std::{panic, sync::Once, thread};

use anyhow::{Result, anyhow};

const THREAD: &str = "guarded";
/// naga recurses once for each term of a sum. Only what is used of this is ever mapped.
const STACK_BYTES: usize = 256 << 20;

pub fn guarded<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if thread::current().name() != Some(THREAD) {
                report(panic);
            }
        }));
    });
    thread::scope(|scope| {
        let thread = thread::Builder::new().name(THREAD.into()).stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, work)?.join().unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str);
            let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            Err(anyhow!("the shader compiler failed: {message}"))
        })
    })
}

#[test]
fn a_panic_becomes_an_error_with_its_message() {
    let error = guarded::<()>(|| panic!("lost in {}", "translation".to_owned())).unwrap_err();
    assert!(error.to_string().ends_with("lost in translation"), "{error}");
}
