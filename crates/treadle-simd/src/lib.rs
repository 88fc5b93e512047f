//! Treadle's SPMD-to-SIMD vectoriser: IR for one work-item in, IR for a *gang* of them out.
//!
//! 1. [`groups`] cuts a kernel at its barriers. The steps below then apply to each piece.
//! 2. [`shapes`] finds how each value differs from lane to lane, and where lanes part ways.
//! 3. [`widen::for_lanes`] merges branches and checks, and [`narrow`]s integers to as few bits as their ranges or
//!    their uses allow.
//! 4. [`choose`] estimates each dimension and width, and picks the cheapest.
//! 5. [`widen`] emits the loops over a box of work-items, with vectors and masks inside.
//!
//! Where the gang is one work-item, [`loops`] applies the same steps to the trips of its loops.

mod choose;
mod cost;
mod groups;
mod locality;
mod loops;
mod narrow;
mod private;
mod shapes;
mod widen;

use std::borrow::Cow;

use treadle_ir::{Ambient, FuncId, Function, Inlining, Module, Op, Remark, Scalar, Value};
use treadle_opt::ranges::Interval;
use treadle_opt::{Memory, Prepared, collect_garbage, hoist_repeated_work, outline, promote_elements};

pub use crate::choose::Choice;
pub use crate::cost::{USUAL_TRIPS, work};
pub use crate::groups::{
    Bound, Group, GroupShape, Unstrided, bind_device_groups, bind_groups, has_strided_loop, shapes_in_group,
};
pub use crate::narrow::narrow_item;
pub use crate::shapes::Shapes;
use crate::widen::{Sweep, widen};

/// What the vectoriser needs to know of an instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub register_bytes: u32,
    pub registers: u32,
    /// Whether one instruction gathers a register.
    pub has_gather: bool,
    /// Whether masks have registers of their own, which makes masked stores and scatters cheap.
    pub has_mask_registers: bool,
    /// Whether one instruction converts a register between floats and 64-bit integers.
    pub has_wide_conversions: bool,
    /// The narrowest element that can be loaded and stored under a mask.
    pub least_masked_bytes: u32,
}

/// What is true of every launch that the code will serve.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub kernel: &'a Prepared,
    pub machine: Machine,
    pub forced_width: Option<u32>,
    /// If there are groups, `Id` counts those (see [`bind_groups`]).
    pub group: Option<Group>,
    pub inputs: &'a dyn Fn(Ambient, Scalar) -> Interval,
    /// Whether every byte offset into an array is within 2^30 of zero.
    pub has_small_offsets: bool,
    /// The same, for the arguments alone.
    pub has_small_arguments: bool,
    /// Whether no array that is written overlaps another.
    pub are_arrays_apart: bool,
    /// The arrays, by their first word, of which each thread has a copy of its own.
    pub unshared_words: &'a [u32],
    /// The arrays, by their first word, that are only written, and are too large to stay in a cache.
    pub streamed_words: &'a [u32],
    /// The parameters, by position, that are buffers which overlap no other.
    pub lone_params: &'a [usize],
    /// Whether what a work-item has written is unspecified once it fails.
    pub is_memory_lost: bool,
    /// Whether lanes are the trips of a loop, which `LocalId(0)` counts.
    pub is_loop: bool,
}

impl<'a> Context<'a> {
    pub fn memory(&self) -> Memory<'a> {
        let (kernel, are_words_apart) = (self.kernel, self.are_arrays_apart);
        Memory { kernel, module: &kernel.module, are_words_apart, is_lost_on_failure: self.is_memory_lost }
    }

    /// Whether nothing that is written through one buffer can be read through the other.
    fn are_apart(&self, function: &Function, buffers: [Value; 2]) -> bool {
        let is_lone = |buffer| self.lone_params.iter().any(|&position| function.params()[position] == buffer);
        let is_scratch = |buffer| matches!(function.producer(buffer), Some((Op::Local(_) | Op::Stack(_), _)));
        let is_argument = |buffer| function.as_word(buffer).is_some();
        let are_apart = |x, y| {
            (is_lone(x) && (is_argument(y) || function.params().contains(&y)))
                || (is_argument(x) && (is_scratch(y) || (is_argument(y) && self.are_arrays_apart)))
        };
        let [x, y] = buffers;
        x != y && (are_apart(x, y) || are_apart(y, x))
    }

    /// Whether every byte offset into a buffer is within 2^30 of zero.
    fn is_small(&self, function: &Function, buffer: Value) -> bool {
        self.has_small_offsets || (self.has_small_arguments && function.as_word(buffer).is_some())
    }

    fn shapes(&self, function: &Function, lane_id: Ambient) -> Shapes {
        Shapes::along(function, &self.kernel.module, lane_id)
    }

    /// The index that counts lanes along a dimension.
    fn lane_id(&self, dimension: usize) -> Ambient {
        if self.group.is_some() || self.is_loop {
            Ambient::LocalId(dimension as u8)
        } else {
            Ambient::Id(dimension as u8)
        }
    }
}

