//! What a source of events must provide.
//!
//! A component only opens, reads and closes. The state rules, resetting, accumulating, scaling and `fork`
//! are the event set's business. Names here have no `component:` in front.

use crate::{Error, Value};

/// Making one must cost nothing: it loads what it needs when it is first asked something.
pub trait Component: Send + Sync {
    /// What comes before the colon in its events' names.
    fn name(&self) -> &'static str;

    /// Its events, each of which it has tried to open. An error says why it has none.
    fn list(&self) -> Result<Vec<Listing>, Error>;

    /// Describes each event, in order, if they really open together. It leaves nothing open.
    fn check(&self, request: Request) -> Result<Vec<Event>, Error>;

    /// Starts to count events that have passed [`Component::check`]. A failure leaves nothing open.
    fn start(&self, request: Request) -> Result<Box<dyn Session>, Error>;

    /// Whether a reading may wait for a device, so that a caller should first let go of its own locks.
    fn may_wait(&self) -> bool {
        true
    }
}

/// One component's part of an event set: at least one event, and none twice.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub names: &'a [String],
    /// Whether events that do not fit the hardware together may take turns.
    pub multiplex: bool,
}

/// Events that are being counted. Dropping it releases all that it holds, and ignores failures.
pub trait Session: Send {
    /// Writes a reading for each event, in the request's order. After a failure it may be called again.
    fn read(&mut self, readings: &mut [Reading]) -> Result<(), Error>;

    /// Takes the last readings and stops. It releases all that it holds even if it fails.
    fn stop(mut self: Box<Self>, readings: &mut [Reading]) -> Result<(), Error> {
        self.read(readings)
    }

    /// The counts since the start by line of source, if the component knows them.
    fn lines(&mut self) -> Result<Vec<Line>, Error> {
        Ok(Vec::new())
    }

    /// All that is ever called in the child of a `fork`, where vendors' libraries cannot be used.
    fn abandon(self: Box<Self>) {
        std::mem::forget(self);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub name: String,
    pub description: String,
    /// Such as `bytes`, `ns` or `mW`. Empty for a plain count.
    pub unit: String,
    pub kind: Kind,
}

impl Event {
    pub fn new(name: &str, description: &str, unit: &str, kind: Kind) -> Self {
        Self { name: name.into(), description: description.into(), unit: unit.into(), kind }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Adds up over time, so that two readings can be subtracted: flops, faults, energy.
    Total,
    /// Is reported as it is read: a temperature, memory in use, a ratio.
    Level,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub event: Event,
    /// Why it does not open, if it does not.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading {
    /// A total counts from the start of the session, and is not scaled.
    pub value: Value,
    /// For how long the event was wanted since the start, in any unit. Zero if it never takes turns.
    pub enabled: u64,
    /// For how much of that it was counted.
    pub running: u64,
}

impl<T: Into<Value>> From<T> for Reading {
    fn from(value: T) -> Self {
        Self { value: value.into(), enabled: 0, running: 0 }
    }
}

/// What one line of source added to one event.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub event: String,
    pub kernel: String,
    pub file: String,
    pub line: u32,
    pub value: Value,
}
