//! Python objects as the values that kernels take.

use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NPY_TYPES};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyString, PyTuple, PyType};
use smallvec::SmallVec;
use treadle_front::{ArrayType, Layout, Number};
use treadle_ir::{Constant, Scalar};
use treadle_jit::{Arguments, Value};

use crate::function::Function;

/// Why an object cannot enter a kernel, in words that follow "it is".
pub(crate) struct Refusal(pub String);

impl From<PyErr> for Refusal {
    fn from(error: PyErr) -> Self {
        Self(format!("unreadable ({error})"))
    }
}

/// The arguments of a call, and the objects among them that no caller's frame may be keeping alive.
#[derive(Default)]
pub(crate) struct Call<'py> {
    pub arguments: Arguments,
    pub held: SmallVec<[Bound<'py, PyAny>; 4]>,
}

impl<'py> Call<'py> {
    #[inline]
    pub(crate) fn push(&mut self, object: &Bound<'py, PyAny>) -> Result<(), Refusal> {
        // Most arguments are plain arrays, and this route is about twice as quick for them.
        match object.cast_exact::<PyUntypedArray>() {
            Ok(object) => array(object).map(|value| self.arguments.push(&value)),
            Err(_) => self.push_nested(object, 0),
        }
    }

    fn push_nested(&mut self, object: &Bound<'py, PyAny>, depth: u32) -> Result<(), Refusal> {
        let value = value(object)?.ok_or_else(|| foreign(object))?;
        self.arguments.push(&value);
        match value {
            Value::Function(_) => self.held.push(object.clone()),
            Value::Tuple(_) => {
                for item in items(object, depth)? {
                    let inside = |Refusal(what)| Refusal(format!("a tuple that holds {what}"));
                    self.push_nested(&item, depth + 1)
                        .map_err(|why| if depth == 0 { inside(why) } else { why })?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// The items of a tuple that lies inside `depth` others.
pub(crate) fn items<'py>(
    tuple: &Bound<'py, PyAny>,
    depth: u32,
) -> Result<impl Iterator<Item = Bound<'py, PyAny>> + use<'py>, Refusal> {
    // Every stage of the compiler recurses over tuples, on the caller's stack.
    const MAX_DEPTH: u32 = 32;
    if depth >= MAX_DEPTH {
        return Err(Refusal(format!("tuples nested more than {MAX_DEPTH} deep")));
    }
    Ok(tuple.cast::<PyTuple>().map_err(PyErr::from)?.iter())
}

/// `None` for an object that is no kind of value: a module, a list.
#[inline]
pub(crate) fn value<'a>(object: &'a Bound<'_, PyAny>) -> Result<Option<Value<'a>>, Refusal> {
    if let Ok(float) = object.cast_exact::<PyFloat>() {
        Ok(Some(Value::Real(Constant::float(Scalar::F64, float.value()))))
    } else if object.is_exact_instance_of::<PyInt>() {
        integer(object).map(Some)
    } else if let Ok(object) = object.cast::<PyUntypedArray>() {
        array(object).map(Some)
    } else {
        rarer_value(object)
    }
}

fn rarer_value<'a>(object: &'a Bound<'_, PyAny>) -> Result<Option<Value<'a>>, Refusal> {
    static NUMPY_SCALAR: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static NUMBER_TYPE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = object.py();
    let numpy_scalar = NUMPY_SCALAR.import(py, "numpy", "generic")?;
    let class = object.get_type();

    Ok(Some(if object.is_none() {
        Value::None
    } else if let Ok(boolean) = object.cast::<PyBool>() {
        Value::Real(Constant::bool(boolean.is_true()))
    } else if let Ok(tuple) = object.cast::<PyTuple>() {
        Value::Tuple(tuple.len())
    } else if let Ok(text) = object.cast::<PyString>() {
        Value::Str(text.to_str()?)
    } else if class.is_subclass(numpy_scalar)? {
        let dtype = object.getattr(intern!(py, "dtype"))?.cast_into().map_err(PyErr::from)?;
        scalar(object, element(&dtype).ok_or_else(|| unsupported("a scalar of", &dtype))?)?
    } else if object.is_instance_of::<PyInt>() {
        integer(object)?
    } else if object.is_instance_of::<PyFloat>() {
        scalar(object, Number::Real(Scalar::F64))?
    } else if object.is_instance_of::<PyComplex>() {
        scalar(object, Number::Complex(Scalar::F64))?
    } else if object.is_instance_of::<Function>() {
        Value::Function(object.as_ptr().addr())
    } else if let Ok(dtype) = object.cast::<PyArrayDescr>() {
        Value::DType(element(dtype).ok_or_else(|| unsupported("the", dtype))?)
    } else if class.is_subclass(NUMBER_TYPE.import(py, "treadle.types", "_Scalar")?)? {
        return Ok(Number::from_name(object.str()?.to_str()?).map(Value::NumberClass));
    } else if object.cast::<PyType>().is_ok_and(|class| class.is_subclass(numpy_scalar).unwrap_or(false)) {
        // NumPy 1 would make a dtype of an abstract class such as `np.floating`, too.
        let dtype = PyArrayDescr::new(py, object).ok().filter(|dtype| dtype.typeobj().is(object));
        return Ok(dtype.and_then(|dtype| element(&dtype)).map(Value::NumberClass));
    } else {
        return Ok(None);
    }))
}

/// An int64, or a uint64 if it is too large for that.
#[inline]
fn integer(object: &Bound<'_, PyAny>) -> Result<Value<'static>, Refusal> {
    if let Ok(value) = object.extract::<i64>() {
        Ok(Value::Real(Constant::from_bits(Scalar::I64, value as u64)))
    } else if let Ok(value) = object.extract::<u64>() {
        Ok(Value::Real(Constant::from_bits(Scalar::U64, value)))
    } else {
        Err(Refusal("an integer that does not fit in 64 bits".to_owned()))
    }
}

fn scalar(object: &Bound<'_, PyAny>, number: Number) -> PyResult<Value<'static>> {
    let py = object.py();
    Ok(match number {
        Number::Real(Scalar::Bool) => Value::Real(Constant::bool(object.is_truthy()?)),
        Number::Real(ty) if ty.is_float() => Value::Real(Constant::float(ty, object.extract()?)),
        Number::Real(ty) if ty.is_signed() => Value::Real(Constant::int(ty, object.extract::<i64>()?.into())),
        Number::Real(ty) => Value::Real(Constant::from_bits(ty, object.extract()?)),
        Number::Half => Value::Real(Constant::float(Scalar::F32, object.extract()?)),
        Number::Complex(ty) => {
            let part = |name| PyResult::Ok(Constant::float(ty, object.getattr(name)?.extract()?));
            Value::Complex(part(intern!(py, "real"))?, part(intern!(py, "imag"))?)
        }
    })
}

#[inline(always)]
fn array<'a>(array: &'a Bound<'_, PyUntypedArray>) -> Result<Value<'a>, Refusal> {
    if !array.is_exact_instance_of::<PyUntypedArray>() && is_masked(array)? {
        return Err(Refusal(
            "a masked array, whose mask a kernel would not see; pass its `.data`".to_owned(),
        ));
    }
    let dtype = array.dtype();
    let element = element(&dtype).ok_or_else(|| unsupported("an array of", &dtype))?;
    let layout = match () {
        () if array.is_c_contiguous() => Layout::C,
        () if array.is_fortran_contiguous() => Layout::Fortran,
        () => Layout::Any,
    };
    #[expect(unsafe_code, reason = "the numpy crate has no safe way to these two fields")]
    // SAFETY: the pointer is that of a live array, and the interpreter is attached.
    let fields = unsafe { &*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr()) };
    let writable = fields.flags & NPY_ARRAY_WRITEABLE != 0;
    Ok(Value::Array {
        ty: ArrayType { element: element.into(), rank: array.ndim() as u8, layout, writable },
        address: fields.data.expose_provenance(),
        extents: array.shape(),
        strides: array.strides(),
    })
}

/// Tells by name, since importing `numpy.ma` takes longer than compiling a kernel.
fn is_masked(array: &Bound<'_, PyUntypedArray>) -> PyResult<bool> {
    for class in array.get_type().mro() {
        if class.cast::<PyType>()?.name()? == "MaskedArray" {
            return Ok(true);
        }
    }
    Ok(false)
}

#[inline(always)]
fn element(dtype: &Bound<'_, PyArrayDescr>) -> Option<Number> {
    if dtype.num() > NPY_TYPES::NPY_CDOUBLE as _
        || dtype.num() < 0
        || dtype.is_native_byteorder() == Some(false)
    {
        return None;
    }
    Some(match (dtype.kind(), dtype.itemsize()) {
        (b'b', _) => Number::Real(Scalar::Bool),
        (kind @ (b'i' | b'u'), bytes) => Number::Real(Scalar::int(8 * bytes as u32, kind == b'i')),
        (b'f', 4) => Number::Real(Scalar::F32),
        (b'f', 8) => Number::Real(Scalar::F64),
        (b'c', 8) => Number::Complex(Scalar::F32),
        (b'c', 16) => Number::Complex(Scalar::F64),
        _ => return None,
    })
}

#[cold]
fn unsupported(what: &str, dtype: &Bound<'_, PyArrayDescr>) -> Refusal {
    Refusal(match dtype.is_native_byteorder() {
        Some(false) => format!("{what} dtype {dtype}, which is byte-swapped; convert it with `astype`"),
        _ => format!("{what} dtype {dtype}, which kernels do not support"),
    })
}

#[cold]
fn foreign(object: &Bound<'_, PyAny>) -> Refusal {
    let class = object.get_type().name().map_or_else(|_| "unknown".to_owned(), |name| name.to_string());
    Refusal(match class.as_str() {
        "list" => "a list; pass a NumPy array or a tuple".to_owned(),
        "function" => "a Python function; decorate it with `treadle.device_func`".to_owned(),
        _ => format!("of type `{class}`, which kernels do not take"),
    })
}
