//! Modules and launches.

use std::ffi::CStr;
use std::ptr::{from_ref, null};

use smallvec::SmallVec;

use super::device::Device;
use super::table::Handle;
use super::{Vendor, constants, hiprtc, nvrtc};
use crate::gpu::{Call, Compiler, Gpu, Loaded, Parameter, c_string};
use crate::handles::{get_or_make, lock};
use crate::{Error, Identity, Native};

/// What CUDA gives a kernel that does not ask for more.
const USUAL_LOCAL_BYTES: u64 = 48 << 10;

impl Gpu for Device {
    fn compiler(&self) -> Result<&dyn Compiler, Error> {
        let find = || match self.api.vendor {
            Vendor::Nvidia => nvrtc::find(&self.target, self.api.version()?.0),
            Vendor::Amd => {
                hiprtc::find(&self.target, &self.properties.architecture, self.api.file.as_deref())
            }
        };
        Ok(get_or_make(&self.compiler, find)?)
    }

    fn load(&self, binary: &[u8], entry: &str, local_bytes: u64) -> Result<Loaded, Error> {
        let entry = c_string(entry)?;
        // PTX ends at a zero.
        let image = [binary, &[0]].concat();
        let mut module = 0;
        // SAFETY: the image is the compiler's, and outlives the module.
        let loaded = self.enter(|api| unsafe {
            call!(api, load(&mut module, image.as_ptr()))?;
            self.prepare(module, &entry, local_bytes).inspect_err(|_| drop(call!(api, unload(module))))
        })?;
        lock(&self.images).insert(module, image);
        Ok(loaded)
    }

    unsafe fn unload(&self, Loaded { module: Native(module), .. }: Loaded) -> Result<(), Error> {
        self.enter(|api| {
            // Taken first, because another thread may be given the same handle as soon as it is free.
            let _image = lock(&self.images).remove(&module);
            // SAFETY: the caller's promise.
            unsafe { call!(api, unload(module)) }
        })
    }

    unsafe fn resident_groups(
        &self,
        loaded: Loaded,
        group_size: u64,
        local_bytes: u64,
    ) -> Result<u64, Error> {
        if self.properties.limits.cooperating_groups == 0 {
            return Ok(0);
        }
        let (mut groups, group_size) = (0, narrow(group_size)?);
        // SAFETY: the caller's promise, and the pointer is to a local.
        self.enter(|api| unsafe {
            call!(api, groups_in_unit(&mut groups, loaded.kernel.0, group_size, local_bytes))
        })?;
        Ok(groups as u64 * u64::from(self.properties.compute_units))
    }

    unsafe fn launch(&self, queue: crate::Handle, loaded: Loaded, call: &Call<'_>) -> Result<(), Error> {
        let mut pointers = SmallVec::<[*const u8; 32]>::new();
        let mut local = 0;
        for parameter in call.parameters {
            match parameter {
                Parameter::Bytes(bytes) => pointers.push(bytes.as_ptr()),
                Parameter::Memory(Some(memory)) => pointers.push(from_ref(&memory.address).cast()),
                Parameter::Memory(None) => pointers.push(from_ref::<u64>(&0).cast()),
                Parameter::Local(bytes) => local = narrow(*bytes)?,
            }
        }
        let three = |[x, y, z]: [u64; 3]| Ok::<_, Error>([narrow(x)?, narrow(y)?, narrow(z)?]);
        let ([x, y, z], [a, b, c]) = (three(call.groups)?, three(call.group)?);
        let (kernel, stream, pointers) = (loaded.kernel.0, queue.native.0, pointers.as_ptr());
        // SAFETY: the caller's promise. The vendor copies the parameters before it returns.
        self.enter(|api| unsafe {
            if call.is_cooperative {
                call!(api, launch_together(kernel, x, y, z, a, b, c, local, stream, pointers))
            } else {
                call!(api, launch(kernel, x, y, z, a, b, c, local, stream, pointers, null()))
            }
        })
    }
}

impl Device {
    /// Finds a module's kernel, and lets it have its local memory.
    ///
    /// # Safety
    /// The module is loaded, and the device is current.
    unsafe fn prepare(&self, module: Handle, entry: &CStr, local_bytes: u64) -> Result<Loaded, Error> {
        let (mut kernel, mut group_size) = (0, 0);
        // SAFETY: the caller's promise, and the pointers are to locals.
        unsafe {
            call!(self.api, kernel(&mut kernel, module, entry.as_ptr()))?;
            if self.api.vendor == Vendor::Nvidia && local_bytes > USUAL_LOCAL_BYTES {
                let which = self.number(constants::KERNEL_DYNAMIC_BYTES);
                call!(self.api, set_kernel_attribute(kernel, which, narrow(local_bytes)?))?;
            }
            let which = self.number(constants::KERNEL_GROUP_SIZE);
            call!(self.api, kernel_attribute(&mut group_size, which, kernel))?;
        }
        let (module, kernel) = (Native(module), Native(kernel));
        Ok(Loaded { identity: Identity::module(), module, kernel, group_size: group_size as u64 })
    }
}

fn narrow<T: TryFrom<u64>>(size: u64) -> Result<T, Error> {
    T::try_from(size)
        .map_err(|_| Error::Limit(format!("a launch on this device cannot have a size of {size}")))
}
