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
    let value = std::env::var_os(name).unwrap_or_default();
    match value.to_str() {
        Some("") => Ok(default),
        Some("1") => Ok(true),
        Some("0") => Ok(false),
        _ => Err(Error::Value(format!("{name} must be 0 or 1, not {value:?}"))),
    }
}
