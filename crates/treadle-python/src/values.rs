//! Python objects as the values that kernels take.

use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyModule, PyString, PyTuple, PyType};
use smallvec::SmallVec;
use treadle_front::limits::{TUPLE_DEPTH, TUPLE_ITEMS};
use treadle_front::{ArrayType, Element, Layout, Number};
use treadle_ir::{Constant, Scalar};
use treadle_jit::{Arguments, Error, Value};

use crate::dtypes::{as_dtype, element, number};
use crate::errors::{DeviceError, Pending, dismiss, text_of};
use crate::function::Function;
use crate::groups::LocalAccessor;
use crate::lists::Copies;
use crate::names::has_class_named;
use crate::results::number_dtype;
use crate::strided::Strided;

/// Every stage of the compiler recurses over tuples and records, on the caller's stack.
pub(crate) const MAX_DEPTH: u32 = TUPLE_DEPTH as u32;

/// Why an object cannot enter a kernel, in words that follow "it is".
pub(crate) struct Refusal(pub String);

impl From<PyErr> for Refusal {
    fn from(error: PyErr) -> Self {
        let refusal = Self(format!("unreadable ({error})"));
        dismiss(error);
        refusal
    }
}

/// The arguments of a call, which its caller keeps alive.
pub(crate) type Objects<'a, 'py> = &'a [Borrowed<'a, 'py, PyAny>];

#[inline(always)]
pub(crate) fn borrow_items<'a, 'py>(
    tuple: &'a Bound<'py, PyTuple>,
) -> SmallVec<[Borrowed<'a, 'py, PyAny>; 16]> {
    let mut items = SmallVec::new();
    tuple.iter_borrowed().for_each(|item| items.push(item));
    items
}

/// The arguments of a call, and the objects among them that no caller's frame may be keeping alive.
#[derive(Default)]
pub(crate) struct Call<'py> {
    pub arguments: Arguments,
    pub held: SmallVec<[Bound<'py, PyAny>; 4]>,
    /// Whether it takes lists, sets and bytes.
    pub takes_collections: bool,
    pub copies: Option<Box<Copies<'py>>>,
    /// What was raised through no fault of an argument's: by a device, or for lack of memory.
    pub blameless: Option<Box<PyErr>>,
}

impl<'py> Call<'py> {
    #[inline(always)]
    pub(crate) fn push(&mut self, object: &Bound<'py, PyAny>) -> Result<(), Refusal> {
        self.push_at(object, 0)
    }

    /// Whether it has nothing to drop.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        let holds_nothing = self.held.is_empty() && self.copies.is_none() && self.blameless.is_none();
        holds_nothing && self.arguments.is_plain()
    }

    /// What to raise when an argument has been refused with `error`.
    #[cold]
    pub(crate) fn blame(&mut self, error: Error, pending: &Pending) -> Error {
        self.blameless.take().map_or(error, |exception| pending.hold(*exception))
    }

    /// Most arguments are plain arrays and numbers, and this route is about twice as quick for them.
    #[inline(always)]
    pub(crate) fn push_at(&mut self, object: &Bound<'py, PyAny>, depth: u32) -> Result<(), Refusal> {
        if let Some(array) = as_plain_array(object) {
            let (ty, address) = type_and_address(array, element("an array of", &array.dtype())?);
            self.arguments.push_array(ty, address, array.shape(), array.strides(), None);
        } else if let Ok(float) = object.cast_exact::<PyFloat>() {
            self.arguments.push_real(Scalar::F64, float.value().to_bits());
        } else if object.is_exact_instance_of::<PyInt>()
            && let Ok(value) = object.extract::<i64>()
        {
            self.arguments.push_real(Scalar::I64, value as u64);
        } else if let Ok(ours) = object.cast::<Strided>() {
            self.arguments.push(&ours.get().value(object.py())?);
        } else if let Some(value) = common_value(object) {
            self.arguments.push(&value);
        } else if object.is_exact_instance_of::<PyTuple>() {
            return self.push_tuple(object, depth);
        } else {
            return self.push_nested(object, depth);
        }
        Ok(())
    }

    fn push_inner(&mut self, inner: Bound<'py, PyAny>, depth: u32) -> Result<(), Refusal> {
        self.push_at(&inner, depth)?;
        self.held.push(inner);
        Ok(())
    }

    fn push_nested(&mut self, object: &Bound<'py, PyAny>, depth: u32) -> Result<(), Refusal> {
        // A function takes a mapped array as the NumPy array that it is.
        let is_whole = self.takes_collections && object.is_instance_of::<PyUntypedArray>();
        if let Some(inner) = if is_whole { None } else { inner_array(object)? } {
            return self.push_inner(inner, depth);
        }
        if let Some(bytes) = self.bytes_of(object)? {
            return self.push_inner(bytes.into_any(), depth);
        }
        let Some(value) = value(object)? else {
            if self.push_collection(object, depth)? {
                return Ok(());
            }
            let py = object.py();
            let inner = exchanged(object).inspect_err(|error| {
                self.blameless = error.is_instance_of::<DeviceError>(py).then(|| error.clone_ref(py).into());
            });
            return self.push_inner(inner?.ok_or_else(|| foreign(object))?, depth);
        };
        self.arguments.push(&value);
        match value {
            Value::Function(_) => self.held.push(object.clone()),
            Value::Member(_) => {
                self.held.push(object.get_type().into_any());
                self.push_nested(&member_value(object)?, depth)?;
            }
            Value::NamedTuple { .. } => {
                self.held.push(object.get_type().into_any());
                self.push_items(object, depth)?;
            }
            Value::Tuple(_) => self.push_items(object, depth)?,
            _ => {}
        }
        Ok(())
    }

    fn push_tuple(&mut self, tuple: &Bound<'py, PyAny>, depth: u32) -> Result<(), Refusal> {
        self.arguments.push(&Value::Tuple(tuple.len()?));
        self.push_items(tuple, depth)
    }

    fn push_items(&mut self, tuple: &Bound<'py, PyAny>, depth: u32) -> Result<(), Refusal> {
        let inside = |Refusal(what)| Refusal(format!("a tuple that holds {what}"));
        items(tuple, depth)?.try_for_each(|item| {
            self.push_at(&item, depth + 1).map_err(|why| if depth == 0 { inside(why) } else { why })
        })
    }
}

