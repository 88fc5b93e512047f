//! OpenCL 1.2 and later, on every platform that the system's loader lists.
#![expect(unsafe_code, reason = "OpenCL's C interface")]

mod api;
mod copy;
mod description;
mod device;
mod library;
mod program;
#[cfg(test)]
mod tests;

use api::CL_DEVICE_TYPE_ALL;
use description::Description;
use device::Device;
use library::{call, list};

use crate::{Adapter, Driver, Error};

const ADVICE: &str = "install your GPU's OpenCL driver (intel-opencl-icd for Intel's), or pocl-opencl-icd \
                      for the CPU";

pub(crate) struct OpenCl;

impl Adapter for OpenCl {
    fn backend(&self) -> &'static str {
        "opencl"
    }

    fn devices(&'static self) -> Result<Vec<&'static dyn Driver>, Error> {
        Ok(library::keeping_signals(find_devices)?
            .leak()
            .iter()
            .map(|device| device as &dyn Driver)
            .collect())
    }
}

/// GPUs come first. A platform or a device that cannot be used does not hide the others.
fn find_devices() -> Result<Vec<Device>, Error> {
    // SAFETY: `list` passes room for `count` handles.
    let platforms = list(|count, handles, found| unsafe { call!(clGetPlatformIDs(count, handles, found)) })?;
    let (mut devices, mut reasons) = (Vec::new(), Vec::new());
    for &platform in &platforms {
        // SAFETY: as above.
        let ids = list(|count, handles, found| unsafe {
            call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, handles, found))
        });
        for id in ids.map_err(|error| reasons.push(error.to_string())).unwrap_or_default() {
            match Description::of(id) {
                Ok(description) => devices.push(Device::new(platform, id, description)),
                Err(error) => reasons.push(error.to_string()),
            }
        }
    }
    if devices.is_empty() {
        reasons.insert(0, "no OpenCL device can be used".into());
        return Err(Error::Unavailable(format!("{}: {ADVICE}", reasons.join("; "))));
    }
    // OpenCL promises that calls are safe from any thread. This simulator aborts.
    if devices.iter().any(|device| device.properties().name.starts_with("Oclgrind")) {
        library::make_threads_take_turns();
    }
    devices.sort_by_key(|device| !device.properties().is_gpu);
    Ok(devices)
}
