//! The options of an `njit` function, which are read each time that it is compiled.

use pyo3::prelude::*;
use treadle_front::{
    DeclaredOptions, Diagnostic, ErrorModel, FunctionDefinition, Handle, OverloadId, Role, Signature,
};
use treadle_jit::{parse_signature, parse_type};

use crate::compiled::Compiled;

/// A `treadle._njit.Modes`.
#[derive(Default, FromPyObject)]
pub(crate) struct Modes {
    is_parallel: Option<bool>,
    may_fuse: Option<bool>,
    may_reorder: Option<bool>,
    error_model: Option<String>,
    pub releases_lock: bool,
    locals: Vec<(String, String)>,
    signatures: Vec<String>,
    /// Whether every call is converted to one of the signatures.
    is_closed: bool,
    role: String,
}

/// The id of the `_select` of a generic function, or of an overload that came in a pickle.
pub(crate) fn selector_of(object: Handle) -> OverloadId {
    OverloadId(!object.0)
}

/// The object whose `_select` has this id. Such ids count down, and the registry's count up.
pub(crate) fn generic_function(selector: OverloadId) -> Option<Handle> {
    (!selector.0 < selector.0).then_some(Handle(!selector.0))
}

impl Modes {
    /// Any other kind of function is serial, and otherwise follows its caller.
    pub(crate) fn of(function: &Bound<'_, PyAny>) -> PyResult<Self> {
        if !function.is_instance_of::<Compiled>() {
            return Ok(Self { is_parallel: Some(false), ..Self::default() });
        }
        function.call_method0("_modes")?.extract()
    }

    pub(crate) fn signatures(&self) -> Result<Vec<Signature>, Diagnostic> {
        self.signatures.iter().map(|text| parse_signature(text)).collect()
    }

    pub(crate) fn apply(
        &self,
        function: Handle,
        mut definition: FunctionDefinition,
    ) -> Result<FunctionDefinition, Diagnostic> {
        let Self { is_parallel, may_fuse, may_reorder, .. } = *self;
        let error_model = self.error_model.as_deref().map(|name| match name {
            "python" => ErrorModel::Python,
            "ufunc" => ErrorModel::Ufunc,
            _ => ErrorModel::NumPy,
        });
        let boundscheck = definition.options.boundscheck;
        definition.role = match self.role.as_str() {
            "elementwise" => Role::Elementwise,
            "generic" => Role::Generic(selector_of(function)),
            _ => Role::Plain,
        };
        definition.options = DeclaredOptions { boundscheck, is_parallel, may_fuse, may_reorder, error_model };
        if self.is_closed {
            definition.signatures = self.signatures()?;
        }
        for (name, text) in &self.locals {
            definition.locals.push((name.as_str().into(), parse_type(text)?));
        }
        Ok(definition)
    }
}
