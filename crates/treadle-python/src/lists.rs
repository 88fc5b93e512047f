//! Lists and sets as arguments. A call works on copies, and what it changes is copied back.

use numpy::PyUntypedArray;
use pyo3::exceptions::PyMemoryError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyList, PyMemoryView, PySet};
use rustc_hash::FxHashMap;
use treadle_front::limits::TUPLE_ITEMS;
use treadle_front::{Diagnostic, DiagnosticKind, Type};
use treadle_jit::{Arguments, Packed, Packer, parse_type};
use treadle_runtime::Heap;

use crate::caller::with_caller;
use crate::values::{Call, MAX_DEPTH, Refusal};

/// The lists and sets of one call.
#[derive(Default)]
pub(crate) struct Copies<'py> {
    pub heap: Heap,
    /// By the address of the copy.
    pub originals: FxHashMap<u64, Original<'py>>,
    /// The addresses of the copies that lie in no other, in the order of the arguments.
    outermost: Vec<u64>,
    /// Each copy as an argument, by the address of its original, so that one that is met twice stays one.
    known: FxHashMap<usize, (u64, Arguments)>,
    has_met_one_twice: bool,
    depth: u32,
}

pub(crate) struct Original<'py> {
    pub object: Bound<'py, PyAny>,
    pub packed: Packed,
    /// What it held, unless that is numbers.
    pub items: Vec<Bound<'py, PyAny>>,
}

