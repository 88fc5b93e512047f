//! Watches the process, and then gathers what it did by name and device.

use std::collections::BTreeMap;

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
            entries.add_times(&spans);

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

    /// What the host does inside a device's launch or call, such as packing an array, counts for that device.
    fn add_times(&mut self, spans: &[Span]) {
        let mut outermost = BTreeMap::<u32, &Span>::new();
        for span in spans {
            let outer = outermost.entry(span.thread).or_insert(span);
            if outer.host.end <= span.host.start {
                *outer = span;
            }
            let in_loop = span.name.rsplit_once(", loop at line ");
            let in_loop = in_loop.and_then(|(function, line)| Some((function, line.parse().ok()?)));
            let name = in_loop.map_or(span.name, |(function, _)| function);
            let device = if outer.name == name { outer.device } else { span.device };
            self.named(name, device).add_time(span, in_loop.map(|(_, line)| line));
        }
    }
}

impl Entry {
    fn add_time(&mut self, span: &Span, loop_line: Option<u32>) {
        let on_device = span.on_device.as_ref().map_or(0, |time| time.end.saturating_sub(time.start));
        match span.kind {
            Kind::Compile => self.times.compile += span.own,
            Kind::Copy => {
                self.times.copy += on_device;
                self.calls += u64::from(span.name.is_empty());
            }
            Kind::Launch => {
                self.times.run += on_device;
                match loop_line {
                    Some(line) => *self.loops.entry(line).or_default() += on_device,
                    None => self.calls += 1,
                }
            }
            Kind::Call => {
                self.times.run += span.own;
                self.calls += 1;
            }
            Kind::Run => {}
        }
    }
}
