//! Routines: functions that a host calls, which run once and have a result.

use treadle_ir::{Binary, Compare, FuncId};

use super::binding::Arguments;
use super::{Flow, Lowering, Stop, typing, unsupported};
use crate::compiler::{Compiler, Launch};
use crate::value::{Group, Ty, Value};
use crate::{Call, Diagnostic, Type};

/// Compiles a routine, and gives the type of its result.
pub(crate) fn routine_entry(compiler: &mut Compiler, call: Call) -> Result<(FuncId, Type), Diagnostic> {
    let mut lowering = Lowering::root(compiler, call.function)?;
    (lowering.is_routine, lowering.gives_every_part) = (true, true);
    let lowered = lowering.at(lowering.function.definition.range, |this| this.routine(call));
    lowered.and_then(|result| Ok((lowering.finish()?, result))).map_err(Stop::into_diagnostic)
}

/// Refuses a result that exists only inside compiled code.
pub(super) fn require_returnable(ty: &Ty) -> Flow<()> {
    match ty {
        Ty::Optional(content) => require_returnable(content),
        _ if let Some(items) = ty.tuple_items() => items.iter().try_for_each(require_returnable),
        Ty::Group(Group::Text, _) => Err(unsupported("a string that is made at run time")),
        _ if let Type::Opaque(_) = ty.public() => Err(unsupported(format!("returning {ty} to Python"))),
        _ => Ok(()),
    }
}

impl Lowering<'_, '_> {
    fn routine(&mut self, call: Call) -> Flow<Type> {
        let read = |ty| {
            let mut word = self.compiler.add_argument(ty);
            self.launch_argument(ty, &mut word)
        };
        let mut positional: Vec<Value> = call.arguments.iter().map(read).collect();
        let named = positional.split_off(positional.len() - call.keywords.len());
        let arguments =
            Arguments { positional, keywords: call.keywords.iter().cloned().zip(named).collect() };
        let bound = arguments.bind(&self.function.definition).map_err(typing)?;
        let result = self.body(bound, call.result.map(Ty::from))?;
        Ok(result.map_or(Type::None, |result| result.ty.public()))
    }

    /// Raises unless an integer from the host fits the integer type that a signature gives it.
    pub(super) fn require_room(&mut self, value: &Value, to: &Ty) -> Flow<()> {
        let Some(to) = to.scalar().filter(|to| to.is_int() && value.ty.is_integral()) else { return Ok(()) };
        let holds = |op, limit| self.compare_reals(op, value.parts[0], self.ir.number(to, limit));
        let fits =
            self.ir.binary(Binary::And, holds(Compare::Ge, to.limits().0), holds(Compare::Le, to.limits().1));
        let message = [value.clone(), Value::string(format!(" does not fit the signature's {to}"))];
        self.check_with(fits, "OverflowError", &message)
    }

    /// Whether this runs on the CPU under a routine, so that it can allocate, recurse and call natives.
    pub(super) fn has_heap(&self) -> bool {
        self.compiler.launch == Launch::Routine
    }

    pub(super) fn is_parallel(&self) -> bool {
        self.options.is_parallel && self.has_heap()
    }

    /// Whether `/`, `//` and `%` of floats check their divisors here.
    pub(super) fn raises_on_zero(&self) -> bool {
        self.options.raises_on_zero && !self.is_library()
    }

    /// The intrinsic `name`, if it asks about the function's options.
    pub(super) fn option_intrinsic(&self, name: &str) -> Option<Value> {
        let answer = match name {
            "has_heap" => self.has_heap(),
            "is_parallel" => self.is_parallel(),
            _ => return None,
        };
        Some(Value::bool(self.ir.bool(answer)))
    }
}
