//! `call_kernel` as Python sees it. PyO3 would put its arguments in a tuple, for a sixth of a small launch.
#![expect(unsafe_code, reason = "the calling convention is CPython's own")]

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::kernel;

struct Definition(ffi::PyMethodDef);

// SAFETY: Python only reads it.
unsafe impl Sync for Definition {}

static DEFINITION: Definition = Definition(ffi::PyMethodDef {
    ml_name: c"call_kernel".as_ptr(),
    ml_meth: ffi::PyMethodDefPointer { PyCFunctionFast: call },
    ml_flags: ffi::METH_FASTCALL,
    ml_doc: c"call_kernel(kernel, space, /, *args)\n--\n\n\
        Runs `kernel` once for each work-item of `space`, and returns when all have ended."
        .as_ptr(),
});

pub(crate) fn add_call_kernel(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let (definition, name) = ((&raw const DEFINITION.0).cast_mut(), module.name()?);
    // SAFETY: the definition is static, and the result is a new reference or null.
    let function = unsafe {
        Bound::from_owned_ptr_or_err(
            module.py(),
            ffi::PyCFunction_NewEx(definition, module.as_ptr(), name.as_ptr()),
        )
    };
    module.add("call_kernel", function?)
}

unsafe extern "C" fn call(
    _: *mut PyObject,
    first: *mut *mut PyObject,
    count: ffi::Py_ssize_t,
) -> *mut PyObject {
    // SAFETY: Python is running, since it is the caller. It keeps the arguments alive.
    unsafe {
        Python::attach_unchecked(|py| {
            let mut objects = SmallVec::<[_; 16]>::new();
            (0..count).for_each(|index| objects.push(Borrowed::from_ptr(py, *first.offset(index))));
            match kernel::call_kernel(py, &objects) {
                Ok(()) => py.None().into_ptr(),
                Err(exception) => {
                    exception.restore(py);
                    std::ptr::null_mut()
                }
            }
        })
    }
}
