//! A loop that starts at the work-item's own index, as `range(lane, n, 32)` and `range(i + 1, n)` do, ends a little
//! earlier in each lane than in the one before. The trips that every lane makes become a loop that needs no mask.

use treadle_ir::{Ambient, Binary, Function, Op, Scalar, Values};
use treadle_opt::{keep, replace};

use crate::Context;
use crate::shapes::Shape;

/// A larger body hides the cost of its mask, and would take long to compile twice.
const LARGEST_BODY: usize = 120;

/// `None` if there is no such loop.
pub(super) fn split_off(
    function: &Function,
    lane_id: Ambient,
    context: Context<'_>,
    width: u32,
) -> Option<Function> {
    function.has_loop(function.body).then_some(())?;
    let (shapes, mut has_split) = (context.shapes(function, lane_id), false);
    let split = replace(function, |copier, builder, inst| {
        let (Op::For(body), &[start, stop, step, ..]) = (function[inst].op, &function[inst].args[..]) else {
            return None;
        };
        let bounds = function[body].bounds;
        let is_staggered =
            shapes.of(start) == Shape::LANE && shapes.is_uniform(stop) && shapes.is_uniform(step);
        let is_plain = bounds.is_rising && !function.has_loop(body) && function.size(body) <= LARGEST_BODY;
        (is_staggered && is_plain).then_some(())?;
        has_split = true;

        let (mut args, types) = (copier.args(builder, inst), function.types(&function[inst].results));
        let (lane, last) = (builder.compute(Op::Lane, &[], Scalar::I64.into()), i128::from(width - 1));
        let first = builder.binary(Binary::Sub, args[0], lane);
        let stop = builder.binary_with(Binary::Max, args[1], i128::from(i64::MIN) + last);
        let stop = builder.binary_with(Binary::Sub, stop, last);
        // It also carries the first lane's next index.
        let full: Values =
            [first, stop, args[2], first].into_iter().chain(args[3..].iter().copied()).collect();
        let after = builder.count(&full, bounds, |builder, mut params| {
            let index = params.remove(0);
            params[0] = builder.binary(Binary::Add, index, lane);
            let mut next = copier.inline(builder, &mut keep, body, &params, &types);
            next.insert(0, builder.binary(Binary::Add, index, args[2]));
            next
        });
        args[0] = builder.binary(Binary::Add, after[0], lane);
        args[3..].copy_from_slice(&after[1..]);
        Some(
            builder.count(&args, bounds, |builder, params| {
                copier.inline(builder, &mut keep, body, &params, &types)
            }),
        )
    });
    has_split.then_some(split)
}
