//! Scalar passes over Treadle's IR, and the tools that passes are made of.
//!
//! A pass copies a function through a [`Builder`], which folds constants and shares equal values, and
//! gives a [`Rule`] the chance to emit something else for each instruction. In order:
//!
//! 1. [`prepare`], once for a kernel: fuses multiply-adds and inlines calls.
//! 2. [`specialize`], once for each kind of launch: applies what [`ranges`] proved about the launch, and
//!    unrolls short loops.
//! 3. [`hoist_checks`] and [`promote_elements`] take checks and accesses out of inner loops, and
//!    [`hoist_repeated_work`] the rest of what they repeat.
//! 4. [`lower_loops`] and [`lower_division`], on either side of a vectoriser.

mod atomics;
mod branches;
mod builder;
mod calls;
mod copier;
mod copies;
mod count_ones;
mod division;
mod fold;
mod forward;
mod hoist;
mod invariant;
mod lifetimes;
mod loops;
mod outline;
mod prepare;
mod prepared;
mod promote;
mod prune;
pub mod ranges;
mod registers;
mod repeated;
mod roots;
mod sparse;
mod specialize;
mod stores;
mod stretch;
mod thread;
mod unroll;
pub mod usual;

pub use atomics::spinning_loops;
pub use builder::Builder;
pub use calls::{allocates, only_computes, reaches};
pub use copier::{Copier, Rule, keep, replace, rewrite};
pub use division::{lower_division, wrap_or_divide};
pub use fold::displaced;
pub use forward::forward_loads;
pub use hoist::{hoist_checks, hoist_loop_checks, hoistable_checks};
pub use invariant::Inside;
pub use lifetimes::{collect_garbage, keep_off_heap};
pub use loops::{constant_trips, lower_loops, lower_some_loops, poll_for_pass};
pub use outline::outline;
pub use prepare::{prepare, prepare_for_host};
pub use prepared::{Memory, Messages, Prepared};
pub use promote::promote_elements;
pub use registers::keep_in_registers;
pub use repeated::hoist_repeated_work;
pub use roots::{Root, Roots, for_each_flow, resolve_aliases};
pub use sparse::{SparseMap, SparseSet};
pub use specialize::{Specialization, specialize};
pub use stretch::Stretch;
pub use unroll::fixed_trips;
