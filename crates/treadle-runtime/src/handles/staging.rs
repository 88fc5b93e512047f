//! The host's arrays in a launch on a device with memory of its own.
#![expect(unsafe_code, reason = "the words hold raw addresses")]

use smallvec::SmallVec;

use super::launch::shapes;
use super::{Buffer, BuiltKernel, COPY_ALIGNMENT, Device, Queue, Storage, View, Work};
use crate::{Caller, Error, MemoryKind, Native};

/// The copies of a launch's host arrays. Each has the strides of its original, and those that overlap on
/// the host overlap in the same way.
pub(super) struct Staged {
    /// One for each of the kernel's arrays. An empty array of the host has none.
    pub(super) buffers: SmallVec<[Option<Buffer>; 8]>,
    /// The original and the copy of each array that the kernel may write.
    written: Vec<(View, View)>,
}

struct HostArray {
    number: usize,
    word: usize,
    is_written: bool,
}

impl Staged {
    /// Copies the arrays in, and points `work`'s words at the copies.
    ///
    /// # Safety
    /// As for [`Queue::run`], for as long as the result lives.
    pub(super) unsafe fn new(
        queue: &Queue,
        built: &BuiltKernel,
        work: &mut Work<'_>,
        caller: &dyn Caller,
    ) -> Result<Self, Error> {
        // SAFETY: passed on to our caller.
        let arrays = unsafe { host_arrays(built, work)? };
        let buffers = work.arrays.iter().map(|storage| storage.buffer().cloned()).collect();
        let mut staged = Self { buffers, written: Vec::new() };
        if !arrays.is_empty() && queue.device().is_busy() {
            // A copy to pinned memory may be under way.
            queue.block(caller)?;
        }
        for (span, together) in View::clusters(arrays)? {
            let copy = queue.copy_span(&span, queue.device(), MemoryKind::Device, caller)?;
            for (original, HostArray { number, word, is_written }) in together {
                let offset = copy.offset() + original.distance_from(&span) as i64;
                let copy = View::new(copy.buffer().clone(), offset, original.shape().clone())?;
                work.words[word] = copy.address();
                staged.buffers[number] = Some(copy.buffer().clone());
                staged.written.extend(is_written.then_some((original, copy)));
            }
        }
        Ok(staged)
    }

    /// Copies back the elements, and not the gaps between them, which other threads may have written.
    pub(super) fn copy_back(&self, queue: &Queue, caller: &dyn Caller) -> Result<(), Error> {
        self.written.iter().try_for_each(|(original, copy)| queue.copy(original, copy, caller))
    }
}

/// Those that are not empty. The others get a null address.
unsafe fn host_arrays(built: &BuiltKernel, work: &mut Work<'_>) -> Result<Vec<(View, HostArray)>, Error> {
    let (mut arrays, shapes) = (Vec::new(), shapes(&built.kernel().arguments, work.words)?);
    for (number, ((word, shape), storage)) in shapes.into_iter().zip(work.arrays).enumerate() {
        if let Storage::Host { is_writable } = *storage {
            let address = Native(std::mem::take(&mut work.words[word]));
            if !shape.is_empty() {
                // SAFETY: passed on to our caller.
                let original = unsafe { View::adopt(Device::CPU, address, 0, shape, None)? };
                let is_written = is_writable && built.program().may_write(number);
                arrays.push((original, HostArray { number, word, is_written }));
            }
        }
    }
    Ok(arrays)
}

impl Queue {
    /// Copies one of the spans of [`View::clusters`] into a new buffer.
    pub(super) fn copy_span(
        &self,
        span: &View,
        device: Device,
        kind: MemoryKind,
        caller: &dyn Caller,
    ) -> Result<View, Error> {
        let skew = span.address() % COPY_ALIGNMENT;
        let buffer = Buffer::allocate(device, kind, skew + span.shape().spanned_bytes(), caller)?;
        let copy = View::new(buffer, skew as i64, span.shape().clone())?;
        self.copy(&copy, span, caller)?;
        Ok(copy)
    }
}
