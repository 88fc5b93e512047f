//! The words that a routine gives, as Python objects.

use std::ptr;

use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyTuple};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treadle_front::{ArrayType, Element, Layout, Number, Type};
use treadle_ir::{Constant, Scalar};
use treadle_jit::Value;
use treadle_runtime::{Block, Heap};

use crate::bindings::Bindings;
use crate::dtypes::as_dtype;
use crate::errors::TypingError;
use crate::types::to_python;
use crate::values::value;

/// The `base` of an array that compiled code allocated.
#[pyclass(frozen, module = "treadle._native")]
struct Memory {
    _block: Block,
}

pub(crate) struct Reader<'a, 'py> {
    py: Python<'py>,
    /// With `held`, they have every array that the call was given.
    args: &'a Bound<'py, PyTuple>,
    held: &'a [Bound<'py, PyAny>],
    bindings: &'a Bindings,
    heap: Heap,
    /// The heap's blocks by address, once an array needs one.
    blocks: FxHashMap<u64, Block>,
    /// Those that have been given to Python.
    owners: FxHashMap<u64, Bound<'py, PyAny>>,
}

/// An array's type and words.
struct View<'w> {
    ty: ArrayType,
    buffer: u64,
    offset: u64,
    extents: &'w [u64],
    strides: &'w [u64],
}

impl<'a, 'py> Reader<'a, 'py> {
    #[inline]
    pub(crate) fn new(
        args: &'a Bound<'py, PyTuple>,
        held: &'a [Bound<'py, PyAny>],
        bindings: &'a Bindings,
        heap: Heap,
    ) -> Self {
        Self {
            py: args.py(),
            args,
            held,
            bindings,
            heap,
            blocks: FxHashMap::default(),
            owners: FxHashMap::default(),
        }
    }

    /// Takes a value from the start of `words`.
    pub(crate) fn read(&mut self, ty: &Type, words: &mut &[u64]) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        let mut take = |count| words.split_off(..count).expect("the words are those of the type");
        match ty {
            Type::None => Ok(py.None().into_bound(py)),
            Type::Number(ty) => number(py, *ty, take(ty.width())),
            Type::Array(ty) => {
                let (start, rank) = (take(2), ty.rank.into());
                self.array(&View {
                    ty: *ty,
                    buffer: start[0],
                    offset: start[1],
                    extents: take(rank),
                    strides: take(rank),
                })
            }
            Type::Optional(ty) => {
                let (is_present, mut content) =
                    (Constant::from_bits(Scalar::Bool, take(1)[0]), take(ty.parts().len()));
                self.read(if is_present.bits() != 0 { ty } else { &Type::None }, &mut content)
            }
            Type::Tuple(items) => self.tuple(items.iter(), words).map(Bound::into_any),
            Type::NamedTuple { class, fields, .. } => {
                let items = self.tuple(fields.iter().map(|(_, ty)| ty), words)?;
                self.bindings.object(py, *class).call_method1("_make", (items,))
            }
            Type::Str(text) => (**text).into_bound_py_any(py),
            Type::Function(handle) => Ok(self.bindings.object(py, *handle).clone()),
            Type::DType(element) => self.dtype(*element).map(Bound::into_any),
            Type::NumberClass(number) => Ok(self.dtype((*number).into())?.typeobj().into_any()),
            _ => unreachable!("the front end lets no routine return {ty}"),
        }
    }

    fn tuple<'t>(
        &mut self,
        items: impl Iterator<Item = &'t Type>,
        words: &mut &[u64],
    ) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(self.py, items.map(|ty| self.read(ty, words)).collect::<PyResult<SmallVec<[_; 8]>>>()?)
    }

    fn array(&mut self, view: &View) -> PyResult<Bound<'py, PyAny>> {
        let blocks = std::mem::take(&mut self.heap).into_blocks();
        self.blocks.extend(blocks.into_iter().map(|block| (block.address() as u64, block)));
        let owner = match self.owners.get(&view.buffer) {
            Some(memory) => memory.clone(),
            None if let Some(block) = self.blocks.remove(&view.buffer) => {
                let memory = Bound::new(self.py, Memory { _block: block })?.into_any();
                self.owners.insert(view.buffer, memory.clone());
                memory
            }
            None => match self.lender(view) {
                Some((Kinship::Same, given)) if !view.ty.is_record() => return Ok(given),
                Some((_, given)) => given,
                None => return Err(TypingError::new_err("a private array cannot be returned; copy it")),
            },
        };
        let array = wrap(self.dtype(view.ty.element)?, view, owner)?;
        if view.ty.is_record() { array.get_item(()) } else { Ok(array) }
    }

    /// The array that the call was given, whose memory `view` is of.
    fn lender(&self, view: &View) -> Option<(Kinship, Bound<'py, PyAny>)> {
        let mut best = None;
        let mut waiting: SmallVec<[_; 16]> = self.args.iter().chain(self.held.iter().cloned()).collect();
        while let Some(object) = waiting.pop() {
            if let Ok(tuple) = object.cast::<PyTuple>() {
                waiting.extend(tuple.iter());
            } else if let Some(kinship) = view.kinship(&object)
                && best.as_ref().is_none_or(|(best, _)| kinship >= *best)
            {
                best = Some((kinship, object));
            }
        }
        best
    }

    fn dtype(&self, element: Element) -> PyResult<Bound<'py, PyArrayDescr>> {
        // By the type of the parts, for real and then complex numbers.
        static KNOWN: [PyOnceLock<Py<PyArrayDescr>>; 32] = [const { PyOnceLock::new() }; 32];
        let py = self.py;
        match element {
            Element::Number(number) if number != Number::Half => {
                let make = || PyArrayDescr::new(py, number.to_string()).map(Bound::unbind);
                let place = 16 * (number.width() - 1) + number.part() as usize;
                Ok(KNOWN[place].get_or_try_init(py, make)?.bind(py).clone())
            }
            _ => {
                let ty = Type::Array(ArrayType { element, rank: 1, layout: Layout::C, writable: true });
                as_dtype(&to_python(py, &ty, self.bindings)?.getattr("dtype")?)
            }
        }
    }
}

