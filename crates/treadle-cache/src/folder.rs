//! The files.
//!
//! An entry holds a checksum of its key and its bytes, and then the bytes. It is written under a name of
//! its own and renamed, so readers see all of it or none. Its time of modification is that of its last use.
//!
//! Listing the folder for each new entry would take longer than compiling. So each writer appends a byte
//! to a *tally* for each block that it is about to add. When that comes to a quarter of the limit, the
//! writer shrinks the folder to the other three quarters and starts the tally again.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use blake3::{Hash, OUT_LEN};

use crate::{Settings, Usage};

const TALLY: &str = "tally";
const BLOCK_BYTES: u64 = 4096;

pub(crate) struct Folder {
    path: PathBuf,
    limit_bytes: u64,
}

struct Entry {
    last_use: SystemTime,
    path: PathBuf,
    bytes: u64,
}

impl Folder {
    pub(crate) fn open(settings: &Settings) -> io::Result<Self> {
        require_private(&fs::metadata(&settings.folder)?)?;
        Ok(Self { path: settings.folder.clone(), limit_bytes: settings.limit_bytes })
    }

    pub(crate) fn open_or_create(settings: &Settings) -> io::Result<Self> {
        Self::open(settings).or_else(|_| {
            DirBuilder::new().recursive(true).mode(0o700).create(&settings.folder)?;
            Self::open(settings)
        })
    }

    pub(crate) fn read(&self, key: &Hash) -> io::Result<Vec<u8>> {
        let mut file = self.file(&key.to_hex(), OpenOptions::new().read(true))?;
        // Whoever can write to the parent may have swapped the folder since it was checked.
        require_private(&file.metadata()?)?;
        let (mut expected, mut bytes) = ([0; OUT_LEN], Vec::new());
        file.read_exact(&mut expected)?;
        (&file).take(self.limit_bytes).read_to_end(&mut bytes)?;
        if checksum(key, &bytes) != expected {
            return Err(ErrorKind::InvalidData.into());
        }
        // A cache that cannot be written can still be read.
        let _ = file.set_modified(SystemTime::now());
        Ok(bytes)
    }

    pub(crate) fn write(&self, key: &Hash, bytes: &[u8]) -> io::Result<()> {
        let content = [checksum(key, bytes).as_bytes(), bytes].concat();
        self.make_room((content.len() as u64).div_ceil(BLOCK_BYTES))?;
        let (name, now) = (key.to_hex(), SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
        let draft = format!("{name}.{}.{}", std::process::id(), now.as_nanos());
        let mut file = self.file(&draft, OpenOptions::new().write(true).create_new(true))?;
        let draft = self.path.join(draft);
        let written = file.write_all(&content).and_then(|()| fs::rename(&draft, self.path.join(&*name)));
        written.or_else(|_| fs::remove_file(&draft))
    }

    fn make_room(&self, blocks: u64) -> io::Result<()> {
        let quarter = self.limit_bytes / 4;
        if blocks * BLOCK_BYTES > quarter {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let mut tally = self.file(TALLY, OpenOptions::new().append(true).create(true))?;
        tally.write_all(&vec![b'.'; blocks as usize])?;
        if tally.stream_position()?.saturating_mul(BLOCK_BYTES) > quarter {
            self.shrink_to(self.limit_bytes - quarter)?;
            tally.set_len(blocks)?;
        }
        Ok(())
    }

    pub(crate) fn usage(&self) -> io::Result<Usage> {
        Ok(total(&self.entries()?))
    }

    /// Removes the entries that have gone unused longest, and says what they were.
    pub(crate) fn shrink_to(&self, bytes: u64) -> io::Result<Usage> {
        let mut entries = self.entries()?;
        entries.sort_by_key(|entry| entry.last_use);
        let mut kept = 0;
        while let Some(newest) = entries.pop_if(|newest| kept + newest.bytes <= bytes) {
            kept += newest.bytes;
        }
        for entry in &entries {
            match fs::remove_file(&entry.path) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(total(&entries))
    }

    /// Drafts count too, so that those of killed processes go in their turn.
    fn entries(&self) -> io::Result<Vec<Entry>> {
        let entries = fs::read_dir(&self.path)?.filter_map(|item| {
            let item = item.ok()?;
            Hash::from_hex(item.file_name().to_str()?.split('.').next()?).ok()?;
            let metadata = item.metadata().ok().filter(|metadata| !metadata.is_dir())?;
            let bytes = metadata.len().max(1).next_multiple_of(BLOCK_BYTES);
            Some(Entry { last_use: metadata.modified().ok()?, path: item.path(), bytes })
        });
        Ok(entries.collect())
    }

    /// Follows no link, and does not wait for a pipe.
    fn file(&self, name: &str, options: &mut OpenOptions) -> io::Result<File> {
        options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(self.path.join(name))
    }
}

fn total(entries: &[Entry]) -> Usage {
    Usage { entries: entries.len() as u64, bytes: entries.iter().map(|entry| entry.bytes).sum() }
}

fn checksum(key: &Hash, bytes: &[u8]) -> Hash {
    blake3::keyed_hash(key.as_bytes(), bytes)
}

/// Entries are run as code, so none is taken that somebody else could have written.
fn require_private(metadata: &Metadata) -> io::Result<()> {
    if metadata.uid() != user() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "other users can write to it"));
    }
    Ok(())
}

#[expect(unsafe_code, reason = "the standard library does not give the user's id")]
pub(crate) fn user() -> u32 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), ..Config::default() })]
        #[test]
        fn only_what_was_written_is_read(bytes: Vec<u8>, place: Index, cut in 0..80usize, pasted: Vec<u8>, keep in 0..4usize) {
            let path = std::env::temp_dir().join(format!("treadle-cache-test-{}", std::process::id()));
            let settings = Settings { is_enabled: true, folder: path.clone(), limit_bytes: 1 << 20 };
            let (folder, key) = (Folder::open_or_create(&settings)?, blake3::hash(b"key"));
            folder.write(&key, &bytes)?;
            let entry = path.join(&*key.to_hex());
            let original = fs::read(&entry)?;
            let start = place.index(original.len() + 1);
            let rest = original.get(start + cut % [1, 2, 8, 80][keep]..).unwrap_or_default();
            let damaged = [&original[..start], &pasted[..pasted.len().min(keep)], rest].concat();
            fs::write(&entry, &damaged)?;
            let read = folder.read(&key).ok();
            fs::remove_dir_all(&path)?;
            prop_assert_eq!(read, (damaged == original).then_some(bytes));
        }
    }
}
