//! The part of one trip that gangs run, as a function for the widener.

use treadle_ir::{Ambient, Binary, Def, Function, Inst, Op, Scalar, Value, Values};
use treadle_opt::ranges::{Answers, Interval};
use treadle_opt::{Builder, Copier, Specialization, keep, specialize};

use super::carried::{Carried, Fold};
use super::interior::Outcome;
use super::split::Split;
use super::trip::Trip;
use crate::Context;

/// A loop with no inner one is over soon if it has at most this many trips.
const UNPOLLED_TRIPS: i128 = 1 << 31;

pub(super) struct Lanes {
    /// Takes the `passed` values, the strip's first trip, and a buffer for each saved value. `LocalId(0)` is the
    /// number of its trip, and the variables hold its reductions.
    pub(super) function: Function,
    pub(super) passed: Vec<Value>,
    lone_params: Vec<usize>,
}

impl Lanes {
    pub(super) fn new(trip: &Trip<'_>, split: &Split) -> Self {
        let (source, body) = (trip.function, trip.body);
        let (mut builder, mut copier) =
            (Builder::new(&Function::new("lanes")), Copier::within(source, trip.body));
        builder.span = source[trip.inst].span;
        let passed = bring_in(trip, split, &mut copier, &mut builder);
        let is_lone = |&position: &usize| trip.is_lone(passed[position]);
        let strip_buffers = (0..split.buffer_count()).map(|buffer| passed.len() + 1 + buffer);
        let lone_params = (0..passed.len()).filter(is_lone).chain(strip_buffers).collect();
        let mut param = |scalar| builder.param(scalar);
        let first = param(Scalar::I64);
        let buffers: Values = (0..split.buffer_count()).map(|_| param(Scalar::Ptr)).collect();

        let bounds = source[body].bounds;
        let is_long = (source.has_loop(body) && split.sieve.is_none())
            || (!bounds.is_one_pass && trip.nest.most_trips(trip.inst) > UNPOLLED_TRIPS);
        if is_long && !bounds.is_short {
            let one = builder.int(1);
            builder.emit(Op::Poll, &[one], &[]);
        }
        let (number, types) = (builder.ambient(Ambient::LocalId(0)), source.types(trip.carried()));
        let mut carried: Values = types.iter().map(|&ty| builder.number(ty, 0)).collect();
        for (variable, position) in
            (0..).zip(split.variables()).filter_map(|(variable, position)| Some((variable, position?)))
        {
            carried[position] = builder.get(variable, types[position]);
        }
        let params = trip.params_at(&copier, &mut builder, number, &carried);
        let place = builder.binary(Binary::Sub, number, first);
        if let Some(sieve) = &split.sieve {
            let is_active = sieve.is_active(trip, &mut copier, &mut builder, &params);
            let flag = builder.cast(is_active, Scalar::U8);
            builder.store(buffers[0], place, flag);
            builder.leave(builder.function.body, &[]);
            return Self { function: builder.finish(), passed, lone_params };
        }
        let mut rule = |copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst| {
            let statement = source[body].insts.iter().position(|&other| other == inst);
            match trip.exits[inst] {
                _ if statement.is_some_and(|statement| split.is_in_tail[statement]) => {
                    Some(builder.placeholders(&source.types(&source[inst].results)))
                }
                Some(staying) => Some(trip.stay(copier, builder, inst, staying)),
                None => trip.assumed(copier, builder, inst),
            }
        };
        let next = copier.inline(&mut builder, &mut rule, body, &params, &types);
        let mut variables = 0..;
        for (fold, group) in split.reductions() {
            for (position, variable) in group.iter().zip(&mut variables) {
                let value = match (*position, group[0], fold) {
                    (None, Some(key), Fold::Replace { op, .. }) => {
                        let (has_changed, earlier) = (
                            builder.compare(op, next[key], carried[key]),
                            builder.get(variable, Scalar::I64),
                        );
                        builder.select(has_changed, number, earlier)
                    }
                    _ => next[position.unwrap_or_default()],
                };
                builder.set(variable, value);
            }
        }
        for (&value, buffer) in split.saved.iter().zip(buffers).filter(|(value, _)| copier.is_bound(**value))
        {
            let (scalar, copy) = (source.scalar(value).in_memory(), copier.value(&mut builder, value));
            let (offset, copy) =
                (builder.binary_with(Binary::Mul, place, scalar.bytes().into()), builder.cast(copy, scalar));
            builder.store(buffer, offset, copy);
        }
        builder.leave(builder.function.body, &[]);
        let lanes = Self { function: builder.finish(), passed, lone_params };
        if trip.margins.is_empty() || !source.has_loop(body) {
            return lanes;
        }
        // With no clamps, an inner loop may have become a window of constant width.
        let fit = |Context { inputs, .. }: Context<'_>| {
            specialize(&lanes.function, Specialization { inputs, answers: Answers::default(), unrolls: true })
        };
        Self { function: lanes.with_context(trip, fit), ..lanes }
    }

    pub(super) fn with_context<T>(&self, trip: &Trip<'_>, work: impl FnOnce(Context<'_>) -> T) -> T {
        let nest = trip.nest;
        let trips = Interval::new(0, nest.most_trips(trip.inst).max(1) - 1);
        let inputs = &|ambient, scalar| match ambient {
            Ambient::LocalId(_) => trips,
            Ambient::Parameter(position) => {
                self.passed.get(position as usize).map_or(trips, |&value| nest.range(value))
            }
            _ => (nest.context.inputs)(ambient, scalar),
        };
        work(Context {
            inputs,
            lone_params: &self.lone_params,
            is_loop: true,
            streamed_words: &[],
            ..nest.context
        })
    }
}

