//! The call of LLVM.

use std::sync::Mutex;
use std::thread;

use treadle_llvm::{Draft, Piece};

use crate::compilation::{aside, before_exit, compiler_thread, panicked, require_memory};
use crate::handles::{blocking, lock};
use crate::{Caller, Error};

/// LLVM takes about a tenth of a second over this much text.
const LONG_TEXT: usize = 256 << 10;
/// The bytes that it needs for each one of text.
const BYTES_FOR_TEXT: usize = 64;
/// Room for one more thread in LLVM, with its stack and its arena of `malloc`.
const BYTES_FOR_THREAD: usize = 256 << 20;

fn is_long(draft: &Draft) -> bool {
    draft.text_bytes() > LONG_TEXT
}

/// If it [`is_long`], `gives_up` is asked now and then.
pub(super) fn generate(draft: Draft, gives_up: &mut dyn FnMut() -> bool) -> Result<Piece, Error> {
    require_memory(BYTES_FOR_TEXT * draft.text_bytes())?;
    Ok(if is_long(&draft) { aside(|| draft.compile(), gives_up)? } else { before_exit(|| draft.compile()) }?)
}

/// As [`generate`], for the thread that `caller` waits on.
pub(super) fn generate_for(draft: Draft, caller: &dyn Caller) -> Result<Piece, Error> {
    let (is_long, work) = (is_long(&draft), || generate(draft, &mut || caller.interrupted()));
    if is_long { blocking(caller, work) } else { work() }
}

/// Two at once, if they are short and there is a second thread to be had.
pub(super) fn generate_both(
    drafts: [Draft; 2],
    threads: usize,
    caller: &dyn Caller,
) -> Result<[Piece; 2], Error> {
    let may_share = threads > 1 && !drafts.iter().any(is_long) && require_memory(BYTES_FOR_THREAD).is_ok();
    let [first, second] = drafts;
    let second = Mutex::new(Some(second));
    let take = || lock(&second).take();
    thread::scope(|scope| {
        let help = || take().map(|draft| generate(draft, &mut || false));
        let helper = may_share.then(|| compiler_thread().spawn_scoped(scope, help).ok()).flatten();
        let first = generate_for(first, caller)?;
        let second = match take() {
            Some(draft) => generate_for(draft, caller),
            None => helper.and_then(|helper| helper.join().ok()?).unwrap_or_else(|| Err(panicked())),
        };
        Ok([first, second?])
    })
}

impl From<treadle_llvm::Error> for Error {
    fn from(error: treadle_llvm::Error) -> Self {
        Self::Internal(error.to_string())
    }
}
