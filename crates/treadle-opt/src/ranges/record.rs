//! Records a function on a tape.

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};
use rustc_hash::FxHashMap;
use treadle_ir::{Ambient, Binary, Compare, Def, Exit, Function, Inst, Op, Region, Scalar, Unary, Value};

use super::tape::Node;
use super::{Claim, Interval, NodeId, Question, Tape};

/// A nest of loops with at most this many trips in all ends soon, even for a whole group.
const SHORT_TRIPS: i128 = 1 << 18;

/// The terms of a sum are followed this far.
const SUM_TERMS: u32 = 64;

pub(super) fn record(function: &Function) -> Tape {
    let mut recorder = Recorder {
        function,
        tape: Tape::default(),
        shared: FxHashMap::default(),
        moving: EntitySet::new(),
        current: SecondaryMap::new(),
        replaced: Vec::new(),
        left_with: SecondaryMap::new(),
        leavers: function.leavers(),
        sums: SecondaryMap::new(),
    };
    recorder.define_unknown(function.params());
    recorder.region(function.body, None);
    recorder.tape
}

struct Recorder<'a> {
    function: &'a Function,
    tape: Tape,
    shared: FxHashMap<Node, NodeId>,
    /// The nodes that depend on a work-item's index or a loop's.
    moving: EntitySet<NodeId>,
    /// Each value at the current point.
    current: SecondaryMap<Value, PackedOption<NodeId>>,
    /// What `current` held before the enclosing branches narrowed it.
    replaced: Vec<(Value, PackedOption<NodeId>)>,
    leavers: SecondaryMap<Region, Vec<Region>>,
    /// For a sum that a `For` gives: its initial value, and what the loop adds.
    sums: SecondaryMap<Value, Option<(Value, NodeId)>>,
    /// The union of the values that each region has been left with.
    left_with: SecondaryMap<Region, Option<Vec<Option<NodeId>>>>,
}

/// How many trips the loops of some code make at most.
#[derive(Clone, Copy)]
enum Trips {
    NoLoop,
    AtMost(NodeId),
    Unbounded,
}

