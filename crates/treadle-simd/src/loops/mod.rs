//! Widens the `For` loops of scalar code, with the results of the serial order.
//!
//! A loop becomes a *guard*, which tests what could not be proved, a call of a function that runs whole
//! gangs of trips, and the loop itself for the trips that remain. If the guard fails, all of them remain. So do
//! those from a gang that would fail a check, which the gang finds out before it stores anything.
//!
//! What must be done in order, such as a sum of floats, stays in a scalar *tail*. The gangs then run a strip of
//! trips at a time, and save for the tail what it needs, or [which trips it needs to run](sieve).

mod carried;
mod counted;
mod dependence;
mod emit;
mod gangs;
mod guard;
mod interior;
mod lanes;
mod linear;
mod sieve;
mod split;
mod stagger;
mod strips;
mod trip;
mod unchecked;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use treadle_ir::{Function, Inst, Op, Region, Remark, Value};
use treadle_opt::ranges::{Interval, ValueRanges};
use treadle_opt::{Roots, constant_trips};

pub(crate) use self::carried::Fold;
pub(crate) use self::counted::count_loops;
pub(crate) use self::emit::{trip_count, whole_gangs};
use self::lanes::Lanes;
use self::split::Split;
use self::trip::{Goal, Trip};
use crate::choose::estimate;
use crate::cost::{MISPREDICTION, arm_share, likely_trips, scalar_work};
use crate::{Choice, Context, Gang, USUAL_TRIPS, Vectorized};

/// The trips whose saved values wait for the tail together.
const STRIP: i64 = 256;
/// Many searches end within this many trips, which run before the guard.
const HEAD: i128 = 8;
/// What can be done while one addition of floats waits for the last.
const FLOAT_LATENCY: f64 = 16.0;
/// A widened loop must cost less than this share of the alternative.
const LEAST_GAIN: f64 = 0.85;
/// The cost of entering one.
const ENTRY: f64 = 20.0;
/// Trips that cost more than this are not left to scalar code.
const HEAVY_TRIP: f64 = 60.0;
/// The guess for the share of trips that get through a sieve.
const ACTIVE_SHARE: f64 = 0.4;
/// A larger body would take too long to compile twice.
const LARGEST_BODY: usize = 4000;

/// What is known of the function that holds the loops.
struct Nest<'a> {
    function: &'a Function,
    context: Context<'a>,
    roots: Roots,
    ranges: ValueRanges,
    uses: SecondaryMap<Value, u32>,
    leavers: SecondaryMap<Region, Vec<Region>>,
}

struct Plan<'a> {
    trip: Trip<'a>,
    split: Split,
    lanes: Lanes,
    choice: Choice,
    /// For the trips that do not fill a gang, if they would take long in scalar code.
    masked: Option<Choice>,
}

/// `function` with the best of its loops widened. Their gangs are added to the functions of `result`.
pub(crate) fn widen_loops(function: &Function, context: Context<'_>, result: &mut Vectorized) -> Function {
    let nest = Nest::new(function, context);
    let mut planner = Planner { nest: &nest, plans: SecondaryMap::new(), refusals: Vec::new() };
    planner.cost(&function[function.body].insts);
    let (plans, refusals) = (planner.plans, planner.refusals);
    let function = emit::rewrite_loops(&nest, plans, result);
    // A library function has several loops at one place, most of them for a few trips.
    let is_alone = |refusal: &Remark| {
        !result.remarks.iter().any(|other| other.span == refusal.span && other.text.starts_with("widened"))
    };
    let refusals: Vec<_> = refusals.into_iter().filter(is_alone).collect();
    result.remarks.extend(refusals);
    function
}

/// What `function` would then cost, if some loop is worth widening.
pub(crate) fn widened_cost(function: &Function, context: Context<'_>) -> Option<f64> {
    let nest = Nest::new(function, context);
    let mut planner = Planner { nest: &nest, plans: SecondaryMap::new(), refusals: Vec::new() };
    let cost = planner.cost(&function[function.body].insts);
    planner.plans.values().any(Option::is_some).then_some(cost)
}

impl<'a> Nest<'a> {
    fn new(function: &'a Function, context: Context<'a>) -> Self {
        let roots = Roots::new(function, context.are_arrays_apart);
        let ranges = ValueRanges::new(function, context.inputs);
        Self { function, context, roots, ranges, uses: function.use_counts(), leavers: function.leavers() }
    }

    fn range(&self, value: Value) -> Interval {
        let known = self.function.as_int(value).map(Interval::point);
        let found = self.ranges.value(value).filter(|range| !range.is_empty());
        known.or(found).unwrap_or(Interval::of(self.function.scalar(value)))
    }

    /// The most trips that a `For` makes.
    fn most_trips(&self, inst: Inst) -> i128 {
        self.ranges.trips(inst).map_or(i64::MAX.into(), |trips| trips.high.min(i64::MAX.into()))
    }
}

struct Planner<'a> {
    nest: &'a Nest<'a>,
    plans: SecondaryMap<Inst, Option<Rc<Plan<'a>>>>,
    refusals: Vec<Remark>,
}

impl<'a> Planner<'a> {
    /// What some instructions cost, once the best of the loops among them are widened.
    fn cost(&mut self, insts: &[Inst]) -> f64 {
        insts.iter().map(|&inst| self.inst_cost(inst)).sum()
    }

