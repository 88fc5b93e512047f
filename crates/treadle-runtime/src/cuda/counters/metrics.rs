//! CUPTI's host side: from metrics' names to a plan for the hardware, and from its data to their values.

use std::ffi::{CString, c_char};

use treadle_counters::{Event, Kind};

use super::cupti::{
    self, AddMetrics, Availability, Chip, CountRanges, CreateHost, Cupti, DestroyHost, Evaluate, Passes,
    Plan, PlanSize, Properties,
};
use super::table::{Handle, text_at};
use super::{Failure, Gpu, has_code};
use crate::Error;

pub(super) struct Metrics {
    cupti: &'static Cupti,
    /// Zero once it is closed.
    host: Handle,
    names: Vec<CString>,
    /// Which counters the GPU offers. The host object may keep a pointer to it.
    _availability: Vec<u8>,
}

impl Metrics {
    /// The GPU must be current.
    pub(super) fn new(cupti: &'static Cupti, gpu: Gpu) -> Result<Self, Error> {
        cupti.start_profiler()?;
        let mut chip = Chip { device: gpu.0.ordinal as usize, ..Chip::new() };
        let mut offer = Availability { context: gpu.0.context()?, ..Availability::new() };
        // SAFETY: the pointers are to locals, and the image is as long as the first call says.
        unsafe {
            call!(cupti, chip(&mut chip))?;
            call!(cupti, availability(&mut offer))?;
            let mut availability = vec![0; offer.bytes];
            offer.image = availability.as_mut_ptr();
            call!(cupti, availability(&mut offer))?;
            let mut create = CreateHost {
                sort: cupti::RANGE_PROFILER,
                chip: chip.name,
                availability: availability.as_ptr(),
                ..CreateHost::new()
            };
            call!(cupti, create_host(&mut create))?;
            Ok(Self { cupti, host: create.host, names: Vec::new(), _availability: availability })
        }
    }

    pub(super) fn add(&mut self, name: &str) -> Result<Event, Failure> {
        let unknown = || Failure::Unknown(name.into());
        let judged =
            |error| match [cupti::INVALID_METRIC, cupti::INVALID_PARAMETER].map(|it| has_code(&error, it)) {
                [false, false] => Failure::from(error),
                _ => unknown(),
            };
        let (base, _) = name.split_once('.').ok_or_else(unknown)?;
        let (Ok(whole), Ok(base)) = (CString::new(name), CString::new(base)) else { return Err(unknown()) };
        let names = [whole.as_ptr()];
        self.names.push(whole);
        let mut add = AddMetrics { host: self.host, names: names.as_ptr(), count: 1, ..AddMetrics::new() };
        let mut about = Properties { host: self.host, name: base.as_ptr(), ..Properties::new() };
        // SAFETY: the pointers are to locals and to C strings. CUPTI leaves null or strings of its own.
        unsafe {
            call!(self.cupti, properties(&mut about)).map_err(judged)?;
            call!(self.cupti, add_metrics(&mut add)).map_err(judged)?;
            let text = |text: *const c_char| if text.is_null() { String::new() } else { text_at(text) };
            Ok(described(name, &text(about.description), &text(about.unit)))
        }
    }

    /// The plan, if one run of the work is enough to count all the metrics.
    pub(super) fn plan(&self) -> Result<Vec<u8>, Failure> {
        let mut size = PlanSize { host: self.host, ..PlanSize::new() };
        // SAFETY: the pointer is to a local.
        unsafe { call!(self.cupti, plan_size(&mut size)) }?;
        let mut image = vec![0; size.bytes];
        let (bytes, plan) = (image.len(), image.as_mut_ptr());
        let mut needed = Passes { bytes, plan, ..Passes::new() };
        // SAFETY: the image is as long as CUPTI asks.
        unsafe {
            call!(self.cupti, plan(&mut Plan { host: self.host, bytes, plan, ..Plan::new() }))?;
            call!(self.cupti, passes(&mut needed))?;
        }
        let reason = format!("the GPU would have to run the work {} times", needed.passes);
        match (needed.passes, self.names.len()) {
            (..=1, _) => Ok(image),
            (_, 1) => Err(Failure::Unavailable(reason)),
            _ => Err(Failure::Conflict(format!("{reason}; count fewer at once"))),
        }
    }

    pub(super) fn names(&self) -> Vec<*const c_char> {
        self.names.iter().map(|name| name.as_ptr()).collect()
    }

    /// The values in the one range that the data holds, if it holds any.
    pub(super) fn evaluate(&self, data: &[u8]) -> Result<Option<Vec<f64>>, Error> {
        let (names, mut values) = (self.names(), vec![0.0; self.names.len()]);
        let mut held = CountRanges { data: data.as_ptr(), bytes: data.len(), ..CountRanges::new() };
        let mut evaluate = Evaluate {
            host: self.host,
            data: data.as_ptr(),
            bytes: data.len(),
            names: names.as_ptr(),
            count: names.len(),
            values: values.as_mut_ptr(),
            ..Evaluate::new()
        };
        // SAFETY: the lengths are given, and there is a value for each name.
        unsafe {
            call!(self.cupti, count_ranges(&mut held))?;
            (held.ranges > 0).then(|| call!(self.cupti, evaluate(&mut evaluate)).map(|()| values)).transpose()
        }
    }

    pub(super) fn close(&mut self) -> Result<(), Error> {
        if self.host != 0 {
            // SAFETY: the host object is ours, and is not used again.
            unsafe {
                call!(self.cupti, destroy_host(&mut DestroyHost { host: self.host, ..DestroyHost::new() }))
            }?;
            self.host = 0;
        }
        Ok(())
    }
}

impl Drop for Metrics {
    fn drop(&mut self) {
        self.close().ok();
    }
}

/// Only a sum adds up over time. `unit` is that of the counter from which the metric is made.
pub(super) fn described(name: &str, description: &str, unit: &str) -> Event {
    match name.rsplit('.').next().unwrap_or_default() {
        "sum" => Event::new(name, description, unit, Kind::Total),
        "avg" | "min" | "max" => Event::new(name, description, unit, Kind::Level),
        last => Event::new(name, description, if last.starts_with("pct") { "%" } else { "" }, Kind::Level),
    }
}
