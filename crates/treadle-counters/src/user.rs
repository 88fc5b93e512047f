//! The `user` component: a program's own events.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

use crate::process::List;
use crate::{Component, Error, Event, Kind, Listing, Reading, Request, Session, Value};

static COUNTERS: List<Counter> = List::new();

/// Makes the event `user:name` for the rest of the process. Defining it again gives the same counter.
pub fn define(mut event: Event) -> Result<&'static Counter, Error> {
    event.name = event.name.strip_prefix("user:").unwrap_or(&event.name).into();
    let name = &event.name;
    // `PAPI_EVENTS` could not name it otherwise.
    if name.is_empty()
        || name.starts_with(':')
        || name.contains(|c: char| c.is_whitespace() || ",=".contains(c))
    {
        let rule = "it must have no blank, comma or equals sign, and must not start with a colon";
        return Err(Error::Invalid(format!("{name:?} cannot name an event: {rule}")));
    }
    let make = || Counter { event: event.clone(), integers: 0.into(), floats: 0.into() };
    let counter = COUNTERS.find_or_add(|counter| counter.event.name == *name, make);
    if counter.event.kind != event.kind {
        let kind = if counter.event.kind == Kind::Level { "level" } else { "total" };
        return Err(Error::Conflict(format!("user:{name} is already defined, as a {kind}")));
    }
    Ok(counter)
}

/// Any thread may change it. Its value is the sum of two parts, so that integers stay exact with no lock.
#[derive(Debug)]
pub struct Counter {
    event: Event,
    integers: AtomicI64,
    floats: AtomicU64,
}

impl Counter {
    pub fn event(&self) -> &Event {
        &self.event
    }

    pub fn add(&self, amount: impl Into<Value>) {
        match amount.into() {
            Value::Integer(amount) => _ = self.integers.fetch_add(amount, Relaxed),
            Value::Float(amount) => {
                _ = self.floats.update(Relaxed, Relaxed, |bits| (f64::from_bits(bits) + amount).to_bits());
            }
        }
    }

    pub fn set(&self, value: impl Into<Value>) {
        let (integers, floats) = match value.into() {
            Value::Integer(value) => (value, 0.0),
            Value::Float(value) => (0, value),
        };
        self.integers.store(integers, Relaxed);
        self.floats.store(floats.to_bits(), Relaxed);
    }

    pub fn value(&self) -> Value {
        let integers = Value::Integer(self.integers.load(Relaxed));
        match self.floats.load(Relaxed) {
            0 => integers,
            bits => integers + f64::from_bits(bits).into(),
        }
    }
}

pub(crate) struct User;

impl Component for User {
    fn name(&self) -> &'static str {
        "user"
    }

    fn list(&self) -> Result<Vec<Listing>, Error> {
        Ok(COUNTERS.iter().map(|counter| Listing { event: counter.event.clone(), reason: None }).collect())
    }

    fn check(&self, request: Request) -> Result<Vec<Event>, Error> {
        request.names.iter().map(|name| Ok(find(name)?.event.clone())).collect()
    }

    fn start(&self, request: Request) -> Result<Box<dyn Session>, Error> {
        let started = request.names.iter().map(|name| find(name).map(|counter| (counter, counter.value())));
        Ok(Box::new(Started(started.collect::<Result<_, _>>()?)))
    }

    fn may_wait(&self) -> bool {
        false
    }
}

fn find(name: &str) -> Result<&'static Counter, Error> {
    let found = COUNTERS.iter().find(|counter| counter.event.name == name);
    found.ok_or_else(|| Error::UnknownEvent(format!("user:{name}")))
}

/// Each counter, with its value at the start.
struct Started(Vec<(&'static Counter, Value)>);

impl Session for Started {
    fn read(&mut self, readings: &mut [Reading]) -> Result<(), Error> {
        for (reading, &(counter, first)) in readings.iter_mut().zip(&self.0) {
            let now = counter.value();
            *reading = if counter.event.kind == Kind::Total { now - first } else { now }.into();
        }
        Ok(())
    }

    fn abandon(self: Box<Self>) {}
}
