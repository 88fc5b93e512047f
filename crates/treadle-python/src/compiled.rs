//! The native base of `njit` functions: from a call to code that is right for it, and back.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};
use smallvec::SmallVec;
use treadle_front::{Diagnostic, DiagnosticKind, Handle, Signature, Type, compile_function};
use treadle_jit::{Arguments, Dialect, Error, Procedure, Specialization, Table, parse_signature, target};
use treadle_runtime::{Device, Heap};

use crate::bindings::Bindings;
use crate::caller::PythonCaller;
use crate::errors::{Pending, at_edge};
use crate::function::Function;
use crate::host::PythonHost;
use crate::lookup::{Callee, Found};
use crate::modes::Modes;
use crate::placement::{Suspects, conflict, default_device, out_of_reach};
use crate::raised::raised;
use crate::report::Explanation;
use crate::results::{Reader, number};
use crate::types::{to_python, to_tuple};
use crate::values::{Call, is_plain};

#[pyclass(frozen, subclass, extends = Function, module = "treadle._native")]
pub(crate) struct Compiled {
    /// The names of the parameters that a keyword can give, in order.
    parameters: Vec<Py<PyString>>,
    /// How many of the first parameters have no keyword, and how many have a position.
    positional: (usize, usize),
    /// Whether its parallel loops run on the device of its arrays.
    pub follows_data: bool,
    versions: Table<Code, Bindings>,
    /// A generic function leaves a call to its `_call`, unless that has named a function for such arguments.
    shortcuts: Option<Table<Py<Self>, ()>>,
}

