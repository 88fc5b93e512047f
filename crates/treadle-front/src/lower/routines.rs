//! Routines: functions that a host calls, which run once and have a result.

use super::binding::Arguments;
use super::{Flow, Lowering, Stop, typing};
use crate::compiler::{Compiler, Launch};
use crate::value::{Ty, Value};
use crate::{Call, Diagnostic, Type};

/// Compiles a routine, and gives the type of its result.
pub(crate) fn routine_entry(
    compiler: &mut Compiler,
    call: Call,
) -> Result<(treadle_ir::FuncId, Type), Diagnostic> {
    let mut lowering = Lowering::root(compiler, call.function)?;
    lowering.is_routine = true;
    let lowered = lowering.at(lowering.function.definition.range, |this| this.routine(call));
    lowered.and_then(|result| Ok((lowering.finish()?, result))).map_err(Stop::into_diagnostic)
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
