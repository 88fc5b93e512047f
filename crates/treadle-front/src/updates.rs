//! How the body of a parallel loop uses names, as far as its syntax shows.

use ruff_python_ast::comparable::ComparableExpr;
use ruff_python_ast::name::Name;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, ExprBinOp, ExprCall, Operator, Stmt, StmtFor};
use rustc_hash::FxHashSet;

use crate::limits::descend;

/// A statement such as `total += x[i]` or `best[0] = max(best[0], x[i])`.
pub(crate) struct Update<'a> {
    pub name: &'a Name,
    pub path: Path<'a>,
    pub steps: Vec<Step<'a>>,
    /// Whether it is written as `+=` is.
    pub is_augmented: bool,
}

/// What follows the name in a target: each index, or `None` for an attribute.
type Path<'a> = Vec<Option<&'a Expr>>;

/// One operation between the old value and the new.
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Operator(Operator),
    /// A call of this.
    Call(&'a Expr),
}

/// Which places an update changes, from the most to the least shared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// The same in every iteration.
    Common,
    /// Those that data chooses, as in a histogram.
    Scattered,
    /// Those of this iteration, it seems: that no two meet is the program's promise.
    Own,
}

type Names<'a> = FxHashSet<&'a Name>;

#[derive(Default)]
pub(crate) struct Survey<'a> {
    pub updates: Vec<Update<'a>>,
    /// The names that are used other than as the targets of updates, or for their shapes.
    pub used: Names<'a>,
    /// The names whose values may be read.
    loaded: Names<'a>,
    /// The items that are assigned, other than by updates.
    stores: Vec<(&'a Name, Path<'a>)>,
    /// Whether a `break` or a `return` may end the loop.
    pub leaves: bool,
    /// The names whose values may depend on the iteration.
    varying: Names<'a>,
    /// Those of them that move in step with it.
    stepping: Names<'a>,
    /// The target and the source of each assignment.
    flows: Vec<(&'a Expr, &'a Expr)>,
    loop_depth: usize,
    function_depth: usize,
}

impl<'a> Survey<'a> {
    pub(crate) fn of(parts: &'a StmtFor) -> Self {
        let mut survey = Self::default();
        survey.visit_expr(&parts.target);
        let targets = survey.used.clone();
        survey.visit_body(&parts.body);
        survey.varying = survey.spread(targets.clone(), |source, names| survey.varies(source, names));
        survey.stepping = survey.spread(targets, steps);
        survey
    }

    /// `names`, and those that are assigned from an expression that `follows` them.
    fn spread(&self, mut names: Names<'a>, follows: impl Fn(&Expr, &Names) -> bool) -> Names<'a> {
        let mut flows = self.flows.clone();
        while let Some(found) = flows.iter().position(|(_, source)| follows(source, &names)) {
            let target = flows.swap_remove(found).0;
            names.extend(Mentions::of(target.as_subscript_expr().map_or(target, |it| &it.value)).names);
        }
        names
    }

    /// The names whose items are read, and are assigned only at places that every iteration has in common.
    pub(crate) fn scratch(&self) -> impl Iterator<Item = &'a Name> {
        let is_common = |name| {
            self.stores.iter().all(|(other, path)| *other != name || self.reach(path) == Reach::Common)
        };
        self.stores
            .iter()
            .map(|store| store.0)
            .filter(move |&name| self.loaded.contains(name) && is_common(name))
    }

    pub(crate) fn reach(&self, path: &Path) -> Reach {
        let reach = |index| match index {
            _ if steps(index, &self.stepping) => Reach::Own,
            _ if self.varies(index, &self.varying) => Reach::Scattered,
            _ => Reach::Common,
        };
        path.iter().flatten().copied().map(reach).max().unwrap_or(Reach::Common)
    }

