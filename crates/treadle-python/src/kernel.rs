//! From a call of a kernel to code that is right for its arguments and its globals.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use treadle_front::{Handle, Signature, Type};
use treadle_jit::{Arguments, Dialect, Dispatcher, Error, Executable, Report, Space, Table};
use treadle_runtime::{Device, Queue};

use crate::bindings::Bindings;
use crate::caller::PythonCaller;
use crate::errors::{Pending, at_edge};
use crate::function::Function;
use crate::groups::NdRange;
use crate::host::PythonHost;
use crate::lookup::{Callee, Found};
use crate::names::kind;
use crate::placement::{Origin, Suspects, conflict, default_device, raise};
use crate::queues::Event;
use crate::range::Range;
use crate::values::{Call, Objects, borrow_items};

/// `objects` are a kernel, a space and the arguments.
#[inline(always)]
pub(crate) fn call_kernel<'py>(py: Python<'py>, objects: Objects<'_, 'py>) -> PyResult<()> {
    let [kernel, space, args @ ..] = objects else {
        return Err(PyTypeError::new_err("call_kernel needs a kernel and a range before the arguments"));
    };
    at_edge(py, |pending| {
        with_kernel(kernel, space, pending, |kernel, shape| {
            kernel.launch(space, shape, args, None, Waiting::Always).map(drop)
        })
    })
}

/// Launches `kernel` once `dependent_events` have happened, and gives two events for its end, as numba-dpex does.
///
/// A fault is raised by the next wait or read. On the CPU, and with NumPy arrays, it has ended on return.
#[pyfunction]
#[pyo3(signature = (kernel, space, dependent_events, /, *args))]
pub(crate) fn call_kernel_async<'py>(
    kernel: &Bound<'py, PyAny>,
    space: &Bound<'py, PyAny>,
    dependent_events: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
) -> PyResult<(Bound<'py, Event>, Bound<'py, Event>)> {
    let events: Option<Vec<Bound<'py, Event>>> = dependent_events.extract().map_err(|_| {
        let given = kind(dependent_events);
        PyTypeError::new_err(format!(
            "call_kernel_async needs a list of Events after the range, but got {given}"
        ))
    })?;
    let event = at_edge(kernel.py(), |pending| {
        let waiting = Waiting::After(events.as_deref().unwrap_or_default());
        let launch = |kernel: Kernel<'_, 'py>, shape: &Space| {
            kernel.launch(space, shape, &borrow_items(args), None, waiting)
        };
        let device = with_kernel(kernel, space, pending, launch)?;
        Ok(device.current_queue()?.record()?)
    })?;
    let event = Bound::new(kernel.py(), Event(event))?;
    Ok((event.clone(), event))
}

#[inline(always)]
fn with_kernel<'a, 'py, T>(
    kernel: &'a Bound<'py, PyAny>,
    space: &Bound<'py, PyAny>,
    pending: &'a Pending,
    work: impl FnOnce(Kernel<'a, 'py>, &Space) -> Result<T, Error>,
) -> Result<T, Error> {
    let refuse = |wanted: &str, given: &Bound<'py, PyAny>| {
        pending.hold(PyTypeError::new_err(format!("call_kernel needs {wanted}, but got {}", kind(given))))
    };
    let kernel = (kernel.cast().ok().and_then(|function| Kernel::new(function, pending)))
        .filter(|kernel| kernel.dispatcher.dialect() == Dialect::Item)
        .ok_or_else(|| refuse("a function decorated with `treadle.kernel`", kernel))?;
    match &as_space(space) {
        Some(shape) => work(kernel, shape),
        None => Err(refuse("a Range or an NdRange after the kernel", space)),
    }
}

#[inline(always)]
fn as_space(object: &Bound<'_, PyAny>) -> Option<Space> {
    match object.cast_exact::<Range>() {
        Ok(range) => Some(range.get().0.into()),
        Err(_) => Some(object.cast_exact::<NdRange>().ok()?.get().0),
    }
}

/// Whether a launch waits for its end, and so raises its own fault.
#[derive(Clone, Copy)]
pub(crate) enum Waiting<'a, 'py> {
    Always,
    /// Only if it must, as in numba.cuda.
    ForHostArrays,
    /// Never. It starts after these.
    After(&'a [Bound<'py, Event>]),
}

/// A kernel, during one call from Python.
pub(crate) struct Kernel<'a, 'py> {
    function: &'a Bound<'py, Function>,
    dispatcher: &'a Dispatcher<Bindings>,
    pending: &'a Pending,
}

pub(crate) type Version = Found<Executable>;

impl<'a, 'py> Kernel<'a, 'py> {
    /// `None` for a device function.
    #[inline]
    pub(crate) fn new(function: &'a Bound<'py, Function>, pending: &'a Pending) -> Option<Self> {
        Some(Self { function, dispatcher: function.get().dispatcher.as_ref()?, pending })
    }

