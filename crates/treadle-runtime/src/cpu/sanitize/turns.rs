//! Groups that wait for each other have a thread each. Here one runs at a time, in a fixed order.

use std::sync::{Condvar, Mutex};

use crate::handles::lock;

pub(in crate::cpu) struct Turns {
    state: Mutex<State>,
    /// For each group.
    called: Vec<Condvar>,
}

struct State {
    current: usize,
    groups: Vec<Standing>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Ready,
    AtBarrier,
    Ended,
}

impl Turns {
    pub(in crate::cpu) fn new(count: usize) -> Self {
        let state = Mutex::new(State { current: 0, groups: vec![Standing::Ready; count] });
        Self { state, called: (0..count).map(|_| Condvar::new()).collect() }
    }

    pub(in crate::cpu) fn wait(&self, group: usize) {
        drop(self.called[group].wait_while(lock(&self.state), |state| state.current != group));
    }

    /// Lets the others run, since this group may be spinning on one of them.
    pub(in crate::cpu) fn step_aside(&self, group: usize) {
        self.pass(group, Standing::Ready);
        self.wait(group);
    }

    pub(in crate::cpu) fn meet(&self, group: usize) {
        self.pass(group, Standing::AtBarrier);
        self.wait(group);
    }

    /// It is also for a group that could not start.
    pub(in crate::cpu) fn end(&self, group: usize) {
        self.pass(group, Standing::Ended);
    }

    fn pass(&self, group: usize, standing: Standing) {
        let mut state = lock(&self.state);
        state.groups[group] = standing;
        if state.current != group {
            return;
        }
        let (count, mut first) = (state.groups.len(), group + 1);
        if !state.groups.contains(&Standing::Ready) {
            state
                .groups
                .iter_mut()
                .filter(|it| **it == Standing::AtBarrier)
                .for_each(|it| *it = Standing::Ready);
            first = 0;
        }
        if let Some(next) = (first..count).chain(0..first).find(|&it| state.groups[it] == Standing::Ready) {
            state.current = next;
            self.called[next].notify_one();
        }
    }
}
