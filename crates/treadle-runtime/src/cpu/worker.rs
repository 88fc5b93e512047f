//! One thread's part in a launch, and what all of them have to tell the caller.
#![expect(unsafe_code, reason = "calls into generated code")]

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::*};

use treadle_llvm::{Code, Scratch};

use super::accumulate::Copies;
use super::heap::Heap;
use super::listener::Listener;
use super::plan::Plan;
use super::tile::Tile;
use super::version::{Form, Origin};
use crate::handles::lock;
use crate::{Caller, Error, Launch};

#[derive(Default)]
pub(super) struct Outcome {
    /// Set by the first error. No chunk starts afterwards, and loops end at their next poll.
    pub(super) has_stopped: AtomicBool,
    error: Mutex<Option<Error>>,
    has_printed: AtomicBool,
    printed: Mutex<String>,
}

impl Outcome {
    pub(super) fn stop(&self, error: Error) {
        lock(&self.error).get_or_insert(error);
        self.has_stopped.store(true, SeqCst);
    }

    #[inline]
    pub(super) fn flush(&self, caller: &dyn Caller) {
        if self.has_printed.load(Relaxed) {
            let text = std::mem::take(&mut *lock(&self.printed));
            caller.print(&text);
        }
    }

    pub(super) fn attend(&self, caller: &dyn Caller) {
        self.flush(caller);
        if caller.interrupted() {
            // It has used up a signal, so it must not be lost behind a fault.
            *lock(&self.error) = Some(Error::Interrupted);
            self.has_stopped.store(true, SeqCst);
        }
    }

    #[inline]
    pub(super) fn finish(&self, caller: &dyn Caller) -> Result<(), Error> {
        self.flush(caller);
        if self.has_stopped.load(Relaxed) { lock(&self.error).take().map_or(Ok(()), Err) } else { Ok(()) }
    }
}

/// What a thread does when running code calls out.
pub(super) struct Hooks<'a> {
    pub(super) on_poll: &'a mut dyn FnMut(),
    /// Waits for the other groups, and says whether to go on.
    pub(super) on_barrier: &'a dyn Fn() -> bool,
}

pub(super) struct Worker<'a> {
    origin: &'a Origin,
    outcome: &'a Outcome,
    words: &'a [u64],
    sizes: [i64; 3],
    scratch: Scratch,
    /// Made for the first chunk, and added to the real arrays when the worker is dropped.
    copies: Option<Copies>,
    heap: Heap,
}

impl<'a> Worker<'a> {
    #[inline]
    pub(super) fn new(origin: &'a Origin, outcome: &'a Outcome, launch: Launch<'a>) -> Self {
        Self {
            origin,
            outcome,
            words: launch.words,
            sizes: Tile::whole(launch.sizes).end,
            scratch: Scratch::default(),
            copies: None,
            heap: Heap::default(),
        }
    }

    /// # Safety
    /// As for [`Code::run`].
    pub(super) unsafe fn run(&mut self, code: &Code, tile: Tile, hooks: &mut Hooks<'_>) {
        let Self { origin, outcome, .. } = *self;
        let words = self.copies.as_ref().map_or(self.words, Copies::words);
        let mut listener = Listener {
            origin,
            outcome,
            hooks,
            words,
            heap: &mut self.heap,
            floor: 0,
            caller: None,
            spent: 0,
            family: None,
        };
        // SAFETY: passed on to our caller.
        unsafe { listener.run(code, self.sizes, tile, &mut self.scratch) }
    }

    /// # Safety
    /// The plan must have been compiled, and made for the words, whose arrays must stay valid while the worker lives.
    pub(super) unsafe fn run_chunk(&mut self, plan: &Plan, chunk: Tile, hooks: &mut Hooks<'_>) {
        // SAFETY: passed on to our caller. The fast code gets whole gangs of the interior.
        unsafe {
            match chunk == plan.whole {
                true => {
                    self.run_pieces(plan, plan.whole_pieces.iter().map(|(tile, code)| (*tile, code)), hooks)
                }
                false => self.run_pieces(plan, plan.pieces(chunk), hooks),
            }
        }
    }

    /// # Safety
    /// As for [`Self::run_chunk`], and each code must be for its tile.
    #[inline(always)]
    unsafe fn run_pieces<'p>(
        &mut self,
        plan: &Plan,
        pieces: impl Iterator<Item = (Tile, &'p Form)>,
        hooks: &mut Hooks<'_>,
    ) {
        // SAFETY: passed on to our caller.
        unsafe {
            if self.copies.is_none() && !plan.accumulators.is_empty() {
                // Without them the code's atomics would be lost, so nothing runs.
                let Some(copies) = Copies::new(&plan.accumulators, self.words) else {
                    return self.outcome.stop(Error::exhausted("for each thread's copy of an array"));
                };
                self.copies = Some(copies);
            }
            pieces.for_each(|(piece, code)| self.run(code.compiled(), piece, hooks));
        }
    }
}

/// Stands for the caller of a launch, in what one of its threads calls in turn.
impl Caller for Outcome {
    fn block_on(&self, work: &mut (dyn FnMut() + Send)) {
        work();
    }

    fn interrupted(&self) -> bool {
        false
    }

    fn print(&self, text: &str) {
        lock(&self.printed).push_str(text);
        self.has_printed.store(true, Relaxed);
    }
}
