//! A device's memory, queues and events.
//!
//! Every allocation is a buffer. Memory that the host may touch is fine-grained shared virtual memory with
//! a buffer laid over it, so copies and kernels need not tell the kinds apart.

use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use treadle_ir::Kernel;

use super::api::*;
use super::copy;
use super::description::Description;
use super::library::{ask, call, check, create, function, keeping_signals, refuse_if_forked};
use crate::{
    Driver, Error, Handle, Identity, Memory, MemoryKind, Native, Program, Properties, Transfer, gpu,
};

pub(super) struct Device {
    platform: Native,
    pub(super) id: Native,
    pub(super) description: Description,
    /// Made at its first use, and never released.
    context: OnceLock<Native>,
    /// Held from the first argument of a launch until it is queued, because a kernel keeps its arguments.
    launching: Mutex<()>,
}

impl Device {
    pub(super) fn new(platform: Native, id: Native, description: Description) -> Self {
        Self { platform, id, description, context: OnceLock::new(), launching: Mutex::new(()) }
    }

    pub(super) fn exclusively<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        refuse_if_forked()?;
        let _held = self.launching.lock();
        work()
    }

    pub(super) fn context(&self) -> Result<Native, Error> {
        let make = || {
            let properties = [CL_CONTEXT_PLATFORM, self.platform.0, 0];
            // SAFETY: the list ends with a zero, and there is one device.
            let made =
                unsafe { create!(clCreateContext(properties.as_ptr(), 1, &self.id, None, null_mut())) }?;
            Ok(*self.context.get_or_init(|| made))
        };
        let made = || self.context.get().copied().map(Ok);
        made().unwrap_or_else(|| self.exclusively(|| made().unwrap_or_else(|| keeping_signals(make))))
    }

    fn allocate_shared(&self, kind: MemoryKind, bytes: u64) -> Result<Memory, Error> {
        let (Properties { name, has_shared_memory, .. }, context) = (self.properties(), self.context()?);
        if !has_shared_memory {
            let reason = format!("{name} has no pinned or shared memory: it lacks OpenCL's fine-grained SVM");
            return Err(Error::Unavailable(reason));
        }
        let (allocate, free, size) = (function!(clSVMAlloc)?, function!(clSVMFree)?, bytes as usize);
        // SAFETY: the buffer covers exactly the allocation, which is freed if there is no buffer.
        unsafe {
            let address = allocate(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, size, 0);
            if address.is_null() {
                return Err(Error::OutOfMemory { bytes });
            }
            let native =
                create!(clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, size, address))
                    .inspect_err(|_| free(context, address))?;
            Ok(Memory {
                identity: Identity::buffer(),
                kind,
                native,
                address: 0,
                host_address: Some(address as usize),
            })
        }
    }
}

fn buffer(native: Native) -> Memory {
    Memory { identity: Identity::buffer(), kind: MemoryKind::Device, native, address: 0, host_address: None }
}

// SAFETY, for each block below: the caller vouches for the handles and the memory, as `Driver` says. Every
// other pointer is to a local that outlives the call, or is null where OpenCL allows that.
#[expect(clippy::undocumented_unsafe_blocks, reason = "they have one reason, given above")]
impl Driver for Device {
    fn properties(&self) -> &Properties {
        &self.description.properties
    }

    fn native(&self) -> Result<(Native, Native), Error> {
        Ok((self.id, self.context()?))
    }

    fn free_bytes(&self) -> Result<Option<u64>, Error> {
        Ok(None)
    }

    fn allocate(&self, kind: MemoryKind, bytes: u64) -> Result<Memory, Error> {
        if bytes > self.properties().largest_allocation {
            return Err(Error::OutOfMemory { bytes });
        }
        let context = self.context()?;
        let memory = match kind {
            MemoryKind::Device => unsafe {
                create!(clCreateBuffer(context, CL_MEM_READ_WRITE, bytes as usize, null_mut())).map(buffer)
            },
            MemoryKind::Pinned | MemoryKind::Shared => self.allocate_shared(kind, bytes),
        };
        memory.map_err(|error| match error {
            Error::Driver {
                code: CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_RESOURCES | CL_OUT_OF_HOST_MEMORY,
                ..
            } => Error::OutOfMemory { bytes },
            other => other,
        })
    }

