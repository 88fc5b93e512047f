//! Elements of any size, laid out in a buffer with any strides.
#![expect(unsafe_code, reason = "other libraries' addresses are raw")]

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Buffer, Device, Keep};
use crate::{Caller, Error, MemoryKind, Native};

/// Strides are in bytes, and may be zero or negative. No element is more than `i64::MAX` bytes from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    item_bytes: usize,
    extents: SmallVec<[usize; 4]>,
    strides: SmallVec<[isize; 4]>,
    /// The bytes that it spans, from its first element.
    reach: Range<i64>,
}

/// Every element lies inside the buffer.
#[derive(Clone, Debug)]
pub struct View {
    buffer: Buffer,
    offset: i64,
    shape: Shape,
}

type Cluster<T> = (View, Vec<(View, T)>);

impl Shape {
    pub fn new(item_bytes: usize, extents: &[usize], strides: &[isize]) -> Result<Self, Error> {
        if extents.len() != strides.len() {
            return Err(Error::Invalid(format!(
                "the strides {strides:?} do not match the shape {extents:?}"
            )));
        }
        let reach = reach(item_bytes, extents, strides).ok_or_else(|| too_large(extents))?;
        Ok(Self { item_bytes, extents: extents.into(), strides: strides.into(), reach })
    }

    /// From the words that compiled code has.
    pub fn from_words(item_bytes: usize, extents: &[u64], strides: &[u64]) -> Result<Self, Error> {
        let extents: SmallVec<[_; 4]> = extents.iter().map(|&extent| extent as usize).collect();
        let strides: SmallVec<[_; 4]> = strides.iter().map(|&stride| stride as isize).collect();
        Self::new(item_bytes, &extents, &strides)
    }

    /// With no gaps, and with the axes in memory in this order, from the outermost.
    pub fn dense(
        item_bytes: usize,
        extents: &[usize],
        axes: impl DoubleEndedIterator<Item = usize>,
    ) -> Result<Self, Error> {
        let (mut strides, mut step) = (SmallVec::<[isize; 4]>::from_elem(0, extents.len()), item_bytes);
        for axis in axes.rev() {
            strides[axis] = step as isize;
            step = step.checked_mul(extents[axis].max(1)).ok_or_else(|| too_large(extents))?;
        }
        Self::new(item_bytes, extents, &strides)
    }

    #[inline]
    pub fn item_bytes(&self) -> usize {
        self.item_bytes
    }

    #[inline]
    pub fn extents(&self) -> &[usize] {
        &self.extents
    }

    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.reach.is_empty()
    }

    /// Whether it is what [`Shape::dense`] gives for `axes`, but for strides that do not matter.
    pub fn is_dense(&self, axes: impl DoubleEndedIterator<Item = usize>) -> bool {
        let next = |step: isize, axis: usize| {
            let extent = self.extents[axis] as isize;
            (extent == 1 || self.strides[axis] == step).then_some(step * extent)
        };
        self.extents.contains(&0) || axes.rev().try_fold(self.item_bytes as isize, next).is_some()
    }

    pub fn reach(&self) -> Range<i64> {
        self.reach.clone()
    }

    pub(super) fn spanned_bytes(&self) -> u64 {
        self.reach.end.abs_diff(self.reach.start)
    }

    /// The same elements in the same order in memory, with no gaps. What is repeated stays so.
    pub(super) fn packed(&self) -> Result<Self, Error> {
        let mut axes: Vec<_> = (0..self.extents.len()).filter(|&axis| self.strides[axis] != 0).collect();
        axes.sort_by_key(|&axis| Reverse(self.strides[axis].unsigned_abs()));
        let mut strides = Self::dense(self.item_bytes, &self.extents, axes.into_iter())?.strides;
        strides.iter_mut().zip(&self.strides).for_each(|(stride, model)| *stride *= model.signum());
        Self::new(self.item_bytes, &self.extents, &strides)
    }
}

fn reach(item_bytes: usize, extents: &[usize], strides: &[isize]) -> Option<Range<i64>> {
    let times = |bytes: i64, &extent: &usize| bytes.checked_mul(extent.max(1).try_into().ok()?);
    extents.iter().try_fold(item_bytes.max(1).try_into().ok()?, times)?;
    if item_bytes == 0 || extents.contains(&0) {
        return Some(0..0);
    }
    let mut reach = 0..item_bytes as i64;
    for (&extent, &stride) in extents.iter().zip(strides) {
        let end = if stride < 0 { &mut reach.start } else { &mut reach.end };
        *end = (extent as i64 - 1).checked_mul(stride as i64)?.checked_add(*end)?;
    }
    reach.end.checked_sub(reach.start).map(|_| reach)
}

fn too_large(extents: &[usize]) -> Error {
    Error::Invalid(format!("an array of shape {extents:?} is too big: it would span over 2**63 - 1 bytes"))
}

