//! The native base of every decorated function.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use treadle_front::{Diagnostic, DiagnosticKind, Promotion, Signature, check_function};
use treadle_jit::{Dispatcher, Error, Report, default_target, parse_signature};

use crate::bindings::Bindings;
use crate::errors::at_edge;
use crate::host::PythonHost;
use crate::kernel::Kernel;
use crate::report::Explanation;
use crate::types::to_tuple;
use crate::values::{Call, Refusal};

#[pyclass(frozen, subclass, module = "treadle._native")]
pub(crate) struct Function {
    /// The Python function that was decorated.
    #[pyo3(get)]
    pub py_func: Py<PyAny>,
    /// A `treadle._source.Definition`.
    pub definition: Py<PyAny>,
    pub name: String,
    pub signatures: Vec<Signature>,
    pub boundscheck: Option<bool>,
    pub promotion: Promotion,
    /// Only a kernel has one. A device function is compiled into its callers.
    pub dispatcher: Option<Dispatcher<Bindings>>,
}

#[pymethods]
impl Function {
    #[new]
    fn new(
        definition: Bound<'_, PyAny>,
        signatures: Vec<String>,
        boundscheck: Option<bool>,
        promotes_as_numpy: bool,
        is_kernel: bool,
    ) -> PyResult<Self> {
        let py_func = definition.getattr("function")?;
        let name: String = py_func.getattr("__name__")?.extract()?;
        let promotion = if promotes_as_numpy { Promotion::NumPy } else { Promotion::Numba };
        at_edge(definition.py(), |_| {
            let signatures =
                signatures.iter().map(|text| parse_signature(text)).collect::<Result<Vec<_>, _>>()?;
            let dispatcher = is_kernel.then(|| Dispatcher::new(name.clone(), &signatures));
            // A kernel's own arguments are fitted to its signatures by the dispatcher.
            let signatures = if is_kernel { Vec::new() } else { signatures };
            let (py_func, definition) = (py_func.unbind(), definition.unbind());
            Ok(Self { py_func, definition, name, signatures, boundscheck, promotion, dispatcher })
        })
    }

    /// Compiles for each signature that the function was given.
    fn _compile_signatures(slf: &Bound<'_, Self>) -> PyResult<()> {
        at_edge(slf.py(), |pending| {
            if let Some(kernel) = Kernel::new(slf, pending) {
                return kernel.compile_declared();
            }
            for signature in &slf.get().signatures {
                let mut host = PythonHost::new(slf.py(), pending);
                let handle = host.handle(slf);
                check_function(&mut host, handle, &signature.arguments, default_target()?)?;
            }
            Ok(())
        })
    }

    /// The argument types of each version: those compiled for a kernel, those declared for a device function.
    #[getter]
    fn signatures<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        match &self.dispatcher {
            Some(dispatcher) => {
                let versions = dispatcher.specializations();
                versions.iter().map(|one| to_tuple(py, &one.executable.types, &one.bindings)).collect()
            }
            None => {
                self.signatures.iter().map(|one| to_tuple(py, &one.arguments, &Bindings::default())).collect()
            }
        }
    }

    /// Reports how the function would run with these arguments, without running it.
    ///
    /// A kernel's arguments may start with a `Range`. Without one, the report is of a large launch with
    /// as many dimensions as the last, or else with the fewest that compile.
    #[pyo3(signature = (*args))]
    fn explain(slf: &Bound<'_, Self>, args: &Bound<'_, PyTuple>) -> PyResult<Explanation> {
        at_edge(slf.py(), |pending| {
            if let Some(kernel) = Kernel::new(slf, pending) {
                return kernel.explain(args);
            }
            let mut call = Call::default();
            slf.get().push_arguments(args, 0, &mut call)?;
            let mut host = PythonHost::new(slf.py(), pending);
            let (handle, types) = (host.handle(slf), host.types(&call.arguments, &call.held));
            let result = check_function(&mut host, handle, &types, default_target()?)?;
            Ok(Report::of_device_function(&slf.get().name, &types, &result))
        })
        .map(Explanation)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.py_func)?;
        visit.call(&self.definition)?;
        let versions = self.dispatcher.iter().flat_map(Dispatcher::specializations);
        versions.into_iter().try_for_each(|version| version.bindings.traverse(visit))
    }

    fn __clear__(&self) {
        self.dispatcher.iter().for_each(Dispatcher::clear);
    }
}

impl Function {
    /// Adds `objects` to `call`, as the arguments for the parameters from `first` on.
    #[inline]
    pub(crate) fn push_arguments<'py>(
        &self,
        objects: &Bound<'py, PyTuple>,
        first: usize,
        call: &mut Call<'py>,
    ) -> Result<(), Error> {
        for (position, object) in (first..).zip(objects.iter_borrowed()) {
            call.push(&object).map_err(|refusal| self.refuse(objects.py(), position, refusal))?;
        }
        Ok(())
    }

    #[cold]
    fn refuse(&self, py: Python<'_>, position: usize, Refusal(what): Refusal) -> Diagnostic {
        let describe = |definition: &Bound<'_, PyAny>| {
            PyResult::Ok(definition.call_method1("describe_parameter", (position,))?.to_string())
        };
        let parameter = describe(self.definition.bind(py)).unwrap_or_else(|_| "an argument".to_owned());
        Diagnostic::new(DiagnosticKind::Typing, format!("cannot pass {parameter}: it is {what}"))
    }
}
