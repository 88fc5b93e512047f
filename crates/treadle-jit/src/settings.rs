//! Settings in the environment that change what is compiled.

use crate::Error;

/// Whether indexing is checked in a kernel that does not say.
pub fn boundscheck_by_default() -> Result<bool, Error> {
    switch("TREADLE_BOUNDSCHECK", true)
}

/// Whether the host should run functions itself, for a debugger.
pub fn is_jit_disabled() -> Result<bool, Error> {
    switch("TREADLE_DISABLE_JIT", false)
}

fn switch(name: &str, default: bool) -> Result<bool, Error> {
    treadle_environment::switch(name, default).map_err(|error| Error::Value(error.to_string()))
}
