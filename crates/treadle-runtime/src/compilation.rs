//! What a compiler needs around it: stack and memory, a caller who can give up, and an exit that waits.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use treadle_fork::Watch;

use crate::Error;
use crate::adapter::ATTENTION;
use crate::headroom::can_map;

/// What a stage may take for a function of ordinary size, with its stack and the pages of its code.
const STAGE_BYTES: usize = 32 << 20;
const LEAST_STACK: usize = 1 << 20;
/// Of a compiler's own thread: what a process's first thread usually has.
const OWN_STACK: usize = 8 << 20;

/// The threads that are in LLVM or in a vendor's compiler.
static AT_WORK: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Runs a stage of compiling, unless memory is nearly gone. Deep in a recursion, it gets a new stack.
pub fn with_room_to_compile<T, E: From<Error>>(stage: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    require_memory(0)?;
    with_stack(stage)
}

/// For a stage that takes `bytes` more than most.
pub(crate) fn require_memory(bytes: usize) -> Result<(), Error> {
    if can_map(STAGE_BYTES + bytes) { Ok(()) } else { Err(Error::exhausted("to compile")) }
}

pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(LEAST_STACK, 4 * LEAST_STACK, work)
}

pub(crate) fn compiler_thread() -> thread::Builder {
    thread::Builder::new().name("treadle-compiler".into()).stack_size(OWN_STACK)
}

pub(crate) fn panicked() -> Error {
    Error::Internal("a compiler panicked".into())
}

/// Runs a compiler that cannot be stopped on a thread of its own, which is left to finish if this one gives up.
pub(crate) fn aside<T: Send + 'static>(
    compile: impl FnOnce() -> T + Send + 'static,
    gives_up: &mut dyn FnMut() -> bool,
) -> Result<T, Error> {
    let (sender, receiver) = mpsc::channel();
    (compiler_thread().spawn(move || before_exit(|| drop(sender.send(compile())))))
        .map_err(|error| Error::Exhausted(format!("cannot start a thread to compile on: {error}")))?;
    loop {
        match receiver.recv_timeout(ATTENTION) {
            Ok(compiled) => return Ok(compiled),
            Err(RecvTimeoutError::Timeout) if gives_up() => return Err(Error::Interrupted),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(panicked()),
        }
    }
}

/// Runs a compiler, which [`stop_compilers`] waits for.
pub(crate) fn before_exit<T>(compile: impl FnOnce() -> T) -> T {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            AT_WORK.fetch_sub(1, SeqCst);
        }
    }
    extern "C" fn in_child() {
        AT_WORK.store(0, SeqCst);
    }
    static WATCH: Watch = Watch::in_child(in_child);
    WATCH.start();
    AT_WORK.fetch_add(1, SeqCst);
    let leave = Leave;
    if IS_EXITING.load(SeqCst) {
        drop(leave);
        loop {
            thread::park();
        }
    }
    compile()
}

/// Waits for the compilers at work, and lets no more start. `exit` must do this before it takes their globals apart.
pub extern "C" fn stop_compilers() {
    IS_EXITING.store(true, SeqCst);
    while AT_WORK.load(SeqCst) != 0 {
        thread::sleep(Duration::from_millis(1));
    }
}