/// The other values that calls often take, and that their exact class tells.
fn common_value<'a>(object: &'a Bound<'_, PyAny>) -> Option<Value<'a>> {
    if object.is_none() {
        Some(Value::None)
    } else if let Ok(boolean) = object.cast_exact::<PyBool>() {
        Some(Value::Real(Constant::bool(boolean.is_true())))
    } else if let Ok(local) = object.cast_exact::<LocalAccessor>() {
        Some(Value::Local(&local.get().accessor))
    } else {
        scalar(object, number_of_class(object)?).ok()
    }
}

/// The type of one of NumPy's own real scalars.
fn number_of_class(object: &Bound<'_, PyAny>) -> Option<Number> {
    use Scalar::*;
    const SCALARS: [Scalar; 11] = [F64, F32, I64, I32, Bool, U8, U32, U64, I16, U16, I8];
    static CLASSES: PyOnceLock<Vec<Py<PyType>>> = PyOnceLock::new();
    let class = |&scalar| PyResult::Ok(number_dtype(object.py(), Number::Real(scalar))?.typeobj().unbind());
    let classes = CLASSES.get_or_try_init(object.py(), || SCALARS.iter().map(class).collect()).ok()?;
    let position = classes.iter().position(|class| class.as_ptr() == object.get_type_ptr().cast())?;
    Some(Number::Real(SCALARS[position]))
}

/// The array that holds one record, or the device's view of a mapped or managed array.
#[inline]
fn inner_array<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    static RECORD: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static AS_RECORD: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if is_plain(object) {
        return Ok(None);
    }
    let py = object.py();
    if let Ok(array) = object.cast::<PyUntypedArray>() {
        let ours = Strided::under(array)?.filter(|ours| !ours.view.device().is_host());
        let ours = ours.filter(|_| has_class_named(array, "MappedNDArray"));
        return ours.map(|ours| Ok(Bound::new(py, ours)?.into_any())).transpose();
    }
    // The class is known by its name, since `numpy.random` is slow to import.
    if object.get_type().name()? == "Generator" && object.hasattr(intern!(py, "bit_generator"))? {
        return AS_RECORD.import(py, "treadle._generators", "as_record")?.call1((object,)).map(Some);
    }
    let is_record = object.get_type().is_subclass(RECORD.import(py, "numpy", "void")?)?;
    is_record.then(|| AS_ARRAY.import(py, "numpy", "asarray")?.call1((object,))).transpose()
}

#[inline]
pub(crate) fn is_plain(object: &Bound<'_, PyAny>) -> bool {
    object.is_exact_instance_of::<PyInt>()
        || object.is_exact_instance_of::<PyFloat>()
        || object.is_exact_instance_of::<PyUntypedArray>()
        || object.is_instance_of::<Strided>()
}

