//! The tape: interval operations in a straight line, and the questions that they answer.

use cranelift_entity::{
    EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl, packed_option::PackedOption,
};
use treadle_ir::{Ambient, Binary, Compare, Function, Inst, Scalar, Unary, Value};

use super::Interval;

/// After this many runs, guesses about loops are given up.
const GUESSING_ROUNDS: u32 = 10;
/// For this many runs, a guess grows no more than it must. That settles sums in nested loops.
const EXACT_ROUNDS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);
entity_impl!(NodeId, "node");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Fixed(Interval),
    Input(Ambient, Scalar),
    Unary(Unary, Scalar, NodeId),
    Binary(Binary, Scalar, NodeId, NodeId),
    Compare(Compare, NodeId, NodeId),
    Cast(Scalar, NodeId),
    Select(NodeId, NodeId, NodeId),
    Union(NodeId, NodeId),
    Given(Compare, NodeId, NodeId),
    Index {
        index: NodeId,
        extent: NodeId,
        checked: bool,
    },
    Counting {
        start: NodeId,
        stop: NodeId,
        step: NodeId,
    },
    Trips {
        start: NodeId,
        stop: NodeId,
        step: NodeId,
    },
    Accumulating {
        start: NodeId,
        step: NodeId,
    },
    /// A loop's carried value. It is guessed to stay at `start`, or else within `guess`, and known to stay
    /// within `limit`.
    /// The value is there to keep equal guesses apart.
    Carried {
        value: Value,
        start: NodeId,
        guess: NodeId,
        limit: NodeId,
    },
}

impl Node {
    /// Some may be repeated, so that every node that has any has as many.
    pub(super) fn operands(self) -> Option<[NodeId; 3]> {
        Some(match self {
            Self::Fixed(_) | Self::Input(..) => return None,
            Self::Unary(.., x) | Self::Cast(_, x) => [x; 3],
            Self::Binary(.., x, y)
            | Self::Compare(_, x, y)
            | Self::Union(x, y)
            | Self::Given(_, x, y)
            | Self::Index { index: x, extent: y, .. }
            | Self::Accumulating { start: x, step: y } => [x, y, y],
            Self::Select(x, y, z)
            | Self::Carried { start: x, guess: y, limit: z, .. }
            | Self::Counting { start: x, stop: y, step: z }
            | Self::Trips { start: x, stop: y, step: z } => [x, y, z],
        })
    }
}

/// Something that may be true of an instruction every time that it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// A comparison is true, or a check passes.
    True,
    /// A comparison is false.
    False,
    /// An index is not negative; so is a dividend, and its divisor is positive. A `For` is rising.
    Natural,
    /// An index is less than its extent, or a dividend than its divisor; the first operand of `Min` or
    /// `Max` is at most the second.
    Below,
    /// A dividend is at least its divisor and less than twice that; the first operand of `Min` or `Max`
    /// is at least the second.
    Above,
    /// A cast from a narrow integer gives back the number that was cast to it. The ends of a `For` are far from
    /// the ends of their type.
    Lossless,
    /// A `For`, with the loops inside it, ends soon enough not to need polling.
    Short,
}

#[derive(Clone, Copy, Debug)]
pub struct Question {
    pub inst: Inst,
    pub claim: Claim,
    /// A boolean that is never false if the claim holds.
    pub node: NodeId,
    /// Whether the answer is worth a version of the code.
    pub is_worth_asking: bool,
}

/// The claims that hold.
#[derive(Clone, Debug, Default)]
pub struct Answers(SecondaryMap<Inst, u8>);

impl Answers {
    pub fn holds(&self, inst: Inst, claim: Claim) -> bool {
        self.0[inst] & (1 << claim as u8) != 0
    }
}

impl<'a> FromIterator<&'a Question> for Answers {
    fn from_iter<I: IntoIterator<Item = &'a Question>>(questions: I) -> Self {
        let mut answers = Self::default();
        questions.into_iter().for_each(|question| answers.0[question.inst] |= 1 << question.claim as u8);
        answers
    }
}

#[derive(Default)]
pub struct Tape {
    pub questions: Vec<Question>,
    pub(super) nodes: PrimaryMap<NodeId, Node>,
    /// Each integer or boolean value, where it is defined.
    pub(super) values: SecondaryMap<Value, PackedOption<NodeId>>,
    /// The first operands of each instruction, where it uses them: branches may have narrowed them.
    pub(super) operands: SecondaryMap<Inst, [PackedOption<NodeId>; 3]>,
    /// What each carried value becomes on the next trip.
    pub(super) next: SecondaryMap<NodeId, PackedOption<NodeId>>,
    /// A bound on the trips of each `For`.
    pub(super) trips: SecondaryMap<Inst, PackedOption<NodeId>>,
}

impl Tape {
    pub fn new(function: &Function) -> Self {
        super::record::record(function)
    }

    pub fn value(&self, value: Value) -> Option<NodeId> {
        self.values[value].expand()
    }

