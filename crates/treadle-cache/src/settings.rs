//! What the environment asks of the cache.

use std::env;
use std::path::PathBuf;

use treadle_environment::{read, switch, variable};

use crate::Error;
use crate::folder::user;

const DEFAULT_MEBIBYTES: f64 = 256.0;

#[derive(Clone, Debug)]
pub struct Settings {
    pub is_enabled: bool,
    /// Holds nothing but this user's cache, so the folder that the environment names may be shared.
    pub folder: PathBuf,
    pub limit_bytes: u64,
}

impl Settings {
    pub fn from_environment() -> Result<Self, Error> {
        let is_enabled = switch("TREADLE_CACHE", true)?;
        let mebibytes = read("TREADLE_CACHE_MIB", "a number above 0", |text| {
            text.parse().ok().filter(|&mebibytes: &f64| mebibytes > 0.0)
        })?;
        let parent = variable("TREADLE_CACHE_DIR").map_or_else(default_parent, PathBuf::from);
        Ok(Self {
            is_enabled,
            folder: parent.join(format!("user-{}", user())),
            limit_bytes: (mebibytes.unwrap_or(DEFAULT_MEBIBYTES) * f64::from(1 << 20)) as u64,
        })
    }
}

/// As the XDG base directory specification says, which ignores a relative path.
fn default_parent() -> PathBuf {
    let named = variable("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let caches = named.or_else(|| Some(env::home_dir()?.join(".cache")));
    caches.unwrap_or_else(env::temp_dir).join("treadle")
}
