//! The counts of one tally, and the launches whose counts are still on their way.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use treadle_tally::Sheet;

use super::{Counts, Mode, Record};
use crate::handles::{Delivery, lock};
use crate::{Device, Error};

pub(super) struct Book {
    pub(super) process: u32,
    pub(super) mode: Mode,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) total: Counts,
    pub(super) records: Vec<Record>,
    positions: FxHashMap<(Arc<str>, Device), usize>,
    pending: VecDeque<Arc<Entry>>,
}

/// One launch.
pub(super) struct Entry {
    pub(super) kernel: Arc<str>,
    pub(super) device: Device,
    pub(super) is_replayed: bool,
    pub(super) sheet: Arc<Sheet>,
    pub(super) items: u64,
    pub(super) totals: Totals,
}

pub(super) enum Totals {
    /// A launch that has failed has none.
    Here(Vec<u64>),
    Coming(Delivery),
}

impl Totals {
    fn are_here(&self) -> Result<bool, Error> {
        if let Self::Coming(delivery) = self { delivery.has_arrived() } else { Ok(true) }
    }

    fn words(&self) -> Result<Vec<u64>, Error> {
        match self {
            Self::Here(words) => Ok(words.clone()),
            Self::Coming(delivery) => delivery.words(),
        }
    }
}

impl Book {
    pub(super) fn new(mode: Mode) -> Self {
        Self { process: std::process::id(), mode, ledger: Mutex::default() }
    }

    /// Also takes in what has arrived, so that a long run holds few buffers.
    pub(super) fn enter(&self, entry: Arc<Entry>) -> Result<(), Error> {
        let mut ledger = lock(&self.ledger);
        ledger.pending.push_back(entry);
        ledger.take_in()
    }

    /// Looks at the ledger when every launch so far is in it.
    pub(super) fn settle<T>(&self, look: impl FnOnce(&Ledger) -> T) -> Result<T, Error> {
        // No launch is held up by this wait.
        let pending = lock(&self.ledger).pending.clone();
        for entry in pending {
            if let Totals::Coming(delivery) = &entry.totals {
                delivery.block()?;
            }
        }
        let mut ledger = lock(&self.ledger);
        ledger.take_in()?;
        Ok(look(&ledger))
    }
}

impl Ledger {
    fn take_in(&mut self) -> Result<(), Error> {
        while let Some(entry) = self.pending.front().cloned()
            && entry.totals.are_here()?
        {
            let Entry { kernel, device, is_replayed, sheet, items, totals } = &*entry;
            let totals = totals.words()?;
            let position = *self.positions.entry((kernel.clone(), *device)).or_insert_with(|| {
                let (kernel, lines, sources) = (kernel.clone(), BTreeMap::new(), Vec::new());
                self.records.push(Record { kernel, device: *device, is_replayed: true, lines, sources });
                self.records.len() - 1
            });
            let record = &mut self.records[position];
            record.is_replayed &= is_replayed;
            for source in &sheet.sources {
                if !record.sources.contains(source) {
                    record.sources.push(source.clone());
                }
            }
            sheet.read(&totals, *items, |line, counts| {
                *record.lines.entry(line.clone()).or_default() += counts;
                self.total += counts;
            });
            self.pending.pop_front();
        }
        Ok(())
    }
}
