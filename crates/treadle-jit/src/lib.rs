//! Specialises, compiles and launches Treadle kernels.
//!
//! A caller flattens a launch into [`Arguments`], asks the kernel's [`Table`] for the
//! [`Specialization`] of their types, and compiles an [`Executable`] if there is none. Nothing is
//! allocated on the way to a specialisation that exists.

mod arguments;
mod conversion;
mod dispatcher;
mod error;
mod executable;
mod finding;
mod lists;
mod local;
mod procedure;
mod range;
mod report;
mod review;
mod settings;
mod space;
mod table;
mod token;

pub use arguments::{Arguments, Placement, Value, layout_of};
pub use dispatcher::Dispatcher;
pub use error::{Error, catch_panic};
pub use executable::{Executable, target};
pub use lists::{Packed, Packer, items_of, unpack};
pub use local::LocalAccessor;
pub use procedure::{Procedure, describe_place};
pub use range::Range;
pub use report::{Finding, Report};
pub use review::{Review, Reviewed};
pub use settings::{boundscheck_by_default, is_jit_disabled};
pub use space::{Space, cuda_limits};
pub use table::{Specialization, Table};
pub use token::Token;
pub use treadle_front::{Dialect, parse_signature, parse_type};
