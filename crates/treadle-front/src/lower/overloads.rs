//! The one registry of overloads: the compiler's own, the library's and the users'.

use super::array_intrinsics::NO_HEAP;
use super::binding::Arguments;
use super::lacking::lacking_feature;
use super::operators::refuse_operands;
use super::{Flow, Lowering, Stop, typing, unsupported};
use crate::library::{self, Member};
use crate::public::short_name;
use crate::value::{FunctionId, Static, Ty, Value};
use crate::{Callee, Diagnostic, DiagnosticKind, Handle, OverloadId, Target};

/// Why no overload was called.
pub(super) struct Refusal {
    /// Whether any was tried.
    was_tried: bool,
    /// The targets of those that were not.
    other_targets: Vec<Target>,
    /// What users' overloads said as they declined.
    reasons: Vec<Diagnostic>,
}

impl Lowering<'_, '_> {
    /// Calls the function with this dotted name.
    pub(super) fn call_named(&mut self, name: &str, positional: Vec<Value>) -> Flow {
        self.call_overloaded(
            &Callee::Function { name: name.into(), handle: None },
            "function",
            &positional.into(),
        )
    }

    /// `kind` says what the callee is, for messages.
    pub(super) fn call_overloaded(&mut self, callee: &Callee, kind: &str, arguments: &Arguments) -> Flow {
        match self.resolve(callee, arguments)? {
            Ok(result) => {
                self.remark_on_widening(&arguments.positional, &result);
                Ok(result)
            }
            Err(refusal) => Err(self.refuse(callee, kind, arguments, refusal)),
        }
    }

    /// Calls the first overload that takes `arguments`: the nearest target's, and there the first registered.
    pub(super) fn resolve(&mut self, callee: &Callee, arguments: &Arguments) -> Flow<Result<Value, Refusal>> {
        // The library's own arithmetic must mean what it says.
        let is_operator = matches!(callee, Callee::Function { name, .. } if name.starts_with("operator."));
        let is_sealed = self.is_maths() || (is_operator && self.is_library());
        let users = if is_sealed { [].into() } else { self.compiler.user_overloads(callee)? };
        if arguments.values().any(|value| value.ty.is_pending()) {
            if users.is_empty()
                && let Some(result) = self.call_fused(callee, arguments)?
            {
                return Ok(Ok(result));
            }
            let mut arguments = arguments.clone();
            self.force_each(arguments.values_mut())?;
            return self.resolve(callee, &arguments);
        }
        let mut refusal = Refusal { was_tried: false, other_targets: Vec::new(), reasons: Vec::new() };
        // In a kernel, an overload that may need a new array comes after the users'.
        let (defers, mut deferred) = (!self.has_heap() && !users.is_empty(), None);
        let mut accept = |attempt: Flow| {
            refusal.was_tried = true;
            if defers && makes_array(&attempt) {
                deferred.get_or_insert(attempt);
                return None;
            }
            (!matches!(attempt, Err(Stop::Declined))).then(|| attempt.map(Ok))
        };
        for target in self.compiler.targets() {
            if target == Target::Generic
                && let Some(result) = self.primitive(callee, arguments).and_then(&mut accept)
            {
                return result;
            }
            for (_, module, name) in library::overloads(callee).filter(|entry| entry.0 == Some(target)) {
                if let Some(Member::Function(function)) = module.member(name)?
                    && let Some(result) = accept(self.call_function(FunctionId::Library(function), arguments))
                {
                    return result;
                }
            }
            for overload in users.iter().filter(|overload| overload.target == target) {
                if let Some(result) =
                    accept(self.call_user_overload(overload.id, arguments, &mut refusal.reasons))
                {
                    return result;
                }
            }
        }
        if let Some(attempt) = deferred {
            return attempt.map(Ok);
        }
        if let Some(result) = self.call_widened(callee, arguments)? {
            return Ok(Ok(result));
        }
        let is_other = |target: &Target| {
            users.iter().any(|it| it.target == *target) && self.compiler.targets().all(|it| it != *target)
        };
        refusal.other_targets = Target::ALL.into_iter().filter(is_other).collect();
        Ok(Err(refusal))
    }

    /// Calls the first built-in overload that takes the pending array expressions among `arguments`.
    fn call_fused(&mut self, callee: &Callee, arguments: &Arguments) -> Flow<Option<Value>> {
        let (region, start) = (self.ir.region, self.ir.length());
        // One that declines may have made arrays first.
        let accept = |this: &Self, attempt: Flow| match attempt {
            Err(Stop::Declined) => {
                this.ir.function()[region].insts.truncate(start);
                None
            }
            _ => Some(attempt),
        };
        let own = match callee {
            Callee::Function { name, .. }
                if matches!(&**name, "operator.getitem" | "operator.setitem")
                    && arguments.positional.first().is_some_and(|base| matches!(base.ty, Ty::Array(_))) =>
            {
                self.primitive(callee, arguments)
            }
            _ => self.call_on_arrays(callee, arguments),
        };
        if let Some(result) = own.and_then(|attempt| accept(self, attempt)) {
            return result.map(Some);
        }
        for (_, module, name) in library::overloads(callee).filter(|entry| entry.0 == Some(Target::Generic)) {
            let Some(Member::Function(function)) = module.member(name)? else { continue };
            let definition = function.definition()?.0;
            if (0..definition.parameters.len()).any(|slot| definition.takes_lazy(slot)) {
                let attempt = self.call_function(FunctionId::Library(function), arguments);
                if let Some(result) = accept(self, attempt) {
                    return result.map(Some);
                }
            }
        }
        Ok(None)
    }

