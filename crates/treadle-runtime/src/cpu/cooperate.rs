//! A launch with a barrier of the whole grid. Each group needs a stack of its own to wait on, so each is a
//! coroutine, and the groups of a thread take turns.
#![expect(unsafe_code, reason = "calls into generated code")]

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Instant;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use treadle_simd::Gang;

use super::plan::Plan;
use super::tile::{Chunks, Tile};
use super::version::Origin;
use super::worker::{Hooks, Outcome, Worker};
use super::{pool, threads};
use crate::adapter::ATTENTION;
use crate::handles::lock;
use crate::{Caller, Error, Launch};

/// As much as a thread has, since a group may have to compile a rare path.
const STACK_BYTES: usize = 2 << 20;

/// Why a group gives up its turn.
#[derive(PartialEq)]
enum Pause {
    AtBarrier,
    /// It has run for long, and so may be spinning on another.
    Aside,
}

/// # Safety
/// As for [`Worker::run_chunk`], until this returns.
pub(super) unsafe fn cooperate(
    origin: &Origin,
    plan: &Plan,
    is_worth_sharing: bool,
    launch: Launch<'_>,
    caller: &dyn Caller,
) -> Result<(), Error> {
    let groups = Chunks::new(plan.whole, Gang::new(1, 0), 0, 1);
    // The race checker needs one order of events.
    let is_shared = is_worth_sharing && origin.settings.judged_from.is_none();
    let threads = groups.count().min(if is_shared { threads::allowed(origin.settings) as u64 } else { 1 });
    let (outcome, barrier) = (&Outcome::default(), &Barrier::new(threads));
    let run = |tile, yielder: &Yielder<(), Pause>| {
        let on_barrier = &|| {
            yielder.suspend(Pause::AtBarrier);
            !outcome.has_stopped.load(SeqCst)
        };
        let hooks = &mut Hooks { on_poll: &mut || yielder.suspend(Pause::Aside), on_barrier };
        // SAFETY: passed on to our caller, as the scope outlasts this thread.
        unsafe { Worker::new(origin, outcome, launch).run_chunk(plan, tile, hooks) }
    };
    let work = |share: Range<u64>| {
        let _leaving = Leaving(barrier);
        take_turns(share.map(|number| groups.get(number)), &run, barrier, outcome);
    };
    let edge = |thread| groups.count() * thread / threads;
    caller.block_on(&mut || {
        std::thread::scope(|scope| {
            for thread in 0..threads {
                let help = move || treadle_counters::as_worker(|| work(edge(thread)..edge(thread + 1)));
                if let Err(error) = std::thread::Builder::new().spawn_scoped(scope, help) {
                    outcome.stop(Error::Exhausted(format!("cannot start a thread for the groups: {error}")));
                    drop(Leaving(barrier));
                }
            }
            while !barrier.has_emptied() {
                outcome.attend(caller);
            }
        });
    });
    outcome.finish(caller)
}

/// Runs groups to their ends. Whenever all of them are at the barrier, the thread waits there for the others.
fn take_turns(
    groups: impl Iterator<Item = Tile>,
    run: &impl Fn(Tile, &Yielder<(), Pause>),
    barrier: &Barrier,
    outcome: &Outcome,
) {
    let start = |tile| {
        let stack = DefaultStack::new(STACK_BYTES)?;
        // SAFETY: it ends or is dropped in this function, which `run` outlives.
        Ok(unsafe { Coroutine::with_stack_unchecked(stack, move |yielder, ()| run(tile, yielder)) })
    };
    let Ok(mut ready) = groups.map(start).collect::<std::io::Result<Vec<_>>>() else {
        return outcome.stop(Error::exhausted("for the stack of each group"));
    };
    let (mut turns, mut waiting) = (Vec::new(), Vec::new());
    while !ready.is_empty() {
        std::mem::swap(&mut turns, &mut ready);
        for mut group in turns.drain(..) {
            if let CoroutineResult::Yield(pause) = group.resume(()) {
                if pause == Pause::Aside { &mut ready } else { &mut waiting }.push(group);
            }
        }
        if ready.is_empty() && !waiting.is_empty() {
            barrier.wait();
            std::mem::swap(&mut ready, &mut waiting);
        }
    }
}

/// A barrier of threads, which does not wait for those that have left.
struct Barrier {
    state: Mutex<State>,
    /// It changes under the lock.
    round: AtomicU64,
    released: Condvar,
    emptied: Condvar,
}

struct State {
    running: u64,
    waiting: u64,
    sleeping: u64,
}

struct Leaving<'a>(&'a Barrier);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.running -= 1;
        self.0.release_if_full(&mut state);
        self.0.emptied.notify_one();
    }
}

impl Barrier {
    fn new(running: u64) -> Self {
        let state = Mutex::new(State { running, waiting: 0, sleeping: 0 });
        Self { state, round: 0.into(), released: Condvar::new(), emptied: Condvar::new() }
    }

    fn release_if_full(&self, state: &mut State) {
        if state.waiting == state.running {
            state.waiting = 0;
            self.round.fetch_add(1, SeqCst);
            if std::mem::take(&mut state.sleeping) > 0 {
                self.released.notify_all();
            }
        }
    }

    fn wait(&self) {
        let (mut state, mut since) = (lock(&self.state), None);
        let round = self.round.load(SeqCst);
        let is_held = || self.round.load(SeqCst) == round;
        state.waiting += 1;
        self.release_if_full(&mut state);
        drop(state);
        while is_held() {
            if since.get_or_insert_with(Instant::now).elapsed() < pool::SPIN {
                std::thread::yield_now();
            } else {
                let mut state = lock(&self.state);
                state.sleeping += 1;
                drop(self.released.wait_while(state, |_| is_held()));
            }
        }
    }

    /// Waits a moment for all to leave.
    fn has_emptied(&self) -> bool {
        let waited = self.emptied.wait_timeout_while(lock(&self.state), ATTENTION, |state| state.running > 0);
        waited.unwrap_or_else(PoisonError::into_inner).0.running == 0
    }
}
