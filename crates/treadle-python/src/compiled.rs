//! The native base of `njit` functions.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};
use treadle_front::{Signature, Type, compile_function};
use treadle_jit::{Dialect, Error, Procedure, Specialization, Table, parse_signature, target};
use treadle_runtime::Device;

use crate::bindings::Bindings;
use crate::errors::at_edge;
use crate::exit::protect_thread;
use crate::function::Function;
use crate::host::PythonHost;
use crate::placement::default_device;
use crate::report::Explanation;
use crate::request::Request;
use crate::types::{to_python, to_tuple};
use crate::values::{Call, is_plain};

#[pyclass(frozen, subclass, extends = Function, module = "treadle._native")]
pub(crate) struct Compiled {
    /// The names of the parameters that a keyword can give, in order.
    pub parameters: Vec<Py<PyString>>,
    /// How many of the first parameters have no keyword, and how many have a position.
    pub positional: (usize, usize),
    /// Whether its parallel loops run on the device of its arrays.
    pub follows_data: bool,
    pub versions: Table<Code, Bindings>,
    /// A generic function leaves a call to its `_call`, unless that has named a function for such arguments.
    shortcuts: Option<Table<Shortcut, ()>>,
}

struct Shortcut {
    function: Py<Compiled>,
    finish: Option<Py<PyAny>>,
}

pub(crate) struct Code {
    pub procedure: Procedure,
    /// Whether other threads may run Python during a call.
    pub releases_lock: bool,
}

pub(crate) type Version = Specialization<Code, Bindings>;

/// The types of a version's arguments, and that of its result.
type Types<'py> = (Bound<'py, PyTuple>, Bound<'py, PyAny>);

#[pymethods]
impl Compiled {
    #[new]
    #[pyo3(signature = (definition, *, boundscheck, promotes_as_numpy, is_debuggable, follows_data, is_generic))]
    fn new(
        definition: Bound<'_, PyAny>,
        boundscheck: Option<bool>,
        promotes_as_numpy: bool,
        is_debuggable: bool,
        follows_data: bool,
        is_generic: bool,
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
        let (versions, shortcuts) = (Table::default(), is_generic.then(Table::default));
        Ok(PyClassInitializer::from(base).add_subclass(Self {
            parameters,
            positional,
            follows_data,
            versions,
            shortcuts,
        }))
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        slf: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, function) = (slf.py(), slf.as_super().get());
        if function.is_interpreted {
            protect_thread();
            return function.py_func.bind(py).call(args, kwargs);
        }
        let mut call = Call::default();
        let result = match &slf.get().shortcuts {
            None => at_edge(py, |pending| {
                let request = Request { compiled: slf, args, kwargs, pending };
                request.push(&mut call)?;
                request.run(&mut call)
            }),
            Some(shortcuts) => Self::call_generic(slf, shortcuts, args, kwargs, &mut call),
        };
        // Most calls have nothing to drop, and it is slow to find that out field by field.
        if call.is_plain() {
            std::mem::forget(call);
        }
        result
    }

    /// Sends later calls with the types of `args` to `function`, if those are plain arrays and numbers.
    /// Their results pass through `finish`.
    fn _add_shortcut(&self, args: &Bound<'_, PyTuple>, function: Py<Self>, finish: Option<Py<PyAny>>) {
        let mut call = Call::default();
        if let Some(shortcuts) = self.shortcuts.as_ref().filter(|_| push_plain(args, &mut call)) {
            shortcuts.insert(&call.arguments, Device::CPU, Shortcut { function, finish }, ());
        }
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
            let request = Request { compiled: slf, args, kwargs, pending };
            request.push(&mut call)?;
            let version = request.prepare(&mut call)?;
            version.code.procedure.explain(&call.arguments).map(Explanation)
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
            let result =
                compile_function(&mut host, call, target(slf.get().default_device(slf.py())?))?.result;
            Ok((arguments, result, host.bindings))
        })?;
        describe(slf.py(), &arguments, &result, &bindings)
    }

    /// Those that calls have compiled.
    fn _versions<'py>(&self, py: Python<'py>) -> PyResult<Vec<Types<'py>>> {
        let versions = self.versions.one_for_each_signature();
        versions
            .iter()
            .map(|it| describe(py, &it.code.procedure.types, &it.code.procedure.result, &it.bindings))
            .collect()
    }

    fn _forget_versions(&self) {
        self.shortcuts.iter().for_each(Table::clear);
        self.versions.clear();
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        for shortcut in self.shortcuts.iter().flat_map(Table::all) {
            visit.call(&shortcut.code.function)?;
            visit.call(&shortcut.code.finish)?;
        }
        self.versions.all().iter().try_for_each(|version| version.bindings.traverse(visit))
    }

    fn __clear__(&self) {
        self._forget_versions();
    }
}

/// Adds the arguments, if all are NumPy's own arrays and Python's own numbers.
fn push_plain<'py>(args: &Bound<'py, PyTuple>, call: &mut Call<'py>) -> bool {
    args.iter_borrowed().all(|object| is_plain(&object) && call.push(&object).is_ok())
        && !call.arguments.is_placed()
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
    #[inline(never)]
    fn call_generic<'py>(
        slf: &Bound<'py, Self>,
        shortcuts: &Table<Shortcut, ()>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
        call: &mut Call<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, is_short) = (slf.py(), kwargs.is_none() && push_plain(args, call));
        let Some(found) = is_short.then(|| shortcuts.find(&call.arguments, Device::CPU)).flatten() else {
            protect_thread();
            return slf.call_method(intern!(py, "_call"), args, kwargs);
        };
        let Shortcut { function, finish } = &found.code;
        let result =
            at_edge(py, |pending| Request { compiled: function.bind(py), args, kwargs, pending }.run(call))?;
        match finish {
            Some(finish) => finish.bind(py).call1((result,)),
            None => Ok(result),
        }
    }

    pub(crate) fn default_device(&self, py: Python<'_>) -> Result<Device, Error> {
        if self.follows_data { default_device(py, Dialect::Item) } else { Ok(Device::CPU) }
    }
}