    /// The overload that is written in Rust, if `callee` has one.
    fn primitive(&mut self, callee: &Callee, arguments: &Arguments) -> Option<Flow> {
        if let Some(result) = self.call_on_arrays(callee, arguments) {
            return Some(result);
        }
        match callee {
            Callee::Function { name, .. } => match name.strip_prefix("operator.") {
                Some(name) if arguments.keywords.is_empty() => self.operator(name, &arguments.positional),
                _ => self
                    .builtin(name, arguments)
                    .or_else(|| self.allocate(name, arguments))
                    .or_else(|| self.call_libdevice(name, arguments)),
            },
            Callee::Attribute(name) => self.built_in_attribute(&arguments.positional[0], name).map(Ok),
            Callee::Method(name) => self.string_method(name, arguments),
        }
    }

    /// The function that a user's selector gives for the types of `arguments`.
    pub(super) fn select_overload(
        &mut self,
        id: OverloadId,
        arguments: &Arguments,
    ) -> Result<Option<Handle>, Diagnostic> {
        let positional = arguments.positional.iter().map(|value| value.ty.public()).collect();
        let keywords = arguments.keywords.iter().map(|(name, value)| (name.clone(), value.ty.public()));
        self.compiler.select((id, positional, keywords.collect()))
    }

    fn call_user_overload(
        &mut self,
        id: OverloadId,
        arguments: &Arguments,
        reasons: &mut Vec<Diagnostic>,
    ) -> Flow {
        match self.select_overload(id, arguments) {
            Ok(Some(function)) => self.call_function(FunctionId::User(function), arguments),
            Ok(None) => Err(Stop::Declined),
            Err(error) if matches!(error.kind, DiagnosticKind::Interrupted | DiagnosticKind::Internal) => {
                Err(error.into())
            }
            Err(reason) => {
                reasons.push(reason);
                Err(Stop::Declined)
            }
        }
    }

    pub(super) fn refuse(
        &self,
        callee: &Callee,
        kind: &str,
        arguments: &Arguments,
        refusal: Refusal,
    ) -> Stop {
        // What library code cannot do with its arguments, it declines in turn.
        if self.is_library() && !self.is_maths() && refusal.was_tried {
            return Stop::Declined;
        }
        if let Some(reason) = refusal.reasons.iter().find(|it| it.kind == DiagnosticKind::Unsupported) {
            return reason.clone().into();
        }
        if let Some(stop) = lacking_feature(callee, kind, arguments) {
            return stop;
        }
        let target = self.compiler.target.name();
        let others = refusal.other_targets.iter().map(|target| target.name()).collect::<Vec<_>>().join(", ");
        let receiver = || arguments.positional.first().map_or(&Ty::Unbound, |value| &value.ty);
        let mut stop = match callee {
            Callee::Attribute(name) => typing(format!("{} has no attribute `{name}`", receiver())),
            Callee::Method(name) => {
                let mut rest = arguments.clone();
                rest.positional.remove(0);
                typing(format!("{} has no method `{name}` that takes ({})", receiver(), rest.describe()))
            }
            Callee::Function { name, .. } if refusal.was_tried => {
                refuse_operands(name, &arguments.positional).unwrap_or_else(|| cannot_take(name, arguments))
            }
            Callee::Function { name, .. } if !others.is_empty() => {
                typing(format!("`{}` has no overload for the target \"{target}\"", short_name(name)))
            }
            Callee::Function { name, .. } if kind == "Python function" && !name.starts_with("numpy.") => {
                typing(format!(
                    "`{name}` is a plain Python function; decorate it with `treadle.device_func` or `treadle.njit`"
                ))
            }
            Callee::Function { name, .. } => unsupported(format!("calling `{}`", short_name(name))),
        };
        if let Stop::Error(error) = &mut stop {
            error.notes.extend(
                refusal.reasons.iter().map(|reason| format!("an overload declined: {}", reason.message)),
            );
            error.notes.extend(way_forward(arguments).map(String::from));
            if !others.is_empty() {
                error.notes.push(format!("this is compiled for {target}; there are overloads for {others}"));
            }
        }
        stop
    }
}

pub(super) fn cannot_take(name: &str, arguments: &Arguments) -> Stop {
    typing(format!("`{}` cannot take ({})", short_name(name), arguments.describe()))
}

fn makes_array(attempt: &Flow) -> bool {
    match attempt {
        Ok(result) => result.ty.is_pending(),
        Err(stop) => matches!(stop, Stop::Error(error) if error.message == NO_HEAP),
    }
}

/// What to write instead, for a mistake that newcomers to kernels make.
fn way_forward(arguments: &Arguments) -> Option<&'static str> {
    let is_list =
        |value: &Value| matches!(&value.ty, Ty::Static(Static::Named { kind, .. }) if &**kind == "list");
    arguments
        .positional
        .iter()
        .any(is_list)
        .then_some("compiled code cannot read a list from outside; make it a tuple or a NumPy array")
}
