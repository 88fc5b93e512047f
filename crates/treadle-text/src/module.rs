//! The top level of a text: what each of its names stands for.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ruff_python_ast::{Alias, Expr, Stmt, StmtAnnAssign, StmtFunctionDef};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::FxHashMap;
use treadle_front::limits::{SOURCE_BYTES, exceeded};
use treadle_front::{Diagnostic, DiagnosticKind, FunctionDefinition, Object, Role, Signature};
use treadle_ir::Source;

use crate::decorators::{Declaration, Kind};
use crate::names;

pub struct Module {
    source: Source,
    checks: Checks,
    globals: FxHashMap<String, Global>,
    functions: Vec<Definition>,
}

/// Whether a text may turn off the checks on indexing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checks {
    Always,
    /// `by_default` is for a kernel or a routine that does not say.
    AsDeclared {
        by_default: bool,
    },
}

/// What a name stands for.
#[derive(Clone)]
pub(crate) enum Global {
    /// One that has no handle in it.
    Plain(Object),
    Tuple(Vec<Global>),
    /// By its place in the module.
    Function(usize),
    /// By the dotted name that the library knows.
    Named(Arc<str>),
    /// The name of an enum of integers, and a member's value.
    Member(Arc<str>, i64),
}

struct Definition {
    identity: usize,
    name: String,
    offset: u32,
    declaration: Declaration,
}

/// A `def` or a `lambda` of a module.
#[derive(Clone)]
pub struct Function {
    pub(crate) module: Arc<Module>,
    pub(crate) index: usize,
}

#[derive(Clone)]
pub enum Callable {
    Function(Function),
    /// A function of the library, such as `operator.add`.
    Named(Arc<str>),
}

impl Module {
    /// Messages call the text `file`.
    pub fn parse(file: &str, text: &str, checks: Checks) -> Result<Arc<Self>, Diagnostic> {
        let mut module = Self::empty(file, text, checks);
        module.read(|module, statements| statements.iter().try_for_each(|it| module.add(it)))?;
        Ok(module.into())
    }

    /// What the last statement of a text gives: a `def`, a `lambda` or a name. `math`, `operator` and `np`
    /// need no import.
    pub fn callable(file: &str, text: &str) -> Result<Callable, Diagnostic> {
        let mut module = Self::empty(file, text.trim(), Checks::Always);
        for (name, path) in [("math", "math"), ("operator", "operator"), ("np", "numpy")] {
            module.globals.insert(name.into(), Global::Named(path.into()));
        }
        let found = module.read(|module, statements| {
            let Some((last, others)) = statements.split_last() else { return Ok(None) };
            others.iter().try_for_each(|it| module.add(it))?;
            match last {
                Stmt::Expr(last) => module.evaluate(&last.value).map(Some),
                Stmt::FunctionDef(function) => module.add(last).map(|()| module.global(&function.name)),
                _ => Ok(None),
            }
        })?;
        match found {
            Some(Global::Function(index)) => {
                Ok(Callable::Function(Function { module: module.into(), index }))
            }
            Some(Global::Named(name)) => Ok(Callable::Named(name)),
            _ => {
                let message =
                    format!("an operator must be a lambda, a `def` or a function's name, not {text:?}");
                Err(Diagnostic::new(DiagnosticKind::Typing, message))
            }
        }
    }

    pub fn function(self: &Arc<Self>, name: &str) -> Option<Function> {
        let &Global::Function(index) = self.globals.get(name)? else { return None };
        Some(Function { module: self.clone(), index })
    }

    pub fn file(&self) -> &str {
        &self.source.file
    }

