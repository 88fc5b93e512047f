//! Routines: functions that a host calls, which run once and have a result.

use treadle_ir::{Binary, Compare, FuncId, Op, Scalar};

use super::binding::Arguments;
use super::lacking::RUN_TIME_STRING;
use super::{Flow, Lowering, Stop, typing, unsupported};
use crate::compiler::{Compiler, Launch};
use crate::value::{Group, Ty, Value};
use crate::{Call, Diagnostic, ErrorModel, Type};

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
        Ty::Container(container) if container.item != Ty::Unbound => require_returnable(&container.item),
        _ if let Some(items) = ty.tuple_items() => items.iter().try_for_each(require_returnable),
        Ty::Group(Group::Text, _) => Err(unsupported(RUN_TIME_STRING)),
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
        positional.iter().try_for_each(|value| self.fill_sets(value))?;
        let named = positional.split_off(positional.len() - call.keywords.len());
        let arguments =
            Arguments { positional, keywords: call.keywords.iter().cloned().zip(named).collect() };
        let bound = arguments.bind(&self.function.definition).map_err(typing)?;
        let result = self.body(bound, call.result.map(Ty::from))?;
        Ok(result.map_or(Type::None, |result| result.ty.public()))
    }

    /// Moves the items of each set in an argument into it. See [`Type::Set`].
    fn fill_sets(&mut self, value: &Value) -> Flow<()> {
        let Type::Set(item) = value.ty.public() else {
            return value.items().iter().try_for_each(|item| self.fill_sets(item));
        };
        let place = [value.parts[0], self.ir.int(3 * 8)];
        let (length, list) =
            (self.container_length(value), self.ir.emit(Op::Load, &place, &[Scalar::Ptr])[0]);
        let is_given =
            self.ir.compare_with(Compare::Ne, self.ir.emit(Op::Load, &place, &[Scalar::I64])[0], 0);
        // A set that is passed twice is filled once.
        let is_waiting = self.ir.binary(Binary::And, is_given, self.ir.compare_with(Compare::Eq, length, 0));
        let fill = |this: &mut Self| {
            this.ir.emit(Op::Store, &[place[0], place[1], this.ir.int(0)], &[]);
            let list = Value { ty: Ty::from(&Type::List(item)), parts: [list][..].into() };
            this.call_named("treadle.put_all", vec![value.clone(), list]).map(drop)
        };
        self.branch(is_waiting, fill, |_| Ok(()))
    }

    /// Raises unless an integer from the host fits the integer type that a signature gives it.
    pub(super) fn require_room(&mut self, value: &Value, to: &Ty) -> Flow<()> {
        let Some(to) = to.scalar().filter(|to| to.is_int() && value.ty.is_integral()) else { return Ok(()) };
        self.check_range(value, to, format!(" does not fit the signature's {to}"))
    }

    /// Whether this runs on the CPU under a routine, so that it can allocate, recurse and call natives.
    pub(super) fn has_heap(&self) -> bool {
        self.compiler.launch == Launch::Routine
    }

    pub(super) fn is_parallel(&self) -> bool {
        self.options.is_parallel && self.has_heap()
    }

    pub(super) fn error_model(&self) -> ErrorModel {
        if self.is_library() { ErrorModel::Kernel } else { self.options.error_model }
    }

    /// The intrinsic `name`, if it asks about the function's options.
    pub(super) fn option_intrinsic(&self, name: &str) -> Option<Value> {
        let answer = match name {
            "has_heap" => self.has_heap(),
            "is_offloaded" => self.options.is_offloaded,
            "is_parallel" => self.is_parallel(),
            _ => return None,
        };
        Some(Value::bool(self.ir.bool(answer)))
    }
}
