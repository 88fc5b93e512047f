//! Records loops: how many trips they make, and what they can do to the values that they carry.

use treadle_ir::{Binary, Compare, Def, Inst, Op, Region, Scalar, Value};

use super::{Recorder, Trips};
use crate::loops::is_window;
use crate::ranges::tape::Node;
use crate::ranges::{Claim, Interval, NodeId};

/// A nest of loops with at most this many trips in all ends soon, even for a whole group.
const SHORT_TRIPS: i128 = 1 << 18;

/// The terms of a sum are followed this far.
const SUM_TERMS: u32 = 64;

impl Recorder<'_> {
    /// Records a loop's body, and gives the union of the values that it is left with.
    ///
    /// Carried integers are guessed to stay between the least and the greatest of their initial values,
    /// as the ends of a bisection do.
    pub(super) fn loop_body(
        &mut self,
        body: Region,
        carried: &[Value],
        initial: &[Value],
    ) -> (Trips, Option<Vec<Option<NodeId>>>) {
        let function = self.function;
        let starts: Vec<_> = initial.iter().map(|&value| self.get(value)).collect();
        let limits: Vec<_> = (0..carried.len())
            .map(|position| {
                let step = self.counter(body, position, carried[position])?;
                Some(self.node(Node::Accumulating { start: starts[position]?, step }))
            })
            .collect();
        let others = (0..carried.len())
            .filter(|&position| limits[position].is_none() && function.scalar(carried[position]).is_int());
        let hull = others.filter_map(|position| starts[position]).reduce(|x, y| self.node(Node::Union(x, y)));
        let mut nodes = Vec::new();
        for ((&value, start), limit) in carried.iter().zip(starts).zip(limits) {
            let node = start.map(|start| {
                let guess = hull
                    .filter(|_| limit.is_none())
                    .map_or(start, |hull| self.node(Node::Union(start, hull)));
                let limit =
                    limit.unwrap_or_else(|| self.node(Node::Fixed(Interval::of(function.scalar(value)))));
                self.node(Node::Carried { value, start, guess, limit })
            });
            self.define(value, node);
            nodes.push(node);
        }
        let trips = self.region(body, None);
        let next = self.left_with[body].take();
        for (node, &next) in nodes.into_iter().zip(next.iter().flatten()) {
            node.inspect(|&node| self.tape.next[node] = next.into());
        }
        (trips, next)
    }

    /// Bounds on what a carried value gains, if that is the same on every trip.
    fn counter(&mut self, body: Region, position: usize, carried: Value) -> Option<NodeId> {
        let function = self.function;
        let mut nexts = self.leavers[body].iter().map(|&leaver| function[leaver].exit.values()[position]);
        let next = nexts.next()?;
        let step = function.addend(next, carried)?;
        let is_counter = function.scalar(carried) == Scalar::I64 && nexts.all(|other| other == next);
        self.get(step).filter(|_| is_counter)
    }

    pub(super) fn counted_loop(
        &mut self,
        inst: Inst,
        body: Region,
        [start, stop, step]: [NodeId; 3],
    ) -> Trips {
        let function = self.function;
        let (index, carried) = (function[body].params[0], &function[body].params[1..]);
        let initial = &function[inst].args[3..];
        let counting = self.node(Node::Counting { start, stop, step });
        self.define(index, Some(counting));
        let (inner, after) = self.loop_body(body, carried, initial);
        let before = initial.iter().map(|&value| self.get(value)).collect();
        let results = self.merge(Some(before), after);
        self.define_results(inst, results);

        let trips = self.node(Node::Trips { start, stop, step });
        self.tape.trips[inst] = trips.into();
        self.bound_sums(inst, body, trips);
        let (zero, room) = (self.number(0), self.number(1 << 61));
        self.ask(
            inst,
            Claim::Natural,
            &[(Compare::Gt, step, zero), (Compare::Le, step, room), (Compare::Le, stop, room)],
        );
        if is_window(function, inst) {
            let floor = self.number(-1 << 61);
            self.ask(
                inst,
                Claim::Lossless,
                &[start, stop].map(|end| [(Compare::Ge, end, floor), (Compare::Le, end, room)]).concat(),
            );
        }
        let total = match inner {
            Trips::Unbounded => return inner,
            Trips::NoLoop => trips,
            Trips::AtMost(inner) => {
                let one = self.number(1);
                let inner = self.node(Node::Union(inner, one));
                self.node(Node::Binary(Binary::Mul, Scalar::I64, trips, inner))
            }
        };
        let limit = self.number(SHORT_TRIPS);
        self.ask(inst, Claim::Short, &[(Compare::Le, total, limit)]);
        Trips::AtMost(total)
    }

    /// A sum in a `For` stays within what all its trips can add.
    fn bound_sums(&mut self, inst: Inst, body: Region, trips: NodeId) {
        let function = self.function;
        let zero = self.number(0);
        for (position, &sum) in function[body].params[1..]
            .iter()
            .enumerate()
            .filter(|&(_, &sum)| function.scalar(sum) == Scalar::I64)
        {
            let (initial, result) = (function[inst].args[3 + position], function[inst].results[position]);
            // Gangs count on past an exit, so a counter's bounds must not rely on what that has tested.
            let gain = self
                .counter(body, position, sum)
                .or_else(|| self.gain_at_exits(&[body], position, sum, &mut { SUM_TERMS }));
            if let (Some(gain), Some(start), Some(carried)) = (gain, self.get(initial), self.tape.value(sum))
            {
                // The gain is empty if the loop has no trips.
                let most = self.node(Node::Binary(Binary::Mul, Scalar::I64, gain, trips));
                let total = self.node(Node::Union(zero, most));
                self.tape.next[carried] =
                    self.node(Node::Binary(Binary::Add, Scalar::I64, start, total)).into();
                self.sums[result] = Some((initial, total));
            }
        }
    }

    fn gain_at_exits(
        &mut self,
        regions: &[Region],
        position: usize,
        sum: Value,
        budget: &mut u32,
    ) -> Option<NodeId> {
        let leavers: Vec<_> = regions.iter().flat_map(|&region| self.leavers[region].clone()).collect();
        let gains: Option<Vec<_>> = leavers
            .into_iter()
            .map(|leaver| self.gain(self.function[leaver].exit.values()[position], sum, budget))
            .collect();
        gains?.into_iter().reduce(|x, y| self.node(Node::Union(x, y)))
    }

    /// Bounds on `value - sum`, if `value` is `sum` with terms added.
    fn gain(&mut self, value: Value, sum: Value, budget: &mut u32) -> Option<NodeId> {
        if value == sum {
            return Some(self.number(0));
        }
        *budget = budget.checked_sub(1)?;
        let Def::Result(inst) = self.function.def(value) else { return None };
        let data = &self.function[inst];
        let (earlier, term) = match (data.op, &data.args[..]) {
            (Op::Binary(Binary::Add), &[x, y]) => match self.gain(x, sum, budget) {
                Some(earlier) => (earlier, self.tape.operand(inst, 1)?),
                None => (self.gain(y, sum, budget)?, self.tape.operand(inst, 0)?),
            },
            (Op::Select, &[_, x, y]) => {
                let (x, y) = (self.gain(x, sum, budget)?, self.gain(y, sum, budget)?);
                return Some(self.node(Node::Union(x, y)));
            }
            (Op::If(..) | Op::Block(_), _) => {
                let position = data.results.iter().position(|&result| result == value)?;
                return self.gain_at_exits(&data.op.regions(), position, sum, budget);
            }
            _ => {
                let (initial, total) = self.sums[value]?;
                (self.gain(initial, sum, budget)?, total)
            }
        };
        Some(self.node(Node::Binary(Binary::Add, Scalar::I64, earlier, term)))
    }
}