pub(crate) struct Code {
    pub procedure: Procedure,
    /// Whether other threads may run Python during a call.
    releases_lock: bool,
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
            return function.py_func.bind(py).call(args, kwargs);
        }
        let mut call = Call::default();
        let Some(shortcuts) = &slf.get().shortcuts else {
            return at_edge(py, |pending| {
                let request = Request { compiled: slf, args, kwargs, pending };
                request.push(&mut call)?;
                request.run(&mut call)
            });
        };
        let is_short = kwargs.is_none() && push_plain(args, &mut call);
        match is_short.then(|| shortcuts.find(&call.arguments, Device::CPU)).flatten() {
            Some(found) => at_edge(py, |pending| {
                Request { compiled: found.code.bind(py), args, kwargs, pending }.run(&mut call)
            }),
            None => slf.call_method(intern!(py, "_call"), args, kwargs),
        }
    }

    /// Sends later calls with the types of `args` to `function`, if those are plain arrays and numbers.
    fn _add_shortcut(&self, args: &Bound<'_, PyTuple>, function: Py<Self>) {
        let mut call = Call::default();
        if let Some(shortcuts) = self.shortcuts.as_ref().filter(|_| push_plain(args, &mut call)) {
            shortcuts.insert(&call.arguments, Device::CPU, function, ());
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
        self.shortcuts.iter().flat_map(Table::all).try_for_each(|shortcut| visit.call(&shortcut.code))?;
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
    fn default_device(&self, py: Python<'_>) -> Result<Device, Error> {
        if self.follows_data { default_device(py, Dialect::Item) } else { Ok(Device::CPU) }
    }
}

/// One call from Python.
struct Request<'a, 'py> {
    compiled: &'a Bound<'py, Compiled>,
    args: &'a Bound<'py, PyTuple>,
    kwargs: Option<&'a Bound<'py, PyDict>>,
    pending: &'a Pending,
}

impl<'py> Request<'_, 'py> {
    #[inline(always)]
    fn push(&self, call: &mut Call<'py>) -> Result<(), Error> {
        call.takes_collections = true;
        (self.function().get().push_objects(self.args.iter_borrowed(), 0, call))
            .and_then(|()| self.kwargs.map_or(Ok(()), |kwargs| self.push_keywords(kwargs, call)))
            .map_err(|error| call.blame(error, self.pending))
    }

    /// `call` has the arguments.
    #[inline(always)]
    fn run(&self, call: &mut Call<'py>) -> Result<Bound<'py, PyAny>, Error> {
        let (py, caller, hold) = (self.args.py(), &PythonCaller(self.pending), |it| self.pending.hold(it));
        let version = self.prepare(call)?;
        let Code { procedure, releases_lock } = &version.code;
        let mut words = SmallVec::from_buf([0; 16]);
        if procedure.result_width > words.len() {
            words.resize(procedure.result_width, 0);
        }
        let mut heap = call.copies.as_mut().map_or_else(Heap::default, |it| std::mem::take(&mut it.heap));
        if call.arguments.is_placed() || !version.device.is_host() {
            procedure.borrow(&mut call.arguments, &mut heap, caller)?;
        }
        let arguments = &call.arguments;
        #[expect(unsafe_code, reason = "the call reads and writes the arrays' memory")]
        // SAFETY: `prepare` matched every argument to the code, and `args` and `call` hold the arrays.
        let mut run = || unsafe { procedure.call(arguments, &mut words, &mut heap, caller) };
        let outcome = if *releases_lock { py.detach(run) } else { run() };
        if outcome.is_ok() && call.copies.is_none() && heap.mirrors.is_none() {
            match procedure.result {
                Type::None => return Ok(py.None().into_bound(py)),
                Type::Number(ty) => return number(py, ty, &words).map_err(hold),
                _ => {}
            }
        }
        let mut reader = Reader::new(self.compiled, self.args, call, &version, heap);
        let mut read = |outcome| {
            if let Ok(()) | Err(treadle_runtime::Error::Fault(_)) = outcome {
                reader.reflect(&procedure.types).map_err(hold)?;
            }
            outcome.map_err(|error| match error {
                treadle_runtime::Error::Fault(fault) => hold(raised(py, &fault, &version)),
                other => procedure.failure(other),
            })?;
            reader.read(&procedure.result, &mut &words[..]).map_err(hold)
        };
        let result = read(outcome);
        let finished = reader.mirrors.as_mut().map_or(Ok(()), |mirrors| mirrors.finish(caller));
        result.and_then(|result| Ok(finished.map(|()| result)?))
    }

    /// Finds or compiles the code for the arguments in `call`, and adds the hidden ones.
    #[inline(always)]
    fn prepare(&self, call: &mut Call<'py>) -> Result<Found<Code>, Error> {
        self.find(call, |arguments, bindings| {
            match self.compiled.get().follows_data || arguments.is_placed() {
                true => self.choose(arguments, bindings),
                false => Ok(Device::CPU),
            }
        })
    }

    fn choose(&self, arguments: &Arguments, bindings: Option<&Bindings>) -> Result<Device, Error> {
        let (this, suspects) = (self.compiled.get(), || {
            let given = self.args.iter().enumerate().chain(self.keywords().filter_map(Result::ok));
            Suspects { function: self.function(), objects: given.collect(), bindings }
        });
        if !this.follows_data {
            return arguments.out_of_reach().map_or(Ok(Device::CPU), |it| Err(out_of_reach(&suspects(), it)));
        }
        let device = arguments.device().map_err(|both| conflict(&suspects(), both))?;
        device.map_or_else(|| this.default_device(self.args.py()), Ok)
    }

    /// Those that are parameters, in their order, each with its number.
    fn keywords(&self) -> impl Iterator<Item = PyResult<(usize, Bound<'py, PyAny>)>> {
        let Compiled { parameters, positional: (nameless, _), .. } = self.compiled.get();
        (*nameless..).zip(parameters).filter_map(|(position, name)| {
            Some(self.kwargs?.get_item(name).transpose()?.map(|object| (position, object)))
        })
    }

    /// Adds keyword arguments in their parameters' order, and by position where they can be, so that the
    /// ways of writing a call share code.
    fn push_keywords(&self, kwargs: &Bound<'py, PyDict>, call: &mut Call<'py>) -> Result<(), Error> {
        let (Compiled { parameters, positional: (_, positional), .. }, function) =
            (self.compiled.get(), self.function().get());
        let (mut next, mut remaining) = (self.args.len(), kwargs.len());
        for keyword in self.keywords() {
            let (position, object) = keyword.map_err(|error| self.pending.hold(error))?;
            if position == next && position < *positional {
                next += 1;
            } else {
                call.arguments.push_keyword(position);
            }
            call.push(&object).map_err(|refusal| function.refuse(object.py(), position, refusal))?;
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
}

impl<'py> Callee<'py> for Request<'_, 'py> {
    type Code = Code;

    fn function(&self) -> &Bound<'py, Function> {
        self.compiled.as_super()
    }

    fn pending(&self) -> &Pending {
        self.pending
    }

    fn table(&self) -> &Table<Code, Bindings> {
        &self.compiled.get().versions
    }

    fn captured(code: &Code) -> &[u32] {
        &code.procedure.captured
    }

    fn translate(
        &self,
        host: &mut PythonHost<'_, 'py>,
        function: Handle,
        (given, types): (&Arguments, Vec<Type>),
        device: Device,
    ) -> Result<Code, Error> {
        let this = self.compiled.get();
        let name = |position: usize| this.parameters[position - this.positional.0].to_string().into();
        let keywords: &Vec<_> = &given.keywords().map(name).collect();
        let modes = Modes::of(self.compiled).map_err(|exception| self.pending.hold(exception))?;
        let (declared, releases_lock) = (modes.signatures()?, modes.releases_lock);
        let result = declared.iter().find(|it| it.arguments == types).and_then(|it| it.result.as_ref());
        let request = treadle_front::Call { function, arguments: &types, keywords, result };
        let procedure = Procedure::compile(host, &self.function().get().name, request, device)?;
        Ok(Code { procedure, releases_lock })
    }
}
