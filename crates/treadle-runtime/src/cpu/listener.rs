//! Does what running code leaves to its host.
#![expect(unsafe_code, reason = "the operands hold raw addresses")]

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use treadle_ir::{MessageId, Op, Span};
use treadle_llvm::{Code, Draft, Observer, Piece, Scratch, Site};

use super::generate::generate;
use super::heap::Heap;
use super::native::{Environment, raise};
use super::routine::Family;
use super::threads;
use super::tile::Tile;
use super::version::Origin;
use super::worker::{Hooks, Outcome};
use crate::layers::{Stage, compiling};
use crate::{Caller, Device, Error, Fault, message, with_room_to_compile};

/// Loop trips between two polls.
const FUEL: u64 = 4096;
/// The same for the operations that code leaves to its host, of which one trip may have any number.
const HOST_FUEL: u64 = 1 << 20;
/// What a parallel loop counts for. One that is long attends to the caller by itself.
const LAUNCH_WORK: u64 = HOST_FUEL / 16;

pub(super) struct Listener<'a, 'h> {
    pub(super) origin: &'a Origin,
    pub(super) outcome: &'a Outcome,
    pub(super) hooks: &'a mut Hooks<'h>,
    pub(super) words: &'a [u64],
    pub(super) heap: &'a mut Heap,
    /// The mark of what the heap held before this code started.
    pub(super) floor: usize,
    pub(super) caller: Option<&'a dyn Caller>,
    /// Of [`HOST_FUEL`].
    pub(super) spent: u64,
    /// Kept once it is needed: threads that took a handle for each call would fight over its count.
    pub(super) family: Option<Arc<Family>>,
}

impl Observer for Listener<'_, '_> {
    fn serve(&mut self, site: &Site, words: &mut [u64]) -> bool {
        // These are most of all calls, and need none of the others' frame.
        match site.op {
            Op::Mark => words[0] = self.heap.mark() as u64,
            Op::Collect => {
                self.heap.collect(self.floor.max(words[0] as usize), words[1] as usize, &words[2..])
            }
            Op::Allocate { item_bytes, contents } => {
                let bytes = u128::from(words[0]) * u128::from(item_bytes);
                match usize::try_from(bytes).ok().and_then(|bytes| self.heap.allocate(bytes, contents)) {
                    Some(address) => words[0] = address as u64,
                    None => return self.refuse(bytes, site.span),
                }
            }
            _ => return self.perform(site, words).map_err(|error| self.outcome.stop(error)).is_ok(),
        }
        true
    }

    fn thread(&self) -> usize {
        threads::thread_id()
    }

    fn poll(&mut self) -> u64 {
        (self.hooks.on_poll)();
        if self.outcome.has_stopped.load(Relaxed) { 0 } else { FUEL }
    }

    fn synchronize(&mut self) -> bool {
        (self.hooks.on_barrier)()
    }

    fn compile(&mut self, draft: &dyn Fn() -> Result<Draft, treadle_llvm::Error>) -> Option<Piece> {
        let Self { origin, outcome, .. } = *self;
        let compile = || with_room_to_compile(|| generate(draft()?, &mut || self.poll() == 0));
        let piece = compiling(Device::CPU, &origin.kernel.entry.name, Stage::Generate, compile);
        // Many pieces may follow each other with no loop between them.
        let piece = piece.map_err(|error| outcome.stop(error)).ok();
        piece.filter(|_| self.poll() != 0)
    }
}