impl View {
    /// `offset` is the byte of the buffer at which the first element starts.
    pub fn new(buffer: Buffer, offset: i64, shape: Shape) -> Result<Self, Error> {
        let (start, end) = (offset.saturating_add(shape.reach.start), offset.saturating_add(shape.reach.end));
        if shape.is_empty() {
            return Ok(Self { buffer, offset: 0, shape });
        }
        if start < 0 || end as u64 > buffer.bytes() {
            let bytes = buffer.bytes();
            return Err(Error::Invalid(format!(
                "bytes {start} to {end} are not all inside {buffer}, which has {bytes}"
            )));
        }
        Ok(Self { buffer, offset, shape })
    }

    /// In a new buffer of its own.
    pub fn allocate(
        device: Device,
        kind: MemoryKind,
        shape: Shape,
        caller: &dyn Caller,
    ) -> Result<Self, Error> {
        Self::new(Buffer::allocate(device, kind, shape.spanned_bytes(), caller)?, -shape.reach.start, shape)
    }

    /// Another library's array, whose first element is `offset` bytes after `native`.
    ///
    /// # Safety
    /// As for [`Buffer::adopt`], for the bytes from `native` or the lowest element to the highest.
    pub unsafe fn adopt(
        device: Device,
        native: Native,
        offset: i64,
        shape: Shape,
        owner: Option<Keep>,
    ) -> Result<Self, Error> {
        // Only a handle that is an address can have elements before it.
        let before = offset.saturating_add(shape.reach.start).min(0);
        let (native, offset) = (Native(native.0.wrapping_add_signed(before)), offset - before);
        let bytes = offset.saturating_add(shape.reach.end) as u64;
        // SAFETY: passed on to our caller.
        Self::new(unsafe { Buffer::adopt(device, native, bytes, owner)? }, offset, shape)
    }

    #[inline]
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    #[inline]
    pub fn device(&self) -> Device {
        self.buffer.device()
    }

    pub fn offset(&self) -> i64 {
        self.offset
    }

    #[inline]
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The first word of the view as a kernel's argument.
    #[inline]
    pub fn address(&self) -> u64 {
        self.buffer.memory().address.wrapping_add_signed(self.offset)
    }

    /// Where the host finds the first element, if it may touch the memory.
    pub fn host_address(&self) -> Option<usize> {
        Some(self.buffer.memory().host_address?.wrapping_add_signed(self.offset as isize))
    }

    /// All the bytes from its lowest to its highest, as one element.
    pub(super) fn span(&self) -> Result<Self, Error> {
        let shape = Shape::new(self.shape.spanned_bytes() as usize, &[], &[])?;
        Self::new(self.buffer.clone(), self.offset + self.shape.reach.start, shape)
    }

    /// Whether the spans of the two have a byte in common. Two buffers may have adopted the same memory.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let ((space, bytes), (other_space, others)) = (self.place(), other.place());
        space == other_space && bytes.start.max(others.start) < bytes.end.min(others.end)
    }

    /// Gathers those that overlap, and gives each set with its span.
    pub(super) fn clusters<T>(mut views: Vec<(Self, T)>) -> Result<Vec<Cluster<T>>, Error> {
        let mut clusters = Vec::new();
        while let Some(first) = views.pop() {
            let (mut span, mut together) = (first.0.span()?, vec![first]);
            while let Some(found) = views.iter().position(|(view, _)| view.may_overlap(&span)) {
                span = span.joined(&views[found].0)?;
                together.push(views.swap_remove(found));
            }
            clusters.push((span, together));
        }
        Ok(clusters)
    }

    /// The span of two that overlap.
    fn joined(&self, other: &Self) -> Result<Self, Error> {
        let (bytes, others) = (self.place().1, other.place().1);
        let lower = if bytes.start <= others.start { self } else { other }.span()?;
        let length = bytes.end.max(others.end) - bytes.start.min(others.start);
        let shape = Shape::new(length as usize, &[], &[])?;
        if lower.offset as u64 + length <= lower.buffer.bytes() {
            return Self::new(lower.buffer, lower.offset, shape);
        }
        let owner = Arc::new([self.buffer.clone(), other.buffer.clone()]);
        // SAFETY: each of the bytes is in one of the buffers, which are kept.
        unsafe { Self::adopt(self.device(), lower.buffer.memory().native, lower.offset, shape, Some(owner)) }
    }

    /// How many bytes its first element lies after the start of a span that holds it.
    pub(super) fn distance_from(&self, span: &Self) -> u64 {
        (self.place().1.start - span.place().1.start).wrapping_add_signed(-self.shape.reach.start)
    }

    /// The space of addresses that it is in, and those that it spans.
    fn place(&self) -> (Option<(Device, Option<Native>)>, Range<u64>) {
        let memory = self.buffer.memory();
        let (space, base) = match memory.host_address {
            Some(address) => (None, address as u64),
            None => (Some((self.device(), (memory.address == 0).then_some(memory.native))), memory.address),
        };
        let at = |byte| base.wrapping_add_signed(self.offset + byte);
        (space, at(self.shape.reach.start)..at(self.shape.reach.end))
    }
}
