//! Compiled code, and the convention by which it is called and calls back.
#![expect(unsafe_code, reason = "calls into generated code")]

use std::panic::{AssertUnwindSafe, catch_unwind};

use treadle_ir::{MessageId, Span};

use crate::llvm::{self, Linked, Output};
use crate::{Error, Isa, Unit, emit};

pub struct Code {
    linked: Linked,
    sites: Vec<Site>,
    scratch_bytes: u64,
}

/// The local and private memory of one thread.
#[derive(Default)]
pub struct Scratch(Vec<CacheLine>);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

impl Scratch {
    /// Makes room for `code`, and says whether there was enough memory.
    pub fn reserve(&mut self, code: &Code) -> bool {
        let lines = self.0.len().max(code.scratch_bytes.div_ceil(64) as usize);
        let has_room = self.0.try_reserve_exact(lines - self.0.len()).is_ok();
        if has_room {
            self.0.resize(lines, CacheLine([0; 64]));
        }
        has_room
    }
}

/// A place where code prints or fails.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub message: MessageId,
    pub span: Span,
    pub(crate) value_count: usize,
}

/// Hears from running code.
pub trait Observer {
    /// Takes the operands of a `Report`, one word each.
    fn report(&mut self, site: Site, values: &[u64]);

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
    pub(crate) report: unsafe extern "C" fn(&mut Context<'_>, usize, *const u64),
    pub(crate) poll: extern "C" fn(&mut Context<'_>) -> u64,
    pub(crate) synchronize: extern "C" fn(&mut Context<'_>) -> u64,
    observer: &'a mut dyn Observer,
    sites: &'a [Site],
}

type Entry = unsafe extern "C" fn(*mut Context<'_>, i64, i64, i64, i64, i64, i64) -> u32;

/// Loop trips before the first poll.
const FIRST_FUEL: u64 = 256;

impl Code {
    /// Code shaped for an instruction set that this machine lacks is made of the instructions that it has.
    pub fn compile(unit: Unit<'_>) -> Result<Self, Error> {
        let isa = if unit.isa.runs_here() { unit.isa } else { Isa::native() };
        let emit::Emitted { text, sites, scratch_bytes } = emit::emit(unit, llvm::ENTRY)?;
        Ok(Self { linked: llvm::load(&text, isa, unit.vectorizes_loops)?, sites, scratch_bytes })
    }

    /// Runs a box of work-items, and says whether all of them ended well.
    ///
    /// # Safety
    /// The words, the sizes and the box must meet
    /// all that was assumed in making the code, and the arrays among the words must be valid. The scratch
    /// memory must have room for the code.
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
            report,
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
    let text =
        llvm::compile(&emit::emit(unit, "kernel")?.text, isa, unit.vectorizes_loops, Output::Assembly)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

// A panic cannot unwind through generated code, so the callbacks stop it.

unsafe extern "C" fn report(context: &mut Context<'_>, site: usize, values: *const u64) {
    let site = context.sites[site];
    // SAFETY: generated code has just written this site's values there.
    let values = unsafe { std::slice::from_raw_parts(values, site.value_count) };
    let _ = catch_unwind(AssertUnwindSafe(|| context.observer.report(site, values)));
}

extern "C" fn poll(context: &mut Context<'_>) -> u64 {
    catch_unwind(AssertUnwindSafe(|| context.observer.poll())).unwrap_or(0)
}

extern "C" fn synchronize(context: &mut Context<'_>) -> u64 {
    catch_unwind(AssertUnwindSafe(|| context.observer.synchronize())).unwrap_or(false).into()
}
