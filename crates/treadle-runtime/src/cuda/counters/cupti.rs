//! NVIDIA's profiling library, CUPTI: its functions, its structures, and what its failures mean.

use std::ffi::c_char;
use std::mem::offset_of;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::library::Library;
use super::table::{Address, Handle, Status};
use super::{Gpu, Vendor, failed, words_for};
use crate::Error;
use crate::handles::get_or_make;

pub(super) type Lend = unsafe extern "C" fn(*mut *mut u64, *mut usize, *mut usize);
pub(super) type TakeBack = unsafe extern "C" fn(Handle, u32, *mut u8, usize, usize);

functions!(Functions {
    describe: "cuptiGetResultString" "" (Status, *mut *const c_char) -> Status;

    register: "cuptiActivityRegisterCallbacks" "" (Lend, TakeBack) -> Status;
    record: "cuptiActivityEnable" "" (i32) -> Status;
    stop_recording: "cuptiActivityDisable" "" (i32) -> Status;
    flush: "cuptiActivityFlushAll" "" (i32) -> Status;
    next_record: "cuptiActivityGetNextRecord" "" (*mut u8, usize, *mut Address) -> Status;
    count_dropped: "cuptiActivityGetNumDroppedRecords" "" (Handle, u32, *mut usize) -> Status;

    initialise: "cuptiProfilerInitialize" "" (*mut Initialise) -> Status;
    chip: "cuptiDeviceGetChipName" "" (*mut Chip) -> Status;
    availability: "cuptiProfilerGetCounterAvailability" "" (*mut Availability) -> Status;
    create_host: "cuptiProfilerHostInitialize" "" (*mut CreateHost) -> Status;
    destroy_host: "cuptiProfilerHostDeinitialize" "" (*mut DestroyHost) -> Status;
    properties: "cuptiProfilerHostGetMetricProperties" "" (*mut Properties) -> Status;
    add_metrics: "cuptiProfilerHostConfigAddMetrics" "" (*mut AddMetrics) -> Status;
    plan_size: "cuptiProfilerHostGetConfigImageSize" "" (*mut PlanSize) -> Status;
    plan: "cuptiProfilerHostGetConfigImage" "" (*mut Plan) -> Status;
    passes: "cuptiProfilerHostGetNumOfPasses" "" (*mut Passes) -> Status;
    evaluate: "cuptiProfilerHostEvaluateToGpuValues" "" (*mut Evaluate) -> Status;

    enable: "cuptiRangeProfilerEnable" "" (*mut Enable) -> Status;
    disable: "cuptiRangeProfilerDisable" "" (*mut Disable) -> Status;
    data_size: "cuptiRangeProfilerGetCounterDataSize" "" (*mut DataSize) -> Status;
    clear: "cuptiRangeProfilerCounterDataImageInitialize" "" (*mut Clear) -> Status;
    configure: "cuptiRangeProfilerSetConfig" "" (*mut Configure) -> Status;
    start: "cuptiRangeProfilerStart" "" (*mut Start) -> Status;
    push: "cuptiRangeProfilerPushRange" "" (*mut Push) -> Status;
    pop: "cuptiRangeProfilerPopRange" "" (*mut Pop) -> Status;
    stop: "cuptiRangeProfilerStop" "" (*mut Stop) -> Status;
    decode: "cuptiRangeProfilerDecodeData" "" (*mut Decode) -> Status;
    count_ranges: "cuptiRangeProfilerGetCounterDataInfo" "" (*mut CountRanges) -> Status;
});

numbers! {
    INVALID_PARAMETER: "CUPTI_ERROR_INVALID_PARAMETER" 1;
    NO_MORE_RECORDS: "CUPTI_ERROR_MAX_LIMIT_REACHED" 12;
    INVALID_METRIC: "CUPTI_ERROR_INVALID_METRIC_NAME" 17;
    BUSY: "CUPTI_ERROR_HARDWARE_BUSY" 26;
    NOT_SUPPORTED: "CUPTI_ERROR_NOT_SUPPORTED" 27;
    NO_PRIVILEGES: "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES" 35;
    SUBSCRIBED: "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED" 39;
    NO_VIRTUAL_PRIVILEGES: "CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES" 40;

    FORCED: "CUPTI_ACTIVITY_FLAG_FLUSH_FORCED" 1;
    RANGE_PROFILER: "CUPTI_PROFILER_TYPE_RANGE_PROFILER" 0;
    OWN_RANGES: "CUPTI_UserRange" 2;
    NO_REPLAY: "CUPTI_UserReplay" 3;
}

