//! A tape that has been run once, for a pass that asks about values.

use treadle_ir::{Ambient, Function, Inst, Scalar, Value};

use super::{Answers, Interval, Ranges, Tape};

/// Only integers and booleans have ranges. One is empty in code that cannot run.
pub struct ValueRanges {
    tape: Tape,
    ranges: Ranges,
}

impl ValueRanges {
    pub fn new(function: &Function, inputs: impl Fn(Ambient, Scalar) -> Interval) -> Self {
        let tape = Tape::new(function);
        Self { ranges: tape.ranges(inputs), tape }
    }

    /// That of a value that is not a constant, where it is defined.
    pub fn value(&self, value: Value) -> Option<Interval> {
        self.tape.value(value).map(|node| self.ranges.of(node))
    }

    /// That of one of an instruction's first three operands, which branches may have narrowed.
    pub fn operand(&self, inst: Inst, position: usize) -> Option<Interval> {
        self.tape.operand(inst, position).map(|node| self.ranges.of(node))
    }

    /// Bounds on the trips of a `For`.
    pub fn trips(&self, inst: Inst) -> Option<Interval> {
        self.tape.trips(inst).map(|node| self.ranges.of(node))
    }

    pub(crate) fn answers(&self) -> Answers {
        self.tape.questions.iter().filter(|question| self.ranges.proves(question)).collect()
    }
}
