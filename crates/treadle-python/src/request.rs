//! A call of an `njit` function: from its arguments to code that is right for them, and back.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use treadle_front::{Diagnostic, DiagnosticKind, Handle, Type};
use treadle_jit::{Arguments, Error, Procedure, Table};
use treadle_runtime::{Device, Heap};

use crate::bindings::Bindings;
use crate::caller::PythonCaller;
use crate::compiled::{Code, Compiled, Version};
use crate::errors::Pending;
use crate::function::Function;
use crate::host::PythonHost;
use crate::lookup::{Callee, Found};
use crate::modes::Modes;
use crate::placement::{Suspects, conflict, out_of_reach};
use crate::raised::raised;
use crate::results::{Reader, number};
use crate::values::Call;

pub(crate) struct Request<'a, 'py> {
    pub compiled: &'a Bound<'py, Compiled>,
    pub args: &'a Bound<'py, PyTuple>,
    pub kwargs: Option<&'a Bound<'py, PyDict>>,
    pub pending: &'a Pending,
}

impl<'py> Request<'_, 'py> {
    #[inline(always)]
    pub(crate) fn push(&self, call: &mut Call<'py>) -> Result<(), Error> {
        call.takes_collections = true;
        (self.function().get().push_objects(self.args.iter_borrowed(), 0, call))
            .and_then(|()| self.kwargs.map_or(Ok(()), |kwargs| self.push_keywords(kwargs, call)))
            .map_err(|error| call.blame(error, self.pending))
    }

    /// `call` has the arguments.
    #[inline(always)]
    pub(crate) fn run(&self, call: &mut Call<'py>) -> Result<Bound<'py, PyAny>, Error> {
        let (py, caller, hold) = (self.args.py(), &PythonCaller(self.pending), |it| self.pending.hold(it));
        let version = self.prepare(call)?;
        let Code { procedure, releases_lock } = &version.code;
        let (mut few, mut many) = ([0; 8], Vec::new());
        let words = few.get_mut(..procedure.result_width).unwrap_or_else(|| {
            many.resize(procedure.result_width, 0);
            &mut many
        });
        let mut heap = Heap::default();
        if let Some(copies) = &mut call.copies {
            copies.check(&procedure.types)?;
            std::mem::swap(&mut heap, &mut copies.heap);
        }
        let arguments = &mut call.arguments;
        if arguments.is_placed() || !version.device.is_host() {
            procedure.borrow(arguments, &mut heap, caller)?;
        }
        #[expect(unsafe_code, reason = "the call reads and writes the arrays' memory")]
        // SAFETY: `prepare` matched every argument to the code, and `args` and `call` hold the arrays.
        let outcome = unsafe {
            match releases_lock {
                true => py.detach(|| procedure.call(arguments, words, &mut heap, caller)),
                false => procedure.call(arguments, words, &mut heap, caller),
            }
        };
        let result = match procedure.result {
            _ if outcome.is_err() || !heap.is_unused() => {
                return self.finish(&version, call, outcome, words, heap);
            }
            Type::None => Ok(py.None().into_bound(py)),
            Type::Number(ty) => number(py, ty, words).map_err(hold),
            _ => return self.finish(&version, call, outcome, words, heap),
        };
        std::mem::forget((heap, outcome));
        result
    }

    /// Gives the result or the error of a call that has run, and its arguments what it has changed.
    #[inline(never)]
    fn finish(
        &self,
        version: &Version,
        call: &Call<'py>,
        outcome: Result<(), treadle_runtime::Error>,
        mut words: &[u64],
        heap: Heap,
    ) -> Result<Bound<'py, PyAny>, Error> {
        let (procedure, hold) = (&version.code.procedure, |exception| self.pending.hold(exception));
        let mut reader = Reader::new(self.compiled, self.args, call, version, heap);
        let mut read = |outcome| {
            if let Ok(()) | Err(treadle_runtime::Error::Fault(_)) = outcome {
                reader.reflect(&procedure.types).map_err(hold)?;
            }
            outcome.map_err(|error| match error {
                treadle_runtime::Error::Fault(fault) => {
                    hold(raised(self.args.py(), &fault, &version.code.procedure, &version.bindings))
                }
                other => procedure.failure(other),
            })?;
            reader.read(&procedure.result, &mut words).map_err(hold)
        };
        let result = read(outcome);
        let Some(mirrors) = &mut reader.mirrors else { return result };
        let finished = mirrors.finish(&PythonCaller(self.pending));
        result.and_then(|result| Ok(finished.map(|()| result)?))
    }

    /// Finds or compiles the code for the arguments in `call`, and adds the hidden ones.
    #[inline(always)]
    pub(crate) fn prepare(&self, call: &mut Call<'py>) -> Result<Found<Code>, Error> {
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
        let name = |position: usize| {
            this.parameters[position - this.positional.0].bind(self.compiled.py()).to_string_lossy().into()
        };
        let keywords: &Vec<_> = &given.keywords().map(name).collect();
        let modes = Modes::of(self.compiled).map_err(|exception| self.pending.hold(exception))?;
        let (declared, releases_lock) = (modes.signatures()?, modes.releases_lock);
        let result = declared.iter().find(|it| it.arguments == types).and_then(|it| it.result.as_ref());
        let request = treadle_front::Call { function, arguments: &types, keywords, result };
        let procedure = Procedure::compile(host, &self.function().get().name, request, device)?;
        Ok(Code { procedure, releases_lock })
    }
}