/// Declares the parameters of calls. Each starts with its size, which CUPTI takes for a version: the end of
/// the last field, with no padding.
macro_rules! parameters {
    ($($ours:ident $theirs:literal { $($field:ident $name:literal: $type:ty),* })*) => {
        structures! {
            $($ours $theirs { size "structSize": usize, private "pPriv": Address $(, $field $name: $type)* })*
        }

        $(impl $ours {
            pub(super) fn new() -> Self {
                let ends = [2 * size_of::<usize>() $(, offset_of!(Self, $field) + size_of::<$type>())*];
                Self { size: ends[ends.len() - 1], ..Self::default() }
            }
        })*
    };
}

parameters! {
    Initialise "CUpti_Profiler_Initialize_Params" {}
    Chip "CUpti_Device_GetChipName_Params" { device "deviceIndex": usize, name "pChipName": *const c_char }
    Availability "CUpti_Profiler_GetCounterAvailability_Params" {
        context "ctx": Handle,
        bytes "counterAvailabilityImageSize": usize,
        image "pCounterAvailabilityImage": *mut u8
    }
    CreateHost "CUpti_Profiler_Host_Initialize_Params" {
        sort "profilerType": i32,
        chip "pChipName": *const c_char,
        availability "pCounterAvailabilityImage": *const u8,
        host "pHostObject": Handle
    }
    DestroyHost "CUpti_Profiler_Host_Deinitialize_Params" { host "pHostObject": Handle }
    Properties "CUpti_Profiler_Host_GetMetricProperties_Params" {
        host "pHostObject": Handle,
        name "pMetricName": *const c_char,
        description "pDescription": *const c_char,
        part "pHwUnit": *const c_char,
        unit "pDimUnit": *const c_char,
        sort "metricType": i32
    }
    AddMetrics "CUpti_Profiler_Host_ConfigAddMetrics_Params" {
        host "pHostObject": Handle, names "ppMetricNames": *const *const c_char, count "numMetrics": usize
    }
    PlanSize "CUpti_Profiler_Host_GetConfigImageSize_Params" {
        host "pHostObject": Handle, bytes "configImageSize": usize
    }
    Plan "CUpti_Profiler_Host_GetConfigImage_Params" {
        host "pHostObject": Handle, bytes "configImageSize": usize, plan "pConfigImage": *mut u8
    }
    Passes "CUpti_Profiler_Host_GetNumOfPasses_Params" {
        bytes "configImageSize": usize, plan "pConfigImage": *mut u8, passes "numOfPasses": usize
    }
    Evaluate "CUpti_Profiler_Host_EvaluateToGpuValues_Params" {
        host "pHostObject": Handle,
        data "pCounterDataImage": *const u8,
        bytes "counterDataImageSize": usize,
        range "rangeIndex": usize,
        names "ppMetricNames": *const *const c_char,
        count "numMetrics": usize,
        values "pMetricValues": *mut f64
    }

    Enable "CUpti_RangeProfiler_Enable_Params" {
        context "ctx": Handle, profiler "pRangeProfilerObject": Handle
    }
    Disable "CUpti_RangeProfiler_Disable_Params" { profiler "pRangeProfilerObject": Handle }
    DataSize "CUpti_RangeProfiler_GetCounterDataSize_Params" {
        profiler "pRangeProfilerObject": Handle,
        names "pMetricNames": *const *const c_char,
        count "numMetrics": usize,
        ranges "maxNumOfRanges": usize,
        nodes "maxNumRangeTreeNodes": u32,
        bytes "counterDataSize": usize
    }
    Clear "CUpti_RangeProfiler_CounterDataImage_Initialize_Params" {
        profiler "pRangeProfilerObject": Handle, bytes "counterDataSize": usize, data "pCounterData": *mut u8
    }
    Configure "CUpti_RangeProfiler_SetConfig_Params" {
        profiler "pRangeProfilerObject": Handle,
        plan_bytes "configSize": usize,
        plan "pConfig": *const u8,
        bytes "counterDataImageSize": usize,
        data "pCounterDataImage": *mut u8,
        sort "range": i32,
        replay "replayMode": i32,
        ranges "maxRangesPerPass": usize,
        levels "numNestingLevels": u16,
        first_level "minNestingLevel": u16,
        pass "passIndex": usize,
        level "targetNestingLevel": u16
    }
    Start "CUpti_RangeProfiler_Start_Params" { profiler "pRangeProfilerObject": Handle }
    Push "CUpti_RangeProfiler_PushRange_Params" {
        profiler "pRangeProfilerObject": Handle, name "pRangeName": *const c_char
    }
    Pop "CUpti_RangeProfiler_PopRange_Params" { profiler "pRangeProfilerObject": Handle }
    Stop "CUpti_RangeProfiler_Stop_Params" {
        profiler "pRangeProfilerObject": Handle,
        pass "passIndex": usize,
        level "targetNestingLevel": usize,
        is_done "isAllPassSubmitted": u8
    }
    Decode "CUpti_RangeProfiler_DecodeData_Params" {
        profiler "pRangeProfilerObject": Handle, dropped "numOfRangeDropped": usize
    }
    CountRanges "CUpti_RangeProfiler_GetCounterDataInfo_Params" {
        data "pCounterDataImage": *const u8, bytes "counterDataImageSize": usize,
        ranges "numTotalRanges": usize
    }
}

