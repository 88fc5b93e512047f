//! What tells handles apart, and all that they ever print.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::gpu::Loaded;
use crate::{Buffer, BuiltKernel, Event, Memory, Native, Queue, Routine};

/// A handle's kind, and a number that no other handle of the process ever has: `Buffer#17`.
///
/// It refers to nothing, so it prints the same after the handle's release.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Identity {
    pub(crate) number: u64,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Kind {
    Buffer,
    Queue,
    Event,
    Program,
    Module,
}

/// A vendor's queue or event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle {
    pub identity: Identity,
    pub native: Native,
}

impl Identity {
    fn new(kind: Kind) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { number: NEXT.fetch_add(1, Relaxed), kind }
    }

    pub(crate) fn buffer() -> Self {
        Self::new(Kind::Buffer)
    }

    pub(crate) fn program() -> Self {
        Self::new(Kind::Program)
    }

    pub(crate) fn module() -> Self {
        Self::new(Kind::Module)
    }

    pub(crate) fn kind(self) -> Kind {
        self.kind
    }
}

impl Handle {
    pub(crate) fn queue(native: Native) -> Self {
        Self { identity: Identity::new(Kind::Queue), native }
    }

    pub(crate) fn event(native: Native) -> Self {
        Self { identity: Identity::new(Kind::Event), native }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}#{}", self.kind, self.number)
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A vendor's handle is often an address, and may be given out again.
impl fmt::Debug for Native {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Native(..)")
    }
}

macro_rules! print_as_identity {
    ($handle:ident => $identity:expr, for $($type:ty),*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let $handle = self;
                fmt::Display::fmt(&$identity, f)
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

// A type has one way to print, so these hold even inside the adapters, where the contents are visible.
print_as_identity!(handle => handle.identity, for Handle, Memory, Loaded);
print_as_identity!(handle => handle.identity(), for Buffer, Queue, Event, BuiltKernel, Routine);
