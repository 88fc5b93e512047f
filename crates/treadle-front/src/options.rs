//! The options that change a function's code.

/// How a kernel learns which work-item it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// From its first argument, an `Item` or an `NdItem`.
    Item,
    /// From `threadIdx` and its like.
    Cuda,
}

/// What a function says. For an option that is `None`, it follows its caller.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeclaredOptions {
    pub boundscheck: Option<bool>,
    pub is_parallel: Option<bool>,
    pub may_fuse: Option<bool>,
    pub may_reorder: Option<bool>,
    pub error_model: Option<ErrorModel>,
}

/// Which divisions by zero raise. Each model raises for more than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ErrorModel {
    /// None: `//` and `%` of integers give zero.
    Ufunc,
    /// Those with an integer result.
    NumPy,
    /// Those of integers.
    Kernel,
    Python,
}

/// What holds in one copy of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Options {
    pub boundscheck: bool,
    /// Whether `prange` and work on whole arrays may use threads.
    pub is_parallel: bool,
    /// Whether it is under a parallel loop that is meant for another device than the CPU.
    pub is_offloaded: bool,
    /// Whether a product and a sum of floats may be rounded once.
    pub may_fuse: bool,
    /// Whether a loop may sum or multiply floats in any order.
    pub may_reorder: bool,
    pub error_model: ErrorModel,
    /// The kind of random stream that it is passed, after its arguments.
    pub stream: Option<Stream>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Stream {
    /// A few words, which cannot be seeded. Each iteration of a parallel loop has its own.
    Counter,
    /// The Mersenne Twisters of NumPy and of Python.
    Twister,
}

impl Options {
    pub(crate) const KERNEL: Self = Self {
        boundscheck: true,
        is_parallel: false,
        is_offloaded: false,
        may_fuse: true,
        may_reorder: false,
        error_model: ErrorModel::Kernel,
        stream: None,
    };
    pub(crate) const ROUTINE: Self =
        Self { may_fuse: false, error_model: ErrorModel::Python, ..Self::KERNEL };

    /// Those of a callee that says `declared`.
    pub(crate) fn with(self, declared: DeclaredOptions) -> Self {
        Self {
            boundscheck: declared.boundscheck.unwrap_or(self.boundscheck),
            is_parallel: declared.is_parallel.unwrap_or(self.is_parallel),
            is_offloaded: self.is_offloaded,
            may_fuse: declared.may_fuse.unwrap_or(self.may_fuse),
            may_reorder: declared.may_reorder.unwrap_or(self.may_reorder),
            error_model: declared.error_model.unwrap_or(self.error_model),
            stream: self.stream,
        }
    }
}
