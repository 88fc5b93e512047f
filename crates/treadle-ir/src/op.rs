//! The closed set of operations. Each is documented as `(operands) -> results`.

use smallvec::{SmallVec, smallvec};

use crate::{Atomic, Binary, Compare, DataId, FuncId, LocalId, MessageId, NativeId, Region, SweepId, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `(x: T) -> T`
    Unary(Unary),
    /// `(x: T, y: T) -> T`
    Binary(Binary),
    /// `(x: T, y: T) -> Bool`, for numbers and booleans. With a NaN only `Ne` is true.
    Compare(Compare),
    /// `(x: T, y: T, z: T) -> T`: `x * y + z` on floats, rounded once.
    Fma,
    /// `(condition: Bool, if_true: T, if_false: T) -> T`
    Select,
    /// `(x: T) -> U`, between numbers and booleans. Integers wrap, and non-zero is true. A float goes
    /// towards zero; if it does not fit, the integer is unspecified.
    Cast,
    /// `(x: T) -> U`: the same bits as a number, or a pointer, of the same size.
    Bitcast,
    /// `() -> T`: a value of the launch that every function can see.
    Ambient(Ambient),
    /// `() -> Ptr`: a read-only buffer of the module.
    Data(DataId),

    /// `(index: I64, extent: I64) -> I64`: the index, counted from the end if negative. If `checked`,
    /// an index outside `-extent..extent` fails with an `IndexError`. A pass may make all three `I32`.
    Index { axis: u8, checked: bool },
    /// `(condition: Bool, values...)`: fails with the message unless the condition holds.
    Check(MessageId),
    /// `(values...)`: writes the message to standard output.
    Print(MessageId),
    /// `(buffer: Ptr, byte_offset: I64) -> T`, for a number or a buffer `T`. With several lanes they are adjacent.
    Load,
    /// `(buffer: Ptr, byte_offset: I64, value: T)`
    Store,
    /// `(arguments...) -> results...`
    Call(FuncId),

    /// `(count: I64) -> Ptr`: new memory, which lasts while its buffer can be reached. It fails with a
    /// `MemoryError` if there is not enough. Only the CPU has it.
    Allocate { item_bytes: u32, contents: Contents },
    /// `(sizes: I64..., arguments...)`: calls a [`crate::Sweep`]'s function for each index within the sizes,
    /// in any order and perhaps on several threads.
    Launch(SweepId),
    /// `(index: I64)`: does nothing but name the iteration of a parallel loop that starts here.
    Iteration,
    /// `(operands...) -> T`: a function of the runtime, which may read and write through any pointer that it
    /// is given, and may fail. Only the CPU has these.
    Native(NativeId),
    /// `() -> Bool`: whether the stack has room for another call. A call that may recurse checks it first.
    HasStack,
    /// `(target: Ptr, other: Ptr) -> Bool`: false only if no write through the first buffer can be seen through
    /// the second. Passes replace it by a constant.
    MayAlias,

    /// `() -> Ptr`: memory that the work-items of one group share. Its first contents are unspecified.
    Local(LocalId),
    /// `() -> Ptr`: memory of this work-item's own, with unspecified contents each time that this runs.
    Private { item_bytes: u32, count: u32 },
    /// `(buffer: Ptr, byte_offset: I64, operands: T...) -> T`: an indivisible update that gives the old
    /// value. `T` has 32 or 64 bits. Only a `Fence` orders it with other accesses.
    Atomic(Atomic),
    /// `()`: keeps this work-item's accesses in order, as all others within its reach see them.
    Fence(Reach),
    /// `()`: waits for the work-items of the scope that have not ended, and then sees what they wrote.
    ///
    /// This and the next two may end with an operand (`U32`) that names a warp's work-items that take part,
    /// for devices that do not keep a warp in step.
    Barrier(Scope),
    /// `(predicate: Bool) -> I64`: a barrier that also asks those who arrive. For a group, it gives how
    /// many say yes. For a warp, it gives a bit for each of them, at its place in the warp.
    Vote(Scope),
    /// `(value: T, place: I64) -> T`: a barrier of the warp that gives the number `value` of the work-item
    /// at that place (0 to 31) in it. It is unspecified if that one does not arrive.
    Shuffle,

    /// `(condition: Bool) -> results...`: runs one region, and gives the values that it is left with.
    If(Region, Region),
    /// `() -> results...`: runs the region, and gives the values that it is left with.
    Block(Region),
    /// `(carried...)`: runs the region again and again, each time on the values that it was last left
    /// with. Only leaving an outer region ends the loop.
    Loop(Region),
    /// `(start: I64, stop: I64, step: I64, carried...) -> carried...`: as `Loop`, for each number of
    /// Python's `range(start, stop, step)`, which is the region's first parameter. `step` is not zero.
    For(Region),

    // Passes make the operations below; a front end does not.
    /// `(values..., work_item: I64...)`: a `Print` of the message, or a failure if it has an exception.
    Report(MessageId),
    /// `() -> I64`: stands for all that has been allocated so far.
    Mark,
    /// `(mark: I64, wanted: I64, buffers: Ptr...)`: may free what was allocated after the mark, unless it can be
    /// reached. `wanted` is a hint: the most bytes that the next allocation may take.
    Collect,
    /// `(trips: I64)`: counts trips of loops, and now and then lets the host stop the launch.
    Poll,
    /// `() -> Ptr`: this many bytes that last as long as the function's call.
    Stack(u32),
    /// `() -> T`: reads the function's variable with this number, which is zero at first.
    Get(u32),
    /// `(value: T)`: writes the function's variable with this number.
    Set(u32),
    /// `(condition: Bool) -> Bool`: whether it holds for every work-item that is running together with this one.
    All,
    /// `() -> TxN`: each lane's own number, as an integer.
    Lane,
    /// `(x: T) -> TxN`
    Splat,
    /// `(x: TxN, lane: I64) -> T`
    Extract,
    /// `(lanes: T...) -> TxN`
    Pack,
    /// `(x: TxN) -> TxM`: the lanes `first`, `first + step` and so on.
    Pick { first: u32, step: i32 },
    /// `(parts: TxN...) -> TxM`: the first lane of every part, then the second, and so on.
    Interleave,
    /// `(mask: BoolxN) -> Bool`
    Any,
    /// `(mask: BoolxN) -> U64`: one bit for each lane.
    MaskBits,
    /// `(buffer: Ptr, byte_offset: I64)`: a hint that this place, which need not exist, will soon be read.
    Prefetch,
    /// As `Store`, for a vector at a multiple of 16 bytes, past the caches. Other threads may not see it
    /// before a `Fence`.
    StreamingStore,
    /// `(buffer: Ptr, byte_offset: I64, mask: BoolxN) -> TxN`: as `Load`, touching only the mask's lanes.
    MaskedLoad,
    /// `(buffer: Ptr, byte_offset: I64, value: TxN, mask: BoolxN)`
    MaskedStore,
    /// `(buffer: Ptr, byte_offset: I64, distances: I32xN or I64xN, mask: BoolxN) -> TxN`: a `Load` in each
    /// of the mask's lanes, at the offset plus that lane's distance.
    Gather,
    /// `(buffer, byte_offset, distances, value: TxN, mask: BoolxN)`: a `Store` in each of the mask's lanes, in order.
    Scatter,
}

