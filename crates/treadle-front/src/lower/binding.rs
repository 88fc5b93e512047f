//! Matching a call's arguments to a function's parameters and signatures.

use std::sync::Arc;

use ruff_python_ast::{AnyParameterRef, Expr};

use super::{Flow, Lowering, counted, typing, unsupported};
use crate::containers::are_alike;
use crate::syntax::Definition;
use crate::value::{Group, Static, Ty, Value};
use crate::{Signature, Type};

#[derive(Clone, Default)]
pub(super) struct Arguments {
    pub positional: Vec<Value>,
    pub keywords: Vec<(Arc<str>, Value)>,
}

impl From<Vec<Value>> for Arguments {
    fn from(positional: Vec<Value>) -> Self {
        Self { positional, keywords: Vec::new() }
    }
}

impl Arguments {
    /// One value for each parameter, unbound where its default applies; or else what is wrong.
    pub(super) fn bind(&self, definition: &Definition) -> Result<Vec<Value>, String> {
        let Definition { name: function, parameters, .. } = definition;
        let count = parameters.posonlyargs.len() + parameters.args.len();
        let (named, extra) = self.positional.split_at(self.positional.len().min(count));
        let mut values = named.to_vec();
        values.resize(parameters.len(), Value::UNBOUND);
        if parameters.vararg.is_some() {
            values[count] = Value::group(Group::Tuple, extra.iter().cloned());
        } else if !extra.is_empty() {
            let takes = counted(count, "positional argument", "positional arguments");
            return Err(format!("`{function}` takes {takes}, but was given {}", self.positional.len()));
        }
        for (name, value) in &self.keywords {
            let is_named = |it: AnyParameterRef| !it.is_variadic() && it.name().as_str() == &**name;
            let slot =
                parameters.iter().position(is_named).filter(|&slot| slot >= parameters.posonlyargs.len());
            let slot = slot.ok_or_else(|| format!("`{function}` has no keyword argument `{name}`"))?;
            if std::mem::replace(&mut values[slot], value.clone()).ty != Ty::Unbound {
                return Err(format!("`{function}` was given two values for `{name}`"));
            }
        }
        let is_missing = |(parameter, value): &(AnyParameterRef, &Value)| {
            value.ty == Ty::Unbound && !parameter.is_variadic() && parameter.default().is_none()
        };
        match parameters.iter().zip(&values).find(is_missing) {
            Some((parameter, _)) => {
                Err(format!("`{function}` is missing its argument `{}`", parameter.name()))
            }
            None => Ok(values),
        }
    }

    /// What is given for each of the parameters with these names; nothing if an argument fits none.
    pub(super) fn by_name(&self, names: &[impl AsRef<str>]) -> Option<Vec<Option<&Value>>> {
        let mut values: Vec<_> = (0..names.len()).map(|slot| self.positional.get(slot)).collect();
        for (name, value) in &self.keywords {
            let slot = names.iter().position(|known| known.as_ref() == &**name);
            let slot = slot.filter(|&slot| values[slot].is_none())?;
            values[slot] = Some(value);
        }
        (self.positional.len() <= names.len()).then_some(values)
    }

    /// The types, as a message lists them.
    pub(super) fn describe(&self) -> String {
        let positional = self.positional.iter().map(|value| value.ty.to_string());
        let keywords = self.keywords.iter().map(|(name, value)| format!("{name}={}", value.ty));
        positional.chain(keywords).collect::<Vec<_>>().join(", ")
    }
}

impl Lowering<'_, '_> {
    /// Makes bound `arguments` the first variables. Gives the result's type if a signature declares it.
    pub(super) fn receive(&mut self, mut arguments: Vec<Value>) -> Flow<Option<Ty>> {
        let function = self.function.clone();
        let parameters = &function.definition.parameters;
        if let Some(parameter) = &parameters.kwarg {
            return self.at(parameter.range, |_| Err(unsupported("a `**` parameter")));
        }
        for (parameter, value) in parameters.iter().zip(&mut arguments) {
            if let (Ty::Unbound, Some(default)) = (&value.ty, parameter.default()) {
                *value = self.default(parameter.name(), default)?;
            }
        }
        // A launch has already converted a kernel's arguments.
        let signature = if self.is_kernel { None } else { best_signature(&function.signatures, &arguments)? };
        for (value, ty) in arguments.iter_mut().zip(signature.iter().flat_map(|it| &it.arguments)) {
            let ty = if let Type::Opaque(_) = ty { value.ty.clone() } else { Ty::from(ty) };
            if self.is_routine {
                self.require_room(value, &ty)?;
            }
            *value = self.fit(value.clone(), &ty)?;
        }
        for (parameter, value) in
            parameters.iter().zip(&mut arguments).filter(|_| !function.locals.is_empty())
        {
            *value = self.as_declared(parameter.name(), value.clone())?;
        }
        arguments.resize(function.definition.locals.len(), Value::UNBOUND);
        self.variables = arguments.into_iter().collect();
        self.take_rebound();
        Ok(signature.and_then(|signature| signature.result.as_ref()).map(Ty::from))
    }

    fn default(&mut self, name: &str, expression: &Expr) -> Flow {
        let function = self.function.clone();
        match function.defaults.iter().flatten().find(|(parameter, _)| **parameter == *name) {
            Some((_, object)) => self.object(object),
            None => self.expression(expression),
        }
    }
}

/// The first of the signatures whose conversions lose least, if there are any signatures.
fn best_signature<'s>(signatures: &'s [Signature], arguments: &[Value]) -> Flow<Option<&'s Signature>> {
    let given: Vec<Ty> = arguments.iter().map(|value| value.ty.clone()).collect();
    let cost = |signature: &Signature| {
        total_cost(&given, &signature.arguments.iter().map(Ty::from).collect::<Vec<_>>())
    };
    let fitting = signatures.iter().filter_map(|signature| Some((cost(signature)?, signature)));
    match fitting.min_by_key(|&(cost, _)| cost) {
        None if !signatures.is_empty() => {
            let list = |signature: &Signature| {
                format!(
                    "({})",
                    signature.arguments.iter().map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
                )
            };
            let declared = signatures.iter().map(list).collect::<Vec<_>>().join(" or ");
            let given = Arguments::from(arguments.to_vec()).describe();
            Err(typing(format!("no signature takes ({given}); the function is declared for {declared}")))
        }
        best => Ok(best.map(|(_, signature)| signature)),
    }
}

fn total_cost(from: &[Ty], to: &[Ty]) -> Option<u64> {
    let costs = from.iter().zip(to).map(|(from, to)| conversion_cost(from, to));
    if from.len() == to.len() { costs.sum() } else { None }
}

fn conversion_cost(from: &Ty, to: &Ty) -> Option<u64> {
    match (from, to) {
        (Ty::Array(from), Ty::Array(to)) => from.conversion_cost(*to),
        (Ty::Group(group, from), Ty::Group(other, to)) if group == other => total_cost(from, to),
        (Ty::Container(from), Ty::Container(to)) => {
            from.join(to).filter(|joined| are_alike(&joined.item, &to.item)).map(|_| 0)
        }
        _ if from == to => Some(0),
        // An opaque type in a signature takes anything.
        (_, Ty::Static(Static::Named { .. })) => Some(0),
        (Ty::Optional(from), to) => conversion_cost(from, to.unless_none()?),
        (from, Ty::Optional(to)) => Some(1 + if *from == Ty::NONE { 0 } else { conversion_cost(from, to)? }),
        _ => from.number()?.conversion_cost(to.number()?),
    }
}
