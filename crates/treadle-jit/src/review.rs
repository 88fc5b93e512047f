//! Keeps one launch of each specialisation, to explain when the program has ended.
//!
//! An explanation reads no array, so a launch's words are all that it needs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use treadle_ir::{Argument, Kernel};
use treadle_runtime::{Device, Error};

use crate::Report;
use crate::table::lock;

/// By the address of the kernel, which each keeps alive.
static KEPT: Mutex<Option<BTreeMap<usize, Kept>>> = Mutex::new(None);

/// Only launches that a tally counts are seen, so that the others pay nothing.
pub struct Review(());

pub struct Reviewed {
    pub device: Device,
    pub kernel: Arc<Kernel>,
    /// That of its largest launch: the first is often only a warm-up.
    pub report: Result<Report, Error>,
}

/// Takes the words of a launch.
pub(crate) type Explain = Box<dyn Fn(&[u64]) -> Result<Report, Error> + Send>;

struct Kept {
    order: usize,
    size: u64,
    device: Device,
    kernel: Arc<Kernel>,
    words: Vec<u64>,
    explain: Explain,
}

impl Review {
    pub fn start() -> Self {
        *lock(&KEPT) = Some(BTreeMap::new());
        Self(())
    }

    /// In the order of their first launches.
    pub fn finish(self) -> Vec<Reviewed> {
        let mut all = Vec::from_iter(lock(&KEPT).take().unwrap_or_default().into_values());
        all.sort_by_key(|kept| kept.order);
        let review = |Kept { device, kernel, words, explain, .. }| Reviewed {
            device,
            kernel,
            report: explain(&words),
        };
        all.into_iter().map(review).collect()
    }
}

impl Drop for Review {
    fn drop(&mut self) {
        *lock(&KEPT) = None;
    }
}

/// Keeps this launch of `kernel`, unless a larger one is kept.
pub(crate) fn offer(
    kernel: &Arc<Kernel>,
    device: Device,
    sizes: &[i64],
    words: &[u64],
    explain: impl FnOnce() -> Explain,
) {
    let Some(all) = &mut *lock(&KEPT) else { return };
    let (key, size) = (Arc::as_ptr(kernel).addr(), size(kernel, sizes, words));
    let earlier = all.get(&key);
    if earlier.is_none_or(|earlier| earlier.size <= size) {
        let order = earlier.map_or(all.len(), |earlier| earlier.order);
        all.insert(
            key,
            Kept { order, size, device, kernel: kernel.clone(), words: words.into(), explain: explain() },
        );
    }
}

/// Work-items and elements together.
fn size(kernel: &Kernel, sizes: &[i64], words: &[u64]) -> u64 {
    let mut total = sizes.iter().product::<i64>().unsigned_abs();
    for (word, argument) in Argument::numbered(&kernel.arguments) {
        if let Argument::Array { rank, .. } = argument {
            let extents = words.iter().skip(word as usize + 1).take(rank as usize);
            total = total.saturating_add(extents.fold(1, |count, &extent| count.saturating_mul(extent)));
        }
    }
    total
}
