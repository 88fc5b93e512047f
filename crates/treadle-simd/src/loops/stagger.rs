//! For a nest whose inner loop waits on its own last trip, as Gauss-Seidel's does. Several *rows*, which are trips
//! of the outer loop, take their inner trips in turn, each some way behind the last, so that their waits overlap.

use std::cmp::Ordering;
use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{Binary, Inst, LoopBounds, Op, Region, Remark, Scalar, Unary, Value, Values};
use treadle_opt::{Builder, Copier};

use super::Nest;
use super::carried::{Carried, Fold};
use super::dependence::{Footprint, Test};
use super::emit::{Loops, trip_count, whole_gangs};
use super::linear::{Linear, Polynomial};
use super::split::MOST_TESTS;
use super::trip::{Action, Goal, Trip};

const ROWS: u32 = 4;
/// A larger body has work enough to fill its waits.
const LARGEST_BODY: usize = 200;
/// A row stays this many trips further behind than it must, so that what it reads has long been stored.
const SLACK: i64 = 3;
/// The most trips between two accesses that meet.
const LONGEST_REACH: i64 = 8;
/// A shorter row would spend most of its time waiting for the others to start.
const FEWEST_TRIPS: i64 = 16;
/// A trip must wait this many cycles for each of its instructions.
const WAIT_PER_INSTRUCTION: f64 = 0.33;
/// The cycles from a store to the load that reads it.
const FORWARDING: f64 = 8.0;

pub(super) struct Stagger<'a> {
    trip: Rc<Trip<'a>>,
    /// The regions that hold the inner loop, from the outer one's body on, each with its place in them.
    nesting: Vec<(Region, usize)>,
    inner_loop: Inst,
    inner: Region,
    carried: Vec<Carried>,
    tests: Vec<Test>,
    /// The trips by which each row follows the last.
    lag: i64,
    /// The loads that read what the row has just stored.
    fed: EntitySet<Inst>,
}

/// The bytes of an access in the first inner trip of the first row, and how they move.
struct Path {
    action: Action,
    first: Polynomial,
    per_row: Polynomial,
    per_trip: i64,
    bytes: i64,
}

pub(super) fn plan<'a>(nest: &'a Nest<'a>, inst: Inst, body: Region) -> Option<Stagger<'a>> {
    let function = nest.function;
    (function.size(body) <= LARGEST_BODY && nest.most_trips(inst) >= ROWS.into()).then_some(())?;
    let (mut nesting, mut region, mut conditions) = (Vec::new(), body, Vec::new());
    let (inner_loop, inner) = loop {
        let has_loop = |op: Op| op.is_loop() || op.regions().into_iter().any(|it| function.has_loop(it));
        let place = function[region].insts.iter().position(|&inst| has_loop(function[inst].op))?;
        let holder = function[region].insts[place];
        (nest.leavers[region] == [region]).then(|| nesting.push((region, place)))?;
        match function[holder].op {
            Op::For(inner) => break (holder, inner),
            Op::If(then, _) => region = then,
            _ => return None,
        }
        conditions.push(function[holder].args[0]);
    };
    (nest.most_trips(inner_loop) >= FEWEST_TRIPS.into()).then_some(())?;
    (!function.jumps_out(body)).then_some(())?;
    let trip = Trip::new(nest, inst, body, Goal::Scalar).ok()?;
    let is_plain = |action: &Action| {
        let op = function[action.inst].op;
        !trip.is_opaque(op)
            && !matches!(op, Op::Private { .. })
            && (action.inst == inner_loop || !op.is_loop())
    };
    trip.actions.iter().all(is_plain).then_some(())?;
    let (carried, _) = trip.classify();
    let may_fail = trip.actions.iter().any(|action| trip.may_fail(action.inst));
    (!carried.contains(&Carried::InTail) && (!may_fail || trip.may_fail_in_any_order())).then_some(())?;
    conditions.iter().all(|&condition| trip.is_invariant(condition)).then_some(())?;
    let (tests, fed) = (conditions.into_iter().map(Test::Holds).collect(), EntitySet::new());
    let mut plan = Stagger { trip: Rc::new(trip), nesting, inner_loop, inner, carried, tests, lag: 0, fed };
    plan.order_accesses()?;
    let waits = plan.longest_wait() >= WAIT_PER_INSTRUCTION * function.size(inner) as f64;
    (plan.tests.len() <= MOST_TESTS && (waits || nest.context.forced_width.is_some())).then_some(plan)
}

