//! What the algorithms' library needs to call the functions in its terms.

use std::rc::Rc;

use super::binding::Arguments;
use super::overloads::cannot_take;
use super::{Flow, Lowering, Stop, typing};
use crate::compiler::Callable;
use crate::library::{self, Member};
use crate::syntax::Definition;
use crate::value::{FunctionId, Group, Static, Ty, Value};

impl Lowering<'_, '_> {
    /// Calls the function of the library that has this path, such as `algorithms.terms.at`.
    pub(super) fn call_by_path(&mut self, path: &str, arguments: &Arguments) -> Flow {
        let Some(Member::Function(function)) = library::by_path(path)? else {
            return Err(typing(format!("the library has no function `{path}`")));
        };
        match self.call_function(FunctionId::Library(function), arguments) {
            Err(Stop::Declined) => Err(cannot_take(path, arguments)),
            result => result,
        }
    }

    /// The intrinsic `name`, if it is `invoke` or `close`.
    pub(super) fn term_intrinsic(&mut self, name: &str, arguments: &[Value]) -> Option<Flow> {
        match (name, arguments) {
            ("invoke", [function, rest @ ..]) => {
                let arguments = Arguments::from(rest.to_vec());
                Some(match (self.call_value(function, arguments.clone()), &function.ty) {
                    (Err(Stop::Declined), Ty::Static(Static::Named { name, .. })) => {
                        Err(cannot_take(name, &arguments))
                    }
                    (result, _) => result,
                })
            }
            ("close", [function, names, values]) => Some(self.close(function, names, values)),
            _ => None,
        }
    }

    /// Makes an inner function of a user's, which takes the variables and defaults of `names` from `values`.
    fn close(&mut self, function: &Value, names: &Value, values: &Value) -> Flow {
        let (
            &Ty::Static(Static::Function(outer @ FunctionId::User(handle))),
            Ty::Static(Static::Named { name, .. }),
        ) = (&function.ty, &names.ty)
        else {
            return Err(Stop::Declined);
        };
        let given: Vec<_> = name.split(' ').zip(values.items()).collect();
        let find =
            |wanted: &str| given.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.clone());
        let offset = self.compiler.host.definition(handle)?.offset;
        let id = FunctionId::Inner(handle, offset);
        if !self.compiler.callables.contains_key(&id) {
            let Callable { source, promotion, .. } = *self.compiler.callable(outer)?;
            let mut definition = Definition::find(&self.compiler.module.sources[source], offset)?;
            definition.close_over(|name| find(name).is_some());
            let mut callable = Callable::new(id, definition.into(), source, promotion);
            callable.options.is_parallel = Some(false);
            self.compiler.callables.insert(id, Rc::new(callable));
        }
        let definition = self.compiler.callable(id)?.definition.clone();
        let slots =
            definition.parameters.iter().map(|parameter| &parameter.name().id).chain(&definition.free);
        self.group(Group::Closure(id), slots.map(|name| find(name).unwrap_or(Value::UNBOUND)).collect())
    }
}
