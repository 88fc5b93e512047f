//! What every kind of device provides.

use std::sync::Mutex;
use std::time::Duration;

use treadle_ir::Remark;

use crate::gpu::Journal;
use crate::{Driver, Error, Handle, Memory};

/// One vendor's way to its devices.
pub trait Adapter: Sync {
    /// The first part of its devices' ids, and the name of their overload target: `cpu`.
    fn backend(&self) -> &'static str;

    /// Loads the vendor's library. It is asked once. Having no device is an error that says why, and what
    /// to install.
    fn devices(&'static self) -> Result<Vec<&'static dyn Driver>, Error>;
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
    /// On the CPU, runs every work-item and returns when all have ended. Elsewhere it only adds the work
    /// to the launch's [`Stream`].
    ///
    /// # Safety
    /// The words must be those of the kernel's arguments. Each array among them must stay valid until
    /// the launch ends, and be writable if the kernel writes to it. A kernel with unchecked indices
    /// must keep them in bounds.
    #[expect(unsafe_code, reason = "the words hold raw addresses")]
    unsafe fn launch(&self, launch: Launch<'_>, caller: &dyn Caller) -> Result<(), Error>;

    /// Says how `launch` would run, without running it or touching its arrays. With no `sizes`, it
    /// describes a large launch that fits the arrays.
    fn explain(&self, launch: Launch<'_>) -> Result<Explanation, Error>;

    /// Whether a launch can change the array with this number among the kernel's arrays.
    fn may_write(&self, _array: usize) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The number of work-items in each dimension. Their product is at most `i64::MAX`.
    pub sizes: &'a [i64],
    /// The number of work-items of a group in each dimension: at least 1, and a divisor of its size. Empty
    /// if the launch has no groups.
    pub group: &'a [i64],
    /// See [`Kernel`].
    pub words: &'a [u64],
    /// The CPU has none, and nor does an explanation.
    pub stream: Option<&'a Stream<'a>>,
}

/// Where a launch goes on a device that works apart from the host.
#[derive(Clone, Copy)]
pub struct Stream<'a> {
    pub queue: Handle,
    /// One for each [`treadle_ir::Argument::Array`], in order. An empty array may have none. The first word
    /// of an array is [`Memory::address`] plus the byte offset of its first element.
    pub buffers: &'a [Option<Memory>],
    pub journal: &'a Mutex<Journal>,
}

/// How often a [`Caller`] is asked whether to stop, and handed what has been printed.
pub(crate) const ATTENTION: Duration = Duration::from_millis(20);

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
