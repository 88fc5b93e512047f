//! Strided numbers in the memory of the host or of a device. Every array of the crate is one of these.
#![expect(unsafe_code, reason = "the host's memory is lent by address")]

use std::ops::Range;

use treadle_front::{ArrayType, Layout};
use treadle_jit::Placement;
use treadle_runtime::{self as runtime, Keep, MemoryKind, Native, Shape};

use crate::arguments::Parts;
use crate::numbers::{DType, Scalar};
use crate::process::{Process, wait_at_exit};
use crate::{Device, Error, Lend, Result};

/// NumPy's limit.
const MOST_DIMENSIONS: usize = 64;

/// An array of any type. By `&` it is lent as read-only.
#[derive(Debug)]
pub struct Elements {
    view: runtime::View,
    dtype: DType,
    layout: Layout,
    /// Whether it chooses the device of a call.
    is_placed: bool,
}

/// [`Elements`] that compiled code may write.
#[derive(Clone, Copy)]
pub struct Writable<'a>(&'a Elements);

impl Elements {
    /// A new array in C order.
    pub fn zeros(device: Device, dtype: DType, shape: &[usize]) -> Result<Self> {
        let new = Self::unset(device, dtype, shape)?;
        device.0.default_queue()?.fill(&new.view, &[0; 16][..dtype.bytes() as usize], &Process)?;
        Ok(new)
    }

    /// The caller must set every element before it reads any.
    pub(crate) fn unset(device: Device, dtype: DType, shape: &[usize]) -> Result<Self> {
        let shape = layout(dtype, shape, None)?;
        if device != Device::CPU {
            wait_at_exit();
        }
        Ok(Self::around(runtime::View::allocate(device.0, MemoryKind::Device, shape, &Process)?, dtype, true))
    }

    /// Memory of the host, which fits any device. `strides` are in bytes, and `None` means C order.
    ///
    /// # Safety
    /// The bytes from the lowest element to the highest must stay valid while this lives, and nothing else
    /// may write to them during a call that is given it.
    pub unsafe fn borrowing(
        first: *const u8,
        dtype: DType,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Self> {
        // SAFETY: passed on to our caller.
        unsafe { Self::on_host(first.expose_provenance(), dtype, layout(dtype, shape, strides)?, None) }
    }

    /// With an `owner`, it is an array of the CPU.
    ///
    /// # Safety
    /// As for [`Elements::borrowing`].
    pub(crate) unsafe fn on_host(
        first: usize,
        dtype: DType,
        shape: Shape,
        owner: Option<Keep>,
    ) -> Result<Self> {
        let is_placed = owner.is_some();
        // SAFETY: passed on to our caller.
        let view =
            unsafe { runtime::View::adopt(runtime::Device::CPU, Native(first as u64), 0, shape, owner)? };
        Ok(Self::around(view, dtype, is_placed))
    }

    pub(crate) fn around(view: runtime::View, dtype: DType, is_placed: bool) -> Self {
        let layout = treadle_jit::layout_of(view.shape());
        Self { view, dtype, layout, is_placed }
    }

    /// The type of each.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The extent of each dimension.
    pub fn shape(&self) -> &[usize] {
        self.view.shape().extents()
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.shape().iter().product()
    }

    /// Where the memory is.
    pub fn device(&self) -> Device {
        Device(self.view.device())
    }

    /// Allows writing.
    ///
    /// # Safety
    /// The memory must be writable. During a call that is given it, no other thread may use it, and no Rust
    /// reference may point into it.
    #[inline(always)]
    pub unsafe fn writable(&self) -> Writable<'_> {
        Writable(self)
    }

    /// The first element's address, on the CPU.
    pub(crate) fn host_address(&self) -> Option<usize> {
        self.view.host_address().filter(|_| self.view.device().is_host())
    }

    /// Some of the same memory: `offset` is in bytes from this one's first element.
    pub(crate) fn part(&self, offset: i64, extents: &[usize], strides: &[isize]) -> Result<Self> {
        let (buffer, shape) = (self.view.buffer().clone(), layout(self.dtype, extents, Some(strides))?);
        let view = runtime::View::new(buffer, self.view.offset().saturating_add(offset), shape)?;
        Ok(Self::around(view, self.dtype, self.is_placed))
    }

    /// The same memory again.
    pub(crate) fn alias(&self) -> Self {
        Self { view: self.view.clone(), ..*self }
    }

    /// An array of `bool` as one of `u8`.
    pub(crate) fn into_bytes(self) -> Self {
        Self { dtype: <u8 as crate::Number>::DTYPE, ..self }
    }

