//! Expressions, and the conditions of branches.

use ruff_python_ast::{BoolOp, CmpOp, Expr, ExprSubscript, UnaryOp};
use ruff_text_size::Ranged;

use super::{Flow, Lowering, typing, unsupported};
use crate::containers::Kind;
use crate::value::{Group, Part, Static, Value};

impl Lowering<'_, '_> {
    pub(super) fn expression(&mut self, expression: &Expr) -> Flow {
        let value = self.nullable(expression)?;
        self.at(expression.range(), |this| this.present(value))
    }

    /// As [`Self::expression`], where an optional value may stay one.
    pub(super) fn nullable(&mut self, expression: &Expr) -> Flow {
        let value = self.unforced(expression)?;
        if value.ty.is_pending() { self.at(expression.range(), |this| this.force(value)) } else { Ok(value) }
    }

    /// As [`Self::expression`], where an array expression may stay pending.
    pub(super) fn term(&mut self, expression: &Expr) -> Flow {
        let value = self.unforced(expression)?;
        self.at(expression.range(), |this| this.present(value))
    }

    /// A value that may be optional or pending.
    pub(super) fn unforced(&mut self, expression: &Expr) -> Flow {
        self.at(expression.range(), |this| match this.integer_literal(expression) {
            Some(value) => value,
            None => this.evaluate(expression),
        })
    }

    /// None stands for an expression that is left out.
    pub(super) fn optional_expression(&mut self, expression: Option<&Expr>) -> Flow {
        expression.map_or(Ok(Value::NONE), |expression| self.nullable(expression))
    }

    /// An expression that is only iterated over, where a list serves as well as a tuple.
    pub(super) fn sequence_expression(&mut self, expression: &Expr) -> Flow {
        match expression {
            Expr::List(list) if !(self.has_heap() && list.elts.iter().any(Expr::is_starred_expr)) => {
                self.at(list.range, |this| this.tuple_expression(&list.elts))
            }
            _ => self.expression(expression),
        }
    }

    /// What a subscript reads from. One item of a list is that of a tuple, but a slice of it is a list.
    fn indexed(&mut self, subscript: &ExprSubscript) -> Flow {
        if subscript.slice.is_slice_expr() {
            return self.expression(&subscript.value);
        }
        self.sequence_expression(&subscript.value)
    }

    fn evaluate(&mut self, expression: &Expr) -> Flow {
        match expression {
            Expr::Name(name) => self.read(&name.id),
            Expr::NumberLiteral(literal) => self.number_literal(&literal.value),
            Expr::BooleanLiteral(literal) => Ok(Value::bool(self.ir.bool(literal.value))),
            Expr::StringLiteral(literal) => Ok(Value::string(literal.value.to_str())),
            Expr::NoneLiteral(_) => Ok(Value::NONE),
            Expr::EllipsisLiteral(_) => Ok(Static::Ellipsis.into()),
            Expr::FString(string) => self.formatted_string(string),
            Expr::Tuple(tuple) => self.tuple_expression(&tuple.elts),
            Expr::BinOp(operation) => self.binary_expression(operation),
            Expr::UnaryOp(operation) if operation.op == UnaryOp::Not => {
                self.condition(expression).map(Value::bool)
            }
            Expr::UnaryOp(operation) => {
                let operand = self.term(&operation.operand)?;
                self.operate_unary(operation.op, operand)
            }
            Expr::BoolOp(operation) => self.short_circuit(operation.op, &operation.values, Self::nullable),
            Expr::Compare(chain) => {
                let left = self.comparand(&chain.left)?;
                self.comparison_chain(left, &chain.ops, &chain.comparators)
            }
            Expr::If(choice) => {
                let condition = self.condition(&choice.test)?;
                let mut sides = [None, None];
                let [first, second] = &mut sides;
                let result = self.choose(
                    condition,
                    |this| Ok(first.insert(this.nullable(&choice.body)?).clone()),
                    |this| Ok(second.insert(this.nullable(&choice.orelse)?).clone()),
                )?;
                self.remark_on_widening(sides.iter().flatten(), &result);
                Ok(result)
            }
            Expr::Named(named) => {
                let value = self.nullable(&named.value)?;
                self.assign(&named.target, value.clone())?;
                Ok(value)
            }
            Expr::Call(call) => self.call_expression(call),
            Expr::Attribute(attribute) => {
                let value = self.unforced(&attribute.value)?;
                let value = self.at(attribute.value.range(), |this| this.present_member(value))?;
                self.attribute(value, &attribute.attr)
            }
            Expr::Subscript(subscript) => {
                let place = vec![self.indexed(subscript)?, self.term(&subscript.slice)?];
                self.subscript(subscript, "operator.getitem", place)
            }
            Expr::Slice(slice) => {
                let bounds = [&slice.lower, &slice.upper, &slice.step].into_iter();
                let bounds: Flow<Vec<_>> = bounds.map(|it| self.optional_expression(it.as_deref())).collect();
                self.slice(&bounds?)
            }
            Expr::Starred(_) => Err(typing("`*` cannot be used here")),
            Expr::Lambda(lambda) => self.inner_function(lambda.start()),
            Expr::List(list) => self.display(Kind::List, list.range, &list.elts),
            Expr::Dict(_) => Err(unsupported("a dictionary")),
            Expr::Set(set) => self.display(Kind::Set, set.range, &set.elts),
            Expr::ListComp(it) => self.comprehension(Kind::List, it.range, &it.elt, &it.generators),
            Expr::SetComp(it) => self.comprehension(Kind::Set, it.range, &it.elt, &it.generators),
            Expr::DictComp(_) => Err(unsupported("a dictionary comprehension")),
            Expr::Generator(_) => Err(unsupported("a generator expression")),
            Expr::Yield(_) | Expr::YieldFrom(_) => Err(unsupported("a generator (`yield`)")),
            Expr::Await(_) => Err(unsupported("`await`")),
            Expr::TString(_) => Err(unsupported("a template string")),
            Expr::BytesLiteral(_) => Err(unsupported("a bytes literal")),
            Expr::IpyEscapeCommand(_) => Err(unsupported("an IPython command")),
        }
    }

