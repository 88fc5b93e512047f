//! The native base of `njit` functions: from a call to code that is right for it, and back.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use smallvec::{SmallVec, smallvec};
use treadle_front::{Diagnostic, DiagnosticKind, Signature, Type, compile_function};
use treadle_jit::{Error, Procedure, Table, boundscheck_by_default, parse_signature};

use crate::bindings::Bindings;
use crate::caller::PythonCaller;
use crate::errors::{Pending, at_edge};
use crate::function::Function;
use crate::host::PythonHost;
use crate::modes::Modes;
use crate::raised::raised;
use crate::report::Explanation;
use crate::results::{Reader, number};
use crate::types::{to_python, to_tuple};
use crate::values::Call;

#[pyclass(frozen, subclass, extends = Function, module = "treadle._native")]
pub(crate) struct Compiled {
    /// The names of the parameters that a keyword can give, in order.
    parameters: Vec<Py<PyString>>,
    /// How many of the first parameters have no keyword, and how many have a position.
    positional: (usize, usize),
    versions: Table<Version>,
}

pub(crate) struct Version {
    pub procedure: Procedure,
    pub bindings: Bindings,
    /// Whether other threads may run Python during a call.
    releases_lock: bool,
}

/// The types of a version's arguments, and that of its result.
type Types<'py> = (Bound<'py, PyTuple>, Bound<'py, PyAny>);

#[pymethods]
impl Compiled {
    #[new]
    #[pyo3(signature = (definition, *, boundscheck, promotes_as_numpy, is_debuggable))]
    fn new(
        definition: Bound<'_, PyAny>,
        boundscheck: Option<bool>,
        promotes_as_numpy: bool,
        is_debuggable: bool,
    ) -> PyResult<PyClassInitializer<Self>> {
        let code = definition.getattr("function")?.getattr("__code__")?;
        let count = |name| code.getattr(name)?.extract::<usize>();
        let positional = (count("co_posonlyargcount")?, count("co_argcount")?);
        let mut parameters: Vec<_> = code.getattr("co_varnames")?.extract()?;
        parameters.truncate(positional.1 + count("co_kwonlyargcount")?);
        parameters.drain(..positional.0);
        let base = Function::new(
            definition,
            Vec::new(),
            boundscheck,
            promotes_as_numpy,
            false,
            false,
            is_debuggable,
        )?;
        let versions = Table::default();
        Ok(PyClassInitializer::from(base).add_subclass(Self { parameters, positional, versions }))
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        slf: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, function) = (slf.py(), slf.as_super().get());
        if function.is_interpreted {
            return function.py_func.bind(py).call(args, kwargs);
        }
        at_edge(py, |pending| {
            let mut call = Call::default();
            let version = Self::prepare(slf, args, kwargs, &mut call, pending)?;
            let mut words: SmallVec<[u64; 16]> = smallvec![0; version.procedure.result_width()];
            let mut heap =
                call.copies.as_mut().map(|copies| std::mem::take(&mut copies.heap)).unwrap_or_default();
            let (procedure, arguments) = (&version.procedure, &call.arguments);
            #[expect(unsafe_code, reason = "the call reads and writes the arrays' memory")]
            // SAFETY: `prepare` matched every argument to the code, and `args` and `call` hold the arrays.
            let mut run =
                || unsafe { procedure.call(arguments, &mut words, &mut heap, &PythonCaller(pending)) };
            let outcome = if version.releases_lock { py.detach(run) } else { run() };
            match (&outcome, &call.copies, &version.procedure.result) {
                (Ok(()), None, Type::None) => return Ok(py.None().into_bound(py)),
                (Ok(()), None, Type::Number(ty)) => {
                    return number(py, *ty, &words).map_err(|it| pending.hold(it));
                }
                _ => {}
            }
            let mut reader = Reader::new(args, &call, &version.bindings, heap);
            if let Ok(()) | Err(treadle_runtime::Error::Fault(_)) = outcome {
                reader.reflect(&version.procedure.types).map_err(|error| pending.hold(error))?;
            }
            outcome.map_err(|error| match error {
                treadle_runtime::Error::Fault(fault) => {
                    pending.hold(raised(py, &fault, &version.procedure, &version.bindings))
                }
                other => other.into(),
            })?;
            reader.read(&version.procedure.result, &mut &words[..]).map_err(|error| pending.hold(error))
        })
    }

    /// Reports how a call with these arguments would run, without running it.
    #[pyo3(signature = (*args, **kwargs))]
    fn explain<'py>(
        slf: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Explanation> {
        at_edge(slf.py(), |pending| {
            let mut call = Call::default();
            let version = Self::prepare(slf, args, kwargs, &mut call, pending)?;
            version.procedure.explain(&call.arguments).map(Explanation)
        })
    }

    /// Checks that the function compiles for a signature.
    fn _check<'py>(slf: &Bound<'py, Self>, text: &str) -> PyResult<Types<'py>> {
        let (arguments, result, bindings) = at_edge(slf.py(), |pending| {
            let Signature { arguments, result } = parse_signature(text)?;
            let mut host = PythonHost::new(slf.py(), pending);
            let function = host.handle(slf);
            let call = treadle_front::Call {
                function,
                arguments: &arguments,
                keywords: &[],
                result: result.as_ref(),
            };
            let result = compile_function(&mut host, call)?.result;
            Ok((arguments, result, host.bindings))
        })?;
        describe(slf.py(), &arguments, &result, &bindings)
    }

    /// Those that calls have compiled.
    fn _versions<'py>(&self, py: Python<'py>) -> PyResult<Vec<Types<'py>>> {
        let versions = self.versions.values();
        versions
            .iter()
            .map(|it| describe(py, &it.procedure.types, &it.procedure.result, &it.bindings))
            .collect()
    }

    fn _forget_versions(&self) {
        self.versions.clear();
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.versions.values().iter().try_for_each(|version| version.bindings.traverse(visit))
    }

    fn __clear__(&self) {
        self.versions.clear();
    }
}

