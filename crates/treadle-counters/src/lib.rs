//! Event sets, and the components that count for them.
//!
//! An event is `component:name` or one of PAPI's presets. `perf` and `user` are built in. The components that
//! know a compiler or a vendor's library live elsewhere, and are given to [`register`].
//!
//! ```
//! use treadle_counters::{Event, EventSet, Kind, Value, define};
//!
//! let rows = define(Event::new("rows", "Rows parsed", "", Kind::Total))?;
//! let mut set = EventSet::default();
//! set.add(&["user:rows"])?;
//! set.start()?;
//! rows.add(3);
//! assert_eq!(set.stop()?[0].value, Value::Integer(3));
//! # Ok::<(), treadle_counters::Error>(())
//! ```

mod component;
mod count;
mod error;
mod machine;
mod perf;
mod process;
pub mod regions;
mod registry;
mod running;
mod set;
mod user;
mod value;
mod workers;

pub use component::{Component, Event, Kind, Line, Listing, Reading, Request, Session};
pub use count::Count;
pub use error::Error;
pub use registry::{available, components, register};
pub use set::EventSet;
pub use user::{Counter, define};
pub use value::Value;
pub use workers::as_worker;
