//! What scalar code costs, in rough counts of machine operations.

use treadle_ir::{Binary, Function, Inst, Op, Region, Unary};
use treadle_opt::constant_trips;

/// The guess for a loop whose trips are unknown.
pub const USUAL_TRIPS: f64 = 32.0;
/// A branch that depends on the work-item is often mispredicted.
pub(crate) const MISPREDICTION: f64 = 2.0;

/// The cost of an operation in scalar code, or on one register.
pub fn work(op: Op) -> f64 {
    match op {
        Op::Ambient(_) | Op::Data(_) | Op::Block(_) | Op::Bitcast => 0.0,
        Op::Binary(Binary::Div) | Op::Unary(Unary::Sqrt) => 8.0,
        Op::Binary(Binary::FloorDiv | Binary::Mod) => 12.0,
        Op::Call(_) | Op::Print(_) | Op::Native(_) | Op::Allocate { .. } | Op::Launch(_) => 50.0,
        _ => 1.0,
    }
}

/// As [`work`], in scalar code, where a cast to an integer is free.
pub(crate) fn scalar_work(function: &Function, inst: Inst) -> f64 {
    let data = &function[inst];
    if data.op == Op::Cast && !function.scalar(data.results[0]).is_float() { 0.0 } else { work(data.op) }
}

/// The guess for how often each arm of an `If` runs, from its second arm.
pub(crate) fn arm_share(function: &Function, otherwise: Region) -> f64 {
    if function[otherwise].insts.is_empty() { 0.75 } else { 0.5 }
}

/// The guess for the trips of a `For` or a `Loop`.
pub(crate) fn likely_trips(function: &Function, inst: Inst) -> f64 {
    let data = &function[inst];
    let known = matches!(data.op, Op::For(_)).then(|| constant_trips(function, &data.args)).flatten();
    known.map_or(USUAL_TRIPS, |trips| (trips as f64).min(1e4))
}
