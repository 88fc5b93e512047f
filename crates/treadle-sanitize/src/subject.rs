//! A kernel to be checked, and what it does with each array.

use smallvec::SmallVec;
use treadle_ir::{
    Argument, Atomic, FuncId, Function, Inst, Kernel, Message, MessageId, Op, Piece, Scalar, Scope, Value,
};
use treadle_opt::{Prepared, Root, Roots};

use crate::lists::listed_buffers;
use crate::phases::{Phase, Phases};

pub struct Subject {
    pub kernel: Prepared,
    pub(crate) source: Source,
    pub(crate) features: Features,
    /// The arguments and the local arrays.
    pub(crate) memories: Vec<Memory>,
    /// How many accesses and fences there are.
    pub(crate) sites: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    Kernel,
    /// A parallel loop, each of whose iterations starts with a print of `marker`.
    Loop {
        marker: MessageId,
        is_batched: bool,
    },
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Features {
    pub(crate) has_barriers: bool,
    pub(crate) has_warp_barriers: bool,
    pub(crate) has_grid_barriers: bool,
    pub(crate) has_fences: bool,
    has_locals: bool,
    pub(crate) asks_for_thread: bool,
    pub(crate) writes_to_lists: bool,
}

impl Features {
    pub(crate) fn needs_groups(self) -> bool {
        self.has_barriers || self.has_fences || self.has_locals
    }
}

pub(crate) struct Memory {
    /// A [`Root::Word`] or a [`Root::Local`].
    pub(crate) root: Root,
    pub(crate) item_bytes: u32,
    pub(crate) rank: usize,
    pub(crate) usage: Usage,
    /// Whether a function that is not inlined is given it.
    is_passed: bool,
}

impl Memory {
    pub(crate) fn is_local(&self) -> bool {
        matches!(self.root, Root::Local(_))
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// When it has accesses of each [`Class`].
    pub(crate) phases: [Phase; 4],
    /// The sizes of its accesses, which are powers of two, as bits.
    pub(crate) sizes: u64,
    /// Whether the result of an atomic is used.
    pub(crate) is_observed: bool,
}

impl Usage {
    pub(crate) fn add(&mut self, other: Self) {
        self.phases.iter_mut().zip(other.phases).for_each(|(own, other)| *own |= other);
        self.sizes |= other.sizes;
        self.is_observed |= other.is_observed;
    }
}

/// A kind of access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Write,
    Read,
    AtomicWrite,
    AtomicRead,
}

impl Class {
    pub(crate) const ALL: [Self; 4] = [Self::Write, Self::Read, Self::AtomicWrite, Self::AtomicRead];

    pub(crate) fn of(op: Op) -> Option<Self> {
        match op {
            Op::Store => Some(Self::Write),
            Op::Load => Some(Self::Read),
            Op::Atomic(Atomic::Load) => Some(Self::AtomicRead),
            Op::Atomic(_) => Some(Self::AtomicWrite),
            _ => None,
        }
    }

    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub(crate) fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicWrite | Self::AtomicRead)
    }

    pub(crate) fn conflicts_with(self, other: Self) -> bool {
        (self.writes() || other.writes()) && !(self.is_atomic() && other.is_atomic())
    }
}

/// The scope within which `op` orders accesses. As in CUDA, a warp's votes and shuffles order none.
pub(crate) fn barrier_scope(op: Op) -> Option<Scope> {
    match op {
        Op::Barrier(scope) | Op::Vote(scope @ Scope::Group) => Some(scope),
        _ => None,
    }
}

impl Subject {
    pub fn kernel(kernel: Prepared) -> Self {
        Self::new(kernel, Source::Kernel)
    }

    /// `kernel` calls `body`, the function of a sweep, which must be a [`Subject::is_loop`].
    pub fn parallel_loop(mut kernel: Kernel, body: FuncId, prepare: impl FnOnce(Kernel) -> Prepared) -> Self {
        let marker = Message { exception: None, pieces: vec![Piece::Number(Scalar::I64)] };
        let (marker, function) = (kernel.module.messages.push(marker), &mut kernel.module.functions[body]);
        let (mut starts, mut is_batched) = (Vec::new(), false);
        function.walk(function.body, &mut |inst| match function[inst].op {
            Op::Iteration => starts.push(inst),
            Op::For(trip) | Op::Loop(trip) => {
                is_batched |= function.contains(trip, &|op| op == Op::Iteration)
            }
            _ => {}
        });
        starts.into_iter().for_each(|start| function[start].op = Op::Print(marker));
        Self::new(prepare(kernel), Source::Loop { marker, is_batched })
    }

