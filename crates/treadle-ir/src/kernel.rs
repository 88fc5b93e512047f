//! Kernels, and the module of functions, messages and data that each is made of.

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};

use crate::{Function, Op, Scalar, SharedMap, Source, SourceId, Span};

/// What one work-item does.
///
/// A launch passes `arguments` as 64-bit *words*, in order. Code reads them with
/// [`crate::Ambient::Word`], so `entry` has no parameters.
///
/// A kernel of rank 0 is a *routine*: it runs once, on the CPU. Only a routine has results.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub module: Module,
    pub entry: FuncId,
    /// The number of dimensions of the launch, up to 3.
    pub rank: usize,
    pub arguments: Vec<Argument>,
    /// What the front end has to say in `explain()`.
    pub remarks: Vec<Remark>,
    /// Whether a GPU's code is to serve all sizes, since fitting it to each would only cost compiles.
    pub is_general: bool,
}

impl Kernel {
    pub fn new(module: Module, entry: FuncId, rank: usize, arguments: Vec<Argument>) -> Self {
        Self { module, entry, rank, arguments, remarks: Vec::new(), is_general: false }
    }

    pub fn name(&self) -> &str {
        &self.module.functions[self.entry].name
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// One word: [`crate::Constant::bits`].
    Scalar(Scalar),
    /// The address of the first element (`Ptr`), `rank` extents and `rank` byte strides (`I64`).
    Array { item_bytes: u32, rank: u32 },
    /// Group-local memory: as an array, but with its size in bytes (`I64`) in place of an address.
    Local { item_bytes: u32, rank: u32 },
}

impl Argument {
    /// The type of each of the argument's words.
    pub fn words(self) -> impl Iterator<Item = Scalar> {
        let (first, rank) = match self {
            Self::Scalar(scalar) => (scalar, 0),
            Self::Array { rank, .. } => (Scalar::Ptr, rank),
            Self::Local { rank, .. } => (Scalar::I64, rank),
        };
        std::iter::once(first).chain(std::iter::repeat_n(Scalar::I64, 2 * rank as usize))
    }

    /// How many operands pass it to a [`Sweep`].
    pub fn operand_count(self) -> usize {
        self.words().count() + usize::from(matches!(self, Self::Array { .. }))
    }

    /// Each argument, with the number of its first word.
    pub fn numbered(arguments: &[Self]) -> impl Iterator<Item = (u32, Self)> {
        arguments.iter().scan(0, |next, &argument| {
            Some((std::mem::replace(next, *next + argument.words().count() as u32), argument))
        })
    }

    pub fn word_total(arguments: &[Self]) -> u32 {
        arguments.iter().flat_map(|argument| argument.words()).count() as u32
    }
}

/// A finding about one place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: SharedMap<FuncId, Function>,
    pub messages: SharedMap<MessageId, Message>,
    pub locals: PrimaryMap<LocalId, LocalMemory>,
    pub sweeps: SharedMap<SweepId, Sweep>,
    /// The name of each of the runtime's functions that is called.
    pub natives: PrimaryMap<NativeId, String>,
    pub data: SharedMap<DataId, Vec<u8>>,
    pub sources: PrimaryMap<SourceId, Source>,
    /// Those that are Treadle's own, and not the user's.
    pub own_sources: EntitySet<SourceId>,
}

impl Module {
    /// The number in its file of the line on which a span starts.
    pub fn line_number(&self, span: Span) -> u32 {
        self.sources.get(span.source).map_or(1, |source| source.line_number(span.start))
    }

    /// The function that an operation calls or launches.
    pub fn callee(&self, op: Op) -> Option<FuncId> {
        match op {
            Op::Call(function) => Some(function),
            Op::Launch(sweep) => Some(self.sweeps[sweep].function),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "func");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MessageId(u32);
entity_impl!(MessageId, "message");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DataId(u32);
entity_impl!(DataId, "data");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(u32);
entity_impl!(LocalId, "local");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SweepId(u32);
entity_impl!(SweepId, "sweep");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NativeId(u32);
entity_impl!(NativeId, "native");

/// A parallel loop. A routine launches it as a kernel; inside a kernel it is a nest of loops.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// Takes an index (`I64`) for each dimension and then the arguments, and gives nothing.
    pub function: FuncId,
    /// 1, 2 or 3.
    pub rank: usize,
    /// An array is passed as a buffer, a byte offset, its extents and its byte strides. A buffer that the
    /// function writes must be among these, or be its own.
    pub arguments: Vec<Argument>,
    /// A hint: each iteration is a whole block of work, so SIMD belongs in its own loops.
    pub is_coarse: bool,
}

/// The size of some memory that each group has. Two of them never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalMemory {
    Bytes(u64),
    /// That of the [`Argument::Local`] whose words start here.
    Argument {
        word: u32,
    },
}

/// Text with holes, which an instruction's values fill in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// What a check raises; nothing for a print.
    pub exception: Option<Exception>,
    /// Those of a print include its line ending.
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    /// One value, written as Python's `str` writes it.
    Number(Scalar),
    /// Two floats: the real part and the imaginary part.
    Complex(Scalar),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exception {
    /// A class in Python's `builtins`, by name.
    Builtin(String),
    /// A class that only the caller knows: its name, and the caller's handle for it.
    Custom { name: String, handle: u32 },
}