    fn empty(file: &str, text: &str, checks: Checks) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n").into();
        let source = Source { file: file.into(), first_line: 1, text };
        Self { source, checks, globals: FxHashMap::default(), functions: Vec::new() }
    }

    fn read<T>(
        &mut self,
        work: impl FnOnce(&mut Self, &[Stmt]) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        if self.source.text.len() > SOURCE_BYTES {
            return Err(exceeded(&format!("{} has too many bytes", self.source.file), SOURCE_BYTES));
        }
        // To drop a tree recurses, and each byte of text can add a level.
        let bytes = (self.source.text.len() << 9) + (256 << 10);
        stacker::maybe_grow(bytes, bytes, || {
            let parsed = ruff_python_parser::parse_module(&self.source.text)
                .map_err(|error| self.refuse(format!("invalid syntax: {}", error.error), error.location))?;
            work(self, parsed.suite())
        })
    }

    pub(crate) fn refuse(&self, message: impl Into<String>, range: TextRange) -> Diagnostic {
        Diagnostic::new(DiagnosticKind::Unsupported, message).at(&self.source, range.into())
    }

    pub(crate) fn text(&self, range: TextRange) -> &str {
        &self.source.text[range]
    }

    /// One of the module's names, or else a builtin.
    pub(crate) fn global(&self, name: &str) -> Option<Global> {
        self.globals.get(name).cloned().or_else(|| names::builtin(name))
    }

    fn add(&mut self, statement: &Stmt) -> Result<(), Diagnostic> {
        match statement {
            Stmt::FunctionDef(function) if !function.is_async => self.add_function(function),
            Stmt::Assign(assign) => {
                let value = self.evaluate(&assign.value)?;
                assign.targets.iter().try_for_each(|target| self.assign(target, value.clone()))
            }
            Stmt::AnnAssign(StmtAnnAssign { target, value: Some(value), .. }) => {
                let value = self.evaluate(value)?;
                self.assign(target, value)
            }
            Stmt::Import(import) => import.names.iter().try_for_each(|alias| {
                let whole = self.import(&alias.name, alias)?;
                let package = alias.name.split('.').next().unwrap_or_default();
                match &alias.asname {
                    Some(name) => self.globals.insert(name.to_string(), whole),
                    None => self.globals.insert(package.into(), Global::Named(package.into())),
                };
                Ok(())
            }),
            Stmt::ImportFrom(import) => import.names.iter().try_for_each(|alias| {
                let module = ".".repeat(import.level as usize) + import.module.as_deref().unwrap_or_default();
                let found = self.import(&format!("{module}.{}", alias.name), alias)?;
                self.globals.insert(alias.asname.as_ref().unwrap_or(&alias.name).to_string(), found);
                Ok(())
            }),
            Stmt::Expr(docstring) if docstring.value.is_string_literal_expr() => Ok(()),
            Stmt::Pass(_) => Ok(()),
            _ => Err(self.refuse(
                "with no Python, the top level can hold only imports, constants and functions",
                statement.range(),
            )),
        }
    }

    fn import(&self, path: &str, alias: &Alias) -> Result<Global, Diagnostic> {
        names::import(path).ok_or_else(|| {
            let mut error = self.refuse(format!("cannot import `{path}` with no Python"), alias.range);
            let modules = names::MODULES.join(", ");
            error.notes.push(format!("what compiled code has of {modules} can be imported by name"));
            error
        })
    }

    fn assign(&mut self, target: &Expr, value: Global) -> Result<(), Diagnostic> {
        match (target, value) {
            (Expr::Name(name), value) => _ = self.globals.insert(name.id.to_string(), value),
            (Expr::Tuple(targets), Global::Tuple(items)) if targets.len() == items.len() => {
                targets.iter().zip(items).try_for_each(|(target, item)| self.assign(target, item))?;
            }
            _ => return Err(self.refuse("expected a name, or a name for each item", target.range())),
        }
        Ok(())
    }

    fn add_function(&mut self, function: &StmtFunctionDef) -> Result<(), Diagnostic> {
        let declaration = self.declaration(&function.decorator_list)?;
        let keyword = self.source.text[..function.name.start().to_usize()].rfind("def").unwrap_or_default();
        let global = self.define(&function.name, keyword as u32, declaration);
        self.globals.insert(function.name.to_string(), global);
        Ok(())
    }

    pub(crate) fn define(&mut self, name: &str, offset: u32, declaration: Declaration) -> Global {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let identity = NEXT.fetch_add(1, Relaxed);
        self.functions.push(Definition { identity, name: name.into(), offset, declaration });
        Global::Function(self.functions.len() - 1)
    }
}

impl Function {
    /// No other function of the process ever has it.
    pub fn identity(&self) -> usize {
        self.own().identity
    }

    pub fn name(&self) -> &str {
        &self.own().name
    }

    pub fn kind(&self) -> Kind {
        self.own().declaration.kind
    }

    pub fn signatures(&self) -> &[Signature] {
        &self.own().declaration.signatures
    }

    /// `is_entry` says whether the host calls it.
    pub(crate) fn definition(&self, is_entry: bool) -> FunctionDefinition {
        let Declaration { kind, signatures, mut options, promotion } = self.own().declaration.clone();
        options.boundscheck = match self.module.checks {
            Checks::Always => Some(true),
            Checks::AsDeclared { by_default } => options.boundscheck.or(is_entry.then_some(by_default)),
        };
        FunctionDefinition {
            source: self.module.source.clone(),
            is_own: false,
            offset: self.own().offset,
            defaults: None,
            // A kernel's arguments are fitted to its signatures by its dispatcher.
            signatures: if matches!(kind, Kind::Kernel(_)) { Vec::new() } else { signatures },
            role: Role::Plain,
            options,
            locals: Vec::new(),
            promotion,
        }
    }

    fn own(&self) -> &Definition {
        &self.module.functions[self.index]
    }
}
