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
        let (mut layers, list) = (Self::default(), std::env::var_os("TREADLE_LAYERS").unwrap_or_default());
        for name in list.to_string_lossy().split([',', ' ']).filter(|name| !name.is_empty()) {
            match name {
                "log" => layers.log = true,
                "validate" => layers.validate = true,
                "leaks" => layers.leaks = true,
                "sanitize" => layers.sanitize = true,
                _ => {
                    return Err(Error::Setting(format!(
                        "TREADLE_LAYERS may list log, validate, leaks and sanitize, not {name:?}"
                    )));
                }
            }
        }
        Ok(layers)
    }
}
