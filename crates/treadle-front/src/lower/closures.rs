//! Inner functions. One sees its definer's variables as they are when it is called, so there it only names
//! them. Their values are lent for the length of a call, and given for good when the definer returns.

use std::rc::Rc;

use ruff_text_size::TextSize;

use super::binding::Arguments;
use super::{Flow, Lowering, typing, unsupported};
use crate::compiler::Callable;
use crate::limits::descend;
use crate::syntax::Definition;
use crate::value::{FunctionId, Group, Static, Ty, Value};

impl Lowering<'_, '_> {
    /// The value of the `def` or `lambda` that starts here.
    pub(super) fn inner_function(&mut self, start: TextSize) -> Flow {
        let (FunctionId::User(outermost) | FunctionId::Inner(outermost, _)) = self.function.id else {
            return Err(unsupported("an inner function in the library"));
        };
        let id = FunctionId::Inner(outermost, start.into());
        if !self.compiler.callables.contains_key(&id) {
            let Callable { source, promotion, .. } = *self.function;
            let mut definition = Definition::find(&self.compiler.module.sources[source], start.into())?;
            definition.close_over(|name| self.slot(name).is_some());
            self.compiler
                .callables
                .insert(id, Rc::new(Callable::new(id, definition.into(), source, promotion)));
        }
        let definition = self.compiler.callable(id)?.definition.clone();
        let defaults = definition.parameters.iter().map(|parameter| {
            parameter.default().map_or(Ok(Value::UNBOUND), |default| self.nullable(default))
        });
        let mut items = defaults.collect::<Flow<Vec<_>>>()?;
        let slots = definition.free.iter().filter_map(|name| self.slot(name));
        items.extend(slots.map(|slot| Static::Variable(slot).into()));
        self.group(Group::Closure(id), items)
    }

    pub(super) fn call_closure(
        &mut self,
        function: FunctionId,
        closure: &Value,
        arguments: &Arguments,
    ) -> Flow {
        let callable = self.compiler.callable(function)?;
        let given = arguments.bind(&callable.definition).map_err(typing)?;
        let mut values = closure.items();
        for (value, given) in values.iter_mut().zip(given).filter(|(_, given)| given.ty != Ty::Unbound) {
            *value = given;
        }
        if callable.definition.rebound.is_empty() {
            self.call_bound(&callable, values)
        } else {
            self.call_rebinding(&callable, values)
        }
    }

    /// Calls an inner function that assigns `nonlocal` variables, and takes their new values.
    fn call_rebinding(&mut self, callable: &Callable, values: Vec<Value>) -> Flow {
        let (definition, depth) = (&callable.definition, self.compiler.active.len());
        let lent = values.iter().map(|value| self.lend(value.clone())).collect::<Flow<Vec<_>>>()?;
        for name in &definition.rebound {
            let own = &self.function.definition;
            // Any other copy of the variable would be left with its old value.
            let is_only_copy = |slot| {
                lent.iter()
                    .filter(|it| {
                        holds(
                            &it.ty,
                            &|ty| matches!(ty, Ty::Group(group, _) if *group == Group::Lent { depth, slot }),
                        )
                    })
                    .count()
                    == 1
            };
            let is_direct = definition.locals.get(name).is_none_or(
                |&slot| matches!(values[slot].ty, Ty::Static(Static::Variable(slot)) if is_only_copy(slot)),
            );
            if !is_direct || (own.free.contains(name) && !own.rebound.contains(name)) {
                return Err(unsupported(format!(
                    "assignment to the `nonlocal` variable `{name}` through another function"
                )));
            }
        }
        let mut results = self.call_bound(callable, lent)?.items();
        for (name, value) in definition.rebound.iter().zip(results.split_off(1)) {
            self.write(name, value)?;
        }
        Ok(results.remove(0))
    }

