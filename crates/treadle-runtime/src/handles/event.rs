//! Points in a queue's work.
#![expect(unsafe_code, reason = "the vendors' handles are raw")]

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{Device, Keep, blocking};
use crate::{Caller, Error, Native};

/// How often a wait asks its caller whether to give up.
const ATTENTION: Duration = Duration::from_millis(20);
/// A wait that has lasted this long is worth a sleep. It is short where the device needs the same cores.
const GPU_SPIN: Duration = Duration::from_millis(2);
const CPU_SPIN: Duration = Duration::from_micros(200);
/// A sleep is at most this fraction of the wait so far, which bounds how late a wait can end.
const SLEEP_FRACTION: u32 = 64;

/// It happens, with a timestamp, when the work before it in its queue has ended.
#[derive(Clone)]
pub struct Event(Arc<State>);

struct State {
    device: Device,
    native: Native,
    /// Later events have greater ones.
    serial: u64,
    /// What releases another library's event.
    owner: Option<Keep>,
}

impl Event {
    /// # Safety
    /// `native` must be an event of the device that stays valid while `owner` lives.
    pub unsafe fn adopt(device: Device, native: Native, owner: Keep) -> Self {
        Self::new(device, native, Some(owner))
    }

    /// # Safety
    /// `queue` must be one of the device's.
    pub(super) unsafe fn record(device: Device, queue: Native) -> Result<Self, Error> {
        // SAFETY: passed on to our caller.
        Ok(Self::new(device, unsafe { device.driver()?.record(queue)? }, None))
    }

    fn new(device: Device, native: Native, owner: Option<Keep>) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        Self(Arc::new(State { device, native, serial: SERIAL.fetch_add(1, Relaxed), owner }))
    }

    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Valid while the handle lives.
    pub fn native(&self) -> Native {
        self.0.native
    }

    pub fn has_happened(&self) -> Result<bool, Error> {
        // SAFETY: the event lives.
        unsafe { self.device().driver()?.has_happened(self.native()) }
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
        if end.0.serial < self.0.serial && self.0.owner.is_none() && end.0.owner.is_none() {
            return end.seconds_until(self, caller).map(|seconds| -seconds);
        }
        self.wait(caller)?;
        end.wait(caller)?;
        // SAFETY: both events live, and have happened.
        Ok(unsafe { ours.driver()?.elapsed(self.native(), end.native())? }.as_secs_f64())
    }

    /// Polls, since nothing can interrupt a vendor's own wait. Call it inside [`blocking`].
    pub(super) fn block(&self, caller: &dyn Caller) -> Result<(), Error> {
        let spin = if self.device().properties().is_gpu { GPU_SPIN } else { CPU_SPIN };
        let (start, mut attended) = (Instant::now(), Duration::ZERO);
        while !self.has_happened()? {
            let waited = start.elapsed();
            if waited - attended > ATTENTION {
                attended = waited;
                if caller.interrupted() {
                    return Err(Error::Interrupted);
                }
            }
            match waited < spin {
                true => std::thread::yield_now(),
                false => std::thread::sleep((waited / SLEEP_FRACTION).min(ATTENTION)),
            }
        }
        // SAFETY: the event lives. In OpenCL only a wait makes the work's writes visible.
        unsafe { self.device().driver()?.wait(self.native()) }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if self.owner.is_none() {
            // SAFETY: this was the last handle.
            self.device.release(|driver| unsafe { driver.release_event(self.native) });
        }
    }
}