impl Stagger<'_> {
    /// Finds the lag and the tests with which every two accesses that meet stay in their order.
    fn order_accesses(&mut self) -> Option<()> {
        let (trip, function) = (self.trip.clone(), self.trip.function);
        let range = &function[self.inner_loop].args;
        let fixed = |value| trip.linear(value).filter(|form| form.step.is_zero() && form.spreads.is_empty());
        let step = function.as_int(range[2]).filter(|step| step.abs() == 1)? as i64;
        let (start, stop) = (fixed(range[0])?.base, fixed(range[1])?.base);
        let trips = stop.minus(&start).times(&Polynomial::constant(step));
        self.tests.push(Test::Spans([Polynomial::constant(FEWEST_TRIPS), trips.clone()]));
        let index = function[self.inner].params[0];
        let path = |action: Action| {
            let Footprint { offset: Linear { base, step: per_row, mut spreads }, bytes, .. } =
                trip.footprint(action.inst)?;
            let per_index = spreads.remove(&index).unwrap_or_default();
            let per_trip =
                per_index.as_constant().filter(|bytes| spreads.is_empty() && bytes.abs() < 1 << 20)?;
            Some(Path {
                action,
                first: base.plus(start.times(&per_index).0),
                per_row,
                per_trip: per_trip * step,
                bytes,
            })
        };
        let accesses: Vec<_> =
            trip.actions.iter().filter(|action| trip.is_shared_access(action.inst)).collect();
        for (position, &&first) in accesses.iter().enumerate() {
            for &&second in &accesses[position..] {
                let buffers = [first, second].map(|action| function[action.inst].args[0]);
                let keeps_order = first.inner_loop.is_none() && self.phase(first) == self.phase(second);
                if keeps_order || ![first, second].iter().any(|action| trip.is_shared_store(action.inst)) {
                    continue;
                }
                (!trip.nest.context.kernel.is_shadow(function, buffers[0])).then_some(())?;
                let is_one_array = buffers[0] == buffers[1] && trip.is_invariant(buffers[0]);
                let ordered = is_one_array.then(|| self.order(path(first)?, path(second)?, &trips)).flatten();
                let test = ordered.or_else(|| trip.test([first, second], true).ok())?;
                self.tests.extend(test.filter(|test| !self.tests.contains(test)));
            }
        }
        Some(())
    }

    /// All the rows run what is before their inner loops, then those, and then what is after them.
    fn phase(&self, action: Action) -> Ordering {
        let place = |inst| self.trip.actions.iter().position(|other| other.inst == inst);
        if action.inner_loop.is_some() {
            Ordering::Equal
        } else {
            place(action.inst).cmp(&place(self.inner_loop))
        }
    }

    /// For two accesses to one buffer, in the order of the source. `None` if they may meet out of turn.
    fn order(&mut self, x: Path, y: Path, trips: &Polynomial) -> Option<Option<Test>> {
        (x.per_row == y.per_row).then_some(())?;
        // They meet only if `x` is so many rows later than `y`, provided that rows lie apart.
        let (rows, rest) = y.first.minus(&x.first).divided(&x.per_row, f64::round);
        let (rest, bytes) = (rest.as_constant().filter(|rest| rest.abs() < 1 << 30)?, x.bytes.max(y.bytes));
        let (is_shared, are_together) = (x.per_row.is_zero(), self.phase(x.action) == self.phase(y.action));
        let is_own_row = !is_shared && rows == 0;
        if are_together && x.per_trip == y.per_trip && x.per_trip.abs() >= bytes {
            let reach = rest.abs() / x.per_trip.abs() + 1;
            if !is_own_row {
                self.lag = self.lag.max(Some(reach).filter(|&reach| reach <= LONGEST_REACH)? + SLACK);
            }
            let behind = if rest == x.per_trip { x.action } else { y.action };
            self.fed.extend((rows == 0 && rest.abs() == x.per_trip.abs()).then_some(behind.inst));
        } else {
            let moves_away = (y.per_trip >= 0 && rest >= bytes) || (y.per_trip <= 0 && rest <= -bytes);
            let is_in_turn = is_own_row || (!is_shared && !are_together && rows < 0);
            (is_in_turn || (x.per_trip == 0 && moves_away)).then_some(())?;
        }
        let speed = if x.per_trip.signum() * y.per_trip.signum() < 0 {
            (x.per_trip - y.per_trip).abs()
        } else {
            x.per_trip.abs().max(y.per_trip.abs())
        };
        let width = trips
            .times(&Polynomial::constant(speed))
            .plus(Polynomial::constant(rest.abs() + bytes - speed).0);
        Some((!is_shared).then_some(Test::Spans([width, x.per_row])))
    }

    /// The cycles that an inner trip takes to compute what the next one needs.
    fn longest_wait(&self) -> f64 {
        let (function, mut waits) = (self.trip.function, SecondaryMap::<Value, Option<f64>>::new());
        function[self.inner].params[1..].iter().for_each(|&carried| waits[carried] = Some(0.0));
        let longest = |waits: &SecondaryMap<Value, Option<f64>>, values: &[Value]| {
            values.iter().filter_map(|&value| waits[value]).reduce(f64::max)
        };
        let mut needed = function[self.inner].exit.values().to_vec();
        function.walk(self.inner, &mut |inst| {
            let data = &function[inst];
            let Some(&result) = data.results.first() else {
                return needed.extend(data.args.get(2).filter(|_| !self.fed.is_empty()));
            };
            let is_float = function.scalar(result).is_float();
            let own = match data.op {
                Op::Binary(Binary::Div | Binary::FloorDiv | Binary::Mod) | Op::Unary(Unary::Sqrt) => 13.0,
                Op::Load | Op::Binary(Binary::Mul) | Op::Fma => 4.0,
                Op::Binary(_) | Op::Cast if is_float => 3.0,
                _ => 1.0,
            };
            let fed = self.fed.contains(inst).then_some(FORWARDING);
            waits[result] = fed.or(longest(&waits, &data.args).map(|wait| wait + own));
        });
        longest(&waits, &needed).unwrap_or(0.0)
    }
}

