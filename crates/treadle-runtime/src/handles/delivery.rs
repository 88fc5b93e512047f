//! Words that a queue's work so far leaves on its device. Taking them is not a wait, so it reports no fault or print.

use super::{Buffer, Event, Queue, Unattended};
use crate::Error;
use crate::gpu::read_words;

pub(crate) struct Delivery {
    buffer: Buffer,
    arrival: Event,
}

impl Delivery {
    /// Nothing later may write to the buffer.
    pub(crate) fn new(queue: &Queue, buffer: Buffer) -> Result<Self, Error> {
        Ok(Self { buffer, arrival: queue.record()? })
    }

    pub(crate) fn has_arrived(&self) -> Result<bool, Error> {
        self.arrival.has_happened()
    }

    pub(crate) fn block(&self) -> Result<(), Error> {
        self.arrival.block(&Unattended { deadline: None })
    }

    #[expect(unsafe_code, reason = "the vendors' handles are raw")]
    pub(crate) fn words(&self) -> Result<Vec<u64>, Error> {
        self.block()?;
        let (device, count) = (self.buffer.device(), self.buffer.bytes() / 8);
        // SAFETY: the queue and the memory are the device's, and the memory has these words.
        unsafe { read_words(device.driver()?, device.side_queue()?.handle(), self.buffer.memory(), 0, count) }
    }
}
