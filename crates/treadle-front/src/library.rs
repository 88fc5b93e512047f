//! The built-in library: Python under `library/`, parsed a file at a time and kept for the process.

use std::sync::{Arc, OnceLock};

use ruff_python_ast::name::Name;
use ruff_python_ast::{Alias, Expr, Stmt, StmtAnnAssign};
use rustc_hash::FxHashMap;
use treadle_ir::Source;

use crate::syntax::Definition;
use crate::{Callee, Diagnostic, DiagnosticKind, Target};

include!(concat!(env!("OUT_DIR"), "/library.rs"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Module(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Function {
    pub module: Module,
    index: usize,
}

/// What a name at the top of a module stands for.
#[derive(Clone)]
pub(crate) enum Member {
    Function(Function),
    /// The result of a function with no parameters.
    Constant(Function),
    Module(Module),
    /// Something outside the library's files, by its dotted name: `math`, `intrinsics.fma`.
    External(Arc<str>),
}

/// The library's overloads of `callee`, in order: the target, the module and the function's name.
pub(crate) fn overloads(callee: &Callee) -> impl Iterator<Item = (Option<Target>, Module, &'static str)> {
    let (decorator, name) = match callee {
        Callee::Function { name, .. } => ("overload", &**name),
        Callee::Method(name) => ("overload_method", &**name),
        Callee::Attribute(name) => ("overload_attribute", &**name),
    };
    let ufuncs = entries(("overload_ufunc", name)).filter(move |_| decorator == "overload");
    ufuncs.chain(entries((decorator, name)))
}

/// The function of numbers that this dotted name applies to each element of arrays.
pub(crate) fn ufunc(name: &str) -> Result<Option<Function>, Diagnostic> {
    let Some((_, module, function)) = entries(("overload_ufunc", name)).next() else { return Ok(None) };
    Ok(if let Some(Member::Function(function)) = module.member(function)? { Some(function) } else { None })
}

/// The function that computes what this dotted name stands for, such as `treadle.cuda.laneid`.
pub(crate) fn value(name: &str) -> Result<Option<Member>, Diagnostic> {
    entries(("overload_value", name)).next().map_or(Ok(None), |(_, module, function)| module.member(function))
}

/// What a module has at this path, such as `algorithms.terms.at`.
pub(crate) fn by_path(path: &str) -> Result<Option<Member>, Diagnostic> {
    let (module, name) = path.rsplit_once('.').unwrap_or_default();
    Module::named(module).map_or(Ok(None), |module| module.member(name))
}

/// The dotted names of the functions and the values that the library has.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    OVERLOADS.iter().map(|entry| entry.0.1)
}

fn entries<'k>(key: (&'k str, &'k str)) -> impl Iterator<Item = (Option<Target>, Module, &'static str)> {
    let first = OVERLOADS.partition_point(|entry| entry.0 < key);
    let entries = OVERLOADS[first..].iter().take_while(move |entry| entry.0 == key);
    entries.map(|&(_, target, file, function)| (Target::from_name(target), Module(file), function))
}

impl Function {
    pub(crate) fn definition(self) -> Result<(Arc<Definition>, &'static Source), Diagnostic> {
        let contents = self.module.contents()?;
        Ok((contents.definitions[self.index].clone(), &contents.source))
    }
}

impl Module {
    fn named(path: &str) -> Option<Self> {
        FILES.iter().position(|file| file.0 == path).map(Self)
    }

    pub(crate) fn path(self) -> &'static str {
        FILES[self.0].0
    }

    /// The maths functions take only arguments that are already converted, so they never decline.
    pub(crate) fn is_maths(self) -> bool {
        self.path().starts_with("maths.")
    }

    pub(crate) fn member(self, name: &str) -> Result<Option<Member>, Diagnostic> {
        match self.contents()?.names.get(name) {
            Some(Binding::Imported(module, name)) => module.member(name),
            Some(Binding::Own(member)) => Ok(Some(member.clone())),
            None => Ok(None),
        }
    }

    fn contents(self) -> Result<&'static Contents, Diagnostic> {
        static PARSED: [OnceLock<Result<Contents, Diagnostic>>; FILE_COUNT] =
            [const { OnceLock::new() }; FILE_COUNT];
        PARSED[self.0].get_or_init(|| Contents::parse(self)).as_ref().map_err(Clone::clone)
    }
}