    /// Whether `expression` may depend on one of `names`, or on anything unseen.
    fn varies(&self, expression: &Expr, names: &Names) -> bool {
        let mut mentions = Mentions::of(expression);
        // Storing items does not change an array's shape.
        let is_rebound = |name| {
            self.flows.iter().any(|(to, _)| !to.is_subscript_expr() && Mentions::of(to).names.contains(&name))
        };
        for name in mentions.measured.into_iter().filter(|&name| !is_rebound(name)) {
            if let Some(found) = mentions.names.iter().position(|&other| other == name) {
                mentions.names.remove(found);
            }
        }
        mentions.has_call || mentions.names.iter().any(|name| names.contains(name))
    }
}

/// Whether `expression` moves in step with one of `names`, as `2 * i + 1` does and `bins[i]` does not.
fn steps(expression: &Expr, names: &Names) -> bool {
    let inner = |expression| descend(|| steps(expression, names));
    match expression {
        Expr::Name(name) => names.contains(&name.id),
        Expr::BinOp(it) => {
            matches!(it.op, Operator::Add | Operator::Sub | Operator::Mult | Operator::LShift)
                && (inner(&it.left) || inner(&it.right))
        }
        Expr::UnaryOp(it) => inner(&it.operand),
        Expr::Tuple(it) => it.elts.iter().any(inner),
        Expr::Slice(it) => it.lower.as_deref().is_some_and(inner),
        Expr::Subscript(it) => inner(&it.value),
        Expr::Call(call) => is_range(call) && call.arguments.args.len() > 1 && inner(&call.arguments.args[0]),
        _ => false,
    }
}

fn is_range(call: &ExprCall) -> bool {
    matches!(callee_name(&call.func), Some("range" | "prange"))
}

impl<'a> Visitor<'a> for Survey<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Assign(assign) => self.flows.extend(assign.targets.iter().map(|it| (it, &*assign.value))),
            Stmt::AnnAssign(assign) => {
                self.flows.extend(assign.value.iter().map(|it| (&*assign.target, &**it)))
            }
            Stmt::AugAssign(assign) => self.flows.push((&assign.target, &assign.value)),
            Stmt::For(parts) => self.flows.push((&parts.target, &parts.iter)),
            Stmt::Break(_) => self.leaves |= self.loop_depth == 0,
            Stmt::Return(_) => self.leaves |= self.function_depth == 0,
            _ => {}
        }
        if let Some((update, operands)) = as_update(statement).filter(|_| self.function_depth == 0) {
            operands
                .into_iter()
                .chain(update.path.iter().flatten().copied())
                .for_each(|operand| self.visit_expr(operand));
            return self.updates.push(update);
        }
        let (head, body, orelse): (Vec<&Expr>, _, _) = match statement {
            Stmt::For(parts) => (vec![&parts.target, &parts.iter], &parts.body, &parts.orelse),
            Stmt::While(parts) => (vec![&parts.test], &parts.body, &parts.orelse),
            _ => {
                let is_function = usize::from(statement.is_function_def_stmt());
                self.function_depth += is_function;
                descend(|| walk_stmt(self, statement));
                return self.function_depth -= is_function;
            }
        };
        head.into_iter().for_each(|expression| self.visit_expr(expression));
        self.loop_depth += 1;
        descend(|| self.visit_body(body));
        self.loop_depth -= 1;
        descend(|| self.visit_body(orelse));
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            _ if measured(expression).is_some_and(Expr::is_name_expr) => {}
            Expr::Name(name) => {
                self.used.insert(&name.id);
                self.loaded.insert(&name.id);
            }
            Expr::Subscript(item)
                if item.ctx.is_store()
                    && let Some((name, path)) = place(expression) =>
            {
                self.used.insert(name);
                path.iter().flatten().for_each(|index| self.visit_expr(index));
                self.stores.push((name, path));
            }
            _ => {
                self.flows.extend(expression.as_named_expr().map(|named| (&*named.target, &*named.value)));
                descend(|| walk_expr(self, expression));
            }
        }
    }
}

/// The `x` of `len(x)`, `x.shape` and their like.
fn measured(expression: &Expr) -> Option<&Expr> {
    match expression {
        Expr::Attribute(it) if ["shape", "size", "ndim"].contains(&it.attr.as_str()) => Some(&it.value),
        Expr::Call(call) if callee_name(&call.func) == Some("len") => call.arguments.args.first(),
        _ => None,
    }
}

