//! Records a function on a tape.

mod floats;
mod loops;

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};
use rustc_hash::FxHashMap;
use treadle_ir::{Ambient, Binary, Compare, Exit, Function, Inst, Op, Region, Scalar, Unary, Value};

use super::tape::Node;
use super::{Claim, Interval, NodeId, Question, Tape};

pub(super) fn record(function: &Function) -> Tape {
    let mut recorder = Recorder {
        function,
        tape: Tape::default(),
        shared: FxHashMap::default(),
        moving: EntitySet::new(),
        current: SecondaryMap::new(),
        replaced: Vec::new(),
        ordered: Vec::new(),
        left_with: SecondaryMap::new(),
        leavers: function.leavers(),
        sums: SecondaryMap::new(),
    };
    for (position, &param) in (0..).zip(function.params()) {
        let input = Node::Input(Ambient::Parameter(position), function.scalar(param));
        let node = recorder.is_tracked(param).then(|| recorder.node(input));
        recorder.define(param, node);
    }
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
    /// The comparisons of floats that hold at the current point.
    ordered: Vec<(Compare, Value, Value)>,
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
            if is_source || node.operands().into_iter().flatten().any(|operand| self.moving.contains(operand))
            {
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
                (Some((Op::Compare(op), &[x, y])), true) if !self.is_tracked(x) => {
                    self.ordered.push((op, x, y))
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
        let (function, outer, ordered) = (self.function, self.replaced.len(), self.ordered.len());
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
        self.ordered.truncate(ordered);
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
            Op::Lane => Node::Fixed(Interval::new(0, 63)),
            Op::Unary(op) => Node::Unary(op, scalar, x?),
            Op::Select => Node::Select(x?, y?, z?),
            Op::Cast if scalar == Scalar::I64 && self.function.scalar(data.args[0]).is_float() => {
                self.whole_part(data.args[0])?
            }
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
