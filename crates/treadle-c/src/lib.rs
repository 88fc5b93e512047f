//! libtreadle: conversions between C and the `treadle` crate. The comments on public items go into the
//! header, and `cbindgen.toml` has the rules that hold for every call.
#![expect(unsafe_code, reason = "every function takes C's pointers")]
#![expect(non_camel_case_types, reason = "the names are C's")]
#![expect(clippy::missing_safety_doc, reason = "one rule for pointers is at the top of the header")]
#![expect(clippy::undocumented_unsafe_blocks, reason = "each rests on that rule, unless it says otherwise")]

pub mod status;

pub mod handles;

pub mod devices;

pub mod buffers;

pub mod programs;

pub mod algorithms;

pub mod counters;

mod pointers;
