//! How the tables of functions and constants are declared and used. Each declaration also keeps
//! its own description, for the test that holds it against the vendors' headers.

use std::ffi::{CStr, c_char};

use super::Vendor;
use crate::Error;

/// A stream, an event, a module, a kernel, a context or a program.
pub(super) type Handle = u64;

/// An address on the host or on a device. They share one address space.
pub(super) type Address = u64;

/// What most functions return. Zero is success.
pub(super) type Status = i32;

/// A function that a library may lack. That is an error only for the call that needs it.
pub(super) struct Function<F> {
    pub(super) name: &'static str,
    pub(super) address: Option<F>,
}

impl<F: Copy> Function<F> {
    pub(super) fn get(&self) -> Result<F, Error> {
        self.address.ok_or_else(|| {
            Error::Unavailable(format!("the vendor's library has no {}: install a newer release", self.name))
        })
    }
}

/// A number that each vendor chose for itself.
#[derive(Clone, Copy)]
pub(super) struct Constant(pub(super) [i32; 2]);

impl Constant {
    pub(super) fn of(self, vendor: Vendor) -> i32 {
        self.0[vendor as usize]
    }
}

/// # Safety
/// The pointer is null, or a C string.
pub(super) unsafe fn text_at(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return "unknown error".into();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

/// The text before the first zero.
pub(super) fn text_in(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// Declares a table. A row has NVIDIA's symbol, then AMD's; `""` if a vendor has no such function.
macro_rules! functions {
    ($table:ident { $($field:ident: $nvidia:literal $amd:literal ($($parameter:ty),*) -> $result:ty;)* }) => {
        pub(super) struct $table {
            $(pub(super) $field: super::table::Function<unsafe extern "C" fn($($parameter),*) -> $result>,)*
        }

        impl $table {
            fn new(library: &super::library::Library, vendor: super::Vendor) -> Self {
                // SAFETY: the types are those of the vendors' headers.
                unsafe { Self { $($field: library.function([$nvidia, $amd][vendor as usize]),)* } }
            }

            /// Each function's symbols, and the types of its result and its parameters.
            #[cfg(test)]
            pub(super) const ROWS: &[([&str; 2], &[&str])] =
                &[$(([$nvidia, $amd], &[stringify!($result) $(, stringify!($parameter))*])),*];
        }
    };
}

/// Calls a function of `owner.functions`, and has `owner.failure` describe a status that is not success.
macro_rules! call {
    ($owner:expr, $field:ident($($argument:expr),* $(,)?)) => {{
        let (owner, function) = (&$owner, &$owner.functions.$field);
        match function.get() {
            Ok(address) => match address($($argument),*) {
                0 => Ok(()),
                code => Err(owner.failure(function.name, code)),
            },
            Err(error) => Err(error),
        }
    }};
}

/// Declares constants. A row has NVIDIA's name and number, then AMD's; `"" 0` if a vendor has none.
macro_rules! constants {
    ($($name:ident: $nvidia:literal $first:literal $amd:literal $second:literal;)*) => {
        $(pub(super) const $name: super::table::Constant = super::table::Constant([$first, $second]);)*

        #[cfg(test)]
        pub(super) const ROWS: &[([&str; 2], super::table::Constant)] = &[$(([$nvidia, $amd], $name)),*];
    };
}
