//! Borrowed arrays of any shape.
#![expect(unsafe_code, reason = "a view holds its slice by address")]

use std::marker::PhantomData;
use std::ops::Range;

use crate::arguments::Parts;
use crate::elements::Elements;
use crate::{Element, Error, Lend, Result};

/// A slice, or some of an [`Array`](crate::Array), with a shape and strides. `S` is `&[T]` or `&mut [T]`.
///
/// ```
/// use treadle::{Program, View};
///
/// let source = "
/// import treadle
///
/// @treadle.kernel
/// def copy(item, out, x):
///     i, j = item.get_id(0), item.get_id(1)
///     out[i, j] = x[i, j]
/// ";
/// let copy = Program::new("copy.py", source)?.kernel("copy")?;
/// let (x, mut out) = ([1, 2, 3, 4, 5, 6], [0; 6]);
/// let transposed = View::new(&x[..], &[2, 3])?.transposed()?;
/// copy.launch([3, 2], (View::new(&mut out[..], &[3, 2])?, &transposed))?;
/// assert_eq!(out, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), treadle::Error>(())
/// ```
#[derive(Debug)]
pub struct View<S> {
    elements: Elements,
    borrowed: PhantomData<S>,
}

/// `&[T]` or `&mut [T]`, for an [`Element`] `T`.
pub trait Slice: Lend + sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        const IS_WRITABLE: bool;
    }
}

impl<T: Element> Slice for &[T] {}
impl<T: Element> Slice for &mut [T] {}

impl<T> sealed::Sealed for &[T] {
    const IS_WRITABLE: bool = false;
}

impl<T> sealed::Sealed for &mut [T] {
    const IS_WRITABLE: bool = true;
}

impl<S: Slice> View<S> {
    /// All of `slice`, in C order: the last index varies fastest.
    pub fn new(slice: S, shape: &[usize]) -> Result<Self> {
        Self::shaped(slice, Some(shape))
    }

    /// The first element is `slice[offset]`. Strides count elements, and may be negative or zero.
    pub fn strided(slice: S, offset: usize, shape: &[usize], strides: &[isize]) -> Result<Self> {
        let whole = Self::shaped(slice, None)?;
        let size = whole.elements.dtype().bytes() as isize;
        let strides: Vec<_> = strides.iter().map(|stride| stride.saturating_mul(size)).collect();
        let offset = isize::try_from(offset).unwrap_or(isize::MAX).saturating_mul(size);
        Ok(Self { elements: whole.elements.part(offset as i64, shape, &strides)?, ..whole })
    }

    fn shaped(slice: S, shape: Option<&[usize]>) -> Result<Self> {
        slice.lend(|Parts { ty, address, extents, .. }| {
            let shape = shape.unwrap_or(extents);
            if shape.iter().try_fold(1, |count, &extent| extent.checked_mul(count)) != Some(extents[0]) {
                return Err(Error::invalid(format!("{} elements cannot have shape {shape:?}", extents[0])));
            }
            let (first, dtype) = (
                std::ptr::with_exposed_provenance(address),
                ty.element.number().expect("a slice has numbers"),
            );
            // SAFETY: these are the slice's elements, and the view borrows it.
            Ok(unsafe { Self::of(Elements::borrowing(first, dtype, shape, None)?) })
        })
    }

    /// # Safety
    /// The memory must be lent as an `S` would lend it.
    pub(crate) unsafe fn of(elements: Elements) -> Self {
        Self { elements, borrowed: PhantomData }
    }

    /// Only these indices of one axis.
    pub fn sliced(self, axis: usize, indices: Range<usize>) -> Result<Self> {
        Ok(Self { elements: self.elements.sliced(axis, indices)?, ..self })
    }

    /// With the axes in reverse order.
    pub fn transposed(self) -> Result<Self> {
        Ok(Self { elements: self.elements.transposed()?, ..self })
    }

    /// The extent of each dimension.
    pub fn shape(&self) -> &[usize] {
        self.elements.shape()
    }

    pub(crate) fn elements(&self) -> &Elements {
        &self.elements
    }
}

macro_rules! lend {
    ($($ty:ty: $is_writable:expr),*) => {$(
        impl<S: Slice> Lend for $ty {
            #[inline(always)]
            fn lend<'a, R>(self, to: impl FnOnce(Parts<'a, '_>) -> R) -> R where Self: 'a {
                // SAFETY: `S` outlives `'a`, and only the sole holder of a `&mut [T]` allows writing.
                unsafe { self.elements.lend_for($is_writable, to) }
            }
        }
    )*};
}

lend!(View<S>: S::IS_WRITABLE, &mut View<S>: S::IS_WRITABLE, &View<S>: false);