/// Work-items that run together, one in each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gang {
    /// A power of two, at most [`Gang::WIDEST`].
    pub width: u32,
    /// The dimension along which its work-items are neighbours.
    pub dimension: usize,
    /// A dimension whose loop goes inside that one, which is otherwise the innermost.
    pub rows: Option<usize>,
    /// Whether the last gang of a row may be partly empty. If not, rows are whole gangs.
    pub is_masked: bool,
}

impl Gang {
    /// A mask fits one machine word.
    pub const WIDEST: u32 = 64;

    pub fn new(width: u32, dimension: usize) -> Self {
        Self { width, dimension, rows: None, is_masked: false }
    }

    /// The dimensions of a launch, from the outermost loop to the innermost.
    pub fn loop_order(self, rank: usize) -> impl DoubleEndedIterator<Item = usize> {
        let is_outer = move |&dimension: &usize| dimension != self.dimension && Some(dimension) != self.rows;
        (0..rank).filter(is_outer).chain([self.dimension]).chain(self.rows)
    }
}

/// Functions that are ready for a code generator.
pub struct Vectorized {
    /// Takes a box that is not empty: the start and the end of each of three dimensions.
    pub entry: Function,
    /// The functions of `module` that are called.
    pub called: Vec<FuncId>,
    pub module: Module,
    /// The widest gang.
    pub widest: Choice,
    /// Each gather, serialised operation and surviving check.
    pub remarks: Vec<Remark>,
}

/// How to run the boxes that are given to `function`. Groups are run one at a time.
pub fn choose(function: &Function, context: Context<'_>) -> Choice {
    match context.group {
        Some(_) => Choice::scalar(context.kernel.rank - 1, String::new()),
        None => choose::choose(function, context),
    }
}

/// `function` is a specialised form of the kernel's entry.
pub fn vectorize(function: &Function, context: Context<'_>, choice: &Choice) -> Vectorized {
    let kernel = context.kernel;
    let mut result = Vectorized {
        entry: Function::new(""),
        called: kernel.called.clone(),
        module: kernel.module.clone(),
        widest: choice.clone(),
        remarks: Vec::new(),
    };
    for &id in &kernel.called {
        let (callee, scalar) = (&kernel.module.functions[id], Choice::scalar(0, String::new()));
        let callee = finish_scalar(callee, context, false, &mut result);
        result.module.functions[id] = widen(&callee, context, &scalar, Sweep::Item, &mut result.module).0;
    }
    let is_scalar = choice.gang.width == 1 && context.group.is_none();
    let function = &if is_scalar {
        finish_scalar(function, context, true, &mut result)
    } else {
        Cow::Borrowed(function)
    };
    let driver = context.group.map(|group| groups::cut(function, context, group, &mut result));
    let (entry, remarks) =
        widen(driver.as_ref().unwrap_or(function), context, choice, Sweep::Box, &mut result.module);
    // The work-items are a loop too, and repeat what they compute from the arguments alone.
    let calls_only_scalar_code = result.called == kernel.called;
    result.entry = if calls_only_scalar_code { hoist_repeated_work(entry, context.memory()) } else { entry };
    // Those that were added here are widened, and may be inlined in the others.
    for position in (0..result.called.len()).rev() {
        let id = result.called[position];
        let mut callee = std::mem::replace(&mut result.module.functions[id], Function::new(""));
        result.called.extend(outline(&mut callee, &mut result.module, position < kernel.called.len()));
        // Most rare paths are never taken.
        if callee.inlining == Inlining::Never && position < kernel.called.len() {
            callee.inlining = Inlining::Deferred;
        }
        result.module.functions[id] = callee;
    }
    result.called.extend(outline(&mut result.entry, &mut result.module, is_scalar));
    result.remarks.extend(remarks);
    result
}

/// Widens the loops of code that runs one work-item at a time, and has it free what it allocates.
fn finish_scalar<'a>(
    function: &'a Function,
    context: Context<'_>,
    is_entry: bool,
    result: &mut Vectorized,
) -> Cow<'a, Function> {
    let mut function = Cow::Borrowed(function);
    let is_tuned =
        context.forced_width != Some(1) && context.group.is_none() && function.inlining != Inlining::Never;
    if is_tuned && let Some(counted) = loops::count_loops(&function, context) {
        function = Cow::Owned(counted);
    }
    if is_tuned && function.contains(function.body, &|op| matches!(op, Op::For(_))) {
        let widened = loops::widen_loops(&function, context, result);
        function =
            Cow::Owned(promote_elements(&widened, Memory { module: &result.module, ..context.memory() }));
    }
    collect_garbage(&function, &result.module, is_entry).map_or(function, Cow::Owned)
}
