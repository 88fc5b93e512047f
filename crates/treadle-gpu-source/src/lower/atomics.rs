//! Leaves only the atomics that a dialect has. The others retry a compare-and-swap.

use treadle_ir::{Atomic, Compare, Function, Op, Remark, Scalar, Value, Values};
use treadle_opt::{Builder, replace};

use crate::print::Table;

pub(super) fn lower(function: &Function, table: &Table, remarks: &mut Vec<Remark>) -> Function {
    replace(function, |copier, builder, inst| {
        let Op::Atomic(op) = function[inst].op else { return None };
        let (args, scalar) = (copier.args(builder, inst), function.scalar(function[inst].results[0]));
        let bits = scalar.unsigned();
        let depends_on_type =
            matches!(op, Atomic::Min | Atomic::Max) || (op == Atomic::Add && scalar.is_float());
        let used = if depends_on_type { scalar } else { bits };
        let old = if table.atomic(op, used).is_some() {
            let operands: Values = args[2..].iter().map(|&operand| builder.bitcast(operand, used)).collect();
            builder.emit(Op::Atomic(op), &[&args[..2], &operands].concat(), &[used.into()])[0]
        } else {
            let text = "atomic: the device lacks this one, so it retries a compare-and-swap".into();
            remarks.push(Remark { span: builder.span, text });
            retry(builder, op, &args, scalar)
        };
        Some(builder.bitcast(old, scalar).alone())
    })
}

/// Gives the bits of the old value.
fn retry(builder: &mut Builder, op: Atomic, args: &[Value], scalar: Scalar) -> Value {
    let bits = scalar.unsigned();
    let first = builder.emit(Op::Atomic(Atomic::Load), &args[..2], &[bits.into()]);
    builder.block(&[bits.into()], |builder, done| {
        builder.repeat(&first, |builder, again, expected| {
            let old = builder.bitcast(expected[0], scalar);
            let new = builder.updated(op, old, &args[2..]);
            let swap = [args[0], args[1], expected[0], builder.bitcast(new, bits)];
            let found = builder.emit(Op::Atomic(Atomic::CompareExchange), &swap, &[bits.into()]);
            let has_swapped = builder.compare(Compare::Eq, found[0], expected[0]);
            builder.when(has_swapped, |builder| builder.leave(done, &found));
            builder.leave(again, &found);
        });
    })[0]
}
