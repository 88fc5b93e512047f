//! The native base of `treadle.Array`: elements in a buffer, which a launch reads with no Python code.
#![expect(unsafe_code, reason = "NumPy's structures and other libraries' addresses are raw")]

use numpy::npyffi::NPY_ARRAY_WRITEABLE;
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyInt, PyList, PyTuple};
use smallvec::SmallVec;
use treadle_front::{ArrayType, Layout};
use treadle_jit::{Placement, Value, layout_of};
use treadle_runtime::{self as runtime, Keep, MemoryKind, Native, Shape, View};

use crate::caller::{keep, with_caller};
use crate::devices::Device;
use crate::dtypes::element;
use crate::queues::Queue;
use crate::values::{Refusal, fields};
use crate::views;
use crate::views::wrap;

/// Where an outline's first element seems to be. No stride reaches zero from here.
const OUTLINE_ADDRESS: usize = 1 << 62;

#[pyclass(frozen, subclass, module = "treadle._native")]
pub(crate) struct Strided {
    pub view: View,
    /// That of the view, unless the memory is the host's because the device has none to share.
    pub device: runtime::Device,
    #[pyo3(get)]
    pub dtype: Py<PyArrayDescr>,
    #[pyo3(get, name = "_is_writable")]
    pub is_writable: bool,
    layout: Layout,
}

#[pymethods]
impl Strided {
    /// The same elements, in an object of a subclass.
    #[new]
    fn like(py: Python<'_>, model: &Self) -> Self {
        model.with(model.view.clone(), model.dtype.bind(py))
    }

    /// `kind` is "device", "pinned" or "shared".
    #[staticmethod]
    fn _allocate(
        device: &Device,
        kind: &str,
        dtype: &Bound<'_, PyArrayDescr>,
        shape: Vec<usize>,
        strides: Vec<isize>,
    ) -> PyResult<Self> {
        let kind = match kind {
            "pinned" => MemoryKind::Pinned,
            "shared" => MemoryKind::Shared,
            _ => MemoryKind::Device,
        };
        let is_lacking = kind != MemoryKind::Device && !device.0.properties().has_shared_memory;
        let place = if is_lacking { runtime::Device::CPU } else { device.0 };
        let view = with_caller(dtype.py(), |caller| {
            View::allocate(place, kind, Shape::new(dtype.itemsize(), &shape, &strides)?, caller)
        })?;
        Ok(Self::new(view, device.0, dtype, true))
    }

    /// Another library's array, which is valid while `owner` lives. `data` is its handle or address, the
    /// offset of its first element, and whether it may be written.
    #[staticmethod]
    fn _adopt(
        device: &Device,
        data: (u64, i64, bool),
        dtype: &Bound<'_, PyArrayDescr>,
        shape: Vec<usize>,
        strides: Vec<isize>,
        owner: Py<PyAny>,
    ) -> PyResult<Self> {
        let (native, offset, is_writable) = data;
        let view = with_caller(dtype.py(), |caller| {
            let shape = Shape::new(dtype.itemsize(), &shape, &strides)?;
            match shape.is_empty() {
                // Its address may be null.
                true => View::allocate(device.0, MemoryKind::Device, shape, caller),
                // SAFETY: the other library vouches for the memory.
                false => unsafe {
                    View::adopt(device.0, Native(native), offset, shape, Some(keep(Some(owner))))
                },
            }
        })?;
        with_caller(dtype.py(), |caller| device.0.keep_pace(view.buffer().bytes(), caller))?;
        Ok(Self::new(view, device.0, dtype, is_writable))
    }

    /// The memory of a NumPy array: ours if it is a view of that, or else the host's, as an array of `device`.
    #[staticmethod]
    fn _around(host: &Bound<'_, PyUntypedArray>, device: &Device) -> PyResult<Self> {
        let owner = || Some(keep(Some(host.clone().into_any().unbind())));
        Self::under(host)?.map_or_else(|| Self::on_host(host, device.0, owner()), Ok)
    }

    /// The elements of a NumPy array that is a view of `_on_host()` or of `_outline()`, if it is one.
    #[staticmethod]
    #[pyo3(name = "_under")]
    pub(crate) fn under(array: &Bound<'_, PyUntypedArray>) -> PyResult<Option<Self>> {
        let Some((root, parent)) = root(array) else { return Ok(None) };
        let (root, is_outline) = (root.get(), parent.dtype().itemsize() == 0);
        let dtype = if is_outline { root.dtype.bind(array.py()).clone() } else { array.dtype() };
        let offset = (fields(array).data.addr().wrapping_sub(fields(&parent).data.addr())) as i64;
        let mut found = root._view(offset, &dtype, array.shape().into(), array.strides().into())?;
        found.is_writable &= is_outline || fields(array).flags & NPY_ARRAY_WRITEABLE != 0;
        Ok(Some(found))
    }

