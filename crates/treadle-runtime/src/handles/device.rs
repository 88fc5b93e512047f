//! A device, and what the process keeps for it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Mutex, OnceLock};

use treadle_fork::generation as fork_generation;

use super::pool::Pool;
use super::schedule::Schedule;
use super::{BuiltKernel, Queue, get_or_make, lock};
use crate::cpu::Cpu;
use crate::layers::Call;
use crate::{Caller, Driver, Error, Identity, Native, Properties};

static HOST: State = State::new("cpu", 0, &Cpu, 0);

/// It lasts as long as the process, and displays as its id: `cuda:0`.
#[derive(Clone, Copy)]
pub struct Device(pub(super) &'static State);

pub(super) struct State {
    backend: &'static str,
    number: u32,
    driver: &'static dyn Driver,
    /// The [`fork_generation`] that opened it.
    forks: u32,
    default_queue: OnceLock<Queue>,
    pub(super) side_queue: OnceLock<Queue>,
    /// By the logarithm of the bytes that each work-item moves.
    pub(super) movers: [OnceLock<BuiltKernel>; 4],
    pub(super) pool: Mutex<Pool>,
    pub(super) schedule: Mutex<Schedule>,
    pub(super) reports: Mutex<Reports>,
}

/// What the next wait passes on.
#[derive(Default)]
pub(super) struct Reports {
    pub(super) printed: String,
    /// The first since the last wait.
    failure: Option<Error>,
}

impl State {
    const fn new(backend: &'static str, number: u32, driver: &'static dyn Driver, forks: u32) -> Self {
        Self {
            backend,
            number,
            driver,
            forks,
            default_queue: OnceLock::new(),
            side_queue: OnceLock::new(),
            movers: [const { OnceLock::new() }; 4],
            pool: Mutex::new(Pool::new()),
            schedule: Mutex::new(Schedule::new()),
            reports: Mutex::new(Reports { printed: String::new(), failure: None }),
        }
    }
}

impl Device {
    pub const CPU: Self = Self(&HOST);

    /// Makes the handle of a device that an adapter has listed.
    pub(crate) fn register(backend: &'static str, number: u32, driver: &'static dyn Driver) -> Self {
        if backend == HOST.backend {
            return Self::CPU;
        }
        Self(Box::leak(Box::new(State::new(backend, number, driver, fork_generation()))))
    }

    /// The name of its adapter, and of its overload target.
    pub fn backend(self) -> &'static str {
        self.0.backend
    }

    /// Its place among its adapter's devices.
    pub fn number(self) -> u32 {
        self.0.number
    }

    /// Whether it is [`Device::CPU`], whose memory is the process's and whose calls end before they return.
    #[inline]
    pub fn is_host(self) -> bool {
        self == Self::CPU
    }

    pub fn properties(self) -> &'static Properties {
        self.0.driver.properties()
    }

    /// See [`Driver::native`].
    pub fn native(self) -> Result<(Native, Native), Error> {
        self.call(Call::Context {}, |driver| driver.native())
    }

    /// The bytes that can still be allocated, counting those in the pool. `None` if the vendor does not say.
    pub fn free_bytes(self) -> Result<Option<u64>, Error> {
        Ok(self
            .call(Call::FreeBytes {}, |driver| driver.free_bytes())?
            .map(|free| free + self.pooled_bytes()))
    }

    /// The vendor's default queue, if it has one. Work on it starts after all earlier work on the device's
    /// other queues, and before all later work on them.
    pub fn default_queue(self) -> Result<&'static Queue, Error> {
        get_or_make(&self.0.default_queue, || Queue::new_default(self))
    }

    pub(crate) fn has_queues(self) -> bool {
        self.0.default_queue.get().is_some() && self.driver().is_ok()
    }

    /// Ask before taking any of the device's locks, which a `fork` may have left held.
    pub(crate) fn driver(self) -> Result<&'static dyn Driver, Error> {
        if !self.is_host() && self.0.forks != fork_generation() {
            return Err(Error::Unavailable(format!(
                "{self} was opened before this process was forked, and its driver does not survive that; \
                 start processes with the 'spawn' method"
            )));
        }
        Ok(self.0.driver)
    }

    /// Keeps a failure for the next wait, unless an earlier one is there.
    pub(super) fn defer(self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            let mut reports = lock(&self.0.reports);
            if reports.failure.is_none() {
                reports.failure = Some(error);
            }
        }
    }

    /// Makes the call that ends a handle's life, unless the handle is a parent process's.
    pub(super) fn release(self, call: impl FnOnce(&'static dyn Driver) -> Result<(), Error>) {
        if let Ok(driver) = self.driver() {
            self.defer(call(driver));
        }
    }

    /// As [`Device::release`], for a handle that the layers know.
    pub(super) fn release_handle(
        self,
        handle: Identity,
        call: impl FnOnce(&'static dyn Driver) -> Result<(), Error>,
    ) {
        self.release(|_| self.call(Call::Release { handle }, call));
    }

    /// Whether the handle is one that the device itself keeps for good.
    pub(crate) fn keeps(self, handle: Identity) -> bool {
        let queues = [self.0.default_queue.get(), self.0.side_queue.get()];
        queues.into_iter().flatten().any(|queue| queue.identity() == handle)
    }

    /// Waits for all its work, and lets go of what that has kept. Faults are left for the next wait.
    pub(crate) fn settle(self, caller: &dyn Caller) -> Result<(), Error> {
        if self.is_busy() {
            self.default_queue()?.block(caller)?;
        }
        self.collect(None)
    }

    /// The one in use that has this driver.
    pub(crate) fn of(driver: &dyn Driver) -> Option<Self> {
        Self::in_use().find(|device| std::ptr::addr_eq(device.0.driver, driver))
    }

    /// As [`Device::release`], for what knows only the driver.
    pub(crate) fn release_on(driver: &dyn Driver, call: impl FnOnce() -> Result<(), Error>) {
        if let Some(device) = Self::of(driver) {
            device.release(|_| call());
        }
    }

    /// Passes on what has been kept for a wait.
    pub(super) fn report(self, caller: &dyn Caller) -> Result<(), Error> {
        let Reports { printed, failure } = std::mem::take(&mut *lock(&self.0.reports));
        if !printed.is_empty() {
            caller.print(&printed);
        }
        failure.map_or(Ok(()), Err)
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0.backend, self.0.number)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
