//! Atomic updates as plain arithmetic, and the loops that may wait on them.

use treadle_ir::{Atomic, Binary, Compare, Function, Op, Region, Scalar, Value};

use crate::Builder;

impl Builder {
    /// An update of memory that no other thread can reach, with the operands of an `Op::Atomic`. Gives the old value.
    pub fn update_unshared(&mut self, op: Atomic, args: &[Value], scalar: Scalar) -> Value {
        let old = self.load(args[0], args[1], scalar);
        let new = self.updated(op, old, &args[2..]);
        self.store(args[0], args[1], new);
        old
    }

    /// What an atomic operation stores.
    pub fn updated(&mut self, op: Atomic, old: Value, operands: &[Value]) -> Value {
        let Some(&x) = operands.last() else { return old };
        let scalar = self.ty(old).scalar;
        let (is_replaced, otherwise) = match op {
            Atomic::Load | Atomic::Exchange => return x,
            Atomic::Add => return self.binary(Binary::Add, old, x),
            Atomic::And => return self.binary(Binary::And, old, x),
            Atomic::Or => return self.binary(Binary::Or, old, x),
            Atomic::Xor => return self.binary(Binary::Xor, old, x),
            Atomic::Increment => {
                let wraps = self.compare(Compare::Ge, old, x);
                let (zero, next) = (self.number(self.ty(old), 0), self.binary_with(Binary::Add, old, 1));
                return self.select(wraps, zero, next);
            }
            Atomic::Decrement => {
                let before = self.binary_with(Binary::Sub, old, 1);
                (self.compare(Compare::Ge, before, x), before)
            }
            Atomic::CompareExchange => {
                let [found, expected] =
                    [old, operands[0]].map(|value| self.bitcast(value, scalar.unsigned()));
                (self.compare(Compare::Eq, found, expected), old)
            }
            Atomic::Min | Atomic::Max => {
                let is_better =
                    self.compare(if op == Atomic::Min { Compare::Lt } else { Compare::Gt }, x, old);
                let is_nan = self.compare(Compare::Ne, old, old);
                (self.binary(Binary::Or, is_better, is_nan), old)
            }
        };
        self.select(is_replaced, x, otherwise)
    }

    pub fn is_aligned(&mut self, buffer: Value, offset: Value, bytes: u32) -> Value {
        let start = self.bitcast(buffer, Scalar::I64);
        let address = self.binary(Binary::Add, start, offset);
        let excess = self.binary_with(Binary::Mod, address, bytes.into());
        self.compare_with(Compare::Eq, excess, 0)
    }
}

/// The bodies of the loops that may wait for another work-item.
pub fn spinning_loops(function: &Function) -> Vec<Region> {
    let (uses, mut loops) = (function.use_counts(), Vec::new());
    function.walk(function.body, &mut |outer| {
        let Op::Loop(body) = function[outer].op else { return };
        let mut may_spin = false;
        function.walk(body, &mut |inst| {
            let data = &function[inst];
            may_spin |= matches!(data.op, Op::Fence(_))
                || (matches!(data.op, Op::Atomic(_)) && uses[data.results[0]] > 0);
        });
        loops.extend(may_spin.then_some(body));
    });
    loops
}