    /// Other elements of the same buffer, of which the first is `offset` bytes after this array's.
    fn _view(
        &self,
        offset: i64,
        dtype: &Bound<'_, PyArrayDescr>,
        shape: Vec<usize>,
        strides: Vec<isize>,
    ) -> PyResult<Self> {
        let view = with_caller(dtype.py(), |_| {
            let shape = Shape::new(dtype.itemsize(), &shape, &strides)?;
            View::new(self.view.buffer().clone(), self.view.offset().saturating_add(offset), shape)
        })?;
        Ok(self.with(view, dtype))
    }

    /// A NumPy array with the same shape and strides, whose elements have no bytes. NumPy can work out its
    /// views with no memory to touch.
    fn _outline<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        static NOTHING: PyOnceLock<Py<PyArrayDescr>> = PyOnceLock::new();
        let py = slf.py();
        let nothing =
            NOTHING.get_or_try_init(py, || PyArrayDescr::new(py, PyList::empty(py)).map(Bound::unbind))?;
        Self::to_numpy(slf, nothing.bind(py), OUTLINE_ADDRESS)
    }

    /// A NumPy array on the same memory, if the host may touch that. It does not wait for the device.
    fn _on_host<'py>(slf: &Bound<'py, Self>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let this = slf.get();
        this.view
            .host_address()
            .map(|address| Self::to_numpy(slf, this.dtype.bind(slf.py()), address))
            .transpose()
    }

    /// For an array of the CPU, the same after a wait.
    fn _on_cpu<'py>(slf: &Bound<'py, Self>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let device = slf.get().device;
        if !device.is_host() {
            return Ok(None);
        }
        with_caller(slf.py(), |caller| device.default_queue()?.wait(caller))?;
        Self::_on_host(slf)
    }

    /// For a dense array of the CPU, NumPy's own copy of that, which is the quickest.
    fn _copy_on_cpu<'py>(
        slf: &Bound<'py, Self>,
        order: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, Some(host)) = (slf.py(), Self::_on_cpu(slf)?) else { return Ok(None) };
        with_caller(py, |_| {
            slf.get().view.copy_out(|| host.call_method1(pyo3::intern!(py, "copy"), (order,)))
        })?
        .map(Some)
    }

    /// Whether an index is Python's integers, one for each axis, and the elements are not records.
    fn _is_number_at(&self, key: &Bound<'_, PyAny>) -> bool {
        let is_whole = match key.cast_exact::<PyTuple>() {
            Ok(all) => {
                all.len() == self.ndim() && all.iter_borrowed().all(|it| it.is_exact_instance_of::<PyInt>())
            }
            Err(_) => self.ndim() == 1 && key.is_exact_instance_of::<PyInt>(),
        };
        is_whole && self.dtype.bind(key.py()).kind() != b'V'
    }

    /// For another library: the vendor's handle of the buffer, the first element's offset, and its bytes.
    fn _export(&self) -> (u64, i64, u64) {
        (self.view.buffer().export().native.0, self.view.offset(), self.view.buffer().bytes())
    }

    /// The device whose memory it is.
    #[getter]
    fn _home(&self) -> Device {
        Device(self.view.device())
    }

    #[getter]
    fn device(&self) -> Device {
        Device(self.device)
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.view.shape().extents())
    }

    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.view.shape().strides())
    }

    fn __len__(&self) -> PyResult<usize> {
        let first = self.view.shape().extents().first();
        first.copied().ok_or_else(|| PyTypeError::new_err("len() of unsized object"))
    }

    #[getter]
    fn ndim(&self) -> usize {
        self.view.shape().extents().len()
    }

    #[getter]
    fn size(&self) -> usize {
        self.view.shape().extents().iter().product()
    }

    fn is_c_contiguous(&self) -> bool {
        self.layout == Layout::C
    }

    fn is_f_contiguous(&self) -> bool {
        self.view.shape().is_dense((0..self.ndim()).rev())
    }
}

impl Strided {
    pub(crate) fn new(
        view: View,
        device: runtime::Device,
        dtype: &Bound<'_, PyArrayDescr>,
        is_writable: bool,
    ) -> Self {
        let layout = layout_of(view.shape());
        Self { view, device, dtype: dtype.clone().unbind(), is_writable, layout }
    }

    fn with(&self, view: View, dtype: &Bound<'_, PyArrayDescr>) -> Self {
        Self::new(view, self.device, dtype, self.is_writable)
    }

    /// The elements that a routine gives, whose buffer is this array's first element.
    pub(crate) fn part(&self, view: &views::View, dtype: &Bound<'_, PyArrayDescr>) -> PyResult<Self> {
        let extents = view.extents.iter().map(|&extent| extent as usize).collect();
        let strides = view.strides.iter().map(|&stride| stride as isize).collect();
        Ok(Self { is_writable: view.ty.writable, ..self._view(view.offset as i64, dtype, extents, strides)? })
    }

