//! The `perf` component: Linux's events, on the thread that starts a set and on every worker.

mod events;
mod group;
mod plan;
mod threads;

use plan::Plan;

use crate::workers::this_thread;
use crate::{Component, Error, Event, Kind, Listing, Request, Session};

pub(crate) struct Perf;

impl Component for Perf {
    fn name(&self) -> &'static str {
        "perf"
    }

    fn list(&self) -> Result<Vec<Listing>, Error> {
        let list = |name: String| {
            let opened = self.check(Request { names: std::slice::from_ref(&name), multiplex: false });
            let event =
                events::find(&name).map_or_else(|_| Event::new(&name, "", "", Kind::Total), |found| found.0);
            Listing { event, reason: opened.err().map(Error::into_reason) }
        };
        Ok(events::names().map(list).collect())
    }

    fn check(&self, request: Request) -> Result<Vec<Event>, Error> {
        let plan = Plan::new(request)?;
        plan.open(this_thread(), false)?;
        Ok(plan.events)
    }

    fn start(&self, request: Request) -> Result<Box<dyn Session>, Error> {
        threads::start(Plan::new(request)?)
    }

    fn may_wait(&self) -> bool {
        false
    }
}
