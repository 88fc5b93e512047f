//! Python's callables as closures.
//!
//! Each time that Python runs a `lambda` it makes a new function, so code is compiled for a *prototype*: one
//! that stands for all with the same source. What they have captured is passed with each call.

use std::rc::Rc;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyFunction, PyTuple, PyType};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use treadle_algorithms::Term;
use treadle_jit::Value;

use super::arguments::Reader;
use crate::function::Function;
use crate::names::{dotted_name, kind};
use crate::values::{Call, value};

/// These keep their modules alive.
const MOST_KNOWN: usize = 512;

/// The addresses of all that a prototype or a name stands for. Its entry keeps those objects alive.
type Key = SmallVec<[usize; 6]>;

/// A prototype with the names of what it is passed, or else a named object with its name.
type Known = FxHashMap<Box<[usize]>, (Py<PyAny>, &'static str)>;

impl<'py> Reader<'py> {
    #[inline]
    pub(super) fn operator(&mut self, object: &Bound<'py, PyAny>) -> PyResult<Term> {
        if object.is_instance_of::<PyFunction>() {
            return self.nested(|this| this.lifted(object));
        }
        if object.is_exact_instance_of::<PyCFunction>() {
            return name(object);
        }
        if !object.is_callable() {
            return Err(PyTypeError::new_err(format!("an operator must be callable, not {}", kind(object))));
        }
        if object.is_instance_of::<Function>() {
            return Ok(Term::tuple([self.function(object.clone())]));
        }
        match object.is_instance_of::<PyType>() {
            true if let Some(term) = self.foreign(object) => Ok(Term::tuple([term])),
            _ => name(object),
        }
    }

    fn function(&mut self, function: Bound<'py, PyAny>) -> Term {
        let term = Term::Function(function.as_ptr().addr());
        self.held.push(function);
        term
    }

    fn lifted(&mut self, function: &Bound<'py, PyAny>) -> PyResult<Term> {
        let py = function.py();
        let (code, globals) =
            (function.getattr(intern!(py, "__code__"))?, function.getattr(intern!(py, "__globals__"))?);
        // Only cloudpickle makes such globals, and it makes them anew for each task.
        if !globals.contains(intern!(py, "__spec__"))? && globals.contains(intern!(py, "__package__"))? {
            let shared = py.import("treadle.algorithms._operators")?.call_method1("shared", (function,))?;
            // The copy holds nothing that is passed which `function` does not.
            return self.lifted(&shared);
        }
        let (mut key, mut values): (Key, _) =
            (smallvec![code.as_ptr().addr(), globals.as_ptr().addr()], Vec::new());
        // For each closure variable, whether it is passed.
        let mut are_passed = SmallVec::<[bool; 16]>::new();
        for cell in function.getattr(intern!(py, "__closure__"))?.cast::<PyTuple>().into_iter().flatten() {
            let content = cell.getattr(intern!(py, "cell_contents")).ok();
            let term = content.as_ref().map(|it| self.captured(it)).transpose()?.flatten();
            key.push(if term.is_some() { 0 } else { content.map_or(1, |it| it.as_ptr().addr()) });
            are_passed.push(term.is_some());
            values.extend(term);
        }
        let (by_position, by_name) = (
            function.getattr(intern!(py, "__defaults__"))?,
            function.getattr(intern!(py, "__kwdefaults__"))?,
        );
        let by_name = by_name.cast::<PyDict>().into_iter().flat_map(|defaults| defaults.values());
        for default in by_position.cast::<PyTuple>().into_iter().flatten().chain(by_name) {
            let refuse =
                || PyTypeError::new_err(format!("an operator's default cannot be {}", kind(&default)));
            values.push(self.captured(&default)?.ok_or_else(refuse)?);
        }
        key.push(values.len());
        let (prototype, names) = remembered(py, &key, || {
            let made = py
                .import("treadle.algorithms._operators")?
                .call_method1("prototype", (function, &are_passed[..]))?;
            made.extract()
        })?;
        let prototype = self.function(prototype);
        Ok(match values.is_empty() {
            true => Term::tuple([prototype]),
            false => Term::tuple([
                Term::Name("algorithms.terms.lifted"),
                prototype,
                Term::Name(names),
                Term::from_iter(values),
            ]),
        })
    }

    /// As the kernel language's `revived` takes it. `None` for what only a prototype can hold, such as a module.
    fn captured(&mut self, object: &Bound<'py, PyAny>) -> PyResult<Option<Term>> {
        let term = match value(object) {
            Ok(Some(Value::Array { .. })) if let Some(array) = self.vector(object) => Some(array.into()),
            Ok(Some(found)) if let Some(number) = Term::number(found) => Some(number),
            Ok(None) if object.is_callable() && !object.is_instance_of::<PyType>() => {
                return self.operator(object).map(Some);
            }
            _ => self.foreign(object),
        };
        Ok(term.map(|term| Term::tuple([term])))
    }

    fn foreign(&mut self, object: &Bound<'py, PyAny>) -> Option<Term> {
        let mut call = Call::default();
        call.push(object).ok()?;
        self.held.extend(call.held.into_iter().chain([object.clone()]));
        Some(Term::Foreign(Rc::new(call.arguments)))
    }
}

/// The closure of a function that the library knows by its name.
#[inline(always)]
fn name(object: &Bound<'_, PyAny>) -> PyResult<Term> {
    let key = [object.as_ptr().addr()];
    if let Some(&(_, name)) = known().get(&key[..]) {
        return Ok(Term::Unbound(name));
    }
    remembered(object.py(), &key, || Ok((object.clone(), dotted_name(object))))
        .map(|(_, name)| Term::Unbound(name))
}

fn remembered<'py>(
    py: Python<'py>,
    key: &[usize],
    make: impl FnOnce() -> PyResult<(Bound<'py, PyAny>, String)>,
) -> PyResult<(Bound<'py, PyAny>, &'static str)> {
    if let Some((object, text)) = known().get(key) {
        return Ok((object.bind(py).clone(), text));
    }
    let (object, text) = make()?;
    let (text, mut all) = (interned(text), known());
    let forgotten = treadle_algorithms::evict(&mut all, MOST_KNOWN);
    let replaced = all.insert(key.into(), (object.clone().unbind(), text));
    drop((all, forgotten, replaced));
    Ok((object, text))
}

fn known() -> MutexGuard<'static, Known> {
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each different text is kept for good. They are names in the program's source, so they are few.
fn interned(text: String) -> &'static str {
    static TEXTS: LazyLock<Mutex<FxHashSet<&'static str>>> = LazyLock::new(Mutex::default);
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let text = texts.get(&*text).copied().unwrap_or_else(|| text.leak());
    texts.insert(text);
    text
}
