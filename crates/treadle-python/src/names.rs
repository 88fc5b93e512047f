//! The dotted names by which the library knows Python's objects.

use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyFunction, PyModule, PyType};

/// One name for an object, whatever alias reached it: `numpy.absolute` for `np.abs`.
pub(crate) fn dotted_name(object: &Bound<'_, PyAny>) -> String {
    let text = |name: &str| object.getattr(name).and_then(|text| text.extract::<String>()).ok();
    let Some(name) = text("__qualname__").or_else(|| text("__name__")) else {
        return format!("<{}>", kind(object));
    };
    if object.is_instance_of::<PyModule>() {
        return name;
    }
    // A wrapper can carry any name, so a module counts only if it really holds the object. Ufuncs name
    // no module before NumPy 2.2.
    let declared = text("__module__");
    let mut modules =
        declared.as_deref().map(|module| module.trim_start_matches('_')).into_iter().chain(["numpy"]);
    match modules.find(|module| holds(module, &name, object).unwrap_or(false)) {
        Some(module) => format!("{module}.{name}"),
        None => name,
    }
}

fn holds(module: &str, name: &str, object: &Bound<'_, PyAny>) -> PyResult<bool> {
    let module = object.py().import("sys")?.getattr("modules")?.get_item(module)?;
    Ok(module.getattr("__dict__")?.get_item(name)?.is(object))
}

/// What a message calls an object.
pub(crate) fn kind(object: &Bound<'_, PyAny>) -> String {
    if object.is_instance_of::<PyFunction>() {
        "Python function".to_owned()
    } else if object.is_instance_of::<PyCFunction>() {
        "built-in function".to_owned()
    } else if object.is_instance_of::<PyType>() {
        "class".to_owned()
    } else {
        object.get_type().name().map_or_else(|_| "object".to_owned(), |name| name.to_string())
    }
}
