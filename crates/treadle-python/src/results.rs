//! The words that a routine gives, as Python objects.

use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyList, PySet, PyTuple};
use pyo3::{IntoPyObjectExt, intern};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use treadle_front::{ArrayType, Element, Layout, Number, Type};
use treadle_ir::{Constant, Scalar};
use treadle_jit::{items_of, unpack};
use treadle_runtime::{Heap, Mirrors, Shape};

use crate::bindings::Bindings;
use crate::caller::{keep, with_caller};
use crate::compiled::{Compiled, Version};
use crate::dtypes::as_dtype;
use crate::errors::no_room_for_result;
use crate::lists::collections_in;
use crate::strided::Strided;
use crate::types::to_python;
use crate::values::Call;
use crate::views::{Owners, View, find_ours};

pub(crate) struct Reader<'a, 'py> {
    py: Python<'py>,
    function: &'a Bound<'py, Compiled>,
    device: treadle_runtime::Device,
    pub mirrors: Option<Box<Mirrors>>,
    args: &'a Bound<'py, PyTuple>,
    call: &'a Call<'py>,
    bindings: &'a Bindings,
    /// The owners take the blocks of arrays from it.
    heap: Heap,
    owners: Owners<'py>,
    /// The lists and sets that have been read, by address.
    collections: FxHashMap<u64, Bound<'py, PyAny>>,
}

impl<'a, 'py> Reader<'a, 'py> {
    #[inline]
    pub(crate) fn new(
        function: &'a Bound<'py, Compiled>,
        args: &'a Bound<'py, PyTuple>,
        call: &'a Call<'py>,
        Version { bindings, device, .. }: &'a Version,
        mut heap: Heap,
    ) -> Self {
        let (py, device, mirrors, collections) =
            (args.py(), *device, heap.mirrors.take(), FxHashMap::default());
        Self {
            py,
            function,
            device,
            mirrors,
            args,
            call,
            bindings,
            heap,
            owners: Owners::default(),
            collections,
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

    fn given(&self) -> impl Iterator<Item = Bound<'py, PyAny>> + use<'a, 'py> {
        self.args.iter().chain(self.call.held.iter().cloned())
    }

    fn array(&mut self, view: &View) -> PyResult<Bound<'py, PyAny>> {
        let (dtype, given, arguments) = (self.dtype(view.ty.element)?, self.given(), &self.call.arguments);
        if let Some(mirrors) = &mut self.mirrors
            && let Some(found) = with_caller(self.py, |caller| {
                let shape = Shape::from_words(dtype.itemsize(), view.extents, view.strides)?;
                mirrors.view(view.buffer, view.offset as i64, shape, false, caller)
            })?
        {
            return self.place(Strided::new(found, self.device, &dtype, view.ty.writable));
        }
        let (array, base) = self.owners.array(view, &dtype, &mut self.heap, given)?;
        if !(arguments.is_placed() || self.call.copies.is_some() || self.function.get().follows_data) {
            return if view.ty.is_record() { record(&array) } else { Ok(array) };
        }
        let device = match base.cast::<Strided>() {
            Ok(lender) => return self.place(lender.get().part(view, &dtype)?),
            Err(_) if base.is_instance_of::<PyUntypedArray>() => None,
            Err(_) => Some(self.device).filter(|_| {
                self.function.get().follows_data && (arguments.is_placed() || !arguments.has_host_arrays())
            }),
        };
        match device {
            Some(device) => {
                self.place(Strided::on_host(array.cast()?, device, Some(keep(Some(base.unbind()))))?)
            }
            None if view.ty.is_record() => record(&array),
            None => Ok(array),
        }
    }

