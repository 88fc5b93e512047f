//! Types of numbers, and arrays.

use std::ffi::c_void;

use treadle::untyped::{DType, Elements, Writable};
use treadle::{Complex, Local, Number};

use crate::devices::treadle_device;
use crate::handles::{Object, create, find};
use crate::pointers::{check, items};
use crate::status::{Result, guard, invalid, treadle_status};

/// One of the constants from TREADLE_NONE to TREADLE_COMPLEX128.
pub type treadle_type = u32;

/// Python's None.
pub const TREADLE_NONE: treadle_type = 0;
pub const TREADLE_BUFFER: treadle_type = 1;
/// One byte.
pub const TREADLE_BOOL: treadle_type = 2;
pub const TREADLE_INT8: treadle_type = 3;
pub const TREADLE_INT16: treadle_type = 4;
pub const TREADLE_INT32: treadle_type = 5;
pub const TREADLE_INT64: treadle_type = 6;
pub const TREADLE_UINT8: treadle_type = 7;
pub const TREADLE_UINT16: treadle_type = 8;
pub const TREADLE_UINT32: treadle_type = 9;
pub const TREADLE_UINT64: treadle_type = 10;
pub const TREADLE_FLOAT32: treadle_type = 11;
pub const TREADLE_FLOAT64: treadle_type = 12;
pub const TREADLE_COMPLEX64: treadle_type = 13;
pub const TREADLE_COMPLEX128: treadle_type = 14;

#[inline]
pub(crate) fn dtype(ty: treadle_type) -> Result<DType> {
    Ok(match ty {
        TREADLE_BOOL => bool::DTYPE,
        TREADLE_INT8 => i8::DTYPE,
        TREADLE_INT16 => i16::DTYPE,
        TREADLE_INT32 => i32::DTYPE,
        TREADLE_INT64 => i64::DTYPE,
        TREADLE_UINT8 => u8::DTYPE,
        TREADLE_UINT16 => u16::DTYPE,
        TREADLE_UINT32 => u32::DTYPE,
        TREADLE_UINT64 => u64::DTYPE,
        TREADLE_FLOAT32 => f32::DTYPE,
        TREADLE_FLOAT64 => f64::DTYPE,
        TREADLE_COMPLEX64 => Complex::<f32>::DTYPE,
        TREADLE_COMPLEX128 => Complex::<f64>::DTYPE,
        _ => return Err(invalid(format!("{ty} is not the treadle_type of a number"))),
    })
}

/// An array with a type and a shape. While a call writes to it, no other thread may use it.
pub enum treadle_buffer {
    Writable(Elements),
    ReadOnly(Elements),
    Local(Local),
}

impl Object for treadle_buffer {
    const KIND: &'static str = "a buffer";
}

impl treadle_buffer {
    pub(crate) fn elements(&self) -> Result<&Elements> {
        match self {
            Self::Writable(elements) | Self::ReadOnly(elements) => Ok(elements),
            Self::Local(_) => Err(invalid("a local buffer can only be given to a kernel".into())),
        }
    }

    #[inline]
    pub(crate) fn writable(&self) -> Result<Writable<'_>> {
        match self {
            // SAFETY: C has promised that it is writable, and that no other thread uses it meanwhile.
            Self::Writable(elements) => Ok(unsafe { elements.writable() }),
            _ => self.elements().and(Err(invalid("the buffer is read-only".into()))),
        }
    }

    /// `data` as an array like this one.
    unsafe fn counterpart(&self, data: *const c_void, bytes: usize) -> Result<Elements> {
        let ours = self.elements()?;
        let size = ours.count() * ours.dtype().bytes() as usize;
        if bytes != size {
            return Err(invalid(format!("the buffer has {size} bytes, not {bytes}")));
        }
        unsafe { borrow(data, ours.dtype(), ours.shape(), None) }
    }
}

unsafe fn borrow(
    data: *const c_void,
    dtype: DType,
    shape: &[usize],
    strides: Option<&[isize]>,
) -> Result<Elements> {
    if !shape.contains(&0) {
        check(data, "`data`")?;
    }
    Ok(unsafe { Elements::borrowing(data.cast(), dtype, shape, strides)? })
}

/// Zeros in C order, in the memory of a device. A call that is given the buffer runs there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_buffer_create(
    device: *const treadle_device,
    element: treadle_type,
    rank: usize,
    shape: *const usize,
    buffer: *mut *mut treadle_buffer,
) -> treadle_status {
    unsafe {
        create(buffer, || {
            let (device, shape) = (find(device)?.device, items(shape, rank, "`shape`")?);
            Ok(treadle_buffer::Writable(Elements::zeros(device, dtype(element)?, shape)?))
        })
    }
}

/// The caller's own memory, which must be valid in each call that is given the buffer. It fits any device:
/// the CPU uses it in place, and another copies it in and out. `strides` are in bytes, and NULL means C
/// order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_buffer_wrap(
    data: *mut c_void,
    element: treadle_type,
    rank: usize,
    shape: *const usize,
    strides: *const isize,
    buffer: *mut *mut treadle_buffer,
) -> treadle_status {
    unsafe { create(buffer, || wrap(data, element, rank, shape, strides).map(treadle_buffer::Writable)) }
}

/// The same, read-only. Code that would write to it does not compile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_buffer_wrap_const(
    data: *const c_void,
    element: treadle_type,
    rank: usize,
    shape: *const usize,
    strides: *const isize,
    buffer: *mut *mut treadle_buffer,
) -> treadle_status {
    unsafe { create(buffer, || wrap(data, element, rank, shape, strides).map(treadle_buffer::ReadOnly)) }
}

unsafe fn wrap(
    data: *const c_void,
    element: treadle_type,
    rank: usize,
    shape: *const usize,
    strides: *const isize,
) -> Result<Elements> {
    let strides = (!strides.is_null()).then(|| unsafe { items(strides, rank, "`strides`") }).transpose()?;
    unsafe { borrow(data, dtype(element)?, items(shape, rank, "`shape`")?, strides) }
}

/// An array that each work-group gets for itself: Python's LocalAccessor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_buffer_local(
    element: treadle_type,
    rank: usize,
    shape: *const usize,
    buffer: *mut *mut treadle_buffer,
) -> treadle_status {
    unsafe {
        create(buffer, || {
            Ok(treadle_buffer::Local(Local::of(dtype(element)?, items(shape, rank, "`shape`")?)?))
        })
    }
}

/// Sets every element from `data`, which is in C order, after the device's work so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_buffer_write(
    buffer: *mut treadle_buffer,
    data: *const c_void,
    bytes: usize,
) -> treadle_status {
    guard(|| {
        let buffer = find(buffer)?;
        Ok(buffer.writable()?.copy_from(&unsafe { buffer.counterpart(data, bytes)? })?)
    })
}

/// Copies every element to `data`, in C order. For a device's buffer, it first waits for all its queues.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_buffer_read(
    buffer: *const treadle_buffer,
    data: *mut c_void,
    bytes: usize,
) -> treadle_status {
    guard(|| {
        let buffer = find(buffer)?;
        Ok(unsafe { buffer.counterpart(data, bytes)?.writable().copy_from(buffer.elements()?) }?)
    })
}
