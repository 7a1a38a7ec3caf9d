//! The library's manual uses the frameworks, so its code is tested from here.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
