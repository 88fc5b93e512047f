//! Runs a plan, on the calling thread and on as many others as it is worth.
#![expect(unsafe_code, reason = "calls into generated code")]

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::Thread;
use std::time::{Duration, Instant};

use treadle_llvm::{Code, Observer, Site};

use super::plan::{Plan, Schedule};
use super::pool;
use super::tile::{Chunks, Tile};
use super::version::Origin;
use crate::{Caller, Error, Fault, message};

/// How often the caller is asked whether to stop, and handed what has been printed.
const ATTENTION: Duration = Duration::from_millis(20);
/// A launch that has run this long is worth more threads.
const PATIENCE: Duration = Duration::from_micros(10);
/// Waiting for the last chunks any longer than this is worth a sleep.
const SPIN: Duration = Duration::from_micros(200);
/// Loop trips between two polls.
const FUEL: u64 = 4096;

/// # Safety
/// As for [`Code::run`].
pub(super) unsafe fn run_code(
    origin: &Origin,
    code: &Code,
    whole: Tile,
    words: &[u64],
    caller: &dyn Caller,
) -> Result<(), Error> {
    let outcome = Outcome::default();
    let mut worker = Worker { origin, outcome: &outcome, on_poll: &mut || {} };
    // SAFETY: passed on to our caller.
    unsafe { worker.run(code, whole, whole, words) };
    outcome.finish(caller)
}

/// # Safety
/// The plan must have been made for these words, and their arrays must stay valid until this returns.
pub(super) unsafe fn run_plan(
    origin: &Arc<Origin>,
    plan: Arc<Plan>,
    words: &[u64],
    caller: &dyn Caller,
) -> Result<(), Error> {
    let Schedule::Shared { chunks, is_surely_long } = plan.schedule else {
        let outcome = Outcome::default();
        // SAFETY: passed on to our caller.
        unsafe {
            Worker { origin, outcome: &outcome, on_poll: &mut || {} }.run_chunk(&plan, plan.whole, words)
        };
        return outcome.finish(caller);
    };
    let count = chunks.count();
    let threads = count.min(origin.settings.threads as u64);
    let edge = |thread| (u128::from(count) * u128::from(thread) / u128::from(threads)) as u64;
    let job = Arc::new(Job {
        origin: origin.clone(),
        plan,
        words: words.into(),
        chunks,
        shares: (0..threads)
            .map(|thread| Share { next: edge(thread).into(), end: edge(thread + 1) })
            .collect(),
        helping: AtomicUsize::new(0),
        leader: std::thread::current(),
        outcome: Outcome::default(),
    });
    caller.block_on(&mut || job.lead(caller, is_surely_long));
    job.outcome.finish(caller)
}

/// What the work-items of a launch have to tell the caller.
#[derive(Default)]
struct Outcome {
    /// Set by the first error. No chunk starts afterwards, and loops end at their next poll.
    has_stopped: AtomicBool,
    error: Mutex<Option<Error>>,
    has_printed: AtomicBool,
    printed: Mutex<String>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Outcome {
    fn stop(&self, error: Error) {
        let mut first = lock(&self.error);
        // An interruption has used up a signal, so it must not be lost behind a fault.
        if first.is_none() || matches!(error, Error::Interrupted) {
            *first = Some(error);
        }
        self.has_stopped.store(true, SeqCst);
    }

    fn flush(&self, caller: &dyn Caller) {
        if self.has_printed.load(Relaxed) {
            let text = std::mem::take(&mut *lock(&self.printed));
            caller.print(&text);
        }
    }

    fn finish(&self, caller: &dyn Caller) -> Result<(), Error> {
        self.flush(caller);
        if self.has_stopped.load(Relaxed) { lock(&self.error).take().map_or(Ok(()), Err) } else { Ok(()) }
    }
}

/// One thread's part in a launch.
struct Worker<'a> {
    origin: &'a Origin,
    outcome: &'a Outcome,
    on_poll: &'a mut dyn FnMut(),
}

