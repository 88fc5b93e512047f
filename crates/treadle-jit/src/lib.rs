//! Specialises, compiles and launches Treadle kernels.
//!
//! A caller flattens a launch into [`Arguments`], asks the kernel's [`Dispatcher`] for the
//! [`Specialization`] of their types, and compiles an [`Executable`] if there is none. Nothing is
//! allocated on the way to a specialisation that exists.

mod arguments;
mod conversion;
mod dispatcher;
mod error;
mod executable;
mod local;
mod range;
mod report;
mod settings;
mod signature;
mod space;

pub use arguments::{Arguments, Placement, Token, Value};
pub use dispatcher::{Dialect, Dispatcher, Specialization};
pub use error::{Error, catch_panic};
pub use executable::{Executable, target};
pub use local::LocalAccessor;
pub use range::Range;
pub use report::{Finding, Report};
pub use settings::{boundscheck_by_default, is_jit_disabled};
pub use signature::parse_signature;
pub use space::{Space, cuda_limits};
