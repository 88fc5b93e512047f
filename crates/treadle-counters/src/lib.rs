//! Event sets, and the components that count for them.

mod component;
mod error;
mod value;

pub use component::{Component, Event, Kind, Line, Listing, Reading, Request, Session};
pub use error::Error;
pub use value::Value;
