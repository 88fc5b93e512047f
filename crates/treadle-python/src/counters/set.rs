//! Event sets, whose results are dictionaries.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyString, PyTuple};
use treadle_counters::{Count, Error, Value};

use super::{ConflictError, detached, guarded, to_number, to_value};

/// Events that are counted together. They may come from several components.
///
/// With `multiplex`, hardware events that do not fit together take turns.
#[pyclass(module = "treadle.counters")]
pub(crate) struct EventSet {
    /// Never locked: a class must be `Sync`, and each call borrows this one whole.
    set: Mutex<treadle_counters::EventSet>,
    names: Vec<Py<PyString>>,
    may_wait: bool,
}

type Line<'py> = (String, String, String, u32, Bound<'py, PyAny>);

#[pymethods]
impl EventSet {
    #[new]
    #[pyo3(signature = (*events, multiplex = false))]
    fn new(py: Python<'_>, events: Vec<String>, multiplex: bool) -> PyResult<Self> {
        let mut this = Self { set: Mutex::default(), names: Vec::new(), may_wait: false };
        this.change(py, |set| {
            if multiplex { set.multiplex() } else { Ok(()) }.and_then(|()| set.add(&events))
        })?;
        Ok(this)
    }

    /// Adds all of the events, if they really open together with those that are there, or else none.
    #[pyo3(signature = (*events))]
    fn add(this: &Bound<'_, Self>, events: Vec<String>) -> PyResult<()> {
        take(this)?.change(this.py(), |set| set.add(&events))
    }

    /// Takes an event out of a stopped set.
    fn remove(this: &Bound<'_, Self>, event: &str) -> PyResult<()> {
        take(this)?.change(this.py(), |set| set.remove(event))
    }

    /// Starts from zero. A thread runs one set of each component at a time.
    fn start(this: &Bound<'_, Self>) -> PyResult<()> {
        take(this)?.call(this.py(), |set| set.start())
    }

    fn _start_alongside(this: &Bound<'_, Self>) -> PyResult<()> {
        take(this)?.call(this.py(), |set| set.start_alongside())
    }

    /// The values since the start or the last reset. A stopped set gives those that it stopped with.
    fn read<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        let (py, mut this) = (this.py(), take(this)?);
        this.call(py, |set| set.read().map(drop))?;
        this.by_name(py, |count| to_number(py, count.value))
    }

    /// Adds the values to `totals`, or to a new dictionary, gives that, and resets the set.
    #[pyo3(signature = (totals = None))]
    fn accum<'py>(
        this: &Bound<'py, Self>,
        totals: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, mut this) = (this.py(), take(this)?);
        let totals = totals.unwrap_or_else(|| PyDict::new(py));
        let earlier = |name| totals.get_item(name)?.map_or(Ok(Value::default()), |total| to_value(&total));
        let mut values = this.names.iter().map(earlier).collect::<PyResult<Vec<_>>>()?;
        this.call(py, |set| set.accum(&mut values))?;
        for (name, value) in this.names.iter().zip(values) {
            totals.set_item(name, to_number(py, value))?;
        }
        Ok(totals)
    }

    /// Sets the values to zero. A running set goes on.
    fn reset(this: &Bound<'_, Self>) -> PyResult<()> {
        take(this)?.call(this.py(), |set| set.reset())
    }

    /// Stops the set, even if a component fails, and gives its values.
    fn stop<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        let (py, mut this) = (this.py(), take(this)?);
        this.call(py, |set| set.stop().map(drop))?;
        this.by_name(py, |count| to_number(py, count.value))
    }

    fn _lines<'py>(this: &Bound<'py, Self>) -> PyResult<Vec<Line<'py>>> {
        let py = this.py();
        let lines = take(this)?.call(py, |set| set.lines())?.into_iter();
        Ok(lines.map(|it| (it.event, it.kernel, it.file, it.line, to_number(py, it.value))).collect())
    }

    /// The names of its events, in the order in which they were added.
    #[getter]
    fn events<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(this.py(), &take(this)?.names)
    }

    #[getter]
    fn _units(this: &Bound<'_, Self>) -> PyResult<Vec<String>> {
        Ok(take(this)?.set().events().map(|event| event.unit.clone()).collect())
    }

    /// For each of the values last given, the share of the time in which it was really counted.
    #[getter]
    fn coverage<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        take(this)?.by_name(this.py(), |count| PyFloat::new(this.py(), count.coverage).into_any())
    }

    #[getter]
    fn is_running(this: &Bound<'_, Self>) -> PyResult<bool> {
        Ok(take(this)?.set().is_running())
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let state = if Self::is_running(this)? { "running" } else { "stopped" };
        Ok(format!("<EventSet of {}, {state}>", Self::events(this)?.to_list().repr()?))
    }
}

#[inline]
fn take<'py>(set: &Bound<'py, EventSet>) -> PyResult<PyRefMut<'py, EventSet>> {
    set.try_borrow_mut().map_err(|_| ConflictError::new_err("another thread is in a call of this event set"))
}

impl EventSet {
    #[inline]
    fn set(&mut self) -> &mut treadle_counters::EventSet {
        self.set.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn call<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut treadle_counters::EventSet) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let (may_wait, set) = (self.may_wait, self.set());
        if may_wait { detached(py, || work(set)) } else { guarded(py, || work(set)) }
    }

    fn change(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut treadle_counters::EventSet) -> Result<(), Error> + Send,
    ) -> PyResult<()> {
        let set = self.set();
        detached(py, || work(set))?;
        let names = set.events().map(|event| PyString::new(py, &event.name).unbind()).collect();
        (self.may_wait, self.names) = (set.may_wait(), names);
        Ok(())
    }

    #[inline]
    fn by_name<'py>(
        &mut self,
        py: Python<'py>,
        convert: impl Fn(&Count) -> Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (values, set) = (PyDict::new(py), self.set.get_mut().unwrap_or_else(PoisonError::into_inner));
        for (name, count) in self.names.iter().zip(set.last_counts()) {
            values.set_item(name, convert(count))?;
        }
        Ok(values)
    }
}
