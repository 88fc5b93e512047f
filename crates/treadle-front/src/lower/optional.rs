//! Values that are None on some paths. They stay so in variables, tuples, and calls of users' functions.

use super::enums::as_number;
use super::{Flow, Lowering, Stop};
use crate::value::{Group, Ty, Value};

/// No more optional operands than this are told apart, since each doubles the code.
const SPLIT_OPERANDS: usize = 4;

impl Lowering<'_, '_> {
    /// `value` for a use that cannot take None.
    pub(super) fn present(&mut self, value: Value) -> Flow {
        self.present_member(value).map(as_number)
    }

    /// As [`Self::present`], where a member of an `IntEnum` stays one.
    pub(super) fn present_member(&mut self, value: Value) -> Flow {
        let Some((is_present, content)) = value.flagged() else { return Ok(value) };
        if content.is_none() {
            self.check(self.ir.bool(false), "TypeError", "expected a value, but got None");
            return Err(Stop::Diverged);
        }
        self.check(is_present, "TypeError", &format!("expected {}, but got None", content.ty));
        Ok(content)
    }

    /// `value` as the type that a declaration gives it.
    pub(super) fn fit(&mut self, value: Value, to: &Ty) -> Flow {
        let value = if matches!(to, Ty::Optional(_)) { value } else { self.present(value)? };
        self.convert(&value, to)
    }

    /// As [`Self::present`], and for the items of a tuple too.
    pub(super) fn wholly_present(&mut self, value: Value) -> Flow {
        let value = self.present(value)?;
        let is_optional = |ty: &Ty| matches!(ty, Ty::Optional(_) | Ty::Group(Group::Member(_), _));
        if !matches!(&value.ty, Ty::Group(Group::Tuple, items) if items.iter().any(is_optional)) {
            return Ok(value);
        }
        let items: Flow<Vec<_>> = value.items().into_iter().map(|item| self.present(item)).collect();
        Ok(Value::group(Group::Tuple, items?))
    }

    /// Lowers a use that can take None, once for each thing that the `operands` may be.
    pub(super) fn by_cases(
        &mut self,
        operands: Vec<Value>,
        lower: &dyn Fn(&mut Self, Vec<Value>) -> Flow,
    ) -> Flow {
        let optional = operands.iter().enumerate().filter_map(|(slot, value)| Some((slot, value.flagged()?)));
        let optional: Vec<_> = optional.collect();
        let Some((slot, (is_present, content))) = optional.first().cloned() else {
            return lower(self, operands);
        };
        let case = |this: &mut Self, value| {
            let mut operands = operands.clone();
            operands[slot] = value;
            this.by_cases(operands, lower)
        };
        if content.is_none() {
            case(self, content)
        } else if optional.len() > SPLIT_OPERANDS {
            let content = self.present(operands[slot].clone())?;
            case(self, content)
        } else {
            self.choose(is_present, |this| case(this, content), |this| case(this, Value::NONE))
        }
    }
}
