//! Cuts a kernel along its spine, into a scalar *driver* and the segments that it calls.
//!
//! What the whole group does alike is control flow of the driver. Where work-items part ways, each has a
//! *mark*: the place along the spine at which it is active again. Segments skip those that are waiting.

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};
use treadle_ir::{
    Binary, Compare, Exit, Function, Inst, LocalId, MessageId, Module, Op, Region, Scalar, Scope, Value,
    Values,
};
use treadle_opt::{Builder, Copier};

use super::Group;
use super::segment::{Ending, Segment};
use super::spine::Spine;
use super::strided::step;

/// Gives the driver. The segments are added to `module`.
pub(super) fn cut(
    source: &Function,
    spine: &Spine,
    group: Group,
    fastest: usize,
    barrier_error: MessageId,
    module: &mut Module,
) -> Function {
    let run = |module: &mut Module, needs: &Needs| {
        let (found, slots, in_driver, marks, frames) = Default::default();
        let mut cutter = Cutter {
            source,
            spine,
            group,
            fastest,
            barrier_error,
            module,
            needs,
            found,
            slots,
            in_driver,
            marks,
            frames,
            copier: None,
            leavers: source.leavers(),
            tables: [None; 3],
            waiting_until: 0,
        };
        let mut driver = Builder::new(source);
        cutter.kernel(&mut driver);
        (driver.finish(), cutter.found)
    };
    // Earlier segments must provide what later ones turn out to need, so a first run finds that out.
    let needs = run(&mut module.clone(), &Needs::default()).1;
    run(module, &needs).0
}

#[derive(Default)]
pub(super) struct Needs {
    /// The values that a later segment reads from memory.
    pub(super) saved: EntitySet<Value>,
    pub(super) marks: bool,
    /// Whether some work-items might skip a barrier and go on.
    checks_barriers: bool,
}

/// The cutter's own local memory.
#[derive(Clone, Copy)]
pub(super) enum Table {
    /// For each work-item, its mark.
    Marks,
    /// For each work-item, the line of the first barrier that it skipped.
    Skipped,
    /// For the group, whether any work-item is active.
    IsActive,
}

pub(super) struct Cutter<'a> {
    pub(super) source: &'a Function,
    pub(super) spine: &'a Spine,
    pub(super) group: Group,
    /// The dimension along which saved values are contiguous.
    pub(super) fastest: usize,
    barrier_error: MessageId,
    pub(super) module: &'a mut Module,
    pub(super) needs: &'a Needs,
    pub(super) found: Needs,
    /// The segments share one, since making it takes a walk over the whole source.
    pub(super) copier: Option<Copier<'a>>,
    leavers: SecondaryMap<Region, Vec<Region>>,
    pub(super) slots: SecondaryMap<Value, PackedOption<LocalId>>,
    pub(super) tables: [Option<LocalId>; 3],
    /// The driver's part of a value. With an initial value of the source, the two are to be added.
    pub(super) in_driver: SecondaryMap<Value, Option<(Value, Option<Value>)>>,
    /// Every mark that has been given out.
    pub(super) marks: Vec<i32>,
    /// Some work-item may be waiting at any place before this.
    pub(super) waiting_until: i32,
    pub(super) frames: Vec<Frame<'a>>,
}

/// A region of the spine around the current point.
pub(super) struct Frame<'a> {
    pub(super) source: Region,
    copy: Region,
    /// The values that leaving it defines.
    pub(super) joined: &'a [Value],
}

impl<'a> Cutter<'a> {
    fn kernel(&mut self, driver: &mut Builder) {
        for (is_needed, table) in
            [(self.needs.marks, Table::Marks), (self.needs.checks_barriers, Table::Skipped)]
        {
            if is_needed {
                self.sweep(driver, None, |segment, builder| segment.set(builder, table, 0));
            }
        }
        self.block(driver, self.source.body, &[]);
        driver.leave(driver.function.body, &[]);
    }

    /// Whether the driver carries this joined value, or a part of it.
    pub(super) fn is_in_driver(&self, joined: Value) -> bool {
        self.spine.shapes.is_uniform(joined) || matches!(self.in_driver[joined], Some((_, Some(_))))
    }

    fn driver_part(&self, joined: &[Value]) -> Values {
        joined.iter().copied().filter(|&value| self.is_in_driver(value)).collect()
    }

