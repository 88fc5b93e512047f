//! Changing a value's type.

use std::mem::discriminant;

use smallvec::smallvec;
use treadle_ir::{Binary, Compare, Constant, Op, Scalar};

use super::{Flow, Lowering, typing};
use crate::Number;
use crate::value::{Group, Part, Static, Ty, Value};

impl Lowering<'_, '_> {
    /// `value` as the type `to`, cast as a store to an array would cast it.
    pub(super) fn convert(&self, value: &Value, to: &Ty) -> Flow {
        let parts = match (&value.ty, to) {
            (from, _) if from == to => value.parts.clone(),
            (_, Ty::Conflict(_)) => smallvec![],
            (Ty::Unbound, _) => to
                .scalars()
                .into_iter()
                .map(|scalar| self.ir.constant(Constant::from_bits(scalar, 0)))
                .collect(),
            (from, Ty::Optional(_)) if from.unless_none().is_none() => {
                self.convert(&Value::UNBOUND, to)?.parts
            }
            (from, Ty::MaybeBound(content) | Ty::Optional(content)) => {
                let flagged = value.flagged().filter(|_| discriminant(from) == discriminant(to));
                let (flag, value) = flagged.unwrap_or_else(|| (self.ir.bool(true), value.clone()));
                std::iter::once(flag).chain(self.convert(&value, content)?.parts).collect()
            }
            (Ty::Array(from), Ty::Array(to)) if from.conversion_cost(*to).is_some() => value.parts.clone(),
            (from, Ty::Group(Group::Choice(all), _))
                if from.functions().is_some_and(|own| own.iter().all(|it| all.contains(it))) =>
            {
                self.function_handle(value).into_iter().collect()
            }
            (Ty::Container(from), Ty::Container(to)) => {
                self.match_containers(from, to)?;
                value.parts.clone()
            }
            (Ty::Group(group, from), Ty::Group(other, to))
                if from.len() == to.len()
                    && (group == other || matches!((group, other), (Group::Range(_), Group::Range(_)))) =>
            {
                let mut parts = smallvec![];
                for (item, to) in value.items().iter().zip(to.iter()) {
                    parts.extend(self.convert(item, to)?.parts);
                }
                parts
            }
            (from, _) => match (from.number(), to.number()) {
                (Some(_), Some(Number::Real(Scalar::Bool))) => smallvec![self.truth(value)?],
                (Some(Number::Half), Some(_)) => {
                    self.convert(&Value::real(Scalar::F32, self.ir.widen_half(value.parts[0])), to)?.parts
                }
                (Some(Number::Real(_)), Some(Number::Half)) => {
                    smallvec![self.ir.round_to_half(value.parts[0])]
                }
                (Some(from), Some(to)) if from.width() <= to.width() => {
                    let parts = value.parts.iter().copied().chain([self.ir.int(0)]).take(to.width());
                    parts.map(|part| self.cast(part, to.part())).collect()
                }
                _ => return Err(typing(format!("cannot convert {from} to {to}"))),
            },
        };
        Ok(Value { ty: to.clone(), parts })
    }

    /// A choice between literals is made in the type that it meets, not in 64 bits.
    fn cast(&self, part: Part, to: Scalar) -> Part {
        match self.ir.producer(part) {
            Some((Op::Select, args))
                if self.ir.scalar(part) != to
                    && args[1..].iter().all(|&arg| self.ir.as_constant(arg).is_some()) =>
            {
                self.ir.select(args[0], self.ir.cast(args[1], to), self.ir.cast(args[2], to))
            }
            _ => self.ir.cast(part, to),
        }
    }

    /// `values`, converted to the one type that they all join to; nothing if there is none.
    pub(super) fn unify(&self, values: &[Value]) -> Flow<Option<Vec<Value>>> {
        let join = |ty: Ty, value: &Value| self.function.promotion.join_values(&ty, &value.ty);
        let ty = values.first().and_then(|first| values.iter().try_fold(first.ty.clone(), join));
        ty.map(|ty| values.iter().map(|value| self.convert(value, &ty)).collect()).transpose()
    }

