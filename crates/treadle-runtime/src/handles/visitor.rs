//! A launch that is meant for another device, but is to be checked on the CPU. It works on copies of its arrays.
#![expect(unsafe_code, reason = "the words hold raw addresses")]

use std::ops::Range;
use std::sync::Arc;

use treadle_ir::{Contents, Kernel};

use super::launch::shapes;
use super::{COPY_ALIGNMENT, Device, blocking};
use crate::{Caller, Error, Explanation, Heap, Launch, Memory, Place, Program, Transfer};

pub(super) struct Visitor {
    device: Device,
    kernel: Arc<Kernel>,
    /// The device's program, which never runs.
    own: Box<dyn Program>,
    on_host: Box<dyn Program>,
}

/// An array that is not empty.
struct Visit {
    word: usize,
    memory: Memory,
    /// Offsets into the memory.
    bytes: Range<u64>,
    is_written: bool,
    /// Where the start of the memory would be in the copy.
    base: u64,
}

impl Visitor {
    pub(super) fn new(device: Device, kernel: Arc<Kernel>, own: Box<dyn Program>) -> Result<Self, Error> {
        Ok(Self { device, on_host: Device::CPU.driver()?.build(kernel.clone())?, kernel, own })
    }

    fn visits(&self, words: &[u64], buffers: &[Option<Memory>]) -> Result<Vec<Visit>, Error> {
        let arrays = shapes(&self.kernel.arguments, words)?.into_iter().zip(buffers).enumerate();
        let visits = arrays.filter_map(|(number, ((word, shape), memory))| {
            let (memory, reach) = (memory.filter(|_| !shape.is_empty())?, shape.reach());
            let first = words[word].wrapping_sub(memory.address);
            let bytes = first.wrapping_add_signed(reach.start)..first.wrapping_add_signed(reach.end);
            Some(Visit { word, memory, bytes, is_written: self.own.may_write(number), base: 0 })
        });
        Ok(visits.collect())
    }
}

/// Gives each array a place in `heap`. Those that overlap still do.
fn find_room(visits: &mut [Visit], heap: &mut Heap) -> Result<(), Error> {
    // Where kernels take addresses, two buffers may be one memory.
    let family = |visit: &Visit| if visit.memory.address == 0 { visit.memory.native.0 } else { 0 };
    let span =
        |visit: &Visit| visit.memory.address + visit.bytes.start..visit.memory.address + visit.bytes.end;
    visits.sort_by_key(|visit| (family(visit), span(visit).start));
    let mut rest = visits;
    while let Some(first) = rest.first() {
        let (Range { start, mut end }, own) = (span(first), family(first));
        let joins = |visit: &&Visit| {
            let overlaps = family(visit) == own && span(visit).start < end;
            end = if overlaps { end.max(span(visit).end) } else { end };
            overlaps
        };
        let count = rest.iter().take_while(joins).count();
        let bytes = end - start + COPY_ALIGNMENT;
        let room =
            heap.allocate(bytes as usize, Contents::Unspecified).ok_or(Error::OutOfMemory { bytes })? as u64;
        let copy = room + start.wrapping_sub(room) % COPY_ALIGNMENT;
        let together;
        (together, rest) = rest.split_at_mut(count);
        together
            .iter_mut()
            .for_each(|visit| visit.base = copy.wrapping_sub(start).wrapping_add(visit.memory.address));
    }
    Ok(())
}

impl Program for Visitor {
    unsafe fn launch(&self, launch: Launch<'_>, caller: &dyn Caller) -> Result<(), Error> {
        let stream = launch.stream.ok_or_else(|| Error::Internal("a launch has no queue".into()))?;
        let (driver, queue) = (self.device.driver()?, stream.queue);
        let (mut visits, mut heap) = (self.visits(launch.words, stream.buffers)?, Heap::default());
        find_room(&mut visits, &mut heap)?;
        let mut words = launch.words.to_vec();
        for Visit { word, memory, base, .. } in &visits {
            words[*word] = base.wrapping_add(words[*word].wrapping_sub(memory.address));
        }
        // SAFETY: our caller vouches for the queue and the buffers, and the copies last until the queue is empty.
        let exchange = |is_return: bool| unsafe {
            let copied = visits.iter().filter(|visit| visit.is_written || !is_return).try_for_each(|visit| {
                let Range { start, end } = visit.bytes;
                let host = Place::Host(visit.base.wrapping_add(start) as usize);
                let device = Place::Device(visit.memory, start);
                let (to, from) = if is_return { (device, host) } else { (host, device) };
                driver.copy(queue, Transfer::run(to, from, end - start))
            });
            copied.and(driver.finish(queue))
        };
        blocking(caller, || exchange(false))?;
        // SAFETY: the words now point at copies of the same arrays.
        let outcome =
            unsafe { self.on_host.launch(Launch { words: &words, stream: None, ..launch }, caller) };
        blocking(caller, || exchange(true)).and(outcome)
    }

    fn explain(&self, launch: Launch<'_>) -> Result<Explanation, Error> {
        self.own.explain(launch)
    }

    fn may_write(&self, array: usize) -> bool {
        self.own.may_write(array)
    }
}
