//! Launches and calls of instrumented code.
#![expect(unsafe_code, reason = "the words hold raw addresses")]

use std::sync::{Arc, OnceLock};

use treadle_ir::Kernel;
use treadle_opt::{prepare, spinning_loops};
use treadle_tally::{Options, Sheet, instrument, written_arrays};

use super::book::{Book, Entry, Totals};
use super::{Mode, change_books};
use crate::cpu::undisturbed;
use crate::handles::{Delivery, Muted, get_or_make};
use crate::trace::apart;
use crate::{
    BuiltKernel, Caller, Device, Error, Heap, MemoryKind, Mirrors, Queue, Routine, Shape, Storage, View, Work,
};

/// The instrumented forms of one kernel, without lanes and with them.
#[derive(Default)]
pub struct CountedKernel([OnceLock<Counted<BuiltKernel>>; 2]);

/// The same for a routine.
#[derive(Default)]
pub struct CountedRoutine([OnceLock<Counted<Routine>>; 2]);

/// Launches a kernel as it would be if nothing were counting.
pub type Start<'a> = &'a dyn Fn(&BuiltKernel, Work<'_>) -> Result<(), Error>;

struct Counted<C> {
    code: C,
    name: Arc<str>,
    device: Device,
    sheet: Arc<Sheet>,
    /// `None` if it cannot be replayed.
    written: Option<Vec<bool>>,
    /// Whether the order of a sum of floats is left to the vectoriser, which may see counters and choose another.
    may_reorder: bool,
}

/// The tallies that a launch counts for.
struct Audience {
    books: Vec<Arc<Book>>,
    mode: Mode,
}

impl CountedKernel {
    /// # Safety
    /// As for [`Queue::run`]. `plain` must be the same each time, and `start` must use `queue`.
    pub unsafe fn launch(
        &self,
        plain: &BuiltKernel,
        work: Work<'_>,
        queue: &Queue,
        caller: &dyn Caller,
        start: Start<'_>,
    ) -> Result<(), Error> {
        let Some(audience) = Audience::now() else { return start(plain, work) };
        let (kernel, device) = (plain.kernel(), plain.device());
        let build = |kernel| BuiltKernel::build(device, Arc::new(kernel));
        let counted = audience.form(&self.0, kernel, device, !work.group.is_empty(), build)?;
        let (sizes, group, written) = (work.sizes, work.group, counted.replay(audience.mode));
        let [items, group_items] = [sizes, group].map(|sizes| sizes.iter().product::<i64>() as u64);
        let peak_count = counted.sheet.peak_count(items, if group.is_empty() { items } else { group_items });

        let (mut words, mut arrays) = (work.words.to_vec(), work.arrays.to_vec());
        // SAFETY: passed on to our caller.
        let duplicate =
            |written| unsafe { queue.duplicate(&kernel.arguments, written, &mut words, &mut arrays, caller) };
        let _copies = apart(|| written.map(duplicate).transpose())?;
        let mut add_zeros = |item_bytes: usize, length: u64| {
            let shape = Shape::dense(item_bytes, &[length as usize], 0..1)?;
            let view = View::allocate(device, MemoryKind::Device, shape, caller)?;
            apart(|| queue.fill(&view, &[0; 8][..item_bytes], caller))?;
            words.extend([view.address(), length, item_bytes as u64]);
            arrays.push(Storage::Buffer { buffer: view.buffer().clone(), is_writable: true });
            Ok::<_, Error>(view)
        };
        let totals = add_zeros(8, counted.sheet.total_count() as u64)?;
        add_zeros(4, peak_count.max(1))?;

        let own = Work { sizes, group, words: &mut words, arrays: &arrays };
        let outcome = match written {
            // SAFETY: the words are those of the plain launch, with copies, and then the two vectors.
            Some(_) => apart(|| unsafe { queue.rehearse(&counted.code, own, caller) }),
            None => start(&counted.code, own),
        };
        let totals = match outcome {
            Ok(()) | Err(Error::Deferred(_)) => {
                Totals::Coming(apart(|| Delivery::new(queue, totals.buffer().clone()))?)
            }
            Err(Error::Fault(_) | Error::Interrupted) => Totals::Here(Vec::new()),
            Err(refusal) => return Err(refusal),
        };
        audience.enter(counted, items, totals)?;
        match outcome {
            Ok(()) | Err(Error::Fault(_)) if written.is_some() => start(plain, work),
            _ => outcome,
        }
    }
}

impl CountedRoutine {
    /// # Safety
    /// As for [`Routine::call`]. `kernel` must be what `plain` is made of, and the same each time.
    pub unsafe fn call(
        &self,
        kernel: &Kernel,
        device: Device,
        plain: &Routine,
        words: &[u64],
        heap: &mut Heap,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        // SAFETY: passed on to our caller.
        let call_plain = |heap| unsafe { plain.call(words, heap, caller) };
        let Some(audience) = Audience::now() else { return call_plain(heap) };
        let counted =
            audience.form(&self.0, kernel, device, false, |kernel| Routine::new(&kernel, device))?;
        let (mut totals, written) = (vec![0u64; counted.sheet.total_count()], counted.replay(audience.mode));
        let (arguments, room) = words.split_at(words.len() - 1);
        let vectors = [totals.as_mut_ptr().expose_provenance() as u64, totals.len() as u64, 8, 0, 0, 4];
        let mut own = [arguments, &vectors, room].concat();
        // SAFETY: the words are those of the plain call, with the two vectors. A routine has no peaks.
        let outcome = unsafe {
            match written {
                Some(written) => apart(|| counted.rehearse(kernel, written, &mut own, heap, &Muted(caller))),
                None => counted.code.call(&own, heap, caller),
            }
        };
        audience.enter(counted, 1, Totals::Here(totals))?;
        match outcome {
            Ok(()) | Err(Error::Fault(_)) if written.is_some() => call_plain(heap),
            _ => outcome,
        }
    }
}

impl<C> Counted<C> {
    /// The arrays to copy, if the counts are to come from a replay.
    fn replay(&self, mode: Mode) -> Option<&[bool]> {
        self.written.as_deref().filter(|_| mode == Mode::Replay || self.may_reorder)
    }
}

impl Counted<Routine> {
    /// Calls the routine on copies, in a heap of its own.
    ///
    /// # Safety
    /// As for [`Routine::call`] in `heap`.
    unsafe fn rehearse(
        &self,
        plain: &Kernel,
        written: &[bool],
        words: &mut [u64],
        heap: &mut Heap,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let (arguments, mut own) = (&plain.arguments, Heap::default());
        let mut arrays = match &mut heap.mirrors {
            Some(mirrors) => mirrors.on_device(arguments, words, |_| false, caller)?.into_vec(),
            None => vec![Storage::Host { is_writable: true }; written.len()],
        };
        // SAFETY: passed on to our caller. The copies last until the device has ended all that uses them.
        unsafe {
            let _copies =
                self.device.current_queue()?.duplicate(arguments, written, words, &mut arrays, caller)?;
            if heap.mirrors.is_some() {
                own.mirrors = Some(Mirrors::new(self.device, arguments, words, &arrays, caller)?.into());
            }
            undisturbed(|| self.code.call(words, &mut own, caller))
        }
    }
}

impl Audience {
    fn now() -> Option<Self> {
        let books = change_books(|books| books.clone());
        Some(Self { mode: books.iter().map(|book| book.mode).max()?, books })
    }

    /// Finds or makes the form that it needs.
    fn form<'a, C>(
        &self,
        forms: &'a [OnceLock<Counted<C>>; 2],
        kernel: &Kernel,
        device: Device,
        has_groups: bool,
        build: impl FnOnce(Kernel) -> Result<C, Error>,
    ) -> Result<&'a Counted<C>, Error> {
        let counts_lanes = self.mode >= Mode::Lanes;
        get_or_make(&forms[usize::from(counts_lanes)], || {
            let options = Options { counts_lanes, has_groups, has_wide_atomics: device.is_host() };
            let ((instrumented, sheet), mut may_reorder) = (instrument(kernel, options), false);
            for function in kernel.module.functions.values() {
                function.walk_regions(function.body, &mut |region| {
                    may_reorder |= function[region].bounds.may_reorder
                });
            }
            let (code, written) = (apart(|| build(instrumented))?, written_arrays(kernel));
            let written = written.filter(|_| !may_wait(kernel));
            Ok(Counted {
                code,
                name: kernel.name().into(),
                device,
                sheet: sheet.into(),
                written,
                may_reorder,
            })
        })
    }

    fn enter<C>(&self, counted: &Counted<C>, items: u64, totals: Totals) -> Result<(), Error> {
        let (kernel, sheet, device) = (counted.name.clone(), counted.sheet.clone(), counted.device);
        let is_replayed = counted.replay(self.mode).is_some();
        let entry = Arc::new(Entry { kernel, device, is_replayed, sheet, items, totals });
        self.books.iter().try_for_each(|book| book.enter(entry.clone()))
    }
}

/// Whether it may wait for the host or another launch to write something, which would never reach a copy.
fn may_wait(kernel: &Kernel) -> bool {
    kernel.rank > 0 && !spinning_loops(&prepare(kernel, false).entry).is_empty()
}
