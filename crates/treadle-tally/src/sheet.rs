//! From the totals of a launch to counts by line.

use std::collections::BTreeMap;
use std::sync::Arc;

use treadle_ir::{Scope, Source};

use crate::frame::{Frame, Role};
use crate::lines::Lines;
use crate::pass::Cost;
use crate::{Count, Counts};

/// A file, and the number of a line in it.
pub type Line = (Arc<str>, u32);

/// What the counters of an instrumented kernel stand for.
pub struct Sheet {
    /// The text that its lines are in.
    pub sources: Vec<Source>,
    /// For each line, what a step of some counters adds to it.
    lines: BTreeMap<Line, Vec<(usize, Count, u64)>>,
    first_line: Line,
    entry: Frame,
    counter_count: usize,
}

impl Sheet {
    pub(crate) fn new(counters: Vec<Cost>, entry: Frame, places: &Lines) -> Self {
        let mut lines = BTreeMap::<_, Vec<_>>::new();
        for (counter, cost) in counters.iter().enumerate() {
            for (&(place, count), &amount) in cost {
                lines.entry(places.line(place)).or_default().push((counter, count, amount));
            }
        }
        let (sources, first_line) = (places.sources().cloned().collect(), places.line(places.first));
        Self { sources, lines, first_line, entry, counter_count: counters.len() }
    }

    pub fn total_count(&self) -> usize {
        2 * self.counter_count
    }

    /// For a launch of so many work-items, in groups of so many. One with no groups is one group.
    pub fn peak_count(&self, items: u64, group_items: u64) -> u64 {
        if !self.entry.role.has_lanes(self.entry.options) || items == 0 {
            return 0;
        }
        let warps = items / group_items * group_items.div_ceil(Scope::WARP_SIZE as u64);
        warps.saturating_mul(self.entry.count as u64)
    }

    /// Gives `add` the counts of a launch of so many work-items, which for a routine is one.
    ///
    /// If some did not end, it is unspecified what the others did, so only the launch itself counts.
    pub fn read(&self, totals: &[u64], items: u64, mut add: impl FnMut(&Line, Counts)) {
        let mut launch = Counts::default();
        match self.entry.role {
            Role::Serial => launch[Count::Calls] = 1,
            _ => (launch[Count::Launches], launch[Count::WorkItems]) = (1, items),
        }
        add(&self.first_line, launch);
        if totals.get(2 * self.entry.first) != Some(&items) {
            return;
        }
        for (line, terms) in &self.lines {
            let mut counts = Counts::default();
            let mut step = |count, steps: u64, amount| {
                counts[count] = steps.wrapping_mul(amount).wrapping_add(counts[count]);
            };
            for &(counter, count, amount) in terms {
                step(count, totals[2 * counter], amount);
                if count == Count::ActiveLanes {
                    step(Count::Lanes, totals[2 * counter + 1], amount * Scope::WARP_SIZE as u64);
                }
            }
            if counts != Counts::default() {
                add(line, counts);
            }
        }
    }
}
