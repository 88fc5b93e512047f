//! The native base of every decorated function.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use treadle_front::{
    Diagnostic, DiagnosticKind, Promotion, Signature, Type, check_cuda_function, check_function,
};
use treadle_jit::{Dialect, Dispatcher, Error, Report, is_jit_disabled, parse_signature, target};

use crate::bindings::Bindings;
use crate::configuration::Configuration;
use crate::errors::{Pending, at_edge};
use crate::host::PythonHost;
use crate::kernel::{Kernel, Version};
use crate::placement::default_device;
use crate::report::Explanation;
use crate::types::{to_python, to_tuple};
use crate::values::{Call, Refusal};

#[pyclass(frozen, subclass, mapping, module = "treadle._native")]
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
    dialect: Dialect,
    /// Whether `TREADLE_DISABLE_JIT` was set when it was decorated.
    #[pyo3(get, name = "_is_interpreted")]
    pub is_interpreted: bool,
    /// Only a kernel has one. A device function is compiled into its callers.
    pub dispatcher: Option<Dispatcher<Bindings>>,
}

#[pymethods]
impl Function {
    #[new]
    #[pyo3(signature = (definition, signatures, *, boundscheck, promotes_as_numpy, is_kernel, is_cuda, is_debuggable))]
    pub(crate) fn new(
        definition: Bound<'_, PyAny>,
        signatures: Vec<String>,
        boundscheck: Option<bool>,
        promotes_as_numpy: bool,
        is_kernel: bool,
        is_cuda: bool,
        is_debuggable: bool,
    ) -> PyResult<Self> {
        let py_func = definition.getattr("function")?;
        let name: String = py_func.getattr("__name__")?.extract()?;
        let dialect = if is_cuda { Dialect::Cuda } else { Dialect::Item };
        at_edge(definition.py(), |_| {
            Ok(Self {
                signatures: signatures.iter().map(|text| parse_signature(text)).collect::<Result<_, _>>()?,
                promotion: if promotes_as_numpy { Promotion::NumPy } else { Promotion::Numba },
                is_interpreted: is_debuggable && is_jit_disabled()?,
                dispatcher: is_kernel.then(|| Dispatcher::new(name.clone(), dialect)),
                py_func: py_func.unbind(),
                definition: definition.unbind(),
                name,
                boundscheck,
                dialect,
            })
        })
    }

    /// Compiles for each signature that the function was given.
    fn _compile_signatures(slf: &Bound<'_, Self>) -> PyResult<()> {
        at_edge(slf.py(), |pending| {
            let signatures = &slf.get().signatures;
            if let Some(kernel) = Kernel::new(slf, pending) {
                return kernel.declare(signatures);
            }
            let check =
                |one: &Signature| Self::check(slf, &mut PythonHost::new(slf.py(), pending), &one.arguments);
            signatures.iter().try_for_each(|signature| check(signature).map(drop))
        })
    }

