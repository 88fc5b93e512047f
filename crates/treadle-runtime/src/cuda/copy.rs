//! Copies, where the two vendors differ most.

use super::Vendor;
use super::constants::{self, Copy3d, CopyEnd};
use super::device::Device;
use super::table::{Address, Handle};
use crate::{Error, Place, Transfer};

impl Device {
    /// # Safety
    /// As for [`crate::Driver::copy`], with the device current.
    pub(super) unsafe fn queue_copy(&self, stream: Handle, transfer: Transfer) -> Result<(), Error> {
        let Transfer { row_bytes, rows, to_pitch, from_pitch, .. } = transfer;
        let (api, to, from) = (self.api, address(transfer.to), address(transfer.from));
        let direction = self.number(constants::ANY_DIRECTION);
        // SAFETY: the caller's promise.
        let run = |to, from, bytes| unsafe {
            match api.vendor {
                Vendor::Nvidia => call!(api, copy(to, from, bytes, stream)),
                Vendor::Amd => call!(api, hip_copy(to, from, bytes, direction, stream)),
            }
        };
        let pitch = to_pitch.max(from_pitch);
        if rows == 1 || pitch == row_bytes {
            return run(to, from, rows * row_bytes);
        }
        if pitch > self.largest_pitch {
            // The limit is about 2 GiB, so there are few rows.
            return (0..rows)
                .try_for_each(|row| run(to + row * to_pitch, from + row * from_pitch, row_bytes));
        }
        // SAFETY: the caller's promise.
        unsafe {
            match api.vendor {
                // `cuMemcpy2DAsync` may refuse, within a device, a pitch that CUDA did not choose.
                Vendor::Nvidia => {
                    let from = self.end(transfer.from, from_pitch, rows);
                    let to = self.end(transfer.to, to_pitch, rows);
                    call!(api, copy_3d(&Copy3d { from, to, row_bytes, rows, layers: 1 }, stream))
                }
                Vendor::Amd => {
                    call!(
                        api,
                        hip_copy_2d(to, to_pitch, from, from_pitch, row_bytes, rows, direction, stream)
                    )
                }
            }
        }
    }

    fn end(&self, place: Place, pitch: u64, rows: u64) -> CopyEnd {
        let (memory_type, host, device) = match place {
            Place::Host(_) => (constants::HOST_MEMORY, address(place), 0),
            Place::Device(..) => (constants::ANY_MEMORY, 0, address(place)),
        };
        CopyEnd { memory_type: self.number(memory_type), host, device, pitch, rows, ..CopyEnd::default() }
    }
}

fn address(place: Place) -> Address {
    match place {
        Place::Host(address) => address as Address,
        Place::Device(memory, offset) => memory.address + offset,
    }
}
