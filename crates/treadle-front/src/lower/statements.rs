//! Statements, and the targets of assignments.

use ruff_python_ast::{Expr, Identifier, Stmt, StmtAssert, StmtAugAssign, StmtGlobal, StmtIf, StmtNonlocal};
use ruff_text_size::Ranged;

use super::selections::is_selection;
use super::{Flow, Lowering, typing, unsupported};
use crate::syntax::assigned_names;
use crate::value::{FunctionId, Group, Ty, Value};

/// A longer chain of `elif`s is lowered side by side rather than nested.
const NESTED_CLAUSES: usize = 16;

/// A test, which `else` lacks, and its body.
type Clause<'a> = (Option<&'a Expr>, &'a [Stmt]);

impl Lowering<'_, '_> {
    pub(super) fn statement(&mut self, statement: &Stmt) -> Flow<()> {
        self.compiler.host.attend()?;
        match statement {
            Stmt::Pass(_) => Ok(()),
            Stmt::Expr(statement) => self.nullable(&statement.value).map(drop),
            Stmt::Assign(assign) if let [Expr::Subscript(target)] = &assign.targets[..] => {
                self.assign_item(target, &assign.value)
            }
            Stmt::Assign(assign) => {
                let value = self.nullable(&assign.value)?;
                assign.targets.iter().try_for_each(|target| self.assign(target, value.clone()))
            }
            Stmt::AnnAssign(assign) => assign.value.iter().try_for_each(|value| {
                let value = self.nullable(value)?;
                self.assign(&assign.target, value)
            }),
            Stmt::AugAssign(assign) => self.update(assign),
            Stmt::Delete(delete) => delete.targets.iter().try_for_each(|target| {
                if let Expr::Subscript(item) = target {
                    let place = vec![self.expression(&item.value)?, self.expression(&item.slice)?];
                    return self.call_named("operator.delitem", place).map(drop);
                }
                let Expr::Name(name) = target else {
                    return Err(unsupported("`del` of anything but a name or an item"));
                };
                self.read(&name.id)?;
                self.write(&name.id, Value::UNBOUND)
            }),
            Stmt::If(statement) => self.if_statement(statement),
            Stmt::While(parts) => self.while_loop(statement, parts),
            Stmt::For(parts) if parts.is_async => Err(unsupported("`async for`")),
            Stmt::For(parts) => self.for_loop(statement, parts),
            Stmt::Break(_) | Stmt::Continue(_) => {
                let labels = *self.loops.last().ok_or_else(|| typing("this is not inside a loop"))?;
                Err(self.jump(if statement.is_break_stmt() { labels.on_break } else { labels.on_continue }))
            }
            Stmt::Return(statement) => {
                let value = self.optional_expression(statement.value.as_deref())?;
                self.return_value(value)
            }
            Stmt::Raise(raise) => match (&raise.exc, &raise.cause) {
                (Some(exception), None) => {
                    let exception = self.expression(exception)?;
                    self.raise(&exception)
                }
                (None, _) => Err(unsupported("a bare `raise`")),
                _ => Err(unsupported("`raise ... from`")),
            },
            Stmt::Assert(assert) => self.assert(assert),
            Stmt::FunctionDef(function) if !function.decorator_list.is_empty() => {
                Err(unsupported("a decorator on an inner function"))
            }
            Stmt::FunctionDef(function) => {
                let value = self.inner_function(function.start())?;
                self.write(&function.name, value)
            }
            Stmt::ClassDef(_) => Err(unsupported("a `class` definition")),
            Stmt::TypeAlias(_) => Err(unsupported("a `type` statement")),
            Stmt::With(with) if self.source_text(with.items[0].range).contains("objmode") => {
                Err(unsupported("object mode (`objmode`)"))
            }
            Stmt::With(_) => Err(unsupported("a `with` statement")),
            Stmt::Match(_) => Err(unsupported("a `match` statement")),
            Stmt::Try(_) => Err(unsupported("a `try` statement")),
            Stmt::Import(_) | Stmt::ImportFrom(_) => Err(unsupported("an `import` statement")),
            Stmt::Global(StmtGlobal { names, .. }) | Stmt::Nonlocal(StmtNonlocal { names, .. }) => {
                self.declare_outer(names, statement.is_global_stmt())
            }
            Stmt::IpyEscapeCommand(_) => Err(unsupported("an IPython command")),
        }
    }

    /// `global` or `nonlocal`. Only the variables of a compiled function can be assigned.
    fn declare_outer(&self, names: &[Identifier], is_global: bool) -> Flow<()> {
        let (assigned, keyword) =
            (assigned_names(&self.function.definition.body), if is_global { "global" } else { "nonlocal" });
        let is_lent = |name: &Identifier| !is_global && self.function.definition.free.contains(&name.id);
        match names.iter().find(|name| assigned.contains(&&name.id) && !is_lent(name)) {
            Some(name) => Err(unsupported(format!("assignment to the `{keyword}` variable `{name}`"))),
            // It would find the variables of the functions around it first.
            None if is_global && matches!(self.function.id, FunctionId::Inner(..)) => {
                Err(unsupported("a `global` statement in an inner function"))
            }
            None => Ok(()),
        }
    }

