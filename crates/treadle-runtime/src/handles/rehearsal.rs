//! Running a kernel so that nothing shows it: on copies of what it writes, with its prints and faults dropped.
#![expect(unsafe_code, reason = "the words hold raw addresses")]

use std::sync::Arc;

use treadle_ir::Argument;

use super::launch::{Reporting, shapes, view_in};
use super::queue::Log;
use super::staging::Staged;
use super::{BuiltKernel, Device, Muted, Queue, Storage, View, Work, blocking};
use crate::{Caller, Error, Native};

impl Queue {
    /// Puts a copy in the place of each array that `is_written`, and of those that overlap one. The copies
    /// overlap in the same way. Those of the host's arrays last as long as the result.
    ///
    /// # Safety
    /// The words and the arrays must be those of a launch with these arguments.
    pub(crate) unsafe fn duplicate(
        &self,
        arguments: &[Argument],
        is_written: &[bool],
        words: &mut [u64],
        arrays: &mut [Storage],
        caller: &dyn Caller,
    ) -> Result<Vec<View>, Error> {
        let (mut views, mut copies) = (Vec::new(), Vec::new());
        for (number, (word, shape)) in shapes(arguments, words)?.into_iter().enumerate() {
            let view = match arrays[number].buffer() {
                _ if shape.is_empty() => continue,
                Some(buffer) => view_in(buffer, words[word], shape)?,
                // SAFETY: passed on to our caller.
                None => unsafe { View::adopt(Device::CPU, Native(words[word]), 0, shape, None)? },
            };
            views.push((view, (number, word)));
        }
        for (span, together) in View::clusters(views)? {
            if !together.iter().any(|&(_, (number, _))| is_written[number]) {
                continue;
            }
            let copy = self.copy_span(&span, span.device(), span.buffer().memory().kind, caller)?;
            for (view, (number, word)) in together {
                words[word] = copy.address() + view.distance_from(&span);
                arrays[number] = match copy.device().is_host() {
                    true => Storage::Host { is_writable: true },
                    false => Storage::Buffer { buffer: copy.buffer().clone(), is_writable: true },
                };
            }
            copies.push(copy);
        }
        Ok(copies)
    }

    /// Launches, but tells nobody of prints or faults, and copies nothing back to the host's arrays. It waits
    /// only on the CPU.
    ///
    /// # Safety
    /// As for [`Queue::run`].
    pub(crate) unsafe fn rehearse(
        &self,
        built: &BuiltKernel,
        mut work: Work<'_>,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let caller = &Muted(caller);
        if self.device().is_host() {
            // SAFETY: passed on to our caller.
            return unsafe { self.run(built, work, caller) };
        }
        self.check(built, &work)?;
        // SAFETY: passed on to our caller. The journal is new, and is never drained.
        blocking(caller, || unsafe {
            let (staged, log) =
                (Staged::new(self, built, &mut work, caller)?, Arc::new(Log::new(self.device())));
            self.start(
                built,
                &work,
                staged.buffers.iter().map(Option::as_ref),
                Reporting::Apart(&log),
                caller,
            )
        })
    }
}