    pub(crate) fn sliced(&self, axis: usize, Range { start, end }: Range<usize>) -> Result<Self> {
        let (mut extents, strides) = (self.shape().to_vec(), self.view.shape().strides());
        if extents.get(axis).is_none_or(|&extent| start > end || end > extent) {
            return Err(Error::invalid(format!(
                "axis {axis} of shape {extents:?} has no part {start}..{end}"
            )));
        }
        extents[axis] = end - start;
        self.part((start as i64).saturating_mul(strides[axis] as i64), &extents, strides)
    }

    pub(crate) fn transposed(&self) -> Result<Self> {
        let (mut extents, mut strides) = (self.shape().to_vec(), self.view.shape().strides().to_vec());
        extents.reverse();
        strides.reverse();
        self.part(0, &extents, &strides)
    }

    /// A copy in C order, on `device`.
    pub fn copied_to(&self, device: Device) -> Result<Self> {
        let copy = Self::unset(device, self.dtype, self.shape())?;
        Writable(&copy).copy_from(self).map(|()| copy)
    }

    /// The only element.
    pub(crate) fn item(&self) -> Result<Scalar> {
        let mut bytes = [0; 16];
        assert_eq!(self.count(), 1);
        // SAFETY: no number has more bytes, and the view ends here.
        let copy = unsafe { Self::borrowing(bytes.as_mut_ptr(), self.dtype, self.shape(), None)? };
        Writable(&copy).copy_from(self)?;
        Ok(Scalar::from_bytes(self.dtype, &bytes))
    }

    #[inline(always)]
    fn parts<'a>(&self, writable: bool) -> Parts<'a, '_> {
        let (extents, strides) = (self.view.shape().extents(), self.view.shape().strides());
        let ty = ArrayType {
            element: self.dtype.into(),
            rank: extents.len() as u8,
            layout: self.layout,
            writable,
        };
        let placement =
            self.is_placed.then(|| Placement { device: self.view.device(), buffer: self.view.buffer() });
        Parts {
            ty,
            address: self.view.address() as usize,
            extents,
            strides,
            placement,
            lent: Default::default(),
        }
    }

    /// For an array of the crate that is itself lent for `'a`.
    ///
    /// # Safety
    /// The memory must last for `'a`. If `is_writable`, the rules of [`Elements::writable`] hold for as long.
    #[inline(always)]
    pub(crate) unsafe fn lend_for<'a, R>(&self, is_writable: bool, to: impl FnOnce(Parts<'a, '_>) -> R) -> R {
        to(self.parts(is_writable))
    }
}

impl Writable<'_> {
    /// Copies from an array of the same type and shape, after all the work on the devices of both.
    pub fn copy_from(self, source: &Elements) -> Result<()> {
        let [ours, theirs] = [self.0, source].map(|it| (it.dtype, it.shape()));
        if ours != theirs {
            let [ours, theirs] = [ours, theirs].map(|(dtype, shape)| format!("{dtype} of shape {shape:?}"));
            return Err(Error::invalid(format!("cannot copy {theirs} into {ours}")));
        }
        let device = if self.0.view.device().is_host() { source.view.device() } else { self.0.view.device() };
        let queue = device.default_queue()?;
        // On the CPU too, a read reports the fault of an earlier launch.
        if device.is_host() && source.is_placed {
            queue.wait(&Process)?;
        }
        Ok(queue.copy(&self.0.view, &source.view, &Process)?)
    }
}

fn layout(dtype: DType, extents: &[usize], strides: Option<&[isize]>) -> Result<Shape> {
    let (bytes, rank) = (dtype.bytes() as usize, extents.len());
    if rank > MOST_DIMENSIONS {
        return Err(Error::invalid(format!("an array may have {MOST_DIMENSIONS} dimensions, not {rank}")));
    }
    Ok(strides.map_or_else(|| Shape::dense(bytes, extents, 0..rank), |it| Shape::new(bytes, extents, it))?)
}

impl Lend for &Elements {
    #[inline(always)]
    fn lend<'a, R>(self, to: impl FnOnce(Parts<'a, '_>) -> R) -> R
    where
        Self: 'a,
    {
        to(self.parts(false))
    }
}

impl Lend for Writable<'_> {
    #[inline(always)]
    fn lend<'a, R>(self, to: impl FnOnce(Parts<'a, '_>) -> R) -> R
    where
        Self: 'a,
    {
        to(self.0.parts(true))
    }
}
