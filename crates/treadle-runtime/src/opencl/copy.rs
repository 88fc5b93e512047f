//! Copies, as the one of OpenCL's six calls that fits.

use std::ptr::{null, null_mut};

use super::api::*;
use super::device::Device;
use super::library::call;
use crate::{Driver, Error, MemoryKind, Native, Place, Transfer};

/// # Safety
/// As for [`Driver::copy`].
pub(super) unsafe fn enqueue(device: &Device, queue: Native, transfer: Transfer) -> Result<(), Error> {
    let Transfer { to, from, row_bytes, rows, to_pitch, from_pitch } = transfer;
    // SAFETY: the caller vouches for both ends. OpenCL keeps a released buffer until its commands have ended.
    unsafe {
        match (to, from) {
            _ if rows == 1 || [to_pitch, from_pitch] == [row_bytes; 2] => {
                run(queue, to, from, rows * row_bytes)
            }
            // Within one buffer OpenCL refuses unequal pitches, and drivers refuse rows that interleave.
            (Place::Device(target, _), Place::Device(source, _)) if target.native == source.native => {
                let spare = device.allocate(MemoryKind::Device, rows * row_bytes)?;
                let middle = Place::Device(spare, 0);
                let copied = rectangle(queue, Transfer { to: middle, to_pitch: row_bytes, ..transfer })
                    .and_then(|()| {
                        rectangle(queue, Transfer { from: middle, from_pitch: row_bytes, ..transfer })
                    });
                copied.and(device.free(spare))
            }
            _ => rectangle(queue, transfer),
        }
    }
}

unsafe fn run(queue: Native, to: Place, from: Place, bytes: u64) -> Result<(), Error> {
    let (size, after, event) = (bytes as usize, null(), null_mut());
    // SAFETY: as for `enqueue`.
    unsafe {
        match (to, from) {
            (Place::Host(to), Place::Device(from, offset)) => {
                let (to, offset) = (to as *mut void, offset as usize);
                call!(clEnqueueReadBuffer(queue, from.native, CL_FALSE, offset, size, to, 0, after, event))
            }
            (Place::Device(to, offset), Place::Host(from)) => {
                let (from, offset) = (from as *const void, offset as usize);
                call!(clEnqueueWriteBuffer(queue, to.native, CL_FALSE, offset, size, from, 0, after, event))
            }
            (Place::Device(to, end), Place::Device(from, start)) => {
                let (start, end) = (start as usize, end as usize);
                call!(clEnqueueCopyBuffer(queue, from.native, to.native, start, end, size, 0, after, event))
            }
            (Place::Host(_), Place::Host(_)) => Err(no_device()),
        }
    }
}

#[rustfmt::skip]
unsafe fn rectangle(queue: Native, transfer: Transfer) -> Result<(), Error> {
    let Transfer { to, from, row_bytes, rows, to_pitch, from_pitch } = transfer;
    let origin = |place, pitch: u64| match place {
        Place::Host(_) => [0; 3],
        Place::Device(_, offset) => [(offset % pitch) as usize, (offset / pitch) as usize, 0],
    };
    let triples = [origin(to, to_pitch), origin(from, from_pitch), [row_bytes as usize, rows as usize, 1]];
    let [to_origin, from_origin, region] = triples.each_ref().map(|triple| triple.as_ptr());
    let (to_pitch, from_pitch) = (to_pitch as usize, from_pitch as usize);
    // SAFETY: as for `enqueue`. The triples outlive the call.
    unsafe {
        match (to, from) {
            (Place::Host(to), Place::Device(from, _)) => call!(clEnqueueReadBufferRect(
                queue, from.native, CL_FALSE, from_origin, to_origin, region,
                from_pitch, 0, to_pitch, 0, to as *mut void, 0, null(), null_mut(),
            )),
            (Place::Device(to, _), Place::Host(from)) => call!(clEnqueueWriteBufferRect(
                queue, to.native, CL_FALSE, to_origin, from_origin, region,
                to_pitch, 0, from_pitch, 0, from as *const void, 0, null(), null_mut(),
            )),
            (Place::Device(to, _), Place::Device(from, _)) => call!(clEnqueueCopyBufferRect(
                queue, from.native, to.native, from_origin, to_origin, region,
                from_pitch, 0, to_pitch, 0, 0, null(), null_mut(),
            )),
            (Place::Host(_), Place::Host(_)) => Err(no_device()),
        }
    }
}

fn no_device() -> Error {
    Error::Internal("OpenCL was asked to copy from the host to the host".into())
}
