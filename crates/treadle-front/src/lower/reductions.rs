//! Finding the reductions of a parallel loop.

use ruff_python_ast::name::Name;
use ruff_python_ast::{Expr, Operator};
use treadle_ir::Scalar;

use super::closures::holds;
use super::{Flow, Lowering};
use crate::lessons::Site;
use crate::updates::{Mentions, Reach, Step, Survey, Update};
use crate::value::{Static, Ty, Value};

/// The functions that can reduce, each with the value that changes nothing. Those with none may take a value
/// twice, so their partial results start from the variable itself.
const COMBINERS: [Combiner; 11] = [
    ("operator.add", Some(-0.0)),
    ("operator.mul", Some(1.0)),
    ("operator.xor", Some(0.0)),
    ("operator.and_", None),
    ("operator.or_", None),
    ("builtins.min", None),
    ("builtins.max", None),
    ("numpy.minimum", None),
    ("numpy.maximum", None),
    ("numpy.fmin", None),
    ("numpy.fmax", None),
];

type Combiner = (&'static str, Option<f64>);

pub(super) struct Reduction<'a> {
    pub name: &'a Name,
    pub slot: usize,
    pub combiner: Combiner,
    /// For each axis of an array: the one index that is updated, or None.
    pub fixed: Option<Vec<Value>>,
    /// Whether data chooses the elements that are updated.
    pub is_scattered: bool,
    /// The other variables that the loop uses.
    pub others: Vec<usize>,
}