    pub(crate) fn is_same(&self, py: Python<'_>, other: &Self) -> bool {
        let key = |it: &Self| (it.view.offset(), it.is_writable);
        key(self) == key(other)
            && self.dtype.bind(py).is_equiv_to(other.dtype.bind(py))
            && self.view.buffer() == other.view.buffer()
            && self.view.shape() == other.view.shape()
    }

    /// With no `owner`, the array must outlive the result.
    pub(crate) fn on_host(
        array: &Bound<'_, PyUntypedArray>,
        device: runtime::Device,
        owner: Option<Keep>,
    ) -> PyResult<Self> {
        let (dtype, address) = (array.dtype(), Native(fields(array).data.expose_provenance() as u64));
        let view = with_caller(array.py(), |_| {
            let shape = Shape::new(dtype.itemsize(), array.shape(), array.strides())?;
            // SAFETY: these are the array's elements, and a read-only one is not written.
            unsafe { View::adopt(runtime::Device::CPU, address, 0, shape, owner) }
        })?;
        Ok(Self::new(view, device, &dtype, fields(array).flags & NPY_ARRAY_WRITEABLE != 0))
    }

    fn to_numpy<'py>(
        slf: &Bound<'py, Self>,
        dtype: &Bound<'py, PyArrayDescr>,
        address: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let shape = slf.get().view.shape();
        let extents: SmallVec<[u64; 4]> = shape.extents().iter().map(|&extent| extent as u64).collect();
        let strides: SmallVec<[u64; 4]> = shape.strides().iter().map(|&stride| stride as u64).collect();
        wrap(
            dtype.clone(),
            address as u64,
            [&extents, &strides],
            slf.get().is_writable,
            slf.clone().into_any(),
        )
    }

    #[inline(always)]
    pub(crate) fn value(&self, py: Python<'_>) -> Result<Value<'_>, Refusal> {
        let (element, shape) = (element("an array of", self.dtype.bind(py))?, self.view.shape());
        Ok(Value::Array {
            ty: ArrayType {
                element,
                rank: self.ndim() as u8,
                layout: self.layout,
                writable: self.is_writable,
            },
            address: self.view.address() as usize,
            extents: shape.extents(),
            strides: shape.strides(),
            placement: Some(Placement { device: self.device, buffer: self.view.buffer() }),
        })
    }
}

/// The elements that `array` is a view of, and the NumPy array that they made.
fn root<'py>(
    array: &Bound<'py, PyUntypedArray>,
) -> Option<(Bound<'py, Strided>, Bound<'py, PyUntypedArray>)> {
    // SAFETY: a base is null or a live object.
    let base = unsafe { Bound::from_borrowed_ptr_or_opt(array.py(), fields(array).base) }?;
    match base.cast::<Strided>() {
        Ok(root) => Some((root.clone(), array.clone())),
        Err(_) => root(base.cast().ok()?),
    }
}

/// Those of an array of ours or of NumPy's, which must outlive them.
fn elements(object: &Bound<'_, PyAny>) -> PyResult<Strided> {
    if let Ok(ours) = object.cast::<Strided>() {
        return Ok(Strided::like(object.py(), ours.get()));
    }
    let array = object.cast()?;
    Strided::under(array)?.map_or_else(|| Strided::on_host(array, runtime::Device::CPU, None), Ok)
}

/// As NumPy's, for its arrays and ours.
#[pyfunction]
pub(crate) fn may_share_memory(one: &Bound<'_, PyAny>, other: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(elements(one)?.view.may_overlap(&elements(other)?.view))
}

/// Copies between two arrays of one shape and dtype, each of which is ours or NumPy's.
///
/// It is done with memory that the host can touch when it returns, unless that is a device's and a queue
/// is given.
#[pyfunction]
pub(crate) fn copy(to: &Bound<'_, PyAny>, source: &Bound<'_, PyAny>, queue: Option<&Queue>) -> PyResult<()> {
    let py = to.py();
    let (is_read, to, source) = (!to.is_instance_of::<Strided>(), elements(to)?, elements(source)?);
    if !to.is_writable {
        return Err(PyValueError::new_err("the destination is read-only"));
    }
    let homes = [to.view.device(), source.view.device()];
    let device = homes.into_iter().find(|home| !home.is_host()).unwrap_or(source.device);
    let given = queue.map(|queue| queue.0.clone()).filter(|queue| queue.device() == device);
    let is_pinned =
        [&to.view, &source.view].iter().any(|it| !it.device().is_host() && it.host_address().is_some());
    // A copy out of the host's own memory is no wait, but a read must raise an earlier launch's fault.
    let must_wait = (is_pinned && given.is_none()) || (is_read && homes[1].is_host());
    with_caller(py, |caller| {
        let queue = given.map_or_else(|| device.current_queue(), Ok)?;
        queue.copy(&to.view, &source.view, caller)?;
        if must_wait { queue.wait(caller) } else { Ok(()) }
    })
}
