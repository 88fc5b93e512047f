//! Makes a kernel count what its source says: flops, bytes, atomics and lanes, by line.
//!
//! It works on the front end's IR, before anything is folded, and adds only ordinary operations. So one pass
//! serves every device, and no later one can change a count.
//!
//! A *stretch* is instructions that all run equally often. What one run of it costs is known here, so code
//! only counts the runs. Each work-item does that in private memory, which mostly becomes registers, and adds
//! its counts to the launch's *totals* when it ends. A [`Sheet`] turns those into counts by line.

mod counts;
mod frame;
mod lines;
mod origins;
mod pass;
mod sheet;
mod stretches;
mod worth;

use treadle_ir::{Argument, Kernel, Scalar};

pub use crate::counts::{Count, Counts};
use crate::pass::Pass;
pub use crate::sheet::{Line, Sheet};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether to count [`Count::ActiveLanes`] and [`Count::Lanes`].
    pub counts_lanes: bool,
    /// Whether the kernel is launched in groups.
    pub has_groups: bool,
    /// Whether atomics of 64 bits may be used.
    pub has_wide_atomics: bool,
}

/// The kernel with two more arguments, which are vectors of zeros: [`Sheet::total_count`] totals of 64 bits, and
/// [`Sheet::peak_count`] peaks of 32.
pub fn instrument(kernel: &Kernel, options: Options) -> (Kernel, Sheet) {
    let mut pass = Pass::new(kernel, options);
    let (entry, frame) = pass.entry();
    let (module, counters, lines) = pass.finish();
    let mut arguments = kernel.arguments.clone();
    arguments.extend([8, 4].map(|item_bytes| Argument::Array { item_bytes, rank: 1 }));
    (Kernel { module, entry, arguments, ..kernel.clone() }, Sheet::new(counters, frame, &lines))
}

/// For each of the kernel's arrays, whether it may write to it. `None` if it may also change something that is
/// not an argument: a list or a set that it is given, or a `Generator` of NumPy's.
pub fn written_arrays(kernel: &Kernel) -> Option<Vec<bool>> {
    let takes_list = kernel.arguments.contains(&Argument::Scalar(Scalar::Ptr));
    let draws =
        kernel.module.natives.values().any(|name| treadle_ir::FOREIGN_NATIVES.contains(&name.as_str()));
    (!takes_list && !draws).then(|| origins::Origins::new(kernel).written_arrays())
}