    fn if_statement(&mut self, statement: &StmtIf) -> Flow<()> {
        let mut clauses: Vec<Clause> = vec![(Some(&statement.test), &statement.body)];
        clauses.extend(
            statement.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..])),
        );
        if clauses.len() <= NESTED_CLAUSES {
            return self.nested_clauses(&clauses);
        }
        self.block(|this, end| {
            clauses.iter().try_for_each(|&(test, body)| {
                let condition = test.map_or(Ok(this.ir.bool(true)), |test| this.condition(test))?;
                this.branch(
                    condition,
                    |this| this.statements(body).and_then(|()| Err(this.jump(end))),
                    |_| Ok(()),
                )
            })
        })
    }

    fn nested_clauses(&mut self, clauses: &[Clause]) -> Flow<()> {
        match clauses {
            [] => Ok(()),
            [(None, body), ..] => self.statements(body),
            [(Some(test), body), rest @ ..] => {
                let condition = self.condition(test)?;
                self.at(test.range(), |this| {
                    this.branch(condition, |this| this.statements(body), |this| this.nested_clauses(rest))
                })
            }
        }
    }

    fn assert(&mut self, assert: &StmtAssert) -> Flow<()> {
        let condition = self.condition(&assert.test)?;
        let check = |this: &mut Self, condition| {
            let message = assert.msg.as_ref().map(|message| this.expression(message)).transpose()?;
            this.check_with(condition, "AssertionError", message.as_slice())
        };
        if assert.msg.as_ref().is_none_or(|message| message.is_literal_expr()) {
            return check(self, condition);
        }
        // The message is evaluated only on failure.
        self.branch(condition, |_| Ok(()), |this| check(this, this.ir.bool(false)))
    }

    pub(super) fn assign(&mut self, target: &Expr, value: Value) -> Flow<()> {
        self.at(target.range(), |this| match target {
            Expr::Name(name) => this.write(&name.id, value),
            Expr::Subscript(subscript) => {
                let (base, index) = (this.expression(&subscript.value)?, this.expression(&subscript.slice)?);
                this.subscript(subscript, "operator.setitem", vec![base, index, value]).map(drop)
            }
            Expr::Tuple(tuple) => this.assign_each(&tuple.elts, value),
            Expr::List(list) => this.assign_each(&list.elts, value),
            Expr::Starred(starred) => this.assign(&starred.value, value),
            Expr::Attribute(attribute) => {
                let owner = this.expression(&attribute.value)?;
                this.set_attribute(owner, &attribute.attr, value)
            }
            _ => Err(typing("this cannot be assigned to")),
        })
    }

    fn set_attribute(&mut self, owner: Value, name: &str, value: Value) -> Flow<()> {
        if !matches!(owner.ty, Ty::Array(array) if array.element.number().is_none()) {
            return Err(unsupported(format!("assignment to an attribute of {}", owner.ty)));
        }
        let value = self.wholly_present(value)?;
        self.call_named("operator.setitem", vec![owner, Value::string(name), value]).map(drop)
    }

    fn assign_each(&mut self, targets: &[Expr], iterable: Value) -> Flow<()> {
        let iterable = &self.present(iterable)?;
        let items = match targets.iter().position(Expr::is_starred_expr) {
            None => self.unpack(iterable, targets.len())?,
            Some(star) => {
                let mut items = self.spread(iterable)?;
                let Some(count) = (items.len() + 1).checked_sub(targets.len()) else {
                    return Err(typing(format!("{} has too few values to unpack", iterable.ty)));
                };
                let rest = Value::group(Group::Tuple, items.drain(star..star + count));
                items.insert(star, rest);
                items
            }
        };
        targets.iter().zip(items).try_for_each(|(target, item)| self.assign(target, item))
    }

    /// `target += value` and its like, which evaluate the parts of the target once.
    fn update(&mut self, assign: &StmtAugAssign) -> Flow<()> {
        // A view changes in place, so there is nothing to write back.
        let updated = |this: &mut Self, old: Value, is_copy: bool| {
            let old = this.present(old)?;
            let operand = this.operand(&assign.value, assign.op, &old)?;
            let is_view = matches!(old.ty, Ty::Array(_)) && !is_copy;
            let new = this.operate_in_place(assign.op, old, operand)?;
            Flow::Ok((!is_view || assign.target.is_name_expr()).then_some(new))
        };
        match &*assign.target {
            Expr::Subscript(subscript) => {
                let place = vec![self.expression(&subscript.value)?, self.expression(&subscript.slice)?];
                let access = |this: &mut Self, name, arguments| {
                    this.at(subscript.range, |this| this.subscript(subscript, name, arguments))
                };
                let old = access(self, "operator.getitem", place.clone())?;
                let Some(new) = updated(self, old, is_selection(&place[1]))? else { return Ok(()) };
                access(self, "operator.setitem", [place, vec![new]].concat()).map(drop)
            }
            Expr::Attribute(attribute) => {
                let owner = self.expression(&attribute.value)?;
                let old = self.attribute(owner.clone(), &attribute.attr)?;
                updated(self, old, false)?
                    .map_or(Ok(()), |new| self.set_attribute(owner, &attribute.attr, new))
            }
            target => {
                let old = self.expression(target)?;
                updated(self, old, false)?.map_or(Ok(()), |new| self.assign(target, new))
            }
        }
    }
}
