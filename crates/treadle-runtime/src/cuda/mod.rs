//! NVIDIA's and AMD's devices. HIP mirrors CUDA's driver API, so one adapter serves both, over tables that
//! give each vendor's name for a function and its number for a constant.
//!
//! No library is unloaded and no context is released: other libraries in the process share them, and work
//! may be in flight when it exits.
#![expect(unsafe_code, reason = "this module is the edge at the vendors' libraries")]

#[macro_use]
mod table;

mod api;
mod constants;
mod copy;
mod counters;
mod device;
mod driver;
#[cfg(test)]
mod headers;
mod hiprtc;
mod launch;
mod library;
mod nvrtc;
mod rtc;

use std::sync::OnceLock;

pub(crate) use counters::components;
pub use library::search_wheels_in;

use crate::{Adapter, Driver, Error};

pub(crate) static CUDA: Vendor = Vendor::Nvidia;
pub(crate) static HIP: Vendor = Vendor::Amd;

/// Also a column of the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vendor {
    Nvidia,
    Amd,
}

impl Vendor {
    /// Its devices, once the registry has asked for them.
    fn opened(self) -> &'static OnceLock<Vec<device::Device>> {
        static OPENED: [OnceLock<Vec<device::Device>>; 2] = [const { OnceLock::new() }; 2];
        &OPENED[self as usize]
    }
}

impl Adapter for Vendor {
    fn backend(&self) -> &'static str {
        match self {
            Self::Nvidia => "cuda",
            Self::Amd => "hip",
        }
    }

    fn devices(&'static self) -> Result<Vec<&'static dyn Driver>, Error> {
        let (api, count) = api::Api::start(*self)?;
        let api = &*Box::leak(Box::new(api));
        let devices =
            (0..count).map(|ordinal| device::Device::new(api, ordinal)).collect::<Result<_, _>>()?;
        Ok(self.opened().get_or_init(|| devices).iter().map(|device| device as &dyn Driver).collect())
    }
}
