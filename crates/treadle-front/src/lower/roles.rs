//! Users' functions that are more than their source: ufuncs, and the kernels of stencils.

use std::mem::{replace, take};

use super::arrays::Array;
use super::binding::Arguments;
use super::overloads::cannot_take;
use super::{Flow, Lowering, Stop, typing};
use crate::Role;
use crate::compiler::Callable;
use crate::value::{FunctionId, Group, Static, Value};

impl Lowering<'_, '_> {
    /// Calls `callable` as its role says, unless that is to run its source on these arguments.
    pub(super) fn call_in_role(&mut self, callable: &Callable, arguments: &Arguments) -> Option<Flow> {
        match callable.role {
            Role::Generic(selector) => Some(match self.select_overload(selector, arguments) {
                Ok(Some(chosen)) => self.call_function(FunctionId::User(chosen), arguments),
                Ok(None) => Err(cannot_take(&callable.definition.name, arguments)),
                Err(error) => Err(error.into()),
            }),
            Role::Elementwise
                if arguments.values().any(|value| value.ty.array_like().is_some() || value.is_none()) =>
            {
                Some(self.call_on_elements(callable, arguments))
            }
            Role::Plain | Role::Elementwise => None,
        }
    }

    /// The selector has seen that any argument after the operands is the output.
    fn call_on_elements(&mut self, callable: &Callable, arguments: &Arguments) -> Flow {
        let mut operands: Vec<_> = arguments.values().cloned().collect();
        let out = operands.split_off(operands.len().min(callable.definition.parameters.len())).pop();
        let result = self.elementwise(Static::Function(callable.id).into(), operands)?;
        let Some(out) = out.filter(|out| !out.is_none()) else { return Ok(result) };
        let out = self.force(out)?;
        self.fill(Array::writable(&out)?, &result)?;
        Ok(out)
    }

    /// The intrinsic `name`, if it is one of those that find how far a stencil reaches.
    pub(super) fn stencil_intrinsic(&mut self, name: &str, arguments: &[Value]) -> Option<Flow> {
        match (name, arguments) {
            ("reach", [function, origin, operands @ ..]) => {
                Some(self.reach(function, origin.parts.len(), operands))
            }
            ("note_offsets", [offsets]) => Some(self.note_offsets(offsets).map(|()| Value::NONE)),
            _ => None,
        }
    }

    fn reach(&mut self, function: &Value, rank: usize, operands: &[Value]) -> Flow {
        // Code that has been compiled would not note its offsets again.
        let instances = take(&mut self.compiler.instances);
        let outer = self.compiler.reach.replace(vec![(0, 0); rank]);
        let tried = self.trial(|this| this.call_value(function, operands.to_vec().into()));
        let reach = replace(&mut self.compiler.reach, outer).ok_or(Stop::Declined)?;
        self.compiler.instances = instances;
        let pair = |(least, greatest)| Value::int_tuple([self.ir.int(least), self.ir.int(greatest)]);
        tried.map(|_| Value::group(Group::Tuple, reach.into_iter().map(pair)))
    }

    fn note_offsets(&mut self, offsets: &Value) -> Flow<()> {
        let Some(reach) = &mut self.compiler.reach else { return Ok(()) };
        for ((least, greatest), offset) in reach.iter_mut().zip(offsets.items()) {
            let offset = offset.as_real().and_then(|part| self.ir.as_int(part)).ok_or_else(|| {
                typing("this index of a stencil is not a constant, so the `neighborhood` option is required")
            })?;
            (*least, *greatest) = (offset.min(*least), offset.max(*greatest));
        }
        Ok(())
    }
}
