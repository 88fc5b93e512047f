//! Bounds on a program, far above real use, that keep every stage's time and stack finite.

use treadle_ir::Module;

use crate::{Diagnostic, DiagnosticKind};

/// Bytes of one function's source, or of a text that is read with no Python.
pub const SOURCE_BYTES: usize = 4 << 20;
/// Statements, expressions and joins of variables that one compilation lowers, counting each copy.
pub(crate) const STEPS: usize = 4_000_000;
/// The paths that meet at one place, times the variables that any of them has changed. Each path passes them all.
pub(crate) const JOINED: usize = 250_000;
/// Copies of users' functions in one compilation, each for its own types or constants.
pub(crate) const FUNCTION_COPIES: usize = 16_384;
/// Instructions of a function, with those of the calls that must be inlined.
const INLINED_SIZE: usize = 1_000_000;
/// Statements and expressions inside one another, in one function. A sum of `n` terms is `n` deep.
pub(crate) const SYNTAX_DEPTH: usize = 2500;
/// Branches and loops inside one another, counted through calls.
pub(crate) const CONTROL_DEPTH: usize = 250;
/// Calls inside one another.
pub(crate) const CALL_DEPTH: usize = 128;
/// Dimensions of an array, as in NumPy.
pub const RANK: usize = 64;
/// The dimensions of a launch.
pub const LAUNCH_RANK: u8 = 3;
/// Bytes of an array that a kernel makes. Devices have lower limits of their own.
pub(crate) const ARRAY_BYTES: usize = 1 << 30;
/// Items of a tuple, with those of the tuples in it.
pub const TUPLE_ITEMS: usize = 1 << 16;
/// Tuples inside one another.
pub const TUPLE_DEPTH: usize = 32;
/// Bytes of a string that is built from others.
pub(crate) const TEXT_BYTES: usize = 1 << 20;
/// Copies of a loop's body made by unrolling it and the loops around it.
pub(crate) const UNROLLED_COPIES: usize = 4096;

/// The refusal of a program that is past a limit.
pub fn exceeded(what: &str, limit: usize) -> Diagnostic {
    Diagnostic::new(DiagnosticKind::Unsupported, format!("{what}: the limit is {limit}"))
}

/// Other inlining stops by itself. This could double the code with each level of calls.
pub(crate) fn check_inlining(module: &Module) -> Result<(), Diagnostic> {
    // For each function that must be inlined, its size. A callee comes before its callers.
    let mut sizes: Vec<Option<usize>> = Vec::new();
    for function in module.functions.values() {
        let (mut size, mut is_inlined) = (0, false);
        function.walk(function.body, &mut |inst| {
            let op = function[inst].op;
            let callee = module.callee(op).and_then(|callee| *sizes.get(callee.as_u32() as usize)?);
            size += callee.unwrap_or(1);
            is_inlined |= callee.is_some() || op.needs_inlining();
        });
        if is_inlined && size > INLINED_SIZE {
            let what = format!(
                "`{}` has too many operations, once its calls of functions with barriers, atomics or local arrays are inlined",
                function.name
            );
            return Err(exceeded(&what, INLINED_SIZE));
        }
        sizes.push(is_inlined.then_some(size));
    }
    Ok(())
}

/// Runs ruff's own recursive code, such as a clone or a drop, on a tree this deep.
pub fn with_room_for<T>(depth: usize, work: impl FnOnce() -> T) -> T {
    let bytes = (depth + 16) << 12;
    stacker::maybe_grow(bytes, bytes, work)
}

/// Runs one level of a recursion over the user's program, on a new stack if this one is nearly spent.
pub(crate) fn descend<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}