static CUPTI: OnceLock<Cupti> = OnceLock::new();

pub(super) struct Cupti {
    pub(super) functions: Functions,
    file: Option<PathBuf>,
    profiler: OnceLock<()>,
}

impl Cupti {
    /// A driver serves any CUPTI whose major release is not above its own.
    pub(super) fn load(gpu: Gpu) -> Result<&'static Self, Error> {
        get_or_make(&CUPTI, || {
            let (names, wheel): (&[&str], _) = match gpu.0.api.version()? {
                (..=12, _) => (&["libcupti.so.12"], "nvidia-cuda-cupti-cu12"),
                _ => (&["libcupti.so.13", "libcupti.so.12"], "nvidia-cuda-cupti"),
            };
            let library = Library::find(Vendor::Nvidia, names, None).map_err(|reason| {
                Error::Unavailable(format!("{reason}; install it with `pip install {wheel}`"))
            })?;
            let functions = Functions::new(&library, Vendor::Nvidia);
            Ok(Self { file: library.file(functions.describe.name), functions, profiler: OnceLock::new() })
        })
    }

    pub(super) fn loaded() -> Option<&'static Self> {
        CUPTI.get()
    }

    /// The profiler is never stopped again, since others in the process may use it too.
    pub(super) fn start_profiler(&self) -> Result<(), Error> {
        let start = || {
            // CUPTI loads these by name, which in a wheel finds them only if they are loaded already.
            for name in ["libnvperf_host.so", "libnvperf_target.so"] {
                self.file.as_ref().map(|file| Library::open(&file.with_file_name(name), 0));
            }
            // SAFETY: the pointer is to a temporary.
            unsafe { call!(self, initialise(&mut Initialise::new())) }
        };
        get_or_make(&self.profiler, start).copied()
    }

    pub(super) fn failure(&self, call: &'static str, code: Status) -> Error {
        let advice = match code {
            NO_PRIVILEGES | NO_VIRTUAL_PRIVILEGES => {
                Some("it needs CAP_SYS_ADMIN, or the driver's NVreg_RestrictProfilingToAdminUsers=0")
            }
            BUSY | SUBSCRIBED => Some("another profiler, such as Nsight or DCGM, is using the GPU"),
            NOT_SUPPORTED => Some("this CUPTI cannot profile this GPU"),
            _ => None,
        };
        failed(call, code, words_for(code, &self.functions.describe), advice)
    }
}
