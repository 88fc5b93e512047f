//! What is known of each kernel and function, and where that puts it under its device's roof.

use std::collections::BTreeMap;

use treadle_jit::Report;
use treadle_runtime::Device;
use treadle_runtime::tally::{Count, Counts, Line};

use crate::roof::Roof;
use crate::source::Text;
use crate::units::{percent, quantity};

/// Above this share of the measured bandwidth, noise is no explanation.
const CACHED: f64 = 1.15;

pub struct Profile {
    /// The longest to run comes first.
    pub(crate) entries: Vec<Entry>,
    /// Those of the devices that ran anything, or why one could not be measured.
    pub(crate) roofs: Vec<(Device, Result<Roof, String>)>,
}

/// All that ran under one name on one device.
pub(crate) struct Entry {
    /// Empty for the copies that the program asked for itself.
    pub name: String,
    pub device: Device,
    pub calls: u64,
    pub times: Times,
    /// The time of each parallel loop, by its line. It is a part of `times.run`.
    pub loops: BTreeMap<u32, u64>,
    pub total: Counts,
    pub lines: BTreeMap<Line, Counts>,
    /// Whether the instrumented code had to run in place of the plain code.
    pub is_slowed: bool,
    /// One for each list of argument types.
    pub reports: Vec<Result<Report, String>>,
    pub text: Text,
}

/// In nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Times {
    pub compile: u64,
    pub copy: u64,
    pub run: u64,
}

impl Times {
    pub(crate) fn parts(self) -> [(&'static str, u64); 3] {
        [("compile", self.compile), ("copy", self.copy), ("run", self.run)]
    }

    pub(crate) fn total(self) -> u64 {
        self.compile + self.copy + self.run
    }
}

impl Profile {
    pub(crate) fn times(&self) -> Times {
        let sum = |part: fn(&Times) -> u64| self.entries.iter().map(|entry| part(&entry.times)).sum();
        Times { compile: sum(|it| it.compile), copy: sum(|it| it.copy), run: sum(|it| it.run) }
    }

    /// It may still have compiled or copied something.
    pub(crate) fn is_idle(&self) -> bool {
        self.entries.iter().all(|entry| entry.lines.is_empty())
    }

    /// What holds an entry back, in a few words.
    pub(crate) fn verdict(&self, entry: &Entry) -> String {
        let roof = self.roofs.iter().find(|(device, _)| *device == entry.device);
        roof.and_then(|(_, roof)| entry.verdict(roof.as_ref().ok()?)).unwrap_or_default()
    }
}

impl Entry {
    pub(crate) fn new(name: &str, device: Device) -> Self {
        let (calls, times, loops, total, lines, is_slowed, reports, text) = Default::default();
        Self { name: name.to_owned(), device, calls, times, loops, total, lines, is_slowed, reports, text }
    }

    pub(crate) fn label(&self) -> &str {
        if self.name.is_empty() { "(other copies)" } else { &self.name }
    }

    pub(crate) fn flops(&self) -> u64 {
        self.total[Count::Flops]
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.total[Count::BytesRead] + self.total[Count::BytesWritten]
    }

    /// How many of these it does in a second of running, if any.
    pub(crate) fn rate(&self, count: u64) -> Option<f64> {
        (count > 0 && self.times.run > 0).then(|| count as f64 * 1e9 / self.times.run as f64)
    }

    pub(crate) fn flop_rate(&self) -> String {
        self.rate(self.flops()).map(|rate| quantity(rate, "FLOP/s")).unwrap_or_default()
    }

    pub(crate) fn byte_rate(&self) -> String {
        self.rate(self.bytes()).map(|rate| quantity(rate, "B/s")).unwrap_or_default()
    }

    /// The precision of most of its arithmetic.
    pub(crate) fn precision(&self) -> &'static str {
        if self.total[Count::SingleFlops] > self.flops() / 2 { "float32" } else { "float64" }
    }

    fn verdict(&self, roof: &Roof) -> Option<String> {
        let share = |count, limit: f64| self.rate(count).unwrap_or(0.0) / limit;
        let single = self.total[Count::SingleFlops];
        let double = share(self.flops() - single, roof.float64.unwrap_or(roof.float32));
        let (arithmetic, memory) = (share(single, roof.float32) + double, share(self.bytes(), roof.bytes));
        let of_peak = format!("{} of {} peak", percent(arithmetic), self.precision());
        Some(match memory {
            _ if memory + arithmetic == 0.0 => return None,
            _ if arithmetic >= memory => of_peak,
            ..CACHED => format!("{} of bandwidth", percent(memory)),
            _ if arithmetic == 0.0 => "in cache".to_owned(),
            _ => format!("in cache, {of_peak}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For one second's work, under a roof of 10 bytes, 200 float32 flops and 100 float64 flops.
    fn verdict(flops: u64, single: u64, bytes: u64) -> Option<String> {
        let mut entry = Entry::new("kernel", Device::CPU);
        entry.times.run = 1_000_000_000;
        entry.total[Count::Flops] = flops;
        entry.total[Count::SingleFlops] = single;
        entry.total[Count::BytesRead] = bytes;
        entry.verdict(&Roof { bytes: 10.0, float32: 200.0, float64: Some(100.0) })
    }

    #[test]
    fn the_verdict_names_the_nearest_roof() {
        assert_eq!(verdict(0, 0, 0), None);
        assert_eq!(verdict(0, 0, 5).unwrap(), "50% of bandwidth");
        assert_eq!(verdict(50, 0, 9).unwrap(), "90% of bandwidth");
        assert_eq!(verdict(50, 0, 1).unwrap(), "50% of float64 peak");
        assert_eq!(verdict(50, 50, 0).unwrap(), "25% of float32 peak");
        assert_eq!(verdict(60, 40, 0).unwrap(), "40% of float32 peak");
        assert_eq!(verdict(50, 0, 30).unwrap(), "in cache, 50% of float64 peak");
    }
}