/// Binds the values from before the loop that the gangs use, and gives those that have become parameters.
fn bring_in(trip: &Trip<'_>, split: &Split, copier: &mut Copier<'_>, builder: &mut Builder) -> Vec<Value> {
    let source = trip.function;
    let mut used = source[trip.inst].args[..1].to_vec();
    let starts =
        source[trip.inst].args[3..].iter().zip(&split.carried).filter(|(_, kind)| **kind == Carried::Counter);
    used.extend(starts.map(|(&start, _)| start));
    source.walk_regions(trip.body, &mut |region| used.extend(source[region].exit.values()));
    used.extend(trip.actions.iter().flat_map(|action| &source[action.inst].args));
    let mut passed = Vec::new();
    for value in used.into_iter().filter(|&value| !trip.inside.contains(value)) {
        let copy =
            match (trip.unit_strides.iter().find(|&&(stride, _)| stride == value), source.producer(value)) {
                _ if copier.is_bound(value) => continue,
                (Some(&(_, bytes)), _) => builder.int(bytes.into()),
                (_, Some((op @ (Op::Ambient(_) | Op::Data(_)), _))) => {
                    builder.compute(op, &[], source.ty(value))
                }
                _ => {
                    passed.push(value);
                    builder.param(source.ty(value))
                }
            };
        copier.bind(builder, &[value], &[copy]);
    }
    passed
}

impl Trip<'_> {
    /// The body's parameters on the trip with this number. `carried` has those that are not counters.
    pub(super) fn params_at(
        &self,
        copier: &Copier<'_>,
        builder: &mut Builder,
        number: Value,
        carried: &[Value],
    ) -> Values {
        let mut advance = |start: Value, gain: Value| {
            let (start, gain) = (copier.value(builder, start), copier.value(builder, gain));
            let distance = builder.binary(Binary::Mul, number, gain);
            builder.binary(Binary::Add, start, distance)
        };
        let args = &self.function[self.inst].args;
        let index = advance(args[0], args[2]);
        let others = self.carried().iter().zip(carried).map(|(&param, &given)| {
            let counter = self.counters.iter().find(|&&(counter, _)| counter == param);
            counter.map_or(given, |&(_, [start, gain])| advance(start, gain))
        });
        [index].into_iter().chain(others).collect()
    }

    /// Whether a value is a buffer that overlaps no other that the loop touches.
    fn is_lone(&self, value: Value) -> bool {
        let accesses = self.actions.iter().map(|action| &self.function[action.inst]);
        let mut others = accesses.filter(|data| data.op.is_access()).map(|data| data.args[0]);
        self.function.scalar(value) == Scalar::Ptr
            && others.all(|other| other == value || !self.nest.roots.may_alias(value, other))
    }

    /// Makes a check of a way out of the loop, so that a gang leaves it to the scalar code.
    fn stay(&self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst, staying: usize) -> Values {
        let data = &self.function[inst];
        let condition = copier.value(builder, data.args[0]);
        let stays = if staying == 0 { condition } else { builder.not(condition) };
        // It is never reported, so any message will do.
        builder.emit(Op::Check(self.nest.context.kernel.messages.misaligned), &[stays], &[]);
        copier.inline(
            builder,
            &mut keep,
            data.op.regions()[staying],
            &[],
            &self.function.types(&data.results),
        )
    }

    /// What stands for an instruction in a gang, by what the guard has found.
    pub(super) fn assumed(&self, copier: &Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        match self.unit_strides.iter().find(|&&(stride, _)| self.function.def(stride) == Def::Result(inst)) {
            Some(&(_, bytes)) => Some(builder.int(bytes.into()).alone()),
            None => self.unguarded(copier, builder, inst),
        }
    }

    /// What is left of a test that the guard has made.
    pub(super) fn unguarded(&self, copier: &Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        if let Some(outcome) = self.outcomes[inst] {
            let value = match outcome {
                Outcome::Operand(operand) => copier.value(builder, operand),
                Outcome::Truth(truth) => builder.number(Scalar::Bool, truth.into()),
            };
            return Some(Values::from_elem(value, self.function[inst].results.len()));
        }
        let (data, args) =
            self.guarded.contains(inst).then(|| (&self.function[inst], copier.args(builder, inst)))?;
        let index =
            |_| if self.is_invariant(data.args[0]) { builder.wrap_index(args[0], args[1]) } else { args[0] };
        Some(data.results.iter().map(index).collect())
    }
}
