//! The layout of PAPI 7.2's high-level output, in which every number is an integer in a string.

use std::io::{self, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::Record;
use crate::machine::{cpu_field, megahertz};
use crate::registry::resolve;
use crate::{Event, Kind};

pub(super) fn write(out: &mut dyn Write, events: &[Event], threads: &[Vec<Record>]) -> io::Result<()> {
    let (least, most) = (megahertz("min"), megahertz("max"));
    let mut serializer = serde_json::Serializer::pretty(&mut *out);
    let mut top = serializer.serialize_map(None)?;
    top.serialize_entry("papi_version", "7.2.0.0")?;
    top.serialize_entry("cpu_info", &cpu_field("model name").unwrap_or(std::env::consts::ARCH.into()))?;
    top.serialize_entry("max_cpu_rate_mhz", &most.to_string())?;
    top.serialize_entry("min_cpu_rate_mhz", &least.to_string())?;
    top.serialize_entry(
        "event_definitions",
        &Object(events.iter().map(|event| (&event.name, definition(event)))),
    )?;
    let threads = threads.iter().enumerate().filter(|(_, records)| !records.is_empty());
    let regions = threads.clone().map(|(number, records)| {
        let regions = records.iter().map(|record| (record.id, Object(fields(record, events, most))));
        (number, Object([("regions", Object(regions))].into_iter()))
    });
    top.serialize_entry("threads", &Object(regions))?;
    // PAPI's reader would take it for an event if it were inside the regions.
    if threads.clone().flat_map(|(_, records)| records).any(is_estimated) {
        let coverage = threads.map(|(number, records)| {
            let regions = records.iter().filter(|record| is_estimated(record)).map(|record| {
                let shares =
                    events.iter().zip(&record.counts).map(|(event, count)| (&event.name, count.coverage));
                (record.id, Object(shares))
            });
            (number, Object(regions))
        });
        top.serialize_entry("coverage", &Object(coverage))?;
    }
    top.end()?;
    writeln!(out)
}

/// Pairs that are written in order, as they are made.
#[derive(Clone)]
struct Object<I>(I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Object<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

fn definition(event: &Event) -> impl Serialize {
    let component = resolve(&event.name).map_or("", |(component, _)| component.name());
    // The reader sums the events of this component only.
    let component = if component == "perf" { "perf_event" } else { component };
    let kind = if event.kind == Kind::Level { "instant" } else { "delta" };
    Object([("component", component), ("type", kind)].into_iter())
}

fn fields<'a>(
    record: &'a Record,
    events: &'a [Event],
    rate: u64,
) -> impl Iterator<Item = (&'a str, String)> + Clone {
    let nanoseconds = record.time.as_nanos();
    let fixed = [
        ("name", record.name.clone()),
        ("parent_region_id", record.parent.map_or("-1".into(), |id| id.to_string())),
        ("cycles", (nanoseconds * u128::from(rate) / 1000).to_string()),
        ("real_time_nsec", nanoseconds.to_string()),
    ];
    let counts = events.iter().zip(&record.counts);
    fixed
        .into_iter()
        .chain(counts.map(|(event, count)| (event.name.as_str(), count.value.as_integer().to_string())))
}

fn is_estimated(record: &Record) -> bool {
    record.counts.iter().any(|count| count.coverage < 1.0)
}
