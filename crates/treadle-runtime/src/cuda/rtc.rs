//! What NVRTC and hipRTC have in common.

use std::ffi::c_char;
use std::path::PathBuf;
use std::ptr::null;

use treadle_gpu_source::Target;

use super::Vendor;
use super::library::Library;
use super::table::{Function, Handle, Status, text_at, text_in};
use crate::Error;
use crate::gpu::{Compiler, c_string};

functions!(Functions {
    describe: "nvrtcGetErrorString" "hiprtcGetErrorString" (Status) -> *const c_char;
    version: "nvrtcVersion" "" (*mut i32, *mut i32) -> Status;
    count_architectures: "nvrtcGetNumSupportedArchs" "" (*mut i32) -> Status;
    architectures: "nvrtcGetSupportedArchs" "" (*mut u32) -> Status;
    create: "nvrtcCreateProgram" "hiprtcCreateProgram"
        (*mut Handle, *const c_char, *const c_char, i32, *const *const c_char, *const *const c_char)
        -> Status;
    destroy: "nvrtcDestroyProgram" "hiprtcDestroyProgram" (*mut Handle) -> Status;
    compile: "nvrtcCompileProgram" "hiprtcCompileProgram" (Handle, i32, *const *const c_char) -> Status;
    log_size: "nvrtcGetProgramLogSize" "hiprtcGetProgramLogSize" (Handle, *mut usize) -> Status;
    log: "nvrtcGetProgramLog" "hiprtcGetProgramLog" (Handle, *mut u8) -> Status;
    code_size: "nvrtcGetCUBINSize" "hiprtcGetCodeSize" (Handle, *mut usize) -> Status;
    code: "nvrtcGetCUBIN" "hiprtcGetCode" (Handle, *mut u8) -> Status;
    ptx_size: "nvrtcGetPTXSize" "" (Handle, *mut usize) -> Status;
    ptx: "nvrtcGetPTX" "" (Handle, *mut u8) -> Status;
});

/// A compiler's library.
pub(super) struct Toolchain {
    pub(super) functions: Functions,
    pub(super) file: Option<PathBuf>,
}

/// What a compiler is asked to give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Output {
    MachineCode,
    /// For the driver to finish.
    Ptx,
}

/// A compiler, set up for one device.
pub(super) struct Rtc {
    pub(super) toolchain: Toolchain,
    pub(super) target: Target,
    pub(super) options: Vec<String>,
    pub(super) output: Output,
    pub(super) release: String,
}

impl Compiler for Rtc {
    fn target(&self) -> &Target {
        &self.target
    }

    fn identity(&self) -> Result<String, Error> {
        Ok(format!("{} {}", self.release, self.options.join(" ")))
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>, Error> {
        let source = c_string(source)?;
        let options = self.options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>, _>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (toolchain, functions) = (&self.toolchain, &self.toolchain.functions);
        let mut program = 0;
        // SAFETY: the strings outlive the program, which is used only until it is destroyed.
        unsafe {
            call!(
                toolchain,
                create(&mut program, source.as_ptr(), c"kernel.cu".as_ptr(), 0, null(), null())
            )?;
            let code = match call!(toolchain, compile(program, options.len() as i32, options.as_ptr())) {
                Ok(()) if self.output == Output::Ptx => {
                    toolchain.fetch(program, &functions.ptx_size, &functions.ptx)
                }
                Ok(()) => toolchain.fetch(program, &functions.code_size, &functions.code),
                Err(Error::Driver { call, code, words }) => {
                    let log =
                        toolchain.fetch(program, &functions.log_size, &functions.log).unwrap_or_default();
                    let words = format!("{words}\n{}", text_in(&log)).trim_end().to_owned();
                    Err(Error::Driver { call, code, words })
                }
                Err(other) => Err(other),
            };
            call!(toolchain, destroy(&mut program)).and(code)
        }
    }
}

impl Toolchain {
    pub(super) fn new(library: &Library, vendor: Vendor) -> Self {
        let functions = Functions::new(library, vendor);
        Self { file: library.file(functions.compile.name), functions }
    }

    pub(super) fn failure(&self, call: &'static str, code: Status) -> Error {
        // SAFETY: `describe` gives a static string.
        let words =
            unsafe { text_at(self.functions.describe.address.map_or(null(), |describe| describe(code))) };
        Error::Driver { call, code, words }
    }

    /// # Safety
    /// The program is alive, and `read` writes as many bytes as `measure` says.
    unsafe fn fetch(
        &self,
        program: Handle,
        measure: &Function<unsafe extern "C" fn(Handle, *mut usize) -> Status>,
        read: &Function<unsafe extern "C" fn(Handle, *mut u8) -> Status>,
    ) -> Result<Vec<u8>, Error> {
        let check = |name, code| if code == 0 { Ok(()) } else { Err(self.failure(name, code)) };
        let mut size = 0;
        // SAFETY: the caller's promise.
        unsafe {
            check(measure.name, measure.get()?(program, &mut size))?;
            let mut bytes = vec![0; size];
            check(read.name, read.get()?(program, bytes.as_mut_ptr())).map(|()| bytes)
        }
    }
}
