//! How much of the machine a process may use, so that the workers of a cluster do not crowd each other.
#![expect(unsafe_code, reason = "the standard library has no affinity masks")]

use std::cell::Cell;

use treadle_fork::Watch;

use super::settings::chosen_threads;

thread_local! {
    /// The CPUs in this thread's affinity mask, and how many of them its cgroup pays for.
    static CORES: Cell<Option<(i32, usize)>> = const { Cell::new(None) };
    static LATEST: Cell<Option<Allowance>> = const { Cell::new(None) };
}

/// Numbers of threads.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// What the affinity mask and the cgroup's quota allow.
    pub(super) most: usize,
    /// That or `OMP_NUM_THREADS`, for a thread that has not asked for another number.
    pub(super) usual: usize,
}

impl Allowance {
    /// Looks again, unless the user has `chosen` a number.
    pub(super) fn renew(chosen: Option<usize>) -> Self {
        static WATCH: Watch = Watch::in_child(forget);
        WATCH.start();
        let most = chosen.unwrap_or_else(cores);
        let allowance = Self { most, usual: chosen.or_else(open_mp).map_or(most, |count| count.min(most)) };
        LATEST.set(Some(allowance));
        allowance
    }

    /// As this thread last saw it. It also binds code that was compiled before a fork, or before the thread
    /// was pinned.
    #[inline]
    pub(super) fn latest() -> Self {
        LATEST.get().unwrap_or_else(|| {
            // A bad setting is reported when code is built.
            Self::renew(chosen_threads().unwrap_or_default())
        })
    }
}

/// The variable has a number for each level of nesting. A bad value is for OpenMP to complain of.
fn open_mp() -> Option<usize> {
    std::env::var("OMP_NUM_THREADS").ok()?.split(',').next()?.trim().parse().ok().filter(|&count| count > 0)
}

/// A cgroup's files are slow to read, so they are read again only when the mask changes.
fn cores() -> usize {
    // SAFETY: a mask is plain bits, and the call is given its size.
    let allowed = unsafe {
        let mut mask = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut mask);
        libc::CPU_COUNT(&mask)
    };
    let cores = match CORES.get() {
        Some((before, cores)) if before == allowed => cores,
        _ => std::thread::available_parallelism().map_or(1, usize::from),
    };
    CORES.set(Some((allowed, cores)));
    cores
}

/// A child may be given an allowance of its own before its first launch.
extern "C" fn forget() {
    CORES.set(None);
    LATEST.set(None);
}