/// Our view of another library's array, if `object` is one.
fn exchanged<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    static SHARE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = object.py();
    let is_array = !object.is_instance_of::<PyType>()
        && !object.is_instance_of::<PyModule>()
        && (object.get_type().hasattr(intern!(py, "__dlpack__"))?
            || object.hasattr(intern!(py, "__cuda_array_interface__"))?);
    is_array.then(|| SHARE.import(py, "treadle._exchange", "share")?.call1((object,))).transpose()
}

/// What to ask for the [`value`] of `object`: the array that stands for it, or itself.
#[inline]
pub(crate) fn unwrap(object: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    if is_plain(&object) {
        return Ok(object);
    }
    let inner = match inner_array(&object)? {
        None if matches!(value(&object), Ok(None)) => exchanged(&object)?,
        inner => inner,
    };
    Ok(inner.unwrap_or(object))
}

/// The names of the fields, if `class` is that of a namedtuple or of its like, such as `sys.float_info`.
pub(crate) fn field_names<'py>(class: &Bound<'py, PyType>) -> PyResult<Option<Bound<'py, PyTuple>>> {
    if class.is(class.py().get_type::<PyTuple>()) || !class.is_subclass_of::<PyTuple>()? {
        return Ok(None);
    }
    let names = class
        .getattr_opt(intern!(class.py(), "__match_args__"))?
        .and_then(|it| it.cast_into::<PyTuple>().ok());
    Ok(names.filter(|names| names.iter_borrowed().all(|name| name.is_instance_of::<PyString>())))
}

pub(crate) fn is_enum(class: &Bound<'_, PyType>) -> PyResult<bool> {
    static METACLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    class.get_type().is_subclass(METACLASS.import(class.py(), "enum", "EnumType")?)
}

/// The number or the string that a member of an enum stands for.
pub(crate) fn member_value<'py>(member: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>, Refusal> {
    let content = member.getattr(intern!(member.py(), "_value_"))?;
    match value(&content)? {
        Some(Value::Real(_) | Value::Complex(..) | Value::Str(_)) => Ok(content),
        _ => Err(Refusal("a member of an enum whose value is neither a number nor a string".to_owned())),
    }
}

/// The items of a tuple that lies inside `depth` others.
pub(crate) fn items<'py>(
    tuple: &Bound<'py, PyAny>,
    depth: u32,
) -> Result<impl Iterator<Item = Bound<'py, PyAny>> + use<'py>, Refusal> {
    if depth >= MAX_DEPTH {
        return Err(Refusal(format!("tuples nested more than {MAX_DEPTH} deep")));
    }
    let tuple = tuple.cast::<PyTuple>().map_err(PyErr::from)?;
    if room_after(tuple, TUPLE_ITEMS, MAX_DEPTH).is_none() {
        return Err(Refusal(format!("a tuple of more than {TUPLE_ITEMS} items, with those of its tuples")));
    }
    Ok(tuple.iter())
}

/// A tuple that holds another twice may be small in Python, and yet have no end of items.
fn room_after(tuple: &Bound<'_, PyTuple>, room: usize, levels: u32) -> Option<usize> {
    tuple.iter_borrowed().try_fold(room.checked_sub(tuple.len())?, |room, item| match item.cast() {
        Ok(inner) if levels > 0 => room_after(&inner, room, levels - 1),
        _ => Some(room),
    })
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
    } else if let Ok(ours) = object.cast::<Strided>() {
        ours.get().value(object.py()).map(Some)
    } else {
        rarer_value(object)
    }
}

