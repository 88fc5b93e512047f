//! Compiled code, and the convention by which it is called and calls back.
#![expect(unsafe_code, reason = "calls into generated code")]

use std::panic::{AssertUnwindSafe, catch_unwind};

use treadle_ir::{MessageId, Span};

use crate::llvm::{self, Linked, Output};
use crate::{Error, Unit, emit};

pub struct Code {
    linked: Linked,
    sites: Vec<Site>,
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
}

/// What every generated function takes first. Generated code reads the fields before `observer`.
#[repr(C)]
pub(crate) struct Context<'a> {
    pub(crate) words: *const u64,
    pub(crate) sizes: [i64; 3],
    pub(crate) fuel: u64,
    pub(crate) report: unsafe extern "C" fn(&mut Context<'_>, usize, *const u64),
    pub(crate) poll: extern "C" fn(&mut Context<'_>) -> u64,
    observer: &'a mut dyn Observer,
    sites: &'a [Site],
}

type Entry = unsafe extern "C" fn(*mut Context<'_>, i64, i64, i64, i64, i64, i64) -> u32;

/// Loop trips before the first poll.
const FIRST_FUEL: u64 = 256;

impl Code {
    pub fn compile(unit: Unit<'_>) -> Result<Self, Error> {
        let symbol = llvm::fresh_symbol();
        let (text, sites) = emit::emit(unit, &symbol)?;
        Ok(Self { linked: llvm::link(&llvm::compile(&text, unit.isa, Output::Object)?, &symbol)?, sites })
    }

    /// Runs a box of work-items, and says whether all of them ended well.
    ///
    /// # Safety
    /// The machine must have the code's instruction set. The words, the sizes and the box must meet
    /// all that was assumed in making the code, and the arrays among the words must be valid.
    pub unsafe fn run(
        &self,
        words: &[u64],
        sizes: [i64; 3],
        start: [i64; 3],
        end: [i64; 3],
        observer: &mut dyn Observer,
    ) -> bool {
        let mut context = Context {
            words: words.as_ptr(),
            sizes,
            fuel: FIRST_FUEL,
            report,
            poll,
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
    let text = llvm::compile(&emit::emit(unit, "kernel")?.0, unit.isa, Output::Assembly)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

// A panic cannot unwind through generated code, so both callbacks stop it.

unsafe extern "C" fn report(context: &mut Context<'_>, site: usize, values: *const u64) {
    let site = context.sites[site];
    // SAFETY: generated code has just written this site's values there.
    let values = unsafe { std::slice::from_raw_parts(values, site.value_count) };
    let _ = catch_unwind(AssertUnwindSafe(|| context.observer.report(site, values)));
}

extern "C" fn poll(context: &mut Context<'_>) -> u64 {
    catch_unwind(AssertUnwindSafe(|| context.observer.poll())).unwrap_or(0)
}
