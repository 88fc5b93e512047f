//! NVIDIA's management library, which comes with the driver.

use std::ffi::c_char;
use std::sync::OnceLock;

use super::gauges::{self, Monitor, Quantity, Read, ask, level};
use super::library::Library;
use super::table::{Handle, Status, text_at};
use super::{Gpu, Vendor, failed};
use crate::Error;
use crate::handles::get_or_make;

pub(super) const GAUGES: &[(Quantity, Read<Nvml>)] = &[
    (gauges::ENERGY, |nvml| ask!(nvml, energy()).map(u64::cast_signed)),
    (gauges::POWER, |nvml| ask!(nvml, power()).map(i64::from)),
    (gauges::POWER_LIMIT, |nvml| ask!(nvml, power_limit()).map(i64::from)),
    (gauges::TEMPERATURE, |nvml| ask!(nvml, temperature(CHIP)).map(i64::from)),
    (gauges::MEMORY_USED, |nvml| Ok(nvml.memory()?.used.cast_signed())),
    (gauges::MEMORY_TOTAL, |nvml| Ok(nvml.memory()?.total.cast_signed())),
    (gauges::BUSY, |nvml| Ok(ask!(nvml, shares())?.busy.into())),
    (gauges::MEMORY_BUSY, |nvml| Ok(ask!(nvml, shares())?.memory_busy.into())),
    (level("clock", "MHz", "Clock of the multiprocessors"), |nvml| ask!(nvml, clock(UNITS)).map(i64::from)),
    (level("memory_clock", "MHz", "Clock of the memory"), |nvml| ask!(nvml, clock(MEMORY)).map(i64::from)),
];

functions!(Functions {
    initialise: "nvmlInit_v2" "" () -> Status;
    describe: "nvmlErrorString" "" (Status) -> *const c_char;
    device: "nvmlDeviceGetHandleByPciBusId_v2" "" (*const u8, *mut Handle) -> Status;
    energy: "nvmlDeviceGetTotalEnergyConsumption" "" (Handle, *mut u64) -> Status;
    power: "nvmlDeviceGetPowerUsage" "" (Handle, *mut u32) -> Status;
    power_limit: "nvmlDeviceGetEnforcedPowerLimit" "" (Handle, *mut u32) -> Status;
    temperature: "nvmlDeviceGetTemperature" "" (Handle, i32, *mut u32) -> Status;
    memory: "nvmlDeviceGetMemoryInfo_v2" "" (Handle, *mut Memory) -> Status;
    shares: "nvmlDeviceGetUtilizationRates" "" (Handle, *mut Shares) -> Status;
    clock: "nvmlDeviceGetClockInfo" "" (Handle, i32, *mut u32) -> Status;
});

numbers! {
    NOT_SUPPORTED: "NVML_ERROR_NOT_SUPPORTED" 3;
    NO_PERMISSION: "NVML_ERROR_NO_PERMISSION" 4;
    CHIP: "NVML_TEMPERATURE_GPU" 0;
    UNITS: "NVML_CLOCK_SM" 1;
    MEMORY: "NVML_CLOCK_MEM" 2;
    MEMORY_VERSION: "nvmlMemory_v2" 0x0200_0028;
}

structures! {
    Memory "nvmlMemory_v2_t" {
        version "version": i32, total "total": u64, unused "": [u64; 2], used "used": u64
    }
    Shares "nvmlUtilization_t" { busy "gpu": u32, memory_busy "memory": u32 }
}

pub(super) struct Nvml {
    api: &'static Api,
    device: Handle,
}

impl Monitor for Nvml {
    fn open(gpu: Gpu) -> Result<Self, Error> {
        static API: OnceLock<Api> = OnceLock::new();
        let api = get_or_make(&API, Api::start)?;
        let (name, mut device) = (gpu.bus_name()? + "\0", 0);
        // SAFETY: the pointers are to locals, and the name ends with a zero.
        unsafe { call!(api, device(name.as_ptr(), &mut device)) }?;
        Ok(Self { api, device })
    }
}

impl Nvml {
    fn memory(&self) -> Result<Memory, Error> {
        let mut memory = Memory { version: MEMORY_VERSION, ..Memory::default() };
        // SAFETY: the pointer is to a local of that version.
        unsafe { call!(self.api, memory(self.device, &mut memory)) }.map(|()| memory)
    }
}

struct Api {
    functions: Functions,
}

impl Api {
    /// It stays started, as the driver does, because starting can take a second.
    fn start() -> Result<Self, Error> {
        let library = Library::find(Vendor::Nvidia, &["libnvidia-ml.so.1"], None)
            .map_err(|reason| Error::Unavailable(format!("{reason}; it comes with NVIDIA's driver")))?;
        let api = Self { functions: Functions::new(&library, Vendor::Nvidia) };
        // SAFETY: it takes nothing.
        unsafe { call!(api, initialise()) }.map(|()| api)
    }

    fn failure(&self, call: &'static str, code: Status) -> Error {
        // SAFETY: `describe` gives a static string.
        let words =
            unsafe { text_at(self.functions.describe.address.map(|it| it(code)).unwrap_or_default()) };
        let advice = match code {
            NOT_SUPPORTED => Some("this GPU does not report it"),
            NO_PERMISSION => Some("this user may not read it"),
            _ => None,
        };
        failed(call, code, words, advice)
    }
}
