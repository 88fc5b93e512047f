//! Memory that both host code and a device's kernels use, during one call of a routine.
//!
//! Host code knows only addresses of the host. Each buffer has its *mirror* there, and a page is copied when
//! one side is about to use what the other has written. Every launch is waited for.
#![expect(unsafe_code, reason = "the words hold raw addresses")]

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;
use treadle_ir::Argument;

use super::launch::{shapes, view_in};
use super::{Buffer, BuiltKernel, Device, Queue, Shape, Storage, View, Work};
use crate::{Caller, Error, MemoryKind, Native};

const PAGE_BYTES: u64 = 4096;

pub struct Mirrors {
    queue: Queue,
    /// That of new buffers: shared if an argument's is.
    kind: MemoryKind,
    /// By their first address on the host.
    all: BTreeMap<u64, Mirror>,
}

struct Mirror {
    bytes: Range<u64>,
    /// The same bytes on the device. An allocation has none until a kernel uses it.
    twin: Option<View>,
    /// Which side alone has the contents of each page. Memory that the two share has no pages.
    pages: Vec<Option<Side>>,
    source: Source,
}

enum Source {
    Argument { is_writable: bool, _host: Option<Buffer> },
    Allocation { is_zeroed: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Host,
    Device,
}

impl Mirrors {
    /// Waits for the device, and points the words of its arrays at their mirrors.
    pub fn new(
        device: Device,
        arguments: &[Argument],
        words: &mut [u64],
        arrays: &[Storage],
        caller: &dyn Caller,
    ) -> Result<Self, Error> {
        device.default_queue()?.wait(caller)?;
        let mut this =
            Self { queue: device.current_queue()?, kind: MemoryKind::Device, all: BTreeMap::new() };
        let mut views = Vec::new();
        for ((word, shape), storage) in shapes(arguments, words)?.into_iter().zip(arrays) {
            if let Storage::Buffer { buffer, is_writable } = storage {
                views.push((view_in(buffer, words[word], shape)?, (word, *is_writable)));
            }
        }
        // Arrays that overlap have one mirror.
        for (span, together) in View::clusters(views)? {
            let start =
                this.lend(&span, together.iter().any(|&(_, (_, is_writable))| is_writable), caller)?;
            for (view, (word, _)) in together {
                words[word] = start.wrapping_add(view.distance_from(&span));
            }
        }
        Ok(this)
    }

    fn lend(&mut self, span: &View, is_writable: bool, caller: &dyn Caller) -> Result<u64, Error> {
        let (length, skew) = (span.shape().spanned_bytes(), span.address() % super::COPY_ALIGNMENT);
        if span.buffer().memory().kind == MemoryKind::Shared {
            self.kind = MemoryKind::Shared;
        }
        let (start, pages, _host) = match span.host_address().filter(|_| length > 0) {
            Some(address) => (address as u64, 0, None),
            None => {
                let host = Buffer::allocate(Device::CPU, MemoryKind::Device, skew + length + 1, caller)?;
                (host.memory().address + skew, length.div_ceil(PAGE_BYTES), Some(host))
            }
        };
        let (pages, source) =
            (vec![Some(Side::Device); pages as usize], Source::Argument { is_writable, _host });
        self.all
            .insert(start, Mirror { bytes: start..start + length, twin: Some(span.clone()), pages, source });
        Ok(start)
    }

    /// Notes new memory of the host, which must last until it is forgotten.
    pub(crate) fn add(&mut self, start: u64, length: u64, is_zeroed: bool) {
        let (pages, source) =
            (vec![None; length.div_ceil(PAGE_BYTES) as usize], Source::Allocation { is_zeroed });
        self.all.insert(start, Mirror { bytes: start..start + length, twin: None, pages, source });
    }

    pub(crate) fn forget(&mut self, start: u64) {
        self.all.remove(&start);
    }

    /// Lets the host use these bytes of the mirror that has `address`, if one does.
    pub fn fetch(
        &mut self,
        address: u64,
        bytes: Range<u64>,
        is_written: bool,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let Some(mirror) = find(&mut self.all, address) else { return Ok(()) };
        mirror.bring(Side::Host, bytes, is_written, &self.queue, caller)
    }

    /// Lets the host read and write all that a word may be an address of. With no words, that is everything.
    pub(crate) fn fetch_whole(&mut self, words: Option<&[u64]>, caller: &dyn Caller) -> Result<(), Error> {
        let all = || self.all.keys().copied().collect();
        let words: SmallVec<[u64; 32]> = words.map_or_else(all, SmallVec::from_slice);
        words.into_iter().try_for_each(|word| self.fetch(word, 0..u64::MAX, true, caller))
    }

