//! Queues, which run their calls in order.
#![expect(unsafe_code, reason = "the vendors' handles are raw")]

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Device, Event, Keep, get_or_make, lock};
use crate::gpu::Journal;
use crate::layers::Call;
use crate::{Caller, Error, Handle, Identity, Native};

/// Its work goes on after the last handle is dropped.
#[derive(Clone)]
pub struct Queue(pub(super) Arc<State>);

pub(super) struct State {
    device: Device,
    handle: Handle,
    is_default: bool,
    is_ours: bool,
    _owner: Option<Keep>,
    /// How many calls the default queue had been given when this one was last put behind it.
    pub(super) follows: AtomicU64,
    /// For launches that nobody waits for.
    pub(super) log: Log,
    /// A launch that is waited for has a journal to itself, so that its fault goes to its own caller.
    pub(super) spare_logs: Mutex<Vec<Arc<Log>>>,
}

/// A journal that frees its memory.
pub(super) struct Log {
    device: Device,
    pub(super) journal: Mutex<Journal>,
}

impl Queue {
    pub fn new(device: Device) -> Result<Self, Error> {
        device.default_queue()?;
        Ok(Self::around(device, device.create_queue(false)?, false, true, None))
    }

    /// Another library's queue.
    ///
    /// # Safety
    /// `native` must be a queue of the device that runs its calls in order, means the same in every thread,
    /// and stays valid while `owner` lives.
    pub unsafe fn adopt(device: Device, native: Native, owner: Keep) -> Result<Self, Error> {
        let default = device.default_queue()?;
        if native == default.native() {
            return Ok(default.clone());
        }
        Self::foreign(device, native, Some(owner))
    }

    fn foreign(device: Device, native: Native, owner: Option<Keep>) -> Result<Self, Error> {
        Ok(Self::around(device, device.adopt(Handle::queue(native))?, false, false, owner))
    }

    pub(super) fn new_default(device: Device) -> Result<Self, Error> {
        Ok(match device.driver()?.default_queue() {
            Some(native) => {
                let handle = device.call(Call::DefaultQueue {}, |_| Ok(Handle::queue(native)))?;
                Self::around(device, handle, true, false, None)
            }
            None => Self::around(device, device.create_queue(false)?, true, true, None),
        })
    }

    fn around(device: Device, handle: Handle, is_default: bool, is_ours: bool, owner: Option<Keep>) -> Self {
        let ((follows, spare_logs), log) = (Default::default(), Log::new(device));
        Self(Arc::new(State { device, handle, is_default, is_ours, _owner: owner, follows, log, spare_logs }))
    }

    #[inline]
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

    pub(super) fn handle(&self) -> Handle {
        self.0.handle
    }

    pub fn is_default(&self) -> bool {
        self.0.is_default
    }

    pub(super) fn is_adopted(&self) -> bool {
        !self.0.is_ours && !self.0.is_default
    }

    /// Returns when the work so far has ended. See [`Event::wait`].
    pub fn wait(&self, caller: &dyn Caller) -> Result<(), Error> {
        match self.device().is_host() {
            true => self.device().report(caller),
            false => self.record()?.wait(caller),
        }
    }

    /// Holds back later work until `event` has happened. For an event of another device, it waits here.
    pub fn after(&self, event: &Event, caller: &dyn Caller) -> Result<(), Error> {
        if event.device() == self.device() { self.hold_for(event) } else { event.wait(caller) }
    }

    /// Holds back later work until all that is now in another library's queue has ended.
    ///
    /// # Safety
    /// `other` must be a queue of the same device.
    pub unsafe fn after_native(&self, other: Native) -> Result<(), Error> {
        if other == self.native() {
            // That work now counts as ours, so the device's other queues keep in order with it too.
            return self.enqueue([], || Ok(()));
        }
        let other = Self::foreign(self.device(), other, None)?;
        // SAFETY: passed on to our caller.
        self.hold_for(&unsafe { Event::record(self.device(), other.handle())? })
    }

    /// Holds back the later work of another library's queue until all that is now in this one has ended.
    ///
    /// # Safety
    /// As for [`Queue::after_native`].
    pub unsafe fn before_native(&self, other: Native) -> Result<(), Error> {
        self.record()?.hold_back(&Self::foreign(self.device(), other, None)?)
    }

    fn hold_for(&self, event: &Event) -> Result<(), Error> {
        self.enqueue([Arc::new(event.clone()) as Keep], || event.hold_back(self))
    }

    /// Waits for the work so far, and reports nothing. Call it inside [`super::blocking`].
    pub(super) fn block(&self, caller: &dyn Caller) -> Result<(), Error> {
        self.record()?.block(caller)
    }

    /// Waits with no way to interrupt. If it fails, the work has ended even so, or the device is lost.
    pub(super) fn finish(&self) -> Result<(), Error> {
        let (device, queue) = (self.device(), self.handle());
        // SAFETY: the queue lives.
        unsafe {
            device.call(Call::Finish { queue }, |driver| driver.finish(queue)).inspect_err(|_| {
                _ = Event::record(device, queue).and_then(|event| event.block_in_vendor());
            })
        }
    }

    /// Whether a kernel has printed or failed, without waiting for the queue.
    pub(super) fn has_news(&self) -> Result<bool, Error> {
        let (device, journal) = (self.device(), lock(&self.0.log.journal));
        if journal.is_empty() {
            return Ok(false);
        }
        // SAFETY: the journal and both queues are this device's.
        unsafe { journal.has_news(device.driver()?, device.side_queue()?.handle()) }
    }
}

impl Device {
    /// For reading journals. It waits for no other queue.
    pub(super) fn side_queue(self) -> Result<&'static Queue, Error> {
        let make = || Ok(Queue::around(self, self.create_queue(true)?, false, true, None));
        get_or_make(&self.0.side_queue, make)
    }

    fn create_queue(self, is_independent: bool) -> Result<Handle, Error> {
        self.call(Call::CreateQueue { is_independent }, |driver| {
            if is_independent { driver.create_independent_queue() } else { driver.create_queue() }
                .map(Handle::queue)
        })
    }

    pub(super) fn adopt(self, handle: Handle) -> Result<Handle, Error> {
        self.call(Call::Adopt { handle }, |_| Ok(handle))
    }
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Queue {}

impl Drop for State {
    fn drop(&mut self) {
        self.device.release_handle(self.handle.identity, |driver| match self.is_ours {
            // SAFETY: this was the last handle, and the schedule has one while there is work.
            true => unsafe { driver.release_queue(self.handle) },
            false => Ok(()),
        });
    }
}

impl Log {
    pub(super) fn new(device: Device) -> Self {
        Self { device, journal: Mutex::default() }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let journal = self.journal.get_mut().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: each launch keeps its log, or the queue that has it, until it has ended.
        self.device.release(|driver| unsafe { journal.release(driver) });
    }
}
