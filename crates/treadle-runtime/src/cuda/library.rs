//! Finds and loads a vendor's library.

use std::env;
use std::error::Error as _;
use std::ffi::{OsStr, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use libloading::os::unix;

use super::Vendor;
use super::table::Function;
use crate::handles::lock;

static PACKAGE_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Names the folders in which the vendors' wheels may be unpacked, such as those of Python's `sys.path`.
pub fn search_wheels_in(folders: Vec<PathBuf>) {
    *lock(&PACKAGE_FOLDERS) = folders;
}

pub(super) struct Library(ManuallyDrop<unix::Library>);

impl Library {
    /// Loads the first of `names` from the first place that has one. The error says why none would load.
    pub(super) fn find(vendor: Vendor, names: &[&str], beside: Option<&Path>) -> Result<Self, String> {
        let chosen = env::var_os("TREADLE_LIBRARY_PATH").unwrap_or_default();
        let chosen = env::split_paths(&chosen).filter_map(|folder| std::path::absolute(folder).ok());
        let first = chosen.chain(beside.and_then(Path::parent).map(Path::to_owned));
        let files = |folders: Vec<PathBuf>| {
            // A relative folder would let the working directory supply a library that nobody asked for.
            let folders = folders.into_iter().filter(|folder| folder.is_absolute());
            let files = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
            files.filter(|file| file.exists()).map(|file| (file, 0))
        };
        let by_name = |flags| names.iter().map(move |name| (PathBuf::from(name), flags));
        // A copy that another package has loaded comes early: two runtimes cannot share memory.
        let candidates = (files(first.collect()).chain(by_name(libc::RTLD_NOLOAD)))
            .chain(files(installations(vendor)))
            .chain(by_name(0));

        let mut damage = None;
        for (file, flags) in candidates {
            match Self::open(&file, flags) {
                Ok(library) => return Ok(library),
                Err(reason) if file.is_absolute() => damage = damage.or(Some(reason)),
                Err(_) => {}
            }
        }
        Err(damage.unwrap_or_else(|| format!("{} was not found", names.join(" or "))))
    }

    pub(super) fn open(file: &Path, flags: i32) -> Result<Self, String> {
        // SAFETY: a vendor's library is fit to be loaded, and it is never unloaded.
        match unsafe { unix::Library::open(Some(file), unix::RTLD_LAZY | unix::RTLD_LOCAL | flags) } {
            Ok(library) => Ok(Self(ManuallyDrop::new(library))),
            Err(error) => {
                let reason = error.source().unwrap_or(&error);
                Err(format!("{} cannot be loaded ({reason})", file.display()))
            }
        }
    }

    /// # Safety
    /// `F` is the type of a pointer to the function.
    pub(super) unsafe fn function<F: Copy>(&self, name: &'static str) -> Function<F> {
        // SAFETY: the caller's promise.
        Function { name, address: unsafe { self.0.get::<F>(name) }.ok().map(|symbol| *symbol) }
    }

    /// The file that holds one of the library's symbols.
    pub(super) fn file(&self, symbol: &'static str) -> Option<PathBuf> {
        let mut found = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: the address is only looked up. On success `found` is filled, and its name is a C string.
        let name = unsafe {
            let address = self.function::<*const c_void>(symbol).address?;
            if libc::dladdr(address, found.as_mut_ptr()) == 0 {
                return None;
            }
            std::ffi::CStr::from_ptr(found.assume_init().dli_fname)
        };
        Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
    }
}

/// Tells releases of a library apart, which their version functions do not.
pub(super) fn release(file: Option<&Path>) -> String {
    let details = file.and_then(|file| file.metadata().ok());
    format!("{file:?} {:?}", details.map(|details| (details.len(), details.modified().ok())))
}

/// The library folders of wheels, then those of toolkits.
fn installations(vendor: Vendor) -> Vec<PathBuf> {
    let (wheels, variables, usual): (&[&str], _, _) = match vendor {
        Vendor::Nvidia => (
            &["nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib", "nvidia/cuda_cupti/lib"],
            ["CUDA_HOME", "CUDA_PATH"],
            "/usr/local/cuda",
        ),
        Vendor::Amd => (&["_rocm_sdk_core/lib"], ["ROCM_PATH", "HIP_PATH"], "/opt/rocm"),
    };
    let packages = lock(&PACKAGE_FOLDERS);
    let wheels = packages.iter().flat_map(|folder| wheels.iter().map(|wheel| folder.join(wheel)));
    let homes = variables.into_iter().chain(["CONDA_PREFIX"]).filter_map(env::var_os).chain([usual.into()]);
    let inside = ["lib64", "lib", "extras/CUPTI/lib64"];
    wheels.chain(homes.flat_map(|home| inside.map(|name| Path::new(&home).join(name)))).collect()
}
