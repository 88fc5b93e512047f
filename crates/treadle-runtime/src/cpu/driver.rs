//! The CPU behind the calls that every device has. Its queues do their work before they return.
#![expect(unsafe_code, reason = "the driver's handles and addresses are raw")]

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use treadle_ir::Kernel;
use treadle_llvm::Isa;

use super::heap::ask_for_huge_pages;
use super::program::CpuProgram;
use super::settings::Settings;
use super::{Cpu, LIMITS};
use crate::{
    Driver, Error, Handle, Identity, Memory, MemoryKind, Native, Place, Program, Properties, Transfer,
};

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;

static PROPERTIES: LazyLock<Properties> = LazyLock::new(|| {
    let memory_bytes = kibibytes("MemTotal").unwrap_or(u64::MAX);
    // Linux gives AArch64 processors no name.
    let describe = |name| field("/proc/cpuinfo", name).unwrap_or_else(|| std::env::consts::ARCH.into());
    Properties {
        name: describe("model name"),
        vendor: describe("vendor_id"),
        architecture: Isa::native().name().into(),
        driver_version: env!("CARGO_PKG_VERSION").into(),
        is_gpu: false,
        compute_units: std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32),
        memory_bytes,
        largest_allocation: isize::MAX as u64,
        wave_size: 1,
        has_float64: true,
        has_shared_memory: true,
        limits: LIMITS,
    }
});

/// An event's handle is the nanoseconds from this to when it happened.
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

fn field(path: &str, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    let (_, value) =
        text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name)?;
    Some(value.trim().into())
}

fn kibibytes(name: &str) -> Option<u64> {
    Some(field("/proc/meminfo", name)?.split(' ').next()?.parse::<u64>().ok()? << 10)
}

fn memory_at(kind: MemoryKind, address: usize) -> Memory {
    let (identity, native) = (Identity::buffer(), Native(address as u64));
    Memory { identity, kind, native, address: native.0, host_address: Some(address) }
}

fn pointer(place: Place) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(match place {
        Place::Host(address) => address,
        Place::Device(memory, offset) => (memory.address + offset) as usize,
    })
}

impl Driver for Cpu {
    fn properties(&self) -> &Properties {
        &PROPERTIES
    }

    fn native(&self) -> Result<(Native, Native), Error> {
        Ok(Default::default())
    }

    fn free_bytes(&self) -> Result<Option<u64>, Error> {
        Ok(kibibytes("MemAvailable"))
    }

    fn allocate(&self, kind: MemoryKind, bytes: u64) -> Result<Memory, Error> {
        let (mut start, size) = (std::ptr::null_mut(), bytes as usize);
        // SAFETY: the alignment is a power of two. The new memory has this size.
        unsafe {
            if libc::posix_memalign(&mut start, ALIGNMENT, size) != 0 {
                return Err(Error::OutOfMemory { bytes });
            }
            ask_for_huge_pages(start, size);
        }
        Ok(memory_at(kind, start.expose_provenance()))
    }

    unsafe fn free(&self, memory: Memory) -> Result<(), Error> {
        // SAFETY: it came from `allocate`.
        unsafe { libc::free(pointer(Place::Device(memory, 0)).cast()) };
        Ok(())
    }

    unsafe fn adopt_memory(&self, native: Native) -> Result<Memory, Error> {
        Ok(memory_at(MemoryKind::Device, native.0 as usize))
    }

    fn default_queue(&self) -> Option<Native> {
        Some(Native::default())
    }

    fn create_queue(&self) -> Result<Native, Error> {
        Ok(Native::default())
    }

    unsafe fn release_queue(&self, _: Handle) -> Result<(), Error> {
        Ok(())
    }

    unsafe fn finish(&self, _: Handle) -> Result<(), Error> {
        Ok(())
    }

    unsafe fn copy(&self, _: Handle, transfer: Transfer) -> Result<(), Error> {
        let Transfer { to, from, row_bytes, rows, to_pitch, from_pitch } = transfer;
        for row in 0..rows {
            // SAFETY: our caller vouches for both ends.
            unsafe {
                let from = pointer(from).add((row * from_pitch) as usize);
                pointer(to).add((row * to_pitch) as usize).copy_from_nonoverlapping(from, row_bytes as usize);
            }
        }
        Ok(())
    }

    unsafe fn fill(
        &self,
        _: Handle,
        memory: Memory,
        offset: u64,
        pattern: &[u8],
        count: u64,
    ) -> Result<(), Error> {
        let start = pointer(Place::Device(memory, offset));
        // SAFETY: our caller vouches for the memory.
        unsafe {
            match *pattern {
                [a, b, c, d] => repeat(start, [a, b, c, d], count),
                [a, b] => repeat(start, [a, b], count),
                _ => start.write_bytes(pattern[0], count as usize),
            }
        }
        Ok(())
    }

    unsafe fn record(&self, _: Handle) -> Result<Native, Error> {
        Ok(Native(EPOCH.elapsed().as_nanos() as u64))
    }

    unsafe fn release_event(&self, _: Handle) -> Result<(), Error> {
        Ok(())
    }

    unsafe fn queue_after(&self, _: Handle, _: Handle) -> Result<(), Error> {
        Ok(())
    }

    unsafe fn has_happened(&self, _: Handle) -> Result<bool, Error> {
        Ok(true)
    }

    unsafe fn wait(&self, _: Handle) -> Result<(), Error> {
        Ok(())
    }

    unsafe fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration, Error> {
        Ok(Duration::from_nanos(end.native.0.saturating_sub(start.native.0)))
    }

    fn build(&'static self, kernel: Arc<Kernel>) -> Result<Box<dyn Program>, Error> {
        CpuProgram::build(&kernel, Settings::from_environment()?)
    }
}

unsafe fn repeat<const BYTES: usize>(start: *mut u8, pattern: [u8; BYTES], count: u64) {
    // SAFETY: passed on to our caller.
    (0..count as usize).for_each(|index| unsafe { start.cast::<[u8; BYTES]>().add(index).write(pattern) });
}
