//! C's pointers, checked as far as they can be. `what` is for the message.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::status::{Result, invalid};

#[inline(always)]
pub(crate) fn check<T>(pointer: *const T, what: &str) -> Result<()> {
    match pointer.is_null() || !pointer.is_aligned() {
        true => Err(invalid(format!("{what} is {}", if pointer.is_null() { "NULL" } else { "not aligned" }))),
        false => Ok(()),
    }
}

#[inline(always)]
pub(crate) unsafe fn output<'a, T>(pointer: *mut T, what: &str) -> Result<&'a mut MaybeUninit<T>> {
    check(pointer, what).map(|()| unsafe { &mut *pointer.cast() })
}

/// With no items it may be null.
#[inline(always)]
pub(crate) unsafe fn items<'a, T>(first: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(invalid(format!("{what} cannot have {count} items")))
        }
        _ => check(first, what).map(|()| unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

pub(crate) unsafe fn text<'a>(pointer: *const c_char, what: &str) -> Result<&'a str> {
    check(pointer, what)?;
    unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|error| invalid(format!("{what} has {error}")))
}

pub(crate) unsafe fn optional_text<'a>(pointer: *const c_char, what: &str) -> Result<Option<&'a str>> {
    (!pointer.is_null()).then(|| unsafe { text(pointer, what) }).transpose()
}
