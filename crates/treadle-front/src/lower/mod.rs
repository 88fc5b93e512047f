//! Lowering: one walk over a function's syntax that infers types and writes SSA.
//!
//! The walk interprets the function on abstract [`Value`]s. Where paths meet, each variable takes the
//! join of its types and casts are added to the paths. A loop's body is walked again until the types
//! that it carries settle. A branch on a constant is walked only on its live side.

mod arithmetic;
mod array_intrinsics;
mod arrays;
mod attributes;
mod binding;
mod broadcasting;
mod builtins;
mod calls;
mod classes;
mod closures;
mod comparisons;
mod comprehensions;
mod containers;
mod control_flow;
mod conversions;
mod entry;
mod enums;
mod expressions;
mod fusion;
mod groups;
mod halves;
mod holdings;
mod intrinsics;
mod iteration;
mod lacking;
mod libdevice;
mod literals;
mod loops;
mod memory;
mod names;
mod natives;
mod notes;
mod operators;
mod optional;
mod overloads;
mod overwriting;
mod parallel;
mod partials;
mod records;
mod recursion;
mod reductions;
mod revisions;
mod roles;
mod routines;
mod selections;
mod statements;
mod streams;
mod strings;
mod subscripts;
mod sweeps;
mod terms;
mod text;
mod tuples;
mod type_objects;
mod ufuncs;

use std::cell::RefCell;
use std::rc::Rc;

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;
use rustc_hash::FxHashMap;
use treadle_ir::{Function, Inlining, Span};

use self::control_flow::Label;
pub(crate) use self::entry::{function_result, kernel_entry};
use self::loops::{LoopKey, LoopLabels};
use self::revisions::Asked;
pub(crate) use self::routines::routine_entry;
use crate::builder::Builder;
use crate::compiler::{Callable, Compiler};
use crate::lessons::Revision;
use crate::limits::{STEPS, SYNTAX_DEPTH, descend, exceeded};
use crate::options::Options;
use crate::value::{FunctionId, Part, Ty, Value};
use crate::variables::Variables;
use crate::{Diagnostic, DiagnosticKind};

/// Why the walk does not go on from a statement or an expression.
enum Stop {
    Error(Box<Diagnostic>),
    /// An overload does not take these types, so the next one is tried.
    Declined,
    /// Control has jumped or failed, so what follows is dead.
    Diverged,
    /// This function, or one that calls it, must be walked again.
    Revise(Box<Revision>),
}

type Flow<T = Value> = Result<T, Stop>;

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Error(Box::new(diagnostic))
    }
}

fn typing(message: impl Into<String>) -> Stop {
    Diagnostic::new(DiagnosticKind::Typing, message).into()
}

fn unsupported(what: impl std::fmt::Display) -> Stop {
    Diagnostic::new(DiagnosticKind::Unsupported, format!("{what} is not supported in compiled code")).into()
}

fn recursion(function: &str) -> Stop {
    unsupported(format!("recursion (`{function}` calls itself)"))
}

fn over_limit(what: &str, limit: usize) -> Stop {
    exceeded(what, limit).into()
}

/// "1 index", "2 indices".
fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// The state of the walk over one function.
struct Lowering<'c, 'h> {
    compiler: &'c mut Compiler<'h>,
    function: Rc<Callable>,
    ir: Builder,
    options: Options,
    is_kernel: bool,
    /// Whether the host calls it.
    is_routine: bool,
    /// Whether it returns the constant parts of its result too.
    gives_every_part: bool,
    /// By their numbers in [`crate::syntax::Definition::locals`].
    variables: Variables,
    /// The variables of the comprehensions around here, which follow the function's.
    scoped: Vec<(Name, usize)>,
    /// The state that random numbers are drawn from, if `options` has a stream.
    stream: Option<Part>,
    /// The variables that the parallel loop around here reduces.
    reduced_names: Vec<(Name, crate::lessons::Site)>,
    /// The regions that can be left from here. The first is the function's body.
    labels: Vec<Label>,
    loops: Vec<LoopLabels>,
    /// What each loop carried when it was last walked, from which the next walk starts.
    carried_types: FxHashMap<LoopKey, Vec<Ty>>,
    asked: RefCell<Asked>,
    /// The iteration and the length of each unrolled loop around here.
    unrolling: Vec<(usize, usize)>,
    syntax_depth: usize,
    control_depth: usize,
    deepest_control: usize,
}

impl<'c, 'h> Lowering<'c, 'h> {
    fn new(compiler: &'c mut Compiler<'h>, function: Rc<Callable>, options: Options) -> Self {
        let definition = &function.definition;
        let mut code = Function::new(&*definition.name);
        code.is_library = matches!(function.id, FunctionId::Library(_));
        if let FunctionId::Library(own) = function.id {
            let body = code.body;
            code[body].worth = crate::worth::worth(own.module.path(), &definition.name);
        }
        code.is_strict = !options.may_fuse;
        code.inlining = if definition.is_rare { Inlining::Never } else { Inlining::Budgeted };
        Self {
            compiler,
            labels: vec![Label::new(code.body)],
            ir: Builder::new(code, span(&function, definition.range)),
            function,
            options,
            is_kernel: false,
            is_routine: false,
            gives_every_part: false,
            variables: Variables::default(),
            scoped: Vec::new(),
            reduced_names: Vec::new(),
            stream: None,
            loops: Vec::new(),
            carried_types: FxHashMap::default(),
            asked: RefCell::default(),
            unrolling: Vec::new(),
            syntax_depth: 0,
            control_depth: 0,
            deepest_control: 0,
        }
    }

    fn is_library(&self) -> bool {
        matches!(self.function.id, FunctionId::Library(_))
    }

    fn is_maths(&self) -> bool {
        matches!(self.function.id, FunctionId::Library(function) if function.module.is_maths())
    }

    /// Lowers the syntax at `range`, which its instructions and its errors then point at.
    fn at<T>(&mut self, range: TextRange, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let outer = std::mem::replace(&mut self.ir.span, span(&self.function, range));
        self.syntax_depth += 1;
        let result = if self.syntax_depth > SYNTAX_DEPTH {
            Err(over_limit("this code is nested too deeply", SYNTAX_DEPTH))
        } else {
            self.spend(1).and_then(|()| descend(|| lower(self)))
        };
        self.syntax_depth -= 1;
        let inner = std::mem::replace(&mut self.ir.span, outer);
        result.map_err(|stop| self.locate(stop, inner))
    }

    /// Counts steps of the walk, whose number a small program can make exponential.
    fn spend(&mut self, steps: usize) -> Flow<()> {
        self.compiler.steps += steps;
        if self.compiler.steps > STEPS {
            return Err(over_limit(
                "this program is too large, counting each copy of its code that types need",
                STEPS,
            ));
        }
        Ok(())
    }

    /// Library code leaves an error for its caller to place, unless the error can only be its own.
    fn locate(&self, stop: Stop, span: Span) -> Stop {
        match stop {
            Stop::Error(mut error) if error.location.is_none() && (self.is_maths() || !self.is_library()) => {
                if self.is_maths() && error.kind == DiagnosticKind::Typing {
                    error.kind = DiagnosticKind::Internal;
                }
                error.at(&self.compiler.module.sources[span.source], span.start..span.end).into()
            }
            _ => stop,
        }
    }

    fn source_text(&self, range: TextRange) -> &str {
        &self.compiler.module.sources[self.function.source].text[range]
    }
}

fn span(function: &Callable, range: TextRange) -> Span {
    Span { source: function.source, start: range.start().into(), end: range.end().into() }
}
