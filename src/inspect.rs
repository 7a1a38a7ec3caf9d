//! Looks inside the compiler.