    /// Whether the function of a sweep is a loop as somebody wrote it, and not an operation on whole arrays.
    pub fn is_loop(body: &Function) -> bool {
        body.contains(body.body, &|op| op == Op::Iteration)
    }

    fn new(kernel: Prepared, source: Source) -> Self {
        let arrays = kernel.argument_words().filter_map(|(word, argument)| match argument {
            Argument::Array { item_bytes, rank } => Some((Root::Word(word), item_bytes, rank as usize)),
            _ => None,
        });
        let locals = kernel.module.locals.keys().map(|id| (Root::Local(id), 0, 0));
        let memory = |(root, item_bytes, rank)| Memory {
            root,
            item_bytes,
            rank,
            usage: Usage::default(),
            is_passed: false,
        };
        let memories = arrays.chain(locals).map(memory).collect();
        let mut subject =
            Self { kernel: kernel.clone(), source, features: Features::default(), memories, sites: 0 };
        // An access through a parameter may be to anything that is passed, so that is found first.
        kernel.functions().for_each(|function| subject.note_operations(function));
        kernel.called.iter().for_each(|&id| subject.note_accesses(&kernel.module.functions[id], true));
        subject.note_accesses(&kernel.entry, false);
        subject
    }

    fn note_operations(&mut self, function: &Function) {
        let roots = Roots::new(function, false);
        function.walk(function.body, &mut |inst| {
            let (data, scope) = (&function[inst], barrier_scope(function[inst].op));
            self.sites += usize::from(data.op.is_access() || matches!(data.op, Op::Fence(_)));
            self.features.asks_for_thread |= self.asks_for_thread(data.op);
            self.features.has_barriers |= scope.is_some();
            self.features.has_warp_barriers |= scope == Some(Scope::Warp);
            self.features.has_grid_barriers |= scope == Some(Scope::Grid);
            self.features.has_fences |= matches!(data.op, Op::Fence(_));
            self.features.has_locals |= matches!(data.op, Op::Local(_));
            if matches!(data.op, Op::Call(callee) if self.kernel.called.contains(&callee)) {
                for memory in &mut self.memories {
                    memory.is_passed |= data.args.iter().any(|&arg| roots.of(arg).contains(&memory.root));
                }
            }
        });
    }

    fn note_accesses(&mut self, function: &Function, is_called: bool) {
        let (roots, uses) = (Roots::new(function, false), function.use_counts());
        let (listed, phases) = (listed_buffers(&self.kernel, function), Phases::new(function, is_called));
        function.walk(function.body, &mut |inst| {
            let data = &function[inst];
            let Some(class) = Class::of(data.op) else { return };
            self.features.writes_to_lists |= class.writes() && listed.contains(&data.args[0]);
            for number in self.reached_through(&roots, data.args[0]) {
                let memory = &mut self.memories[number];
                memory.usage.phases[class as usize] |= phases.of(inst, memory.is_local());
                memory.usage.sizes |= u64::from(accessed_bytes(function, inst));
                memory.usage.is_observed |= class.is_atomic() && uses[data.results[0]] > 0;
            }
        });
    }

    pub(crate) fn asks_for_thread(&self, op: Op) -> bool {
        matches!(op, Op::Native(id) if self.kernel.module.natives[id] == treadle_ir::THREAD_ID)
    }

    /// The numbers of the memories that `buffer` may be.
    pub(crate) fn reached_through(&self, roots: &Roots, buffer: Value) -> SmallVec<[usize; 2]> {
        let may_be = |memory: &Memory| {
            let is_same = |&root: &Root| match root {
                Root::Passed | Root::Unknown => memory.is_passed,
                _ => root == memory.root,
            };
            roots.of(buffer).iter().any(is_same)
        };
        (0..self.memories.len()).filter(|&number| may_be(&self.memories[number])).collect()
    }
}

pub(crate) fn accessed_bytes(function: &Function, inst: Inst) -> u32 {
    function.accessed(inst).map_or(0, |ty| ty.scalar.bytes())
}
