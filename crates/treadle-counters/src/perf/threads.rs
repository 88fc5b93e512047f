//! A running set's groups on all of its threads.
//!
//! Each thread costs a system call to read, so a worker that has been seen to sleep is not read again until
//! it has had another job, or the set stops.

use std::sync::{Arc, Mutex};

use super::group::Group;
use super::plan::{Plan, failed};
use crate::process::lock;
use crate::workers::{Watcher, Worker, this_thread, watch};
use crate::{Error, Reading, Session, Value};

pub(super) fn start(plan: Plan) -> Result<Box<dyn Session>, Error> {
    let thread = this_thread();
    let own = plan.open(thread)?;
    let departed = vec![Reading::default(); plan.events.len()];
    let state = Mutex::new(State { helpers: Vec::new(), departed, failure: None });
    let mut counting = Box::new(Counting { own, shared: Arc::new(Shared { plan, thread, state }) });
    watch(&counting.shared);
    // This finds any failure so far, and reading's own page faults come before the counting.
    counting.read(&mut vec![Reading::default(); counting.shared.plan.events.len()])?;
    enable(&counting.own)?;
    Ok(counting)
}

struct Counting {
    own: Vec<Group>,
    shared: Arc<Shared>,
}

struct Shared {
    plan: Plan,
    /// The one that started the set.
    thread: libc::pid_t,
    state: Mutex<State>,
}

struct State {
    helpers: Vec<Helper>,
    /// The sum of the workers that have ended.
    departed: Vec<Reading>,
    /// Why a worker went uncounted, which makes every later reading wrong.
    failure: Option<Error>,
}

struct Helper {
    worker: Arc<Worker>,
    groups: Vec<Group>,
    /// The [`Worker::rest`] in which it was seen to sleep.
    asleep_in: Option<u64>,
}

impl Session for Counting {
    fn read(&mut self, readings: &mut [Reading]) -> Result<(), Error> {
        refresh(&mut self.own)?;
        let mut state = lock(&self.shared.state);
        if let Some(failure) = &state.failure {
            return Err(failure.clone());
        }
        readings.copy_from_slice(&state.departed);
        self.shared.add(&self.own, readings);
        for helper in &mut state.helpers {
            let rest = helper.worker.rest();
            if rest.is_none() || rest != helper.asleep_in {
                let before = helper.groups[0].times();
                refresh(&mut helper.groups)?;
                helper.asleep_in = rest.filter(|_| helper.groups[0].times() == before);
            }
            self.shared.add(&helper.groups, readings);
        }
        Ok(())
    }

    fn stop(mut self: Box<Self>, readings: &mut [Reading]) -> Result<(), Error> {
        lock(&self.shared.state).helpers.iter_mut().for_each(|helper| helper.asleep_in = None);
        self.read(readings)
    }

    /// Dropping takes no lock, and in a child only closes descriptors.
    fn abandon(self: Box<Self>) {}
}

impl Watcher for Shared {
    fn arrive(&self, worker: &Arc<Worker>) {
        if worker.thread != self.thread {
            let opened = self.plan.open(worker.thread).and_then(|groups| enable(&groups).map(|()| groups));
            let mut state = lock(&self.state);
            match opened {
                Ok(groups) => state.helpers.push(Helper { worker: worker.clone(), groups, asleep_in: None }),
                Err(error) => state.failure = Some(error),
            }
        }
    }

    fn depart(&self, worker: &Worker) {
        let state = &mut *lock(&self.state);
        for mut helper in state.helpers.extract_if(.., |helper| helper.worker.thread == worker.thread) {
            match refresh(&mut helper.groups) {
                Ok(()) => self.add(&helper.groups, &mut state.departed),
                Err(error) => state.failure = Some(error),
            }
        }
    }
}

impl Shared {
    #[inline]
    fn add(&self, groups: &[Group], sums: &mut [Reading]) {
        for (group, members) in groups.iter().zip(&self.plan.groups) {
            let (enabled, running) = group.times();
            for (&count, &index) in group.counts().iter().zip(members) {
                let sum = &mut sums[index];
                sum.value = sum.value + Value::Integer(count as i64);
                sum.enabled += enabled;
                sum.running += running;
            }
        }
    }
}

fn enable(groups: &[Group]) -> Result<(), Error> {
    groups.iter().try_for_each(Group::enable).map_err(|error| failed("PERF_EVENT_IOC_ENABLE", &error))
}

#[inline]
fn refresh(groups: &mut [Group]) -> Result<(), Error> {
    groups.iter_mut().try_for_each(Group::refresh).map_err(|error| failed("read of a perf event", &error))
}
