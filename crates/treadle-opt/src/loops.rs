//! Lowers `For` to `Loop`, and lets the host stop any loop that might run for long.

use treadle_ir::{Binary, Compare, Function, Inst, LoopBounds, Op, Region, Scalar, Unary, Value, Values};

use crate::{Builder, Copier, Rule, displaced, rewrite};

/// What a pass over an array counts as, if it may end anywhere.
const PASS_TRIPS: i64 = 64;

/// How often a `For` with these operands runs, if they are constants.
pub fn constant_trips(function: &Function, args: &[Value]) -> Option<i128> {
    let (start, stop, step) =
        (function.as_int(args[0])?, function.as_int(args[1])?, function.as_int(args[2])?);
    Some((stop - start + step - step.signum()).checked_div(step)?.max(0))
}

/// Whether the two ends of a `For` share a term that is not a constant, as in `range(i - k, i + k)`.
pub(crate) fn is_window(function: &Function, inst: Inst) -> bool {
    let terms = |end: Value| {
        let (end, _) = displaced(function, end);
        let parts = match function.producer(end) {
            Some((Op::Binary(Binary::Add), parts)) => parts,
            Some((Op::Binary(Binary::Sub), parts)) => &parts[..1],
            _ => &[],
        };
        parts.iter().copied().chain([end]).filter(|&term| function.as_constant(term).is_none())
    };
    terms(function[inst].args[0]).any(|term| terms(function[inst].args[1]).any(|other| other == term))
}

/// Counts the trips of a loop that makes one pass over an array.
pub fn poll_for_pass(builder: &mut Builder, length: Value, may_end_early: bool) {
    let trips = if may_end_early { builder.int(PASS_TRIPS) } else { length };
    builder.emit(Op::Poll, &[trips], &[]);
}

/// Every loop polls, except those whose body is marked as short.
pub fn lower_loops(function: &Function) -> Function {
    rewrite(function, &mut LowerLoops { is_chosen: &|_| true, polls: true })
}

/// Lowers only some loops, and leaves polling to `lower_loops`.
pub fn lower_some_loops(function: &Function, is_chosen: &dyn Fn(Inst) -> bool) -> Function {
    rewrite(function, &mut LowerLoops { is_chosen, polls: false })
}

struct LowerLoops<'a> {
    is_chosen: &'a dyn Fn(Inst) -> bool,
    polls: bool,
}

impl Rule for LowerLoops<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        match copier.source[inst].op {
            Op::For(body) if (self.is_chosen)(inst) => Some(self.lower_for(copier, builder, inst, body)),
            Op::Loop(body) if self.polls => {
                let (initial, bounds) = (copier.args(builder, inst), copier.source[body].bounds);
                if bounds.is_one_pass && !bounds.is_short {
                    let trips = builder.int(PASS_TRIPS);
                    builder.emit(Op::Poll, &[trips], &[]);
                }
                builder.repeat(&initial, |builder, again, carried| {
                    self.poll(copier, builder, body);
                    let next =
                        copier.inline(builder, self, body, &carried, &builder.function.types(&carried));
                    builder.leave(again, &next);
                });
                Some(Values::new())
            }
            _ => None,
        }
    }
}

impl LowerLoops<'_> {
    /// At the top of a loop, where the fewest values are live.
    fn poll(&self, copier: &Copier<'_>, builder: &mut Builder, body: Region) {
        let bounds = copier.source[body].bounds;
        if self.polls && !bounds.is_short && !bounds.is_one_pass {
            let one = builder.int(1);
            builder.emit(Op::Poll, &[one], &[]);
        }
    }

    fn lower_for(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        inst: Inst,
        body: Region,
    ) -> Values {
        let args = copier.args(builder, inst);
        let (start, stop, step) = (args[0], args[1], args[2]);
        let LoopBounds { is_short, is_one_pass, is_rising, .. } = copier.source[body].bounds;
        if self.polls && is_one_pass && !is_short {
            let length = builder.binary(Binary::Sub, stop, start);
            let length = if is_rising { length } else { builder.unary(Unary::Abs, length) };
            poll_for_pass(builder, length, copier.source.jumps_out(body));
        }
        let rises = if is_rising {
            builder.number(Scalar::Bool, 1)
        } else {
            builder.compare_with(Compare::Gt, step, 0)
        };
        let is_before_stop = |builder: &mut Builder, index| {
            let (below, above) =
                (builder.compare(Compare::Lt, index, stop), builder.compare(Compare::Gt, index, stop));
            builder.select(rises, below, above)
        };
        // A longer step could overflow past `stop`, so the distance left decides instead, a trip ahead.
        let cannot_overflow = is_rising || builder.function.as_int(step).is_some_and(|step| step.abs() == 1);
        let (up, down) = (builder.binary(Binary::Sub, stop, start), builder.binary(Binary::Sub, start, stop));
        let (distance, length) = (builder.select(rises, up, down), builder.unary(Unary::Abs, step));
        let (distance, length) = (builder.cast(distance, Scalar::U64), builder.cast(length, Scalar::U64));
        let mut initial: Values = [is_before_stop(builder, start), distance, start][..].into();
        initial.extend_from_slice(&args[3..]);

        builder.block(&builder.function.types(&args[3..]), |builder, after| {
            builder.repeat(&initial, |builder, again, params| {
                self.poll(copier, builder, body);
                let (left, index, carried) = (params[1], params[2], &params[3..]);
                let goes_on = if cannot_overflow { is_before_stop(builder, index) } else { params[0] };
                let is_over = builder.not(goes_on);
                builder.when(is_over, |builder| builder.leave(after, carried));
                let mut next =
                    copier.inline(builder, self, body, &params[2..], &builder.function.types(carried));
                let advanced = [
                    builder.compare(Compare::Gt, left, length),
                    builder.binary(Binary::Sub, left, length),
                    builder.binary(Binary::Add, index, step),
                ];
                next.insert_from_slice(0, &advanced);
                builder.leave(again, &next);
            });
        })
    }
}
