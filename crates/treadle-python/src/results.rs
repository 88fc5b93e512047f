//! The words that a routine gives, as Python objects.

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyList, PySet, PyTuple};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treadle_front::{ArrayType, Element, Layout, Number, Type};
use treadle_ir::{Constant, Scalar};
use treadle_jit::unpack;
use treadle_runtime::Heap;

use crate::bindings::Bindings;
use crate::dtypes::as_dtype;
use crate::types::to_python;
use crate::values::Call;
use crate::views::{Owners, View};

pub(crate) struct Reader<'a, 'py> {
    py: Python<'py>,
    args: &'a Bound<'py, PyTuple>,
    call: &'a Call<'py>,
    bindings: &'a Bindings,
    /// The owners take its blocks, once there is an array.
    heap: Heap,
    owners: Option<Owners<'py>>,
    /// The lists and sets that have been read, by address.
    collections: FxHashMap<u64, Bound<'py, PyAny>>,
}

impl<'a, 'py> Reader<'a, 'py> {
    #[inline]
    pub(crate) fn new(
        args: &'a Bound<'py, PyTuple>,
        call: &'a Call<'py>,
        bindings: &'a Bindings,
        heap: Heap,
    ) -> Self {
        Self { py: args.py(), args, call, bindings, heap, owners: None, collections: FxHashMap::default() }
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
            Type::Member(class, value) => {
                self.bindings.object(py, class.handle).call1((self.read(value, words)?,))
            }
            Type::List(item) | Type::Set(item) => self.collection(ty, item, take(1)[0]),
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
        let (dtype, given) =
            (self.dtype(view.ty.element)?, self.args.iter().chain(self.call.held.iter().cloned()));
        self.owners
            .get_or_insert_with(|| Owners::new(std::mem::take(&mut self.heap), given))
            .array(view, dtype)
    }

    /// Copies back what has changed in the lists and sets among arguments of these `types`.
    #[inline]
    pub(crate) fn reflect(&mut self, types: &[Type]) -> PyResult<()> {
        let Some(copies) = &self.call.copies else { return Ok(()) };
        let mut addresses = &copies.outermost[..];
        types.iter().try_for_each(|ty| self.reflect_in(ty, &mut addresses))
    }

    fn reflect_in(&mut self, ty: &Type, addresses: &mut &[u64]) -> PyResult<()> {
        match ty {
            Type::List(_) | Type::Set(_) => self.read(ty, addresses).map(drop),
            Type::Tuple(items) => items.iter().try_for_each(|ty| self.reflect_in(ty, addresses)),
            Type::NamedTuple { fields, .. } => {
                fields.iter().try_for_each(|(_, ty)| self.reflect_in(ty, addresses))
            }
            _ => Ok(()),
        }
    }

    /// A new list or set, or the argument that this one is a copy of, brought up to date.
    #[expect(unsafe_code, reason = "it is read by address")]
    fn collection(&mut self, ty: &Type, item: &Type, address: u64) -> PyResult<Bound<'py, PyAny>> {
        if let Some(known) = self.collections.get(&address) {
            return Ok(known.clone());
        }
        let original = self.call.copies.as_ref().and_then(|copies| copies.originals.get(&address));
        let is_list = matches!(ty, Type::List(_));
        // SAFETY: the call has ended, and its memory is in `heap` or `owners`.
        let is_unchanged = is_list && original.is_some_and(|(_, packed)| unsafe { packed.is_unchanged() });
        let mut items = Vec::new();
        if !is_unchanged || has_lists(item) {
            // SAFETY: as above, and the address came with this type.
            let (length, words) = unsafe { unpack(ty, address) };
            let mut words = &words[..];
            items = (0..length).map(|_| self.read(item, &mut words)).collect::<PyResult<_>>()?;
        }
        let new = if is_list {
            PyList::new(self.py, items)?.into_any()
        } else {
            PySet::new(self.py, items)?.into_any()
        };
        match original {
            Some((list, _)) if is_list && !is_unchanged => {
                list.cast::<PyList>()?.set_slice(0, usize::MAX, &new)?
            }
            Some((set, _)) if !is_list && set.ne(&new)? => {
                set.call_method0("clear")?;
                set.call_method1("update", (&new,))?;
            }
            _ => {}
        }
        Ok(self.collections.entry(address).or_insert(original.map_or(new, |it| it.0.clone())).clone())
    }

    fn dtype(&self, element: Element) -> PyResult<Bound<'py, PyArrayDescr>> {
        let py = self.py;
        match element {
            Element::Number(number) => number_dtype(py, number),
            _ => {
                let ty = Type::Array(ArrayType { element, rank: 1, layout: Layout::C, writable: true });
                as_dtype(&to_python(py, &ty, self.bindings)?.getattr("dtype")?)
            }
        }
    }
}

pub(crate) fn number_dtype(py: Python<'_>, number: Number) -> PyResult<Bound<'_, PyArrayDescr>> {
    // By the type of the parts, for real and then complex numbers, and last for float16.
    static KNOWN: [PyOnceLock<Py<PyArrayDescr>>; 33] = [const { PyOnceLock::new() }; 33];
    let place = if number == Number::Half { 32 } else { 16 * (number.width() - 1) + number.part() as usize };
    let make = || PyArrayDescr::new(py, number.to_string()).map(Bound::unbind);
    Ok(KNOWN[place].get_or_try_init(py, make)?.bind(py).clone())
}

fn has_lists(ty: &Type) -> bool {
    match ty {
        Type::Tuple(items) => items.iter().any(has_lists),
        Type::NamedTuple { fields, .. } => fields.iter().any(|(_, ty)| has_lists(ty)),
        _ => matches!(ty, Type::List(_)),
    }
}

/// Python's own number, as Numba gives.
#[inline]
pub(crate) fn number<'py>(py: Python<'py>, ty: Number, words: &[u64]) -> PyResult<Bound<'py, PyAny>> {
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