/// The copies of the values that a row has before its inner loop.
type Bindings = Vec<(Value, Value)>;

fn restore(copier: &mut Copier<'_>, builder: &mut Builder, bindings: &Bindings) {
    bindings.iter().for_each(|&(value, copy)| copier.bind(builder, &[value], &[copy]));
}

impl<'a> Loops<'a, '_> {
    pub(super) fn staggered(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        plan: &Stagger<'a>,
    ) -> Values {
        let text = format!("scalar loop, {ROWS} of whose trips take turns, since each waits on itself");
        self.result.remarks.push(Remark { span: copier.source[plan.trip.inst].span, text });
        self.between_borders(copier, builder, &plan.trip, &plan.tests, |this, copier, builder, state, end| {
            let (end, step) = (whole_gangs(builder, state[0], end, ROWS), builder.int(ROWS.into()));
            let bounds = LoopBounds { is_rising: true, ..copier.source[plan.trip.body].bounds };
            let mut next =
                builder.count(&[&[state[0], end, step], &state[1..]].concat(), bounds, |builder, params| {
                    this.as_remainder(true, |this| this.rows(copier, builder, plan, &params))
                });
            next.insert(0, end);
            next
        })
    }

    /// Runs the rows from the one that `state` starts with, and gives the carried values after them.
    fn rows(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        plan: &Stagger<'a>,
        state: &[Value],
    ) -> Values {
        let (source, trip, inner) = (copier.source, &plan.trip, plan.inner_loop);
        let before: Vec<Inst> = plan
            .nesting
            .iter()
            .flat_map(|&(region, place)| &source[region].insts[..place])
            .copied()
            .collect();
        let (mut rows, mut starts) = (Vec::<Bindings>::new(), Values::new());
        for row in 0..ROWS {
            let seed = |(kind, &value): (&Carried, &Value)| match kind {
                Carried::Reduction(fold) => fold.seed(builder, value),
                _ => value,
            };
            let seeds: Values = plan.carried.iter().zip(&state[1..]).map(seed).collect();
            let number = builder.binary_with(Binary::Add, state[0], row.into());
            let params = trip.params_at(copier, builder, number, &seeds);
            copier.bind(builder, &source[trip.body].params, &params);
            copier.copy_all(builder, self, &before);
            if builder.has_ended() {
                return state[1..].into();
            }
            let defined =
                source[trip.body].params.iter().chain(before.iter().flat_map(|&inst| &source[inst].results));
            rows.push(defined.map(|&value| (value, copier.value(builder, value))).collect());
            starts.extend(copier.args(builder, inner).drain(3..));
        }
        let ends = self.inner_trips(copier, builder, plan, &rows, &starts);
        let (mut totals, count) = (Values::from(&state[1..]), source[inner].results.len());
        for (row, bindings) in rows.iter().enumerate() {
            restore(copier, builder, bindings);
            let mut own = Values::from(&ends[row * count..][..count]);
            for &(region, place) in plan.nesting.iter().rev() {
                let insts = &source[region].insts;
                copier.bind(builder, &source[insts[place]].results, &own);
                copier.copy_all(builder, self, &insts[place + 1..]);
                if builder.has_ended() {
                    return totals;
                }
                own =
                    source[region].exit.values().iter().map(|&value| copier.value(builder, value)).collect();
            }
            totals = join(builder, &plan.carried, &totals, &own);
        }
        totals
    }

    /// `starts` has what each row's inner loop carries at first. Gives the same at the end.
    fn inner_trips(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        plan: &Stagger<'a>,
        rows: &[Bindings],
        starts: &[Value],
    ) -> Values {
        let (source, range) = (copier.source, copier.args(builder, plan.inner_loop));
        let step = source.as_int(source[plan.inner_loop].args[2]).unwrap_or_default();
        let trips = trip_count(builder, range[0], range[1], step as i64);
        let turns = builder.binary_with(Binary::Add, trips, (plan.lag * i64::from(ROWS - 1)).into());
        let (types, bounds) = (
            builder.function.types(&range[3..]),
            LoopBounds { is_rising: true, ..source[plan.inner].bounds },
        );
        let args = [&[builder.int(0), turns, builder.int(1)], starts].concat();
        builder.count(&args, bounds, |builder, params| {
            let mut next = Values::new();
            for (row, bindings) in rows.iter().enumerate() {
                restore(copier, builder, bindings);
                let carried = &params[1 + row * types.len()..][..types.len()];
                let number = builder.binary_with(Binary::Sub, params[0], (row as i64 * plan.lag).into());
                let runs = if plan.lag == 0 {
                    builder.number(Scalar::Bool, 1)
                } else {
                    builder.is_within(number, trips)
                };
                let run = |builder: &mut Builder| {
                    let distance = builder.binary_with(Binary::Mul, number, step);
                    let index = builder.binary(Binary::Add, range[0], distance);
                    copier.inline(builder, self, plan.inner, &[&[index], carried].concat(), &types)
                };
                next.extend(builder.choose(runs, &types, run, |_| carried.into()));
            }
            next
        })
    }
}

/// Adds what a row has carried out to the totals of those before it.
fn join(builder: &mut Builder, kinds: &[Carried], totals: &[Value], own: &[Value]) -> Values {
    let join_one = |position: usize| {
        let key = if let Carried::Follower(key) = kinds[position] { key } else { position };
        match kinds[key] {
            Carried::Reduction(Fold::Binary(op)) => builder.binary(op, totals[position], own[position]),
            Carried::Reduction(Fold::Replace { op, .. }) => {
                let replaces = builder.compare(op, own[key], totals[key]);
                builder.select(replaces, own[position], totals[position])
            }
            _ => own[position],
        }
    };
    (0..kinds.len()).map(join_one).collect()
}
