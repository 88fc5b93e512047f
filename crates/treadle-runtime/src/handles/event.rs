//! Points in a queue's work.
#![expect(unsafe_code, reason = "the vendors' handles are raw")]

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::{Device, Keep, Queue, blocking};
use crate::adapter::ATTENTION;
use crate::layers::Call;
use crate::{Caller, Error, Handle, Identity, Native};

/// A wait that has lasted this long is worth a sleep. It is short where the device needs the same cores.
const GPU_SPIN: Duration = Duration::from_millis(2);
const CPU_SPIN: Duration = Duration::from_micros(100);
/// A sleep is at most this fraction of the wait so far, which bounds how late a wait can end.
const SLEEP_FRACTION: u32 = 64;

/// It happens, with a timestamp, when the work before it in its queue has ended.
#[derive(Clone)]
pub struct Event(Arc<State>);

struct State {
    device: Device,
    /// Later events have greater identities.
    handle: Handle,
    /// What releases another library's event.
    owner: Option<Keep>,
}

impl Event {
    /// # Safety
    /// `native` must be an event of the device that stays valid while `owner` lives.
    pub unsafe fn adopt(device: Device, native: Native, owner: Keep) -> Result<Self, Error> {
        let handle = device.adopt(Handle::event(native))?;
        Ok(Self(Arc::new(State { device, handle, owner: Some(owner) })))
    }

    /// # Safety
    /// `queue` must be one of the device's.
    pub(super) unsafe fn record(device: Device, queue: Handle) -> Result<Self, Error> {
        // SAFETY: passed on to our caller.
        let handle = device
            .call(Call::Record { queue }, |driver| unsafe { driver.record(queue) }.map(Handle::event))?;
        Ok(Self(Arc::new(State { device, handle, owner: None })))
    }

    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Valid while the handle lives.
    pub fn native(&self) -> Native {
        self.0.handle.native
    }

    pub fn identity(&self) -> Identity {
        self.0.handle.identity
    }

    pub fn has_happened(&self) -> Result<bool, Error> {
        let event = self.0.handle;
        // SAFETY: the event lives.
        self.device().call(Call::HasHappened { event }, |driver| unsafe { driver.has_happened(event) })
    }

    /// Returns when the event has happened. The error is the device's first since its last wait, which may
    /// be a kernel's fault.
    pub fn wait(&self, caller: &dyn Caller) -> Result<(), Error> {
        let device = self.device();
        if !device.is_host() {
            blocking(caller, || self.block(caller).and_then(|()| device.collect(Some(caller))))?;
        }
        device.report(caller)
    }

    /// The seconds from this event to another of the same device, after waiting for both. They are negative
    /// if the other was recorded first.
    pub fn seconds_until(&self, end: &Self, caller: &dyn Caller) -> Result<f64, Error> {
        let (ours, theirs) = (self.device(), end.device());
        if ours != theirs {
            return Err(Error::Invalid(format!("events of {ours} and of {theirs} have no clock in common")));
        }
        if end.identity() < self.identity() && self.0.owner.is_none() && end.0.owner.is_none() {
            return end.seconds_until(self, caller).map(|seconds| -seconds);
        }
        self.wait(caller)?;
        end.wait(caller)?;
        let (start, end) = (self.0.handle, end.0.handle);
        // SAFETY: both events live, and have happened.
        Ok(ours
            .call(Call::Elapsed { start, end }, |driver| unsafe { driver.elapsed(start, end) })?
            .as_secs_f64())
    }

    /// Polls, since nothing can interrupt a vendor's own wait. Call it inside [`blocking`].
    pub(super) fn block(&self, caller: &dyn Caller) -> Result<(), Error> {
        let is_gpu = self.device().properties().is_gpu;
        let spin = if is_gpu { GPU_SPIN } else { CPU_SPIN };
        let (start, mut attended, mut lent) = (Instant::now(), Duration::ZERO, None);
        while !self.has_happened()? {
            let waited = start.elapsed();
            if waited - attended > ATTENTION {
                attended = waited;
                if caller.interrupted() {
                    return Err(Error::Interrupted);
                }
            }
            if waited < spin {
                thread::yield_now();
            } else if !is_gpu && lent.get_or_insert_with(|| self.lend_thread()).is_ok() {
                thread::park_timeout(ATTENTION);
            } else {
                thread::sleep((waited / SLEEP_FRACTION).min(ATTENTION));
            }
        }
        if let Some(Ok(lent)) = lent {
            _ = lent.join();
        }
        // In OpenCL only a wait makes the work's writes visible.
        self.block_in_vendor()
    }

    /// Starts a thread that waits in the vendor's library and then wakes this one. Intel's runtime for CPUs
    /// leaves a core to whoever waits there, and has it share the work.
    fn lend_thread(&self) -> io::Result<JoinHandle<()>> {
        let (event, sleeper) = (self.clone(), thread::current());
        thread::Builder::new().name("treadle-waiter".into()).spawn(move || {
            // The sleeper meets any error in its own wait.
            _ = event.block_in_vendor();
            sleeper.unpark();
        })
    }

    pub(super) fn block_in_vendor(&self) -> Result<(), Error> {
        let event = self.0.handle;
        // SAFETY: the event lives.
        self.device().call(Call::Wait { event }, |driver| unsafe { driver.wait(event) })
    }

    /// Makes the later calls of a queue of the same device wait for it.
    pub(super) fn hold_back(&self, queue: &Queue) -> Result<(), Error> {
        let (queue, event) = (queue.handle(), self.0.handle);
        // SAFETY: both live. A vendor keeps an event for as long as a queue waits for it.
        self.device()
            .call(Call::QueueAfter { queue, event }, |driver| unsafe { driver.queue_after(queue, event) })
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.device.release_handle(self.handle.identity, |driver| match self.owner {
            // SAFETY: this was the last handle.
            None => unsafe { driver.release_event(self.handle) },
            Some(_) => Ok(()),
        });
    }
}