fn describe<'py>(
    py: Python<'py>,
    arguments: &[Type],
    result: &Type,
    bindings: &Bindings,
) -> PyResult<Types<'py>> {
    Ok((to_tuple(py, arguments, bindings)?, to_python(py, result, bindings)?))
}

impl Compiled {
    /// Finds or compiles the code for these arguments, and fills `call` with all that it takes.
    #[inline(always)]
    fn prepare<'py>(
        slf: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
        call: &mut Call<'py>,
        pending: &Pending,
    ) -> Result<Arc<Version>, Error> {
        let (py, hold) = (slf.py(), |exception| pending.hold(exception));
        call.takes_collections = true;
        slf.as_super().get().push_arguments(args, 0, call)?;
        if let Some(kwargs) = kwargs {
            Self::push_keywords(slf, args.len(), kwargs, call, pending)?;
        }
        let mut version = match slf.get().versions.find(&call.arguments) {
            Some(version) if version.bindings.are_current(py).map_err(hold)? => version,
            stale => Self::compile(slf, call, stale, pending)?,
        };
        while !version.bindings.supply(py, &version.procedure.captured, call).map_err(hold)? {
            version = Self::compile(slf, call, Some(version), pending)?;
        }
        Ok(version)
    }

    /// Adds keyword arguments in their parameters' order, and by position where they can be, so that the
    /// ways of writing a call share code.
    fn push_keywords<'py>(
        slf: &Bound<'py, Self>,
        mut next: usize,
        kwargs: &Bound<'py, PyDict>,
        call: &mut Call<'py>,
        pending: &Pending,
    ) -> Result<(), Error> {
        let (Self { parameters, positional: (nameless, positional), .. }, function) =
            (slf.get(), slf.as_super().get());
        let (py, mut remaining) = (slf.py(), kwargs.len());
        for (position, name) in (*nameless..).zip(parameters) {
            let Some(object) = kwargs.get_item(name).map_err(|error| pending.hold(error))? else { continue };
            if position == next && position < *positional {
                next += 1;
            } else {
                call.arguments.push_keyword(position);
            }
            call.push(&object).map_err(|refusal| function.refuse(py, position, refusal))?;
            call.held.push(object);
            remaining -= 1;
        }
        if remaining == 0 {
            return Ok(());
        }
        let is_unknown = |key: &Bound<'_, PyAny>| parameters.iter().all(|name| key.ne(name).unwrap_or(true));
        let unknown = kwargs.keys().iter().find(is_unknown).map(|key| key.to_string()).unwrap_or_default();
        let message = format!("`{}` has no keyword argument `{unknown}`", function.name);
        Err(Diagnostic::new(DiagnosticKind::Typing, message).into())
    }

    #[cold]
    fn compile<'py>(
        slf: &Bound<'py, Self>,
        call: &Call<'py>,
        stale: Option<Arc<Version>>,
        pending: &Pending,
    ) -> Result<Arc<Version>, Error> {
        let (py, this, hold) = (slf.py(), slf.get(), |exception| pending.hold(exception));
        let mut host = PythonHost::new(py, pending);
        let function = host.handle(slf);
        if let Some(stale) = stale {
            host.changing = stale.bindings.changing(py).map_err(hold)?;
        }
        host.unchecked = (!boundscheck_by_default()?).then_some(function);
        let arguments = &host.types(&call.arguments, &call.held);
        let name = |position: usize| this.parameters[position - this.positional.0].to_string().into();
        let keywords: &Vec<_> = &call.arguments.keywords().map(name).collect();
        let modes = Modes::of(slf).map_err(hold)?;
        let (declared, releases_lock) = (modes.signatures()?, modes.releases_lock);
        let result = declared.iter().find(|it| it.arguments == *arguments).and_then(|it| it.result.as_ref());
        let request = treadle_front::Call { function, arguments, keywords, result };
        let procedure = Procedure::compile(&mut host, &slf.as_super().get().name, request)?;
        Ok(this
            .versions
            .insert(&call.arguments, Version { procedure, bindings: host.bindings, releases_lock }))
    }
}