impl Op {
    pub fn regions(self) -> SmallVec<[Region; 2]> {
        match self {
            Self::If(then, otherwise) => smallvec![then, otherwise],
            Self::Block(body) | Self::Loop(body) | Self::For(body) => smallvec![body],
            _ => smallvec![],
        }
    }

    /// How many operands of an operation with regions come before its carried values.
    pub fn control_args(self) -> usize {
        match self {
            Self::For(_) => 3,
            Self::If(..) => 1,
            _ => 0,
        }
    }

    /// How many parameters of a loop's body come before its carried values.
    pub fn index_params(self) -> usize {
        matches!(self, Self::For(_)).into()
    }

    pub fn is_loop(self) -> bool {
        matches!(self, Self::Loop(_) | Self::For(_))
    }

    /// Whether it tests its operands, and fails if they do not pass.
    pub fn is_check(self) -> bool {
        matches!(self, Self::Check(_) | Self::Index { checked: true, .. })
    }

    /// Whether work-items wait for each other here.
    pub fn is_collective(self) -> bool {
        matches!(self, Self::Barrier(_) | Self::Vote(_) | Self::Shuffle)
    }

    /// Whether work-items meet here, or need memory of their own, which a vectoriser must see.
    pub fn needs_inlining(self) -> bool {
        self.is_collective()
            || matches!(self, Self::Atomic(_) | Self::Fence(_) | Self::Local(_) | Self::Private { .. })
    }

