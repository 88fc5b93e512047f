//! Which layers the environment asks for.

use crate::Error;

/// The names in `TREADLE_LAYERS`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layers {
    pub log: bool,
    pub validate: bool,
    pub leaks: bool,
    /// It changes code and not calls, so it is asked for each time that a kernel is built.
    pub sanitize: bool,
}

impl Layers {
    pub fn from_environment() -> Result<Self, Error> {
        let [log, validate, leaks, sanitize] =
            treadle_environment::listed("TREADLE_LAYERS", ["log", "validate", "leaks", "sanitize"])?;
        Ok(Self { log, validate, leaks, sanitize })
    }
}
