//! The dotted names by which the library knows Python's objects.

use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyFunction, PyModule, PyType};

use crate::errors::{dismiss, text_of};
use crate::values::is_enum;

/// One name for an object, whatever alias reached it: `numpy.absolute` for `np.abs`.
pub(crate) fn dotted_name(object: &Bound<'_, PyAny>) -> String {
    if is_lacking(object) {
        return text_of(object);
    }
    let text = |name: &str| object.getattr_opt(name).map_err(dismiss).ok()??.extract::<String>().ok();
    if let Some(name) = text("_compiled_as") {
        return name;
    }
    let Some(name) = text("__qualname__").or_else(|| text("__name__")) else {
        return format!("<{}>", kind(object));
    };
    if object.is_instance_of::<PyModule>() {
        return name;
    }
    // These modules' functions are methods of one hidden generator.
    if let Some((_, method)) = name.split_once('.')
        && let Some(module) =
            ["numpy.random", "random"].iter().find(|it| holds(it, method, object).unwrap_or(false))
    {
        return format!("{module}.{method}");
    }
    // A wrapper can carry any name, so a module counts only if it really holds the object. Ufuncs name
    // no module before NumPy 2.2.
    let declared = text("__module__").unwrap_or_default();
    // What a package takes from a private module goes by the package's name.
    let package = declared.split("._").next().unwrap_or_default();
    // NumPy 1.26 says that `seed` is from `numpy.random.mtrand`.
    let mut modules = ["numpy.random", package.trim_start_matches('_'), &declared, "numpy"].into_iter();
    match modules.find(|module| holds(module, &name, object).unwrap_or(false)) {
        Some(module) => format!("{module}.{name}"),
        None => name,
    }
}

fn holds(module: &str, name: &str, object: &Bound<'_, PyAny>) -> PyResult<bool> {
    let module = object.py().import("sys")?.getattr("modules")?.get_item(module)?;
    // A name may lie inside another: `atomic.add`.
    let mut parts = name.split('.');
    let outermost = module.getattr("__dict__")?.get_item(parts.next())?;
    let found = parts.try_fold(outermost, |holder, part| holder.getattr(part))?;
    Ok(found.is(object))
}

/// Whether `object` is what `treadle run` serves in place of something that Treadle does not have.
fn is_lacking(object: &Bound<'_, PyAny>) -> bool {
    has_class_named(object, "Lacking")
}

/// An `isinstance` for classes whose modules take longer to import than a kernel takes to compile.
pub(crate) fn has_class_named(object: &Bound<'_, PyAny>, name: &str) -> bool {
    let is_named = |class: &Bound<'_, PyType>| class.name().is_ok_and(|found| found == name);
    object.get_type().mro().iter().any(|class| class.cast::<PyType>().is_ok_and(is_named))
}

/// What a message calls an object.
pub(crate) fn kind(object: &Bound<'_, PyAny>) -> String {
    if is_lacking(object) {
        "name that Treadle lacks".to_owned()
    } else if object.is_instance_of::<PyFunction>() {
        "Python function".to_owned()
    } else if object.is_instance_of::<PyCFunction>() {
        "built-in function".to_owned()
    } else if let Ok(class) = object.cast::<PyType>() {
        if is_enum(class).unwrap_or(false) { "enum" } else { "class" }.to_owned()
    } else {
        object.get_type().name().map_or_else(|_| "object".to_owned(), |name| text_of(&name))
    }
}