fn rarer_value<'a>(object: &'a Bound<'_, PyAny>) -> Result<Option<Value<'a>>, Refusal> {
    static NUMPY_SCALAR: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static ELEMENT_TYPE: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = object.py();
    let numpy_scalar = NUMPY_SCALAR.import(py, "numpy", "generic")?;
    let class = object.get_type();

    Ok(Some(if let Some(value) = common_value(object) {
        value
    } else if is_enum(&class)? {
        Value::Member(class.as_ptr().addr())
    } else if let Ok(tuple) = object.cast::<PyTuple>() {
        match field_names(&class)? {
            Some(names) if names.len() == tuple.len() => {
                Value::NamedTuple { class: class.as_ptr().addr(), length: tuple.len() }
            }
            _ => Value::Tuple(tuple.len()),
        }
    } else if let Ok(text) = object.cast::<PyString>() {
        Value::Str(text.to_str()?)
    } else if class.is_subclass(numpy_scalar)? {
        let dtype = object.getattr(intern!(py, "dtype"))?.cast_into().map_err(PyErr::from)?;
        let Some(number) = element("a scalar of", &dtype)?.number() else { return Ok(None) };
        scalar(object, number)?
    } else if object.is_instance_of::<PyInt>() {
        integer(object)?
    } else if object.is_instance_of::<PyFloat>() {
        scalar(object, Number::Real(Scalar::F64))?
    } else if object.is_instance_of::<PyComplex>() {
        scalar(object, Number::Complex(Scalar::F64))?
    } else if object.is_instance_of::<Function>() {
        Value::Function(object.as_ptr().addr())
    } else if let Ok(dtype) = object.cast::<PyArrayDescr>() {
        Value::DType(element("the", dtype)?)
    } else if class.is_subclass(ELEMENT_TYPE.import(py, "treadle.types", "_Element")?)? {
        let element = element("the type of", &as_dtype(object)?)?;
        element.number().map_or(Value::DType(element), Value::NumberClass)
    } else if object.cast::<PyType>().is_ok_and(|class| class.is_subclass(numpy_scalar).unwrap_or(false)) {
        // NumPy 1 would make a dtype of an abstract class such as `np.floating`, too.
        let dtype = PyArrayDescr::new(py, object).ok().filter(|dtype| dtype.typeobj().is(object));
        return Ok(dtype.and_then(|dtype| number(&dtype)).map(Value::NumberClass));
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
        Number::Half => Value::Half(object.call_method1(intern!(py, "view"), ("u2",))?.extract()?),
        Number::Complex(ty) => {
            let part = |name| PyResult::Ok(Constant::float(ty, object.getattr(name)?.extract()?));
            Value::Complex(part(intern!(py, "real"))?, part(intern!(py, "imag"))?)
        }
    })
}

/// The numpy crate finds the class again for each cast.
#[inline(always)]
#[expect(unsafe_code, reason = "the class is compared by hand")]
pub(crate) fn as_plain_array<'a, 'py>(
    object: &'a Bound<'py, PyAny>,
) -> Option<&'a Bound<'py, PyUntypedArray>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let class = CLASS.get_or_init(object.py(), || object.py().get_type::<PyUntypedArray>().unbind());
    // SAFETY: the object is of that class.
    (object.get_type_ptr().cast() == class.as_ptr()).then(|| unsafe { object.cast_unchecked() })
}

fn array<'a>(array: &'a Bound<'_, PyUntypedArray>) -> Result<Value<'a>, Refusal> {
    if !array.is_exact_instance_of::<PyUntypedArray>() && has_class_named(array, "MaskedArray") {
        return Err(Refusal(
            "a masked array, whose mask a kernel would not see; pass its `.data`".to_owned(),
        ));
    }
    plain_array(array)
}

#[inline(always)]
pub(crate) fn plain_array<'a>(array: &'a Bound<'_, PyUntypedArray>) -> Result<Value<'a>, Refusal> {
    let (ty, address) = type_and_address(array, element("an array of", &array.dtype())?);
    Ok(Value::Array { ty, address, extents: array.shape(), strides: array.strides(), placement: None })
}

#[inline(always)]
fn type_and_address(array: &Bound<'_, PyUntypedArray>, element: Element) -> (ArrayType, usize) {
    let layout = match () {
        () if array.is_c_contiguous() => Layout::C,
        () if array.is_fortran_contiguous() => Layout::Fortran,
        () => Layout::Any,
    };
    let fields = fields(array);
    let writable = fields.flags & NPY_ARRAY_WRITEABLE != 0;
    (ArrayType { element, rank: array.ndim() as u8, layout, writable }, fields.data.expose_provenance())
}

#[inline(always)]
#[expect(unsafe_code, reason = "the numpy crate has no safe way to some of them")]
pub(crate) fn fields<'a>(array: &'a Bound<'_, PyUntypedArray>) -> &'a npyffi::PyArrayObject_fields {
    // SAFETY: the pointer is that of a live array, and the interpreter is attached.
    unsafe { &*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr()) }
}

#[cold]
fn foreign(object: &Bound<'_, PyAny>) -> Refusal {
    let class = object.get_type().name().map_or_else(|_| "unknown".to_owned(), |name| text_of(&name));
    Refusal(match class.as_str() {
        "list" => "a list; pass a NumPy array or a tuple".to_owned(),
        "dict" => "a dictionary (`dict`), which compiled code does not support".to_owned(),
        "function" => {
            "a Python function; decorate it with `treadle.njit` or `treadle.device_func`".to_owned()
        }
        _ => format!("of type `{class}`, which compiled code does not take"),
    })
}