impl<'a> Listener<'a, '_> {
    /// # Safety
    /// As for [`Code::run`].
    #[inline(always)]
    pub(super) unsafe fn run(&mut self, code: &Code, sizes: [i64; 3], tile: Tile, scratch: &mut Scratch) {
        let outcome = self.outcome;
        if !scratch.reserve(code) {
            outcome.stop(Error::exhausted("for the kernel's local and private arrays"));
        }
        // SAFETY: passed on to our caller.
        let is_done = outcome.has_stopped.load(Relaxed)
            || unsafe { code.run(self.words, sizes, tile.start, tile.end, scratch, self) };
        if !is_done && !outcome.has_stopped.load(Relaxed) {
            outcome.stop(Error::Internal("a kernel failed without a reason".into()));
        }
    }

    #[cold]
    fn refuse(&self, bytes: u128, span: Span) -> bool {
        self.outcome.stop(raise("MemoryError", format!("cannot allocate {bytes} bytes"), span));
        false
    }

    #[inline(never)]
    fn perform(&mut self, &Site { op, span, .. }: &Site, words: &mut [u64]) -> Result<(), Error> {
        match op {
            Op::Report(message) if self.origin.settings.judged_from.is_some_and(|first| message >= first) => {
                let count = self.origin.kernel.module.messages[message].pieces.len();
                // SAFETY: only instrumented code has these messages.
                unsafe { super::sanitize::hear(self.words, &words[..count])? }
            }
            Op::Report(message) => return self.report(message, span, words),
            // SAFETY: the library passes each native function what it documents.
            Op::Native(id) => unsafe {
                if self.family.is_none() {
                    self.family = Some(self.family()?);
                }
                let native =
                    self.family.as_ref().and_then(|it| it.natives.get(id.as_u32() as usize).copied());
                let (mirrors, caller) = (self.heap.mirrors.as_mut(), self.caller.unwrap_or(self.outcome));
                if let Some(native) = native {
                    mirrors.map_or(Ok(()), |mirrors| mirrors.fetch_whole(Some(words), caller))?;
                    let threads = self.caller.map_or(1, |_| threads::allowed(self.origin.settings));
                    let spend = &mut |work| self.spend(work);
                    words[0] = native(words, &mut Environment { threads, span, spend })?;
                } else if let (Some(mirrors), &mut [buffer, offset, length, is_written]) = (mirrors, words) {
                    let first = buffer.wrapping_add(offset);
                    let bytes = if length == 0 { 0..u64::MAX } else { first..first + length };
                    mirrors.fetch(buffer, bytes, is_written != 0, caller)?;
                }
            },
            // SAFETY: the words and the operands are those of the code that is running.
            Op::Launch(id) => unsafe {
                let (family, caller) = (self.family()?, self.hand_over());
                family.launch(id, span, self.words, words, self.heap.mirrors.as_deref_mut(), caller)?;
                self.spend(LAUNCH_WORK)?;
            },
            // SAFETY: as above.
            Op::Call(id) => unsafe {
                let caller = self.hand_over();
                self.family()?.call(id, span, self.words, words, self.heap, caller)?;
            },
            _ => return Err(Error::Internal(format!("{op:?} was left to the host"))),
        }
        Ok(())
    }

    fn family(&self) -> Result<Arc<Family>, Error> {
        self.origin.family.upgrade().ok_or_else(|| Error::Internal("a kernel called into the runtime".into()))
    }

    fn spend(&mut self, work: u64) -> Result<(), Error> {
        self.spent = self.spent.saturating_add(work);
        if self.spent < HOST_FUEL {
            return Ok(());
        }
        self.spent = 0;
        if self.poll() == 0 { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// The caller of a part, who has been given all that was printed before it.
    fn hand_over(&self) -> &'a dyn Caller {
        self.caller.inspect(|&caller| self.outcome.flush(caller)).unwrap_or(self.outcome)
    }

    fn report(&self, message: MessageId, span: Span, words: &[u64]) -> Result<(), Error> {
        let Origin { kernel, group, role, .. } = self.origin;
        let template = &kernel.module.messages[message];
        let (message, ids) = message::fill(template, words);
        let Some(exception) = template.exception.clone() else {
            self.outcome.print(&message);
            return Ok(());
        };
        let id = |dimension: usize| match group {
            Some(group) => {
                ids[dimension] as i64 * group.sizes[dimension] + ids[kernel.rank + dimension] as i64
            }
            None => ids[dimension] as i64,
        };
        let work_item = (0..if role.runs_once() { 0 } else { kernel.rank }).map(id).collect();
        Err(Error::Fault(Box::new(Fault { exception, message, span, work_item })))
    }
}
