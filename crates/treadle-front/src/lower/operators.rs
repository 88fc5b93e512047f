//! Operators. Each is a call of its function in `operator`, so that overloads apply to both spellings.

use ruff_python_ast::{CmpOp, ExprBinOp, Operator, UnaryOp};
use treadle_ir::Compare;

use super::{Flow, Lowering, Stop, typing};
use crate::value::{Ty, Value};

const BINARY: [(Operator, &str); 13] = [
    (Operator::Add, "add"),
    (Operator::Sub, "sub"),
    (Operator::Mult, "mul"),
    (Operator::MatMult, "matmul"),
    (Operator::Div, "truediv"),
    (Operator::FloorDiv, "floordiv"),
    (Operator::Mod, "mod"),
    (Operator::Pow, "pow"),
    (Operator::LShift, "lshift"),
    (Operator::RShift, "rshift"),
    (Operator::BitAnd, "and_"),
    (Operator::BitOr, "or_"),
    (Operator::BitXor, "xor"),
];

const UNARY: [(UnaryOp, &str); 4] =
    [(UnaryOp::USub, "neg"), (UnaryOp::UAdd, "pos"), (UnaryOp::Invert, "invert"), (UnaryOp::Not, "not_")];

const COMPARISONS: [((CmpOp, Compare), &str); 6] = [
    ((CmpOp::Eq, Compare::Eq), "eq"),
    ((CmpOp::NotEq, Compare::Ne), "ne"),
    ((CmpOp::Lt, Compare::Lt), "lt"),
    ((CmpOp::LtE, Compare::Le), "le"),
    ((CmpOp::Gt, Compare::Gt), "gt"),
    ((CmpOp::GtE, Compare::Ge), "ge"),
];

fn function_name<T>(table: &[(T, &str)], is_wanted: impl Fn(&T) -> bool) -> String {
    ["operator.", table.iter().find(|entry| is_wanted(&entry.0)).map_or("", |entry| entry.1)].concat()
}

fn named<T: Copy>(table: &[(T, &str)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
}

/// The operator whose in-place form, such as `iadd`, has this name.
fn named_in_place(name: &str) -> Option<Operator> {
    let name = name.strip_prefix('i')?;
    BINARY.iter().find(|entry| entry.1.trim_end_matches('_') == name).map(|entry| entry.0)
}

impl Lowering<'_, '_> {
    pub(super) fn binary_expression(&mut self, operation: &ExprBinOp) -> Flow {
        let ExprBinOp { left, op, right, .. } = operation;
        let (x, y) = if self.huge_integer(left).is_some() {
            let y = self.expression(right)?;
            (self.operand(left, *op, &y)?, y)
        } else {
            let first = self.term(left)?;
            let mut x = [first.clone()];
            let y = self.later(&mut x, |this| this.operand(right, *op, &first))?;
            let [x] = x;
            (x, y)
        };
        self.operate(*op, x, y)
    }

    pub(super) fn operate(&mut self, op: Operator, x: Value, y: Value) -> Flow {
        self.call_named(&function_name(&BINARY, |it| *it == op), vec![x, y])
    }

    /// Only an array, a list or a set can change in place.
    pub(super) fn operate_in_place(&mut self, op: Operator, x: Value, y: Value) -> Flow {
        let (Ty::Array(_) | Ty::Container(_)) = x.ty else {
            let result = self.operate(op, x, y)?;
            return self.force(result);
        };
        self.call_named(
            function_name(&BINARY, |it| *it == op).replace('.', ".i").trim_end_matches('_'),
            vec![x, y],
        )
    }

    pub(super) fn operate_unary(&mut self, op: UnaryOp, x: Value) -> Flow {
        self.call_named(&function_name(&UNARY, |it| *it == op), vec![x])
    }

    pub(super) fn operate_comparison(&mut self, op: CmpOp, x: Value, y: Value) -> Flow {
        let (name, operands) = match op {
            CmpOp::Is | CmpOp::IsNot => ("operator.is_".into(), vec![x, y]),
            CmpOp::In | CmpOp::NotIn => ("operator.contains".into(), vec![self.present(y)?, x]),
            CmpOp::Eq | CmpOp::NotEq => (function_name(&COMPARISONS, |it| it.0 == op), vec![x, y]),
            _ => (function_name(&COMPARISONS, |it| it.0 == op), vec![self.present(x)?, self.present(y)?]),
        };
        let outcome = self.by_cases(operands, &|this, operands| this.call_named(&name, operands))?;
        if COMPARISONS.iter().any(|it| it.0.0 == op) {
            return Ok(outcome);
        }
        let holds = self.truth(&outcome)?;
        Ok(Value::bool(if matches!(op, CmpOp::Is | CmpOp::In) { holds } else { self.ir.not(holds) }))
    }

    /// The compiler's overload of the function `name` of `operator`, if it has one.
    pub(super) fn operator(&mut self, name: &str, operands: &[Value]) -> Option<Flow> {
        Some(match (name, operands) {
            _ if let Some(outcome) = self.compare_members(name, operands) => outcome,
            ("getitem", [base, index]) => self.get_item(base, index),
            ("setitem", [base, index, value]) => self.set_item(base, index, value).map(|()| Value::NONE),
            ("is_", [x, y]) => self.is_same(x, y).map(Value::bool),
            ("inv", [x]) => self.unary_arithmetic(UnaryOp::Invert, x),
            ("contains", [text, part]) => match (text.as_str(), part.as_str()) {
                (Some(text), Some(part)) => Ok(Value::bool(self.ir.bool(text.contains(part)))),
                _ => Err(Stop::Declined),
            },
            (_, [x]) => self.unary_arithmetic(named(&UNARY, name)?, x),
            (_, [x, y]) => match named(&COMPARISONS, name) {
                Some((_, op)) => self.compare(op, x, y).map(Value::bool),
                None => self.arithmetic(named(&BINARY, name).or_else(|| named_in_place(name))?, x, y),
            },
            _ => return None,
        })
    }
}

/// The error for operands that the function `name` does not take, if it is an operator.
pub(super) fn refuse_operands(name: &str, operands: &[Value]) -> Option<Stop> {
    let name = name.strip_prefix("operator.")?;
    let symbol = match (name, operands) {
        ("getitem", [base, index]) => {
            return Some(typing(format!("cannot index {} with {}", base.ty, index.ty)));
        }
        ("setitem", [base, _, value]) => {
            return Some(typing(format!("cannot assign {} to an item of {}", value.ty, base.ty)));
        }
        ("contains", [items, item]) => {
            return Some(typing(format!("cannot look for {} in {}", item.ty, items.ty)));
        }
        ("is_", _) => "is",
        _ => (named(&BINARY, name).or_else(|| named_in_place(name)).map(|op| op.as_str()))
            .or_else(|| named(&UNARY, name).map(|op| op.as_str()))
            .or_else(|| named(&COMPARISONS, name).map(|op| op.0.as_str()))?,
    };
    let types = operands.iter().map(|operand| operand.ty.to_string()).collect::<Vec<_>>().join(" and ");
    Some(typing(format!("cannot apply `{symbol}` to {types}")))
}
