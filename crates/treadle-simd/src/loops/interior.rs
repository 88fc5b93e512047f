//! Clamps, wraps and tests that only matter at the two ends of a loop. Gangs run the trips between those, and
//! take the outcome for granted.

use treadle_ir::{Binary, Compare, Def, Inst, Op, Scalar, Value};

use super::linear::{Linear, Polynomial};
use super::trip::Trip;

/// A bound is at an end of the loop if it is within this of zero, or of the loop's stop.
const BORDER: u64 = 16;

/// What an instruction gives between the borders.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Operand(Value),
    Truth(bool),
}

/// Between the borders, a value that rises with the trips is on one side of a bound, or at it.
#[derive(PartialEq, Eq)]
pub(super) struct Margin {
    pub(super) rising: Linear,
    pub(super) bound: Polynomial,
    pub(super) is_lower: bool,
}

impl Margin {
    fn natural(rising: Linear) -> Self {
        Self { rising, bound: Polynomial::default(), is_lower: true }
    }
}

impl Trip<'_> {
    /// Takes the outcome of an instruction for granted, if it changes only near the ends of the loop.
    pub(super) fn assume_interior(&mut self, inst: Inst) {
        let Some((outcome, margins)) = self.outcome(inst) else { return };
        self.outcomes[inst] = Some(outcome);
        self.add_margins(margins);
    }

    /// Leaves out the trips on which an index would count from the end. Says whether it could.
    pub(super) fn assume_natural(&mut self, index: Value) -> bool {
        self.rising(index).map(|rising| self.add_margins(vec![Margin::natural(rising)])).is_some()
    }

    /// Leaves out the trips on which an `Index` would not give its operand. Says whether it could.
    pub(super) fn assume_within(&mut self, inst: Inst) -> bool {
        let [index, extent] = [0, 1].map(|position| self.linear(self.function[inst].args[position]));
        let Some((mut rising, extent)) = index.filter(|form| self.is_exact(form)).zip(extent) else {
            return false;
        };
        let mut bounds = [Polynomial::default(), extent.base.minus(&Polynomial::constant(1))];
        match rising.step.as_constant() {
            Some(0) => return false,
            Some(1..=0xffff) => {}
            Some(-0xffff..=-1) => {
                let parts =
                    [&mut rising.base, &mut rising.step].into_iter().chain(rising.spreads.values_mut());
                parts.chain(&mut bounds).for_each(|part| *part = Polynomial::default().minus(part));
                bounds.reverse();
            }
            _ => return false,
        }
        let margin = |(bound, is_lower)| Margin { rising: rising.clone(), bound, is_lower };
        self.add_margins(bounds.into_iter().zip([true, false]).map(margin).collect());
        self.outcomes[inst] = Some(Outcome::Operand(self.function[inst].args[0]));
        true
    }

    pub(super) fn is_assumed_true(&self, condition: Value) -> bool {
        matches!(self.function.def(condition), Def::Result(inst) if matches!(self.outcomes[inst], Some(Outcome::Truth(true))))
    }

    fn add_margins(&mut self, mut margins: Vec<Margin>) {
        margins.retain(|margin| !self.margins.contains(margin));
        self.margins.extend(margins);
    }

    fn rising(&self, value: Value) -> Option<Linear> {
        let is_rising =
            |form: &Linear| self.is_exact(form) && matches!(form.step.as_constant(), Some(1..=16));
        (self.step > 0 && self.function.scalar(value) == Scalar::I64)
            .then(|| self.linear(value))?
            .filter(is_rising)
    }

    fn outcome(&self, inst: Inst) -> Option<(Outcome, Vec<Margin>)> {
        let data = &self.function[inst];
        let (Op::Binary(Binary::Min | Binary::Max | Binary::Mod) | Op::Compare(_), &[x, y]) =
            (data.op, &data.args[..])
        else {
            return None;
        };
        if let (Op::Compare(op), Some((Op::Cast, &[signed]))) = (data.op, self.function.producer(x))
            && self.function.scalar(x) == Scalar::U64
        {
            let (rising, bound) = (self.rising(signed)?, self.function.as_int(y)?);
            // The test that an unsigned index fits a signed one.
            if op == Compare::Le && bound == i64::MAX.into() {
                return Some((Outcome::Truth(true), vec![Margin::natural(rising)]));
            }
            let is_small = bound <= BORDER.into();
            let margin = || Margin { rising, bound: Polynomial::constant(bound as i64 + 1), is_lower: true };
            return is_small.then(|| (Outcome::Truth(op.holds(1, 0)), vec![margin()]));
        }
        let is_swapped = self.is_invariant(x);
        let (moving, fixed) = if is_swapped { (y, x) } else { (x, y) };
        let (rising, bound) =
            (self.rising(moving)?, self.is_invariant(fixed).then(|| self.linear(fixed))??.base);
        let is_small = |distance: &Polynomial| {
            distance.as_constant().is_some_and(|number| number.unsigned_abs() <= BORDER)
        };
        let stop = self.linear(self.function[self.inst].args[1])?.base;
        let is_lower = match (is_small(&bound), is_small(&bound.clone().minus(&stop))) {
            (false, false) | (true, true) => return None,
            (is_lower, _) => is_lower,
        };
        // `gap` is how far from the bound it must stay.
        let margin = |gap: i64| {
            let bound = bound.clone().plus(Polynomial::constant(if is_lower { gap } else { -gap }).0);
            Margin { rising: rising.clone(), bound, is_lower }
        };
        Some(match (data.op, is_lower) {
            (Op::Binary(Binary::Max), true) | (Op::Binary(Binary::Min), false) => {
                (Outcome::Operand(moving), vec![margin(0)])
            }
            (Op::Binary(Binary::Mod), false) if !is_swapped => {
                (Outcome::Operand(moving), vec![Margin::natural(rising.clone()), margin(1)])
            }
            (Op::Compare(op), _) => {
                let op: Compare = if is_swapped { op.swapped() } else { op };
                let truth = if is_lower { op.holds(1, 0) } else { op.holds(0, 1) };
                (Outcome::Truth(truth), vec![margin((op.holds(0, 0) != truth).into())])
            }
            _ => return None,
        })
    }
}
