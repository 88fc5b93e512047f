//! Moving the items of lists.
#![expect(unsafe_code, reason = "raw memory")]

use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use super::Environment;
use crate::Error;

/// # Safety
/// The operands are a target, a source and a number of bytes that both have. They may overlap.
pub(super) unsafe fn move_bytes(operands: &[u64], environment: &mut Environment) -> Result<u64, Error> {
    let [target, source, bytes] = [0, 1, 2].map(|position| operands[position] as usize);
    // An empty list may have no buffer.
    if bytes > 0 {
        // SAFETY: as the caller promises.
        unsafe {
            std::ptr::copy::<u8>(with_exposed_provenance(source), with_exposed_provenance_mut(target), bytes)
        };
    }
    (environment.spend)(bytes as u64).map(|()| 0)
}
