//! The arrays that a routine gives, as NumPy's, with no copy.

use std::ptr;

use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treadle_front::ArrayType;
use treadle_jit::Value;
use treadle_runtime::{Block, Heap};

use crate::errors::TypingError;
use crate::values::value;

/// The `base` of an array that compiled code allocated.
#[pyclass(frozen, module = "treadle._native")]
struct Memory {
    _block: Block,
}

/// An array's type and words.
pub(crate) struct View<'w> {
    pub ty: ArrayType,
    pub buffer: u64,
    pub offset: u64,
    pub extents: &'w [u64],
    pub strides: &'w [u64],
}

/// What keeps each buffer of a finished call alive, by its address.
pub(crate) struct Owners<'py>(FxHashMap<u64, Owner<'py>>);

enum Owner<'py> {
    Heap(Block),
    Python(Bound<'py, PyAny>),
    /// The arrays that start there, among those that the call was given.
    Lenders(SmallVec<[Bound<'py, PyAny>; 1]>),
}

impl<'py> Owners<'py> {
    /// `given` has every array that the call was given, perhaps inside tuples.
    pub(crate) fn new(heap: Heap, given: impl Iterator<Item = Bound<'py, PyAny>>) -> Self {
        let blocks = heap.into_blocks().into_iter();
        let mut owners = Self(blocks.map(|block| (block.address() as u64, Owner::Heap(block))).collect());
        given.for_each(|object| owners.add_lenders(object));
        owners
    }

    fn add_lenders(&mut self, object: Bound<'py, PyAny>) {
        if let Ok(tuple) = object.cast::<PyTuple>() {
            tuple.iter().for_each(|item| self.add_lenders(item));
        } else if object.is_instance_of::<PyUntypedArray>()
            && let Ok(Some(Value::Array { address, .. })) = value(&object)
            && let Owner::Lenders(lenders) =
                self.0.entry(address as u64).or_insert(Owner::Lenders(SmallVec::new()))
        {
            lenders.push(object);
        }
    }

    pub(crate) fn array(
        &mut self,
        view: &View,
        dtype: Bound<'py, PyArrayDescr>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let base = match self.0.get(&view.buffer) {
            Some(Owner::Python(memory)) => memory.clone(),
            Some(Owner::Lenders(lenders))
                if let Some(best) = lenders.iter().min_by_key(|it| view.kinship(it)) =>
            {
                if view.kinship(best) == Kinship::Same && !view.ty.is_record() {
                    return Ok(best.clone());
                }
                best.clone()
            }
            _ => {
                let Some(Owner::Heap(block)) = self.0.remove(&view.buffer) else {
                    return Err(TypingError::new_err("a private array cannot be returned; copy it"));
                };
                let memory = Bound::new(dtype.py(), Memory { _block: block })?.into_any();
                self.0.insert(view.buffer, Owner::Python(memory.clone()));
                memory
            }
        };
        let array = wrap(dtype, view, base)?;
        if view.ty.is_record() { array.get_item(()) } else { Ok(array) }
    }
}

/// How a view is related to an array that starts at its buffer, closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kinship {
    Same,
    Base,
    /// The array is empty, and so may only lie beside the view's memory.
    Neighbour,
}

impl View<'_> {
    fn kinship(&self, array: &Bound<'_, PyAny>) -> Kinship {
        let Ok(Some(Value::Array { ty, extents, strides, .. })) = value(array) else {
            return Kinship::Neighbour;
        };
        let is_same = self.offset == 0
            && (ty.element, ty.writable) == (self.ty.element, self.ty.writable)
            && extents.iter().map(|&extent| extent as u64).eq(self.extents.iter().copied())
            && strides.iter().map(|&stride| stride as u64).eq(self.strides.iter().copied());
        match () {
            () if is_same => Kinship::Same,
            () if extents.contains(&0) => Kinship::Neighbour,
            () => Kinship::Base,
        }
    }
}

/// A NumPy array of memory that `owner` keeps alive.
#[expect(unsafe_code, reason = "the numpy crate makes arrays only of types known at compile time")]
pub(crate) fn wrap<'py>(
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
