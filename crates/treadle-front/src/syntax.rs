//! Parsing, and finding one function in a text.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ruff_python_ast::name::Name;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Comprehension, Expr, Parameters, PySourceType, Stmt, StmtFunctionDef, StmtReturn};
use ruff_python_parser::{ParseError, parse_unchecked_source};
use ruff_text_size::{Ranged, TextRange, TextSize};
use rustc_hash::FxHashMap;
use treadle_ir::Source;

use crate::limits::{SOURCE_BYTES, descend, exceeded, with_room_for};
use crate::lives::Lives;
use crate::{Diagnostic, DiagnosticKind};

/// A `def` or a `lambda`.
pub(crate) struct Definition {
    pub name: Arc<str>,
    /// Where to point at the function as a whole.
    pub range: TextRange,
    pub parameters: Parameters,
    pub body: Vec<Stmt>,
    /// The number of each variable. The parameters come first, in order, and then the `free` ones.
    pub locals: FxHashMap<Name, usize>,
    /// The variables that an inner function closes over.
    pub free: Vec<Name>,
    /// The `nonlocal` variables that it assigns. Their last values follow its result.
    pub rebound: Vec<Name>,
    /// The variables that the functions inside it declare `nonlocal`.
    pub shared: Vec<Name>,
    pub is_rare: bool,
    /// Whether its indices are known to be in range, and not negative.
    pub is_unchecked: bool,
    /// At least the depth of the syntax tree.
    depth: usize,
    lives: OnceLock<Lives>,
}

impl Definition {
    /// The function whose keyword starts at `offset`.
    pub(crate) fn find(source: &Source, offset: u32) -> Result<Self, Diagnostic> {
        let file = File::parse(&source.text);
        let refuse = |message: String, range: TextRange| {
            Diagnostic::new(DiagnosticKind::Unsupported, message).at(source, range.into())
        };
        let mut finder = Finder { offset: offset.into(), depth: file.depth, found: None };
        with_room_for(file.depth, || finder.visit_body(&file.body));
        let keyword = TextRange::empty(offset.into());
        let (definition, range) = finder.found.ok_or_else(|| {
            refuse("found no `def` or `lambda` here; `async def` is not supported".into(), keyword)
        })?;
        if range.len().to_usize() > SOURCE_BYTES {
            return Err(exceeded("this function's source has too many bytes", SOURCE_BYTES)
                .at(source, keyword.into()));
        }
        // An indented fragment has errors around the function, which do not matter.
        let is_inside = |error: &&ParseError| (keyword.end()..range.end()).contains(&error.location.start());
        match file.errors.iter().find(is_inside) {
            Some(error) => Err(refuse(format!("invalid syntax: {}", error.error), error.location)),
            None => Ok(definition),
        }
    }

    pub(crate) fn function(function: StmtFunctionDef) -> Self {
        let StmtFunctionDef { name, parameters, body, .. } = function;
        Self::new(&name, name.range, *parameters, body.into())
    }

    /// A function that returns `value`.
    pub(crate) fn lambda(name: &str, parameters: Parameters, value: Box<Expr>) -> Self {
        let range = value.range();
        let statement = StmtReturn { node_index: Default::default(), range, value: Some(value) };
        Self::new(name, range, parameters, vec![statement.into()])
    }

    fn new(name: &str, range: TextRange, parameters: Parameters, body: Vec<Stmt>) -> Self {
        let (locals, free) = Default::default();
        let mut nonlocals = Nonlocals::default();
        nonlocals.visit_body(&body);
        let Nonlocals { own: mut rebound, inner: shared, .. } = nonlocals;
        rebound.retain(|name| assigned_names(&body).contains(&name));
        let mut definition = Self {
            name: name.into(),
            range,
            parameters,
            body,
            locals,
            free,
            rebound,
            shared,
            is_rare: false,
            is_unchecked: false,
            depth: 0,
            lives: OnceLock::new(),
        };
        definition.number_locals();
        definition
    }

    /// Whether the parameter with this number takes an array expression as it is.
    pub(crate) fn takes_lazy(&self, slot: usize) -> bool {
        let annotation = self.parameters.iter().nth(slot).and_then(|parameter| parameter.annotation());
        matches!(annotation, Some(Expr::Name(name)) if name.id == "Lazy")
    }

    pub(crate) fn lives(&self) -> &Lives {
        self.lives.get_or_init(|| Lives::of(self))
    }

    fn number_locals(&mut self) {
        self.locals.clear();
        let parameters = self.parameters.iter().map(|parameter| &parameter.name().id);
        let own = assigned_names(&self.body).into_iter().filter(|name| !self.rebound.contains(name));
        for name in parameters.chain(&self.free).chain(own) {
            let number = self.locals.len();
            self.locals.entry(name.clone()).or_insert(number);
        }
    }

    /// Makes variables of the names that are not its own and are those of the function around it.
    pub(crate) fn close_over(&mut self, is_outer_variable: impl Fn(&str) -> bool) {
        struct Mentions<'a>(BTreeSet<&'a Name>);
        impl<'a> Visitor<'a> for Mentions<'a> {
            fn visit_stmt(&mut self, statement: &'a Stmt) {
                descend(|| walk_stmt(self, statement));
            }

