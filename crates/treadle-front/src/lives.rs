//! Where in its function each variable matters. Joins and sweeps leave out the others, or their cost would grow
//! with the number of variables times the number of paths.

use ruff_python_ast::name::Name;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::FxHashMap;

use crate::limits::descend;
use crate::syntax::Definition;

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Unmentioned,
    /// From a statement that assigns it to the end of that statement's block. Nothing else mentions it.
    Temporary(TextRange),
    Lasting,
    /// An inner function or a generator names it, and may read it wherever that runs.
    Captured,
}

/// By the numbers of the variables.
pub(crate) struct Lives(Vec<Life>);

impl Lives {
    pub(crate) fn of(definition: &Definition) -> Self {
        let Definition { locals, parameters, free, body, .. } = definition;
        let mut finder = Finder { locals, lives: vec![Life::Unmentioned; locals.len()], is_inner: false };
        finder.lives.iter_mut().take(parameters.len() + free.len()).for_each(|life| *life = Life::Lasting);
        finder.visit_body(body);
        Self(finder.lives)
    }

    /// Whether the statement at `range` assigns the variable before each read, and no other reads it.
    pub(crate) fn is_within(&self, slot: usize, range: TextRange) -> bool {
        matches!(self.0.get(slot), Some(&Life::Temporary(own)) if range.contains_range(own))
    }

    /// The variables that code may read without naming them.
    pub(crate) fn captured(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&slot| self.0[slot] == Life::Captured)
    }
}

struct Finder<'a> {
    locals: &'a FxHashMap<Name, usize>,
    lives: Vec<Life>,
    is_inner: bool,
}

impl Finder<'_> {
    /// `rest` is the assignment with all that follows it in its block.
    fn assign(&mut self, target: &Expr, rest: TextRange) {
        match target {
            Expr::Tuple(tuple) => tuple.iter().for_each(|item| descend(|| self.assign(item, rest))),
            Expr::Name(name)
                if let Some(&slot) = self.locals.get(&name.id)
                    && self.lives[slot] == Life::Unmentioned
                    && !self.is_inner =>
            {
                self.lives[slot] = Life::Temporary(rest);
            }
            _ => self.visit_expr(target),
        }
    }

    fn enter(&mut self, is_inner: bool, visit: impl FnOnce(&mut Self)) {
        let was_inner = self.is_inner;
        self.is_inner |= is_inner;
        descend(|| visit(self));
        self.is_inner = was_inner;
    }
}

impl Visitor<'_> for Finder<'_> {
    fn visit_body(&mut self, body: &[Stmt]) {
        let Some(last) = body.last() else { return };
        for statement in body {
            if let Stmt::Assign(assign) = statement {
                self.visit_expr(&assign.value);
                assign
                    .targets
                    .iter()
                    .for_each(|target| self.assign(target, assign.range.cover(last.range())));
            } else {
                self.enter(statement.is_function_def_stmt(), |this| walk_stmt(this, statement));
            }
        }
    }

    fn visit_expr(&mut self, expression: &Expr) {
        if let Some(&slot) = expression.as_name_expr().and_then(|name| self.locals.get(&name.id)) {
            self.lives[slot] = match self.lives[slot] {
                _ if self.is_inner => Life::Captured,
                life @ Life::Temporary(own) if own.contains_range(expression.range()) => life,
                Life::Captured => Life::Captured,
                _ => Life::Lasting,
            };
        }
        let is_inner = matches!(expression, Expr::Lambda(_) | Expr::Generator(_));
        self.enter(is_inner, |this| walk_expr(this, expression));
    }
}
