//! Matrix products and decompositions for compiled code, on faer.
//!
//! No public function is generic, so faer is instantiated once, here. None starts a thread: a product is cut
//! into parts, which the caller shares out.
#![expect(unsafe_code, reason = "compiled code passes its arrays by address")]

mod decompositions;
mod elimination;
mod matrix;
mod product;
mod vectors;

pub use decompositions::Decomposition;
pub use matrix::{Element, Matrix};
pub use product::{Product, allocate_panels};
