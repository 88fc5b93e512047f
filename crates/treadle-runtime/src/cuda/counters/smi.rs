//! AMD's management library, ROCm SMI. It speaks in microwatts and thousandths of a degree.

use std::ffi::c_char;
use std::sync::OnceLock;

use super::gauges::{self, Monitor, Quantity, Read, ask, level};
use super::library::Library;
use super::table::Status;
use super::{Gpu, Vendor, failed, words_for};
use crate::Error;
use crate::handles::get_or_make;

pub(super) const GAUGES: &[(Quantity, Read<Smi>)] = &[
    (gauges::ENERGY, Smi::energy),
    (gauges::POWER, Smi::power),
    (gauges::POWER_LIMIT, |smi| Ok(ask!(smi, power_limit(0))?.cast_signed() / 1000)),
    (gauges::TEMPERATURE, |smi| smi.temperature(JUNCTION)),
    (level("edge_temperature", "C", "Temperature at the chip's edge"), |smi| smi.temperature(EDGE)),
    (level("memory_temperature", "C", "Temperature of the memory"), |smi| smi.temperature(MEMORY)),
    (gauges::MEMORY_USED, |smi| ask!(smi, memory_used(DEVICE_MEMORY)).map(u64::cast_signed)),
    (gauges::MEMORY_TOTAL, |smi| ask!(smi, memory_total(DEVICE_MEMORY)).map(u64::cast_signed)),
    (gauges::BUSY, |smi| ask!(smi, busy()).map(i64::from)),
    (gauges::MEMORY_BUSY, |smi| ask!(smi, memory_busy()).map(i64::from)),
];

functions!(Functions {
    initialise: "" "rsmi_init" (u64) -> Status;
    describe: "" "rsmi_status_string" (Status, *mut *const c_char) -> Status;
    count_devices: "" "rsmi_num_monitor_devices" (*mut u32) -> Status;
    bus_address: "" "rsmi_dev_pci_id_get" (u32, *mut u64) -> Status;
    energy: "" "rsmi_dev_energy_count_get" (u32, *mut u64, *mut f32, *mut u64) -> Status;
    power: "" "rsmi_dev_power_get" (u32, *mut u64, *mut u32) -> Status;
    power_limit: "" "rsmi_dev_power_cap_get" (u32, u32, *mut u64) -> Status;
    temperature: "" "rsmi_dev_temp_metric_get" (u32, i32, i32, *mut i64) -> Status;
    memory_used: "" "rsmi_dev_memory_usage_get" (u32, i32, *mut u64) -> Status;
    memory_total: "" "rsmi_dev_memory_total_get" (u32, i32, *mut u64) -> Status;
    busy: "" "rsmi_dev_busy_percent_get" (u32, *mut u32) -> Status;
    memory_busy: "" "rsmi_dev_memory_busy_percent_get" (u32, *mut u32) -> Status;
});

numbers! {
    NOT_SUPPORTED: "RSMI_STATUS_NOT_SUPPORTED" 2;
    NO_PERMISSION: "RSMI_STATUS_PERMISSION" 4;
    EDGE: "RSMI_TEMP_TYPE_EDGE" 0;
    JUNCTION: "RSMI_TEMP_TYPE_JUNCTION" 1;
    MEMORY: "RSMI_TEMP_TYPE_MEMORY" 2;
    CURRENT: "RSMI_TEMP_CURRENT" 0;
    DEVICE_MEMORY: "RSMI_MEM_TYPE_VRAM" 0;
}

pub(super) struct Smi {
    api: &'static Api,
    device: u32,
}

impl Monitor for Smi {
    fn open(gpu: Gpu) -> Result<Self, Error> {
        static API: OnceLock<Api> = OnceLock::new();
        let (api, mut count) = (get_or_make(&API, Api::start)?, 0);
        // SAFETY: the pointer is to a local.
        unsafe { call!(api, count_devices(&mut count)) }?;
        let placed = |device| {
            let smi = Self { api, device };
            ask!(smi, bus_address()).map(|address| ((address >> 32) as u32, address as u32, smi))
        };
        gpu.among((0..count).map(placed).collect::<Result<Vec<_>, _>>()?)
    }
}

impl Smi {
    fn energy(&self) -> Result<i64, Error> {
        let (mut steps, mut microjoules, mut time) = (0, 0.0, 0);
        // SAFETY: the pointers are to locals.
        unsafe { call!(self.api, energy(self.device, &mut steps, &mut microjoules, &mut time)) }?;
        Ok((steps as f64 * f64::from(microjoules) / 1000.0) as i64)
    }

    fn power(&self) -> Result<i64, Error> {
        let (mut power, mut sort) = (0, 0);
        // SAFETY: the pointers are to locals.
        unsafe { call!(self.api, power(self.device, &mut power, &mut sort)) }?;
        Ok(power.cast_signed() / 1000)
    }

    fn temperature(&self, sensor: i32) -> Result<i64, Error> {
        Ok(ask!(self, temperature(sensor, CURRENT))? / 1000)
    }
}

struct Api {
    functions: Functions,
}

impl Api {
    fn start() -> Result<Self, Error> {
        // The number went back to 1 with ROCm 7.
        let names = ["librocm_smi64.so.1", "librocm_smi64.so.7", "librocm_smi64.so.6"];
        let library = Library::find(Vendor::Amd, &names, None)
            .map_err(|reason| Error::Unavailable(format!("{reason}; install ROCm SMI")))?;
        let api = Self { functions: Functions::new(&library, Vendor::Amd) };
        // SAFETY: it takes only flags.
        unsafe { call!(api, initialise(0)) }.map(|()| api)
    }

    fn failure(&self, call: &'static str, code: Status) -> Error {
        let advice = match code {
            NOT_SUPPORTED => Some("this GPU does not report it"),
            NO_PERMISSION => Some("this user may not read it"),
            _ => None,
        };
        failed(call, code, words_for(code, &self.functions.describe), advice)
    }
}
