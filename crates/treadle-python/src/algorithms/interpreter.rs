//! The live interpreter, as the algorithms see it during one call.

use std::cell::RefCell;
use std::mem::swap;
use std::sync::Arc;

use pyo3::prelude::*;
use treadle_algorithms::{Compile, Interpreter, Result};
use treadle_jit::{Arguments, Error, Procedure};
use treadle_runtime::{Caller, Fault, Keep};

use crate::bindings::Bindings;
use crate::caller::{Attached, PythonCaller};
use crate::errors::Pending;
use crate::host::PythonHost;
use crate::raised::raised;
use crate::values::Call;

pub(super) struct PythonInterpreter<'a, 'py> {
    py: Python<'py>,
    caller: PythonCaller<'a>,
    /// The functions and classes in the terms.
    held: &'a [Bound<'py, PyAny>],
    /// The globals that calls have been given.
    supplied: RefCell<Vec<Bound<'py, PyAny>>>,
}

impl<'a, 'py> PythonInterpreter<'a, 'py> {
    pub(super) fn new(py: Python<'py>, pending: &'a Pending, held: &'a [Bound<'py, PyAny>]) -> Self {
        Self { py, caller: PythonCaller(pending), held, supplied: RefCell::default() }
    }

    fn hold(&self, exception: PyErr) -> Error {
        self.caller.0.hold(exception)
    }
}

fn bindings(kept: &Keep) -> &Bindings {
    kept.downcast_ref().and_then(Attached::get).expect("`compile` made it")
}

impl Interpreter for PythonInterpreter<'_, '_> {
    fn caller(&self) -> &dyn Caller {
        &self.caller
    }

    fn compile(&self, values: &[Arguments], stale: Option<&Keep>, compile: &mut Compile) -> Result<Keep> {
        let mut host = PythonHost::new(self.py, self.caller.0);
        if let Some(stale) = stale {
            host.changing = bindings(stale).changing(self.py).map_err(|it| self.hold(it))?;
        }
        // The code keeps what the host has seen, so that must be only the functions and classes of its terms.
        let mut types = Vec::new();
        for value in values {
            let held = self.held.iter().filter(|object| value.mentions(object.as_ptr().addr()));
            types.extend(host.types(value, &Vec::from_iter(held.cloned())));
        }
        compile(&mut host, types)?;
        Ok(Arc::new(Attached::new(host.bindings)))
    }

    fn supply(&self, kept: &Keep, slots: &[u32], arguments: &mut Arguments) -> Result<bool> {
        let bindings = bindings(kept);
        let are_current = bindings.are_current(self.py).map_err(|it| self.hold(it))?;
        if !are_current || !bindings.has_captures() {
            return Ok(are_current);
        }
        let mut call = Call::default();
        swap(&mut call.arguments, arguments);
        let outcome = bindings.supply(self.py, slots, &mut call);
        swap(&mut call.arguments, arguments);
        self.supplied.borrow_mut().extend(call.held);
        outcome.map_err(|it| self.hold(it))
    }

    fn raise(&self, fault: &Fault, procedure: &Procedure, kept: &Keep) -> Error {
        self.hold(raised(self.py, fault, procedure, bindings(kept)))
    }
}
