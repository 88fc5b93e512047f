//! Bounds on a program, far above real use, that keep every stage's time and stack finite.

/// Statements and expressions inside one another, in one function. A sum of `n` terms is `n` deep.
pub(crate) const SYNTAX_DEPTH: usize = 2500;
/// Branches and loops inside one another, counted through calls.
pub(crate) const CONTROL_DEPTH: usize = 250;
/// Calls inside one another.
pub(crate) const CALL_DEPTH: usize = 128;
/// Dimensions of an array, as in NumPy.
pub(crate) const RANK: usize = 64;
/// Bytes of an array that a kernel makes. Devices have lower limits of their own.
pub(crate) const ARRAY_BYTES: usize = 1 << 30;
/// Items of a tuple, with those of the tuples in it.
pub(crate) const TUPLE_ITEMS: usize = 1 << 16;
/// Tuples inside one another.
pub(crate) const TUPLE_DEPTH: usize = 32;
/// Bytes of a string that is built from others.
pub(crate) const TEXT_BYTES: usize = 1 << 20;
/// Copies of a loop's body made by unrolling it and the loops around it.
pub(crate) const UNROLLED_COPIES: usize = 4096;

/// Runs one level of a recursion over the user's program, on a new stack if this one is nearly spent.
pub(crate) fn descend<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}