    fn define(&mut self, joined: &[Value], values: &[Value]) {
        for (joined, &value) in self.driver_part(joined).into_iter().zip(values) {
            self.in_driver[joined] = Some((value, self.in_driver[joined].and_then(|(_, initial)| initial)));
        }
    }

    fn block(&mut self, driver: &mut Builder, region: Region, joined: &'a [Value]) -> Values {
        driver.block(&self.source.types(&self.driver_part(joined)), |driver, copy| {
            self.region(driver, region, copy, joined)
        })
    }

    fn region(&mut self, driver: &mut Builder, region: Region, copy: Region, joined: &'a [Value]) {
        let (source, spine) = (self.source, self.spine);
        self.frames.push(Frame { source: region, copy, joined });
        let mut rest = &source[region].insts[..];
        while let Some(position) = rest.iter().position(|&inst| spine.contains(inst)) {
            self.spine_inst(driver, &rest[..position], rest[position]);
            rest = &rest[position + 1..];
        }
        let place = rest.first().map_or(spine.regions[region].exit, |&first| spine.places[first]);
        self.segment(driver, place, rest, Ending::Exit(region));
        match &source[region].exit {
            Exit::Leave(target, values) if !spine.shapes.gathers_lanes(*target) => {
                self.leave(driver, *target, values)
            }
            _ => self.skip(driver),
        }
        self.frames.pop();
    }

    fn leave(&mut self, driver: &mut Builder, target: Region, values: &[Value]) {
        let Some(&Frame { copy, joined, .. }) = self.frames.iter().rfind(|frame| frame.source == target)
        else {
            return;
        };
        let mut carried = Values::new();
        for (position, (&joined, &value)) in joined.iter().zip(values).enumerate() {
            if let (Some((sum, Some(_))), Some(step)) =
                (self.in_driver[joined], self.uniform_step(target, position))
            {
                let step = self.driver_value(driver, step);
                carried.push(driver.binary(Binary::Add, sum, step));
            } else if self.is_in_driver(joined) {
                carried.push(self.driver_value(driver, value));
            }
        }
        driver.leave(copy, &carried);
    }

    fn uniform_step(&self, body: Region, position: usize) -> Option<Value> {
        let step = step(self.source, body, position)?;
        (self.spine.shapes.is_uniform(step) && self.source.scalar(step).is_int()).then_some(step)
    }

    /// Jumps to the nearest place where work-items may be waiting.
    fn skip(&mut self, driver: &mut Builder) {
        match self.frames.iter().rfind(|frame| self.spine.shapes.gathers_lanes(frame.source)) {
            Some(frame) => driver.leave(frame.copy, &[]),
            None => driver.unreachable(),
        }
    }

    fn skip_if_idle(&mut self, driver: &mut Builder, place: i32) {
        if self.waiting_until > place {
            let (flag, start, zero) =
                (self.table(driver, Table::IsActive), driver.int(0), driver.number(Scalar::I32, 0));
            driver.store(flag, start, zero);
            self.sweep(driver, Some(place), |segment, builder| segment.set(builder, Table::IsActive, 1));
            let is_active = driver.load(flag, start, Scalar::I32);
            let is_idle = driver.compare_with(Compare::Eq, is_active, 0);
            driver.when(is_idle, |driver| self.skip(driver));
        }
    }

    /// Emits the instructions `before` as a segment, and then `inst`.
    fn spine_inst(&mut self, driver: &mut Builder, before: &'a [Inst], inst: Inst) {
        let (source, spine) = (self.source, self.spine);
        let data = &source[inst];
        let (place, arms) = (spine.places[*before.first().unwrap_or(&inst)], Spine::order(source, data.op));
        let results = match data.op {
            Op::Loop(body) => return self.repeat(driver, before, inst, body),
            Op::If(then, otherwise) if spine.shapes.is_uniform(data.args[0]) => {
                self.segment(driver, place, before, Ending::Plain);
                let (condition, first_inner) =
                    (self.driver_value(driver, data.args[0]), driver.function.value_count());
                let mut copies = [then, otherwise];
                for arm in arms {
                    copies[usize::from(arm != then)] = driver.arm(condition, arm == then, |driver, copy| {
                        self.region(driver, arm, copy, &data.results)
                    });
                }
                driver.branch(condition, copies, &source.types(&self.driver_part(&data.results)), first_inner)
            }
            Op::If(then, _) => {
                let ending = Ending::Fork {
                    condition: data.args[0],
                    waits_if: arms[1] == then,
                    until: spine.regions[arms[1]].start,
                };
                self.segment(driver, place, before, ending);
                arms.into_iter().flat_map(|arm| self.block(driver, arm, &data.results)).collect()
            }
            Op::Block(body) => {
                self.segment(driver, place, before, Ending::Plain);
                self.block(driver, body, &data.results)
            }
            op => {
                assert!(op.is_collective(), "{op:?} cannot be on a spine");
                self.segment(driver, place, before, Ending::Plain);
                return self.barrier(driver, inst);
            }
        };
        self.define(&data.results, &results);
    }

