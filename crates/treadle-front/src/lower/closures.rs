//! Inner functions. One sees its definer's variables as they are when it is called, so it takes their
//! values only as it leaves the definer, which cannot run again before the function is back.

use std::rc::Rc;

use ruff_text_size::TextSize;

use super::binding::Arguments;
use super::{Flow, Lowering, typing, unsupported};
use crate::compiler::Callable;
use crate::syntax::Definition;
use crate::value::{FunctionId, Group, Ty, Value};

impl Lowering<'_, '_> {
    /// The value of the `def` or `lambda` that starts here.
    pub(super) fn inner_function(&mut self, start: TextSize) -> Flow {
        let (FunctionId::User(outermost) | FunctionId::Inner(outermost, _)) = self.function.id else {
            return Err(unsupported("an inner function in the library"));
        };
        let id = FunctionId::Inner(outermost, start.into());
        if !self.compiler.callables.contains_key(&id) {
            let Callable { id: definer, source, promotion, .. } = *self.function;
            let mut definition = Definition::find(&self.compiler.module.sources[source], start.into())?;
            definition.close_over(|name| self.slot(name).is_some());
            let callable = Callable {
                definer: Some(definer),
                ..Callable::new(id, definition.into(), source, promotion)
            };
            self.compiler.callables.insert(id, Rc::new(callable));
        }
        let callable = self.compiler.callable(id)?;
        let defaults = (callable.definition.parameters.iter()).map(|parameter| {
            parameter.default().map_or(Ok(Value::UNBOUND), |default| self.nullable(default))
        });
        let defaults = defaults.collect::<Flow<_>>()?;
        self.group(Group::Inner(id), defaults)
    }

    pub(super) fn call_closure(
        &mut self,
        function: FunctionId,
        closure: Value,
        arguments: &Arguments,
    ) -> Flow {
        let callable = self.compiler.callable(function)?;
        let given = arguments.bind(&callable.definition).map_err(typing)?;
        let mut values = self.closed(closure)?.items();
        for (value, given) in values.iter_mut().zip(given).filter(|(_, given)| given.ty != Ty::Unbound) {
            *value = given;
        }
        self.call_bound(&callable, values)
    }

    /// `value` as it leaves this function, with the variables that the inner functions in it close over.
    pub(super) fn closed(&mut self, value: Value) -> Flow {
        self.close(value, &mut Vec::new())
    }

    fn close(&mut self, value: Value, closing: &mut Vec<FunctionId>) -> Flow {
        if !holds(&value.ty, |group| matches!(group, Group::Inner(_))) {
            return Ok(value);
        }
        let Ty::Group(Group::Inner(function), _) = value.ty else {
            return self.map_items(value, |this, item| this.close(item, closing));
        };
        let definition = self.compiler.callable(function)?.definition.clone();
        if closing.contains(&function) {
            return Err(unsupported(format!("recursion (`{}` refers to itself)", definition.name)));
        }
        let slots: Vec<_> = definition.free.iter().filter_map(|name| self.slot(name)).collect();
        let items = value.items().into_iter().chain(slots.into_iter().map(|slot| self.take(slot))).collect();
        closing.push(function);
        let closure = self
            .map_items(self.group(Group::Closure(function), items)?, |this, item| this.close(item, closing));
        closing.pop();
        closure
    }

    /// `value` as it comes back: this function's own inner functions follow its variables again.
    pub(super) fn reopened(&mut self, mut value: Value) -> Flow {
        if !holds(&value.ty, |group| matches!(group, Group::Closure(_))) {
            return Ok(value);
        }
        if let Ty::Group(Group::Closure(function), _) = value.ty
            && let callable = self.compiler.callable(function)?
            && callable.definer == Some(self.function.id)
        {
            let defaults = value.items().into_iter().take(callable.definition.parameters.len());
            value = Value::group(Group::Inner(function), defaults);
        }
        self.map_items(value, Self::reopened)
    }

    /// `value` with a change to each of the values that it is made of.
    fn map_items(&mut self, value: Value, mut change: impl FnMut(&mut Self, Value) -> Flow) -> Flow {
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

/// Whether `ty` is such a group or has one in it.
fn holds(ty: &Ty, is_wanted: fn(&Group) -> bool) -> bool {
    match ty {
        Ty::Group(group, items) => is_wanted(group) || items.iter().any(|item| holds(item, is_wanted)),
        Ty::Optional(ty) | Ty::MaybeBound(ty) => holds(ty, is_wanted),
        _ => false,
    }
}
