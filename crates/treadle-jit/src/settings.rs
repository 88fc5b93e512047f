//! Settings in the environment that change what is compiled.

use crate::Error;

/// Whether indexing is checked in a kernel that does not say.
pub fn boundscheck_by_default() -> Result<bool, Error> {
    let value = std::env::var_os("TREADLE_BOUNDSCHECK").unwrap_or_default();
    match value.to_str() {
        Some("" | "1") => Ok(true),
        Some("0") => Ok(false),
        _ => Err(Error::Value(format!("TREADLE_BOUNDSCHECK must be 0 or 1, not {value:?}"))),
    }
}
