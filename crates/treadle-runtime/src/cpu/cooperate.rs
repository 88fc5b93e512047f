//! A launch with a barrier of the whole grid. Each group needs a stack of its own to wait on, so each gets
//! a thread.
#![expect(unsafe_code, reason = "calls into generated code")]

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Condvar, Mutex, PoisonError};

use treadle_simd::Gang;

use super::plan::Plan;
use super::sanitize::Turns;
use super::tile::Chunks;
use super::version::Origin;
use super::worker::{Hooks, Outcome, Worker};
use crate::adapter::ATTENTION;
use crate::handles::lock;
use crate::{Caller, Error, Launch};

/// # Safety
/// As for [`Worker::run_chunk`], until this returns.
pub(super) unsafe fn cooperate(
    origin: &Origin,
    plan: &Plan,
    launch: Launch<'_>,
    caller: &dyn Caller,
) -> Result<(), Error> {
    let groups = Chunks::new(plan.whole, Gang::new(1, 0), 0, 1);
    let outcome = &Outcome::default();
    let barrier = &Barrier {
        state: Mutex::new(State { running: groups.count(), waiting: 0, round: 0 }),
        changed: Condvar::new(),
    };
    let turns = origin.settings.judged_from.map(|_| Turns::new(groups.count() as usize));
    let turns = turns.as_ref();
    let leave = |number| {
        turns.inspect(|turns| turns.end(number as usize));
        barrier.leave();
    };
    let run = |number| {
        let on_barrier = &|| {
            turns.map_or_else(|| barrier.wait(), |turns| turns.meet(number as usize));
            !outcome.has_stopped.load(SeqCst)
        };
        let on_poll = &mut || turns.map_or((), |turns| turns.step_aside(number as usize));
        turns.inspect(|turns| turns.wait(number as usize));
        // SAFETY: passed on to our caller, as the scope outlasts this thread.
        unsafe {
            Worker::new(origin, outcome, launch).run_chunk(
                plan,
                groups.get(number),
                &mut Hooks { on_poll, on_barrier },
            )
        };
        leave(number);
    };
    caller.block_on(&mut || {
        std::thread::scope(|scope| {
            for number in 0..groups.count() {
                let help = move || treadle_counters::as_worker(|| run(number));
                if let Err(error) = std::thread::Builder::new().spawn_scoped(scope, help) {
                    outcome.stop(Error::Exhausted(format!("cannot start a thread for each group: {error}")));
                    leave(number);
                }
            }
            while !barrier.has_emptied() {
                outcome.attend(caller);
            }
        });
    });
    outcome.finish(caller)
}

/// A barrier that does not wait for those who have ended.
struct Barrier {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    running: u64,
    waiting: u64,
    round: u64,
}

impl Barrier {
    fn release_if_full(&self, state: &mut State) {
        if state.waiting == state.running {
            (state.waiting, state.round) = (0, state.round + 1);
            self.changed.notify_all();
        }
    }

    fn wait(&self) {
        let mut state = lock(&self.state);
        let round = state.round;
        state.waiting += 1;
        self.release_if_full(&mut state);
        drop(self.changed.wait_while(state, |state| state.round == round));
    }

    fn leave(&self) {
        let mut state = lock(&self.state);
        state.running -= 1;
        self.release_if_full(&mut state);
    }

    /// Waits a moment for all to end.
    fn has_emptied(&self) -> bool {
        let waited = self.changed.wait_timeout_while(lock(&self.state), ATTENTION, |state| state.running > 0);
        waited.unwrap_or_else(PoisonError::into_inner).0.running == 0
    }
}
