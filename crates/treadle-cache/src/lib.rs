//! Compiled code, kept on disk between processes.
//!
//! An entry is named by a hash of all that its compiler was given, so it is never stale: a changed
//! callee, constant or option is another entry. Nothing is locked, so a process may stop anywhere.

mod folder;
mod settings;

use std::io;
use std::path::PathBuf;

use folder::Folder;
pub use settings::Settings;

/// Gives `load` the bytes that are kept for `key`. If there are none, or they are damaged, or `load` refuses
/// them, it gets those that `make` gives, and these are kept. Trouble with the cache is never an error.
pub fn get_or_make<T, E>(
    key: &[&[u8]],
    make: impl FnOnce() -> Result<Vec<u8>, E>,
    load: impl Fn(&[u8]) -> Result<T, E>,
) -> Result<T, E> {
    let settings = Settings::from_environment().ok().filter(|settings| settings.is_enabled);
    let Some(folder) = settings.and_then(|settings| Folder::open_or_create(&settings).ok()) else {
        return load(&make()?);
    };
    let mut hasher = blake3::Hasher::new();
    for part in key {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    let key = hasher.finalize();
    if let Some(loaded) = folder.read(&key).ok().and_then(|bytes| load(&bytes).ok()) {
        return Ok(loaded);
    }
    let bytes = make()?;
    let loaded = load(&bytes)?;
    let _ = folder.write(&key, &bytes);
    Ok(loaded)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: u64,
    /// Of disk, in whole blocks.
    pub bytes: u64,
}

/// What the cache holds, even while it is turned off.
pub fn usage(settings: &Settings) -> Result<Usage, Error> {
    if_present(settings, Folder::usage)
}

/// Removes every entry, and says what they were.
pub fn clear(settings: &Settings) -> Result<Usage, Error> {
    if_present(settings, |folder| folder.shrink_to(0))
}

fn if_present(settings: &Settings, work: fn(&Folder) -> io::Result<Usage>) -> Result<Usage, Error> {
    match Folder::open(settings).and_then(|folder| work(&folder)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Usage::default()),
        result => result.map_err(|cause| Error::Folder { path: settings.folder.clone(), cause }),
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An environment variable has a value that cannot be used.
    #[error(transparent)]
    Setting(#[from] treadle_environment::BadSetting),
    #[error("cannot use the cache in {}: {cause}", path.display())]
    Folder { path: PathBuf, cause: io::Error },
}
