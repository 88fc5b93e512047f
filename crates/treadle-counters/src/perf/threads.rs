//! A running set's groups on all of its threads.
//!
//! Each thread costs a system call to read, so a worker that has been seen to sleep is not read again until
//! it has had another job, or the set stops.

use std::sync::{Arc, Mutex};

use super::group::{Group, Sum};
use super::plan::{Plan, failed};
use crate::process::lock;
use crate::workers::{Watcher, Worker, this_thread, wakings, watch};
use crate::{Error, Reading, Session};

pub(super) fn start(plan: Plan) -> Result<Box<dyn Session>, Error> {
    let thread = this_thread();
    let own = plan.open(thread, false)?;
    let workers = vec![Sum::default(); plan.events.len()];
    let state = Mutex::new(State { helpers: Vec::new(), departed: workers.clone(), failure: None });
    let shared = Arc::new(Shared { plan, thread, state });
    let mut counting = Box::new(Counting { own, workers, all_asleep_at: None, shared });
    watch(&counting.shared);
    // This finds any failure so far, and reading's own page faults come before the counting.
    counting.read(&mut vec![Reading::default(); counting.shared.plan.events.len()])?;
    enable(&counting.own)?;
    Ok(counting)
}

struct Counting {
    own: Vec<Group>,
    /// Of all the other threads, when they were last read.
    workers: Vec<Sum>,
    /// The [`wakings`] at which that sum was found to be final.
    all_asleep_at: Option<u64>,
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
    departed: Vec<Sum>,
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
        if self.all_asleep_at != Some(wakings()) {
            self.read_workers()?;
        }
        for ((reading, own), &workers) in
            readings.iter_mut().zip(self.shared.plan.sums(&self.own)).zip(&self.workers)
        {
            *reading = (own + workers).into();
        }
        Ok(())
    }

    fn stop(mut self: Box<Self>, readings: &mut [Reading]) -> Result<(), Error> {
        lock(&self.shared.state).helpers.iter_mut().for_each(|helper| helper.asleep_in = None);
        self.all_asleep_at = None;
        self.read(readings)
    }

    /// Dropping takes no lock, and in a child only closes descriptors.
    fn abandon(self: Box<Self>) {}
}

impl Counting {
    #[inline(never)]
    fn read_workers(&mut self) -> Result<(), Error> {
        let now = wakings();
        let mut state = lock(&self.shared.state);
        if let Some(failure) = &state.failure {
            return Err(failure.clone());
        }
        self.workers.copy_from_slice(&state.departed);
        for helper in &mut state.helpers {
            let rest = helper.worker.rest();
            if rest.is_none() || rest != helper.asleep_in {
                let before = helper.groups[0].times();
                refresh(&mut helper.groups)?;
                helper.asleep_in = rest.filter(|_| helper.groups[0].times() == before);
            }
            self.shared.add(&helper.groups, &mut self.workers);
        }
        self.all_asleep_at = state.helpers.iter().all(|helper| helper.asleep_in.is_some()).then_some(now);
        Ok(())
    }
}

impl Watcher for Shared {
    fn arrive(&self, worker: &Arc<Worker>) {
        if worker.thread != self.thread {
            let opened =
                self.plan.open(worker.thread, true).and_then(|groups| enable(&groups).map(|()| groups));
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
    fn add(&self, groups: &[Group], sums: &mut [Sum]) {
        sums.iter_mut().zip(self.plan.sums(groups)).for_each(|(sum, more)| *sum = *sum + more);
    }
}

fn enable(groups: &[Group]) -> Result<(), Error> {
    groups.iter().try_for_each(Group::enable).map_err(|error| failed("PERF_EVENT_IOC_ENABLE", &error))
}

#[inline(always)]
fn refresh(groups: &mut [Group]) -> Result<(), Error> {
    for group in groups {
        group.refresh().map_err(|error| failed("read of a perf event", &error))?;
    }
    Ok(())
}
