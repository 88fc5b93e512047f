//! The geometry of a roofline. Places are percentages from the top left, so that text keeps its size.

use crate::profile::Entry;
use crate::roof::Roof;
use crate::units::{power_of_ten, quantity};

/// More would hide each other.
const MOST_POINTS: usize = 12;
const MOST_TICKS: i32 = 7;

pub(crate) struct Chart<'a> {
    /// Flops for each byte.
    pub across: Vec<Tick>,
    /// Flops in a second.
    pub up: Vec<Tick>,
    /// Where the roofs meet the left edge.
    pub foot: f64,
    pub bandwidth: Label,
    /// Each is placed at its ridge. The higher comes first.
    pub peaks: Vec<(&'static str, Label)>,
    pub points: Vec<Point<'a>>,
}

pub(crate) struct Tick {
    pub at: f64,
    pub text: String,
}

pub(crate) struct Label {
    pub x: f64,
    pub y: f64,
    pub text: String,
}

pub(crate) struct Point<'a> {
    pub number: usize,
    pub entry: &'a Entry,
    pub label: Label,
}

impl<'a> Chart<'a> {
    /// `entries` have their numbers on the page. One with no flops has no place on a logarithmic axis.
    pub(crate) fn new(roof: &Roof, entries: impl Iterator<Item = (usize, &'a Entry)>) -> Self {
        let locate = |(number, entry): (usize, &'a Entry)| {
            Some((number, entry, entry.flops() as f64 / entry.bytes() as f64, entry.rate(entry.flops())?))
        };
        let points: Vec<_> = entries.filter_map(locate).take(MOST_POINTS).collect();
        let peaks = [("float32", Some(roof.float32)), ("float64", roof.float64)];
        let mut peaks: Vec<_> = peaks.into_iter().filter_map(|(name, peak)| Some((name, peak?))).collect();
        peaks.sort_by(|(_, one), (_, other)| other.total_cmp(one));

        let ridges = peaks.iter().flat_map(|(_, peak)| [0.05, 8.0].map(|room| room * peak / roof.bytes));
        let across = Axis::around(ridges.chain(points.iter().map(|point| point.2)));
        let foot = roof.bytes * 10f64.powf(across.low);
        let heights = peaks.iter().map(|(_, peak)| *peak).chain([foot]);
        let up = Axis::around(heights.chain(points.iter().map(|point| point.3)));
        let label = |intensity, rate, text| Label { x: across.at(intensity), y: 100.0 - up.at(rate), text };

        let peak =
            |&(name, peak): &(_, f64)| (name, label(peak / roof.bytes, peak, quantity(peak, "FLOP/s")));
        let point = |&(number, entry, intensity, rate): &(usize, &'a Entry, f64, f64)| {
            let text = match intensity.is_finite() {
                true => format!("{} at {}", entry.flop_rate(), quantity(intensity, "FLOP/B")),
                false => format!("{}, with no bytes", entry.flop_rate()),
            };
            Point { number, entry, label: label(intensity, rate, text) }
        };
        let on_slope = peaks[0].1 / 5.0;
        Self {
            across: across.ticks(|at| at),
            up: up.ticks(|at| 100.0 - at),
            foot: 100.0 - up.at(foot),
            bandwidth: label(on_slope / roof.bytes, on_slope, quantity(roof.bytes, "B/s")),
            peaks: peaks.iter().map(peak).collect(),
            points: points.iter().map(point).collect(),
        }
    }
}

/// It is logarithmic, and has the exponents of its ends.
struct Axis {
    low: f64,
    high: f64,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>) -> Self {
        let exponents = values.map(f64::log10).filter(|exponent| exponent.is_finite());
        let (low, high) = exponents.fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(it), high.max(it)));
        // Two decades always have two ticks.
        let low = low.min(high - 2.0);
        let margin = 0.08 * (high - low);
        Self { low: low - margin, high: high + margin }
    }

    /// An infinite value is at the end.
    fn at(&self, value: f64) -> f64 {
        (100.0 * (value.log10() - self.low) / (self.high - self.low)).clamp(0.0, 100.0)
    }

    fn ticks(&self, place: impl Fn(f64) -> f64) -> Vec<Tick> {
        let (first, last) = (self.low.ceil() as i32, self.high.floor() as i32);
        let tick = |exponent| Tick { at: place(self.at(10f64.powi(exponent))), text: power_of_ten(exponent) };
        (first..=last).step_by(((last - first).max(0) / MOST_TICKS + 1) as usize).map(tick).collect()
    }
}
