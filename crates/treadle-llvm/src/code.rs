//! Compiled code, and the convention by which it is called and calls back.
#![expect(unsafe_code, reason = "calls into generated code")]

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use treadle_ir::{FuncId, Module, Op, Span};

use crate::llvm::{self, Linked, Output};
use crate::{Error, Isa, Unit, emit};

pub struct Code {
    entry: Piece,
    deferred: Option<Box<Deferred>>,
    recurses: bool,
    reads_thread: bool,
}

/// A function that has been compiled, with all that it calls directly.
pub struct Piece {
    linked: Linked,
    sites: Vec<Site>,
    /// What the whole unit needs.
    scratch_bytes: u64,
}

/// A piece as text. It borrows nothing, so any thread can compile it.
pub struct Draft {
    emitted: emit::Emitted,
    isa: Isa,
}

/// The pieces that are compiled when they are first called, and what they are made from.
struct Deferred {
    pieces: Vec<OnceLock<Piece>>,
    called: Vec<FuncId>,
    module: Module,
    isa: Isa,
    are_arrays_apart: bool,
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
        code.entry.scratch_bytes <= 64 * self.0.len() as u64 || self.grow(code)
    }

    fn grow(&mut self, code: &Code) -> bool {
        if self.0.is_empty() {
            self.0 = SPARE.try_with(Cell::take).unwrap_or_default();
        }
        let lines = self.0.len().max(code.entry.scratch_bytes.div_ceil(64) as usize);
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
    fn serve(&mut self, site: &Site, words: &mut [u64]) -> bool;

    /// Says how many loop trips may pass before the next poll. Zero stops the code.
    fn poll(&mut self) -> u64;

    /// The number of this thread among those of its launch.
    fn thread(&self) -> usize;

    /// Waits at a barrier of the whole grid, and says whether to go on.
    fn synchronize(&mut self) -> bool;

    /// Compiles a piece that has been reached for the first time. `None` stops the code.
    fn compile(&mut self, draft: &dyn Fn() -> Result<Draft, Error>) -> Option<Piece>;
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
    pub(crate) serve: unsafe extern "C" fn(&mut Context<'_>, i32, usize, *mut u64) -> u64,
    pub(crate) find: extern "C" fn(&mut Context<'_>, u32) -> usize,
    pub(crate) poll: extern "C" fn(&mut Context<'_>) -> u64,
    pub(crate) synchronize: extern "C" fn(&mut Context<'_>) -> u64,
    pub(crate) thread: usize,
    observer: &'a mut dyn Observer,
    code: &'a Code,
}

type Entry = unsafe extern "C" fn(*mut Context<'_>, i64, i64, i64, i64, i64, i64) -> u32;

/// Loop trips before the first poll.
const FIRST_FUEL: u64 = 256;
/// Recursion leaves this much of the stack for the last frame, and for what that calls.
const STACK_RESERVE: usize = 256 << 10;

impl Code {
    /// `entry` is what the unit's [`Draft::of_entry`] has become.
    pub fn new(unit: Unit<'_>, entry: Piece) -> Self {
        let Unit { called, module, isa, are_arrays_apart, .. } = unit;
        let deferred = unit.deferred().next().map(|_| {
            let pieces = module.functions.keys().map(|_| OnceLock::new()).collect();
            Box::new(Deferred {
                pieces,
                called: called.to_vec(),
                module: module.clone(),
                isa,
                are_arrays_apart,
            })
        });
        let mut functions = called.iter().map(|&id| &module.functions[id]).chain([unit.entry]);
        let recurses = functions.any(|function| function.contains(function.body, &|op| op == Op::HasStack));
        let reads_thread = module.natives.values().any(|name| name == treadle_ir::THREAD_ID);
        Self { entry, deferred, recurses, reads_thread }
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
            find,
            poll,
            synchronize,
            thread: if self.reads_thread { observer.thread() } else { 0 },
            observer,
            code: self,
        };
        // SAFETY: the address is that of the entry function, which `emit` gave this signature, and the
        // caller vouches for its arguments.
        unsafe {
            let entry = std::mem::transmute::<usize, Entry>(self.entry.linked.address);
            entry(&raw mut context, start[0], end[0], start[1], end[1], start[2], end[2]) == 0
        }
    }
}

impl Draft {
    pub fn of_entry(unit: Unit<'_>) -> Result<Self, Error> {
        Self::new(unit, None)
    }

    /// Code shaped for an instruction set that this machine lacks is made of the instructions that it has.
    fn new(unit: Unit<'_>, piece: Option<FuncId>) -> Result<Self, Error> {
        let isa = if unit.isa.runs_here() { unit.isa } else { Isa::native() };
        Ok(Self { emitted: emit::emit(unit, piece, llvm::ENTRY)?, isa })
    }

    /// LLVM's time and memory grow with this.
    pub fn text_bytes(&self) -> usize {
        self.emitted.text.len()
    }

    pub fn compile(self) -> Result<Piece, Error> {
        let emit::Emitted { text, sites, scratch_bytes } = self.emitted;
        Ok(Piece { linked: llvm::load(&text, self.isa)?, sites, scratch_bytes })
    }
}

impl Deferred {
    fn piece(&self, id: FuncId, observer: &mut dyn Observer) -> Option<&Piece> {
        let (slot, Self { called, module, .. }) = (&self.pieces[id.as_u32() as usize], self);
        if slot.get().is_none() {
            let unit = Unit {
                entry: &module.functions[id],
                called,
                module,
                isa: self.isa,
                are_arrays_apart: self.are_arrays_apart,
            };
            // A lock that was held all this while could be left behind by a `fork`.
            let _ = slot.set(observer.compile(&|| Draft::new(unit, Some(id)))?);
        }
        slot.get()
    }
}

/// The machine code of a unit, as text.
pub fn assembly(unit: Unit<'_>) -> Result<String, Error> {
    let isa = if unit.isa.is_of_this_architecture() { unit.isa } else { Isa::native() };
    let assemble = |piece: Option<FuncId>| {
        let name = piece.map_or("kernel".into(), |id| id.to_string());
        let text = llvm::compile(&emit::emit(unit, piece, &name)?.text, isa, Output::Assembly)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    };
    [None].into_iter().chain(unit.deferred().map(Some)).map(assemble).collect()
}

fn stack_limit() -> usize {
    let here = 0u8;
    let room = stacker::remaining_stack().unwrap_or(2 * STACK_RESERVE);
    (&raw const here).addr() - room + STACK_RESERVE.min(room / 2)
}

// A panic cannot unwind through generated code, so the callbacks stop it.

/// `piece` is negative for the entry.
unsafe extern "C" fn serve(context: &mut Context<'_>, piece: i32, site: usize, words: *mut u64) -> u64 {
    let piece =
        usize::try_from(piece).ok().and_then(|piece| context.code.deferred.as_ref()?.pieces[piece].get());
    let site = &piece.unwrap_or(&context.code.entry).sites[site];
    // SAFETY: generated code has just written this site's words there.
    let words = unsafe { std::slice::from_raw_parts_mut(words, site.value_count) };
    catch_unwind(AssertUnwindSafe(|| context.observer.serve(site, words))).unwrap_or(false).into()
}

extern "C" fn find(context: &mut Context<'_>, piece: u32) -> usize {
    let search = || context.code.deferred.as_ref()?.piece(FuncId::from_u32(piece), context.observer);
    catch_unwind(AssertUnwindSafe(search)).ok().flatten().map_or(0, |piece| piece.linked.address)
}

extern "C" fn poll(context: &mut Context<'_>) -> u64 {
    catch_unwind(AssertUnwindSafe(|| context.observer.poll())).unwrap_or(0)
}

extern "C" fn synchronize(context: &mut Context<'_>) -> u64 {
    catch_unwind(AssertUnwindSafe(|| context.observer.synchronize())).unwrap_or(false).into()
}