    /// Compiles a kernel for one more signature, and gives its argument types.
    fn _compile_signature<'py>(slf: &Bound<'py, Self>, text: &str) -> PyResult<Bound<'py, PyTuple>> {
        Self::compile(slf, |kernel| kernel.for_signature(&parse_signature(text)?))
    }

    /// The same, for the types of `args`.
    fn _compile_arguments<'py>(
        slf: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        Self::compile(slf, |kernel| kernel.for_arguments(args))
    }

    /// The type that the function gives for `args`, as a device function.
    fn _result_type<'py>(slf: &Bound<'py, Self>, args: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        let (_, result, bindings) = at_edge(slf.py(), |pending| Self::check_call(slf, args, pending))?;
        to_python(slf.py(), &result, &bindings)
    }

    /// From now on, arguments are converted to a version that exists, or refused.
    fn _disable_compile(&self) {
        self.dispatcher.iter().for_each(Dispatcher::declare_compiled);
    }

    /// The bytes of static shared memory and of private memory, for each of a kernel's `signatures`.
    fn _memory(&self) -> Vec<(u64, u64)> {
        let versions = self.dispatcher.iter().flat_map(|it| it.table.one_for_each_signature());
        versions.map(|one| (one.code.static_shared_bytes, one.code.private_bytes())).collect()
    }

    /// `kernel[grid, block, stream, shared]`.
    fn __getitem__(slf: &Bound<'_, Self>, subscript: &Bound<'_, PyAny>) -> PyResult<Configuration> {
        let Self { name, dialect, dispatcher, .. } = slf.get();
        match (dispatcher, dialect) {
            (Some(_), Dialect::Cuda) => Configuration::new(slf, subscript),
            (Some(_), Dialect::Item) => Err(PyTypeError::new_err(format!(
                "launch `{name}` with `treadle.call_kernel({name}, Range(...), ...)`"
            ))),
            (None, _) => {
                Err(PyTypeError::new_err(format!("`{name}` is a device function, so it cannot be launched")))
            }
        }
    }

    /// The argument types of each version: those compiled for a kernel, those declared for a device function.
    #[getter]
    fn signatures<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        match &self.dispatcher {
            Some(dispatcher) => {
                let versions = dispatcher.table.one_for_each_signature();
                versions.iter().map(|one| to_tuple(py, &one.code.types, &one.bindings)).collect()
            }
            None => {
                self.signatures.iter().map(|one| to_tuple(py, &one.arguments, &Bindings::default())).collect()
            }
        }
    }

    /// Reports how the function would run with these arguments, without running it.
    ///
    /// A kernel's arguments may start with a `Range` or an `NdRange`. Without one, the report is of a
    /// large launch with the dimensions and groups of the last, or else the simplest that compiles.
    #[pyo3(signature = (*args))]
    fn explain(slf: &Bound<'_, Self>, args: &Bound<'_, PyTuple>) -> PyResult<Explanation> {
        at_edge(slf.py(), |pending| {
            if let Some(kernel) = Kernel::new(slf, pending) {
                return kernel.explain(args);
            }
            let (types, result, _) = Self::check_call(slf, args, pending)?;
            Ok(Report::of_device_function(&slf.get().name, &types, &result))
        })
        .map(Explanation)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.py_func)?;
        visit.call(&self.definition)?;
        let versions = self.dispatcher.iter().flat_map(|it| it.table.all());
        versions.into_iter().try_for_each(|version| version.bindings.traverse(visit))
    }

    fn __clear__(&self) {
        self.dispatcher.iter().for_each(|it| it.table.clear());
    }
}

impl Function {
    /// The type of the result, as a device function.
    fn check<'py>(
        slf: &Bound<'py, Self>,
        host: &mut PythonHost<'_, 'py>,
        types: &[Type],
    ) -> Result<Type, Error> {
        let (handle, target) = (host.handle(slf), target(default_device(slf.py(), slf.get().dialect)?));
        Ok(match slf.get().dialect {
            Dialect::Item => check_function(host, handle, types, target)?,
            Dialect::Cuda => check_cuda_function(host, handle, types, target)?,
        })
    }

    /// The types of `args` and of the result, and the objects that those refer to.
    fn check_call<'py>(
        slf: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        pending: &Pending,
    ) -> Result<(Vec<Type>, Type, Bindings), Error> {
        let mut call = Call::default();
        slf.get().push_objects(args.iter_borrowed(), 0, &mut call)?;
        let mut host = PythonHost::new(slf.py(), pending);
        let types = host.types(&call.arguments, &call.held);
        let result = Self::check(slf, &mut host, &types)?;
        Ok((types, result, host.bindings))
    }

    fn compile<'py>(
        slf: &Bound<'py, Self>,
        find: impl FnOnce(Kernel<'_, 'py>) -> Result<Version, Error>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let version = at_edge(slf.py(), |pending| {
            let refuse =
                || pending.hold(PyTypeError::new_err("a device function is compiled into its callers"));
            find(Kernel::new(slf, pending).ok_or_else(refuse)?)
        })?;
        to_tuple(slf.py(), &version.code.types, &version.bindings)
    }

    /// Adds `objects` to `call`, as the arguments for the parameters from `first` on.
    #[inline(always)]
    pub(crate) fn push_objects<'a, 'py>(
        &self,
        objects: impl Iterator<Item = Borrowed<'a, 'py, PyAny>>,
        first: usize,
        call: &mut Call<'py>,
    ) -> Result<(), Error> {
        for (position, object) in (first..).zip(objects) {
            call.push(&object).map_err(|refusal| self.refuse(object.py(), position, refusal))?;
        }
        Ok(())
    }

    #[cold]
    pub(crate) fn refuse(&self, py: Python<'_>, position: usize, Refusal(what): Refusal) -> Diagnostic {
        let parameter = self.describe_parameter(py, position);
        Diagnostic::new(DiagnosticKind::Typing, format!("cannot pass {parameter}: it is {what}"))
    }

    pub(crate) fn describe_parameter(&self, py: Python<'_>, position: usize) -> String {
        let description = self.definition.bind(py).call_method1("describe_parameter", (position,));
        description.map_or_else(|_| "an argument".to_owned(), |description| description.to_string())
    }
}
