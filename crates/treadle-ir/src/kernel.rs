//! Kernels, and the module of functions, messages and data that each is made of.

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};

use crate::{Function, Scalar, Source, SourceId, Span};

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
    pub fn name(&self) -> &str {
        &self.module.functions[self.entry].name
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

/// A finding about one place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub messages: PrimaryMap<MessageId, Message>,
    pub locals: PrimaryMap<LocalId, LocalMemory>,
    pub sweeps: PrimaryMap<SweepId, Sweep>,
    /// The name of each of the runtime's functions that is called.
    pub natives: PrimaryMap<NativeId, String>,
    pub data: PrimaryMap<DataId, Vec<u8>>,
    pub sources: PrimaryMap<SourceId, Source>,
    /// Those that are Treadle's own, and not the user's.
    pub own_sources: EntitySet<SourceId>,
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