            fn visit_expr(&mut self, expression: &'a Expr) {
                self.0.extend(expression.as_name_expr().map(|name| &name.id));
                descend(|| walk_expr(self, expression));
            }
        }
        let mut mentions = Mentions(BTreeSet::new());
        mentions.visit_body(&self.body);
        let is_free = |name: &&Name| !self.locals.contains_key(*name) && is_outer_variable(name);
        self.free = mentions.0.into_iter().filter(is_free).cloned().collect();
        self.number_locals();
    }
}

impl Drop for Definition {
    fn drop(&mut self) {
        let tree = (std::mem::take(&mut self.parameters), std::mem::take(&mut self.body));
        with_room_for(self.depth, || drop(tree));
    }
}

/// The names that `statements` assign or delete, with repeats.
pub(crate) fn assigned_names(statements: &[Stmt]) -> Vec<&Name> {
    let mut names = Names(Vec::new());
    names.visit_body(statements);
    names.0
}

/// As [`assigned_names`], for a target or an expression.
pub(crate) fn assigned_in(expression: &Expr) -> Vec<&Name> {
    let mut names = Names(Vec::new());
    names.visit_expr(expression);
    names.0
}

struct Names<'a>(Vec<&'a Name>);

impl<'a> Visitor<'a> for Names<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => {
                self.0.push(&function.name.id);
                self.visit_parameters(&function.parameters);
            }
            _ => descend(|| walk_stmt(self, statement)),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) if !name.ctx.is_load() => self.0.push(&name.id),
            Expr::Lambda(lambda) => lambda.parameters.iter().for_each(|it| self.visit_parameters(it)),
            _ => descend(|| walk_expr(self, expression)),
        }
    }

    /// Its target is not one of the function's variables.
    fn visit_comprehension(&mut self, clause: &'a Comprehension) {
        clause.ifs.iter().for_each(|test| self.visit_expr(test));
    }
}

#[derive(Default)]
struct Nonlocals {
    own: Vec<Name>,
    inner: Vec<Name>,
    function_depth: usize,
}

impl Visitor<'_> for Nonlocals {
    fn visit_stmt(&mut self, statement: &Stmt) {
        if let Stmt::Nonlocal(declaration) = statement {
            let names = if self.function_depth == 0 { &mut self.own } else { &mut self.inner };
            names.extend(declaration.names.iter().map(|name| name.id.clone()));
        }
        let is_function = usize::from(statement.is_function_def_stmt());
        self.function_depth += is_function;
        descend(|| walk_stmt(self, statement));
        self.function_depth -= is_function;
    }

    fn visit_expr(&mut self, _: &Expr) {}
}

struct File {
    text: Arc<str>,
    body: Vec<Stmt>,
    errors: Vec<ParseError>,
    depth: usize,
}

impl File {
    /// Remembers the last few texts, since a file's functions are compiled one after another.
    fn parse(text: &Arc<str>) -> Arc<Self> {
        const REMEMBERED: usize = 16;
        static RECENT: Mutex<VecDeque<Arc<File>>> = Mutex::new(VecDeque::new());
        let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(file) = recent().iter().find(|file| file.text == *text) {
            return file.clone();
        }
        let parsed = parse_unchecked_source(text, PySourceType::Ipynb);
        let mut gauge = DepthGauge::default();
        gauge.visit_body(parsed.suite());
        let errors = parsed.errors().to_vec();
        let body = parsed.into_suite().into();
        let file = Arc::new(Self { text: text.clone(), body, errors, depth: gauge.deepest });
        let mut recent = recent();
        recent.truncate(REMEMBERED - 1);
        recent.push_front(file.clone());
        file
    }
}

impl Drop for File {
    fn drop(&mut self) {
        with_room_for(self.depth, || self.body.clear());
    }
}

#[derive(Default)]
struct DepthGauge {
    depth: usize,
    deepest: usize,
}

impl DepthGauge {
    fn enter(&mut self, walk: impl FnOnce(&mut Self)) {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        descend(|| walk(self));
        self.depth -= 1;
    }
}

impl Visitor<'_> for DepthGauge {
    fn visit_stmt(&mut self, statement: &Stmt) {
        self.enter(|gauge| walk_stmt(gauge, statement));
    }

    fn visit_expr(&mut self, expression: &Expr) {
        self.enter(|gauge| walk_expr(gauge, expression));
    }
}

struct Finder {
    offset: TextSize,
    depth: usize,
    found: Option<(Definition, TextRange)>,
}

impl Finder {
    fn keep(&mut self, mut definition: Definition, range: TextRange) {
        definition.depth = self.depth;
        self.found = Some((definition, range));
    }
}

impl Visitor<'_> for Finder {
    fn visit_stmt(&mut self, statement: &Stmt) {
        if !statement.range().contains(self.offset) {
            return;
        }
        if let Stmt::FunctionDef(function) = statement {
            let head = function.decorator_list.last().map_or(function.start(), Ranged::end);
            if !function.is_async && (head..function.name.start()).contains(&self.offset) {
                return self.keep(Definition::function(function.clone()), function.range);
            }
        }
        walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Lambda(lambda) if lambda.start() == self.offset => {
                let parameters = lambda.parameters.as_deref().cloned().unwrap_or_default();
                self.keep(Definition::lambda("<lambda>", parameters, lambda.body.clone()), lambda.range);
            }
            _ if expression.range().contains(self.offset) => walk_expr(self, expression),
            _ => {}
        }
    }
}