/// How a view is related to an array that starts at its buffer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kinship {
    /// The array is empty, and so may only lie beside the view's memory.
    Neighbour,
    Base,
    Same,
}

impl View<'_> {
    fn kinship(&self, object: &Bound<'_, PyAny>) -> Option<Kinship> {
        let array = object.cast::<PyUntypedArray>().ok()?;
        let Value::Array { ty, address, extents, strides } = value(array).ok()?? else { return None };
        let is_same = self.offset == 0
            && (ty.element, ty.writable) == (self.ty.element, self.ty.writable)
            && extents.iter().map(|&extent| extent as u64).eq(self.extents.iter().copied())
            && strides.iter().map(|&stride| stride as u64).eq(self.strides.iter().copied());
        (address as u64 == self.buffer).then_some(match () {
            () if is_same => Kinship::Same,
            () if extents.contains(&0) => Kinship::Neighbour,
            () => Kinship::Base,
        })
    }
}

/// Python's own number, as Numba gives.
#[inline]
fn number<'py>(py: Python<'py>, ty: Number, words: &[u64]) -> PyResult<Bound<'py, PyAny>> {
    let part = |position: usize| Constant::from_bits(ty.part(), words[position]);
    let float = |position| part(position).as_float().unwrap_or_default();
    let integer = || part(0).as_int().unwrap_or_default();
    match ty {
        Number::Real(Scalar::Bool) => (integer() != 0).into_bound_py_any(py),
        Number::Real(Scalar::U64) => words[0].into_bound_py_any(py),
        Number::Real(scalar) if scalar.is_int() => (integer() as i64).into_bound_py_any(py),
        Number::Real(_) => float(0).into_bound_py_any(py),
        Number::Complex(_) => Ok(PyComplex::from_doubles(py, float(0), float(1)).into_any()),
        Number::Half => {
            py.import("numpy")?.call_method1("uint16", (integer(),))?.call_method1("view", ("f2",))
        }
    }
}

/// A NumPy array of memory that `owner` keeps alive.
#[expect(unsafe_code, reason = "the numpy crate makes arrays only of types known at compile time")]
fn wrap<'py>(
    dtype: Bound<'py, PyArrayDescr>,
    view: &View,
    owner: Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = owner.py();
    // SAFETY: the view lies inside the owner's memory. NumPy copies the extents and strides, which have the
    // size of its integers, and takes over the references to the dtype and the owner.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            dtype.into_dtype_ptr(),
            view.ty.rank.into(),
            view.extents.as_ptr().cast_mut().cast(),
            view.strides.as_ptr().cast_mut().cast(),
            ptr::with_exposed_provenance_mut(view.buffer.wrapping_add(view.offset) as usize),
            if view.ty.writable { NPY_ARRAY_WRITEABLE } else { 0 },
            ptr::null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, array)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), owner.into_ptr()) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}
