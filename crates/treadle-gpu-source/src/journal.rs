//! The layout of the buffer in which kernels leave their faults and prints.
//!
//! A *record* is a row of 64-bit words: the launch's table in the high half and a [`Site`]'s number in the
//! low half, and then the message's values. A fault has three indices of its work-item before those.

use treadle_ir::{MessageId, Span};

/// The byte offset of a 32-bit number that is 1 once a work-item has claimed the fault's record.
pub const HAS_FAULT: u64 = 0;
/// That of the number of the last launch that failed, whose loops must end.
pub const FAILED_LAUNCH: u64 = 4;
/// That of the number of words that prints have asked for.
pub const PRINTED_WORDS: u64 = 8;
/// That of the number of prints that found no room.
pub const LOST_PRINTS: u64 = 12;
/// Those of three numbers for a barrier of the grid: the groups that are at it or have ended, those that
/// have ended, and how often it has opened.
pub(crate) const GRID_BARRIER: [u64; 3] = [16, 20, 24];
/// The fault's record follows these numbers.
pub const FAULT: u64 = 32;
/// The records of prints follow that. If one finds no room, a word of all ones takes its place.
pub const PRINTS: u64 = 1024;
pub const BYTES: u64 = 4 << 20;

/// A place in a kernel that reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub message: MessageId,
    pub span: Span,
}
