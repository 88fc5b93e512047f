//! CUDA's driver API and HIP: their functions, how they start, and what their failures mean.

use std::ffi::c_char;
use std::path::PathBuf;
use std::ptr::null;

use super::Vendor;
use super::constants::{self, Copy3d, HipProperties};
use super::library::Library;
use super::table::{Address, Constant, Handle, Status, text_at};
use crate::Error;

functions!(Functions {
    initialise: "cuInit" "" (u32) -> Status;
    version: "cuDriverGetVersion" "hipDriverGetVersion" (*mut i32) -> Status;
    describe: "cuGetErrorString" "hipDrvGetErrorString" (Status, *mut *const c_char) -> Status;
    clear_error: "" "hipGetLastError" () -> Status;

    count_devices: "cuDeviceGetCount" "hipGetDeviceCount" (*mut i32) -> Status;
    device: "cuDeviceGet" "hipDeviceGet" (*mut i32, i32) -> Status;
    device_name: "cuDeviceGetName" "hipDeviceGetName" (*mut u8, i32, i32) -> Status;
    device_bytes: "cuDeviceTotalMem_v2" "hipDeviceTotalMem" (*mut u64, i32) -> Status;
    device_attribute: "cuDeviceGetAttribute" "hipDeviceGetAttribute" (*mut i32, i32, i32) -> Status;
    device_properties: "" "hipGetDevicePropertiesR0600" (*mut HipProperties, i32) -> Status;
    bus_name: "cuDeviceGetPCIBusId" "hipDeviceGetPCIBusId" (*mut u8, i32, i32) -> Status;
    retain_context: "cuDevicePrimaryCtxRetain" "hipDevicePrimaryCtxRetain" (*mut Handle, i32) -> Status;
    current_context: "cuCtxGetCurrent" "" (*mut Handle) -> Status;
    set_context: "cuCtxSetCurrent" "" (Handle) -> Status;
    current_device: "" "hipGetDevice" (*mut i32) -> Status;
    set_device: "" "hipSetDevice" (i32) -> Status;

    free_bytes: "cuMemGetInfo_v2" "hipMemGetInfo" (*mut u64, *mut u64) -> Status;
    allocate: "cuMemAlloc_v2" "hipMalloc" (*mut Address, u64) -> Status;
    allocate_pinned: "cuMemHostAlloc" "hipHostMalloc" (*mut Address, u64, i32) -> Status;
    allocate_managed: "cuMemAllocManaged" "hipMallocManaged" (*mut Address, u64, i32) -> Status;
    free: "cuMemFree_v2" "hipFree" (Address) -> Status;
    free_pinned: "cuMemFreeHost" "hipHostFree" (Address) -> Status;
    pointer_attributes: "cuPointerGetAttributes" "hipDrvPointerGetAttributes"
        (u32, *const i32, *const *mut u64, Address) -> Status;

    copy: "cuMemcpyAsync" "" (Address, Address, u64, Handle) -> Status;
    copy_3d: "cuMemcpy3DAsync_v2" "" (*const Copy3d, Handle) -> Status;
    hip_copy: "" "hipMemcpyAsync" (Address, Address, u64, i32, Handle) -> Status;
    hip_copy_2d: "" "hipMemcpy2DAsync" (Address, u64, Address, u64, u64, u64, i32, Handle) -> Status;
    fill_8: "cuMemsetD8Async" "hipMemsetD8Async" (Address, u8, u64, Handle) -> Status;
    fill_16: "cuMemsetD16Async" "hipMemsetD16Async" (Address, u16, u64, Handle) -> Status;
    fill_32: "cuMemsetD32Async" "hipMemsetD32Async" (Address, u32, u64, Handle) -> Status;

    create_stream: "cuStreamCreate" "hipStreamCreateWithFlags" (*mut Handle, i32) -> Status;
    destroy_stream: "cuStreamDestroy_v2" "hipStreamDestroy" (Handle) -> Status;
    finish: "cuStreamSynchronize" "hipStreamSynchronize" (Handle) -> Status;
    finish_all: "cuCtxSynchronize" "hipDeviceSynchronize" () -> Status;
    queue_after: "cuStreamWaitEvent" "hipStreamWaitEvent" (Handle, Handle, u32) -> Status;
    create_event: "cuEventCreate" "hipEventCreateWithFlags" (*mut Handle, i32) -> Status;
    destroy_event: "cuEventDestroy_v2" "hipEventDestroy" (Handle) -> Status;
    record: "cuEventRecord" "hipEventRecord" (Handle, Handle) -> Status;
    query: "cuEventQuery" "hipEventQuery" (Handle) -> Status;
    wait: "cuEventSynchronize" "hipEventSynchronize" (Handle) -> Status;
    elapsed: "cuEventElapsedTime" "hipEventElapsedTime" (*mut f32, Handle, Handle) -> Status;

    load: "cuModuleLoadData" "hipModuleLoadData" (*mut Handle, *const u8) -> Status;
    unload: "cuModuleUnload" "hipModuleUnload" (Handle) -> Status;
    kernel: "cuModuleGetFunction" "hipModuleGetFunction" (*mut Handle, Handle, *const c_char) -> Status;
    kernel_attribute: "cuFuncGetAttribute" "hipFuncGetAttribute" (*mut i32, i32, Handle) -> Status;
    set_kernel_attribute: "cuFuncSetAttribute" "" (Handle, i32, i32) -> Status;
    groups_in_unit: "cuOccupancyMaxActiveBlocksPerMultiprocessor"
        "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor" (*mut i32, Handle, i32, u64) -> Status;
    launch: "cuLaunchKernel" "hipModuleLaunchKernel"
        (Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *const *const u8, *const *const u8) -> Status;
    launch_together: "cuLaunchCooperativeKernel" "hipModuleLaunchCooperativeKernel"
        (Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *const *const u8) -> Status;
});