struct Contents {
    source: Source,
    definitions: Vec<Arc<Definition>>,
    names: FxHashMap<Name, Binding>,
}

enum Binding {
    Own(Member),
    /// Followed on use, so that importing from a file does not parse it.
    Imported(Module, Name),
}

impl Contents {
    fn parse(module: Module) -> Result<Self, Diagnostic> {
        let (path, text) = FILES[module.0];
        let file = format!("library/{}.py", path.replace('.', "/")).into();
        let source = Source { file, first_line: 1, text: text.into() };
        let parsed = ruff_python_parser::parse_module(text).map_err(|error| {
            Diagnostic::new(DiagnosticKind::Internal, error.error.to_string())
                .at(&source, error.location.into())
        })?;
        let mut contents = Self { source, definitions: Vec::new(), names: FxHashMap::default() };
        for statement in parsed.into_suite() {
            contents.add(module, statement);
        }
        Ok(contents)
    }

    fn add(&mut self, module: Module, statement: Stmt) {
        match statement {
            Stmt::FunctionDef(function) => {
                let [is_rare, is_unchecked] = ["rare", "unchecked"].map(|wanted| {
                    let mut decorators = function.decorator_list.iter();
                    decorators.any(|it| matches!(&it.expression, Expr::Name(name) if name.id == wanted))
                });
                let mut definition = Definition::function(function);
                (definition.is_rare, definition.is_unchecked) = (is_rare, is_unchecked);
                self.define(module, definition, Member::Function);
            }
            Stmt::Assign(assign) => self.define_constant(module, &assign.targets[0], assign.value),
            Stmt::AnnAssign(StmtAnnAssign { target, value: Some(value), .. }) => {
                self.define_constant(module, &target, value);
            }
            Stmt::Import(import) => {
                for alias in &import.names {
                    self.import(alias, Binding::Own(Member::External(alias.name.as_str().into())));
                }
            }
            Stmt::ImportFrom(import) => {
                let mut path: Vec<&str> = FILES[module.0].0.split('.').collect();
                path.truncate(if import.level == 0 { 0 } else { path.len() - import.level as usize });
                path.extend(import.module.as_deref());
                let own = |path: &str| Module::named(path).filter(|_| import.level > 0);
                for alias in &import.names {
                    let whole = [&path[..], &[alias.name.as_str()]].concat().join(".");
                    let binding = match (own(&whole), own(&path.join("."))) {
                        (Some(module), _) => Binding::Own(Member::Module(module)),
                        (None, Some(module)) => Binding::Imported(module, alias.name.id.clone()),
                        (None, None) => Binding::Own(Member::External(whole.into())),
                    };
                    self.import(alias, binding);
                }
            }
            _ => {}
        }
    }

    fn import(&mut self, alias: &Alias, binding: Binding) {
        self.names.insert(alias.asname.as_ref().unwrap_or(&alias.name).id.clone(), binding);
    }

    fn define_constant(&mut self, module: Module, target: &Expr, value: Box<Expr>) {
        if let Expr::Name(name) = target {
            self.define(module, Definition::lambda(&name.id, Default::default(), value), Member::Constant);
        }
    }

    fn define(&mut self, module: Module, definition: Definition, member: fn(Function) -> Member) {
        let function = Function { module, index: self.definitions.len() };
        self.names.insert(Name::new(&*definition.name), Binding::Own(member(function)));
        self.definitions.push(Arc::new(definition));
    }
}
