//! Arrays that own their memory.
#![expect(unsafe_code, reason = "an array lends its memory by address")]

use std::marker::PhantomData;

use crate::arguments::Parts;
use crate::elements::Elements;
use crate::{Device, Element, Lend, Result, View};

/// An array in C order in the memory of a [`Device`]. A call that is given it runs there.
///
/// ```
/// use treadle::{Array, Device};
///
/// let mut matrix = Array::from_slice(Device::preferred()?, &[2, 2], &[1.0, 2.0, 3.0, 4.0])?;
/// assert_eq!(matrix.shape(), [2, 2]);
/// matrix.copy_from_slice(&[4.0, 3.0, 2.0, 1.0])?;
/// assert_eq!(matrix.to_vec()?, [4.0, 3.0, 2.0, 1.0]);
/// assert_eq!(matrix.to_device(Device::CPU)?.as_slice(), Some(&[4.0, 3.0, 2.0, 1.0][..]));
/// # Ok::<(), treadle::Error>(())
/// ```
#[derive(Debug)]
pub struct Array<T> {
    elements: Elements,
    element: PhantomData<T>,
}

impl<T: Element> Array<T> {
    /// Full of zeros.
    pub fn zeros(device: Device, shape: &[usize]) -> Result<Self> {
        Elements::zeros(device, T::DTYPE, shape).map(Self::of)
    }

    /// A copy of `data`, which is in C order.
    pub fn from_slice(device: Device, shape: &[usize], data: &[T]) -> Result<Self> {
        View::new(data, shape)?.elements().copied_to(device).map(Self::of)
    }

    /// `elements` are of `T`, dense, aligned, and their memory's only holder.
    pub(crate) fn of(elements: Elements) -> Self {
        Self { elements, element: PhantomData }
    }

    /// The extent of each dimension.
    pub fn shape(&self) -> &[usize] {
        self.elements.shape()
    }

    /// Where its memory is.
    pub fn device(&self) -> Device {
        self.elements.device()
    }

    /// A copy on `device`.
    pub fn to_device(&self, device: Device) -> Result<Self> {
        self.elements.copied_to(device).map(Self::of)
    }

    /// A copy of the elements, after the device's work so far.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut data = vec![T::default(); self.elements.count()];
        self.copy_to_slice(&mut data).map(|()| data)
    }

    /// As [`Array::to_vec`], into a slice of as many elements.
    pub fn copy_to_slice(&self, data: &mut [T]) -> Result<()> {
        let view = View::new(data, self.shape())?;
        // SAFETY: the view has the slice to itself.
        unsafe { view.elements().writable() }.copy_from(&self.elements)
    }

    /// Sets every element.
    pub fn copy_from_slice(&mut self, data: &[T]) -> Result<()> {
        // SAFETY: `self` is the only holder.
        unsafe { self.elements.writable() }.copy_from(View::new(data, self.shape())?.elements())
    }

    /// The elements with no copy, if the device is the CPU.
    pub fn as_slice(&self) -> Option<&[T]> {
        // SAFETY: they are dense and aligned, and the CPU's work ends before the call that borrowed them
        // does.
        Some(unsafe { &*self.raw_slice()? })
    }

    /// The same, for writing.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: as above, and `self` is the only holder.
        Some(unsafe { &mut *self.raw_slice()? })
    }

    fn raw_slice(&self) -> Option<*mut [T]> {
        let (address, count) = (self.elements.host_address()?, self.elements.count());
        let first = if count == 0 {
            std::ptr::dangling_mut()
        } else {
            std::ptr::with_exposed_provenance_mut(address)
        };
        Some(std::ptr::slice_from_raw_parts_mut(first, count))
    }

    /// All of it, to take a part or a transpose from.
    pub fn view(&self) -> View<&[T]> {
        // SAFETY: the view borrows `self`.
        unsafe { View::of(self.elements.alias()) }
    }

    /// The same, for writing.
    pub fn view_mut(&mut self) -> View<&mut [T]> {
        // SAFETY: the view borrows `self`, which is the only holder.
        unsafe { View::of(self.elements.alias()) }
    }
}

impl<T: Element> Lend for &Array<T> {
    #[inline(always)]
    fn lend<'a, R>(self, to: impl FnOnce(Parts<'a, '_>) -> R) -> R
    where
        Self: 'a,
    {
        self.elements.lend(to)
    }
}

impl<T: Element> Lend for &mut Array<T> {
    #[inline(always)]
    fn lend<'a, R>(self, to: impl FnOnce(Parts<'a, '_>) -> R) -> R
    where
        Self: 'a,
    {
        // SAFETY: `self` is the only holder, and is borrowed for `'a`.
        unsafe { self.elements.writable() }.lend(to)
    }
}
