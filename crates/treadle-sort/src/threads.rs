//! What every way of sorting shares: the caller's threads, SIMD, and samples.

use std::collections::TryReserveError;
use std::sync::{Mutex, MutexGuard, PoisonError};

const LEAST_SHARED: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Threads<'a> {
    pub count: usize,
    pub share: &'a Share,
}

/// Calls a function with each number below a count, side by side.
type Share = dyn Fn(usize, &(dyn Fn(usize) + Sync));

pub type Outcome<T = ()> = Result<T, TryReserveError>;

impl Threads<'_> {
    /// Only the caller's, if others would take longer to wake than to help with this many numbers.
    pub(crate) fn for_length(self, length: usize) -> Self {
        if length > LEAST_SHARED { self } else { Self { count: 1, share: &|_, run| run(0) } }
    }

    /// Does each job once. Each thread has a state of its own.
    pub(crate) fn each<J, S: Default>(
        self,
        jobs: impl Iterator<Item = J> + Send,
        work: impl Fn(J, &mut S) -> Outcome + Sync,
    ) -> Outcome {
        let (jobs, outcome) = (Mutex::new(jobs), Mutex::new(Ok(())));
        (self.share)(self.count, &|_| {
            let mut state = S::default();
            let mut taken = std::iter::from_fn(|| lock(&jobs).next());
            if let Err(error) = taken.try_for_each(|job| work(job, &mut state)) {
                *lock(&outcome) = Err(error);
            }
        });
        outcome.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs code that the compiler may widen as far as this processor allows.
#[inline(always)]
pub(crate) fn widened<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = crate::avx2::Avx2::detect() {
        return simd.run(work);
    }
    work()
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn sample<S: Copy>(numbers: &[S], count: usize) -> impl Iterator<Item = S> {
    sample_places(numbers.len(), count).map(|at| numbers[at])
}

/// Uneven steps keep a period in the numbers from hiding some of them.
pub(crate) fn sample_places(length: usize, count: usize) -> impl Iterator<Item = usize> {
    let step = length / count;
    (0..count).map(move |at| {
        let share = ((at * at) as u32).wrapping_mul(0x9E37_79B9);
        at * step + ((u128::from(share) * step as u128) >> 32) as usize
    })
}
