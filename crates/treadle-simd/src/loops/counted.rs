//! Makes a `For` of a `while` loop that counts, so that it has the same chances.

use cranelift_entity::SecondaryMap;
use treadle_ir::{Binary, Compare, Function, Inst, LoopBounds, Op, Region, Scalar, Unary, Value, Values};
use treadle_opt::ranges::{Interval, ValueRanges};
use treadle_opt::{Builder, Copier, Inside, Rule, displaced, rewrite};

use crate::Context;

/// A counter that starts within half of this never gets here.
const NEVER: i128 = 1 << 62;
const LONGEST_STEP: i128 = 64;
/// The instructions up to a loop's test are copied again after it.
const LONGEST_TEST: usize = 40;

/// `None` if it has no such loop.
pub(crate) fn count_loops(function: &Function, context: Context<'_>) -> Option<Function> {
    let (leavers, mut counters) = (function.leavers(), Vec::new());
    function.walk(function.body, &mut |inst| counters.extend(Counter::find(function, &leavers, inst)));
    (!counters.is_empty()).then_some(())?;
    let ranges = ValueRanges::new(function, context.inputs);
    counters.retain(|counter| counter.never_wraps(function, &ranges));
    counters.sort_by_key(|counter| counter.inst);
    (!counters.is_empty()).then(|| rewrite(function, &mut Count { counters: &counters, settled: Vec::new() }))
}

type Leavers = SecondaryMap<Region, Vec<Region>>;

struct Counter {
    inst: Inst,
    body: Region,
    /// Among the carried values.
    position: usize,
    step: i128,
    /// A search among numbers may have none.
    bound: Option<Bound>,
}

/// The loop ends once `counter + lead` gets to `limit`.
struct Bound {
    comparison: Value,
    /// What that then is.
    ends_if: bool,
    limit: Value,
    lead: i128,
    /// How many instructions of the body it takes to end.
    length: usize,
}

impl Counter {
    fn find(function: &Function, leavers: &Leavers, inst: Inst) -> Option<Self> {
        let Op::Loop(body) = function[inst].op else { return None };
        let params = &function[body].params;
        let step = |position: usize| {
            let mut nexts = leavers[body].iter().map(|&leaver| function[leaver].exit.values()[position]);
            let next = nexts.next().filter(|&next| nexts.all(|other| other == next))?;
            let step = function.as_int(function.addend(next, params[position])?)?;
            (function.scalar(next) == Scalar::I64 && step.abs() <= LONGEST_STEP).then_some(step)
        };
        let counter = |position| Some(Self { inst, body, position, step: step(position)?, bound: None });
        let counters: Vec<Self> = (0..params.len()).filter_map(counter).collect();
        let is_search = counters.len() == params.len()
            && function.jumps_out(body)
            && !function.contains(body, &|op| !op.is_pure() && !matches!(op, Op::If(..) | Op::Check(_)));
        let mut bounded = counters.into_iter().map(|it| Self { bound: it.bound(function, leavers), ..it });
        bounded.find(|counter| counter.bound.is_some() || is_search)
    }

    fn bound(&self, function: &Function, leavers: &Leavers) -> Option<Bound> {
        let (insts, mut size) = (&function[self.body].insts, 0);
        let is_small = |(_, inst): &(usize, &Inst)| {
            let regions = function[**inst].op.regions();
            size += 1 + regions.iter().map(|&region| function.size(region)).sum::<usize>();
            let continues = |&region: &Region| {
                let inner = function.regions_in(region);
                leavers[self.body].iter().any(|&leaver| inner.contains(leaver))
            };
            size <= LONGEST_TEST && !function[**inst].op.is_loop() && !regions.iter().any(continues)
        };
        insts.iter().enumerate().take_while(is_small).find_map(|(position, &inst)| {
            let Op::If(exit, _) = function[inst].op else { return None };
            leavers[exit].is_empty().then_some(())?;
            let mut pending = vec![(function[inst].args[0], true)];
            // Any one of these parts of the condition is enough to end the loop.
            for _ in 0..LONGEST_TEST {
                let (part, ends_if) = pending.pop()?;
                match (function.producer(part), ends_if) {
                    (Some((Op::Unary(Unary::Not), &[x])), _) => pending.push((x, !ends_if)),
                    (Some((Op::Binary(Binary::Or), &[x, y])), true)
                    | (Some((Op::Binary(Binary::And), &[x, y])), false) => {
                        pending.extend([(y, ends_if), (x, ends_if)])
                    }
                    _ if let Some((limit, lead)) = self.limit(function, part, ends_if) => {
                        return Some(Bound { comparison: part, ends_if, limit, lead, length: position + 1 });
                    }
                    _ => {}
                }
            }
            None
        })
    }