    unsafe fn free(&self, memory: Memory) -> Result<(), Error> {
        unsafe { call!(clReleaseMemObject(memory.native)) }?;
        if let Some(address) = memory.host_address {
            unsafe { function!(clSVMFree)?(self.context()?, address as *mut void) };
        }
        Ok(())
    }

    unsafe fn adopt_memory(&self, native: Native) -> Result<Memory, Error> {
        if unsafe { ask!(clGetMemObjectInfo(native, CL_MEM_CONTEXT)) }?.number() != self.context()?.0 {
            let words = "the buffer belongs to another context".into();
            return Err(Error::Driver { call: "clGetMemObjectInfo", code: CL_INVALID_CONTEXT, words });
        }
        Ok(buffer(native))
    }

    fn default_queue(&self) -> Option<Native> {
        None
    }

    fn create_queue(&self) -> Result<Native, Error> {
        let context = self.context()?;
        unsafe { create!(clCreateCommandQueue(context, self.id, CL_QUEUE_PROFILING_ENABLE)) }
    }

    unsafe fn release_queue(&self, queue: Handle) -> Result<(), Error> {
        unsafe { call!(clReleaseCommandQueue(queue.native)) }
    }

    unsafe fn finish(&self, queue: Handle) -> Result<(), Error> {
        unsafe { call!(clFinish(queue.native)) }
    }

    unsafe fn copy(&self, queue: Handle, transfer: Transfer) -> Result<(), Error> {
        unsafe { copy::enqueue(self, queue.native, transfer) }
    }

    unsafe fn fill(
        &self,
        queue: Handle,
        memory: Memory,
        offset: u64,
        pattern: &[u8],
        count: u64,
    ) -> Result<(), Error> {
        let (bytes, size, start) = (pattern.as_ptr().cast(), pattern.len(), offset as usize);
        let length = size * count as usize;
        unsafe {
            call!(clEnqueueFillBuffer(
                queue.native,
                memory.native,
                bytes,
                size,
                start,
                length,
                0,
                null(),
                null_mut()
            ))
        }
    }

    unsafe fn record(&self, queue: Handle) -> Result<Native, Error> {
        let mut event = Native::default();
        unsafe {
            call!(clEnqueueMarkerWithWaitList(queue.native, 0, null(), &raw mut event))?;
            // A driver may hold work back until it is flushed, however long another queue waits for it.
            call!(clFlush(queue.native)).inspect_err(|_| drop(call!(clReleaseEvent(event))))?;
        }
        Ok(event)
    }

    unsafe fn release_event(&self, event: Handle) -> Result<(), Error> {
        unsafe { call!(clReleaseEvent(event.native)) }
    }

    unsafe fn queue_after(&self, queue: Handle, event: Handle) -> Result<(), Error> {
        unsafe { call!(clEnqueueBarrierWithWaitList(queue.native, 1, &event.native, null_mut())) }
    }

    unsafe fn has_happened(&self, event: Handle) -> Result<bool, Error> {
        let status = unsafe { ask!(clGetEventInfo(event.native, CL_EVENT_COMMAND_EXECUTION_STATUS)) }?
            .number() as cl_int;
        check("a queued command", status.min(CL_SUCCESS))?;
        Ok(status == CL_COMPLETE)
    }

    unsafe fn wait(&self, event: Handle) -> Result<(), Error> {
        unsafe { call!(clWaitForEvents(1, &event.native)) }
    }

    unsafe fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration, Error> {
        let time = |event| unsafe { ask!(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END)) };
        Ok(Duration::from_nanos(time(end.native)?.number().saturating_sub(time(start.native)?.number())))
    }

    fn build(&'static self, kernel: Arc<Kernel>) -> Result<Box<dyn Program>, Error> {
        gpu::build(self, kernel)
    }
}
