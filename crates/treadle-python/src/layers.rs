//! What the layers need of the interpreter: the user's line, and its exit.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::{ffi, intern};
use treadle_runtime::layers;

use crate::errors::text_of;

/// Comes before each call from Python, while a layer is on. A layer cannot ask the interpreter itself, since
/// it may run under a lock that another Python thread is waiting for.
#[cold]
pub(crate) fn prepare(py: Python<'_>) {
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    // These fail only in an interpreter that is shutting down.
    if !IS_WATCHING.load(Relaxed) && layers::reports_at_exit() {
        IS_WATCHING.store(watch_exit(py).is_ok(), Relaxed);
    }
    if layers::lists_leaks() {
        layers::note_place(users_line(py).unwrap_or_else(|_| "no line of Python".into()));
    }
}

/// That of the innermost frame which is not Treadle's, or else of the outermost.
fn users_line(py: Python<'_>) -> PyResult<String> {
    let mut frame = py.import(intern!(py, "sys"))?.call_method0(intern!(py, "_getframe"))?;
    loop {
        let module =
            frame.getattr(intern!(py, "f_globals"))?.call_method1(intern!(py, "get"), ("__name__",))?;
        let outer = frame.getattr(intern!(py, "f_back"))?;
        if outer.is_none() || text_of(&module).split('.').next() != Some("treadle") {
            let file = frame.getattr(intern!(py, "f_code"))?.getattr(intern!(py, "co_filename"))?;
            return Ok(format!(
                "{}:{}",
                text_of(&file),
                frame.getattr(intern!(py, "f_lineno"))?.extract::<i64>()?
            ));
        }
        frame = outer;
    }
}

fn watch_exit(py: Python<'_>) -> PyResult<()> {
    extern "C" fn after_shutdown() {
        layers::finish();
    }
    py.import("atexit")?.call_method1("register", (wrap_pyfunction!(before_shutdown, py)?,))?;
    #[expect(unsafe_code, reason = "after Ctrl-C, Python ends by a signal and not by `exit`")]
    // SAFETY: the interpreter is attached, and the handler does not use it.
    unsafe {
        ffi::Py_AtExit(Some(after_shutdown))
    };
    Ok(())
}

#[pyfunction]
fn before_shutdown(py: Python<'_>) -> PyResult<()> {
    py.detach(layers::settle);
    if layers::lists_leaks() {
        // Python empties the globals of each module that outlives its shutdown. Otherwise a function that is
        // registered for good, such as an overload, would keep them all alive.
        std::mem::forget(py.import("sys")?.getattr("modules")?.call_method0("copy")?);
    }
    Ok(())
}
