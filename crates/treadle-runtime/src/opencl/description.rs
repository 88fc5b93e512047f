//! What a device says of itself.

use std::ffi::CString;

use treadle_gpu_source::{Dialect, Target};
use treadle_llvm::Isa;

use super::api::*;
use super::library::{Answer, ask};
use crate::{Error, Limits, Native, Properties};

/// OpenCL has no question for this. It is CUDA's limit.
const PRIVATE_BYTES: u64 = 512 << 10;

pub(super) struct Description {
    pub(super) properties: Properties,
    pub(super) target: Target,
    /// The compiler's.
    pub(super) options: CString,
    /// Those for a source with barriers.
    pub(super) barrier_options: CString,
    pub(super) identity: String,
}

impl Description {
    /// The error says why the device cannot be used.
    pub(super) fn of(device: Native) -> Result<Self, Error> {
        // SAFETY: the loader listed the device.
        let answer = |question| unsafe { ask!(clGetDeviceInfo(device, question)) };
        let number = |question| answer(question).map(Answer::number);
        let text = |question| answer(question).map(Answer::text);

        let (name, full_version) = (text(CL_DEVICE_NAME)?, text(CL_DEVICE_VERSION)?);
        let version = version_in(&full_version);
        // A device of 3.0 takes OpenCL C 3.0, though it may still answer 1.2 here.
        let language = if version >= 300 { 300 } else { version_in(&text(CL_DEVICE_OPENCL_C_VERSION)?) };
        let needs = [
            (language >= 120, "is older than OpenCL 1.2"),
            (number(CL_DEVICE_AVAILABLE)? != 0, "is not available"),
            (number(CL_DEVICE_COMPILER_AVAILABLE)? != 0, "has no compiler"),
            (number(CL_DEVICE_ENDIAN_LITTLE)? != 0, "is big-endian"),
            (number(CL_DEVICE_ADDRESS_BITS)? == 64, "has no 64-bit addresses"),
            (text(CL_DEVICE_PROFILE)? == "FULL_PROFILE", "has only the embedded profile"),
        ];
        if let Some((_, lack)) = needs.into_iter().find(|(is_met, _)| !is_met) {
            return Err(Error::Unavailable(format!("{name} {lack}")));
        }

        // A simulator claims to be both, and is neither.
        let kind = number(CL_DEVICE_TYPE)? & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU);
        let (is_cpu, is_gpu) = (kind == CL_DEVICE_TYPE_CPU, kind == CL_DEVICE_TYPE_GPU);
        let is_pocl = full_version.to_lowercase().contains("pocl");
        let extensions = text(CL_DEVICE_EXTENSIONS)?;
        let has = |extension| extensions.split_whitespace().any(|each| each == extension);
        let floats = number(CL_DEVICE_SINGLE_FP_CONFIG)?;
        let group = answer(CL_DEVICE_MAX_WORK_ITEM_SIZES)?.0;
        let target = Target {
            dialect: Dialect::OpenCl,
            version: language,
            wave_size: None,
            is_cpu,
            has_float64: has("cl_khr_fp64"),
            // Intel's CPU runtime claims neither this nor exact division, and has both.
            has_fma: if is_cpu { Isa::native().has_fma() } else { floats & CL_FP_FMA != 0 },
            has_atomics_64: has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics"),
            can_skip_barriers: !is_pocl,
            largest_group: [0, 1, 2].map(|dimension| group.get(dimension).map_or(1, |&size| size.max(1))),
            // OpenCL states no limit. A GPU's is at least CUDA's.
            largest_grid: if is_cpu { [i32::MAX as u64; 3] } else { [i32::MAX as u64, 65535, 65535] },
            parameter_bytes: number(CL_DEVICE_MAX_PARAMETER_SIZE)?,
        };
        let properties = Properties {
            name,
            vendor: text(CL_DEVICE_VENDOR)?,
            architecture: format!("OpenCL {}", dotted(version)),
            driver_version: text(CL_DRIVER_VERSION)?,
            is_gpu,
            compute_units: number(CL_DEVICE_MAX_COMPUTE_UNITS)? as u32,
            memory_bytes: number(CL_DEVICE_GLOBAL_MEM_SIZE)?,
            largest_allocation: number(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            wave_size: 1,
            has_float64: target.has_float64,
            has_shared_memory: version >= 200
                && number(CL_DEVICE_SVM_CAPABILITIES)? & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0,
            limits: Limits {
                group_size: number(CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
                local_bytes: number(CL_DEVICE_LOCAL_MEM_SIZE)?,
                private_bytes: PRIVATE_BYTES,
                cooperating_groups: 0,
            },
        };

        // Without -w, some compilers count their warnings on the process's standard error.
        let mut options = format!("-w -cl-std=CL{}", dotted(language));
        if is_cpu || floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0 {
            options += " -cl-fp32-correctly-rounded-divide-sqrt";
        }
        // PoCL 3.1 loses work-items' own branches among barriers once Clang has optimised them. 7.1 does not.
        let is_old_pocl = is_pocl && version_in(&properties.driver_version) < 710;
        let barrier_options = options.clone() + if is_old_pocl { " -cl-opt-disable" } else { "" };
        let Properties { name, vendor, driver_version, .. } = &properties;
        let identity = [vendor, name, &full_version, driver_version, &extensions, &barrier_options];
        let identity = identity.map(String::as_str).join("\n");
        let [options, barrier_options] =
            [options, barrier_options].map(|it| CString::new(it).unwrap_or_default());
        Ok(Self { properties, target, options, barrier_options, identity })
    }
}

/// 120 for "OpenCL 1.2 ..." or "OpenCL C 1.2 ...", and zero for text with no version.
fn version_in(text: &str) -> u32 {
    let parse = |word: &str| {
        let (major, minor) = word.split_once('.')?;
        Some(u32::from(major.parse::<u8>().ok()?) * 100 + u32::from(minor.parse::<u8>().ok()?) * 10)
    };
    text.split_whitespace().find_map(parse).unwrap_or(0)
}

fn dotted(version: u32) -> String {
    format!("{}.{}", version / 100, version % 100 / 10)
}
