//! Whether there is memory for work whose own allocations cannot fail: Rust's collections, LLVM and faer all end
//! the process when one does.

use std::cell::Cell;

/// What must be left for all that nobody asks for, such as the error's message. `malloc` takes a block this
/// large straight from the system, and learns no habit from it.
const MARGIN: usize = 33 << 20;
/// So much of the margin is granted before the system is asked again.
const ALLOWANCE: usize = MARGIN / 2;
/// Others may have taken what was granted, so a request of this size, which repays asking, always asks.
const LARGE: usize = 256 << 10;

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(0) };
}

/// Whether so many more bytes can be had. Small requests add up, and cost next to nothing.
#[inline]
pub fn has_headroom(bytes: usize) -> bool {
    let left = LEFT
        .get()
        .checked_sub(bytes)
        .filter(|_| bytes < LARGE)
        .or_else(|| can_allocate(bytes).then_some(ALLOWANCE));
    LEFT.set(left.unwrap_or(0));
    left.is_some()
}

#[cold]
fn can_allocate(bytes: usize) -> bool {
    let mut block = Vec::<u8>::new();
    let has_room = block.try_reserve_exact(bytes.saturating_add(MARGIN)).is_ok();
    // Or the optimiser would leave the allocation out.
    std::hint::black_box(block);
    has_room
}

/// Whether the system has fresh pages, which code and stacks need however much `malloc` has to spare.
pub(crate) fn can_map(bytes: usize) -> bool {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    #[expect(unsafe_code, reason = "the standard library cannot map pages")]
    // SAFETY: the pages are new, and are given back untouched.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0);
        start != libc::MAP_FAILED && libc::munmap(start, bytes) == 0
    }
}
