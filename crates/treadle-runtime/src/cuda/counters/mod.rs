//! The counter components of NVIDIA's and AMD's GPUs.
//!
//! A component is a list of sources. A [`Source`] is one interface of a vendor's, and opens a [`Meter`] on
//! one GPU. All that sources have in common (names, devices, listing, undoing) is in `component`.

#[macro_use]
mod structure;

mod activity;
mod component;
mod cupti;
mod gauges;
mod gpu;
#[cfg(test)]
mod headers;
mod metrics;
mod nvml;
mod ranges;
mod rocprofiler;
mod sampler;
mod smi;

use std::ffi::c_char;
use std::ptr::null;
use std::sync::Arc;

use treadle_counters::{Component, Event, Reading};

use self::component::Sources;
use self::gauges::Gauges;
use self::gpu::Gpu;
use super::table::{Function, Status, text_at};
use super::{Vendor, library, table};
use crate::Error;

/// `cuda`, `nvml` and `rocm`. None loads a library before it is asked something.
pub(crate) fn components() -> [Arc<dyn Component>; 3] {
    let component = |name, vendor, sources| Arc::new(Sources { name, vendor, sources }) as _;
    [
        component("cuda", Vendor::Nvidia, &[&activity::Activity as &dyn Source, &ranges::Ranges] as &[_]),
        component("nvml", Vendor::Nvidia, &[&Gauges(nvml::GAUGES)]),
        component("rocm", Vendor::Amd, &[&Gauges(smi::GAUGES), &sampler::Sampler]),
    ]
}

trait Source: Sync {
    /// Whether to ask this source for an event. The first that says so is asked.
    fn owns(&self, name: &str) -> bool;

    /// What must be done before the GPU's driver starts. `events` and `open` report its failure.
    fn prepare(&self) {}

    /// The events to list. They need not open.
    fn events(&self, gpu: Gpu) -> Result<Vec<Event>, Failure>;

    /// Describes the events, and starts to count them.
    fn open(&self, gpu: Gpu, names: &[&str]) -> Result<(Vec<Event>, Box<dyn Meter>), Failure>;
}

/// Dropping one closes it, which is also the second try at whatever the vendor refused to release.
trait Meter: Send {
    fn read(&mut self) -> Result<Vec<Reading>, Failure>;

    fn close(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}

/// An error that does not yet know the full names of its events.
#[derive(Clone, Debug)]
enum Failure {
    Unknown(String),
    Unavailable(String),
    Conflict(String),
    Call { call: &'static str, code: i32, words: String },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Driver { call, code, words } => Self::Call { call, code, words },
            other => Self::Unavailable(other.to_string()),
        }
    }
}

/// A call's failure. With advice it means that this machine or this user cannot have the event.
fn failed(call: &'static str, code: i32, words: String, advice: Option<&str>) -> Error {
    let error = Error::Driver { call, code, words };
    match advice {
        Some(advice) => Error::Unavailable(format!("{error}; {advice}")),
        None => error,
    }
}

fn words_for(
    code: Status,
    describe: &Function<unsafe extern "C" fn(Status, *mut *const c_char) -> Status>,
) -> String {
    let mut words = null();
    // SAFETY: `describe` leaves null or a static string.
    unsafe {
        describe.address.map(|describe| describe(code, &mut words));
        text_at(words)
    }
}

fn has_code(error: &Error, status: i32) -> bool {
    matches!(error, Error::Driver { code, .. } if *code == status)
}
