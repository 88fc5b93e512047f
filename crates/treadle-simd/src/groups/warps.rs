//! Segments whose gangs are warps. A shuffle is then a move between lanes, a vote is the bits of a mask, and all
//! the lanes share the number of their warp.

use treadle_ir::{Ambient, Binary, Function, Op, Scalar, Scope, Value};
use treadle_opt::replace;

use super::Group;
use crate::choose::may_spin;
use crate::shapes::as_division;
use crate::{Choice, Context, Gang};

const WARP: i128 = Scope::WARP_SIZE as i128;
/// A sum is followed this many operations back.
const DEPTH: u32 = 8;

/// Whether each warp is a piece of one row of the group, and nothing forbids a gang of it.
pub(super) fn can_be_gangs(function: &Function, context: Context<'_>, group: Group) -> bool {
    context.kernel.rank == 3
        && group.sizes[2] % Scope::WARP_SIZE == 0
        && context.forced_width.is_none_or(|width| i128::from(width) == WARP)
        && !may_spin(function)
}

pub(super) fn is_between_lanes(op: Op) -> bool {
    matches!(op, Op::Shuffle | Op::Vote(Scope::Warp))
}

/// Whether a segment exchanges values within warps, or asks which warp or lane it is in.
pub(super) fn tells_warps(segment: &Function) -> bool {
    let mut found = false;
    segment.walk(segment.body, &mut |inst| {
        let data = &segment[inst];
        found |= is_between_lanes(data.op) || by_warps(segment, data.op, &data.args).is_some();
    });
    found
}

/// Widens the box to whole warps, and makes the gang one.
pub(super) fn fit(limits: &mut [[i64; 2]; 3], choice: &mut Choice) {
    let [start, end] = &mut limits[2];
    *start -= *start % Scope::WARP_SIZE;
    *end += (-*end).rem_euclid(Scope::WARP_SIZE);
    (choice.gang, choice.reason) = (Gang::new(WARP as u32, 2), "each gang is a warp".into());
}

/// Takes the lane out of each division by a whole number of warps. What is left is the same for the gang.
pub(super) fn split_off_lanes(segment: &Function) -> Function {
    replace(segment, |copier, builder, inst| {
        let data = &segment[inst];
        let (divisor, is_remainder) = by_warps(segment, data.op, &data.args)?;
        let (args, ty) = (copier.args(builder, inst), segment.ty(data.results[0]));
        let lane = builder.compute(Op::Lane, &[], Scalar::I64.into());
        let lane = builder.cast(lane, ty.scalar);
        let first = builder.binary(Binary::Sub, args[0], lane);
        let shared = builder.compute(data.op, &[first, args[1]], ty);
        let result = match is_remainder {
            true if divisor == WARP => lane,
            true => builder.binary(Binary::Add, shared, lane),
            false => shared,
        };
        Some(result.alone())
    })
}

/// As [`as_division`], if the divisor is whole warps and the dividend is whole warps plus the lane.
fn by_warps(function: &Function, op: Op, args: &[Value]) -> Option<(i128, bool)> {
    let (Op::Binary(op), &[x, y]) = (op, args) else { return None };
    let (divisor, is_remainder) = as_division(op, function.as_int(y))?;
    let divisor = divisor.filter(|&divisor| divisor > 0 && divisor % WARP == 0)?;
    (lanes_in(function, x, DEPTH) == Some(1)).then_some((divisor, is_remainder))
}

/// How many times the lane is added to whole warps, if that gives this 64-bit value.
fn lanes_in(function: &Function, value: Value, depth: u32) -> Option<u32> {
    if let Some(number) = function.as_int(value) {
        return (number % WARP == 0).then_some(0);
    }
    let depth =
        depth.checked_sub(1).filter(|_| matches!(function.scalar(value), Scalar::I64 | Scalar::U64))?;
    let inner = |value| lanes_in(function, value, depth);
    match function.producer(value)? {
        (Op::Ambient(Ambient::LocalId(2)), _) => Some(1),
        (Op::Cast, &[x]) => inner(x),
        (Op::Binary(Binary::Add), &[x, y]) => Some(inner(x)? + inner(y)?),
        (Op::Binary(Binary::Mul), &[_, y]) => inner(y).filter(|&lanes| lanes == 0),
        _ => None,
    }
}
