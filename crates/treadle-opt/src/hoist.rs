//! Tests the ends of an inner loop once, rather than its index on every trip.
//!
//! This serves loops whose bounds come from data, such as the rows of a sparse matrix. A copy of the loop
//! keeps its checks, for when the test fails.

use treadle_ir::{Binary, Compare, Function, Inst, Op, Region, Scalar, Value, Values};

use crate::{Builder, Copier, Inside, replace};

/// A larger body hides the cost of its checks.
const LARGEST_BODY: usize = 120;

pub fn hoist_checks(function: &Function) -> Function {
    replace(function, hoist_loop_checks)
}

/// The checks that [`hoist_checks`] takes out of a loop, each with what its index adds to the loop's.
pub fn hoistable_checks(source: &Function, inst: Inst) -> Vec<(Inst, Option<Value>)> {
    let Op::For(body) = source[inst].op else { return Vec::new() };
    if !source[body].bounds.is_rising
        || source.has_loop(body)
        || source.contains(body, &Op::is_collective)
        || source.size(body) > LARGEST_BODY
    {
        return Vec::new();
    }
    let inside = Inside::new(source, body);
    let follows = |&check: &Inst| Some((check, following_index(source, &inside, body, check)?));
    source[body].insts.iter().filter_map(follows).collect()
}

/// The rule of [`hoist_checks`].
pub fn hoist_loop_checks(copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
    let source = copier.source;
    let checks = hoistable_checks(source, inst);
    if checks.is_empty() {
        return None;
    }
    let args = copier.args(builder, inst);
    let mut is_safe = builder.number(Scalar::Bool, 1);
    for &(_, shift) in &checks {
        // Indices that move together need only fit the shortest of their arrays.
        let together = checks.iter().filter(|&&(_, other)| other == shift);
        let extents: Values =
            together.map(|&(check, _)| copier.value(builder, source[check].args[1])).collect();
        let extent = extents.into_iter().reduce(|x, y| builder.binary(Binary::Min, x, y))?;
        let shift = shift.map(|shift| copier.value(builder, shift)).unwrap_or_else(|| builder.int(0));
        let (start, stop) =
            (builder.binary(Binary::Add, args[0], shift), builder.binary(Binary::Add, args[1], shift));
        let ends = [start, stop, extent].map(|end| builder.cast(end, Scalar::U64));
        for pair in ends.windows(2) {
            let is_in_order = builder.compare(Compare::Le, pair[0], pair[1]);
            is_safe = builder.binary(Binary::And, is_safe, is_in_order);
        }
    }
    let first_inner = builder.function.value_count();
    let arms = [true, false].map(|is_unchecked| {
        builder.arm(is_safe, is_unchecked, |builder, arm| {
            if !is_unchecked {
                builder.mark_cold();
            }
            let mut drop_checks = |copier: &mut Copier<'_>, builder: &mut Builder, inner: Inst| {
                let is_dropped = is_unchecked && checks.iter().any(|&(check, _)| check == inner);
                is_dropped.then(|| copier.value(builder, source[inner].args[0]).alone())
            };
            let results = copier.copy(builder, &mut drop_checks, inst);
            builder.leave(arm, &results);
        })
    });
    Some(builder.branch(is_safe, arms, &source.types(&source[inst].results), first_inner))
}

/// If `inst` checks the loop's index, perhaps plus something that the loop does not change, that addend.
fn following_index(source: &Function, inside: &Inside, body: Region, inst: Inst) -> Option<Option<Value>> {
    let (Op::Index { .. }, &[position, extent]) = (source[inst].op, &source[inst].args[..]) else {
        return None;
    };
    let index = source[body].params[0];
    (!inside.contains(extent) && source.scalar(position) == Scalar::I64).then_some(())?;
    if position == index {
        Some(None)
    } else {
        source.addend(position, index).filter(|&shift| !inside.contains(shift)).map(Some)
    }
}
