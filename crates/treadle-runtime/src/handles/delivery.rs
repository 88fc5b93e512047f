//! Words on their way from a device to the host. Taking them is not a wait, so it reports no fault or print.

use super::{Event, Queue, View};
use crate::{Caller, Error, MemoryKind};

pub(crate) struct Delivery {
    copy: View,
    arrival: Event,
}

impl Delivery {
    /// `words` is a vector of 64 bits, with no gaps.
    pub(crate) fn new(queue: &Queue, words: &View, caller: &dyn Caller) -> Result<Self, Error> {
        let copy = View::allocate(queue.device(), MemoryKind::Pinned, words.shape().clone(), caller)?;
        queue.copy(&copy, words, caller)?;
        Ok(Self { copy, arrival: queue.record()? })
    }

    pub(crate) fn has_arrived(&self) -> Result<bool, Error> {
        self.arrival.has_happened()
    }

    /// Blocks until they have arrived.
    #[expect(unsafe_code, reason = "pinned memory is read by its address")]
    pub(crate) fn words(&self) -> Result<&[u64], Error> {
        self.arrival.block(&Patient)?;
        let address =
            self.copy.host_address().ok_or_else(|| Error::Internal("pinned memory has no address".into()))?;
        // SAFETY: the buffer is aligned and ours alone, and the copy has filled it.
        Ok(unsafe {
            std::slice::from_raw_parts(
                std::ptr::with_exposed_provenance(address),
                self.copy.shape().extents()[0],
            )
        })
    }
}

struct Patient;

impl Caller for Patient {
    fn block_on(&self, work: &mut (dyn FnMut() + Send)) {
        work();
    }

    fn interrupted(&self) -> bool {
        false
    }

    fn print(&self, _: &str) {}
}
