//! From a call of a kernel to code that is right for its arguments and its globals.

use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use treadle_front::Handle;
use treadle_ir::Exception;
use treadle_jit::{Arguments, Dispatcher, Error, Executable, Report, Specialization, boundscheck_by_default};

use crate::bindings::{Bindings, PlaceId};
use crate::caller::PythonCaller;
use crate::errors::{Pending, at_edge, instantiate};
use crate::function::Function;
use crate::host::PythonHost;
use crate::names::kind;
use crate::range::Range;
use crate::values::Call;

/// Runs `kernel` once for each work-item of `space`, and returns when all have ended.
#[pyfunction]
#[pyo3(signature = (kernel, space, /, *args))]
pub(crate) fn call_kernel<'py>(
    kernel: &Bound<'py, PyAny>,
    space: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
) -> PyResult<()> {
    at_edge(kernel.py(), |pending| {
        let refuse = |wanted: &str, given| {
            pending.hold(PyTypeError::new_err(format!("call_kernel needs {wanted}, but got {}", kind(given))))
        };
        let kernel = (kernel.cast().ok().and_then(|function| Kernel::new(function, pending)))
            .ok_or_else(|| refuse("a function decorated with `treadle.kernel`", kernel))?;
        let range = space.cast_exact::<Range>().map_err(|_| refuse("a Range after the kernel", space))?;
        kernel.launch(&range.get().0, args)
    })
}

/// A kernel, during one call from Python.
pub(crate) struct Kernel<'a, 'py> {
    function: &'a Bound<'py, Function>,
    dispatcher: &'a Dispatcher<Bindings>,
    pending: &'a Pending,
}

type Version = Arc<Specialization<Bindings>>;

impl<'a, 'py> Kernel<'a, 'py> {
    /// `None` for a device function.
    #[inline]
    pub(crate) fn new(function: &'a Bound<'py, Function>, pending: &'a Pending) -> Option<Self> {
        Some(Self { function, dispatcher: function.get().dispatcher.as_ref()?, pending })
    }

    #[inline]
    fn launch(&self, range: &treadle_jit::Range, objects: &Bound<'py, PyTuple>) -> Result<(), Error> {
        let mut call = Call::default();
        let version = self.prepare(range.rank(), objects, &mut call)?;
        self.dispatcher.note_launch(range);
        #[expect(unsafe_code, reason = "the launch reads and writes the arrays' memory")]
        // SAFETY: `prepare` matched every argument to the code, and `objects` and `call` hold the arrays.
        let outcome =
            unsafe { version.executable.launch(range, &call.arguments, &PythonCaller(self.pending)) };
        outcome.map_err(|error| match error {
            Error::Fault { exception: Exception::Custom { handle, .. }, message } => self
                .pending
                .hold(instantiate(version.bindings.object(objects.py(), Handle(handle)), &message)),
            other => other,
        })
    }

    pub(crate) fn explain(&self, objects: &Bound<'py, PyTuple>) -> Result<Report, Error> {
        let explain = |rank, range, objects| {
            let mut call = Call::default();
            self.prepare(rank, objects, &mut call)?.executable.explain(range, &call.arguments)
        };
        match objects.get_item(0).ok().and_then(|first| Some(first.cast::<Range>().ok()?.get().0)) {
            Some(range) => explain(range.rank(), Some(&range), &objects.get_slice(1, objects.len())),
            None => self.dispatcher.with_likely_rank(|rank| explain(rank, None, objects)),
        }
    }

    pub(crate) fn compile_declared(&self) -> Result<(), Error> {
        self.dispatcher.compile_declared(|arguments| self.compile(arguments, &[], Vec::new()).map(drop))
    }

    /// Finds or compiles the code for `objects`, and fills `call` with all that it takes.
    #[inline]
    fn prepare(
        &self,
        rank: u8,
        objects: &Bound<'py, PyTuple>,
        call: &mut Call<'py>,
    ) -> Result<Version, Error> {
        let py = objects.py();
        let hold = |exception| self.pending.hold(exception);
        call.arguments.push_item(rank);
        self.function.get().push_arguments(objects, 1, call)?;
        self.dispatcher.fit(&mut call.arguments)?;

        let mut version = match self.dispatcher.find(&call.arguments) {
            Some(version) if version.bindings.are_current(py).map_err(hold)? => version,
            stale => self.recompile(call, stale)?,
        };
        while !version.bindings.supply(py, &version.executable.captured, call).map_err(hold)? {
            version = self.recompile(call, Some(version))?;
        }
        Ok(version)
    }

    #[cold]
    fn recompile(&self, call: &Call<'py>, stale: Option<Version>) -> Result<Version, Error> {
        let changing = stale.as_ref().map(|stale| stale.bindings.changing(self.function.py())).transpose();
        let changing = changing.map_err(|exception| self.pending.hold(exception))?;
        self.compile(&call.arguments, &call.held, changing.unwrap_or_default())
    }

    fn compile(
        &self,
        arguments: &Arguments,
        held: &[Bound<'py, PyAny>],
        changing: Vec<PlaceId>,
    ) -> Result<Version, Error> {
        let mut host = PythonHost::new(self.function.py(), self.pending);
        let handle = host.handle(self.function);
        host.changing = changing;
        host.unchecked = (!boundscheck_by_default()?).then_some(handle);
        let types = host.types(arguments, held);
        let executable = Executable::compile(&mut host, handle, &self.function.get().name, types)?;
        Ok(self.dispatcher.insert(arguments, executable, host.bindings))
    }
}
