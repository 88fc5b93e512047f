//! What a loop does with the values that it carries from trip to trip.

use cranelift_entity::EntitySet;
use treadle_ir::{Binary, Compare, Constant, Inst, Op, Unary, Value};
use treadle_opt::{Builder, control_args, for_each_flow};

use super::trip::Trip;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Carried {
    /// It can be computed from the number of the trip.
    Counter,
    /// Each lane can keep one of its own, to be combined at the end.
    Reduction(Fold),
    /// No trip reads it, so only the last matters.
    Last,
    InTail,
}

/// How a term joins a reduction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fold {
    Binary(Binary),
    /// The term replaces the result so far if it compares so with it.
    Replace(Compare),
}

impl Fold {
    pub(crate) fn apply(self, builder: &mut Builder, so_far: Value, term: Value) -> Value {
        match self {
            Self::Binary(op) => builder.binary(op, so_far, term),
            Self::Replace(op) => {
                let is_better = builder.compare(op, term, so_far);
                builder.select(is_better, term, so_far)
            }
        }
    }

    /// What a lane can start with, if the result is to be combined with `initial`.
    pub(crate) fn seed(self, builder: &mut Builder, initial: Value) -> Value {
        let scalar = builder.ty(initial).scalar;
        match self {
            Self::Binary(Binary::Add | Binary::Xor) => builder.constant(Constant::float(scalar, -0.0), 1),
            Self::Binary(Binary::Mul) => builder.number(scalar, 1),
            _ => initial,
        }
    }
}

impl Trip<'_> {
    /// The kind of a carried value, and the values that depend on it if it is a reduction.
    pub(super) fn classify(&self, position: usize) -> (Carried, EntitySet<Value>) {
        let carried = self.carried()[position];
        if self.counters.iter().any(|&(counter, _)| counter == carried) {
            (Carried::Counter, EntitySet::new())
        } else if self.nest.uses[carried] == 0 {
            (Carried::Last, EntitySet::new())
        } else {
            self.reduction(position).unwrap_or((Carried::InTail, EntitySet::new()))
        }
    }

    fn reduction(&self, position: usize) -> Option<(Carried, EntitySet<Value>)> {
        let function = self.function;
        let mut flows = Vec::new();
        for_each_flow(function, self.body, &self.nest.leavers, |from, to| flows.push((from, to)));
        let (mut chain, mut fold, mut links) = (EntitySet::new(), None, EntitySet::<Inst>::new());
        let mut has_grown = chain.insert(self.carried()[position]);
        while std::mem::take(&mut has_grown) {
            for action in &self.actions {
                let data = &function[action.inst];
                let operands = if data.op.regions().is_empty() {
                    &data.args[..]
                } else {
                    &data.args[..control_args(data.op)]
                };
                if operands.iter().any(|&arg| chain.contains(arg)) && links.insert(action.inst) {
                    chain.insert(*data.results.first().filter(|_| data.op.is_pure())?);
                    has_grown = true;
                }
            }
            for &(from, to) in &flows {
                has_grown |= chain.contains(from) && chain.insert(to);
            }
        }
        let mut replaced = EntitySet::new();
        for link in links.iter() {
            if let Some(found) = self.fold_of(link, &chain)? {
                (*fold.get_or_insert(found) == found).then_some(())?;
                replaced.extend(matches!(found, Fold::Replace(_)).then(|| function[link].results[0]));
            }
        }
        let is_closed = flows
            .iter()
            .all(|&(from, to)| chain.contains(from) || !chain.contains(to) || replaced.contains(to));
        let keeps_place = |other| self.next(other).all(|next| chain.contains(next) == (other == position));
        (is_closed && (0..self.carried().len()).all(keeps_place))
            .then_some((Carried::Reduction(fold?), chain))
    }

    /// What a link of the chain does with a term, if it has one. `None` if it does not belong in a reduction.
    fn fold_of(&self, link: Inst, chain: &EntitySet<Value>) -> Option<Option<Fold>> {
        use Binary::*;
        let (function, data) = (self.function, &self.function[link]);
        let is_float = function.scalar(data.results[0]).is_float();
        let may_reorder = !is_float || function[self.body].bounds.may_reorder;
        let in_chain: Vec<bool> = data.args.iter().map(|&arg| chain.contains(arg)).collect();
        Some(match (data.op, &in_chain[..]) {
            (Op::Binary(op @ (Add | Mul | Min | Max | And | Or | Xor)), [x, y]) if x != y && may_reorder => {
                Some(Fold::Binary(op))
            }
            (Op::Binary(Sub), [true, false]) | (Op::Fma, [false, false, true]) if may_reorder => {
                Some(Fold::Binary(Add))
            }
            (Op::Select, [false, true, true]) => None,
            // Its one use is judged as a link too.
            (Op::Compare(_), _) if self.nest.uses[data.results[0]] == 1 => {
                let is_condition =
                    |inst: Inst| function[inst].op == Op::Select && function[inst].args[0] == data.results[0];
                return self.actions.iter().any(|action| is_condition(action.inst)).then_some(None);
            }
            (Op::Select, [true, keeps, other]) if keeps != other => {
                let (so_far, term) =
                    if *keeps { (data.args[1], data.args[2]) } else { (data.args[2], data.args[1]) };
                let op = match function.producer(data.args[0])? {
                    (Op::Compare(op), &[x, y]) if (x, y) == (term, so_far) => op,
                    (Op::Compare(op), &[x, y]) if (y, x) == (term, so_far) => op.swapped(),
                    _ => return None,
                };
                // Which of two zeros wins depends on their order. So does all else, if a NaN can replace a number.
                let is_magnitude = matches!(function.producer(term), Some((Op::Unary(Unary::Abs), _)));
                let is_exact = may_reorder || (is_magnitude && matches!(op, Compare::Gt | Compare::Lt));
                let is_order = !matches!(op, Compare::Eq | Compare::Ne) && !(is_float && *keeps);
                (is_exact && is_order).then_some(Some(Fold::Replace(if *keeps {
                    op.negated()
                } else {
                    op
                })))?
            }
            _ => return None,
        })
    }
}