    fn inst_cost(&mut self, inst: Inst) -> f64 {
        let function = self.nest.function;
        let mut region =
            |region: Region| if function[region].is_cold { 0.0 } else { self.cost(&function[region].insts) };
        match function[inst].op {
            Op::If(then, otherwise) => {
                1.0 + MISPREDICTION + arm_share(function, otherwise) * (region(then) + region(otherwise))
            }
            Op::Block(body) => region(body),
            Op::Loop(body) => USUAL_TRIPS * region(body).max(self.latency(&function[body].params)),
            Op::For(body) => self.loop_cost(inst, body),
            _ => scalar_work(function, inst),
        }
        .min(1e30)
    }

    fn latency(&self, carried: &[Value]) -> f64 {
        let has_float = carried.iter().any(|&value| self.nest.function.scalar(value).is_float());
        if has_float { FLOAT_LATENCY } else { 0.0 }
    }

    fn loop_cost(&mut self, inst: Inst, body: Region) -> f64 {
        let function = self.nest.function;
        let known = constant_trips(function, &function[inst].args);
        let trips = likely_trips(function, inst);
        let costs: Vec<f64> = function[body].insts.iter().map(|&inst| self.inst_cost(inst)).collect();
        let scalar = (1.0 + costs.iter().sum::<f64>()).max(self.latency(&function[body].params));
        let paying = |(plan, widened): (Plan<'a>, f64)| {
            let left = known.map_or(0.0, |trips| (trips % i128::from(plan.choice.gang.width)) as f64);
            let cost = ENTRY
                + (trips - left) * widened
                + left * plan.masked.as_ref().map_or(scalar, |_| 3.0 * widened);
            // Of two loops that gain alike, the inner one takes less time to compile.
            let ends_soon = plan.trip.has_exits() && self.nest.most_trips(inst) < 4 * HEAD;
            let pays = (!ends_soon && cost < LEAST_GAIN * trips * scalar)
                || self.nest.context.forced_width.is_some();
            pays.then_some((plan, cost)).ok_or("SIMD would not pay")
        };
        let mut best = self.plan(inst, body, scalar, &costs).and_then(paying);
        if !best.as_ref().is_ok_and(|(plan, _)| !plan.split.has_tail())
            && let Some(Ok(sifted)) = self.sift(inst, body, scalar).map(paying)
            && !best
                .as_ref()
                .is_ok_and(|(_, cost)| *cost <= sifted.1 || self.nest.context.forced_width.is_some())
        {
            best = Ok(sifted);
        }
        let refusal = match best {
            Ok((plan, cost)) => {
                self.plans[inst] = Some(Rc::new(plan));
                return cost;
            }
            Err(refusal) => refusal,
        };
        if !function.has_loop(body) && !function.contains(body, &|op| matches!(op, Op::Launch(_))) {
            self.refusals.push(Remark { span: function[inst].span, text: format!("scalar loop: {refusal}") });
        }
        trips * scalar
    }

    /// A way to widen a loop, and what a trip then costs. `costs` are those of its instructions as they are.
    fn plan(
        &self,
        inst: Inst,
        body: Region,
        scalar: f64,
        costs: &[f64],
    ) -> Result<(Plan<'a>, f64), &'static str> {
        let nest = self.nest;
        if nest.function.size(body) > LARGEST_BODY {
            return Err("its body is too large");
        }
        let trip = Trip::new(nest, inst, body, Goal::Gangs)?;
        let split = Split::new(&trip)?;
        let in_tail = costs.iter().zip(&split.is_in_tail).filter(|(_, is_in_tail)| **is_in_tail);
        let tail = in_tail.map(|(cost, _)| cost).sum::<f64>() + 2.0 * split.saved.len() as f64;
        let waits = self.latency(&split.carried_in_tail(&trip));
        if tail.max(waits) > LEAST_GAIN * scalar && nest.context.forced_width.is_none() {
            return Err("each trip depends on the last");
        }
        let lanes = Lanes::new(&trip, &split);
        let (choice, cost) = lanes.with_context(&trip, |context| estimate(&lanes.function, context));
        if choice.gang.width == 1 {
            return Err("it has too few trips");
        }
        let Gang { width, .. } = choice.gang;
        let leaves_some = constant_trips(nest.function, &nest.function[inst].args)
            .is_none_or(|trips| trips % i128::from(width) != 0);
        let narrower = (width / 2).max(nest.context.machine.register_bytes / choice.lane_bytes).min(width);
        let gang = Gang { width: narrower, is_masked: true, ..choice.gang };
        let masked = (leaves_some && scalar - tail > HEAVY_TRIP).then(|| Choice { gang, ..choice.clone() });
        Ok((Plan { trip, split, lanes, choice, masked }, (cost + tail).max(waits)))
    }

    /// As `plan`, for gangs that only find the trips that do something.
    fn sift(&self, inst: Inst, body: Region, scalar: f64) -> Option<(Plan<'a>, f64)> {
        let function = self.nest.function;
        let may_gain = function.contains(body, &|op| matches!(op, Op::If(..)))
            && !function.contains(body, &|op| matches!(op, Op::For(_) | Op::Launch(_)));
        (may_gain && function.size(body) <= sieve::LARGEST_BODY).then_some(())?;
        let trip = Trip::new(self.nest, inst, body, Goal::Gangs).ok()?;
        let split = Split::sifted(&trip)?;
        let lanes = Lanes::new(&trip, &split);
        let (choice, cost) = lanes.with_context(&trip, |context| estimate(&lanes.function, context));
        let mut unsifted = MISPREDICTION;
        lanes.function.walk(lanes.function.body, &mut |inst| unsifted += scalar_work(&lanes.function, inst));
        let gains = choice.gang.width > 1 && (cost < unsifted || self.nest.context.forced_width.is_some());
        gains.then_some((Plan { trip, split, lanes, choice, masked: None }, cost + ACTIVE_SHARE * scalar))
    }
}