    /// Makes the `nonlocal` variables that this function assigns its own, for as long as it runs.
    pub(super) fn take_rebound(&mut self) {
        for slot in self.slots(&self.function.definition.rebound.iter().collect::<Vec<_>>()) {
            if let Ty::Group(Group::Lent { .. }, _) = self.variables[slot].ty {
                self.variables[slot] = self.variables[slot].items().swap_remove(0);
            }
        }
    }

    /// `result`, in a tuple with the values of those variables if there are any.
    pub(super) fn with_rebound(&mut self, result: Value) -> Flow {
        let names = self.function.definition.rebound.clone();
        if names.is_empty() {
            return Ok(result);
        }
        let values = names.iter().map(|name| self.read(name)).collect::<Flow<_>>()?;
        self.group(Group::Tuple, [vec![result], values].concat())
    }

    /// `value` as an argument.
    pub(super) fn lend(&mut self, value: Value) -> Flow {
        self.fill_variables(value, Some(self.compiler.active.len()), &mut Vec::new())
    }

    /// `value` as this function's result.
    pub(super) fn give_away(&mut self, value: Value) -> Flow {
        self.fill_variables(value, None, &mut Vec::new())
    }

    /// `around` has the variables whose values `value` is a part of.
    fn fill_variables(&mut self, value: Value, lender: Option<usize>, around: &mut Vec<usize>) -> Flow {
        if !holds(&value.ty, &|ty| matches!(ty, Ty::Static(Static::Variable(_)))) {
            return Ok(value);
        }
        let Ty::Static(Static::Variable(slot)) = value.ty else {
            return self.map_items(value, |this, item| this.fill_variables(item, lender, around));
        };
        if around.contains(&slot) {
            return Err(unsupported("recursion (an inner function refers to itself)"));
        }
        around.push(slot);
        let content = self.take(slot);
        let content = descend(|| self.fill_variables(content, lender, around))?;
        around.pop();
        match (lender, &content.ty) {
            (None, _) | (_, Ty::Group(Group::Lent { .. }, _)) => Ok(content),
            (Some(depth), _) => self.group(Group::Lent { depth, slot }, vec![content]),
        }
    }

    /// `value` as the result of a call: what this function lent follows its variables again.
    pub(super) fn reclaim(&mut self, value: Value) -> Flow {
        let here = self.compiler.active.len();
        let own_slot = |ty: &Ty| match *ty {
            Ty::Group(Group::Lent { depth, slot }, _) if depth == here => Some(slot),
            _ => None,
        };
        match own_slot(&value.ty) {
            Some(slot) => Ok(Static::Variable(slot).into()),
            None if holds(&value.ty, &|ty| own_slot(ty).is_some()) => self.map_items(value, Self::reclaim),
            None => Ok(value),
        }
    }

    /// `value` with a change to each of the values that it is made of.
    pub(super) fn map_items(
        &mut self,
        value: Value,
        mut change: impl FnMut(&mut Self, Value) -> Flow,
    ) -> Flow {
        if let Some((flag, content)) = value.flagged() {
            let Value { ty, mut parts } = change(self, content)?;
            parts.insert(0, flag);
            let wrap = if let Ty::Optional(_) = value.ty { Ty::Optional } else { Ty::MaybeBound };
            return Ok(Value { ty: wrap(ty.into()), parts });
        }
        let Ty::Group(group, _) = &value.ty else { return Ok(value) };
        let items = value.items().into_iter().map(|item| change(self, item)).collect::<Flow<_>>()?;
        self.group(group.clone(), items)
    }
}

/// Whether `ty` is such a type or has one in it.
pub(super) fn holds(ty: &Ty, is_wanted: &dyn Fn(&Ty) -> bool) -> bool {
    is_wanted(ty)
        || match ty {
            Ty::Group(_, items) => items.iter().any(|item| holds(item, is_wanted)),
            Ty::Optional(ty) | Ty::MaybeBound(ty) => holds(ty, is_wanted),
            _ => false,
        }
}
