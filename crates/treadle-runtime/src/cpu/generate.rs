//! The call of LLVM.

use treadle_llvm::{Draft, Piece};

use crate::Error;
use crate::compilation::{aside, before_exit, require_memory};

/// LLVM takes about a tenth of a second over this much text.
const LONG_TEXT: usize = 256 << 10;
/// The bytes that it needs for each one of text.
const BYTES_FOR_TEXT: usize = 64;

pub(super) fn is_long(draft: &Draft) -> bool {
    draft.text_bytes() > LONG_TEXT
}

/// If it [`is_long`], `gives_up` is asked now and then.
pub(super) fn generate(draft: Draft, gives_up: &mut dyn FnMut() -> bool) -> Result<Piece, Error> {
    require_memory(BYTES_FOR_TEXT * draft.text_bytes())?;
    Ok(if is_long(&draft) { aside(|| draft.compile(), gives_up)? } else { before_exit(|| draft.compile()) }?)
}

impl From<treadle_llvm::Error> for Error {
    fn from(error: treadle_llvm::Error) -> Self {
        Self::Internal(error.to_string())
    }
}