    fn repeat(&mut self, driver: &mut Builder, before: &'a [Inst], inst: Inst, body: Region) {
        let (source, spine) = (self.source, self.spine);
        let (params, initial, places) = (&source[body].params, &source[inst].args, spine.regions[body]);
        // An index that all work-items advance alike stays a sum, so that its accesses stay contiguous.
        let has_one_latch = self.leavers[body] == [body];
        for (position, (&param, &value)) in params.iter().zip(initial).enumerate() {
            if has_one_latch
                && !spine.shapes.is_uniform(param)
                && self.uniform_step(body, position).is_some()
                && self.can_recompute(value)
            {
                self.in_driver[param] = Some((driver.number(source.ty(param), 0), Some(value)));
            }
        }
        self.segment(
            driver,
            spine.places[*before.first().unwrap_or(&inst)],
            before,
            Ending::Enter(params, initial),
        );
        self.skip_if_idle(driver, spine.places[inst]);
        let mut carried = Values::new();
        for (&param, &value) in params.iter().zip(initial) {
            match self.in_driver[param] {
                Some((zero, Some(_))) => carried.push(zero),
                _ if self.is_in_driver(param) => carried.push(self.driver_value(driver, value)),
                _ => {}
            }
        }
        // Even if all leave together, they do so by their marks if others may wait at the same place.
        let mut loses_items = false;
        source.walk_regions(body, &mut |region| {
            if let Exit::Leave(target, _) = source[region].exit {
                loses_items |= spine.shapes.gathers_lanes(target)
                    && self.frames.iter().any(|frame| frame.source == target);
            }
        });
        if loses_items {
            self.waiting_until = self.waiting_until.max(places.after + 1);
        }
        driver.repeat(&carried, |driver, again, carried| {
            self.define(params, &carried);
            let next = self.block(driver, body, params);
            if loses_items {
                self.skip_if_idle(driver, places.after);
            }
            // The next trip starts before the marks of this one.
            if self.marks.iter().any(|mark| (places.start..=places.after).contains(mark)) {
                self.sweep(driver, None, |segment, builder| {
                    let is_active = segment.is_active(builder, places.after);
                    builder.when(is_active, |builder| segment.set(builder, Table::Marks, 0));
                });
            }
            driver.leave(again, &next);
        });
    }

    fn barrier(&mut self, driver: &mut Builder, inst: Inst) {
        let (data, place) = (&self.source[inst], self.spine.places[inst]);
        if data.op == Op::Barrier(Scope::Warp) {
            return;
        }
        // Work-items that wait at the end of the kernel have returned, and are no concern.
        self.found.checks_barriers |=
            self.frames[1..].iter().any(|frame| self.spine.shapes.gathers_lanes(frame.source));
        driver.span = data.span;
        if self.needs.checks_barriers {
            self.skip_if_idle(driver, place);
            let line = self.module.line_number(data.span) as i32;
            let error = self.barrier_error;
            self.sweep(driver, None, |segment: &mut Segment<'_, '_>, builder| {
                let (is_active, skipped) =
                    (segment.is_active(builder, place), segment.get(builder, Table::Skipped));
                let (is_first, is_idle) =
                    (builder.compare_with(Compare::Eq, skipped, 0), builder.not(is_active));
                let (is_fine, here) =
                    (builder.binary(Binary::Or, is_first, is_idle), builder.number(Scalar::I32, line.into()));
                builder.span = data.span;
                builder.emit(Op::Check(error), &[is_fine, skipped, here], &[]);
                let skips = builder.binary(Binary::And, is_first, is_idle);
                builder.when(skips, |builder| segment.set(builder, Table::Skipped, line));
            });
        }
        if data.op == Op::Barrier(Scope::Grid) {
            driver.emit(data.op, &[], &[]);
        }
    }
}
