//! The draws from a `np.random.Generator` that need memory. Compiled code calls NumPy's other functions itself.
#![expect(unsafe_code, reason = "calls of C functions by their addresses")]

use std::ptr::with_exposed_provenance;

use super::Environment;
use crate::Error;

/// # Safety
/// The operands are the number of a signature below, the address of a function that has it, the address of a
/// `bitgen_t` that no other thread is using, and the function's other arguments.
pub(super) unsafe fn draw(operands: &[u64], _: &mut Environment) -> Result<u64, Error> {
    let function = with_exposed_provenance::<()>(operands[1] as usize);
    let word = |position: usize| operands[3 + position];
    let real = |position| f64::from_bits(word(position));
    macro_rules! call {
        ($result:ty $(, $argument:expr => $ty:ty)*) => {{
            type Function = extern "C" fn(usize $(, $ty)*) -> $result;
            // SAFETY: as the caller promises.
            let function = unsafe { std::mem::transmute::<*const (), Function>(function) };
            function(operands[2] as usize $(, $argument)*)
        }};
    }
    Ok(match operands[0] {
        // A binomial keeps what it has worked out in a `binomial_t`, which is smaller than this.
        0 => call!(u64, real(1) => f64, real(0) as i64 => i64, [0u64; 32].as_mut_ptr() => *mut u64),
        // These fill an array: with floats, or with integers from a least one to a width above it.
        1 => {
            call!((), word(0) as usize => usize, word(1) as usize => usize);
            0
        }
        2 => {
            call!((), word(0) => u64, word(1) => u64, word(2) as usize => usize, false => bool, word(3) as usize => usize);
            0
        }
        other => return Err(Error::Internal(format!("no function that draws has the signature {other}"))),
    })
}