impl Recorder<'_> {
    fn node(&mut self, node: Node) -> NodeId {
        *self.shared.entry(node).or_insert_with(|| {
            let id = self.tape.nodes.push(node);
            let is_source = matches!(
                node,
                Node::Input(Ambient::Id(_) | Ambient::LocalId(_), _)
                    | Node::Counting { .. }
                    | Node::Carried { .. }
            );
            if is_source || node.operands().into_iter().any(|operand| self.moving.contains(operand)) {
                self.moving.insert(id);
            }
            id
        })
    }

    fn number(&mut self, number: i128) -> NodeId {
        self.node(Node::Fixed(Interval::point(number)))
    }

    fn is_tracked(&self, value: Value) -> bool {
        let scalar = self.function.scalar(value);
        scalar.is_int() || scalar == Scalar::Bool
    }

    fn get(&mut self, value: Value) -> Option<NodeId> {
        match self.function.as_int(value) {
            Some(number) => Some(self.number(number)),
            None => self.current[value].expand(),
        }
    }

    fn define(&mut self, value: Value, node: Option<NodeId>) {
        if self.is_tracked(value) {
            let unknown = Node::Fixed(Interval::of(self.function.scalar(value)));
            let node = node.unwrap_or_else(|| self.node(unknown));
            (self.current[value], self.tape.values[value]) = (node.into(), node.into());
        }
    }

    fn define_unknown(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.define(value, None));
    }

    fn narrow(&mut self, value: Value, node: Node) {
        if self.function.as_constant(value).is_none() {
            self.replaced.push((value, self.current[value]));
            self.current[value] = self.node(node).into();
        }
    }

    /// Narrows the operands of `condition`, which is `truth` for the rest of the region.
    fn assume(&mut self, condition: Value, truth: bool) {
        let mut pending = vec![(condition, truth)];
        // A long chain of conditions may share its parts, so only the first few are followed.
        for _ in 0..32 {
            let Some((condition, truth)) = pending.pop() else { return };
            match (self.function.producer(condition), truth) {
                (Some((Op::Unary(Unary::Not), &[x])), _) => pending.push((x, !truth)),
                (Some((Op::Binary(Binary::And), &[x, y])), true)
                | (Some((Op::Binary(Binary::Or), &[x, y])), false) => {
                    pending.extend([(x, truth), (y, truth)])
                }
                (Some((Op::Compare(op), &[x, y])), _)
                    if let (Some(left), Some(right)) = (self.get(x), self.get(y)) =>
                {
                    let op = if truth { op } else { op.negated() };
                    self.narrow(x, Node::Given(op, left, right));
                    self.narrow(y, Node::Given(op.swapped(), right, left));
                }
                _ => {}
            }
        }
    }

    fn region(&mut self, region: Region, given: Option<(Value, bool)>) -> Trips {
        let (function, outer) = (self.function, self.replaced.len());
        if let Some((condition, truth)) = given {
            self.assume(condition, truth);
        }
        let mut trips = Trips::NoLoop;
        for &inst in &function[region].insts {
            let more = self.inst(inst);
            trips = self.longest(trips, more);
        }
        if let Exit::Leave(target, values) = &function[region].exit {
            let nodes = values.iter().map(|&value| self.get(value)).collect();
            let earlier = self.left_with[*target].take();
            self.left_with[*target] = self.merge(earlier, Some(nodes));
        }
        for (value, node) in self.replaced.drain(outer..).rev() {
            self.current[value] = node;
        }
        trips
    }

    fn merge(
        &mut self,
        x: Option<Vec<Option<NodeId>>>,
        y: Option<Vec<Option<NodeId>>>,
    ) -> Option<Vec<Option<NodeId>>> {
        let (Some(x), Some(y)) = (&x, &y) else { return x.or(y) };
        Some(x.iter().zip(y).map(|(&x, &y)| Some(self.node(Node::Union(x?, y?)))).collect())
    }

    fn longest(&mut self, x: Trips, y: Trips) -> Trips {
        match (x, y) {
            (Trips::NoLoop, other) | (other, Trips::NoLoop) => other,
            (Trips::AtMost(x), Trips::AtMost(y)) => Trips::AtMost(self.node(Node::Union(x, y))),
            _ => Trips::Unbounded,
        }
    }

    fn define_results(&mut self, inst: Inst, nodes: Option<Vec<Option<NodeId>>>) {
        for (position, &result) in self.function[inst].results.iter().enumerate() {
            self.define(result, nodes.as_ref().and_then(|nodes| nodes[position]));
        }
    }

    fn inst(&mut self, inst: Inst) -> Trips {
        let data = &self.function[inst];
        let operands: [_; 3] =
            std::array::from_fn(|position| data.args.get(position).and_then(|&arg| self.get(arg)));
        self.tape.operands[inst] = operands.map(PackedOption::from);
        match data.op {
            Op::If(then, otherwise) => {
                let trips = [(then, true), (otherwise, false)]
                    .map(|(arm, truth)| self.region(arm, Some((data.args[0], truth))));
                let results = [then, otherwise].map(|arm| self.left_with[arm].take());
                if results[0].is_none() != results[1].is_none() {
                    self.assume(data.args[0], results[1].is_none());
                }
                let [from_then, from_otherwise] = results;
                let results = self.merge(from_then, from_otherwise);
                self.define_results(inst, results);
                self.longest(trips[0], trips[1])
            }
            Op::Block(body) => {
                let trips = self.region(body, None);
                let results = self.left_with[body].take();
                self.define_results(inst, results);
                trips
            }
            Op::Loop(body) => {
                self.loop_body(body, &self.function[body].params, &data.args);
                Trips::Unbounded
            }
            Op::For(body) if let [Some(start), Some(stop), Some(step)] = operands => {
                self.counted_loop(inst, body, [start, stop, step])
            }
            Op::Check(_) if let [Some(condition), ..] = operands => {
                let one = self.number(1);
                self.ask(inst, Claim::True, &[(Compare::Eq, condition, one)]);
                self.assume(data.args[0], true);
                Trips::NoLoop
            }
            _ => {
                let is_tracked = data.results.len() == 1 && self.is_tracked(data.results[0]);
                let node = if is_tracked { self.arithmetic(inst, operands) } else { None };
                data.results.iter().for_each(|&result| self.define(result, node));
                Trips::NoLoop
            }
        }
    }

    /// Records a loop's body, and gives the union of the values that it is left with.
    ///
    /// Carried integers are guessed to stay between the least and the greatest of their initial values,
    /// as the ends of a bisection do.
    fn loop_body(
        &mut self,
        body: Region,
        carried: &[Value],
        initial: &[Value],
    ) -> (Trips, Option<Vec<Option<NodeId>>>) {
        let function = self.function;
        let starts: Vec<_> = initial.iter().map(|&value| self.get(value)).collect();
        let limits: Vec<_> = (0..carried.len())
            .map(|position| self.counter(body, position, carried[position], starts[position]))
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
                self.node(Node::Carried { value, guess, limit })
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

    /// Bounds on a carried value, if it gains the same on every trip.
    fn counter(
        &mut self,
        body: Region,
        position: usize,
        carried: Value,
        start: Option<NodeId>,
    ) -> Option<NodeId> {
        let function = self.function;
        let mut nexts = self.leavers[body].iter().map(|&leaver| function[leaver].exit.values()[position]);
        let next = nexts.next()?;
        let step = function.addend(next, carried)?;
        let is_counter = function.scalar(carried) == Scalar::I64 && nexts.all(|other| other == next);
        let (start, step) = (start?, self.get(step)?);
        is_counter.then(|| self.node(Node::Accumulating { start, step }))
    }

    fn counted_loop(&mut self, inst: Inst, body: Region, [start, stop, step]: [NodeId; 3]) -> Trips {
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
            let gain = self.gain_at_exits(&[body], position, sum, &mut { SUM_TERMS });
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

    /// Asks whether all the comparisons hold.
    fn ask(&mut self, inst: Inst, claim: Claim, comparisons: &[(Compare, NodeId, NodeId)]) {
        let parts: Vec<_> =
            comparisons.iter().map(|&(op, x, y)| self.node(Node::Compare(op, x, y))).collect();
        let all = parts.into_iter().reduce(|x, y| self.node(Node::Binary(Binary::And, Scalar::Bool, x, y)));
        if let Some(node) = all {
            // Code is not compiled again just because an argument flips a branch.
            let is_check = matches!(self.function[inst].op, Op::Index { .. } | Op::Check(_) | Op::For(_));
            let is_worth_asking = is_check || self.moving.contains(node);
            self.tape.questions.push(Question { inst, claim, node, is_worth_asking });
        }
    }

    fn arithmetic(&mut self, inst: Inst, [x, y, z]: [Option<NodeId>; 3]) -> Option<NodeId> {
        use Compare::*;
        let data = &self.function[inst];
        let scalar = self.function.scalar(data.results[0]);
        let zero = self.number(0);
        let node = match data.op {
            Op::Ambient(ambient) => Node::Input(ambient, scalar),
            Op::Unary(op) => Node::Unary(op, scalar, x?),
            Op::Select => Node::Select(x?, y?, z?),
            Op::Cast => {
                if let Some((Op::Cast, &[inner])) = self.function.producer(data.args[0])
                    && let Some(inner) = x.and(self.get(inner))
                {
                    let (low, high) = self.function.scalar(data.args[0]).limits();
                    let (low, high) = (self.number(low), self.number(high));
                    self.ask(inst, Claim::Lossless, &[(Ge, inner, low), (Le, inner, high)]);
                }
                Node::Cast(scalar, x?)
            }
            Op::Compare(op) => {
                self.ask(inst, Claim::True, &[(op, x?, y?)]);
                self.ask(inst, Claim::False, &[(op.negated(), x?, y?)]);
                Node::Compare(op, x?, y?)
            }
            Op::Index { checked, .. } => {
                self.ask(inst, Claim::Natural, &[(Ge, x?, zero)]);
                if checked {
                    self.ask(inst, Claim::Below, &[(Lt, x?, y?)]);
                }
                Node::Index { index: x?, extent: y?, checked }
            }
            Op::Binary(op) => {
                let (x, y) = (x?, y?);
                if let Binary::Min | Binary::Max = op {
                    self.ask(inst, Claim::Below, &[(Le, x, y)]);
                    self.ask(inst, Claim::Above, &[(Ge, x, y)]);
                } else if let Binary::FloorDiv | Binary::Mod = op {
                    let excess = self.node(Node::Binary(Binary::Sub, scalar, x, y));
                    self.ask(inst, Claim::Natural, &[(Ge, x, zero), (Gt, y, zero)]);
                    self.ask(inst, Claim::Below, &[(Ge, x, zero), (Lt, x, y)]);
                    self.ask(inst, Claim::Above, &[(Ge, x, y), (Lt, excess, y)]);
                }
                Node::Binary(op, scalar, x, y)
            }
            _ => return None,
        };
        Some(self.node(node))
    }
}
