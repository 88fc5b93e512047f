//! A launch that is shared among threads.
#![expect(unsafe_code, reason = "calls into generated code")]

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::plan::Plan;
use super::tile::{Chunks, Tile};
use super::version::Origin;
use super::worker::{Hooks, Outcome, Worker};
use super::{pool, threads};
use crate::adapter::ATTENTION;
use crate::{Caller, Error, Launch};

/// A launch that has run this long is worth more threads.
const PATIENCE: Duration = Duration::from_micros(10);

/// # Safety
/// As for [`Worker::run_chunk`], until this returns.
pub(super) unsafe fn share(
    origin: &Arc<Origin>,
    plan: Arc<Plan>,
    chunks: Chunks,
    is_surely_long: bool,
    launch: Launch<'_>,
    caller: &dyn Caller,
) -> Result<(), Error> {
    let count = chunks.count();
    let allowed = threads::allowed(origin.settings);
    let threads = count.min(allowed as u64);
    let edge = |thread| (u128::from(count) * u128::from(thread) / u128::from(threads)) as u64;
    let job = Arc::new(Job {
        origin: origin.clone(),
        plan: Arc::downgrade(&plan),
        words: launch.words.into(),
        sizes: Tile::whole(launch.sizes).end,
        chunks,
        allowed,
        shares: (0..threads)
            .map(|thread| Share { next: edge(thread).into(), end: edge(thread + 1) })
            .collect(),
        helping: AtomicUsize::new(0),
        leader: std::thread::current(),
        outcome: Outcome::default(),
    });
    caller.block_on(&mut || plan.note_time(job.lead(caller, is_surely_long)));
    job.outcome.finish(caller)
}

/// A launch that several threads may work on. It outlives the launch if a helper wakes late, but that
/// helper finds no chunk to run.
struct Job {
    origin: Arc<Origin>,
    /// Weak, so that a late helper is not left to unload the code, perhaps during a `fork`.
    plan: Weak<Plan>,
    words: Box<[u64]>,
    sizes: [i64; 3],
    chunks: Chunks,
    allowed: usize,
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
    /// Gives the time that this thread would have taken alone, at the pace that it kept.
    fn lead(self: &Arc<Self>, caller: &dyn Caller, mut has_recruited: bool) -> Duration {
        if has_recruited {
            self.recruit();
        }
        let start = Instant::now();
        let (mut attended, latest) = (start, Cell::new(start));
        let mut attend = || {
            latest.set(Instant::now());
            let waited = latest.get() - attended;
            if waited > PATIENCE && !std::mem::replace(&mut has_recruited, true) {
                self.recruit();
            }
            if waited > ATTENTION {
                self.outcome.attend(caller);
                attended = Instant::now();
            }
        };
        let taken = self.work(0, &mut attend);
        let alone = (latest.get() - start)
            .checked_div(taken)
            .map(|each| each.saturating_mul(self.chunks.count().try_into().unwrap_or(u32::MAX)));
        let mut idle_since = None;
        while self.helping.load(SeqCst) != 0 {
            if idle_since.get_or_insert_with(Instant::now).elapsed() < pool::SPIN {
                std::hint::spin_loop();
            } else {
                std::thread::park_timeout(ATTENTION);
                attend();
            }
        }
        alone.unwrap_or(Duration::MAX)
    }

    fn recruit(self: &Arc<Self>) {
        let helpers = || threads::helpers(self.origin.settings, self.allowed);
        let pool = (self.shares.len() > 1).then(|| pool::with_at_least(helpers())).flatten();
        for (pool, share) in
            pool.into_iter().flat_map(|pool| (1..self.shares.len()).map(move |share| (pool, share)))
        {
            let job = self.clone();
            pool.spawn(move || {
                threads::enlist(share, job.allowed);
                job.helping.fetch_add(1, SeqCst);
                treadle_counters::as_worker(|| job.work(share, &mut || {}));
                if job.helping.fetch_sub(1, SeqCst) == 1 {
                    job.leader.unpark();
                }
            });
        }
    }

    /// Returns even after a panic, since the other threads count on that. Gives how many chunks it ran.
    fn work(&self, own: usize, on_poll: &mut dyn FnMut()) -> u32 {
        let mut taken = 0;
        if let Some(plan) = self.plan.upgrade()
            && catch_unwind(AssertUnwindSafe(|| taken = self.take_chunks(&plan, own, on_poll))).is_err()
        {
            self.outcome.stop(Error::Internal("a thread of the launch panicked".into()));
        }
        taken
    }

    fn take_chunks(&self, plan: &Plan, own: usize, on_poll: &mut dyn FnMut()) -> u32 {
        let mut taken = 0u32;
        let mut worker = Worker::new(
            &self.origin,
            &self.outcome,
            Launch { sizes: &self.sizes, group: &[], words: &self.words, stream: None },
        );
        for share in self.shares[own..].iter().chain(&self.shares[..own]) {
            while !self.outcome.has_stopped.load(SeqCst)
                && let number = share.next.fetch_add(1, SeqCst)
                && number < share.end
            {
                // SAFETY: a chunk was left, so the leader has not returned. It waits for this thread.
                unsafe {
                    worker.run_chunk(
                        plan,
                        self.chunks.get(number),
                        &mut Hooks { on_poll, on_barrier: &|| true },
                    )
                };
                on_poll();
                taken = taken.saturating_add(1);
            }
        }
        taken
    }
}
