//! What can watch the runtime's calls.

mod settings;

pub use settings::Layers;