/// After one of these the vendor refuses every call, for as long as the process lives.
const FATAL: [Constant; 7] = [
    constants::ILLEGAL_ADDRESS,
    constants::TIMED_OUT,
    constants::STACK_OVERFLOW,
    constants::ILLEGAL_INSTRUCTION,
    constants::MISALIGNED_ADDRESS,
    constants::WRONG_ADDRESS_SPACE,
    constants::LAUNCH_FAILED,
];

pub(super) struct Api {
    pub(super) vendor: Vendor,
    pub(super) functions: Functions,
    pub(super) file: Option<PathBuf>,
}

impl Api {
    /// Loads and starts the vendor's library, and counts its devices. That makes no context.
    pub(super) fn start(vendor: Vendor) -> Result<(Self, i32), Error> {
        let (names, advice): (&[&str], _) = match vendor {
            Vendor::Nvidia => (&["libcuda.so.1"], "an NVIDIA GPU and its driver, 525 or later"),
            Vendor::Amd => (&["libamdhip64.so.7", "libamdhip64.so.6"], "an AMD GPU and ROCm 6 or later"),
        };
        let unavailable = |reason: String| Error::Unavailable(format!("{reason}; install {advice}"));
        let library = Library::find(vendor, names, None).map_err(unavailable)?;
        let functions = Functions::new(&library, vendor);
        let api = Self { vendor, file: library.file(functions.count_devices.name), functions };

        let mut count = 0;
        // SAFETY: the pointer is to a local. HIP starts itself.
        let counted = unsafe {
            let started = if vendor == Vendor::Nvidia { call!(api, initialise(0)) } else { Ok(()) };
            started.and_then(|()| call!(api, count_devices(&mut count)))
        };
        match counted {
            Err(error) if api.is(&error, constants::NOT_INITIALISED) => Err(Error::Unavailable(format!(
                "{error}; if this process is a fork of one that uses the GPU, start it with 'spawn'"
            ))),
            Err(error) => Err(unavailable(error.to_string())),
            Ok(()) if count == 0 => Err(unavailable("the driver has no device".into())),
            Ok(()) => Ok((api, count)),
        }
    }

    /// The major and minor release of the API.
    pub(super) fn version(&self) -> Result<(i32, i32), Error> {
        let mut version = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(self, version(&mut version)) }?;
        Ok(match self.vendor {
            Vendor::Nvidia => (version / 1000, version / 10 % 100),
            Vendor::Amd => (version / 10_000_000, version / 100_000 % 100),
        })
    }

    pub(super) fn is(&self, error: &Error, status: Constant) -> bool {
        matches!(error, Error::Driver { code, .. } if *code == status.of(self.vendor))
    }

    #[cold]
    pub(super) fn failure(&self, call: &'static str, code: Status) -> Error {
        let mut words = null();
        // SAFETY: `describe` leaves null or a static string.
        let mut words = unsafe {
            if let Some(describe) = self.functions.describe.address {
                describe(code, &mut words);
            }
            // HIP also keeps the failure for the thread, where PyTorch would take it for one of its own.
            if let Some(clear_error) = self.functions.clear_error.address {
                clear_error();
            }
            text_at(words)
        };
        if FATAL.iter().any(|status| status.of(self.vendor) == code) {
            words += ". A kernel has crashed, and this process cannot use the device again. If it was \
                      compiled without bounds checks, turn them on";
        } else if code == constants::NEWER_PTX.of(self.vendor) {
            words += ". Update NVIDIA's driver, or install an NVRTC that knows this GPU";
        }
        Error::Driver { call, code, words }
    }
}
