//! Treadle's intermediate representation: typed, structured and in SSA form.
//!
//! A [`Kernel`] says what *one* work-item does. It knows nothing of Python or of any device.
//!
//! # Values
//! Every [`Value`] is one number or one pointer (after widening, one for each lane). Tuples, complex
//! numbers and arrays are several values. An array is a buffer, a byte offset, extents and byte
//! strides: views change the offset and keep the buffer, so an access always names its buffer.
//!
//! # Control flow
//! A [`Region`] is a list of instructions and an [`Exit`]. Regions nest through [`Op::If`],
//! [`Op::Block`], [`Op::Loop`] and [`Op::For`]. There is one kind of jump: [`Exit::Leave`] ends a region
//! that encloses it (or its own) and gives that region's values. Leaving a function's body is `return`,
//! leaving a loop's body is `continue`, and leaving a block around a loop is `break`.
//!
//! A value is visible from its definition to the end of its region, nested regions included, and gets
//! out only through an exit. Constants are visible everywhere.
//!
//! # Memory
//! [`Op::Allocate`] has no matching release. Its memory lasts while the buffer itself, not an address made
//! of it, is still to be used, is returned, or is stored in [`Contents::Buffers`] that last.
//!
//! # Errors
//! [`Op::Check`], [`Op::Index`] and the operations that say so end the work-item, through any number of calls, and fail the launch.
//! No other operation that a front end emits can trap, whatever its operands.

mod evaluate;
mod function;
mod kernel;
mod op;
mod operator;
mod print;
mod shared;
mod source;
mod types;
mod verify;
mod walk;

pub use evaluate::evaluate;
pub use function::{
    Amount, Def, Exit, Function, Inlining, Inst, InstData, LoopBounds, Region, RegionData, Value, Values,
    Worth,
};
pub use kernel::{
    Argument, DataId, Exception, FuncId, Kernel, LocalId, LocalMemory, Message, MessageId, Module, NativeId,
    Piece, Remark, Sweep, SweepId,
};
pub use op::{Ambient, BY_ADDRESS, Contents, FOREIGN_NATIVES, Op, Reach, Scope, THREAD_ID};
pub use operator::{Atomic, Binary, Compare, Unary};
pub use shared::SharedMap;
pub use source::{Source, SourceId, Span};
pub use types::{Constant, Scalar, Type};
pub use verify::verify;
