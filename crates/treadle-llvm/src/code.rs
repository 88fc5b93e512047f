//! Compiled code, and the convention by which it is called and calls back.
#![expect(unsafe_code, reason = "calls into generated code")]

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use treadle_ir::{Op, Span};

use crate::llvm::{self, Linked, Output};
use crate::{Error, Isa, Unit, emit};

pub struct Code {
    linked: Linked,
    sites: Vec<Site>,
    scratch_bytes: u64,
    recurses: bool,
}

/// The local and private memory of one thread.
#[derive(Default)]
pub struct Scratch(Vec<CacheLine>);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

thread_local! {
    /// Clearing new memory would take longer than a small call.
    static SPARE: Cell<Vec<CacheLine>> = const { Cell::new(Vec::new()) };
}
const SPARE_LINES: usize = 4096;

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if (1..=SPARE_LINES).contains(&self.0.len()) {
            let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.0)));
        }
    }
}

impl Scratch {
    /// Makes room for `code`, and says whether there was enough memory.
    #[inline]
    pub fn reserve(&mut self, code: &Code) -> bool {
        code.scratch_bytes <= 64 * self.0.len() as u64 || self.grow(code)
    }

    fn grow(&mut self, code: &Code) -> bool {
        if self.0.is_empty() {
            self.0 = SPARE.try_with(Cell::take).unwrap_or_default();
        }
        let lines = self.0.len().max(code.scratch_bytes.div_ceil(64) as usize);
        let has_room = self.0.try_reserve_exact(lines - self.0.len()).is_ok();
        if has_room {
            self.0.resize(lines, CacheLine([0; 64]));
        }
        has_room
    }
}

/// A place where code leaves an operation to its host: a report, an allocation, a launch, or a call of
/// something outside its unit.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub op: Op,
    pub span: Span,
    pub(crate) value_count: usize,
}

/// Hears from running code.
pub trait Observer {
    /// Does a site's operation, and says whether to go on. `words` holds the operands, and then the results.
    fn serve(&mut self, site: Site, words: &mut [u64]) -> bool;

    /// Says how many loop trips may pass before the next poll. Zero stops the code.
    fn poll(&mut self) -> u64;

    /// Waits at a barrier of the whole grid, and says whether to go on.
    fn synchronize(&mut self) -> bool;
}

/// What every generated function takes first. Generated code reads the fields before `observer`.
#[repr(C)]
pub(crate) struct Context<'a> {
    pub(crate) words: *const u64,
    pub(crate) sizes: [i64; 3],
    pub(crate) scratch: *mut u8,
    pub(crate) fuel: u64,
    /// The lowest address that the stack may have reached when a function recurses.
    pub(crate) stack_limit: usize,
    pub(crate) serve: unsafe extern "C" fn(&mut Context<'_>, usize, *mut u64) -> u64,
    pub(crate) poll: extern "C" fn(&mut Context<'_>) -> u64,
    pub(crate) synchronize: extern "C" fn(&mut Context<'_>) -> u64,
    observer: &'a mut dyn Observer,
    sites: &'a [Site],
}

type Entry = unsafe extern "C" fn(*mut Context<'_>, i64, i64, i64, i64, i64, i64) -> u32;

/// Loop trips before the first poll.
const FIRST_FUEL: u64 = 256;
/// Recursion leaves this much of the stack for the last frame, and for what that calls.
const STACK_RESERVE: usize = 256 << 10;

impl Code {
    /// Code shaped for an instruction set that this machine lacks is made of the instructions that it has.
    pub fn compile(unit: Unit<'_>) -> Result<Self, Error> {
        let isa = if unit.isa.runs_here() { unit.isa } else { Isa::native() };
        let emit::Emitted { text, sites, scratch_bytes, recurses } = emit::emit(unit, llvm::ENTRY)?;
        Ok(Self { linked: llvm::load(&text, isa)?, sites, scratch_bytes, recurses })
    }

    /// Runs a box of work-items, and says whether all of them ended well.
    ///
    /// # Safety
    /// The words, the sizes and the box must meet
    /// all that was assumed in making the code, and the arrays among the words must be valid. The scratch
    /// memory must have room for the code.
    #[inline(always)]
    pub unsafe fn run(
        &self,
        words: &[u64],
        sizes: [i64; 3],
        start: [i64; 3],
        end: [i64; 3],
        scratch: &mut Scratch,
        observer: &mut dyn Observer,
    ) -> bool {
        let mut context = Context {
            words: words.as_ptr(),
            sizes,
            scratch: scratch.0.as_mut_ptr().cast(),
            fuel: FIRST_FUEL,
            stack_limit: if self.recurses { stack_limit() } else { 0 },
            serve,
            poll,
            synchronize,
            observer,
            sites: &self.sites,
        };
        // SAFETY: the address is that of the entry function, which `emit` gave this signature, and the
        // caller vouches for its arguments.
        unsafe {
            let entry = std::mem::transmute::<usize, Entry>(self.linked.address);
            entry(&raw mut context, start[0], end[0], start[1], end[1], start[2], end[2]) == 0
        }
    }
}

/// The machine code of a unit, as text.
pub fn assembly(unit: Unit<'_>) -> Result<String, Error> {
    let isa = if unit.isa.is_of_this_architecture() { unit.isa } else { Isa::native() };
    let text = llvm::compile(&emit::emit(unit, "kernel")?.text, isa, Output::Assembly)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

fn stack_limit() -> usize {
    let here = 0u8;
    let room = stacker::remaining_stack().unwrap_or(2 * STACK_RESERVE);
    (&raw const here).addr() - room + STACK_RESERVE.min(room / 2)
}

// A panic cannot unwind through generated code, so the callbacks stop it.

unsafe extern "C" fn serve(context: &mut Context<'_>, site: usize, words: *mut u64) -> u64 {
    let site = context.sites[site];
    // SAFETY: generated code has just written this site's words there.
    let words = unsafe { std::slice::from_raw_parts_mut(words, site.value_count) };
    catch_unwind(AssertUnwindSafe(|| context.observer.serve(site, words))).unwrap_or(false).into()
}

extern "C" fn poll(context: &mut Context<'_>) -> u64 {
    catch_unwind(AssertUnwindSafe(|| context.observer.poll())).unwrap_or(0)
}

extern "C" fn synchronize(context: &mut Context<'_>) -> u64 {
    catch_unwind(AssertUnwindSafe(|| context.observer.synchronize())).unwrap_or(false).into()
}
