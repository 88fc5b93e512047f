//! Runs a group in *rounds*, for kernels whose work-items may part ways around a barrier.
//!
//! In a round, a work-item runs until it ends or gets to a *stop*: a barrier, or the end of a trip of a loop
//! that may wait for others. The whole group then meets at the kernel's only real barrier, and decides who
//! goes on. A work-item finds its way back to its stop by skipping all the code before it, so what crosses a
//! stop is kept in variables.

use cranelift_entity::{EntityRef, SecondaryMap};
use treadle_ir::{Compare, Exit, Function, Inst, Module, Op, Region, Scalar, Scope, Span, Value, Values};
use treadle_opt::{Builder, Copier, Rule, Stretch, lower_some_loops, spinning_loops};

use super::meeting::{Meeting, Reason, Stop};
use super::parting::is_of_warp;
use super::reports::{Sites, has_item_failed};
use super::{KEY, PLACE, SAVED};
use crate::Version;

/// `function` has no votes or shuffles. Barriers are compared if they `may_mismatch`.
pub(super) fn lower(
    function: &Function,
    version: &Version<'_>,
    may_mismatch: bool,
    sites: &mut Sites,
    module: &mut Module,
) -> Function {
    let waits = |op: Op| op.is_collective() || matches!(op, Op::Loop(_));
    let has_stop =
        |inst: Inst| function[inst].op.regions().into_iter().any(|it| function.contains(it, &waits));
    let source = &lower_some_loops(function, &has_stop);

    let (mut builder, mut copier) = (Builder::new(source), Copier::new(source));
    let mut rounds = Rounds {
        source,
        spinning: spinning_loops(source),
        uses: source.use_counts(),
        stops: Vec::new(),
        frames: Vec::new(),
    };
    source.walk(source.body, &mut |inst| match (source[inst].op, &source[inst].results[..]) {
        (op @ Op::Private { .. }, results) => {
            let memory = builder.emit(op, &[], &[Scalar::Ptr.into()]);
            copier.bind(&mut builder, results, &memory);
        }
        // A choice of pointers is made again wherever it is used.
        (Op::Select, &[result]) if source.scalar(result) == Scalar::Ptr => {
            rounds.uses[source[inst].args[0]] += 1
        }
        _ => {}
    });
    Meeting::new(version, module).repeat(&mut builder, sites, may_mismatch, |builder| {
        builder.block(&[], |builder, round| {
            rounds.block(&mut copier, builder, round, source.body, &[]);
            let has_failed = has_item_failed(builder);
            let [failed, ended] =
                [Reason::Failed, Reason::Ended].map(|it| builder.number(Scalar::U32, it.first_key()));
            let key = builder.select(has_failed, failed, ended);
            builder.set(KEY, key);
            builder.leave(round, &[]);
        });
        rounds.stops
    });
    builder.leave(builder.function.body, &[]);
    builder.finish()
}

struct Rounds<'a> {
    source: &'a Function,
    spinning: Vec<Region>,
    uses: SecondaryMap<Value, u32>,
    /// Those so far. Their places count from 1; a work-item that is running is at place 0.
    stops: Vec<Stop>,
    /// Each region around the current point that has stops, its copy, and the values that leaving it defines.
    frames: Vec<(Region, Region, &'a [Value])>,
}

impl<'a> Rounds<'a> {
    fn stops_in(&self, region: Region) -> usize {
        self.source[region].insts.iter().map(|&inst| self.stops_of(inst)).sum()
    }

    fn stops_of(&self, inst: Inst) -> usize {
        let op = self.source[inst].op;
        let has_own = op.is_collective() || matches!(op, Op::Loop(body) if self.after_trip(body).is_some());
        usize::from(has_own) + op.regions().into_iter().map(|nested| self.stops_in(nested)).sum::<usize>()
    }

    /// The lowest stop of a warp goes first, so a warp must not start a trip until it has ended the last.
    fn after_trip(&self, body: Region) -> Option<Reason> {
        let has_warps = self.source.contains(body, &is_of_warp);
        has_warps.then_some(Reason::Warp).or(self.spinning.contains(&body).then_some(Reason::Spin))
    }

    /// Emits code for the work-items that are running, or are on their way to one of the next `stops`.
    fn enter(&mut self, builder: &mut Builder, stops: usize, fill: impl FnOnce(&mut Self, &mut Builder)) {
        let place = builder.get(PLACE, Scalar::U32);
        let last = if stops == 0 { 0 } else { self.stops.len() + stops };
        let enters = builder.compare_with(Compare::Le, place, last as i128);
        builder.when(enters, |builder| fill(self, builder));
    }

    /// Copies `region`. A work-item that stops leaves `round`.
    fn block(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        round: Region,
        region: Region,
        joined: &'a [Value],
    ) {
        builder.block(&[], |builder, copy| {
            self.frames.push((region, copy, joined));
            let mut rest = &self.source[region].insts[..];
            while let Some(position) = rest.iter().position(|&inst| self.stops_of(inst) > 0) {
                self.enter(builder, 0, |this, builder| {
                    this.stretch(copier, builder, &rest[..position], None)
                });
                self.with_stops(copier, builder, round, rest[position]);
                rest = &rest[position + 1..];
            }
            self.stretch(copier, builder, rest, Some(region));
            self.frames.pop();
        });
    }

