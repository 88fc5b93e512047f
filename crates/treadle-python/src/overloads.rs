//! The overloads that users have registered, in a list that only grows, and those that came in pickles.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rustc_hash::FxHashSet;
use treadle_front::{Callee, Overload, OverloadId, Target};

use crate::names::dotted_name;

static REGISTRY: Mutex<Vec<Arc<Entry>>> = Mutex::new(Vec::new());
/// The registry's length, for launches to read without the lock.
static LENGTH: AtomicUsize = AtomicUsize::new(0);

struct Entry {
    /// Without a handle, as those belong to one compilation.
    callee: Callee,
    /// The function, or the name of the method or attribute.
    subject: Py<PyAny>,
    target: Target,
    selector: Py<PyAny>,
}

impl Entry {
    fn new(kind: &str, subject: Bound<'_, PyAny>, target: &str, selector: Py<PyAny>) -> PyResult<Self> {
        let callee = match kind {
            "method" => Callee::Method(subject.extract::<&str>()?.into()),
            "attribute" => Callee::Attribute(subject.extract::<&str>()?.into()),
            _ => Callee::Function { name: dotted_name(&subject).into(), handle: None },
        };
        let target = Target::from_name(target).ok_or_else(|| {
            let names = Target::ALL.map(Target::name).join(", ");
            PyValueError::new_err(format!("there is no target '{target}'; choose one of {names}"))
        })?;
        Ok(Self { callee, subject: subject.unbind(), target, selector })
    }
}

/// The overloads that the functions of one compilation brought from another process. They stay out of the
/// registry, where an earlier pickle's would hide a later one's, and where nothing is ever freed.
#[derive(Default)]
pub(crate) struct Carried(Vec<(OverloadId, Entry)>);

impl Carried {
    /// `overload` is a `treadle._overloads.Overload`, whose `_select` has this `id`.
    pub(crate) fn add(&mut self, id: OverloadId, overload: &Bound<'_, PyAny>) -> PyResult<()> {
        if self.0.iter().all(|(known, _)| *known != id) {
            let text = |name| overload.getattr(name)?.extract::<String>();
            let (subject, selector) = (overload.getattr("subject")?, overload.clone().unbind());
            self.0.push((id, Entry::new(&text("kind")?, subject, &text("target")?, selector)?));
        }
        Ok(())
    }
}

/// Registers `selector`, which takes types and gives a `Function` or None.
#[pyfunction]
pub(crate) fn register_overload(
    kind: &str,
    subject: Bound<'_, PyAny>,
    target: &str,
    selector: Py<PyAny>,
) -> PyResult<()> {
    let entry = Entry::new(kind, subject, target, selector)?;
    let mut registry = REGISTRY.lock().unwrap_or_else(PoisonError::into_inner);
    registry.push(Arc::new(entry));
    LENGTH.store(registry.len(), Ordering::Relaxed);
    Ok(())
}

fn with_registry<T>(read: impl FnOnce(&[Arc<Entry>]) -> T) -> T {
    read(&REGISTRY.lock().unwrap_or_else(PoisonError::into_inner))
}

pub(crate) fn selector(py: Python<'_>, id: OverloadId) -> Bound<'_, PyAny> {
    with_registry(|registry| registry[id.0 as usize].selector.bind(py).clone())
}

/// The callees whose overloads a compilation asked for.
pub(crate) struct Consulted {
    callees: FxHashSet<Callee>,
    /// How much of the registry is known to change nothing.
    seen: AtomicUsize,
}

impl Default for Consulted {
    fn default() -> Self {
        Self { callees: FxHashSet::default(), seen: LENGTH.load(Ordering::Relaxed).into() }
    }
}

impl Consulted {
    /// The overloads of `callee`. Names of local functions repeat, so its `object` decides if it has one.
    pub(crate) fn find(
        &mut self,
        callee: &Callee,
        object: Option<&Py<PyAny>>,
        carried: &Carried,
    ) -> Vec<Overload> {
        let callee = match callee {
            Callee::Function { name, .. } => Callee::Function { name: name.clone(), handle: None },
            other => other.clone(),
        };
        let applies =
            |entry: &Entry| object.map_or_else(|| entry.callee == callee, |it| entry.subject.is(it));
        let found = with_registry(|registry| {
            let registered = (0..).zip(registry).map(|(id, entry)| (OverloadId(id), &**entry));
            let entries = carried.0.iter().map(|(id, entry)| (*id, entry)).chain(registered);
            let entries = entries.filter(|(_, entry)| applies(entry));
            entries.map(|(id, entry)| Overload { id, target: entry.target }).collect()
        });
        self.callees.insert(callee);
        found
    }

    /// Whether none of the callees has gained an overload.
    #[inline]
    pub(crate) fn are_current(&self) -> bool {
        let seen = self.seen.load(Ordering::Relaxed);
        seen == LENGTH.load(Ordering::Relaxed)
            || with_registry(|registry| {
                let current = registry[seen..].iter().all(|entry| !self.callees.contains(&entry.callee));
                if current {
                    self.seen.store(registry.len(), Ordering::Relaxed);
                }
                current
            })
    }
}
