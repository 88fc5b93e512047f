//! What every device finds out about a launch, so as to fit code to it.

pub(crate) mod array;
pub(crate) mod drift;
pub(crate) mod facts;
pub(crate) mod layout;
pub(crate) mod memo;
mod repeat;
pub(crate) mod survey;
pub(crate) mod tile;
mod usage;
