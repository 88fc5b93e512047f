//! The loops over work-items, around the body of a kernel.

use treadle_ir::{Binary, Compare, Op, Scalar, Value};
use treadle_opt::Builder;

use super::Widener;

/// Straight scalar code of at most this many instructions is copied this many times in its loop.
const TINY_BODY: usize = 16;
const COPIES: i64 = 8;

impl Widener<'_> {
    /// Loops over these dimensions, outermost first. None is empty.
    pub(super) fn nest(&mut self, builder: &mut Builder, dimensions: &[usize], limits: [[Value; 2]; 3]) {
        let Some((&dimension, inner)) = dimensions.split_first() else {
            self.function_body(builder);
            return;
        };
        let [mut start, end] = limits[dimension];
        let step = if dimension == self.gang.dimension { self.gang.width } else { 1 };
        let length = builder.binary(Binary::Sub, end, start);
        if builder.function.as_int(length) == Some(step.into()) {
            self.ids[self.first_swept + dimension] = start;
            return self.nest(builder, inner, limits);
        }
        let is_tuned_scalar =
            self.gang.width == 1 && self.context.forced_width.is_none() && self.context.group.is_none();
        if inner.is_empty()
            && is_tuned_scalar
            && self.source.size(self.source.body) <= TINY_BODY
            && !self.source.has_loop(self.source.body)
            && self.context.kernel.is_parallel
        {
            start = self.unrolled_items(builder, dimension, [start, end]);
        }
        builder.block(&[], |builder, after| {
            builder.repeat(&[start], |builder, again, params| {
                self.ids[self.first_swept + dimension] = params[0];
                let left = builder.binary(Binary::Sub, end, params[0]);
                if step > 1 && self.gang.is_masked {
                    self.mask = self.first_lanes(builder, left);
                }
                self.nest(builder, inner, limits);
                let next = builder.binary_with(Binary::Add, params[0], step.into());
                let is_last = if self.gang.is_masked {
                    builder.compare_with(Compare::Le, left, step.into())
                } else {
                    builder.compare(Compare::Eq, next, end)
                };
                builder.when(is_last, |builder| builder.leave(after, &[]));
                builder.leave(again, &[next]);
            });
        });
    }

    /// Runs work-items several to a trip, and gives the first of the few that remain: at least one.
    fn unrolled_items(&mut self, builder: &mut Builder, dimension: usize, [start, end]: [Value; 2]) -> Value {
        let stop = builder.binary_with(Binary::Sub, end, COPIES.into());
        builder.block(&[Scalar::I64.into()], |builder, after| {
            builder.repeat(&[start], |builder, again, params| {
                let is_over = builder.compare(Compare::Ge, params[0], stop);
                builder.when(is_over, |builder| builder.leave(after, &params));
                for copy in 0..COPIES {
                    self.ids[self.first_swept + dimension] =
                        builder.binary_with(Binary::Add, params[0], copy.into());
                    self.function_body(builder);
                }
                let next = builder.binary_with(Binary::Add, params[0], COPIES.into());
                builder.leave(again, &[next]);
            });
        })[0]
    }

    /// The mask of the first `count` lanes.
    pub(super) fn first_lanes(&self, builder: &mut Builder, count: Value) -> Value {
        let count = builder.binary_with(Binary::Min, count, self.gang.width.into());
        let count = builder.cast(count, Scalar::I32);
        let (lane, count) =
            (builder.compute(Op::Lane, &[], self.wide(Scalar::I32)), self.splat(builder, count));
        builder.compare(Compare::Lt, lane, count)
    }
}
