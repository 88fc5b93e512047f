//! The crate as its users see it. These are one program, since each program links LLVM.

mod algorithms;
mod arrays;
mod launches;
mod text;

use treadle::{ErrorKind, Function, Kernel, Program, Result};

const IMPORTS: &str = "import math, numpy as np, treadle; from treadle import cuda, kernel, njit\n";

/// The text's first line is the file's second.
fn program(text: &str) -> Result<Program> {
    Program::new("test.py", &format!("{IMPORTS}{text}"))
}

fn kernel(text: &str) -> Kernel {
    program(text).unwrap().kernel("f").unwrap()
}

fn function(text: &str) -> Function {
    program(text).unwrap().function("f").unwrap()
}

#[track_caller]
fn fails<T>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let Err(error) = outcome else { panic!("it did not fail with {words:?}") };
    assert!(error.kind() == kind && error.to_string().contains(words), "{:?}: {error}", error.kind());
}
