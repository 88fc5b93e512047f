//! The vendors' constants and structures.

use super::table::Address;

constants! {
    OUT_OF_MEMORY: "CUDA_ERROR_OUT_OF_MEMORY" 2 "hipErrorOutOfMemory" 2;
    NOT_INITIALISED: "CUDA_ERROR_NOT_INITIALIZED" 3 "hipErrorNotInitialized" 3;
    NEWER_PTX: "CUDA_ERROR_UNSUPPORTED_PTX_VERSION" 222 "" 0;
    NOT_READY: "CUDA_ERROR_NOT_READY" 600 "hipErrorNotReady" 600;
    ILLEGAL_ADDRESS: "CUDA_ERROR_ILLEGAL_ADDRESS" 700 "hipErrorIllegalAddress" 700;
    TIMED_OUT: "CUDA_ERROR_LAUNCH_TIMEOUT" 702 "hipErrorLaunchTimeOut" 702;
    STACK_OVERFLOW: "CUDA_ERROR_HARDWARE_STACK_ERROR" 714 "" 0;
    ILLEGAL_INSTRUCTION: "CUDA_ERROR_ILLEGAL_INSTRUCTION" 715 "" 0;
    MISALIGNED_ADDRESS: "CUDA_ERROR_MISALIGNED_ADDRESS" 716 "" 0;
    WRONG_ADDRESS_SPACE: "CUDA_ERROR_INVALID_ADDRESS_SPACE" 717 "" 0;
    LAUNCH_FAILED: "CUDA_ERROR_LAUNCH_FAILED" 719 "hipErrorLaunchFailure" 719;

    GROUP_SIZE: "CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK" 1 "hipDeviceAttributeMaxThreadsPerBlock" 56;
    GROUP_X: "CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X" 2 "hipDeviceAttributeMaxBlockDimX" 26;
    GROUP_Y: "CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y" 3 "hipDeviceAttributeMaxBlockDimY" 27;
    GROUP_Z: "CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z" 4 "hipDeviceAttributeMaxBlockDimZ" 28;
    GRID_X: "CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X" 5 "hipDeviceAttributeMaxGridDimX" 29;
    GRID_Y: "CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y" 6 "hipDeviceAttributeMaxGridDimY" 30;
    GRID_Z: "CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z" 7 "hipDeviceAttributeMaxGridDimZ" 31;
    WAVE_SIZE: "CU_DEVICE_ATTRIBUTE_WARP_SIZE" 10 "hipDeviceAttributeWarpSize" 87;
    LARGEST_PITCH: "CU_DEVICE_ATTRIBUTE_MAX_PITCH" 11 "hipDeviceAttributeMaxPitch" 58;
    COMPUTE_UNITS: "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT" 16 "hipDeviceAttributeMultiprocessorCount" 63;
    UNIT_SIZE: "CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR" 39
        "hipDeviceAttributeMaxThreadsPerMultiProcessor" 57;
    CAPABILITY_MAJOR: "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR" 75 "" 0;
    CAPABILITY_MINOR: "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR" 76 "" 0;
    HAS_MANAGED_MEMORY: "CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY" 83 "hipDeviceAttributeManagedMemory" 24;
    CAN_COOPERATE: "CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH" 95 "hipDeviceAttributeCooperativeLaunch" 10;
    LOCAL_BYTES: "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN" 97
        "hipDeviceAttributeMaxSharedMemoryPerBlock" 74;

    KERNEL_GROUP_SIZE: "CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK" 0
        "HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK" 0;
    KERNEL_DYNAMIC_BYTES: "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES" 8 "" 0;

    POINTER_TYPE: "CU_POINTER_ATTRIBUTE_MEMORY_TYPE" 2 "HIP_POINTER_ATTRIBUTE_MEMORY_TYPE" 2;
    POINTER_ADDRESS: "CU_POINTER_ATTRIBUTE_DEVICE_POINTER" 3 "HIP_POINTER_ATTRIBUTE_DEVICE_POINTER" 3;
    POINTER_IS_MANAGED: "CU_POINTER_ATTRIBUTE_IS_MANAGED" 8 "HIP_POINTER_ATTRIBUTE_IS_MANAGED" 8;
    POINTER_ORDINAL: "CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL" 9 "HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL" 9;
    HOST_MEMORY: "CU_MEMORYTYPE_HOST" 1 "hipMemoryTypeHost" 1;
    DEVICE_MEMORY: "CU_MEMORYTYPE_DEVICE" 2 "hipMemoryTypeDevice" 2;
    ANY_MEMORY: "CU_MEMORYTYPE_UNIFIED" 4 "" 0;
    ANY_DIRECTION: "" 0 "hipMemcpyDefault" 4;

    PORTABLE_AND_MAPPED: "CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP" 3
        "hipHostMallocPortable | hipHostMallocMapped" 3;
    FOR_ANY_STREAM: "CU_MEM_ATTACH_GLOBAL" 1 "hipMemAttachGlobal" 1;
    BLOCKING_STREAM: "CU_STREAM_DEFAULT" 0 "hipStreamDefault" 0;
    INDEPENDENT_STREAM: "CU_STREAM_NON_BLOCKING" 1 "hipStreamNonBlocking" 1;
    TIMED_EVENT: "CU_EVENT_DEFAULT" 0 "hipEventDefault" 0;
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub(super) struct Copy3d {
    pub(super) from: CopyEnd,
    pub(super) to: CopyEnd,
    pub(super) row_bytes: u64,
    pub(super) rows: u64,
    pub(super) layers: u64,
}

#[derive(Default)]
#[repr(C)]
pub(super) struct CopyEnd {
    pub(super) origin_and_level: [u64; 4],
    pub(super) memory_type: i32,
    pub(super) host: Address,
    pub(super) device: Address,
    pub(super) array_and_reserved: [u64; 2],
    pub(super) pitch: u64,
    pub(super) rows: u64,
}

/// `hipDeviceProp_tR0600`, which alone names the architecture.
#[repr(C, align(8))]
pub(super) struct HipProperties {
    before: [u8; 1160],
    pub(super) architecture: [u8; 256],
    after: [u8; 56],
}

impl HipProperties {
    pub(super) const EMPTY: Self = Self { before: [0; _], architecture: [0; _], after: [0; _] };
}
