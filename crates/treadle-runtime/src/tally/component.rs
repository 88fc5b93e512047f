//! The `kernel` component of event sets.

use std::collections::BTreeMap;

use treadle_counters::{Component, Error, Event, Kind, Line, Listing, Reading, Request, Session, Value};

use super::{Count, Counts, Mode, Tally};

pub(crate) struct KernelComponent;

#[derive(Clone, Copy)]
enum Measure {
    Total(Count),
    LaneUse,
}

struct Counting {
    measures: Vec<Measure>,
    tally: Tally,
}

impl Measure {
    fn all() -> impl Iterator<Item = Self> {
        Count::ALL.into_iter().map(Self::Total).chain([Self::LaneUse])
    }

    fn of(request: Request) -> Result<Vec<Self>, Error> {
        let find = |name: &String| {
            let found = Self::all().find(|measure| measure.name() == name);
            found.ok_or_else(|| Error::UnknownEvent(format!("kernel:{name}")))
        };
        request.names.iter().map(find).collect()
    }

    fn name(self) -> &'static str {
        if let Self::Total(count) = self { count.name() } else { "lane_use" }
    }

    fn event(self) -> Event {
        let (description, kind) = match self {
            Self::Total(count) => (count.description(), Kind::Total),
            Self::LaneUse => ("active_lanes over lanes, since the event set started", Kind::Level),
        };
        let unit = if self.name().contains("bytes") { "bytes" } else { "" };
        Event { name: self.name().into(), description: description.into(), unit: unit.into(), kind }
    }

    fn mode(self) -> Mode {
        match self {
            Self::LaneUse | Self::Total(Count::ActiveLanes | Count::Lanes) => Mode::Lanes,
            Self::Total(_) => Mode::Work,
        }
    }

    fn value(self, counts: &Counts) -> Value {
        match self {
            Self::Total(count) => counts[count].cast_signed().into(),
            Self::LaneUse => counts.lane_use().unwrap_or_default().into(),
        }
    }
}

impl Component for KernelComponent {
    fn name(&self) -> &'static str {
        "kernel"
    }

    fn list(&self) -> Result<Vec<Listing>, Error> {
        Ok(Measure::all().map(|measure| Listing { event: measure.event(), reason: None }).collect())
    }

    fn check(&self, request: Request) -> Result<Vec<Event>, Error> {
        Ok(Measure::of(request)?.into_iter().map(Measure::event).collect())
    }

    fn start(&self, request: Request) -> Result<Box<dyn Session>, Error> {
        let measures = Measure::of(request)?;
        let mode = measures.iter().map(|measure| measure.mode()).fold(Mode::Work, Mode::max);
        Ok(Box::new(Counting { measures, tally: Tally::start(mode) }))
    }
}

impl Session for Counting {
    fn read(&mut self, readings: &mut [Reading]) -> Result<(), Error> {
        let total = self.tally.total().map_err(lost)?;
        readings.iter_mut().zip(&self.measures).for_each(|(reading, it)| *reading = it.value(&total).into());
        Ok(())
    }

    fn lines(&mut self) -> Result<Vec<Line>, Error> {
        let (mut merged, mut lines) = (BTreeMap::<_, Counts>::new(), Vec::new());
        for record in self.tally.records().map_err(lost)? {
            for (line, counts) in record.lines {
                *merged.entry((record.kernel.clone(), line)).or_default() += counts;
            }
        }
        for ((kernel, (file, line)), counts) in merged {
            for measure in &self.measures {
                let (event, value) = (measure.name().into(), measure.value(&counts));
                if value.as_float() != 0.0 {
                    lines.push(Line {
                        event,
                        kernel: kernel.to_string(),
                        file: file.to_string(),
                        line,
                        value,
                    });
                }
            }
        }
        Ok(lines)
    }
}

/// For a device that fails before it has given its counts.
fn lost(error: crate::Error) -> Error {
    match error {
        crate::Error::Driver { call, code, words } => Error::Call { call, code: code.into(), words },
        other => Error::Unavailable { what: "kernel".into(), reason: other.to_string() },
    }
}