    /// Whether its first two operands are a buffer and an offset that it accesses.
    pub fn is_access(self) -> bool {
        matches!(self, Self::Load | Self::Store | Self::Atomic(_))
    }

    /// Whether it is an access that may change memory.
    pub fn writes(self) -> bool {
        self.is_access() && !matches!(self, Self::Load | Self::Atomic(Atomic::Load))
    }

    /// Whether the result depends on the operands alone, if it does not fail.
    pub fn is_repeatable(self) -> bool {
        self.is_pure() || matches!(self, Self::Index { .. })
    }

    /// Whether the result depends on the operands alone, and nothing else happens, so that the operation
    /// may also run where the program would not have run it.
    pub fn is_pure(self) -> bool {
        use Op::*;
        match self {
            Unary(_) | Binary(_) | Compare(_) | Fma | Select | Cast | Bitcast | Ambient(_) | Data(_)
            | Local(_) | MayAlias => true,
            Lane | Splat | Extract | Pack | Pick { .. } | Interleave | All | Any | MaskBits => true,
            Index { checked, .. } => !checked,
            _ => false,
        }
    }
}

/// The name of the [`Op::Native`] that calls a C function directly: its first operand is the address, and the others
/// are numbers of 64 bits. That function cannot fail, and touches no array.
pub const BY_ADDRESS: &str = "by_address";
/// That of the one which gives the thread's number among those of its launch.
pub const THREAD_ID: &str = "thread_id";
/// The natives that call another library, and so may change its state: that of a `Generator` of NumPy's.
pub const FOREIGN_NATIVES: [&str; 2] = [BY_ADDRESS, "draw"];

/// What new memory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contents {
    Unspecified,
    Zeros,
    /// Zeros at first. Buffers may be stored in it, at multiples of 8 bytes, and are then reached through it.
    Buffers,
    /// As `Buffers`, for the head of a container. Its buffers hold items, and are never those of arguments.
    Header,
}

impl Contents {
    pub fn holds_buffers(self) -> bool {
        matches!(self, Self::Buffers | Self::Header)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ambient {
    /// The work-item's index (`I64`) in this dimension. The last dimension varies fastest.
    Id(u8),
    /// The number of work-items (`I64`) in this dimension.
    Size(u8),
    // These four (`I64`) are for launches in groups. `Id` is `GroupId * LocalSize + LocalId`.
    LocalId(u8),
    LocalSize(u8),
    GroupId(u8),
    GroupCount(u8),
    /// The launch's word with this number (see [`crate::Kernel`]).
    Word(u32),
    /// Not an operation: how analyses name the function's parameter with this number.
    Parameter(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// [`Scope::WARP_SIZE`] work-items of a group, in order, with the last dimension varying fastest.
    Warp,
    Group,
    /// The whole launch.
    Grid,
}

impl Scope {
    pub const WARP_SIZE: i64 = 32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    Group,
    Device,
    /// The host too, and other devices.
    System,
}