    fn limit(&self, function: &Function, comparison: Value, ends_if: bool) -> Option<(Value, i128)> {
        let (Op::Compare(op), &[x, y]) = function.producer(comparison)? else { return None };
        let op = if ends_if { op } else { op.negated() };
        let is_counter = |value| displaced(function, value).0 == function[self.body].params[self.position];
        let (op, moving, limit) =
            [(op, x, y), (op.swapped(), y, x)].into_iter().find(|it| is_counter(it.1))?;
        let lag = match (op, self.step.signum()) {
            (Compare::Ge, 1) | (Compare::Le, -1) => 0,
            (Compare::Gt, 1) | (Compare::Lt, -1) => self.step.signum(),
            _ => return None,
        };
        let is_fixed = Inside::new(function, self.body).can_hoist(function, limit);
        is_fixed.then_some((limit, i128::from(displaced(function, moving).1) - lag))
    }

    fn never_wraps(&self, function: &Function, ranges: &ValueRanges) -> bool {
        let start = function[self.inst].args[self.position];
        let start = function.as_int(start).map(Interval::point).or_else(|| ranges.value(start));
        self.is_exact(function) || start.is_some_and(|it| -NEVER / 2 <= it.low && it.high <= NEVER / 2)
    }

    /// Whether it stops at its limit, wherever that is.
    fn is_exact(&self, function: &Function) -> bool {
        let is_plain = |bound: &Bound| {
            let counter = function[self.body].params[self.position];
            bound.lead == 0 && function.producer(bound.comparison).is_some_and(|it| it.1.contains(&counter))
        };
        self.step.abs() == 1 && self.bound.as_ref().is_some_and(is_plain)
    }
}

struct Count<'a> {
    counters: &'a [Counter],
    /// The comparisons whose truth is known in the code that is being copied.
    settled: Vec<(Value, bool)>,
}

impl Rule for Count<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let (source, counters) = (copier.source, self.counters);
        if let Some(&(_, truth)) = self.settled.iter().find(|it| source[inst].results.first() == Some(&it.0))
        {
            return Some(builder.number(Scalar::Bool, truth.into()).alone());
        }
        let counter = &counters[counters.binary_search_by_key(&inst, |counter| counter.inst).ok()?];
        let Counter { body, position, step, ref bound, .. } = *counter;
        let (initial, outer) = (copier.args(builder, inst), self.settled.len());
        let stop = match bound {
            None => builder.number(Scalar::I64, NEVER * step.signum()),
            Some(bound) => {
                self.settled.push((bound.comparison, !bound.ends_if));
                let mut stop = Inside::new(source, body).hoist(copier, builder, bound.limit)?;
                if !counter.is_exact(source) {
                    stop = builder.binary_with(Binary::Min, stop, NEVER);
                    stop = builder.binary_with(Binary::Max, stop, -NEVER);
                }
                builder.binary_with(Binary::Sub, stop, bound.lead)
            }
        };
        let range = [initial[position], stop, builder.number(Scalar::I64, step)];
        let (bounds, types) =
            (LoopBounds { is_rising: step > 0, ..source[body].bounds }, source.types(&source[body].params));
        let last = builder.count(&[&range[..], &initial].concat(), bounds, |builder, mut params| {
            let index = params.remove(0);
            let own = std::mem::replace(&mut params[position], index);
            let mut next = copier.inline(builder, self, body, &params, &types);
            next[position] = builder.binary_with(Binary::Add, own, step);
            next
        });
        self.settled.truncate(outer);
        if let Some(bound) = bound {
            self.settled.push((bound.comparison, bound.ends_if));
            copier.bind(builder, &source[body].params, &last);
            copier.copy_all(builder, self, &source[body].insts[..bound.length]);
            self.settled.pop();
        }
        builder.unreachable();
        Some(Values::new())
    }
}
