//! DLPack's capsules, for memory that NumPy cannot speak for.

use dlpark::ffi::{
    DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned,
};
use dlpark::metadata::Dynamic;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;

use crate::dtypes::number;
use crate::strided::Strided;

/// NumPy's kinds of number.
const KINDS: [(u8, DLDataTypeCode); 5] = [
    (b'b', DLDataTypeCode::BOOL),
    (b'i', DLDataTypeCode::INT),
    (b'u', DLDataTypeCode::UINT),
    (b'f', DLDataTypeCode::FLOAT),
    (b'c', DLDataTypeCode::COMPLEX),
];

fn refuse(reason: impl ToString) -> PyErr {
    PyBufferError::new_err(reason.to_string())
}

/// A capsule for an array whose memory DLPack calls `device_type`.
#[pyfunction]
pub(crate) fn to_capsule<'py>(
    array: &Bound<'py, Strided>,
    device_type: u32,
    is_versioned: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, device_type) = (array.py(), DLDeviceType(device_type));
    if is_versioned {
        return describe::<DLManagedTensorVersioned>(array, device_type)?.into_bound_py_any(py);
    }
    if !array.get().is_writable {
        return Err(refuse("this array is read-only, which DLPack can say only from version 1.0"));
    }
    describe::<DLManagedTensor>(array, device_type)?.into_bound_py_any(py)
}

fn describe<M: ManagedTensorBase>(
    array: &Bound<'_, Strided>,
    device_type: DLDeviceType,
) -> PyResult<Managed<M>> {
    let Strided { view, dtype, is_writable, .. } = array.get();
    let (dtype, shape) = (dtype.bind(array.py()), view.shape());
    let code = number(dtype).and_then(|_| KINDS.into_iter().find(|&(kind, _)| kind == dtype.kind()));
    let (_, code) = code.ok_or_else(|| refuse(format!("DLPack has no dtype {dtype}")))?;
    let item = shape.item_bytes() as isize;
    if shape.extents().iter().zip(shape.strides()).any(|(&extent, stride)| extent > 1 && stride % item != 0) {
        return Err(refuse("DLPack needs strides that are whole numbers of elements"));
    }
    let strides: Vec<_> = shape.strides().iter().map(|stride| stride / item).collect();
    let mut tensor = (Dynamic::new(shape.extents(), strides).initialize_as::<M>(Box::new(view.clone())))
        .map_err(refuse)?;
    // Consumers of addresses expect no offset, while OpenCL's handle needs one.
    let native = view.buffer().export().native.0;
    let (data, offset) = match device_type {
        DLDeviceType::OPENCL => (native, view.offset() as u64),
        _ => (view.address(), 0),
    };
    let flags = if *is_writable { DlpackFlags::empty() } else { DlpackFlags::READ_ONLY };
    tensor
        .set_data(std::ptr::with_exposed_provenance_mut(data as usize))
        .set_byte_offset(offset)
        .set_device(DLDevice { device_type, device_id: view.device().number() as i32 })
        .set_dtype(DLDataType { code, bits: 8 * item as u8, lanes: 1 })
        .set_flags(flags)
        .map_err(refuse)?;
    #[expect(unsafe_code, reason = "the tensor holds a raw address")]
    // SAFETY: the tensor describes the view, which it keeps alive.
    Ok(unsafe { tensor.finish() })
}

/// What a capsule described. Its memory is valid while this lives.
#[pyclass(frozen, module = "treadle._native")]
pub(crate) struct Tensor {
    /// The handle or address, the first element's offset, and whether it may be written.
    #[pyo3(get)]
    data: (usize, u64, bool),
    #[pyo3(get)]
    dtype: Py<PyArrayDescr>,
    #[pyo3(get)]
    shape: Vec<i64>,
    /// In bytes.
    #[pyo3(get)]
    strides: Vec<i64>,
    _deleter: dlpark::AllocationDeleter,
}

#[pymethods]
impl Tensor {
    #[new]
    fn new(capsule: &Bound<'_, PyAny>) -> PyResult<Self> {
        let imported = dlpark::python::from_dlpack(capsule.as_borrowed(), None, None)?;
        let tensor = imported.validate().map_err(refuse)?;
        let DLDataType { code, bits, lanes } = tensor.dtype();
        let kind = KINDS.into_iter().find(|&(_, known)| known == code && lanes == 1 && bits % 8 == 0);
        let dtype = kind.and_then(|(kind, _)| {
            PyArrayDescr::new(capsule.py(), format!("{}{}", kind as char, bits / 8)).ok()
        });
        let dtype = dtype.filter(|dtype| number(dtype).is_some()).ok_or_else(|| {
            refuse(format!("Treadle has no dtype for DLPack's code {} with {lanes} x {bits} bits", code.0))
        })?;
        let strides = tensor.strides_or_compact().map_err(refuse)?;
        let is_writable = !imported.flags().contains(DlpackFlags::READ_ONLY);
        Ok(Self {
            data: (tensor.data_ptr().expose_provenance(), tensor.byte_offset(), is_writable),
            dtype: dtype.unbind(),
            shape: tensor.shape().into(),
            strides: strides.iter().map(|stride| stride.saturating_mul(i64::from(bits / 8))).collect(),
            _deleter: imported.into_deleter(),
        })
    }
}
