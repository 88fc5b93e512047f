//! What every kind of device provides.

use std::sync::Arc;

use treadle_ir::{Kernel, Remark};

use crate::Error;

/// One vendor's way to its devices.
pub trait Adapter: Sync {
    /// The first part of its devices' ids, and the name of their overload target: `cpu`.
    fn backend(&self) -> &'static str;

    fn devices(&'static self) -> Result<Vec<&'static dyn Device>, Error>;
}

pub trait Device: Sync {
    fn adapter(&self) -> &'static dyn Adapter;

    fn limits(&self) -> Limits;

    /// Accepts a kernel. Machine code may wait for a launch, and then be fitted to it.
    fn build(&self, kernel: Arc<Kernel>) -> Result<Box<dyn Program>, Error>;
}

/// A launch beyond these is refused with [`Error::Limit`] before anything runs.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Work-items in a group.
    pub group_size: u64,
    /// Bytes of local memory for a group.
    pub local_bytes: u64,
    /// Bytes of private memory for a work-item.
    pub private_bytes: u64,
    /// Groups in a launch that has a barrier of the whole grid.
    pub cooperating_groups: u64,
}

pub trait Program: Send + Sync {
    /// Runs every work-item, and returns when all have ended.
    ///
    /// # Safety
    /// The words must be those of the kernel's arguments. Each array among them must stay valid until
    /// the call returns, and be writable if the kernel writes to it. A kernel with unchecked indices
    /// must keep them in bounds.
    #[expect(unsafe_code, reason = "the words hold raw addresses")]
    unsafe fn launch(&self, launch: Launch<'_>, caller: &dyn Caller) -> Result<(), Error>;

    /// Says how `launch` would run, without running it or touching its arrays. With no `sizes`, it
    /// describes a large launch that fits the arrays.
    fn explain(&self, launch: Launch<'_>) -> Result<Explanation, Error>;
}

#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The number of work-items in each dimension. Their product is at most `i64::MAX`.
    pub sizes: &'a [i64],
    /// The number of work-items of a group in each dimension: at least 1, and a divisor of its size. Empty
    /// if the launch has no groups.
    pub group: &'a [i64],
    /// See [`Kernel`].
    pub words: &'a [u64],
}

/// The program that waits for a launch. Every method is called on the thread that launched.
pub trait Caller: Sync {
    /// Runs `work`, which may take long, with the caller's locks released. The other methods may be
    /// called from inside it.
    fn block_on(&self, work: &mut (dyn FnMut() + Send));

    /// Whether to give up the launch. Asked about every 20 ms.
    fn interrupted(&self) -> bool;

    /// Takes the output of `print`.
    fn print(&self, text: &str);
}

#[derive(Clone, Debug)]
pub struct Explanation {
    /// How many work-items run together in SIMD lanes.
    pub gang_width: u32,
    /// Lines about the whole kernel: the instruction set, the width and its reason.
    pub summary: Vec<String>,
    /// Each gather, serialised operation and surviving check.
    pub remarks: Vec<Remark>,
    pub assembly: String,
}