    /// The argument that has just these elements, or else a new array of the kind that was given.
    fn place(&self, elements: Strided) -> PyResult<Bound<'py, PyAny>> {
        let find = |test: &dyn Fn(&Strided) -> bool| self.given().find_map(|object| find_ours(object, test));
        match find(&|given| given.is_same(self.py, &elements)) {
            Some(same) => Ok(same),
            None => {
                let model =
                    find(&|given| given.view.buffer() == elements.view.buffer()).or_else(|| find(&|_| true));
                self.function.call_method1(intern!(self.py, "_returned"), (elements, model))
            }
        }
    }

    /// Copies back what has changed in the lists and sets among arguments of these `types`.
    #[inline]
    pub(crate) fn reflect(&mut self, types: &[Type]) -> PyResult<()> {
        let Some(copies) = &self.call.copies else { return Ok(()) };
        copies.outermost(types).try_for_each(|(ty, address)| self.read(ty, &mut &[address][..]).map(drop))
    }

    /// A new list or set, or the argument that this one is a copy of, brought up to date.
    #[expect(unsafe_code, reason = "it is read by address")]
    fn collection(&mut self, ty: &Type, item: &Type, address: u64) -> PyResult<Bound<'py, PyAny>> {
        if let Some(known) = self.collections.get(&address) {
            return Ok(known.clone());
        }
        if let Some(mirrors) = &mut self.mirrors {
            // SAFETY: the call has ended, and its memory is in `heap` or `owners`.
            let items = unsafe { items_of(address) };
            with_caller(self.py, |caller| mirrors.fetch(items, 0..u64::MAX, false, caller))?;
        }
        let original = self.call.copies.as_ref().and_then(|copies| copies.originals.get(&address));
        let is_list = matches!(ty, Type::List(_));
        // SAFETY: the call has ended, and its memory is in `heap` or `owners`.
        let is_unchanged = is_list && original.is_some_and(|it| unsafe { it.packed.is_unchanged() });
        self.collections.try_reserve(1).map_err(|_| no_room_for_result())?;
        let has_lists = !collections_in(item).is_empty();
        if let Some(original) = original.filter(|_| is_unchanged && !has_lists) {
            return Ok(original.object.clone());
        }
        let width = item.parts().len();
        // The call may have changed an inner list, and then taken it out.
        let first_words = original.filter(|it| !it.items.is_empty());
        let first_words = first_words.map_or_else(Vec::new, |it| it.packed.first_words());
        for mut words in first_words.chunks(width.max(1)).filter(|_| has_lists) {
            self.read(item, &mut words)?;
        }
        let mut items = Vec::new();
        if !is_unchanged {
            // SAFETY: as above, and the address came with this type.
            let (length, words) = unsafe { unpack(ty, address) }.ok_or_else(no_room_for_result)?;
            // An item that has only moved stays the object that it was.
            let first_items = original.iter().flat_map(|it| &it.items);
            let moved: FxHashMap<_, _> = first_words.chunks(width.max(1)).zip(first_items).collect();
            let read = |position| {
                let mut words = &words[position * width..][..width];
                moved.get(words).map_or_else(|| self.read(item, &mut words), |&object| Ok(object.clone()))
            };
            items = (0..length).map(read).collect::<PyResult<_>>()?;
        }
        let new = if is_list {
            PyList::new(self.py, items)?.into_any()
        } else {
            PySet::new(self.py, items)?.into_any()
        };
        let original = original.map(|it| &it.object);
        match original {
            Some(list) if is_list && !is_unchanged => {
                list.cast::<PyList>()?.set_slice(0, usize::MAX, &new)?
            }
            Some(set) if !is_list && set.ne(&new)? => {
                set.call_method0("clear")?;
                set.call_method1("update", (&new,))?;
            }
            _ => {}
        }
        Ok(self.collections.entry(address).or_insert(original.map_or(new, Bound::clone)).clone())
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

/// The one record of an array, or the `Generator` that it stands for.
fn record<'py>(array: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = array.py();
    let generator = array.getattr(intern!(py, "base"))?.getattr_opt(intern!(py, "_treadle_generator"))?;
    generator.map_or_else(|| array.get_item(()), Ok)
}

/// Python's own number, as Numba gives.
#[inline(always)]
pub(crate) fn number<'py>(py: Python<'py>, ty: Number, words: &[u64]) -> PyResult<Bound<'py, PyAny>> {
    match ty {
        Number::Real(Scalar::I64) => (words[0] as i64).into_bound_py_any(py),
        Number::Real(Scalar::F64) => f64::from_bits(words[0]).into_bound_py_any(py),
        _ => rarer_number(py, ty, words),
    }
}

fn rarer_number<'py>(py: Python<'py>, ty: Number, words: &[u64]) -> PyResult<Bound<'py, PyAny>> {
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
