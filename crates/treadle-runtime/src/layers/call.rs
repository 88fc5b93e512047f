//! The one description of the runtime's calls, against which every layer is written.

use std::fmt;
use std::time::Duration;

use super::Arguments;
use crate::{BuiltKernel, Handle, Identity, Memory, MemoryKind, Native, Place, Transfer};

macro_rules! calls {
    ($($(#[$doc:meta])* $variant:ident = $name:ident($($field:ident: $type:ty),*);)*) => {
        /// It displays with its arguments named: `allocate(kind=Device, bytes=800)`.
        #[derive(Clone, Copy)]
        pub(crate) enum Call<'a> {
            $($(#[$doc])* $variant { $($field: $type),* },)*
        }

        impl fmt::Display for Call<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {$(
                    Self::$variant { $($field),* } => {
                        write_call(f, stringify!($name), &[$((stringify!($field), $field)),*])
                    }
                )*}
            }
        }
    };
}

// Those with no comment are the calls of a `Driver`.
calls! {
    Context = context();
    FreeBytes = free_bytes();
    /// It is above the pool, which gives a block a new identity each time.
    Allocate = allocate(kind: MemoryKind, bytes: u64);
    AdoptBuffer = adopt_buffer(native: Native, bytes: u64);
    DefaultQueue = default_queue();
    CreateQueue = create_queue(is_independent: bool);
    /// Names another library's queue or event.
    Adopt = adopt(handle: Handle);
    /// Ends the life of a buffer, a queue or an event, ours or adopted.
    Release = release(handle: Identity);
    Finish = finish(queue: Handle);
    Copy = copy(queue: Handle, transfer: Transfer);
    /// The host copies elements itself, since it may touch both ends.
    CopyOnHost = copy_on_host(to: Identity, from: Identity, bytes: u64);
    /// The same into memory of the caller's, with the caller's code.
    CopyOut = copy_out(from: Identity, bytes: u64);
    Fill = fill(queue: Handle, to: Place, pattern: &'a [u8], count: u64);
    Record = record(queue: Handle);
    QueueAfter = queue_after(queue: Handle, event: Handle);
    HasHappened = has_happened(event: Handle);
    Wait = wait(event: Handle);
    Elapsed = elapsed(start: Handle, end: Handle);
    /// One stage of compiling. Machine code is made inside the launch or the call that first needs it.
    Compile = compile(name: &'a str, stage: Stage);
    Build = build(name: &'a str);
    /// See [`crate::Program::launch`].
    Launch = launch(
        queue: Handle, program: Identity, name: &'a str, sizes: &'a [i64], group: &'a [i64],
        arguments: Arguments<'a>
    );
    /// A launch that waits, away from the CPU. Its copies, the launch itself and the wait are inside it.
    Run = run(queue: Handle, program: Identity, name: &'a str);
    /// See [`crate::Routine::call`].
    Routine = call(program: Identity, name: &'a str, arguments: Arguments<'a>);
    /// A routine's parallel loop on the CPU.
    Sweep = launch_loop(program: Identity, name: &'a str, sizes: &'a [i64]);
}

impl Call<'_> {
    /// The size of the buffer that it makes.
    pub(super) fn buffer_bytes(&self) -> Option<u64> {
        match *self {
            Self::Allocate { bytes, .. } | Self::AdoptBuffer { bytes, .. } => Some(bytes),
            _ => None,
        }
    }
}

fn write_call(f: &mut fmt::Formatter<'_>, name: &str, fields: &[(&str, &dyn fmt::Debug)]) -> fmt::Result {
    write!(f, "{name}(")?;
    for (index, (name, value)) in fields.iter().enumerate() {
        write!(f, "{}{name}={value:?}", if index > 0 { ", " } else { "" })?;
    }
    f.write_str(")")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Source to IR.
    Front,
    /// IR fitted to the facts of a launch.
    Specialize,
    /// IR to the device's code, which may be in the cache.
    Generate,
}

/// What a call gave.
#[derive(Clone, Copy)]
pub(crate) enum Reply {
    Nothing,
    Buffer(Memory),
    Handle(Handle),
    Program(Identity),
    Truth(bool),
    Bytes(Option<u64>),
    Time(Duration),
}

impl Reply {
    /// The buffer, queue or event that the call made.
    pub(super) fn made(self) -> Option<(Identity, Native)> {
        match self {
            Self::Buffer(Memory { identity, native, .. }) | Self::Handle(Handle { identity, native }) => {
                Some((identity, native))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => f.write_str("ok"),
            Self::Buffer(memory) => memory.fmt(f),
            Self::Handle(handle) => handle.fmt(f),
            Self::Program(identity) => identity.fmt(f),
            Self::Truth(truth) => truth.fmt(f),
            Self::Bytes(Some(bytes)) => bytes.fmt(f),
            Self::Bytes(None) => f.write_str("unknown"),
            Self::Time(time) => write!(f, "{time:?}"),
        }
    }
}

/// The result of a call, as the layers see it.
pub(crate) trait Replies {
    fn reply(&self) -> Reply;
}

macro_rules! replies {
    ($($type:ty: $value:pat => $reply:expr;)*) => {$(
        impl Replies for $type {
            fn reply(&self) -> Reply {
                let $value = self;
                $reply
            }
        }
    )*};
}

replies! {
    (): () => Reply::Nothing;
    (Native, Native): _ => Reply::Nothing;
    Memory: &memory => Reply::Buffer(memory);
    Handle: &handle => Reply::Handle(handle);
    BuiltKernel: built => Reply::Program(built.identity());
    crate::Routine: routine => Reply::Program(routine.identity());
    bool: &truth => Reply::Truth(truth);
    Option<u64>: &bytes => Reply::Bytes(bytes);
    Duration: &time => Reply::Time(time);
}
