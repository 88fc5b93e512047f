//! The functions of the runtime that compiled code calls by name.

mod generator;
mod linear_algebra;
mod memory;
mod packing;
mod parts;
mod random;
mod sorting;

use treadle_ir::{BY_ADDRESS, Exception, Span, THREAD_ID};

pub(super) use self::random::rewinding;
use super::threads;
use crate::{Error, Fault};

/// Takes one word for each operand, and gives the word of its result.
///
/// # Safety
/// The operands must be as the function's own documentation says.
pub(super) type Native = unsafe fn(&[u64], &mut Environment) -> Result<u64, Error>;

/// What a native function knows of its caller.
pub(super) struct Environment<'a> {
    /// How many threads it may use: one, inside a parallel loop.
    pub(super) threads: usize,
    pub(super) span: Span,
    /// Takes about how many operations have been done, and fails if the call is to stop.
    pub(super) spend: &'a mut dyn FnMut(u64) -> Result<(), Error>,
}

/// An exception of the class with this name in `builtins`.
pub(super) fn raise(class: &str, message: String, span: Span) -> Error {
    let exception = Exception::Builtin(class.into());
    Error::Fault(Box::new(Fault { exception, message, span, work_item: Vec::new() }))
}

pub(super) fn find(name: &str) -> Option<Native> {
    Some(match name {
        "thread_count" => |_, _| Ok(threads::thread_count()? as u64),
        "set_thread_count" => |operands, environment| match threads::set_thread_count(operands[0] as i64) {
            Err(Error::Limit(message)) => Err(raise("ValueError", message, environment.span)),
            outcome => outcome.map(|()| 0),
        },
        "pack" => packing::pack,
        "sort" => sorting::sort,
        "select" => sorting::select,
        "multiply" => linear_algebra::multiply,
        "decompose" => linear_algebra::decompose,
        "draw" => generator::draw,
        BY_ADDRESS | THREAD_ID => |_, _| Err(Error::Internal("a direct call was left to the host".into())),
        "move_bytes" => memory::move_bytes,
        "random_state" => random::thread_state,
        "refill_twister" => random::refill,
        "seed_twister" => random::seed,
        _ => return None,
    })
}
