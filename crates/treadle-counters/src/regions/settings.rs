//! The environment variables of PAPI's high-level API.

use std::env;
use std::path::PathBuf;

use super::folder;
use crate::{Error, Event, EventSet, Kind};

pub(super) struct Settings {
    pub(super) is_on: bool,
    /// An event that is saved as an instant's value is a level here.
    pub(super) events: Vec<Event>,
    multiplex: bool,
    /// Whether the file is printed too.
    pub(super) reports: bool,
    pub(super) folder: PathBuf,
}

/// PAPI's reader knows the CPU's time by this spelling.
const DEFAULT_EVENTS: &str = "perf::TASK-CLOCK,PAPI_TOT_INS,PAPI_TOT_CYC";

impl Settings {
    /// As in PAPI, events that do not open are left out, and the defaults stand in if none is left.
    pub(super) fn from_environment() -> Result<(Self, Vec<Error>), Error> {
        let wanted =
            env::var_os("PAPI_EVENTS").unwrap_or_default().to_string_lossy().replace(char::is_whitespace, "");
        let mut settings = Self {
            is_on: wanted != "NONE",
            events: Vec::new(),
            multiplex: env::var_os("PAPI_MULTIPLEX").is_some(),
            reports: env::var_os("PAPI_REPORT").is_some(),
            folder: folder::choose()?,
        };
        if !settings.is_on {
            return Ok((settings, Vec::new()));
        }
        folder::set_aside_earlier_run(&settings.folder)?;
        let refusals = settings.choose_events(&wanted)?;
        if settings.events.is_empty() {
            settings.choose_events(DEFAULT_EVENTS)?;
        }
        Ok((settings, refusals))
    }

    pub(super) fn new_set(&self) -> Result<EventSet, Error> {
        let mut set = EventSet::default();
        if self.multiplex {
            set.multiplex()?;
        }
        set.add(&self.events.iter().map(|event| &event.name).collect::<Vec<_>>())?;
        Ok(set)
    }

    fn choose_events(&mut self, list: &str) -> Result<Vec<Error>, Error> {
        let (mut set, mut refusals) = (self.new_set()?, Vec::new());
        for item in list.split(',').filter(|item| !item.is_empty()) {
            let (name, kind) = match item.rsplit_once('=') {
                Some((name, "instant")) => (name, Some(Kind::Level)),
                Some((name, "delta")) => (name, Some(Kind::Total)),
                _ => (item, None),
            };
            match set.add(&[name]) {
                Ok(()) => self.events.extend(
                    set.events()
                        .last()
                        .map(|event| Event { kind: kind.unwrap_or(event.kind), ..event.clone() }),
                ),
                Err(error) => refusals.push(error),
            }
        }
        Ok(refusals)
    }
}
