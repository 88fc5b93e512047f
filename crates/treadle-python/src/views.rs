//! The arrays that a routine gives, as NumPy's, with no copy.

use std::ptr;

use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyTuple};
use smallvec::SmallVec;
use treadle_front::ArrayType;
use treadle_jit::Value;
use treadle_runtime::{Block, Heap};

use crate::errors::TypingError;
use crate::errors::no_room_for_result;
use crate::strided::Strided;
use crate::values::{fields, value};

/// The `base` of an array that compiled code allocated.
#[pyclass(frozen, module = "treadle._native")]
struct Memory {
    _block: Option<Block>,
}

/// An array's type and words.
pub(crate) struct View<'w> {
    pub ty: ArrayType,
    pub buffer: u64,
    pub offset: u64,
    pub extents: &'w [u64],
    pub strides: &'w [u64],
}

/// So many arrays search the heap for their blocks, before all of those are sorted.
const FEW_ARRAYS: usize = 8;

/// What keeps each buffer of a finished call alive.
#[derive(Default)]
pub(crate) struct Owners<'py> {
    /// In the order of their addresses.
    all: SmallVec<[(u64, Owner<'py>); 4]>,
    arrays: usize,
}

enum Owner<'py> {
    /// The block goes to the object, when an array first needs it.
    Heap(Option<Block>, Option<Bound<'py, PyAny>>),
    /// An array that the call was given, and that starts there.
    Lender(Bound<'py, PyAny>),
}

impl<'py> Owners<'py> {
    /// A NumPy array of the view, and what keeps its memory alive. It takes blocks from `heap`.
    /// `given` has every array that the call was given, perhaps inside tuples.
    pub(crate) fn array(
        &mut self,
        view: &View,
        dtype: &Bound<'py, PyArrayDescr>,
        heap: &mut Heap,
        given: impl Iterator<Item = Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        if self.arrays == 0 {
            given.for_each(|object| self.add_lenders(object));
        }
        if self.arrays <= FEW_ARRAYS {
            let owner = |block: Block| (block.address() as u64, Owner::Heap(Some(block), None));
            if self.arrays < FEW_ARRAYS {
                self.all.extend(heap.take(view.buffer as usize).map(owner));
            } else {
                let blocks = heap.drain();
                self.all.try_reserve(blocks.len()).map_err(|_| no_room_for_result())?;
                self.all.extend(blocks.map(owner));
            }
            self.all.sort_by_key(|&(address, _)| address);
        }
        self.arrays += 1;
        let first = self.all.partition_point(|&(address, _)| address < view.buffer);
        let owners = self.all[first..].iter_mut().take_while(|(address, _)| *address == view.buffer);
        let kinship = |owner: &Owner<'py>| {
            if let Owner::Lender(array) = owner { view.kinship(array) } else { Kinship::Base }
        };
        let base = match owners.map(|(_, owner)| (kinship(owner), owner)).min_by_key(|&(kinship, _)| kinship)
        {
            Some((Kinship::Same, Owner::Lender(same))) if same.is_instance_of::<PyUntypedArray>() => {
                return Ok((same.clone(), same.clone()));
            }
            Some((_, Owner::Lender(object) | Owner::Heap(_, Some(object)))) => object.clone(),
            Some((_, Owner::Heap(block, object))) => {
                object.insert(Bound::new(dtype.py(), Memory { _block: block.take() })?.into_any()).clone()
            }
            None => return Err(TypingError::new_err("a private array cannot be returned; copy it")),
        };
        let (address, axes) = (view.buffer.wrapping_add(view.offset), [view.extents, view.strides]);
        Ok((wrap(dtype.clone(), address, axes, view.ty.writable, base.clone())?, base))
    }

    fn add_lenders(&mut self, object: Bound<'py, PyAny>) {
        if let Some(address) = host_address(&object) {
            self.all.push((address as u64, Owner::Lender(object)));
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            tuple.iter().for_each(|item| self.add_lenders(item));
        }
    }
}

fn host_address(object: &Bound<'_, PyAny>) -> Option<usize> {
    if object.is_exact_instance_of::<PyInt>() || object.is_exact_instance_of::<PyFloat>() {
        return None;
    }
    match object.cast::<PyUntypedArray>() {
        Ok(array) => Some(fields(array).data.addr()),
        Err(_) => object.cast::<Strided>().ok()?.get().view.host_address(),
    }
}

/// The first `treadle.Array` that passes a test, in an object or in its tuples.
pub(crate) fn find_ours<'py>(
    object: Bound<'py, PyAny>,
    test: &dyn Fn(&Strided) -> bool,
) -> Option<Bound<'py, PyAny>> {
    if let Ok(tuple) = object.cast::<PyTuple>() {
        return tuple.iter().find_map(|item| find_ours(item, test));
    }
    let passes = object.cast::<Strided>().is_ok_and(|ours| test(ours.get()));
    (passes && !object.is_exact_instance_of::<Strided>()).then_some(object)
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
    address: u64,
    [extents, strides]: [&[u64]; 2],
    is_writable: bool,
    owner: Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = owner.py();
    // SAFETY: the elements lie inside the owner's memory. NumPy copies the extents and strides, which have the
    // size of its integers, and takes over the references to the dtype and the owner.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            dtype.into_dtype_ptr(),
            extents.len() as _,
            extents.as_ptr().cast_mut().cast(),
            strides.as_ptr().cast_mut().cast(),
            ptr::with_exposed_provenance_mut(address as usize),
            if is_writable { NPY_ARRAY_WRITEABLE } else { 0 },
            ptr::null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, array)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), owner.into_ptr()) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}
