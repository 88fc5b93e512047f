//! Members of enums. One of an `IntEnum` is its number to whatever computes with it.

use super::{Flow, Lowering};
use crate::value::{Group, Ty, Value};

impl Lowering<'_, '_> {
    /// The function `name` of `operator`, if it compares a member by identity.
    pub(super) fn compare_members(&mut self, name: &str, operands: &[Value]) -> Option<Flow> {
        let ("eq" | "ne" | "is_", [x, y]) = (name, operands) else { return None };
        let is_identity = |value: &Value| class(value).is_some_and(|class| name == "is_" || !class.is_int);
        if !is_identity(x) && !is_identity(y) {
            return None;
        }
        if class(x) != class(y) {
            return Some(Ok(Value::bool(self.ir.bool(name == "ne"))));
        }
        let comparison = if name == "ne" { "operator.ne" } else { "operator.eq" };
        Some(self.call_named(comparison, [x.items(), y.items()].concat()))
    }
}

fn class(value: &Value) -> Option<&crate::EnumClass> {
    if let Ty::Group(Group::Member(class), _) = &value.ty { Some(class) } else { None }
}

/// The number of a member of an `IntEnum`; any other value stays as it is.
pub(super) fn as_number(value: Value) -> Value {
    if class(&value).is_some_and(|class| class.is_int) { value.items().swap_remove(0) } else { value }
}
