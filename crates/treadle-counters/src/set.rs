//! Events that are counted together, under PAPI's rules of state.

use std::sync::Arc;

use crate::registry::{components, resolve};
use crate::running::{Claim, Running};
use crate::{Component, Count, Error, Event, Kind, Line, Reading, Request, Value};

/// A set is stopped or running. Only a stopped one can be changed or started, and it holds no resource.
/// Results are in the order in which the events were added. A call that fails changes nothing, but for
/// [`EventSet::stop`].
#[derive(Default)]
pub struct EventSet {
    members: Vec<Member>,
    multiplex: bool,
    running: Option<Running>,
    readings: Vec<Reading>,
    /// The readings at the last reset.
    origins: Vec<Reading>,
    counts: Vec<Count>,
    lines: Vec<Line>,
    /// Why the last stop left no counts.
    failure: Option<Error>,
}

#[derive(Clone)]
struct Member {
    /// With its name as it was given.
    event: Event,
    component: &'static dyn Component,
    /// Its name within the component.
    name: String,
    /// Where its reading is.
    place: usize,
}

impl Member {
    fn is(&self, component: &dyn Component, name: &str) -> bool {
        self.component.name() == component.name() && self.name == name
    }
}

impl EventSet {
    /// Adds all of the events, if they really open together with those that are there, or else none.
    pub fn add(&mut self, names: &[impl AsRef<str>]) -> Result<(), Error> {
        self.require_stopped("add to")?;
        let mut members = self.members.clone();
        for given in names.iter().map(AsRef::as_ref) {
            let (component, name) = resolve(given)?;
            if members.iter().any(|member| member.is(component, name)) {
                return Err(Error::Conflict(format!("{given} is already in the event set")));
            }
            let event = Event::new(given, "", "", Kind::Total);
            members.push(Member { event, component, name: name.into(), place: 0 });
        }
        for (component, names) in by_component(&members) {
            let is_own = |member: &Member| member.component.name() == component.name();
            if members[self.members.len()..].iter().any(is_own) {
                let events = component.check(Request { names: &names, multiplex: self.multiplex })?;
                for (member, event) in members.iter_mut().filter(|member| is_own(member)).zip(events) {
                    member.event = Event { name: std::mem::take(&mut member.event.name), ..event };
                }
            }
        }
        self.arrange(members);
        Ok(())
    }

    pub fn remove(&mut self, name: &str) -> Result<(), Error> {
        self.require_stopped("remove from")?;
        let (component, own_name) = resolve(name)?;
        let mut members = self.members.clone();
        members.retain(|member| !member.is(component, own_name));
        if members.len() == self.members.len() {
            return Err(Error::Invalid(format!("{name} is not in the event set")));
        }
        self.arrange(members);
        Ok(())
    }

    /// Lets the events take turns on the hardware's counters, so that more of them can be added.
    pub fn multiplex(&mut self) -> Result<(), Error> {
        self.require_stopped("multiplex")?;
        self.multiplex = true;
        Ok(())
    }

    /// Starts from zero. As in PAPI, a thread runs one set of each component at a time.
    pub fn start(&mut self) -> Result<(), Error> {
        self.require_stopped("start")?;
        self.begin(Some(Claim::new(self.members.iter().map(|member| member.component.name()).collect())?))
    }

    /// Starts from zero, whatever else the thread runs, and keeps no other set from starting.
    pub fn start_alongside(&mut self) -> Result<(), Error> {
        self.require_stopped("start")?;
        self.begin(None)
    }

    /// The counts since the start or the last reset. A stopped set gives those that it stopped with.
    #[inline]
    pub fn read(&mut self) -> Result<&[Count], Error> {
        self.refresh()?;
        for (count, Member { event, place, .. }) in self.counts.iter_mut().zip(&self.members) {
            *count = Count::between(event.kind, self.origins[*place], self.readings[*place]);
        }
        Ok(&self.counts)
    }

