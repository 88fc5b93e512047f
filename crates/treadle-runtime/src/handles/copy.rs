//! Copies and fills between any two views.
//!
//! A queued call never names host memory that is not ours, unless we wait for it there and then.
#![expect(unsafe_code, reason = "the vendors' handles and addresses are raw")]

use super::movement::{Axis, Movement};
use super::{Device, Queue, Shape, View, blocking};
use crate::layers::Call;
use crate::{Caller, Error, MemoryKind, Native, Place, Transfer};

/// Up to this, a second copy on the host costs less than a wait.
const SMALL_BYTES: u64 = 64 << 10;
/// Fetching the gaps between elements too is the quickest way, if it is at most this many times the bytes.
const SPARSENESS: u64 = 4;

impl Queue {
    /// Copies elements as if through a temporary, so the two may overlap. `to` is on this queue's device or
    /// on the CPU, and `from` is anywhere.
    ///
    /// It is done with memory of the CPU when it returns. A copy from a device to the CPU is a wait.
    pub fn copy(&self, to: &View, from: &View, caller: &dyn Caller) -> Result<(), Error> {
        let describe = |view: &View| (view.shape().extents().to_vec(), view.shape().item_bytes());
        let (ours, theirs) = (describe(to), describe(from));
        if ours != theirs {
            return Err(Error::Invalid(format!(
                "cannot copy {theirs:?} into {ours:?}: (shape, bytes of each)"
            )));
        }
        if !to.device().is_host() && to.device() != self.device() {
            return Err(Error::Invalid(format!(
                "a queue of {} cannot write to {}",
                self.device(),
                to.device()
            )));
        }
        match to.shape().spanned_bytes() {
            0 if to.device().is_host() && !from.device().is_host() => self.wait(caller),
            0 => Ok(()),
            1..=SMALL_BYTES => self.route(to, from, caller),
            _ => blocking(caller, || self.route(to, from, caller)),
        }
    }

    /// Gives every element the bytes of `value`.
    pub fn fill(&self, to: &View, value: &[u8], caller: &dyn Caller) -> Result<(), Error> {
        let extents = to.shape().extents();
        let shape = Shape::new(value.len(), extents, &vec![0; extents.len()])?;
        let address = Native(value.as_ptr().expose_provenance() as u64);
        // SAFETY: the view only repeats `value`, is only read, and ends with this call.
        self.copy(to, &unsafe { View::adopt(Device::CPU, address, 0, shape, None)? }, caller)
    }

    fn route(&self, to: &View, from: &View, caller: &dyn Caller) -> Result<(), Error> {
        let (is_to_host, is_from_host) = (to.device().is_host(), from.device().is_host());
        let is_foreign = !is_from_host && from.device() != self.device();
        if is_foreign || to.may_overlap(from) {
            let place = if is_foreign { Device::CPU } else { from.device() };
            let between = temporary(place, from.shape().packed()?, caller)?;
            let first = if is_foreign { &from.device().current_queue()? } else { self };
            first.route(&between, from, caller)?;
            return self.route(to, &between, caller);
        }
        let movement = Movement::new(to.shape(), from.shape());
        if is_from_host && to.device() == self.device() && self.try_to_fill(to, from)? {
            return Ok(());
        }
        match (to.host_address(), from.host_address()) {
            (Some(target), Some(source)) if is_to_host || is_from_host => {
                if is_to_host != is_from_host {
                    self.wait(caller)?;
                }
                let call = Call::CopyOnHost {
                    to: to.buffer().identity(),
                    from: from.buffer().identity(),
                    bytes: movement.bytes(),
                };
                Device::CPU.call(call, |_| {
                    // SAFETY: the views are valid and apart, and the queue is done with them.
                    unsafe { movement.run_on_host(target, source) };
                    Ok(())
                })
            }
            _ if is_from_host => self.upload(to, from, &movement, caller),
            _ if is_to_host => self.download(to, from, &movement, caller),
            _ => match movement.rows() {
                Some(rows) => self.transfer(to, from, &movement, rows),
                None => self.move_with_kernel(to, from, movement, caller),
            },
        }
    }

