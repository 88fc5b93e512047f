//! What can be proved about a function's integers, given bounds on what a launch passes to it.
//!
//! A [`Tape`] is the function's integer arithmetic as a straight line of interval operations. It is cheap
//! enough to run when a kernel is launched, on the real arguments and any box of work-items. That
//! answers [`Question`]s such as "is this index always in bounds?", and code compiled for those answers
//! may run every work-item of the box.

mod interval;
mod record;
mod tape;
mod values;

pub use interval::Interval;
pub use tape::{Answers, Claim, NodeId, Question, Ranges, Tape};
pub use values::ValueRanges;
