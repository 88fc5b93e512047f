//! The output folder, which has a file for each process of a run and nothing else.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;
use std::{env, process};

use crate::Error;

const NAME: &str = "papi_hl_output";
const RANK_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "ALPS_APP_PE", "PMI_RANK", "SLURM_PROCID"];

/// When the run began: at the first call, which the first region makes if nothing did sooner. Output from
/// before then is an earlier run's, and what comes later is from other processes of this one.
pub fn note_start() -> SystemTime {
    static START: OnceLock<SystemTime> = OnceLock::new();
    *START.get_or_init(SystemTime::now)
}

/// Absolute, since the program may change its directory before it ends.
pub(super) fn choose() -> Result<PathBuf, Error> {
    let folder = Path::new(&env::var_os("PAPI_OUTPUT_DIRECTORY").unwrap_or_default()).join(NAME);
    std::path::absolute(&folder).map_err(|error| cannot_write(&folder, &error))
}

/// Renames it, with the time of its last change.
pub(super) fn set_aside_earlier_run(folder: &Path) -> Result<(), Error> {
    let start = note_start();
    let changed =
        fs::metadata(folder).ok().filter(fs::Metadata::is_dir).and_then(|data| data.modified().ok());
    let Some(changed) = changed.filter(|&changed| changed < start) else { return Ok(()) };
    let stamp = changed.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    // Every process of this run picks the same name, and a folder with files is never replaced. So only one
    // of them can succeed, even if another has begun the new folder in the meantime.
    let aside = folder.with_file_name(format!("{NAME}-{}.{:09}", stamp.as_secs(), stamp.subsec_nanos()));
    match fs::rename(folder, &aside) {
        Err(error) if !aside.exists() => Err(cannot_write(&aside, &error)),
        _ => Ok(()),
    }
}

/// Replaces this process's file whole. The first call chooses it.
pub(super) fn write(
    folder: &Path,
    file: &mut Option<PathBuf>,
    fill: impl Fn(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let unique = format!("{}.{}", process::id(), note_start().elapsed().unwrap_or_default().as_nanos());
    let draft = folder.with_file_name(format!(".{NAME}.{unique}"));
    let mut attempt = || {
        fs::create_dir_all(folder)?;
        let mut out = BufWriter::new(File::create_new(&draft)?);
        fill(&mut out)?;
        out.flush()?;
        let path = match file {
            Some(path) => path,
            None => file.insert(claim(folder)?),
        };
        fs::rename(&draft, path)
    };
    attempt().map_err(|error| {
        _ = fs::remove_file(&draft);
        cannot_write(folder, &error)
    })
}

/// The file of this rank, or the next that is free.
fn claim(folder: &Path) -> io::Result<PathBuf> {
    let rank = RANK_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok());
    let mut rank = u64::from(rank.unwrap_or(process::id() % 1_000_000));
    loop {
        let path = folder.join(format!("rank_{rank:06}.json"));
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => rank += 1,
            outcome => return outcome.map(|_| path),
        }
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Error::Output { path: path.display().to_string(), reason: error.to_string() }
}
