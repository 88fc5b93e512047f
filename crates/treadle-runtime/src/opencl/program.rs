//! A device's programs: compiling, loading and launching.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use treadle_gpu_source::Target;

use super::api::*;
use super::device::Device;
use super::library::{Answer, ask, call, create};
use crate::gpu::{Call, Compiler, Gpu, Loaded, Parameter, c_string};
use crate::{Error, Handle, Identity, Native};

impl Device {
    /// A refusal quotes the compiler.
    unsafe fn build_program(&self, program: Native, options: &CStr) -> Result<(), Error> {
        // SAFETY: the caller made the program for this device.
        unsafe {
            call!(clBuildProgram(program, 1, &self.id, options.as_ptr(), None, null_mut())).map_err(
                |mut error| {
                    if let Error::Driver { words, .. } = &mut error
                        && let Ok(log) = ask!(clGetProgramBuildInfo(program, self.id, CL_PROGRAM_BUILD_LOG))
                    {
                        *words = format!("{words}\n{}", log.text());
                    }
                    error
                },
            )
        }
    }

    unsafe fn binary(&self, program: Native, options: &CStr) -> Result<Vec<u8>, Error> {
        // SAFETY: the program has one device, so there is one size and one place to fill.
        unsafe {
            self.build_program(program, options)?;
            let size = ask!(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES))?.number();
            let mut binary = vec![0_u8; size as usize];
            let mut places = [binary.as_mut_ptr()];
            let (size, places) = (size_of_val(&places), places.as_mut_ptr().cast());
            call!(clGetProgramInfo(program, CL_PROGRAM_BINARIES, size, places, null_mut()))?;
            Ok(binary)
        }
    }

    unsafe fn find_kernel(&self, program: Native, entry: &str) -> Result<Loaded, Error> {
        let entry = c_string(entry)?;
        // SAFETY: the caller made the program for this device.
        unsafe {
            self.build_program(program, &self.description.options)?;
            let kernel = create!(clCreateKernel(program, entry.as_ptr()))?;
            let group_size = ask!(clGetKernelWorkGroupInfo(kernel, self.id, CL_KERNEL_WORK_GROUP_SIZE))
                .map(Answer::number)
                .inspect_err(|_| drop(call!(clReleaseKernel(kernel))))?;
            Ok(Loaded { identity: Identity::module(), module: program, kernel, group_size })
        }
    }
}

impl Compiler for Device {
    fn target(&self) -> &Target {
        &self.description.target
    }

    fn identity(&self) -> Result<String, Error> {
        Ok(self.description.identity.clone())
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>, Error> {
        let (context, mut text) = (self.context()?, source.as_ptr().cast());
        let has_barriers = source.contains("barrier(");
        let options =
            if has_barriers { &self.description.barrier_options } else { &self.description.options };
        // SAFETY: there is one text, with its length.
        unsafe {
            let program = create!(clCreateProgramWithSource(context, 1, &raw mut text, &source.len()))?;
            let binary = self.binary(program, options);
            call!(clReleaseProgram(program)).and(binary)
        }
    }
}

impl Gpu for Device {
    fn compiler(&self) -> Result<&dyn Compiler, Error> {
        Ok(self)
    }

    fn load(&self, binary: &[u8], entry: &str, _: u64) -> Result<Loaded, Error> {
        let (context, size, mut bytes) = (self.context()?, binary.len(), binary.as_ptr());
        // SAFETY: there is one binary, with its length, for one device.
        unsafe {
            let program =
                create!(clCreateProgramWithBinary(context, 1, &self.id, &size, &raw mut bytes, null_mut()))?;
            self.find_kernel(program, entry).inspect_err(|_| drop(call!(clReleaseProgram(program))))
        }
    }

    unsafe fn unload(&self, loaded: Loaded) -> Result<(), Error> {
        // SAFETY: the caller vouches for the handles.
        unsafe { call!(clReleaseKernel(loaded.kernel)).and(call!(clReleaseProgram(loaded.module))) }
    }

    unsafe fn resident_groups(&self, _: Loaded, _: u64, _: u64) -> Result<u64, Error> {
        Ok(0)
    }

    unsafe fn launch(
        &self,
        Handle { native: queue, .. }: Handle,
        loaded: Loaded,
        call: &Call<'_>,
    ) -> Result<(), Error> {
        let group = call.group.map(|size| size as usize);
        let sizes = [0, 1, 2].map(|dimension| call.groups[dimension] as usize * group[dimension]);
        let (kernel, sizes, group) = (loaded.kernel, sizes.as_ptr(), group.as_ptr());
        // SAFETY: the caller vouches for the handles, and the lock keeps other launches' arguments out.
        unsafe {
            self.exclusively(|| {
                (0..)
                    .zip(call.parameters)
                    .try_for_each(|(index, parameter)| set(kernel, index, parameter))?;
                call!(clEnqueueNDRangeKernel(queue, kernel, 3, null(), sizes, group, 0, null(), null_mut()))
            })?;
            // So that the kernel runs while the host goes on.
            call!(clFlush(queue))
        }
    }
}

unsafe fn set(kernel: Native, index: cl_uint, parameter: &Parameter<'_>) -> Result<(), Error> {
    let (size, value): (usize, *const void) = match parameter {
        Parameter::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
        Parameter::Memory(Some(memory)) => (size_of::<cl_mem>(), (&raw const memory.native).cast()),
        Parameter::Memory(None) => (size_of::<cl_mem>(), null()),
        // OpenCL refuses a size of zero.
        Parameter::Local(bytes) => (*bytes.max(&1) as usize, null()),
    };
    // SAFETY: the value has this size, or is null for the two kinds of parameter that allow it.
    unsafe { call!(clSetKernelArg(kernel, index, size, value)) }
}