    pub fn operand(&self, inst: Inst, position: usize) -> Option<NodeId> {
        self.operands[inst][position].expand()
    }

    pub fn trips(&self, inst: Inst) -> Option<NodeId> {
        self.trips[inst].expand()
    }

    /// `roots` and the nodes that they need, in the order to run them.
    pub fn slice(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let (mut needed, mut pending) = (EntitySet::new(), Vec::from_iter(roots));
        while let Some(node) = pending.pop() {
            if needed.insert(node) {
                pending.extend(
                    self.nodes[node].operands().into_iter().flatten().chain(self.next[node].expand()),
                );
            }
        }
        needed.iter().collect()
    }

    /// What the nodes of a slice read from the launch.
    pub fn inputs(&self, slice: &[NodeId]) -> impl Iterator<Item = Ambient> {
        slice.iter().filter_map(|&node| match self.nodes[node] {
            Node::Input(ambient, _) => Some(ambient),
            _ => None,
        })
    }

    /// Runs the whole tape.
    pub fn ranges(&self, inputs: impl Fn(Ambient, Scalar) -> Interval) -> Ranges {
        self.run(&Vec::from_iter(self.nodes.keys()), inputs)
    }

    /// Runs a slice, again and again until every guess about a loop has proved itself.
    pub fn run(&self, slice: &[NodeId], inputs: impl Fn(Ambient, Scalar) -> Interval) -> Ranges {
        let mut ranges = Ranges(vec![Interval::EMPTY; self.nodes.len()]);
        slice.iter().for_each(|&id| ranges.0[id.index()] = self.evaluate(id, &inputs, &ranges));
        let carried: Vec<_> = slice.iter().filter_map(|&id| Some((id, self.next[id].expand()?))).collect();
        for round in 0.. {
            let mut changed = EntitySet::new();
            for &(id, next) in &carried {
                // A loop that is never entered has nothing to prove.
                let (Node::Carried { guess, limit, .. }, false) = (self.nodes[id], ranges.of(id).is_empty())
                else {
                    continue;
                };
                let (range, limit) = (ranges.of(id), ranges.of(limit));
                let needed = ranges.of(next).given(Compare::Eq, limit);
                let widened = match round {
                    ..EXACT_ROUNDS => range.union(ranges.of(guess)).union(needed),
                    EXACT_ROUNDS..GUESSING_ROUNDS => range.widened(needed),
                    _ => limit,
                };
                if !needed.is_within(range) || (round == GUESSING_ROUNDS && range != limit) {
                    ranges.0[id.index()] = widened.given(Compare::Eq, limit);
                    changed.insert(id);
                }
            }
            let Some(first) = changed.iter().next() else { break };
            for &id in &slice[slice.partition_point(|&id| id < first)..] {
                let Some(operands) = self.nodes[id].operands() else { continue };
                if changed.contains(id) || operands.iter().any(|&operand| changed.contains(operand)) {
                    let range = self.evaluate(id, &inputs, &ranges);
                    if std::mem::replace(&mut ranges.0[id.index()], range) != range {
                        changed.insert(id);
                    }
                }
            }
        }
        ranges
    }

    #[inline(always)]
    fn evaluate(
        &self,
        id: NodeId,
        inputs: &impl Fn(Ambient, Scalar) -> Interval,
        ranges: &Ranges,
    ) -> Interval {
        let at = |node| ranges.of(node);
        match self.nodes[id] {
            Node::Fixed(interval) => interval,
            Node::Input(ambient, scalar) => inputs(ambient, scalar),
            Node::Union(x, y) => at(x).union(at(y)),
            node if node.operands().is_some_and(|all| all.iter().any(|&operand| at(operand).is_empty())) => {
                Interval::EMPTY
            }
            Node::Unary(op, scalar, x) => at(x).unary(op, scalar),
            Node::Binary(op, scalar, x, y) => at(x).binary(op, at(y), scalar),
            Node::Compare(op, x, y) => at(x).compare(op, at(y)),
            Node::Cast(scalar, x) => at(x).cast(scalar),
            Node::Select(condition, x, y) => match at(condition).as_point() {
                Some(0) => at(y),
                Some(_) => at(x),
                None => at(x).union(at(y)),
            },
            Node::Given(op, x, y) => at(x).given(op, at(y)),
            Node::Index { index, extent, checked } => at(index).as_index(at(extent), checked),
            Node::Counting { start, stop, step } => at(start).counting(at(stop), at(step)),
            Node::Trips { start, stop, step } => at(start).trips(at(stop), at(step)),
            Node::Accumulating { start, step } => at(start).accumulating(at(step)),
            Node::Carried { start, limit, .. } => at(id).union(at(start)).given(Compare::Eq, at(limit)),
        }
    }
}

/// The interval of each node that has been run.
pub struct Ranges(Vec<Interval>);

impl Ranges {
    #[inline]
    pub fn of(&self, node: NodeId) -> Interval {
        self.0[node.index()]
    }

    pub fn proves(&self, question: &Question) -> bool {
        self.of(question.node).is_within(Interval::point(1))
    }
}