    /// An argument of a call. NumPy's functions only read lists, so a literal one goes to them as a tuple.
    pub(super) fn argument(&mut self, expression: &Expr, is_for_numpy: bool) -> Flow {
        match expression {
            Expr::List(list) if is_for_numpy && !list.elts.iter().any(Expr::is_starred_expr) => {
                self.at(list.range, |this| {
                    let item = |item| this.argument(item, true).and_then(|item| this.force(item));
                    let items = list.elts.iter().map(item).collect::<Flow<_>>()?;
                    this.group(Group::Tuple, items)
                })
            }
            _ => self.unforced(expression),
        }
    }

    fn tuple_expression(&mut self, items: &[Expr]) -> Flow {
        let items = self.expression_list(items)?;
        self.group(Group::Tuple, items)
    }

    /// The values of `expressions`, with starred ones spread out.
    pub(super) fn expression_list(&mut self, expressions: &[Expr]) -> Flow<Vec<Value>> {
        let mut values = Vec::with_capacity(expressions.len());
        for expression in expressions {
            if let Expr::Starred(starred) = expression {
                let iterable = self.sequence_expression(&starred.value)?;
                values.extend(self.at(starred.range, |this| this.spread(&iterable))?);
            } else {
                values.push(self.nullable(expression)?);
            }
        }
        Ok(values)
    }

    /// Whether `expression` is true. Here the operands of `and` and `or` need no type in common.
    pub(super) fn condition(&mut self, expression: &Expr) -> Flow<Part> {
        self.at(expression.range(), |this| match expression {
            Expr::UnaryOp(operation) if operation.op == UnaryOp::Not => {
                let operand = this.condition(&operation.operand)?;
                Ok(this.ir.not(operand))
            }
            Expr::BoolOp(operation) => {
                let operand = |this: &mut Self, operand: &Expr| this.condition(operand).map(Value::bool);
                Ok(this.short_circuit(operation.op, &operation.values, operand)?.parts[0])
            }
            _ => {
                let mut value = this.evaluate(expression)?;
                if value.ty.array_like().is_some() {
                    value = this.call_named("builtins.bool", vec![value])?;
                }
                this.truth(&value)
            }
        })
    }

    fn short_circuit(
        &mut self,
        op: BoolOp,
        operands: &[Expr],
        evaluate: fn(&mut Self, &Expr) -> Flow,
    ) -> Flow {
        let first = evaluate(self, &operands[0])?;
        operands[1..].iter().try_fold(first, |so_far, operand| {
            let truth = self.truth(&so_far)?;
            let next = |this: &mut Self| evaluate(this, operand);
            // A boolean that ends the chain has a known value, so `x and False` is a constant.
            let is_bool = so_far.as_real() == Some(truth);
            let last = if is_bool { Value::bool(self.ir.bool(op == BoolOp::Or)) } else { so_far };
            match op {
                BoolOp::And => self.choose(truth, next, |_| Ok(last)),
                BoolOp::Or => self.choose(truth, |_| Ok(last), next),
            }
        })
    }

    fn comparison_chain(&mut self, left: Value, ops: &[CmpOp], operands: &[Expr]) -> Flow {
        let mut left = [left];
        let right = self.later(&mut left, |this| match ops[0] {
            CmpOp::In | CmpOp::NotIn if operands[0].is_list_expr() => this.sequence_expression(&operands[0]),
            CmpOp::In | CmpOp::NotIn
                if let Expr::Set(set) = &operands[0]
                    && set.elts.iter().all(Expr::is_literal_expr) =>
            {
                this.tuple_expression(&set.elts)
            }
            _ => this.comparand(&operands[0]),
        })?;
        let [left] = left;
        let outcome = self.operate_comparison(ops[0], left, right.clone())?;
        if ops.len() == 1 {
            return Ok(outcome);
        }
        let holds = self.truth(&outcome)?;
        let rest = |this: &mut Self| {
            this.at(operands[1].range(), |this| this.comparison_chain(right, &ops[1..], &operands[1..]))
        };
        self.choose(holds, rest, |this| Ok(Value::bool(this.ir.bool(false))))
    }
}
