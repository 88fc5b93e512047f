//! Treadle's SPMD-to-SIMD vectoriser: IR for one work-item in, IR for a *gang* of them out.
//!
//! 1. [`shapes`] finds how each value differs from lane to lane, and where lanes part ways.
//! 2. [`narrow`] computes integers in as few bits as their ranges or their uses allow.
//! 3. [`choose`] estimates each dimension and width, and picks the cheapest.
//! 4. [`widen`] emits the loops over a box of work-items, with vectors and masks inside.

mod choose;
mod narrow;
mod shapes;
mod widen;

pub use choose::{Choice, choose, work};
pub use widen::{Widened, widen_callee, widen_kernel};

use treadle_ir::{Ambient, Scalar};
use treadle_opt::ranges::Interval;

/// What the vectoriser needs to know of an instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub register_bytes: u32,
    pub registers: u32,
    /// Whether one instruction gathers or scatters a register, and faster than scalar code would.
    pub has_gather: bool,
    /// Whether one instruction converts a register between floats and 64-bit integers.
    pub has_wide_conversions: bool,
    /// The narrowest element that can be loaded and stored under a mask.
    pub least_masked_bytes: u32,
}

/// What is true of every launch that the code will serve.
#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    pub rank: usize,
    pub inputs: &'a dyn Fn(Ambient, Scalar) -> Interval,
    /// Whether every byte offset into an array fits 32 bits.
    pub has_small_offsets: bool,
}

/// Work-items that run together, one in each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gang {
    /// A power of two, at most [`Gang::WIDEST`].
    pub width: u32,
    /// The dimension along which its work-items are neighbours. It is the innermost loop.
    pub dimension: usize,
    /// Whether the last gang of a row may be partly empty. If not, rows are whole gangs.
    pub is_masked: bool,
}

impl Gang {
    /// A mask fits one machine word.
    pub const WIDEST: u32 = 64;

    /// The dimensions of a launch, from the outermost loop to the innermost.
    pub fn loop_order(self, rank: usize) -> impl DoubleEndedIterator<Item = usize> {
        (0..rank).filter(move |&dimension| dimension != self.dimension).chain([self.dimension])
    }
}
