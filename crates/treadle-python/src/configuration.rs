//! `kernel[grid, block, stream, shared]`.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};
use treadle_jit::Space;
use treadle_runtime::Queue;

use crate::errors::{at_edge, to_exception};
use crate::function::Function;
use crate::kernel::{Kernel, Waiting};
use crate::names::kind;
use crate::queues;
use crate::range::{size, sizes};
use crate::report::Explanation;
use crate::values::borrow_items;

/// A CUDA kernel with its grid. Calling it launches the kernel, and waits on the CPU or for NumPy arrays.
#[pyclass(frozen, module = "treadle.cuda")]
pub(crate) struct Configuration {
    #[pyo3(get)]
    dispatcher: Py<Function>,
    space: Space,
    /// `None` for the default stream of whichever device runs it.
    stream: Option<Queue>,
}

impl Configuration {
    /// `kernel` must be a CUDA kernel.
    #[inline(always)]
    pub(crate) fn new(kernel: &Bound<'_, Function>, subscript: &Bound<'_, PyAny>) -> PyResult<Self> {
        let Ok((parts, count @ 2..=4)) = subscript.cast::<PyTuple>().map(|parts| (parts, parts.len())) else {
            return Err(PyValueError::new_err(format!(
                "a launch must specify at least the griddim and blockdim, and at most a stream and the bytes \
                 of shared memory after them: `{}[blocks, threads](...)`",
                kernel.get().name
            )));
        };
        let part = |index| parts.get_borrowed_item(index);
        let (blocks, threads) = (axes("a grid", &*part(0)?)?, axes("a block", &*part(1)?)?);
        let stream = if count > 2 { stream(&*part(2)?)? } else { None };
        let shared = if count > 3 { size("dynamic shared memory", &*part(3)?)? } else { 0 };
        match Space::grid(blocks, threads, shared) {
            Ok(space) => Ok(Self { dispatcher: kernel.clone().unbind(), space, stream }),
            Err(error) => Err(to_exception(kernel.py(), error)),
        }
    }

    #[inline(always)]
    fn with_kernel<'py, T>(
        &self,
        py: Python<'py>,
        work: impl FnOnce(Kernel<'_, 'py>) -> Result<T, treadle_jit::Error>,
    ) -> PyResult<T> {
        at_edge(py, |pending| {
            work(Kernel::new(self.dispatcher.bind(py), pending).expect("only a kernel is configured"))
        })
    }
}

#[pymethods]
impl Configuration {
    #[pyo3(signature = (*args))]
    fn __call__(slf: &Bound<'_, Self>, args: &Bound<'_, PyTuple>) -> PyResult<()> {
        let this = slf.get();
        this.with_kernel(args.py(), |kernel| {
            kernel
                .launch(slf, &this.space, &borrow_items(args), this.stream.as_ref(), Waiting::ForHostArrays)
                .map(drop)
        })
    }

    /// Reports how the launch would run with these arguments, without running it.
    #[pyo3(signature = (*args))]
    fn explain(&self, args: &Bound<'_, PyTuple>) -> PyResult<Explanation> {
        self.with_kernel(args.py(), |kernel| kernel.explain_over(&self.space, args)).map(Explanation)
    }

    /// The number of blocks along x, y and z.
    #[getter]
    fn griddim(&self) -> (i64, i64, i64) {
        [2, 1, 0].map(|dimension| self.space.sizes()[dimension] / self.space.group()[dimension]).into()
    }

    /// The number of threads of a block along x, y and z.
    #[getter]
    fn blockdim(&self) -> (i64, i64, i64) {
        [2, 1, 0].map(|dimension| self.space.group()[dimension]).into()
    }

    /// The bytes of dynamic shared memory.
    #[getter]
    fn sharedmem(&self) -> u64 {
        self.space.dynamic_shared_bytes()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        if self.stream.is_some() {
            return Err(PyTypeError::new_err(
                "cannot pickle a launch on a stream, which is its process's own",
            ));
        }
        let subscript = (self.griddim(), self.blockdim(), 0, self.sharedmem());
        (py.import("operator")?.getattr("getitem")?, (&self.dispatcher, subscript)).into_pyobject(py)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.dispatcher)
    }
}

#[inline(always)]
fn axes(what: &str, object: &Bound<'_, PyAny>) -> PyResult<[i64; 3]> {
    if object.is_exact_instance_of::<PyInt>() {
        return Ok([size(what, object)?, 1, 1]);
    }
    match sizes(what, object)?[..] {
        [x] => Ok([x, 1, 1]),
        [x, y] => Ok([x, y, 1]),
        [x, y, z] => Ok([x, y, z]),
        _ => Err(PyValueError::new_err(format!(
            "{what} must be a sequence of 1, 2 or 3 integers, not {object}"
        ))),
    }
}

fn stream(stream: &Bound<'_, PyAny>) -> PyResult<Option<Queue>> {
    let py = stream.py();
    if let Ok(queue) = stream.cast::<queues::Queue>() {
        return Ok(Some(queue.get().0.clone()).filter(|queue| !queue.is_default()));
    }
    if !stream.is_truthy()? {
        return Ok(None);
    }
    if stream.hasattr(intern!(py, "__cuda_stream__"))? || stream.hasattr(intern!(py, "synchronize"))? {
        return self::stream(&py.import("treadle._exchange")?.call_method1("as_queue", (stream,))?);
    }
    Err(PyTypeError::new_err(format!(
        "the third part of `[grid, block, stream, shared]` must be a stream or 0, not {} {stream}",
        kind(stream)
    )))
}
