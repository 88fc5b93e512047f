//! Watches the process, and then gathers what it did by name and device.

use treadle_jit::{Error, Review, Reviewed};
use treadle_runtime::tally::{Mode, Record, Tally};
use treadle_runtime::trace::{self, Kind, Span};
use treadle_runtime::{Caller, Device};

use crate::Profile;
use crate::profile::Entry;
use crate::roof::Roof;
use crate::source::add_functions;

/// While it lives, each launch and call is first counted on copies, and then runs plain and is timed.
pub struct Recording {
    tally: Tally,
    review: Review,
}

impl Recording {
    pub fn start() -> Self {
        trace::start();
        Self { review: Review::start(), tally: Tally::start(Mode::Replay) }
    }

    /// Waits for the devices, and measures those that were used. It takes about a second for each.
    pub fn finish(self, caller: &dyn Caller) -> Result<Profile, Error> {
        let Self { tally, review } = self;
        let (spans, records) = (trace::take()?, tally.records()?);
        drop(tally);
        trace::apart(|| {
            let mut entries = Entries::default();
            let reviews = review.finish();
            records.into_iter().for_each(|record| entries.add_record(record, &reviews));
            spans.iter().for_each(|span| entries.add_time(span));

            let Entries(mut entries) = entries;
            entries.sort_by_key(|entry| std::cmp::Reverse((entry.times.run, entry.times.total())));
            let mut roofs = Vec::new();
            for &Entry { device, .. } in entries.iter().filter(|entry| entry.times.run > 0) {
                if roofs.iter().all(|(known, _)| *known != device) {
                    roofs.push((device, Roof::measure(device, caller).map_err(|error| error.to_string())));
                }
            }
            Ok(Profile { entries, roofs })
        })
    }
}

#[derive(Default)]
struct Entries(Vec<Entry>);

impl Entries {
    fn named(&mut self, name: &str, device: Device) -> &mut Entry {
        let found = self.0.iter().position(|entry| entry.device == device && entry.name == name);
        let position = found.unwrap_or_else(|| {
            self.0.push(Entry::new(name, device));
            self.0.len() - 1
        });
        &mut self.0[position]
    }

    fn add_record(&mut self, record: Record, reviews: &[Reviewed]) {
        let entry = self.named(&record.kernel, record.device);
        entry.total = record.total();
        entry.is_slowed = !record.is_replayed;
        entry.lines = record.lines;
        for Reviewed { device, kernel, report } in reviews {
            if *device == record.device && kernel.name() == &*record.kernel {
                add_functions(&mut entry.text, kernel, &record.sources);
                entry.reports.push(report.as_ref().cloned().map_err(ToString::to_string));
            }
        }
    }

    fn add_time(&mut self, span: &Span) {
        let in_loop = span.name.rsplit_once(", loop at line ");
        let in_loop = in_loop.and_then(|(function, line)| Some((function, line.parse().ok()?)));
        let entry = self.named(in_loop.map_or(span.name, |(function, _)| function), span.device);
        let on_device = span.on_device.as_ref().map_or(0, |time| time.end.saturating_sub(time.start));
        match span.kind {
            Kind::Compile => entry.times.compile += span.own,
            Kind::Copy => {
                entry.times.copy += on_device;
                entry.calls += u64::from(span.name.is_empty());
            }
            Kind::Launch => {
                entry.times.run += on_device;
                match in_loop {
                    Some((_, line)) => *entry.loops.entry(line).or_default() += on_device,
                    None => entry.calls += 1,
                }
            }
            Kind::Call => {
                entry.times.run += span.own;
                entry.calls += 1;
            }
            Kind::Run => {}
        }
    }
}