    fn with_stops(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, round: Region, inst: Inst) {
        let (source, data) = (self.source, &self.source[inst]);
        self.enter(builder, self.stops_of(inst), |this, builder| match data.op {
            Op::Block(body) => this.block(copier, builder, round, body, &data.results),
            Op::If(then, otherwise) => {
                let (place, condition) =
                    (builder.get(PLACE, Scalar::U32), this.read(copier, builder, data.args[0]));
                let is_running = builder.compare_with(Compare::Eq, place, 0);
                let is_in_then = builder.compare_with(
                    Compare::Le,
                    place,
                    (this.stops.len() + this.stops_in(then)) as i128,
                );
                let (is_taken, first_inner) =
                    (builder.select(is_running, condition, is_in_then), builder.function.value_count());
                let arms = [then, otherwise].map(|arm| {
                    builder.region(|builder, copy| {
                        this.block(copier, builder, round, arm, &data.results);
                        builder.leave(copy, &[]);
                    })
                });
                builder.branch(is_taken, arms, &[], first_inner);
            }
            Op::Loop(body) => {
                let params = &source[body].params;
                this.enter(builder, 0, |this, builder| {
                    let initial: Values =
                        data.args.iter().map(|&arg| this.read(copier, builder, arg)).collect();
                    save(builder, params, &initial);
                });
                builder.repeat(&[], |builder, again, _| {
                    this.enter(builder, this.stops_in(body), |this, builder| {
                        this.block(copier, builder, round, body, params)
                    });
                    if let Some(reason) = this.after_trip(body) {
                        this.stop(builder, round, reason, false, data.span);
                    }
                    builder.leave(again, &[]);
                });
            }
            op => {
                let reason = if is_of_warp(op) { Reason::Warp } else { Reason::Barrier };
                this.stop(builder, round, reason, op == Op::Barrier(Scope::Grid), data.span);
            }
        });
    }

    fn stop(&mut self, builder: &mut Builder, round: Region, reason: Reason, is_of_grid: bool, span: Span) {
        let stop = Stop { reason, place: self.stops.len() + 1, is_of_grid, span };
        self.enter(builder, 0, |_, builder| {
            let [place, key] = [stop.place as i128, stop.key()].map(|it| builder.number(Scalar::U32, it));
            builder.set(PLACE, place);
            builder.set(KEY, key);
            builder.leave(round, &[]);
        });
        let running = builder.number(Scalar::U32, 0);
        builder.set(PLACE, running);
        self.stops.push(stop);
    }

    /// Copies instructions with no stops, and then the exit of the region that they end, if they do.
    fn stretch(
        &mut self,
        copier: &mut Copier<'_>,
        builder: &mut Builder,
        insts: &[Inst],
        ended: Option<Region>,
    ) {
        let source = self.source;
        let stretch = Stretch::new(source, insts, ended);
        for input in stretch.inputs() {
            let copy = self.read(copier, builder, input);
            copier.bind(builder, &[input], &[copy]);
        }
        copier.copy_all(builder, self, insts);
        if let Some(region) = ended {
            if let Exit::Unreachable = source[region].exit {
                builder.unreachable();
            }
            return copier.copy_exit(builder, self, region);
        }
        for &result in insts.iter().flat_map(|&inst| &source[inst].results) {
            if stretch.is_outlived_by(result, &self.uses)
                && !is_made_again(source, result)
                && !builder.has_ended()
            {
                let copy = copier.value(builder, result);
                save(builder, &[result], &[copy]);
            }
        }
    }

    /// A value from before the last stop.
    fn read(&self, copier: &Copier<'_>, builder: &mut Builder, value: Value) -> Value {
        match self.source.producer(value) {
            _ if self.source.as_constant(value).is_some() => copier.value(builder, value),
            Some((Op::Private { .. }, _)) => copier.value(builder, value),
            Some((op, args)) if is_made_again(self.source, value) => {
                let args: Values = args.iter().map(|&arg| self.read(copier, builder, arg)).collect();
                builder.compute(op, &args, self.source.ty(value))
            }
            _ => builder.get(variable(value), self.source.scalar(value)),
        }
    }
}

impl Rule for Rounds<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let data = &self.source[inst];
        matches!(data.op, Op::Private { .. }).then(|| copier.value(builder, data.results[0]).alone())
    }

    fn escape(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, target: Region, values: &[Value]) {
        let &(_, copy, joined) =
            self.frames.iter().rfind(|frame| frame.0 == target).expect("it is around us");
        let values: Values = values.iter().map(|&value| copier.value(builder, value)).collect();
        save(builder, joined, &values);
        builder.leave(copy, &[]);
    }
}

fn is_made_again(function: &Function, value: Value) -> bool {
    function.scalar(value) == Scalar::Ptr || matches!(function.producer(value), Some((Op::Ambient(_), _)))
}

fn variable(value: Value) -> u32 {
    SAVED + value.index() as u32
}

fn save(builder: &mut Builder, originals: &[Value], copies: &[Value]) {
    originals.iter().zip(copies).for_each(|(&original, &copy)| builder.set(variable(original), copy));
}
