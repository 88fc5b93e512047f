//! A work-item that fails a check notes why in variables, and returns. It reports at the end of the kernel.

use treadle_ir::{Binary, Compare, Function, Inst, MessageId, Op, Remark, Scalar, Value, Values};
use treadle_opt::ranges::ValueRanges;
use treadle_opt::{Builder, replace};

use super::TRIPS;
use super::reports::{Sites, has_launch_failed};
use crate::Version;

pub(super) fn lower(
    function: &Function,
    version: &Version<'_>,
    sites: &mut Sites,
    remarks: &mut Vec<Remark>,
) -> Function {
    let ranges = ValueRanges::new(function, |ambient, scalar| version.input(ambient, scalar));
    let is_natural = |inst: Inst| ranges.operand(inst, 0).is_some_and(|index| index.low >= 0);
    let mut require = |builder: &mut Builder, condition, message: MessageId, values: &[Value], what: &str| {
        if builder.function.as_int(condition).is_none() {
            remarks.push(Remark { span: builder.span, text: format!("check: {what} is tested at run time") });
        }
        let fails = builder.not(condition);
        builder.when(fails, |builder| {
            sites.note_fault(builder, message, values);
            builder.leave(builder.function.body, &[]);
        });
    };
    replace(function, |copier, builder, inst| match function[inst].op {
        Op::Check(message) => {
            let args = copier.args(builder, inst);
            require(builder, args[0], message, &args[1..], "a condition");
            Some(Values::new())
        }
        Op::Index { axis, checked } => {
            let [index, extent] = [0, 1].map(|position| copier.value(builder, function[inst].args[position]));
            let wrapped = if is_natural(inst) { index } else { builder.wrap_index(index, extent) };
            if checked {
                let (is_inside, what) =
                    (builder.is_within(wrapped, extent), format!("the index on axis {axis}"));
                let values = [index, builder.int(axis.into()), extent];
                require(builder, is_inside, version.kernel.messages.index, &values, &what);
            }
            Some(wrapped.alone())
        }
        _ => None,
    })
}

/// Ends the long loops of every work-item once one has failed, since they may be waiting for it.
pub(super) fn poll(function: &Function) -> Function {
    const TRIPS_PER_POLL: i128 = 1024;
    let mut firsts = Vec::new();
    function.walk(function.body, &mut |inst| {
        if let Op::Loop(body) | Op::For(body) = function[inst].op
            && !function[body].bounds.is_short
            && !function[body].bounds.is_one_pass
        {
            firsts.extend(function[body].insts.first());
        }
    });
    replace(function, |_, builder, inst| {
        firsts.contains(&inst).then_some(())?;
        let trips = builder.get(TRIPS, Scalar::U32);
        let trips = builder.binary_with(Binary::Add, trips, 1);
        builder.set(TRIPS, trips);
        let phase = builder.binary_with(Binary::Mod, trips, TRIPS_PER_POLL);
        let is_due = builder.compare_with(Compare::Eq, phase, 0);
        builder.when(is_due, |builder| {
            builder.mark_cold();
            let has_failed = has_launch_failed(builder);
            builder.when(has_failed, |builder| builder.leave(builder.function.body, &[]));
        });
        None
    })
}
