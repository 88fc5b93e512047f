//! Unrolls a loop in which each lane walks along a row of its own, so that its loads become
//! [neighbours](super::neighbours).

use treadle_ir::{Ambient, Binary, Function, Inst, Op, Value, Values};
use treadle_opt::{Builder, keep, replace};

use super::neighbours::{block_elements, is_far};
use crate::Context;
use crate::loops::{trip_count, whole_gangs};
use crate::shapes::Shape;

/// A larger body hides the cost of its loads, and would take long to compile several times.
const LARGEST_BODY: usize = 60;
/// An offset has a term or two for each axis.
const DEEPEST_SUM: u32 = 8;

/// `None` if there is no such loop.
pub(super) fn unroll(function: &Function, lane_id: Ambient, context: Context<'_>) -> Option<Function> {
    let mut loops = Vec::new();
    function.walk(function.body, &mut |inst| loops.extend(walks(function, inst).next().map(|_| inst)));
    (!loops.is_empty()).then_some(())?;
    let shapes = context.shapes(function, lane_id);
    let factor = |inst: Inst| {
        function[inst].args.iter().take(2).all(|&end| shapes.is_uniform(end)).then_some(())?;
        let scalar = |load: Inst| function.scalar(function[load].results[0]);
        let is_own_row = |&load: &Inst| matches!(shapes.of(function[load].args[1]), Shape::Affine { stride, exact: true } if is_far(stride, scalar(load)));
        walks(function, inst).filter(is_own_row).map(|load| block_elements(scalar(load)) as u32).max()
    };
    loops.iter().find_map(|&inst| factor(inst))?;
    Some(replace(function, |copier, builder, inst| {
        let (Op::For(body), factor) = (function[inst].op, factor(inst)?) else { return None };
        let (mut args, types) = (copier.args(builder, inst), function.types(&function[inst].results));
        let (count, none) = (trip_count(builder, args[0], args[1], 1), builder.int(0));
        let whole = whole_gangs(builder, none, count, factor);
        let range = [args[0], builder.binary(Binary::Add, args[0], whole), builder.int(factor.into())];
        let bounds = function[body].bounds;
        let mut trips = |builder: &mut Builder, args: &[Value], count: u32| {
            builder.count(args, bounds, |builder, params| {
                (0..count).fold(Values::from(&params[1..]), |mut carried, trip| {
                    carried.insert(0, builder.binary_with(Binary::Add, params[0], trip.into()));
                    copier.inline(builder, &mut keep, body, &carried, &types)
                })
            })
        };
        let after = trips(builder, &[&range, &args[3..]].concat(), factor);
        args[0] = range[1];
        args[3..].copy_from_slice(&after);
        Some(trips(builder, &args, 1))
    }))
}

/// The loads that move on by an element with each trip of a small, straight `For`.
fn walks(function: &Function, inst: Inst) -> impl Iterator<Item = Inst> {
    let is_straight = |&inst: &Inst| function[inst].op.is_pure() || function[inst].op.is_access();
    let body = match function[inst].op {
        Op::For(body) if function.as_int(function[inst].args[2]) == Some(1) => Some(&function[body]),
        _ => None,
    };
    let body = body.filter(|body| {
        body.bounds.is_rising && body.insts.len() <= LARGEST_BODY && body.insts.iter().all(is_straight)
    });
    body.into_iter().flat_map(move |body| {
        body.insts.iter().copied().filter(move |&inst| {
            let data = &function[inst];
            let bytes = || function.scalar(data.results[0]).bytes().into();
            data.op == Op::Load && has_term(function, data.args[1], (body.params[0], bytes()), DEEPEST_SUM)
        })
    })
}

fn has_term(function: &Function, sum: Value, term @ (index, factor): (Value, i128), depth: u32) -> bool {
    match function.producer(sum) {
        Some((Op::Binary(Binary::Mul), &[x, y])) => x == index && function.as_int(y) == Some(factor),
        Some((Op::Binary(Binary::Add), terms)) if depth > 0 => {
            terms.iter().any(|&part| has_term(function, part, term, depth - 1))
        }
        _ => sum == index && factor == 1,
    }
}