    /// One of two values of the same type, with no branch.
    pub(super) fn select(&self, condition: Part, if_true: &Value, if_false: &Value) -> Value {
        let parts = if_true.parts.iter().zip(&if_false.parts).map(|(&x, &y)| self.ir.select(condition, x, y));
        Value { ty: if_true.ty.clone(), parts: parts.collect() }
    }

    /// Python's `bool`.
    pub(super) fn truth(&self, value: &Value) -> Flow<Part> {
        if let Some((is_present, content)) = value.flagged() {
            if let Ty::Container(_) = content.ty {
                return Ok(self.has_items_if(is_present, &content));
            }
            return Ok(self.ir.binary(Binary::And, is_present, self.truth(&content)?));
        }
        let is_nonzero = |part| self.ir.cast(part, Scalar::Bool);
        Ok(match (&value.ty, &value.parts[..]) {
            (Ty::Number(Number::Half), &[bits]) => is_nonzero(self.ir.widen_half(bits)),
            (Ty::Number(_) | Ty::Literal(_), &[real]) => is_nonzero(real),
            (Ty::Number(_) | Ty::Literal(_), &[real, imaginary]) => {
                self.ir.binary(Binary::Or, is_nonzero(real), is_nonzero(imaginary))
            }
            (Ty::Group(Group::Range(_), _), &[start, stop, step]) => {
                let ascends = self.ir.compare_with(Compare::Gt, step, 0);
                let ordered = |op| self.ir.compare(op, start, stop);
                self.ir.select(ascends, ordered(Compare::Lt), ordered(Compare::Gt))
            }
            (Ty::Group(Group::Tuple | Group::NamedTuple(_), items), _) => self.ir.bool(!items.is_empty()),
            (Ty::Group(Group::Member(class), _), parts) => {
                if class.is_int {
                    is_nonzero(parts[0])
                } else {
                    self.ir.bool(true)
                }
            }
            (Ty::Container(_), _) => is_nonzero(self.container_length(value)),
            (Ty::Static(Static::None), _) => self.ir.bool(false),
            (Ty::Static(Static::Str(text)), _) => self.ir.bool(!text.is_empty()),
            (Ty::Static(Static::Function(_) | Static::NumberClass(_) | Static::DType(_)), _)
            | (Ty::Group(Group::Closure(_) | Group::Choice(_), _), _) => self.ir.bool(true),
            (ty, _) => return Err(typing(format!("{ty} cannot be used as a condition"))),
        })
    }

    /// An integer that is used as a `role`. A uint64 past int64 raises `exception` and does not wrap.
    pub(super) fn as_int64(&mut self, value: &Value, exception: &str, role: &str) -> Flow<Part> {
        let Some(part) = value.as_real().filter(|_| value.ty.is_integral()) else {
            return Err(typing(format!("{role} must be an integer, not {}", value.ty)));
        };
        if self.ir.scalar(self.before_widening(part)) == Scalar::U64 {
            let message = [Value::string(format!("{role} ")), value.clone(), Value::string(" is too large")];
            self.check_with(self.ir.compare_with(Compare::Le, part, i64::MAX.into()), exception, &message)?;
        }
        Ok(self.ir.cast(part, Scalar::I64))
    }

    /// Raises an `OverflowError`, with `words` after the number, unless the integer fits the type `to`.
    pub(super) fn check_range(&mut self, value: &Value, to: Scalar, words: String) -> Flow<()> {
        let (least, greatest) = to.limits();
        let holds = |op, limit| self.compare_reals(op, value.parts[0], self.ir.number(to, limit));
        let fits = self.ir.binary(Binary::And, holds(Compare::Ge, least), holds(Compare::Le, greatest));
        self.check_with(fits, "OverflowError", &[value.clone(), Value::string(words)])
    }

    /// The narrower integer that `part` is an exact copy of, or else `part` itself.
    pub(super) fn before_widening(&self, part: Part) -> Part {
        if let Some((Op::Cast, args)) = self.ir.producer(part) {
            let (from, to) = (self.ir.scalar(args[0]), self.ir.scalar(part));
            if from.is_int()
                && to.is_int()
                && to.limits().0 <= from.limits().0
                && from.limits().1 <= to.limits().1
            {
                return args[0];
            }
        }
        part
    }
}
