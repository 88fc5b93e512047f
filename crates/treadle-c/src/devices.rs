//! Devices and queues.

use std::ffi::{CString, c_char};

use treadle::{Device, Queue};

use crate::handles::{Object, create, find};
use crate::pointers::{optional_text, output};
use crate::status::{c_string, guard, invalid, treadle_status};

/// The CPU or a GPU.
pub struct treadle_device {
    pub(crate) device: Device,
    id: CString,
    name: CString,
}

/// Launches that a device runs in order, while the host goes on.
pub struct treadle_queue(pub(crate) Queue);

impl Object for treadle_device {
    const KIND: &'static str = "a device";
}

impl Object for treadle_queue {
    const KIND: &'static str = "a queue";
}

/// Its texts are valid until the device's handle is released.
#[repr(C)]
pub struct treadle_properties {
    /// Such as "cuda:0".
    pub id: *const c_char,
    pub name: *const c_char,
    pub memory_bytes: u64,
    /// The most that a work-group can have.
    pub local_bytes: u64,
    pub group_size: u64,
    pub compute_units: u32,
    pub is_gpu: u8,
    pub has_float64: u8,
}

fn describe(device: Device) -> treadle_device {
    treadle_device { device, id: c_string(&device.to_string()), name: c_string(&device.properties().name) }
}

/// How many devices there are. This loads the vendors' libraries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_device_count(count: *mut usize) -> treadle_status {
    guard(|| unsafe { output(count, "`count`") }.map(|count| _ = count.write(Device::all().len())))
}

/// One of them. The CPU is the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_device_get(
    index: usize,
    device: *mut *mut treadle_device,
) -> treadle_status {
    let make = || {
        let all = Device::all();
        let missing = || invalid(format!("there is no device {index}: there are {}", all.len()));
        all.get(index).copied().map(describe).ok_or_else(missing)
    };
    unsafe { create(device, make) }
}

/// `selector` is an id such as "opencl:1", an adapter's name, or "gpu". NULL gives the device that
/// TREADLE_DEVICE names, or else the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_device_find(
    selector: *const c_char,
    device: *mut *mut treadle_device,
) -> treadle_status {
    unsafe {
        create(device, || {
            Ok(describe(optional_text(selector, "`selector`")?.map_or_else(Device::preferred, Device::find)?))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_device_properties(
    device: *const treadle_device,
    properties: *mut treadle_properties,
) -> treadle_status {
    guard(|| {
        let found = find(device)?;
        let known = found.device.properties();
        unsafe { output(properties, "`properties`")? }.write(treadle_properties {
            id: found.id.as_ptr(),
            name: found.name.as_ptr(),
            memory_bytes: known.memory_bytes,
            local_bytes: known.limits.local_bytes,
            group_size: known.limits.group_size,
            compute_units: known.compute_units,
            is_gpu: known.is_gpu.into(),
            has_float64: known.has_float64.into(),
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn treadle_queue_create(
    device: *const treadle_device,
    queue: *mut *mut treadle_queue,
) -> treadle_status {
    unsafe { create(queue, || Ok(treadle_queue(Queue::new(find(device)?.device)?))) }
}

/// Returns when the work so far has ended. It reports the first fault on the device since its last wait or
/// read.
#[unsafe(no_mangle)]
pub extern "C" fn treadle_queue_wait(queue: *const treadle_queue) -> treadle_status {
    guard(|| Ok(find(queue)?.0.wait()?))
}
