//! Safe handles, written once above every [`crate::Driver`].
//!
//! - Whatever a queued call uses is kept alive until the call is known to have ended. So memory goes back to
//!   the pool only when no queue can touch it.
//! - A device's default queue keeps in order with each of its other queues, as CUDA's does.
//! - What goes wrong while nobody waits is kept for the next wait on that device.
//! - No lock is held across a call to a [`Caller`], or while a [`Keep`] is dropped.

mod buffer;
mod callers;
mod copy;
mod delivery;
mod device;
mod event;
mod launch;
mod mirrors;
mod movement;
mod mover;
mod pool;
mod queue;
mod reaper;
mod rehearsal;
mod schedule;
mod staging;
mod view;
mod visitor;

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub use buffer::Buffer;
pub(crate) use callers::{Muted, Unattended};
pub(crate) use delivery::Delivery;
pub use device::Device;
pub use event::Event;
pub use launch::{BuiltKernel, Storage, Work, shapes};
pub use mirrors::Mirrors;
pub use queue::Queue;
pub use view::{Shape, View};

use crate::{Caller, Error};

/// A copy of an array lies as far from a multiple of this as its original, so that it is aligned just as well or badly.
const COPY_ALIGNMENT: u64 = 64;

/// Something that is only kept alive. Any thread may be the one to drop it.
pub type Keep = Arc<dyn Any + Send + Sync>;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// [`Caller::block_on`], for work that has a result.
pub(crate) fn blocking<T: Send>(caller: &dyn Caller, work: impl FnOnce() -> T + Send) -> T {
    let (mut work, mut result) = (Some(work), None);
    caller.block_on(&mut || result = work.take().map(|work| work()));
    result.expect("a caller runs its work once")
}

/// A failure is not kept. Threads may each make one, and all but one are dropped.
pub(crate) fn get_or_make<T>(
    cell: &OnceLock<T>,
    make: impl FnOnce() -> Result<T, Error>,
) -> Result<&T, Error> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