    /// Uses the vendor's fill, if `from` repeats a short pattern and `to` has no gaps.
    fn try_to_fill(&self, to: &View, from: &View) -> Result<bool, Error> {
        let (whole, item_bytes) = (Movement::new(to.shape(), to.shape()), from.shape().item_bytes());
        let is_one_value = from.shape().spanned_bytes() == item_bytes as u64;
        let Some(address) = from.host_address().filter(|_| is_one_value && whole.axes.is_empty()) else {
            return Ok(false);
        };
        // SAFETY: these are the bytes of the view's element.
        let value =
            unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), item_bytes) };
        let start = to.address().wrapping_add_signed(whole.to);
        let fits = |&period: &usize| {
            let is_aligned =
                (start | (to.offset() + whole.to) as u64 | item_bytes as u64).is_multiple_of(period as u64);
            is_aligned && value[period..] == value[..item_bytes - period]
        };
        let Some(period) = [1, 2, 4].into_iter().find(fits) else { return Ok(false) };
        let (offset, count) = ((to.offset() + whole.to) as u64, whole.run_bytes / period as u64);
        let (queue, memory, pattern) = (self.handle(), to.buffer().memory(), &value[..period]);
        let call = Call::Fill { queue, to: Place::Device(memory, offset), pattern, count };
        // SAFETY: the bytes are those of the view, whose buffer is kept.
        self.enqueue([to.buffer().keep()], || unsafe {
            self.device().call(call, |driver| driver.fill(queue, memory, offset, pattern, count))
        })?;
        Ok(true)
    }

    fn upload(&self, to: &View, from: &View, movement: &Movement, caller: &dyn Caller) -> Result<(), Error> {
        let is_small = movement.bytes() <= SMALL_BYTES;
        if let Some(rows) = movement.rows().filter(|_| !is_small) {
            self.block(caller)?;
            return self.transfer_now(to, from, movement, rows);
        }
        let packed = to.shape().packed()?;
        let last = Movement::new(to.shape(), &packed);
        match last.rows().filter(|_| is_small || !movement.repeats()) {
            Some(rows) => {
                let between = temporary(Device::CPU, packed, caller)?;
                self.route(&between, from, caller)?;
                self.transfer(to, &between, &last, rows)
            }
            None => {
                let between = temporary(self.device(), from.shape().packed()?, caller)?;
                self.route(&between, from, caller)?;
                self.route(to, &between, caller)
            }
        }
    }

    fn download(
        &self,
        to: &View,
        from: &View,
        movement: &Movement,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        if let Some(rows) = movement.rows() {
            return blocking(caller, || {
                self.wait(caller).and_then(|()| self.transfer_now(to, from, movement, rows))
            });
        }
        let between;
        if from.shape().spanned_bytes() <= SMALL_BYTES.max(movement.bytes().saturating_mul(SPARSENESS)) {
            between = temporary(Device::CPU, from.shape().clone(), caller)?;
            self.route(&between.span()?, &from.span()?, caller)?;
        } else {
            between = temporary(self.device(), from.shape().packed()?, caller)?;
            self.route(&between, from, caller)?;
        }
        self.route(to, &between, caller)
    }

    /// An end that is on the CPU must own its memory.
    fn transfer(&self, to: &View, from: &View, movement: &Movement, rows: Axis) -> Result<(), Error> {
        let place = |view: &View, start: i64| match view.device().is_host() {
            true => Place::Host(view.address().wrapping_add_signed(start) as usize),
            false => Place::Device(view.buffer().memory(), (view.offset() + start) as u64),
        };
        let transfer = Transfer {
            to: place(to, movement.to),
            from: place(from, movement.from),
            row_bytes: movement.run_bytes,
            rows: rows.extent,
            to_pitch: rows.to as u64,
            from_pitch: rows.from as u64,
        };
        let queue = self.handle();
        // SAFETY: the bytes are those of the views, which are apart and whose buffers are kept.
        self.enqueue([to.buffer().keep(), from.buffer().keep()], || unsafe {
            self.device().call(Call::Copy { queue, transfer }, |driver| driver.copy(queue, transfer))
        })
    }

    /// Waits even after a failure, since a part may have been queued.
    fn transfer_now(&self, to: &View, from: &View, movement: &Movement, rows: Axis) -> Result<(), Error> {
        self.transfer(to, from, movement, rows).and(self.finish())?;
        self.device().seal()?;
        self.device().retire()
    }
}

impl View {
    /// Shows the layers that `work` copies these elements out of the CPU's memory.
    pub fn copy_out<T>(&self, work: impl FnOnce() -> T) -> Result<T, Error> {
        let (call, mut copy) =
            (Call::CopyOut { from: self.buffer().identity(), bytes: self.shape().spanned_bytes() }, None);
        Device::CPU.call(call, |_| {
            copy = Some(work());
            Ok(())
        })?;
        Ok(copy.expect("a call that succeeds has done its work"))
    }
}

fn temporary(device: Device, shape: Shape, caller: &dyn Caller) -> Result<View, Error> {
    View::allocate(device, MemoryKind::Device, shape, caller)
}
