//! The host's arrays in a launch on a device with memory of its own.
#![expect(unsafe_code, reason = "the words hold raw addresses")]

use std::ops::Range;

use smallvec::SmallVec;

use super::launch::shapes;
use super::{Buffer, BuiltKernel, Device, Queue, Shape, Storage, View, Work};
use crate::{Caller, Error, MemoryKind, Native};

/// A copy lies as far from a multiple of this as its original, so that it is aligned just as well or badly.
const ALIGNMENT: u64 = 64;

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
    original: View,
    is_written: bool,
}

impl HostArray {
    fn bytes(&self) -> Range<u64> {
        let (address, reach) = (self.original.address(), self.original.shape().reach());
        address.wrapping_add_signed(reach.start)..address.wrapping_add_signed(reach.end)
    }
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
        let mut arrays = unsafe { host_arrays(built, work)? };
        let buffers = work.arrays.iter().map(|storage| storage.buffer().cloned()).collect();
        let mut staged = Self { buffers, written: Vec::new() };
        if !arrays.is_empty() && queue.device().is_busy() {
            // A copy to pinned memory may be under way.
            queue.block(caller)?;
        }
        arrays.sort_by_key(|array| array.bytes().start);
        let mut rest = &arrays[..];
        while let Some(first) = rest.first() {
            let mut bytes = first.bytes();
            let overlaps = |array: &&HostArray| {
                let overlaps = array.bytes().start < bytes.end;
                bytes.end = if overlaps { bytes.end.max(array.bytes().end) } else { bytes.end };
                overlaps
            };
            let together;
            (together, rest) = rest.split_at(rest.iter().take_while(overlaps).count());
            // SAFETY: each of the bytes lies between two elements of one of the arrays.
            let copy = unsafe { copy_in(queue, bytes.clone(), caller)? };
            for HostArray { number, word, original, is_written } in together {
                let offset = copy.offset() + (original.address() - bytes.start) as i64;
                let copy = View::new(copy.buffer().clone(), offset, original.shape().clone())?;
                work.words[*word] = copy.address();
                staged.buffers[*number] = Some(copy.buffer().clone());
                staged.written.extend(is_written.then(|| (original.clone(), copy)));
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
unsafe fn host_arrays(built: &BuiltKernel, work: &mut Work<'_>) -> Result<Vec<HostArray>, Error> {
    let (mut arrays, shapes) = (Vec::new(), shapes(&built.kernel().arguments, work.words)?);
    for (number, ((word, shape), storage)) in shapes.into_iter().zip(work.arrays).enumerate() {
        if let Storage::Host { is_writable } = *storage {
            let address = Native(std::mem::take(&mut work.words[word]));
            if !shape.is_empty() {
                // SAFETY: passed on to our caller.
                let original = unsafe { View::adopt(Device::CPU, address, 0, shape, None)? };
                let is_written = is_writable && built.program().may_write(number);
                arrays.push(HostArray { number, word, original, is_written });
            }
        }
    }
    Ok(arrays)
}

unsafe fn copy_in(queue: &Queue, bytes: Range<u64>, caller: &dyn Caller) -> Result<View, Error> {
    let (skew, length) = (bytes.start % ALIGNMENT, bytes.end - bytes.start);
    let shape = Shape::new(length as usize, &[], &[])?;
    let buffer = Buffer::allocate(queue.device(), MemoryKind::Device, skew + length, caller)?;
    let copy = View::new(buffer, skew as i64, shape.clone())?;
    // SAFETY: passed on to our caller.
    queue.copy(&copy, &unsafe { View::adopt(Device::CPU, Native(bytes.start), 0, shape, None)? }, caller)?;
    Ok(copy)
}
