//! From a call of a kernel to code that is right for its arguments and its globals.

use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use treadle_front::{Handle, Signature};
use treadle_ir::Exception;
use treadle_jit::{
    Arguments, Dialect, Dispatcher, Error, Executable, Report, Space, Specialization, boundscheck_by_default,
};

use crate::bindings::{Bindings, PlaceId};
use crate::caller::PythonCaller;
use crate::errors::{Pending, at_edge, instantiate};
use crate::function::Function;
use crate::groups::NdRange;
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
            .filter(|kernel| kernel.dispatcher.dialect() == Dialect::Item)
            .ok_or_else(|| refuse("a function decorated with `treadle.kernel`", kernel))?;
        let shape = as_space(space).ok_or_else(|| refuse("a Range or an NdRange after the kernel", space))?;
        kernel.launch(space, &shape, args)
    })
}

#[inline]
fn as_space(object: &Bound<'_, PyAny>) -> Option<Space> {
    match object.cast_exact::<Range>() {
        Ok(range) => Some(range.get().0.into()),
        Err(_) => Some(object.cast_exact::<NdRange>().ok()?.get().0),
    }
}

/// A kernel must not run on the CPU in place of a device that is missing.
fn require_chosen_device(py: Python<'_>) -> PyResult<()> {
    // The import takes about as long as a compilation.
    if std::env::var_os("TREADLE_DEVICE").is_some() {
        py.import("treadle._devices")?.call_method0("device")?;
    }
    Ok(())
}

/// A kernel, during one call from Python.
pub(crate) struct Kernel<'a, 'py> {
    function: &'a Bound<'py, Function>,
    dispatcher: &'a Dispatcher<Bindings>,
    pending: &'a Pending,
}

pub(crate) type Version = Arc<Specialization<Bindings>>;

impl<'a, 'py> Kernel<'a, 'py> {
    /// `None` for a device function.
    #[inline]
    pub(crate) fn new(function: &'a Bound<'py, Function>, pending: &'a Pending) -> Option<Self> {
        Some(Self { function, dispatcher: function.get().dispatcher.as_ref()?, pending })
    }

    /// Runs the kernel over `space`, which Python knows as `given`.
    #[inline]
    pub(crate) fn launch(
        &self,
        given: &Bound<'py, PyAny>,
        space: &Space,
        objects: &Bound<'py, PyTuple>,
    ) -> Result<(), Error> {
        if self.function.get().is_interpreted {
            let outcome = self.function.call_method1("_interpret", (given, objects));
            return outcome.map(drop).map_err(|exception| self.pending.hold(exception));
        }
        let mut call = Call::default();
        let version = self.prepare(space, objects, &mut call)?;
        self.dispatcher.note_launch(space);
        #[expect(unsafe_code, reason = "the launch reads and writes the arrays' memory")]
        // SAFETY: `prepare` matched every argument to the code, and `objects` and `call` hold the arrays.
        let outcome =
            unsafe { version.executable.launch(space, &mut call.arguments, &PythonCaller(self.pending)) };
        outcome.map_err(|error| match error {
            Error::Fault { exception: Exception::Custom { handle, .. }, message } => self
                .pending
                .hold(instantiate(version.bindings.object(objects.py(), Handle(handle)), &message)),
            other => other,
        })
    }

    /// `objects` may start with a `Range` or an `NdRange`.
    pub(crate) fn explain(&self, objects: &Bound<'py, PyTuple>) -> Result<Report, Error> {
        let first = objects.get_item(0).ok().filter(|_| self.dispatcher.dialect() == Dialect::Item);
        match first.and_then(|first| as_space(&first)) {
            Some(space) => self.explain_over(&space, &objects.get_slice(1, objects.len())),
            None => self.dispatcher.with_likely_space(|space| self.explain_over(space, objects)),
        }
    }

    pub(crate) fn explain_over(&self, space: &Space, objects: &Bound<'py, PyTuple>) -> Result<Report, Error> {
        let mut call = Call::default();
        self.prepare(space, objects, &mut call)?.executable.explain(space, &mut call.arguments)
    }

    pub(crate) fn declare(&self, signatures: &[Signature]) -> Result<(), Error> {
        self.dispatcher.declare(signatures, |arguments| self.compile(arguments, &[], Vec::new()).map(drop))
    }

    /// Finds or compiles the code for a signature.
    pub(crate) fn for_signature(&self, signature: &Signature) -> Result<Version, Error> {
        self.dispatcher.compile_signature(signature, |arguments| {
            let mut arguments = arguments.clone();
            self.dispatcher.fit(&mut arguments, |_| signature.arguments.clone())?;
            self.dispatcher.find(&arguments).map_or_else(|| self.compile(&arguments, &[], Vec::new()), Ok)
        })
    }

    /// Finds or compiles the code for `objects`.
    pub(crate) fn for_arguments(&self, objects: &Bound<'py, PyTuple>) -> Result<Version, Error> {
        self.dispatcher.with_likely_space(|space| self.prepare(space, objects, &mut Call::default()))
    }

    /// Finds or compiles the code for `objects`, and fills `call` with all that it takes.
    #[inline]
    fn prepare(
        &self,
        space: &Space,
        objects: &Bound<'py, PyTuple>,
        call: &mut Call<'py>,
    ) -> Result<Version, Error> {
        let py = objects.py();
        let hold = |exception| self.pending.hold(exception);
        call.arguments.push_item(space);
        self.function.get().push_arguments(objects, usize::from(!space.is_grid()), call)?;
        let types = |arguments: &Arguments| PythonHost::new(py, self.pending).types(arguments, &call.held);
        self.dispatcher.fit(&mut call.arguments, types)?;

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
        require_chosen_device(self.function.py()).map_err(|exception| self.pending.hold(exception))?;
        let mut host = PythonHost::new(self.function.py(), self.pending);
        let handle = host.handle(self.function);
        host.changing = changing;
        host.unchecked = (!boundscheck_by_default()?).then_some(handle);
        let types = host.types(arguments, held);
        let executable = Executable::compile(
            &mut host,
            handle,
            self.dispatcher.dialect(),
            &self.function.get().name,
            types,
        )?;
        Ok(self.dispatcher.insert(arguments, executable, host.bindings))
    }
}
