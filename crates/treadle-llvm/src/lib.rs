//! Treadle's IR to host machine code.
//!
//! The input has been widened and lowered, so this crate only translates: it prints LLVM's text form,
//! runs a short pipeline on it, and links the result into the process.

mod code;
mod emit;
mod gate;
mod isa;
mod llvm;

pub use code::{Code, Draft, Observer, Piece, Scratch, Site, assembly};
pub use isa::Isa;

use treadle_ir::{FuncId, Function, Inlining, Module};

/// Functions that are compiled together.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    /// Takes the start and the end of three dimensions, and gives nothing.
    pub entry: &'a Function,
    /// The functions of `module` that are called. A call of any other is left to the host.
    pub called: &'a [FuncId],
    pub module: &'a Module,
    pub isa: Isa,
    /// Whether no array that is written overlaps another.
    pub are_arrays_apart: bool,
}

impl Unit<'_> {
    fn deferred(self) -> impl Iterator<Item = FuncId> {
        self.called
            .iter()
            .copied()
            .filter(move |&id| self.module.functions[id].inlining == Inlining::Deferred)
    }
}

/// LLVM refused what we gave it, which is a fault of ours.
#[derive(Debug, thiserror::Error)]
#[error("LLVM: {0}")]
pub struct Error(String);
