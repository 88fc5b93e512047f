//! The integer part of a float that has been tested, as after `if 0 <= x < n`.

use treadle_ir::{Compare, Constant, Op, Scalar, Unary, Value};

use super::Recorder;
use crate::ranges::tape::Node;
use crate::ranges::{Interval, NodeId};

/// Only the latest comparisons are searched, so that the time stays linear.
const MOST_TESTS: usize = 16;

impl Recorder<'_> {
    /// Bounds on `x` as an `I64`, if the comparisons that hold here put it between zero and an integer.
    pub(super) fn whole_part(&mut self, mut x: Value) -> Option<Node> {
        let function = self.function;
        if let Some((Op::Unary(Unary::Floor | Unary::Trunc), &[inner])) = function.producer(x) {
            x = inner;
        }
        let is_x = |value| {
            value == x
                || matches!(function.producer(value), Some((Op::Cast, &[inner])) if inner == x && function.scalar(value) == Scalar::F64)
        };
        let both_ways = self
            .ordered
            .iter()
            .rev()
            .take(MOST_TESTS)
            .flat_map(|&(op, left, right)| [(op, left, right), (op.swapped(), right, left)]);
        let limits: Vec<_> =
            both_ways.filter(|&(_, left, _)| is_x(left)).map(|(op, _, right)| (op, right)).collect();
        let is_floor = |&(op, limit): &(Compare, Value)| {
            matches!(op, Compare::Gt | Compare::Ge)
                && function.as_constant(limit).and_then(Constant::as_float).is_some_and(|limit| limit >= 0.0)
        };
        limits.iter().any(is_floor).then_some(())?;
        let end =
            limits.iter().filter(|&&(op, _)| op == Compare::Lt).find_map(|&(_, limit)| self.end(limit))?;
        let natural = self.node(Node::Fixed(Interval::new(0, i64::MAX.into())));
        Some(Node::Given(Compare::Lt, natural, end))
    }

    /// An integer that every float below `limit` is below too, even if `limit` is its rounded form.
    fn end(&mut self, limit: Value) -> Option<NodeId> {
        if let Some(limit) = self.function.as_constant(limit).and_then(Constant::as_float) {
            return (limit < 2f64.powi(63)).then(|| self.number(limit.ceil().max(0.0) as i128));
        }
        let (Op::Cast, &[integer]) = self.function.producer(limit)? else { return None };
        self.get(integer).filter(|_| self.function.scalar(integer).is_signed())
    }
}
