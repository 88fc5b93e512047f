//! Whether there is memory for work whose own allocations cannot fail: Rust's collections, LLVM and faer all end
//! the process when one does.

use std::cell::Cell;

use crate::Error;

/// What must be left for all that nobody asks for, such as the error's message. `malloc` takes a block this
/// large straight from the system, and learns no habit from it.
const MARGIN: usize = 33 << 20;
/// So much of the margin is granted before the system is asked again.
pub(crate) const ALLOWANCE: usize = MARGIN / 2;

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(0) };
}

/// Whether so many more bytes can be had. Small requests add up, and cost next to nothing.
#[inline]
pub fn has_headroom(bytes: usize) -> bool {
    let left = LEFT.get().checked_sub(bytes).or_else(|| can_allocate(bytes).then_some(ALLOWANCE));
    LEFT.set(left.unwrap_or(0));
    left.is_some()
}

/// `purpose` completes the error: "to compile".
#[inline]
pub fn require_headroom(bytes: usize, purpose: &str) -> Result<(), Error> {
    if has_headroom(bytes) { Ok(()) } else { Err(Error::exhausted(purpose)) }
}

#[cold]
fn can_allocate(bytes: usize) -> bool {
    std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes.saturating_add(MARGIN)).is_ok()
}
