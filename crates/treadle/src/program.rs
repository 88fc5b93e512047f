//! Source text.

use std::sync::Arc;

use treadle_jit::{boundscheck_by_default, catch_panic};
use treadle_text::{Checks, Kind, Module};

use crate::{Error, Function, Kernel, Result};

/// A file of the kernel language. Its top level holds imports, constants and functions, and is read, not run.
///
/// A function is compiled at its first call with each list of argument types.
#[derive(Clone)]
pub struct Program(Arc<Module>);

impl Program {
    /// Messages call the text `file`. Every index is checked, even under `boundscheck=False`.
    pub fn new(file: &str, text: &str) -> Result<Self> {
        Self::parse(file, text, Checks::Always)
    }

    /// The same, but `boundscheck=False` and `TREADLE_BOUNDSCHECK=0` turn the checks off.
    ///
    /// # Safety
    /// In every call, each index that is not checked must be within its array.
    #[expect(unsafe_code, reason = "unchecked code can touch any memory")]
    pub unsafe fn allowing_unchecked(file: &str, text: &str) -> Result<Self> {
        Self::parse(file, text, Checks::AsDeclared { by_default: boundscheck_by_default()? })
    }

    fn parse(file: &str, text: &str, checks: Checks) -> Result<Self> {
        Ok(Self(catch_panic(|| Ok(Module::parse(file, text, checks)?))?))
    }

    /// A function that is decorated with `treadle.kernel` or `cuda.jit`. It keeps what it compiles, so keep
    /// it.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let function = self.find(name)?;
        match function.kind() {
            Kind::Kernel(dialect) => Kernel::new(function, dialect),
            _ => {
                Err(Error::invalid(format!("`{name}` is not decorated with `treadle.kernel` or `cuda.jit`")))
            }
        }
    }

    /// Any function but a kernel. It keeps what it compiles, so keep it.
    pub fn function(&self, name: &str) -> Result<Function> {
        let function = self.find(name)?;
        match function.kind() {
            Kind::Kernel(_) => Err(Error::invalid(format!("`{name}` is a kernel, which must be launched"))),
            _ => Ok(Function::new(function)),
        }
    }

    fn find(&self, name: &str) -> Result<treadle_text::Function> {
        self.0
            .function(name)
            .ok_or_else(|| Error::invalid(format!("{} has no function `{name}`", self.0.file())))
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Program").field(&self.0.file()).finish()
    }
}