fn callee_name(callee: &Expr) -> Option<&str> {
    match callee {
        Expr::Name(name) => Some(&name.id),
        Expr::Attribute(attribute) => Some(&attribute.attr),
        _ => None,
    }
}

/// The update that `statement` is, and its other operands.
fn as_update(statement: &Stmt) -> Option<(Update<'_>, Vec<&Expr>)> {
    let (target, (steps, operands)) = match statement {
        Stmt::AugAssign(assign) => (&*assign.target, (vec![Step::Operator(assign.op)], vec![&*assign.value])),
        Stmt::Assign(assign) if let [target] = &assign.targets[..] => {
            (target, path_to(target, &assign.value).filter(|path| !path.0.is_empty())?)
        }
        _ => return None,
    };
    let (name, path) = place(target)?;
    Some((Update { name, path, steps, is_augmented: statement.is_aug_assign_stmt() }, operands))
}

fn place(mut target: &Expr) -> Option<(&Name, Path<'_>)> {
    let mut path = Vec::new();
    loop {
        let (inner, index) = match target {
            Expr::Subscript(it) => (&it.value, Some(&*it.slice)),
            Expr::Attribute(it) => (&it.value, None),
            _ => return Some((&target.as_name_expr()?.id, path)),
        };
        path.insert(0, index);
        target = inner;
    }
}

/// The steps that lead from `target` to `value`, and the operands that they take beside it.
fn path_to<'a>(target: &Expr, value: &'a Expr) -> Option<(Vec<Step<'a>>, Vec<&'a Expr>)> {
    let (step, operands, candidates): (_, Vec<&Expr>, _) = match value {
        Expr::Name(_) | Expr::Subscript(_) | Expr::Attribute(_) => {
            return (ComparableExpr::from(value) == ComparableExpr::from(target)).then(Default::default);
        }
        Expr::BinOp(ExprBinOp { left, op, right, .. }) => {
            use Operator::*;
            let commutes = matches!(op, Add | Mult | BitAnd | BitOr | BitXor);
            (Step::Operator(*op), vec![left, right], 1 + usize::from(commutes))
        }
        Expr::Call(call) if call.arguments.keywords.is_empty() && is_dotted_name(&call.func) => {
            (Step::Call(&call.func), call.arguments.args.iter().collect(), call.arguments.args.len())
        }
        _ => return None,
    };
    (0..candidates).find_map(|position| {
        let (mut steps, mut others) = descend(|| path_to(target, operands[position]))?;
        steps.push(step);
        others.extend([&operands[..position], &operands[position + 1..]].concat());
        others.extend(value.as_call_expr().map(|call| &*call.func));
        Some((steps, others))
    })
}

/// Whether `expression` is like `np.maximum`.
pub(crate) fn is_dotted_name(mut expression: &Expr) -> bool {
    while let Expr::Attribute(attribute) = expression {
        expression = &attribute.value;
    }
    expression.is_name_expr()
}

/// What the value of an expression may depend on.
#[derive(Default)]
pub(crate) struct Mentions<'a> {
    pub names: Vec<&'a Name>,
    /// Those among them of which only the shape is asked.
    measured: Vec<&'a Name>,
    has_call: bool,
}

impl<'a> Mentions<'a> {
    pub(crate) fn of(expression: &'a Expr) -> Self {
        let mut mentions = Self::default();
        mentions.visit_expr(expression);
        mentions
    }

    /// Those of each iteration.
    pub(crate) fn in_loop(syntax: &'a StmtFor) -> Self {
        let mut mentions = Self::of(&syntax.target);
        mentions.visit_body(&syntax.body);
        mentions
    }
}

impl<'a> Visitor<'a> for Mentions<'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        self.names.extend(expression.as_name_expr().map(|name| &name.id));
        self.measured.extend(measured(expression).and_then(Expr::as_name_expr).map(|name| &name.id));
        if let Expr::Call(call) = expression {
            self.has_call |= !is_range(call) && measured(expression).is_none();
        }
        descend(|| walk_expr(self, expression));
    }
}