    /// Adds the counts to `totals` and resets, losing nothing in between. A level replaces its total.
    pub fn accum(&mut self, totals: &mut [Value]) -> Result<(), Error> {
        if totals.len() != self.members.len() {
            return Err(Error::Invalid(format!("{} totals for {} events", totals.len(), self.members.len())));
        }
        self.read()?;
        for ((total, count), member) in totals.iter_mut().zip(&self.counts).zip(&self.members) {
            *total = if member.event.kind == Kind::Total { *total + count.value } else { count.value };
        }
        self.origins.copy_from_slice(&self.readings);
        Ok(())
    }

    pub fn reset(&mut self) -> Result<(), Error> {
        if !self.is_running() {
            self.clear();
        }
        self.refresh()?;
        self.origins.copy_from_slice(&self.readings);
        Ok(())
    }

    /// The set is stopped even if a component fails. Reading it then fails in the same way.
    pub fn stop(&mut self) -> Result<&[Count], Error> {
        match self.running.take().ok_or(Error::NotRunning("stop"))?.stop(&mut self.readings) {
            Ok(lines) => self.lines = lines,
            Err(error) => self.failure = Some(error),
        }
        self.read()
    }

    /// The counts by line of source since the start, of the events whose component knows them.
    pub fn lines(&mut self) -> Result<Vec<Line>, Error> {
        match &mut self.running {
            Some(running) => running.lines(),
            None => self.failure.clone().map_or_else(|| Ok(self.lines.clone()), Err),
        }
    }

    /// What the last read, accumulation or stop found.
    pub fn last_counts(&self) -> &[Count] {
        &self.counts
    }

    /// Named as they were added.
    pub fn events(&self) -> impl ExactSizeIterator<Item = &Event> {
        self.members.iter().map(|member| &member.event)
    }

    pub fn is_running(&self) -> bool {
        self.running.as_ref().is_some_and(|running| !running.is_inherited())
    }

    /// See [`Component::may_wait`].
    pub fn may_wait(&self) -> bool {
        self.members.iter().any(|member| member.component.may_wait())
    }

    /// The readings as the components give them.
    pub(crate) fn readings(&mut self) -> Result<impl Iterator<Item = Reading>, Error> {
        self.refresh()?;
        Ok(self.members.iter().map(|member| self.readings[member.place]))
    }

    #[inline(always)]
    fn refresh(&mut self) -> Result<(), Error> {
        match &mut self.running {
            Some(running) => running.read(&mut self.readings),
            None => self.failure.clone().map_or(Ok(()), Err),
        }
    }

    fn begin(&mut self, claim: Option<Arc<Claim>>) -> Result<(), Error> {
        if self.members.is_empty() {
            return Err(Error::Invalid("cannot start an event set that has no events".into()));
        }
        let (parts, multiplex) = (by_component(&self.members), self.multiplex);
        let requests: Vec<_> =
            parts.iter().map(|(component, names)| (*component, Request { names, multiplex })).collect();
        let running = Running::start(&requests, claim)?;
        self.clear();
        self.running = Some(running);
        Ok(())
    }

    fn require_stopped(&self, action: &'static str) -> Result<(), Error> {
        if self.is_running() { Err(Error::Running(action)) } else { Ok(()) }
    }

    fn arrange(&mut self, members: Vec<Member>) {
        self.members = members;
        let mut places = 0..;
        for component in components() {
            let own = self.members.iter_mut().filter(|member| member.component.name() == component.name());
            own.zip(&mut places).for_each(|(member, place)| member.place = place);
        }
        self.readings.resize(self.members.len(), Reading::default());
        self.origins.resize(self.members.len(), Reading::default());
        self.counts.resize(self.members.len(), Count::default());
        self.clear();
    }

    fn clear(&mut self) {
        self.readings.fill(Reading::default());
        self.origins.fill(Reading::default());
        self.counts.fill(Count::default());
        (self.running, self.failure, self.lines) = (None, None, Vec::new());
    }
}

/// The components that have members, in the registry's order, with their members' names.
fn by_component(members: &[Member]) -> Vec<(&'static dyn Component, Vec<String>)> {
    let part = |component: &'static dyn Component| {
        let own = members.iter().filter(|member| member.component.name() == component.name());
        (component, own.map(|member| member.name.clone()).collect::<Vec<_>>())
    };
    components().map(part).filter(|(_, names)| !names.is_empty()).collect()
}
