//! Finds hipRTC, and makes sure that it knows the device.

use std::ffi::c_char;
use std::path::Path;
use std::ptr::null;

use treadle_gpu_source::Target;

use super::Vendor;
use super::library::{self, Library};
use super::rtc::{Output, Rtc, Toolchain};
use super::table::{Status, text_at};
use crate::Error;

functions!(Functions {
    count_architectures: "" "amd_comgr_get_isa_count" (*mut usize) -> Status;
    architecture: "" "amd_comgr_get_isa_name" (usize, *mut *const c_char) -> Status;
});

const OPTIONS: [&str; 6] = [
    "-O3",
    "-std=c++17",
    // The source needs no header, and this one would take most of the time.
    "--hiprtc-no-builtin-header",
    // The source says itself where to fuse.
    "-ffp-contract=off",
    "-fno-gpu-flush-denormals-to-zero",
    "-fhip-fp32-correctly-rounded-divide-sqrt",
];

/// Prefers the hipRTC beside `runtime`, which is of the same release.
pub(super) fn find(target: &Target, architecture: &str, runtime: Option<&Path>) -> Result<Rtc, Error> {
    let load = |names, beside| {
        Library::find(Vendor::Amd, names, beside).map_err(|reason| {
            Error::Unavailable(format!(
                "kernels for AMD's GPUs need hipRTC, but {reason}; install ROCm 6 or later"
            ))
        })
    };
    // PyTorch's copies have no number.
    let library = load(&["libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so"], runtime)?;
    let toolchain = Toolchain::new(&library, Vendor::Amd);
    let file = toolchain.file.clone();
    let library = load(&["libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so"], file.as_deref())?;
    let backend = Backend { functions: Functions::new(&library, Vendor::Amd) };

    // hipRTC crashes on an architecture that it does not know.
    if !backend.knows(architecture)? {
        let reason =
            format!("this release of hipRTC cannot compile for {architecture}: install a newer ROCm");
        return Err(Error::Unavailable(reason));
    }
    let backend_file = library.file(backend.functions.architecture.name);
    let release =
        format!("hipRTC {} {}", library::release(file.as_deref()), library::release(backend_file.as_deref()));
    let options = [format!("--offload-arch={architecture}")].into_iter().chain(OPTIONS.map(String::from));
    Ok(Rtc {
        toolchain,
        target: target.clone(),
        options: options.collect(),
        output: Output::MachineCode,
        release,
    })
}

/// AMD's code object manager, which holds the compiler behind hipRTC.
struct Backend {
    functions: Functions,
}

impl Backend {
    fn knows(&self, architecture: &str) -> Result<bool, Error> {
        let wanted = format!("amdgcn-amd-amdhsa--{architecture}");
        let (mut count, mut name) = (0, null());
        // SAFETY: the pointers are to locals, and each name is a static string.
        unsafe {
            call!(self, count_architectures(&mut count))?;
            for index in 0..count {
                call!(self, architecture(index, &mut name))?;
                if text_at(name) == wanted {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn failure(&self, call: &'static str, code: Status) -> Error {
        Error::Driver { call, code, words: "cannot list the compiler's architectures".into() }
    }
}
