//! The threads that work for a program's launches, which `perf` counts too.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Weak};

use crate::process::PerProcess;

/// Does some work on a thread that exists to help others. From its first call to the thread's end, every
/// event set counts the thread, even one that is already running.
#[inline]
pub fn as_worker<T>(work: impl FnOnce() -> T) -> T {
    // Only this thread writes the stamp.
    let stamp = |change: u64| {
        OWN.with(|Enlisted(worker)| {
            worker.stamp.store(worker.stamp.load(Relaxed).wrapping_add(change), Release)
        });
    };
    stamp(JOB + 1);
    if WAKINGS.load(Relaxed) != 0 {
        WAKINGS.fetch_add(1, Release);
    }
    let result = work();
    stamp(u64::MAX);
    result
}

const JOB: u64 = 1 << 32;

/// It stays at zero until something watches, so that until then workers share no cache line that changes.
static WAKINGS: AtomicU64 = AtomicU64::new(0);

/// A number that changes whenever any worker begins a job.
#[inline]
pub(crate) fn wakings() -> u64 {
    WAKINGS.load(Acquire)
}

/// On cache lines of its own.
#[repr(align(128))]
pub(crate) struct Worker {
    pub(crate) thread: libc::pid_t,
    /// The jobs that it has begun, in units of [`JOB`], plus those that it is in.
    stamp: AtomicU64,
}

impl Worker {
    /// If it is between jobs, a number that changes with the next one.
    #[inline]
    pub(crate) fn rest(&self) -> Option<u64> {
        Some(self.stamp.load(Acquire)).filter(|stamp| stamp.is_multiple_of(JOB))
    }
}

/// Is told of each worker once, and of its end.
pub(crate) trait Watcher: Send + Sync {
    fn arrive(&self, worker: &Arc<Worker>);
    fn depart(&self, worker: &Worker);
}

/// Tells of the workers that there are, and of those to come for as long as the watcher lives.
pub(crate) fn watch(watcher: &Arc<impl Watcher + 'static>) {
    WAKINGS.fetch_add(1, Release);
    let mut roll = ROLL.lock();
    roll.workers.iter().for_each(|worker| watcher.arrive(worker));
    roll.watchers.retain(|watcher| watcher.strong_count() > 0);
    roll.watchers.push(Arc::downgrade(watcher) as _);
}

pub(crate) fn this_thread() -> libc::pid_t {
    #[expect(unsafe_code, reason = "the standard library does not give the kernel's id of a thread")]
    // SAFETY: the call takes no argument and cannot fail.
    unsafe {
        libc::syscall(libc::SYS_gettid) as libc::pid_t
    }
}

#[derive(Default)]
struct Roll {
    workers: Vec<Arc<Worker>>,
    watchers: Vec<Weak<dyn Watcher>>,
}

static ROLL: PerProcess<Roll> = PerProcess::new();

thread_local! {
    static OWN: Enlisted = Enlisted::new();
}

struct Enlisted(Arc<Worker>);

impl Enlisted {
    #[cold]
    fn new() -> Self {
        let worker = Arc::new(Worker { thread: this_thread(), stamp: 0.into() });
        let mut roll = ROLL.lock();
        roll.watchers.iter().filter_map(Weak::upgrade).for_each(|watcher| watcher.arrive(&worker));
        roll.workers.push(worker.clone());
        Self(worker)
    }
}

impl Drop for Enlisted {
    fn drop(&mut self) {
        let mut roll = ROLL.lock();
        roll.workers.retain(|worker| !Arc::ptr_eq(worker, &self.0));
        roll.watchers.iter().filter_map(Weak::upgrade).for_each(|watcher| watcher.depart(&self.0));
    }
}
