//! Calls.

use std::rc::Rc;

use ruff_python_ast::ExprCall;
use treadle_ir::{Compare, Op, Scalar};

use super::binding::Arguments;
use super::{Flow, Lowering, Stop, typing, unsupported};
use crate::compiler::{Callable, Request};
use crate::promotion::Promotion;
use crate::value::{FunctionId, Group, Part, Static, Ty, Value};
use crate::{Callee, Diagnostic, DiagnosticKind, Handle};

/// An error says no more than this many of the calls that led to it.
const NOTED_CALLS: usize = 8;

const TAKE_NONE: [&str; 3] = ["builtins.print", "builtins.isinstance", "builtins.bool"];

impl Lowering<'_, '_> {
    pub(super) fn call_expression(&mut self, call: &ExprCall) -> Flow {
        let mut values = vec![self.term(&call.func)?];
        if let Some(array) = self.array_comprehension(&values[0], call) {
            return array;
        }
        let is_numpy = match &values[0].ty {
            Ty::Static(Static::Named { name, .. }) => name.starts_with("numpy."),
            Ty::Group(Group::Method(_), receiver) => receiver[0].array_like().is_some(),
            _ => false,
        };
        for argument in &call.arguments.args {
            let items = self.later(&mut values, |this| match argument.is_starred_expr() {
                true => this.expression_list(std::slice::from_ref(argument)),
                false => Ok(vec![this.argument(argument, is_numpy)?]),
            })?;
            values.extend(items);
        }
        let (count, mut names) = (values.len(), Vec::new());
        for keyword in &call.arguments.keywords {
            names.push(keyword.arg.as_ref().ok_or_else(|| unsupported("`**` in a call"))?.as_str().into());
            let value = self.later(&mut values, |this| this.argument(&keyword.value, is_numpy))?;
            values.push(value);
        }
        let keywords = names.into_iter().zip(values.split_off(count)).collect();
        let callee = values.remove(0);
        self.call_value(&callee, Arguments { positional: values, keywords })
    }

    /// Only overloads, casts and functions with source can take a pending array expression.
    pub(super) fn call_value(&mut self, callee: &Value, mut arguments: Arguments) -> Flow {
        match (&callee.ty, &arguments.positional[..]) {
            (Ty::Static(Static::NumberClass(_)), [array]) if array.ty.array_like().is_some() => {
                return self.elementwise(callee.clone(), arguments.positional);
            }
            (Ty::Static(Static::Named { name, .. }), _) if !name.starts_with("intrinsics.") => {}
            (Ty::Static(Static::Function(_)) | Ty::Group(Group::Method(_), _), _) => {}
            _ => self.force_each(arguments.values_mut())?,
        }
        match &callee.ty {
            Ty::Static(Static::Function(function)) => self.call_function(*function, &arguments),
            Ty::Group(Group::Closure(function), _) => self.call_closure(*function, callee, &arguments),
            Ty::Group(Group::Choice(handles), _) => self.call_chosen(handles, callee.parts[0], &arguments),
            Ty::Static(Static::Named { name, handle: None, .. }) if name.starts_with("algorithms.") => {
                self.call_by_path(name, &arguments)
            }
            Ty::Static(Static::TupleClass(class)) => self.named_tuple(class, &arguments),
            Ty::Static(Static::Named { name, .. }) if TAKE_NONE.contains(&&**name) => {
                let Arguments { positional, keywords } = arguments;
                self.by_cases(positional, &|this, positional| {
                    this.call_built_in(callee, Arguments { positional, keywords: keywords.clone() })
                })
            }
            _ => self.call_built_in(callee, arguments),
        }
    }

    /// The handle of a user's function, as a number.
    pub(super) fn function_handle(&self, value: &Value) -> Option<Part> {
        Some(match value.ty.functions()? {
            [only] => self.ir.number(Scalar::U32, only.0.into()),
            _ => value.parts[0],
        })
    }

    fn call_chosen(&mut self, handles: &[Handle], chosen: Part, arguments: &Arguments) -> Flow {
        let call = |this: &mut Self| this.call_function(FunctionId::User(handles[0]), arguments);
        if handles.len() == 1 {
            return call(self);
        }
        let is_first = self.ir.compare_with(Compare::Eq, chosen, handles[0].0.into());
        self.choose(is_first, call, |this| this.call_chosen(&handles[1..], chosen, arguments))
    }

    /// Calls what has overloads or is the compiler's own.
    fn call_built_in(&mut self, callee: &Value, mut arguments: Arguments) -> Flow {
        let keeps_members =
            matches!(&callee.ty, Ty::Static(Static::Named { name, .. }) if &**name == "builtins.isinstance");
        for value in arguments.values_mut().filter(|_| !keeps_members) {
            *value = self.present(std::mem::replace(value, Value::NONE))?;
        }
        match &callee.ty {
            Ty::Static(Static::Named { name, handle: None, .. }) if name.starts_with("intrinsics.") => {
                let name = &name["intrinsics.".len()..];
                let own = self
                    .option_intrinsic(name)
                    .map(Ok)
                    .or_else(|| self.term_intrinsic(name, &arguments.positional))
                    .or_else(|| self.stencil_intrinsic(name, &arguments.positional));
                own.unwrap_or_else(|| self.intrinsic(name, &arguments.positional))
            }
            Ty::Static(Static::Named { name, kind, handle }) => {
                let callee = Callee::Function { name: name.clone(), handle: *handle };
                self.call_overloaded(&callee, kind, &arguments)
            }
            Ty::Group(Group::Method(name), _) => {
                arguments.positional.splice(..0, callee.items());
                self.call_overloaded(&Callee::Method(name.clone()), "method", &arguments)
            }
            Ty::Group(Group::Object(class), _) if &**class == "stencil" => {
                arguments.positional.insert(0, callee.clone());
                self.call_overloaded(&Callee::Method("__call__".into()), "method", &arguments)
            }
            Ty::Static(Static::NumberClass(number)) if arguments.keywords.is_empty() => {
                match &arguments.positional[..] {
                    [] => self.convert(&Value::bool(self.ir.bool(false)), &Ty::Number(*number)),
                    [value] => self.convert(value, &Ty::Number(*number)),
                    _ => Err(typing(format!("`{number}` takes one number"))),
                }
            }
            Ty::Static(Static::Exception(class)) if arguments.keywords.is_empty() => {
                self.group(Group::Exception(class.clone()), arguments.positional)
            }
            ty => Err(typing(format!("cannot call {ty} with ({})", arguments.describe()))),
        }
    }

