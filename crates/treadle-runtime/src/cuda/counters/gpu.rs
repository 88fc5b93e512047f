//! The GPU that an event names. It has Treadle's number, which the vendors' tools need not share.

use std::sync::Mutex;

use super::table::text_in;
use super::{Failure, Vendor};
use crate::cuda::device::Device;
use crate::handles::lock;
use crate::{Adapter, Backend, Error};

#[derive(Clone, Copy)]
pub(super) struct Gpu(pub(super) &'static Device);

impl Gpu {
    /// In the child of a `fork` this fails, before any lock is taken.
    pub(super) fn find(vendor: Vendor, number: usize) -> Result<Self, Error> {
        let backend = vendor.backend();
        let missing = || Error::Unavailable(format!("there is no device '{backend}:{number}'"));
        let devices = Backend::named(backend).ok_or_else(missing)?.devices.as_ref();
        let devices = devices.map_err(|reason| Error::Unavailable(reason.clone()))?;
        devices.get(number).ok_or_else(missing)?.driver()?;
        vendor.opened().get().and_then(|all| all.get(number)).map(Self).ok_or_else(missing)
    }

    /// Waits for all the work that this process has queued, other libraries' too.
    pub(super) fn finish(self) -> Result<(), Error> {
        // SAFETY: the device is current.
        self.0.enter(|api| unsafe { call!(api, finish_all()) })
    }

    /// Its place on the PCI bus, such as `0000:41:00.0`.
    pub(super) fn bus_name(self) -> Result<String, Error> {
        let mut name = [0; 32];
        // SAFETY: the name's length is given.
        unsafe { call!(self.0.api, bus_name(name.as_mut_ptr(), name.len() as i32, self.0.handle)) }?;
        Ok(text_in(&name))
    }

    /// Picks this GPU out of AMD's list, in which each has a PCI domain and a location.
    pub(super) fn among<T>(self, all: impl IntoIterator<Item = (u32, u32, T)>) -> Result<T, Error> {
        let name = self.bus_name()?;
        let ours: Vec<_> = name.split([':', '.']).map_while(|it| u32::from_str_radix(it, 16).ok()).collect();
        let mut found = (all.into_iter()).filter(|(domain, location, _)| {
            ours.starts_with(&[*domain, location >> 8 & 0xFF, location >> 3 & 0x1F])
        });
        match (found.next(), found.next()) {
            (Some((.., only)), None) => Ok(only),
            (None, _) => Err(Error::Unavailable(format!("AMD's library does not know the GPU at {name}"))),
            _ => Err(Error::Unavailable(format!("the GPU at {name} is split into partitions"))),
        }
    }

    /// Takes its hardware counters, which serve one event set at a time.
    pub(super) fn claim(self) -> Result<Claim, Failure> {
        let mut claimed = lock(&CLAIMED);
        if claimed.contains(&self) {
            return Err(Failure::Conflict("another event set is using this GPU's hardware counters".into()));
        }
        claimed.push(self);
        Ok(Claim(self))
    }
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

static CLAIMED: Mutex<Vec<Gpu>> = Mutex::new(Vec::new());

pub(super) struct Claim(Gpu);

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&CLAIMED).retain(|gpu| *gpu != self.0);
    }
}