    /// The device's form of the elements at `offset` from `address`, if that is in a mirror.
    pub fn view(
        &mut self,
        address: u64,
        offset: i64,
        shape: Shape,
        is_written: bool,
        caller: &dyn Caller,
    ) -> Result<Option<View>, Error> {
        let Some(mirror) = find(&mut self.all, address) else { return Ok(None) };
        let twin = match &mut mirror.twin {
            Some(twin) => twin,
            None => {
                let whole = Shape::new((mirror.bytes.end - mirror.bytes.start) as usize, &[], &[])?;
                let twin = View::allocate(self.queue.device(), self.kind, whole, caller)?;
                if let Source::Allocation { is_zeroed: true } = mirror.source {
                    let each_byte = Shape::new(1, &[twin.shape().item_bytes()], &[1])?;
                    self.queue.fill(&View::new(twin.buffer().clone(), 0, each_byte)?, &[0], caller)?;
                }
                mirror.twin.insert(twin)
            }
        };
        let (first, reach) = (address.wrapping_add_signed(offset), shape.reach());
        let offset = twin.offset() + first.wrapping_sub(mirror.bytes.start) as i64;
        let view = View::new(twin.buffer().clone(), offset, shape)?;
        let bytes = first.wrapping_add_signed(reach.start)..first.wrapping_add_signed(reach.end);
        mirror.bring(Side::Device, bytes, is_written, &self.queue, caller)?;
        Ok(Some(view))
    }

    /// Runs a kernel whose words hold addresses of the host. Arrays that are in no mirror are copied.
    ///
    /// # Safety
    /// As for [`Queue::run`].
    pub(crate) unsafe fn run(
        &mut self,
        built: &BuiltKernel,
        sizes: &[i64],
        words: &mut [u64],
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let may_write = |array| built.program().may_write(array);
        let arrays = self.on_device(&built.kernel().arguments, words, may_write, caller)?;
        // SAFETY: passed on to our caller. A view lies inside its buffer.
        unsafe { self.queue.run(built, Work { sizes, group: &[], words, arrays: &arrays }, caller) }
    }

    /// Points the words of the arrays that are in mirrors at the device's memory, and says where each array is.
    pub(crate) fn on_device(
        &mut self,
        arguments: &[Argument],
        words: &mut [u64],
        may_write: impl Fn(usize) -> bool,
        caller: &dyn Caller,
    ) -> Result<SmallVec<[Storage; 8]>, Error> {
        let mut arrays = SmallVec::new();
        for (word, shape) in shapes(arguments, words)? {
            let is_writable = may_write(arrays.len());
            let view =
                if shape.is_empty() { None } else { self.view(words[word], 0, shape, is_writable, caller)? };
            arrays.push(view.map_or(Storage::Host { is_writable }, |view| {
                words[word] = view.address();
                Storage::Buffer { buffer: view.buffer().clone(), is_writable }
            }));
        }
        Ok(arrays)
    }

    /// Gives the device what the host has written to the arguments, and waits for every copy.
    pub fn finish(&mut self, caller: &dyn Caller) -> Result<(), Error> {
        for mirror in self.all.values_mut().filter(|it| matches!(it.source, Source::Argument { .. })) {
            mirror.bring(Side::Device, 0..u64::MAX, false, &self.queue, caller)?;
        }
        self.queue.wait(caller)
    }
}

/// An empty mirror has its own address.
fn find(all: &mut BTreeMap<u64, Mirror>, address: u64) -> Option<&mut Mirror> {
    let (&start, mirror) = all.range_mut(..=address).next_back()?;
    (address < mirror.bytes.end.max(start + 1)).then_some(mirror)
}

impl Mirror {
    /// Makes its part of `bytes` ready for one side to use.
    fn bring(
        &mut self,
        side: Side,
        bytes: Range<u64>,
        is_written: bool,
        queue: &Queue,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let (start, length, count) =
            (self.bytes.start, self.bytes.end - self.bytes.start, self.pages.len() as u64);
        let end = bytes.end.saturating_sub(start).div_ceil(PAGE_BYTES).min(count);
        let mut page = (bytes.start.saturating_sub(start) / PAGE_BYTES).min(end);
        let is_written = is_written && !matches!(self.source, Source::Argument { is_writable: false, .. });
        for run in self.pages[page as usize..end as usize].chunk_by_mut(|x, y| x == y) {
            let offset = page * PAGE_BYTES;
            page += run.len() as u64;
            if let Some(twin) = self.twin.as_ref().filter(|_| run[0].is_some_and(|holder| holder != side)) {
                let shape = Shape::new(((page * PAGE_BYTES).min(length) - offset) as usize, &[], &[])?;
                let device = View::new(twin.buffer().clone(), twin.offset() + offset as i64, shape.clone())?;
                // SAFETY: the bytes are the mirror's, and a copy is done with the host's memory when it returns.
                let host = unsafe { View::adopt(Device::CPU, Native(start + offset), 0, shape, None)? };
                let (to, from) = if side == Side::Host { (host, device) } else { (device, host) };
                queue.copy(&to, &from, caller)?;
                run.fill(None);
            }
            if is_written {
                run.fill(Some(side));
            }
        }
        Ok(())
    }
}