impl Lowering<'_, '_> {
    pub(super) fn reductions<'a>(
        &mut self,
        site: Site,
        survey: &Survey<'a>,
        assigned: &[&Name],
    ) -> Flow<Vec<Reduction<'a>>> {
        let mut names: Vec<&Name> = survey.updates.iter().map(|update| update.name).collect();
        names.sort_unstable();
        names.dedup();
        let mut reductions = Vec::new();
        for name in names {
            let updates: Vec<&Update> = survey.updates.iter().filter(|update| update.name == name).collect();
            let reach = updates.iter().map(|update| survey.reach(&update.path)).min();
            if reach == Some(Reach::Own) {
                continue;
            }
            let is_scattered = reach == Some(Reach::Scattered);
            match self.reduction(survey, &updates, assigned)? {
                Some(reduction) => reductions.push(Reduction { is_scattered, ..reduction }),
                None if assigned.contains(&name) => {}
                // Its elements are then each iteration's own, or the program has a race.
                None if is_scattered && (survey.used.contains(name) || self.can_copy(name, &updates)) => {}
                None if is_scattered => {
                    let reason = format!("data chooses what it updates in `{name}`, which is no local array");
                    return Err(self.make_serial(site, reason));
                }
                None => {
                    let reason =
                        format!("its iterations update the same items of `{name}`, not as a reduction");
                    return Err(self.make_serial(site, reason));
                }
            }
        }
        Ok(reductions)
    }

    /// The reduction that all the `updates` of one name make, if they make one.
    fn reduction<'a>(
        &mut self,
        survey: &Survey,
        updates: &[&Update<'a>],
        assigned: &[&Name],
    ) -> Flow<Option<Reduction<'a>>> {
        let name = updates[0].name;
        let Some(slot) = self.slot(name).filter(|_| !survey.used.contains(name)) else { return Ok(None) };
        let (fixed, may_divide) = match self.variables[slot].ty {
            Ty::Number(_) | Ty::Literal(_) if !self.is_closed_over(slot) => (None, true),
            Ty::Array(array) if self.can_copy(name, updates) => {
                let Some(number) = array.element.number().filter(|_| array.writable) else { return Ok(None) };
                // Chosen elements are often each iteration's own, and must then be rounded as in a serial loop.
                let may_divide = number.part().is_float()
                    && updates.iter().all(|it| survey.reach(&it.path) == Reach::Common);
                (Some(self.fixed_indices(updates, array.rank.into(), assigned)?), may_divide)
            }
            _ => return Ok(None),
        };
        let mut combiners = Vec::new();
        for &step in updates.iter().flat_map(|update| &update.steps) {
            combiners.push(self.combiner(step, may_divide)?);
        }
        combiners.dedup();
        Ok(if let [Some(combiner)] = combiners[..] {
            let others = self.other_variables(survey, name);
            Some(Reduction { name, slot, combiner, fixed, is_scattered: false, others })
        } else {
            None
        })
    }

    /// Whether each work-item can be given an array of its own as `name`, for these updates.
    fn can_copy(&self, name: &Name, updates: &[&Update]) -> bool {
        let changes_elements =
            |it: &&Update| (it.is_augmented || !it.path.is_empty()) && !it.path.contains(&None);
        let has_numbers =
            |slot: usize| matches!(self.variables[slot].ty, Ty::Array(it) if it.element.number().is_some());
        self.slot(name).is_some_and(|slot| has_numbers(slot) && !self.is_closed_over(slot))
            && updates.iter().all(changes_elements)
    }

    fn is_closed_over(&self, slot: usize) -> bool {
        let is_variable = |ty: &Ty| *ty == Ty::Static(Static::Variable(slot));
        self.variables.iter().any(|value| holds(&value.ty, &is_variable))
    }

    fn other_variables(&self, survey: &Survey, own: &Name) -> Vec<usize> {
        let names = survey.used.iter().copied().chain(survey.updates.iter().map(|update| update.name));
        let mut slots: Vec<usize> =
            names.filter(|&name| name != own).filter_map(|name| self.slot(name)).collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// Called for each `base[...] = value`. A sum of fractions that is cut at each step depends on its order.
    pub(super) fn check_reduced_store(&self, base: &Expr, array: &Value, value: &Value) -> Flow<()> {
        let is_integral = |value: &Value| value.element().is_some_and(|it| Ty::Number(it).is_integral());
        let names =
            if is_integral(array) && !is_integral(value) { Mentions::of(base).names } else { Vec::new() };
        match self.reduced_names.iter().find(|(name, _)| names.first() == Some(&name)) {
            Some((name, site)) => {
                Err(self.make_serial(*site, format!("it stores fractions in the integers of `{name}`")))
            }
            None => Ok(()),
        }
    }

    fn combiner(&mut self, step: Step, may_divide: bool) -> Flow<Option<Combiner>> {
        let name = match step {
            Step::Operator(Operator::Add | Operator::Sub) => "operator.add".into(),
            Step::Operator(Operator::Mult) => "operator.mul".into(),
            Step::Operator(Operator::Div) if may_divide => "operator.mul".into(),
            Step::Operator(Operator::BitXor) => "operator.xor".into(),
            Step::Operator(Operator::BitAnd) => "operator.and_".into(),
            Step::Operator(Operator::BitOr) => "operator.or_".into(),
            Step::Operator(_) => return Ok(None),
            Step::Call(callee) => self.global_name(callee)?.unwrap_or_default(),
        };
        Ok(COMBINERS.into_iter().find(|combiner| combiner.0 == &*name))
    }

    fn fixed_indices(&mut self, updates: &[&Update], rank: usize, assigned: &[&Name]) -> Flow<Vec<Value>> {
        let mut common: Option<Vec<Value>> = None;
        for update in updates {
            let indices = update.path.first().copied().flatten().map_or(&[][..], |index| match index {
                Expr::Tuple(tuple) => &tuple.elts,
                _ => std::slice::from_ref(index),
            });
            let mut fixed = vec![Value::NONE; rank];
            for (fixed, index) in fixed.iter_mut().zip(indices).filter(|(_, index)| !index.is_slice_expr()) {
                // What is not an integer may stand for any number of axes.
                let Some(index) = self.fixed_index(index, assigned)? else { break };
                *fixed = index;
            }
            for (fixed, earlier) in fixed.iter_mut().zip(common.into_iter().flatten()) {
                if *fixed != earlier {
                    *fixed = Value::NONE;
                }
            }
            common = Some(fixed);
        }
        Ok(common.unwrap_or_default())
    }

    /// The value of an integer literal, or of an integer variable that the loop leaves alone.
    fn fixed_index(&mut self, index: &Expr, assigned: &[&Name]) -> Flow<Option<Value>> {
        let value = match index {
            Expr::Name(name) if !assigned.contains(&&name.id) => {
                self.slot(&name.id).map(|slot| self.variables[slot].clone())
            }
            _ if Mentions::of(index).names.is_empty() => self.integer_literal(index).transpose()?,
            _ => None,
        };
        Ok(value.filter(|value| value.ty.scalar().is_some_and(Scalar::is_int)))
    }
}