    /// Calls a function that has source. One of the library's declines arguments that it cannot bind.
    pub(super) fn call_function(&mut self, function: FunctionId, arguments: &Arguments) -> Flow {
        let callable = self.compiler.callable(function)?;
        if let Some(result) = self.call_in_role(&callable, arguments) {
            return result;
        }
        let is_library = matches!(function, FunctionId::Library(_));
        let mut values = arguments.bind(&callable.definition).map_err(|message| {
            if is_library && !self.is_maths() { Stop::Declined } else { typing(message) }
        })?;
        if is_library {
            self.pass_expressions(&callable.definition, &mut values)?;
        }
        self.force_each(&mut values)?;
        self.call_bound(&callable, values)
    }

    /// Calls a function with a value for each parameter, and for each variable that it closes over.
    /// One copy of a user's function serves any values, unless a type in it depends on a constant argument.
    pub(super) fn call_bound(&mut self, callable: &Callable, values: Vec<Value>) -> Flow {
        let values = values.into_iter().map(|value| self.lend(value)).collect::<Flow<Vec<_>>>()?;
        let is_library = matches!(callable.id, FunctionId::Library(_));
        if !is_library && self.has_heap() && self.compiler.active.iter().any(|it| it.function == callable.id)
        {
            return self.call_instance(callable, values, false);
        }
        if is_library || self.compiler.need_constants.contains(&callable.id) {
            return self.call_instance(callable, values, true);
        }
        match self.call_instance(callable, values.clone(), false) {
            Err(Stop::Error(error)) if error.kind == DiagnosticKind::Typing => {
                self.compiler.need_constants.insert(callable.id);
                self.call_instance(callable, values, true)
            }
            result => result,
        }
    }

    fn call_instance(&mut self, callable: &Callable, values: Vec<Value>, keeps_constants: bool) -> Flow {
        let (function, is_library) = (callable.id, matches!(callable.id, FunctionId::Library(_)));
        let keeps_literals =
            self.function.promotion == Promotion::NumPy && callable.promotion == Promotion::NumPy;
        let (mut outlines, mut passed) = (Vec::new(), Vec::new());
        for (slot, value) in values.into_iter().enumerate() {
            let value = if is_library { value } else { self.in_memory(value)? };
            let value = if keeps_literals { value } else { value.strong() };
            let mut outline = self.ir.outline(&value);
            if keeps_constants && !is_library {
                for (known, &part) in outline.constants.iter_mut().zip(&value.parts) {
                    *known = self.known_constant(part)?;
                }
            }
            // An inner function is always compiled for the constants that it closes over.
            if !keeps_constants && slot < callable.definition.parameters.len() {
                outline.constants.fill(None);
            }
            let unknown = value.parts.iter().zip(&outline.constants).filter(|(_, known)| known.is_none());
            passed.extend(unknown.map(|(&part, _)| part));
            outlines.push(outline);
        }
        let options = self.options.with(callable.options);

        let outer_site = self.compiler.call_site.clone();
        if !self.is_library() {
            let role = if self.is_kernel { "kernel " } else { "" };
            let caller: Rc<str> = format!("{role}`{}`", self.function.definition.name).into();
            self.compiler.call_site = Some((self.ir.span, caller));
        }
        let mut instance = self.instance(Request { function, arguments: outlines, options });
        if let (Err(Stop::Error(error)), false) = (&mut instance, is_library) {
            self.note_call(error, &callable.definition.name);
        }
        self.compiler.call_site = outer_site;
        let instance = instance?;
        self.reach_depth(instance.control_depth)?;

        let results = instance.code.map_or_else(Default::default, |code| {
            let callee = &self.compiler.module.functions[code];
            passed.extend(self.stream.filter(|_| callee.params().len() > passed.len()));
            let results = callee.results.iter().map(|ty| ty.scalar);
            self.ir.emit(Op::Call(code), &passed, &results.collect::<Vec<_>>())
        });
        let mut next = 0;
        let result = self.ir.fill(instance.result.as_ref().ok_or(Stop::Diverged)?, |_| {
            next += 1;
            results[next - 1]
        });
        let mut result = self.reclaim(result)?;
        if !self.is_library() {
            result = self.release(result)?;
        }
        Ok(if keeps_literals { result } else { result.strong() })
    }

    /// Says how an error inside the user's function `callee` was reached.
    fn note_call(&self, error: &mut Diagnostic, callee: &str) {
        if let Some((span, caller)) = &self.compiler.call_site
            && error.location.is_some()
            && error.notes.len() < NOTED_CALLS
        {
            let source = &self.compiler.module.sources[span.source];
            let line = source.line_number(span.start);
            error.notes.push(format!("in `{callee}`, called from {caller} at {}:{line}", source.file));
        }
    }
}