impl Worker<'_> {
    unsafe fn run(&mut self, code: &Code, whole: Tile, tile: Tile, words: &[u64]) {
        let has_stopped = &self.outcome.has_stopped;
        // SAFETY: passed on to our caller.
        let is_done =
            has_stopped.load(Relaxed) || unsafe { code.run(words, whole.end, tile.start, tile.end, self) };
        if !is_done && !has_stopped.load(Relaxed) {
            self.outcome.stop(Error::Internal("a kernel failed without a reason".into()));
        }
    }

    unsafe fn run_chunk(&mut self, plan: &Plan, chunk: Tile, words: &[u64]) {
        let fast = plan
            .interior
            .as_ref()
            .and_then(|(tile, gang, code)| Some((chunk.gangs_within(*tile, *gang)?, code)));
        // SAFETY: the fast code gets whole gangs of the interior, and the other code is for any tile.
        unsafe {
            if let Some((inner, code)) = fast {
                self.run(code, plan.whole, inner, words);
            }
            match (&plan.rest, fast) {
                (Some(rest), Some((inner, _))) => {
                    chunk.around(inner).for_each(|slab| self.run(rest, plan.whole, slab, words))
                }
                (Some(rest), None) => self.run(rest, plan.whole, chunk, words),
                (None, _) => {}
            }
        }
    }
}

impl Observer for Worker<'_> {
    fn report(&mut self, site: Site, values: &[u64]) {
        let template = &self.origin.kernel.module.messages[site.message];
        let (message, ids) = message::fill(template, values);
        if let Some(exception) = template.exception.clone() {
            let work_item = ids.iter().map(|&id| id as i64).collect();
            self.outcome.stop(Error::Fault(Box::new(Fault {
                exception,
                message,
                span: site.span,
                work_item,
            })));
        } else {
            lock(&self.outcome.printed).push_str(&message);
            self.outcome.has_printed.store(true, Relaxed);
        }
    }

    fn poll(&mut self) -> u64 {
        (self.on_poll)();
        if self.outcome.has_stopped.load(Relaxed) { 0 } else { FUEL }
    }
}

/// A launch that several threads may work on. It outlives the launch if a helper wakes late, but that
/// helper finds no chunk to run.
struct Job {
    origin: Arc<Origin>,
    plan: Arc<Plan>,
    words: Box<[u64]>,
    chunks: Chunks,
    /// Each thread starts on its own run of chunks, so that it finds the same data in its cache on the
    /// next launch. It then takes from the others'.
    shares: Box<[Share]>,
    /// The helpers that may be running a chunk.
    helping: AtomicUsize,
    leader: Thread,
    outcome: Outcome,
}

/// On cache lines of its own.
#[repr(align(128))]
struct Share {
    next: AtomicU64,
    end: u64,
}

impl Job {
    fn lead(self: &Arc<Self>, caller: &dyn Caller, is_surely_long: bool) {
        let mut has_recruited = is_surely_long;
        if is_surely_long {
            self.recruit();
        }
        let mut attended = Instant::now();
        let mut attend = || {
            let waited = attended.elapsed();
            if waited > PATIENCE && !std::mem::replace(&mut has_recruited, true) {
                self.recruit();
            }
            if waited > ATTENTION {
                self.outcome.flush(caller);
                if caller.interrupted() {
                    self.outcome.stop(Error::Interrupted);
                }
                attended = Instant::now();
            }
        };
        self.work(0, &mut attend);
        let mut idle_since = None;
        while self.helping.load(SeqCst) != 0 {
            if idle_since.get_or_insert_with(Instant::now).elapsed() < SPIN {
                std::hint::spin_loop();
            } else {
                std::thread::park_timeout(ATTENTION);
                attend();
            }
        }
    }

    fn recruit(self: &Arc<Self>) {
        let pool =
            (self.shares.len() > 1).then(|| pool::with_at_least(self.origin.settings.threads - 1)).flatten();
        for (pool, share) in
            pool.into_iter().flat_map(|pool| (1..self.shares.len()).map(move |share| (pool, share)))
        {
            let job = self.clone();
            pool.spawn(move || {
                job.helping.fetch_add(1, SeqCst);
                job.work(share, &mut || {});
                if job.helping.fetch_sub(1, SeqCst) == 1 {
                    job.leader.unpark();
                }
            });
        }
    }

    fn work(&self, own: usize, on_poll: &mut dyn FnMut()) {
        let mut worker = Worker { origin: &self.origin, outcome: &self.outcome, on_poll };
        for share in self.shares[own..].iter().chain(&self.shares[..own]) {
            while !self.outcome.has_stopped.load(SeqCst)
                && let number = share.next.fetch_add(1, SeqCst)
                && number < share.end
            {
                // SAFETY: a chunk was left, so the leader has not returned. It waits for this thread.
                unsafe { worker.run_chunk(&self.plan, self.chunks.get(number), &self.words) };
                (worker.on_poll)();
            }
        }
    }
}