impl Copies<'_> {
    /// The type and the address of each copy that lies in no other, among arguments of these `types`.
    pub(crate) fn outermost<'t>(&self, types: &'t [Type]) -> impl Iterator<Item = (&'t Type, u64)> {
        let found = types.iter().flat_map(|ty| collections_in(ty)).map(|(ty, _)| ty);
        found.zip(self.outermost.iter().copied())
    }

    /// A list takes a type that also fits its neighbours, so one that lies in two places could have two.
    pub(crate) fn check(&self, types: &[Type]) -> Result<(), Diagnostic> {
        let mut pending: Vec<_> = self.outermost(types).filter(|_| self.has_met_one_twice).collect();
        let mut seen = FxHashMap::default();
        while let Some((ty, address)) = pending.pop() {
            match (seen.insert(address, ty), ty) {
                (Some(other), _) if other != ty => {
                    let message = format!("one list cannot be passed both as {other} and as {ty}");
                    return Err(Diagnostic::new(DiagnosticKind::Typing, message));
                }
                (None, Type::List(item)) if let inner @ [_, ..] = &collections_in(item)[..] => {
                    for words in self.originals[&address].packed.first_words().chunks(item.parts().len()) {
                        pending.extend(inner.iter().map(|&(ty, word)| (ty, words[word])));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// The lists and sets in a value that lie in no other, each with the number of its word.
pub(crate) fn collections_in(ty: &Type) -> Vec<(&Type, usize)> {
    let items = match ty {
        Type::List(_) | Type::Set(_) => return vec![(ty, 0)],
        Type::Tuple(items) => items.iter().collect(),
        Type::NamedTuple { fields, .. } => fields.iter().map(|(_, ty)| ty).collect(),
        _ => Vec::new(),
    };
    let (mut found, mut first) = (Vec::new(), 0);
    for item in items {
        found.extend(collections_in(item).into_iter().map(|(ty, word)| (ty, first + word)));
        first += item.parts().len();
    }
    found
}

impl<'py> Call<'py> {
    /// Adds `object` if it is a list or a set, and this call takes those.
    pub(crate) fn push_collection(
        &mut self,
        object: &Bound<'py, PyAny>,
        depth: u32,
    ) -> Result<bool, Refusal> {
        let is_set = object.is_instance_of::<PySet>();
        if !self.takes_collections || !(is_set || object.is_instance_of::<PyList>()) {
            return Ok(false);
        }
        let copies = self.copies.get_or_insert_default();
        if is_set && copies.depth > 0 {
            return Err(Refusal("a set".to_owned()));
        }
        let is_known = copies.known.contains_key(&object.as_ptr().addr());
        copies.has_met_one_twice |= is_known;
        if !is_known {
            let around = std::mem::take(&mut self.arguments);
            self.copy(object, is_set, depth)?;
            self.arguments = around;
        }
        let copies = self.copies.get_or_insert_default();
        let (address, argument) = &copies.known[&object.as_ptr().addr()];
        self.arguments.extend(argument);
        copies.outermost.extend((copies.depth == 0).then_some(address));
        Ok(true)
    }

    /// An array of the memory of `bytes`, a `bytearray` or a `memoryview`, if this call takes those.
    pub(crate) fn bytes_of(
        &self,
        object: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, PyUntypedArray>>> {
        let is_buffer = object.is_exact_instance_of::<PyBytes>()
            || object.is_exact_instance_of::<PyByteArray>()
            || object.is_exact_instance_of::<PyMemoryView>();
        if !(self.takes_collections && is_buffer) {
            return Ok(None);
        }
        Ok(Some(
            object
                .py()
                .import("numpy")?
                .call_method1("asarray", (PyMemoryView::from(object)?,))?
                .cast_into()?,
        ))
    }

    fn copy(&mut self, object: &Bound<'py, PyAny>, is_set: bool, depth: u32) -> Result<(), Refusal> {
        let kind = if is_set { "a set" } else { "a list" };
        if depth >= MAX_DEPTH {
            return Err(Refusal(format!("lists nested more than {MAX_DEPTH} deep")));
        }
        let (mut packer, mut items) = (packer(object)?, Vec::new());
        self.copies.get_or_insert_default().depth += 1;
        for item in object.try_iter()? {
            let item = item?;
            let inside =
                |Refusal(what)| Refusal(if depth == 0 { format!("{kind} that holds {what}") } else { what });
            if item.is_none() {
                return Err(inside(Refusal("None".to_owned())));
            }
            self.push_at(&item, depth + 1).map_err(inside)?;
            if !self.arguments.are_numbers() {
                // Another thread may take it out of the list.
                self.held.push(item.clone());
                items.push(item);
                if let Some(device) = self.arguments.out_of_reach() {
                    let what = format!("an array on {device}; pass a tuple of them to a `dpjit` function");
                    return Err(inside(Refusal(what)));
                }
                with_caller(object.py(), |caller| self.arguments.wait(caller))
                    .inspect_err(|error| self.blameless = Some(error.clone_ref(object.py()).into()))?;
            }
            if !packer.reserve(&self.arguments)
                || self.held.try_reserve(1).is_err()
                || items.try_reserve(1).is_err()
            {
                return Err(self.exhausted(kind));
            }
            if !packer.take(&mut self.arguments) {
                return Err(Refusal(format!("{kind} whose items do not have one type")));
            }
        }
        if !packer.is_within_limits() {
            return Err(Refusal(format!(
                "lists and tuples over {MAX_DEPTH} deep, or of over {TUPLE_ITEMS} items"
            )));
        }
        let copies = self.copies.get_or_insert_default();
        copies.depth -= 1;
        let packed = packer.finish(is_set, &mut copies.heap, &mut self.arguments);
        let has_room = copies.known.try_reserve(1).and(copies.originals.try_reserve(1)).is_ok();
        let Some(packed) = packed.filter(|_| has_room) else { return Err(self.exhausted(kind)) };
        copies.known.insert(object.as_ptr().addr(), (packed.address, std::mem::take(&mut self.arguments)));
        copies.originals.insert(packed.address, Original { object: object.clone(), packed, items });
        Ok(())
    }

    #[cold]
    fn exhausted(&mut self, kind: &str) -> Refusal {
        let message = format!("there is not enough memory to copy {kind}");
        self.blameless = Some(PyMemoryError::new_err(message.clone()).into());
        Refusal(message)
    }
}

/// A `treadle.typed.List` may say what its items are.
fn packer(object: &Bound<'_, PyAny>) -> Result<Packer, Refusal> {
    let declared = match object.is_exact_instance_of::<PyList>() {
        true => None,
        false => object.getattr_opt(intern!(object.py(), "_item_type"))?.filter(|ty| !ty.is_none()),
    };
    let Some(declared) = declared else { return Ok(Packer::default()) };
    let item =
        parse_type(declared.repr()?.to_str()?).map_err(|_| Refusal(format!("a list of {declared}")))?;
    Ok(Packer::of(&item))
}
