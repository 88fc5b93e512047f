//! Whole functions: kernels, and the instances that calls ask for.

use std::rc::Rc;

use treadle_ir::{FuncId, Scalar, verify};

use super::binding::Arguments;
use super::routines::require_returnable;
use super::{Flow, Lowering, Stop, over_limit, typing};
use crate::compiler::{Compiler, Instance, Launch, Request};
use crate::limits::{CALL_DEPTH, FUNCTION_COPIES};
use crate::options::Options;
use crate::value::{FunctionId, Outline, Ty, Value};
use crate::{Diagnostic, DiagnosticKind, Handle, Type};

/// Compiles a kernel, which reads its arguments from the launch.
pub(crate) fn kernel_entry(
    compiler: &mut Compiler,
    kernel: Handle,
    types: &[Type],
) -> Result<FuncId, Diagnostic> {
    let mut lowering = Lowering::root(compiler, kernel)?;
    lowering.is_kernel = true;
    let lowered = lowering.with_arguments(types, |this, ty| {
        let mut word = this.compiler.add_argument(ty);
        this.launch_argument(ty, &mut word)
    });
    lowered.and_then(|_| lowering.finish()).map_err(Stop::into_diagnostic)
}

/// Compiles a device function for the type of its result alone.
pub(crate) fn function_result(
    compiler: &mut Compiler,
    function: Handle,
    types: &[Type],
) -> Result<Type, Diagnostic> {
    let mut lowering = Lowering::root(compiler, function)?;
    let lowered = lowering.with_arguments(types, |this, ty| this.ir.parameters(this.ir.region, &ty.into()));
    let result = lowered.and_then(|result| lowering.finish().map(|_| result));
    Ok(result.map_err(Stop::into_diagnostic)?.map_or(Type::None, |result| result.ty.public()))
}

impl Stop {
    pub(super) fn into_diagnostic(self) -> Diagnostic {
        match self {
            Self::Error(diagnostic) => *diagnostic,
            _ => Diagnostic::new(DiagnosticKind::Internal, "lowering stopped with no reason"),
        }
    }
}

impl<'c, 'h> Lowering<'c, 'h> {
    pub(super) fn root(compiler: &'c mut Compiler<'h>, function: Handle) -> Result<Self, Diagnostic> {
        let function = compiler.callable(FunctionId::User(function))?;
        let usual = if compiler.launch == Launch::Routine { Options::ROUTINE } else { Options::KERNEL };
        let options = usual.with(function.options);
        Ok(Self::new(compiler, function, options))
    }

    fn with_arguments(
        &mut self,
        types: &[Type],
        make: fn(&mut Self, &Type) -> Value,
    ) -> Flow<Option<Outline>> {
        self.at(self.function.definition.range, |this| {
            let positional = types.iter().map(|ty| make(this, ty)).collect();
            if !this.compiler.module.locals.is_empty() && this.require_groups().is_err() {
                return Err(typing("a LocalAccessor needs work-groups; launch over an NdRange, not a Range"));
            }
            let arguments = Arguments { positional, keywords: Vec::new() };
            let bound = arguments.bind(&this.function.definition).map_err(|message| {
                let mut error = Diagnostic::new(DiagnosticKind::Typing, message);
                if let Some(item @ (Type::Item(_) | Type::NdItem(_))) =
                    types.first().filter(|_| this.is_kernel)
                {
                    error.notes.push(format!("a launch passes an {item} first, and then the arguments"));
                }
                error
            })?;
            this.body(bound, None)
        })
    }

    /// The code for `request`, compiled now if this is the first call to need it.
    pub(super) fn instance(&mut self, request: Request) -> Flow<Rc<Instance>> {
        if let Some(known) = self.compiler.instances.get(&request) {
            return known.clone().ok_or(Stop::Declined);
        }
        let function = self.compiler.callable(request.function)?;
        if self.compiler.active.contains(&request) {
            return self.recursive_instance(&function, &request);
        }
        if self.compiler.active.len() >= CALL_DEPTH {
            return Err(over_limit("calls are nested too deeply, perhaps by recursion", CALL_DEPTH));
        }
        self.compiler.function_copies += usize::from(!matches!(request.function, FunctionId::Library(_)));
        if self.compiler.function_copies > FUNCTION_COPIES {
            return Err(over_limit(
                "calls need too many copies of functions, for different types",
                FUNCTION_COPIES,
            ));
        }
        self.compiler.active.push(request.clone());
        let lowered = self.settle(&function, &request);
        self.compiler.active.pop();
        let instance = match lowered {
            Ok(instance) => Some(Rc::new(instance)),
            Err(Stop::Declined) => None,
            Err(stop) => return Err(stop),
        };
        self.compiler.instances.insert(request, instance.clone());
        instance.ok_or(Stop::Declined)
    }

    pub(super) fn callee(mut self, outlines: &[Outline]) -> Flow<Instance> {
        let body = self.ir.region;
        let parameter = |scalar| self.ir.function().add_param(body, scalar);
        let arguments = outlines.iter().map(|outline| self.ir.fill(outline, parameter)).collect();
        self.stream = self.options.stream.map(|_| parameter(Scalar::Ptr));
        let result = self.body(arguments, None)?;
        self.drop_unused_stream();
        let is_known = result.as_ref().is_some_and(|result| result.constants.iter().all(Option::is_some));
        let is_empty = is_known && !self.gives_every_part && self.ir.function()[body].insts.is_empty();
        let control_depth = self.deepest_control;
        Ok(Instance { code: if is_empty { None } else { Some(self.finish()?) }, result, control_depth })
    }

    /// Lowers the function's statements, and gives its result if it can return.
    pub(super) fn body(&mut self, arguments: Vec<Value>, result: Option<Ty>) -> Flow<Option<Outline>> {
        let function = self.function.clone();
        let declared = self.receive(arguments)?.or(result);
        self.until_settled(&function.definition.body, declared)
    }

    pub(super) fn return_value(&mut self, value: Value) -> Flow<()> {
        if self.is_kernel && !value.is_none() {
            let name = &self.function.definition.name;
            let message =
                format!("kernel `{name}` returns {}, but a kernel may not return a value", value.ty);
            let mut error = Diagnostic::new(DiagnosticKind::KernelHasReturnValue, message);
            error.notes.push("write results to an array argument".into());
            return Err(error.into());
        }
        let value = self.with_rebound(value)?;
        let value = self.give_away(value)?;
        if self.is_routine {
            require_returnable(&value.ty)?;
        }
        Err(self.leave(0, [value].into_iter().collect()))
    }

    pub(super) fn finish(self) -> Flow<FuncId> {
        let function = self.ir.finish();
        if cfg!(debug_assertions) {
            verify(&self.compiler.module, &function)
                .map_err(|fault| Diagnostic::new(DiagnosticKind::Internal, fault))?;
        }
        Ok(self.compiler.module.functions.push(function))
    }
}
