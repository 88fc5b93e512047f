//! What the kernels of one queue have to tell the host: the first fault, and their prints.
#![expect(unsafe_code, reason = "the vendors' handles and addresses are raw")]

use std::sync::Arc;

use treadle_gpu_source::journal::{self, Site};
use treadle_ir::{Kernel, Message};

use crate::{Driver, Error, Fault, Handle, Memory, MemoryKind, Place, Transfer, message};

/// It holds no device memory until a kernel that can fail or print is launched.
#[derive(Default)]
pub struct Journal {
    memory: Option<Memory>,
    /// Those of the launches since the last drain.
    tables: Vec<Arc<Table>>,
    launches: u32,
}

/// What the records of one version of a kernel mean.
pub(super) struct Table {
    pub(super) kernel: Arc<Kernel>,
    pub(super) group: Vec<i64>,
    pub(super) sites: Vec<(Site, Message)>,
}

#[derive(Debug, Default)]
pub struct Drained {
    pub printed: String,
    /// The first fault, the kernel that was given to [`Driver::build`], and [`crate::Launch::group`].
    pub fault: Option<(Box<Fault>, Arc<Kernel>, Vec<i64>)>,
}

impl Journal {
    /// Whether `drain` has nothing to do.
    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    /// Whether a kernel has failed or printed so far. It reads through `other`, and so waits for no launch.
    ///
    /// # Safety
    /// The device must be the one that its launches were given, and `other` a queue of that device.
    pub unsafe fn has_news(&self, device: &dyn Driver, other: Handle) -> Result<bool, Error> {
        let (Some(memory), false) = (self.memory, self.is_empty()) else { return Ok(false) };
        // SAFETY: passed on to our caller.
        let head = unsafe { read_words(device, other, memory, 0, journal::FAULT / 8)? };
        Ok(number(&head, journal::HAS_FAULT) != 0 || number(&head, journal::PRINTED_WORDS) != 0)
    }

    /// Takes all that its kernels have reported. Unless the journal is empty, it waits for the queue.
    ///
    /// # Safety
    /// The device must be the one that its launches were given. So must the queue, unless they have ended.
    pub unsafe fn drain(&mut self, device: &dyn Driver, queue: Handle) -> Result<Drained, Error> {
        let (Some(memory), false) = (self.memory, self.is_empty()) else { return Ok(Drained::default()) };
        // SAFETY: passed on to our caller. Both ranges lie inside the memory.
        let read = |offset, words: u64| unsafe { read_words(device, queue, memory, offset, words) };
        let head = read(0, journal::PRINTS / 8)?;
        let number = |offset| number(&head, offset);
        let words = u64::from(number(journal::PRINTED_WORDS)).min((journal::BYTES - journal::PRINTS) / 8);
        let mut drained = Drained { printed: self.printed(&read(journal::PRINTS, words)?), fault: None };
        if let lost @ 1.. = number(journal::LOST_PRINTS) {
            drained.printed += &format!("[treadle: {lost} more prints did not fit the device's buffer]\n");
        }
        if number(journal::HAS_FAULT) != 0 {
            drained.fault =
                Some(self.fault(&head[journal::FAULT as usize / 8..]).ok_or_else(|| {
                    Error::Internal("a kernel's record of its fault was overwritten".into())
                })?);
        }
        if words > 0 || drained.fault.is_some() {
            // SAFETY: as above.
            unsafe { clear(device, queue, memory).and_then(|()| device.finish(queue))? };
        }
        self.tables.clear();
        Ok(drained)
    }

    /// Frees the journal's memory.
    ///
    /// # Safety
    /// The device must be the one that its launches were given, and they must have ended.
    pub unsafe fn release(&mut self, device: &dyn Driver) -> Result<(), Error> {
        self.tables.clear();
        // SAFETY: passed on to our caller.
        self.memory.take().map_or(Ok(()), |memory| unsafe { device.free(memory) })
    }

    /// The memory for a launch to report in, and its ticket: the table's number above the launch's own.
    ///
    /// # Safety
    /// The queue must be the device's, and the same each time.
    pub(super) unsafe fn enter(
        &mut self,
        device: &dyn Driver,
        queue: Handle,
        table: &Arc<Table>,
    ) -> Result<(Memory, u64), Error> {
        let memory = match self.memory {
            Some(memory) => memory,
            None => {
                let memory = device.allocate(MemoryKind::Device, journal::BYTES)?;
                // SAFETY: the memory is new, and nothing uses it if the fill fails.
                unsafe { clear(device, queue, memory).inspect_err(|_| drop(device.free(memory)))? };
                *self.memory.insert(memory)
            }
        };
        let number = self.tables.iter().rposition(|known| Arc::ptr_eq(known, table)).unwrap_or_else(|| {
            self.tables.push(table.clone());
            self.tables.len() - 1
        });
        self.launches = self.launches.checked_add(1).unwrap_or(1);
        Ok((memory, (number as u64) << 32 | u64::from(self.launches)))
    }

    fn site(&self, word: u64) -> Option<(&Table, &(Site, Message))> {
        let table = self.tables.get((word >> 32) as usize)?;
        Some((table, table.sites.get(word as u32 as usize)?))
    }

    fn printed(&self, mut words: &[u64]) -> String {
        let mut printed = String::new();
        while let Some((_, (_, template))) = words.first().and_then(|&word| self.site(word)) {
            let (text, rest) = message::fill(template, &words[1..]);
            printed += &text;
            words = rest;
        }
        printed
    }

    fn fault(&self, record: &[u64]) -> Option<(Box<Fault>, Arc<Kernel>, Vec<i64>)> {
        let (table, (site, template)) = self.site(record[0])?;
        let message = message::fill(template, &record[4..]).0;
        let work_item = record[1..=table.kernel.rank].iter().map(|&id| id as i64).collect();
        let fault = Fault { exception: template.exception.clone()?, message, span: site.span, work_item };
        Some((Box::new(fault), table.kernel.clone(), table.group.clone()))
    }
}

fn number(head: &[u64], offset: u64) -> u32 {
    (head[offset as usize / 8] >> (offset % 8 * 8)) as u32
}

unsafe fn clear(device: &dyn Driver, queue: Handle, memory: Memory) -> Result<(), Error> {
    // SAFETY: passed on to our caller.
    unsafe { device.fill(queue, memory, 0, &[0; 4], journal::PRINTS / 4) }
}

/// Copies words to the host, and waits for the queue.
///
/// # Safety
/// The queue and the memory must be the device's, and the words must lie inside the memory.
pub(crate) unsafe fn read_words(
    device: &dyn Driver,
    queue: Handle,
    memory: Memory,
    offset: u64,
    count: u64,
) -> Result<Vec<u64>, Error> {
    let mut words = vec![0u64; count as usize];
    if count > 0 {
        let (to, from) = (Place::Host(words.as_mut_ptr() as usize), Place::Device(memory, offset));
        // SAFETY: passed on to our caller. The words outlive the copy, even one that may not have ended.
        unsafe {
            device.copy(queue, Transfer::run(to, from, count * 8))?;
            if let Err(error) = device.finish(queue) {
                std::mem::forget(words);
                return Err(error);
            }
        }
    }
    Ok(words)
}
