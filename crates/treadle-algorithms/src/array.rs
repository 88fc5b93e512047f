//! Vectors of numbers, in the memory of the host or of a device.
#![expect(unsafe_code, reason = "callers lend their arrays by address")]

use std::ops::Range;
use std::sync::Arc;

use treadle_front::{ArrayType, Layout, Number};
use treadle_jit::{Arguments, Placement, Value};
use treadle_runtime::{Block, Buffer, Caller, Device, Error, MemoryKind, Shape, Storage, View};

use crate::Result;

#[derive(Clone, Debug)]
pub struct Array {
    number: Number,
    length: i64,
    stride: i64,
    is_writable: bool,
    /// That of the first element, as a kernel takes it.
    address: u64,
    memory: Memory,
}

#[derive(Clone, Debug)]
pub enum Memory {
    /// The caller's, on the host. It fits any device.
    Lent,
    Heap(Arc<Block>),
    /// A buffer, and the device that the array belongs to.
    Placed(Buffer, Device),
}

impl Array {
    /// # Safety
    /// The elements must lie in `memory`, or else stay valid while this or any term made from it is used.
    #[inline]
    pub unsafe fn new(
        number: Number,
        address: u64,
        (length, stride): (i64, i64),
        is_writable: bool,
        memory: Memory,
    ) -> Self {
        Self { number, length, stride, is_writable, address, memory }
    }

    #[inline(always)]
    pub(crate) fn allocate(device: Device, number: Number, length: i64, caller: &dyn Caller) -> Result<Self> {
        let stride = i64::from(number.bytes());
        let bytes = length.saturating_mul(stride).cast_unsigned();
        let (address, memory) = if device.is_host() {
            let block = Block::allocate(bytes as usize).ok_or(Error::OutOfMemory { bytes })?;
            (block.address() as u64, Memory::Heap(block.into()))
        } else {
            let buffer = Buffer::allocate(device, MemoryKind::Device, bytes, caller)?;
            (buffer.memory().address, Memory::Placed(buffer, device))
        };
        Ok(Self { number, length, stride, is_writable: true, address, memory })
    }

    pub fn number(&self) -> Number {
        self.number
    }

    pub fn length(&self) -> i64 {
        self.length
    }

    pub fn stride(&self) -> i64 {
        self.stride
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.is_writable
    }

    #[inline]
    pub(crate) fn device(&self) -> Option<Device> {
        if let Memory::Placed(_, device) = self.memory { Some(device) } else { None }
    }

    /// The elements, if they are in a buffer.
    pub fn view(&self) -> Result<Option<View>> {
        let Memory::Placed(buffer, _) = &self.memory else { return Ok(None) };
        let shape =
            Shape::new(self.number.bytes() as usize, &[self.length as usize], &[self.stride as isize])?;
        let offset = self.address.wrapping_sub(buffer.memory().address).cast_signed();
        Ok(Some(View::new(buffer.clone(), offset, shape)?))
    }

    pub(crate) fn slice(&self, start: i64, length: i64) -> Self {
        assert!(start >= 0 && length >= 0 && start + length <= self.length, "a slice leaves its array");
        Self { length, address: self.address.wrapping_add_signed(start * self.stride), ..self.clone() }
    }

    /// The first element of an int64 array that [`Array::allocate`] made. On a device this is a wait.
    pub(crate) fn read_index(&self, caller: &dyn Caller) -> Result<i64> {
        let first = self.slice(0, 1);
        let Some(view) = first.view()? else { return Ok(read(first.address)) };
        let copy = View::allocate(Device::CPU, MemoryKind::Device, view.shape().clone(), caller)?;
        view.device().current_queue()?.copy(&copy, &view, caller)?;
        Ok(read(copy.address()))
    }

    #[inline]
    pub(crate) fn ty(&self) -> ArrayType {
        let layout = if self.stride == i64::from(self.number.bytes()) { Layout::C } else { Layout::Any };
        ArrayType { element: self.number.into(), rank: 1, layout, writable: self.is_writable }
    }

    /// Adds its words, and not its type.
    #[inline(always)]
    pub(crate) fn push(&self, arguments: &mut Arguments) {
        let placement = match &self.memory {
            Memory::Placed(buffer, device) => Some(Placement { device: *device, buffer }),
            _ => None,
        };
        let (extents, strides) = ([self.length as usize], [self.stride as isize]);
        let (ty, address) = (self.ty(), self.address as usize);
        arguments.push_hidden(&Value::Array { ty, address, extents: &extents, strides: &strides, placement });
    }

    /// Whether the spans of the two have a byte in common.
    pub(crate) fn may_overlap(&self, other: &Self) -> bool {
        self.meets(other.span()) && other.length > 0
    }

    /// The same with an array of any rank, which has this first word.
    pub(crate) fn may_overlap_argument(&self, storage: &Storage, address: u64, shape: &Shape) -> bool {
        let (space, first) = located(storage.buffer(), address);
        let bytes =
            first.wrapping_add_signed(shape.reach().start)..first.wrapping_add_signed(shape.reach().end);
        self.meets((space, bytes)) && !shape.is_empty()
    }

    fn meets(&self, (other_space, other_bytes): (Option<u64>, Range<u64>)) -> bool {
        let (space, bytes) = self.span();
        space == other_space
            && bytes.start < other_bytes.end
            && other_bytes.start < bytes.end
            && self.length > 0
    }

    /// As [`Self::may_overlap`], but false for two that are woven together, as the columns of a matrix are.
    pub(crate) fn may_collide(&self, other: &Self) -> bool {
        let (mut period, mut rest) = (self.stride.unsigned_abs(), other.stride.unsigned_abs());
        while rest != 0 {
            (period, rest) = (rest, period % rest);
        }
        let distance = i128::from(other.span().1.start) - i128::from(self.span().1.start);
        let is_woven = distance.checked_rem_euclid(period.into()).is_some_and(|offset| {
            offset >= self.number.bytes().into() && i128::from(period) - offset >= other.number.bytes().into()
        });
        self.may_overlap(other) && !is_woven
    }

    /// Whether two of its own elements have a byte in common.
    pub(crate) fn overlaps_itself(&self) -> bool {
        self.length > 1 && self.stride.unsigned_abs() < u64::from(self.number.bytes())
    }

    /// For two that overlap: whether each element of one is just where the other's is.
    pub(crate) fn is_in_step(&self, other: &Self) -> bool {
        (self.span(), self.stride, self.number.bytes()) == (other.span(), other.stride, other.number.bytes())
    }

    /// Its address space, as [`located`] gives it, and its bytes.
    fn span(&self) -> (Option<u64>, Range<u64>) {
        let buffer = if let Memory::Placed(buffer, _) = &self.memory { Some(buffer) } else { None };
        let (space, first) = located(buffer, self.address);
        let last = first.wrapping_add_signed((self.length - 1).max(0) * self.stride);
        (space, first.min(last)..first.max(last) + u64::from(self.number.bytes()))
    }
}

/// The handle of the buffer, on a device whose addresses start anew in each, and an address that can be compared.
fn located(buffer: Option<&Buffer>, address: u64) -> (Option<u64>, u64) {
    let Some(memory) = buffer.map(Buffer::memory) else { return (None, address) };
    let base = memory.host_address.map_or(memory.address, |address| address as u64);
    ((base == 0).then_some(memory.native.0), address.wrapping_sub(memory.address).wrapping_add(base))
}

fn read(address: u64) -> i64 {
    // SAFETY: both callers hold the host's memory there, which has been written.
    unsafe { std::ptr::with_exposed_provenance::<i64>(address as usize).read_unaligned() }
}