    /// Runs the kernel over `space`, which Python knows as `given`, and gives the device.
    #[inline(always)]
    pub(crate) fn launch(
        &self,
        given: &Bound<'py, PyAny>,
        space: &Space,
        objects: Objects<'_, 'py>,
        stream: Option<&Queue>,
        waiting: Waiting<'_, 'py>,
    ) -> Result<Device, Error> {
        if self.function.get().is_interpreted {
            let objects = PyTuple::new(given.py(), objects);
            let outcome =
                objects.and_then(|objects| self.function.call_method1("_interpret", (given, objects)));
            return outcome.map(|_| Device::CPU).map_err(|exception| self.pending.hold(exception));
        }
        let mut call = Call::default();
        let version = self.prepare(space, objects, stream.map(Queue::device), &mut call)?;
        self.dispatcher.note_launch(space);
        let (device, arguments) = (version.code.device(), &mut call.arguments);
        let waits = match waiting {
            Waiting::Always => true,
            Waiting::ForHostArrays => device.is_host() || arguments.has_host_arrays(),
            Waiting::After(_) => false,
        };
        #[expect(unsafe_code, reason = "the launch reads and writes the arrays' memory")]
        // SAFETY: `prepare` matched every argument to the code, and `objects` and `call` hold the arrays.
        let outcome = unsafe {
            match waits {
                true => version.code.launch(space, arguments, stream, &PythonCaller(self.pending)),
                false => self.submit(&version, space, arguments, stream, waiting),
            }
        };
        outcome.map(|()| device).map_err(|error| self.pending.hold(raise(given.py(), &version, error)))
    }

    /// # Safety
    /// As for [`Executable::submit`].
    #[expect(unsafe_code, reason = "the launch reads and writes the arrays' memory")]
    unsafe fn submit(
        &self,
        version: &Version,
        space: &Space,
        arguments: &mut Arguments,
        stream: Option<&Queue>,
        waiting: Waiting<'_, 'py>,
    ) -> Result<(), Error> {
        let caller = &PythonCaller(self.pending);
        let queue = stream.cloned().map_or_else(|| version.code.device().current_queue(), Ok)?;
        if let Waiting::After(events) = waiting {
            events.iter().try_for_each(|event| queue.after(&event.get().0, caller))?;
        }
        let origin = || {
            Origin { _function: self.function.clone().unbind(), version: version.clone(), space: *space }
                .keep()
        };
        // SAFETY: passed on to our caller.
        unsafe { version.code.submit(space, arguments, &queue, caller, &origin) }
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
        self.prepare(space, &borrow_items(objects), None, &mut call)?.code.explain(space, &mut call.arguments)
    }

    pub(crate) fn declare(&self, signatures: &[Signature]) -> Result<(), Error> {
        self.dispatcher.declare(signatures, |arguments| {
            self.compile(arguments, &[], self.default_device()?, None).map(drop)
        })
    }

    /// Finds or compiles the code for a signature.
    pub(crate) fn for_signature(&self, signature: &Signature) -> Result<Version, Error> {
        self.dispatcher.compile_signature(signature, |arguments| {
            let mut arguments = arguments.clone();
            self.dispatcher.fit(&mut arguments, |_| signature.arguments.clone())?;
            let device = self.default_device()?;
            let found = self.table().find(&arguments, device);
            found.map_or_else(|| self.compile(&arguments, &[], device, None), Ok)
        })
    }

    /// Finds or compiles the code for `objects`.
    pub(crate) fn for_arguments(&self, objects: &Bound<'py, PyTuple>) -> Result<Version, Error> {
        self.dispatcher.with_likely_space(|space| {
            self.prepare(space, &borrow_items(objects), None, &mut Call::default())
        })
    }

    /// Finds or compiles the code for `objects`, and fills `call` with all that it takes. The arrays choose
    /// the device, and must agree with `required`.
    #[inline]
    fn prepare(
        &self,
        space: &Space,
        objects: Objects<'_, 'py>,
        required: Option<Device>,
        call: &mut Call<'py>,
    ) -> Result<Version, Error> {
        let (py, function, first) = (self.function.py(), self.function.get(), usize::from(!space.is_grid()));
        call.arguments.push_item(space);
        let pushed = function.push_objects(objects.iter().copied(), first, call);
        pushed.map_err(|error| call.blame(error, self.pending))?;
        let types = |arguments: &Arguments| PythonHost::new(py, self.pending).types(arguments, &call.held);
        self.dispatcher.fit(&mut call.arguments, types)?;

        self.find(call, |arguments, bindings| {
            let both = match (arguments.device(), required) {
                (Ok(Some(found)), Some(required)) if found != required => [found, required],
                (Ok(found), _) => return found.or(required).map_or_else(|| self.default_device(), Ok),
                (Err(both), _) => both,
            };
            let objects = (first..).zip(objects.iter().map(|object| Borrowed::to_owned(*object))).collect();
            Err(conflict(&Suspects { function: self.function, objects, bindings }, both))
        })
    }

    #[inline(always)]
    fn default_device(&self) -> Result<Device, Error> {
        default_device(self.function.py(), self.dispatcher.dialect())
    }
}

impl<'py> Callee<'py> for Kernel<'_, 'py> {
    type Code = Executable;

    fn function(&self) -> &Bound<'py, Function> {
        self.function
    }

    fn pending(&self) -> &Pending {
        self.pending
    }

    fn table(&self) -> &Table<Executable, Bindings> {
        &self.dispatcher.table
    }

    fn captured(code: &Executable) -> &[u32] {
        &code.captured
    }

    fn translate(
        &self,
        host: &mut PythonHost<'_, 'py>,
        function: Handle,
        (_, types): (&Arguments, Vec<Type>),
        device: Device,
    ) -> Result<Executable, Error> {
        Executable::compile(
            host,
            function,
            self.dispatcher.dialect(),
            &self.function.get().name,
            types,
            device,
        )
    }
}
