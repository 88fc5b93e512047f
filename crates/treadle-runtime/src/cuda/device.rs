//! One device: what it is, and how a thread enters it.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock};

use treadle_gpu_source::{Dialect, Target};

use super::Vendor;
use super::api::Api;
use super::constants::{self, HipProperties};
use super::rtc::Rtc;
use super::table::{Constant, Handle, text_in};
use crate::handles::get_or_make;
use crate::{Error, Limits, Properties};

pub(super) struct Device {
    pub(super) api: &'static Api,
    pub(super) ordinal: i32,
    /// A `CUdevice` or a `hipDevice_t`.
    pub(super) handle: i32,
    pub(super) properties: Properties,
    pub(super) target: Target,
    pub(super) largest_pitch: u64,
    pub(super) compiler: OnceLock<Rtc>,
    /// The code of each loaded module. HIP reads it in place.
    pub(super) images: Mutex<HashMap<Handle, Vec<u8>>>,
    context: OnceLock<Handle>,
}

impl Device {
    pub(super) fn new(api: &'static Api, ordinal: i32) -> Result<Self, Error> {
        let (mut handle, mut name, mut memory_bytes) = (0, [0; 256], 0);
        // SAFETY: the pointers are to locals, and the name's length is given.
        unsafe {
            call!(api, device(&mut handle, ordinal))?;
            call!(api, device_name(name.as_mut_ptr(), name.len() as i32, handle))?;
            call!(api, device_bytes(&mut memory_bytes, handle))?;
        }
        let attribute = |which: Constant| {
            let mut value = 0;
            // SAFETY: the pointer is to a local.
            unsafe { call!(api, device_attribute(&mut value, which.of(api.vendor), handle)) }?;
            Ok::<_, Error>(u64::from(value.cast_unsigned()))
        };
        let three = |[x, y, z]: [Constant; 3]| Ok::<_, Error>([attribute(x)?, attribute(y)?, attribute(z)?]);

        let wave_size = attribute(constants::WAVE_SIZE)?;
        let compute_units = attribute(constants::COMPUTE_UNITS)?;
        let largest_group = three([constants::GROUP_X, constants::GROUP_Y, constants::GROUP_Z])?;
        let mut largest_grid = three([constants::GRID_X, constants::GRID_Y, constants::GRID_Z])?;
        let (vendor, dialect, version, architecture, private_bytes) = match api.vendor {
            Vendor::Nvidia => {
                let version =
                    attribute(constants::CAPABILITY_MAJOR)? * 10 + attribute(constants::CAPABILITY_MINOR)?;
                ("NVIDIA", Dialect::Cuda, version as u32, format!("sm_{version}"), 500 << 10)
            }
            Vendor::Amd => {
                // HIP counts the work-items of each dimension in 32 bits.
                for (groups, group) in largest_grid.iter_mut().zip(largest_group) {
                    *groups = (*groups).min(u64::from(u32::MAX) / group.max(1));
                }
                let mut all = HipProperties::EMPTY;
                // SAFETY: the pointer is to a local.
                unsafe { call!(api, device_properties(&mut all, ordinal)) }?;
                // It goes on with modes, as in `gfx942:sramecc+:xnack-`. Code that names none suits them all.
                let architecture = text_in(&all.architecture).split(':').take(1).collect();
                ("AMD", Dialect::Hip, 0, architecture, 120 << 10)
            }
        };

        let functions = &api.functions;
        let can_cooperate = attribute(constants::CAN_COOPERATE)? != 0
            && functions.launch_together.address.is_some()
            && functions.groups_in_unit.address.is_some();
        let waves = compute_units * attribute(constants::UNIT_SIZE)? / wave_size.max(1);
        let (major, minor) = api.version()?;
        let properties = Properties {
            name: text_in(&name),
            vendor: vendor.into(),
            architecture,
            driver_version: format!("{major}.{minor}"),
            is_gpu: true,
            compute_units: compute_units as u32,
            memory_bytes,
            largest_allocation: memory_bytes,
            wave_size: wave_size as u32,
            has_float64: true,
            has_shared_memory: attribute(constants::HAS_MANAGED_MEMORY)? != 0
                && functions.allocate_managed.address.is_some(),
            limits: Limits {
                group_size: attribute(constants::GROUP_SIZE)?,
                local_bytes: attribute(constants::LOCAL_BYTES)?,
                private_bytes,
                cooperating_groups: if can_cooperate { waves } else { 0 },
            },
        };
        let target = Target {
            dialect,
            version,
            wave_size: Some(wave_size as u32),
            is_cpu: false,
            has_float64: true,
            has_fma: true,
            has_atomics_64: true,
            can_skip_barriers: true,
            largest_group,
            largest_grid,
            parameter_bytes: 4096,
        };
        Ok(Self {
            api,
            ordinal,
            handle,
            properties,
            target,
            largest_pitch: attribute(constants::LARGEST_PITCH)?,
            compiler: OnceLock::new(),
            images: Mutex::default(),
            context: OnceLock::new(),
        })
    }

    pub(super) fn number(&self, constant: Constant) -> i32 {
        constant.of(self.api.vendor)
    }

    /// The primary context, which PyTorch, CuPy and Numba use too. It takes much of the device's memory, so
    /// it is made only when needed.
    pub(super) fn context(&self) -> Result<Handle, Error> {
        let mut context = 0;
        // SAFETY: the pointer is to a local.
        let retain =
            || unsafe { call!(self.api, retain_context(&mut context, self.handle)) }.map(|()| context);
        get_or_make(&self.context, retain).copied()
    }

    /// Runs `work` with this device current, and then makes current what was before.
    pub(super) fn enter<T>(&self, work: impl FnOnce(&Api) -> Result<T, Error>) -> Result<T, Error> {
        let api = self.api;
        // SAFETY: the pointers are to locals, and what is made current is ours or was current before.
        // `cuCtxSetCurrent` replaces the top of the thread's stack, and pops it if given null.
        unsafe {
            match api.vendor {
                Vendor::Nvidia => {
                    let (context, mut before) = (self.context()?, 0);
                    call!(api, current_context(&mut before))?;
                    // CUDA's own runtime leaves this one on a thread that had none, and so need not switch again.
                    if before == 0 && self.ordinal == 0 {
                        call!(api, set_context(context))?;
                        before = context;
                    }
                    switched(before, context, |to| call!(api, set_context(to)), || work(api))
                }
                Vendor::Amd => {
                    let mut before = 0;
                    call!(api, current_device(&mut before))?;
                    switched(before, self.ordinal, |to| call!(api, set_device(to)), || work(api))
                }
            }
        }
    }
}

fn switched<S: PartialEq, T>(
    before: S,
    during: S,
    switch: impl Fn(S) -> Result<(), Error>,
    work: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    if before == during {
        return work();
    }
    switch(during)?;
    let result = work();
    // The work is done, and its caller must learn of what it made even if the way back is gone.
    switch(before).ok();
    result
}
