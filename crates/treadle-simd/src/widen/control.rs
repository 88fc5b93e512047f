//! Control flow. What all lanes do alike stays a branch; the rest becomes masks.
//!
//! A lane that leaves a region early writes its values to that region's variables and goes idle. When
//! no lane is left, the gang jumps to the nearest region at whose end lanes may be waiting.

use smallvec::SmallVec;
use treadle_ir::{Binary, Exit, Inst, Op, Region, Scalar, Type, Unary, Value, Values};
use treadle_opt::Builder;

use super::Widener;
use crate::cost::work;

/// An arm of this much arithmetic runs even if no lane takes it: a test would cost as much.
const UNGUARDED_WORK: f64 = 6.0;
/// This many instructions at the end of a loop's body may run once more than any lane needs.
const DEFERRING_INSTS: usize = 40;

/// A region of the source around the current point.
pub(super) struct Frame {
    source: Region,
    copy: Region,
    join: Join,
}

/// How lanes deliver values to the end of a construct.
#[derive(Clone)]
struct Join {
    /// What is delivered for each value: a vector, or a base.
    types: SmallVec<[Type; 4]>,
    /// Whether the lanes that arrive may be fewer than those that entered. They are then delivered too.
    loses_lanes: bool,
    /// Set if lanes arrive at different times.
    waiting: Option<Waiting>,
}

#[derive(Clone, Copy)]
struct Waiting {
    /// The variable of the lanes that have arrived. Those of the values follow it.
    first_variable: u32,
    loop_depth: u32,
    has_arrivals: bool,
}

impl Widener<'_> {
    pub(super) fn function_body(&mut self, builder: &mut Builder) -> Values {
        let source = self.source;
        self.joining(builder, &[source.body], source.results[..].into(), |widener, builder, join| {
            widener.block(builder, source.body, join)
        })
    }

    pub(super) fn control(&mut self, builder: &mut Builder, inst: Inst) {
        let data = &self.source[inst];
        let regions = data.op.regions();
        if let Op::Loop(body) = data.op {
            return self.repeat(builder, body, &data.args);
        }
        let condition = data.args.first().map(|&condition| {
            let rest = self.leave_if_uniform(builder, condition, [regions[0], regions[1]]);
            rest.unwrap_or_else(|| self.base(builder, condition))
        });
        let results =
            self.joining(builder, &regions, self.carriers(&data.results), |widener, builder, join| {
                match condition {
                    Some(condition) => widener.branch(builder, condition, [regions[0], regions[1]], join),
                    None => widener.block(builder, regions[0], join),
                }
            });
        self.bind(builder, &data.results, &results);
    }

    fn carriers(&self, joined: &[Value]) -> SmallVec<[Type; 4]> {
        let carrier = |&value: &Value| match self.shapes.is_varying(value) {
            true => self.wide(self.source.scalar(value)),
            false => self.source.ty(value),
        };
        joined.iter().map(carrier).collect()
    }

    fn carry(&self, builder: &mut Builder, values: &[Value], types: &[Type]) -> Values {
        let carry = |(&value, ty): (&Value, &Type)| {
            if ty.is_vector() { self.vector(builder, value) } else { self.base(builder, value) }
        };
        values.iter().zip(types).map(carry).collect()
    }

    fn bind(&mut self, builder: &mut Builder, joined: &[Value], carried: &[Value]) {
        for (&value, &carried) in joined.iter().zip(carried) {
            self.forms[value] = Some(self.carried_form(builder, value, carried));
        }
    }

    /// Emits a construct with `emit`, and gives its values. The mask is then the lanes that arrived.
    fn joining(
        &mut self,
        builder: &mut Builder,
        regions: &[Region],
        types: SmallVec<[Type; 4]>,
        emit: impl FnOnce(&mut Self, &mut Builder, &mut Join) -> Values,
    ) -> Values {
        // A construct that may start with no lane active is harmless, and hands that doubt on.
        let (entered, was_in_doubt) = (self.mask, std::mem::take(&mut self.may_be_idle));
        let loses_lanes = regions.iter().any(|&region| self.shapes.loses_lanes(region));
        let mut join = Join { types, loses_lanes, waiting: None };
        if self.shapes.gathers_lanes(regions[0]) {
            join.waiting = Some(Waiting {
                first_variable: self.variables,
                loop_depth: self.loop_depth,
                has_arrivals: false,
            });
            let nobody = builder.number(self.wide(Scalar::Bool), 0);
            builder.set(self.variables, nobody);
            self.variables += 1 + join.types.len() as u32;
        }
        let mut values = emit(self, builder, &mut join);
        if let Some(Waiting { first_variable, .. }) = join.waiting {
            let variables = (first_variable + 1..).zip(&join.types);
            values = variables.map(|(variable, &ty)| builder.get(variable, ty)).collect();
            if loses_lanes {
                self.mask = builder.get(first_variable, self.wide(Scalar::Bool));
                self.may_be_idle = true;
            }
        } else if loses_lanes {
            self.mask = values.pop().unwrap_or(entered);
        }
        self.may_be_idle |= was_in_doubt;
        if !loses_lanes {
            self.mask = entered;
        }
        values
    }

    /// The types that a jump to the end of the construct carries.
    fn jump_types(&self, join: &Join) -> SmallVec<[Type; 4]> {
        let mask = join.loses_lanes.then(|| self.wide(Scalar::Bool));
        if join.waiting.is_some() {
            SmallVec::new()
        } else {
            join.types.iter().copied().chain(mask).collect()
        }
    }

    fn block(&mut self, builder: &mut Builder, region: Region, join: &mut Join) -> Values {
        builder.block(&self.jump_types(join), |builder, copy| self.fill(builder, region, copy, join))
    }

    fn branch(
        &mut self,
        builder: &mut Builder,
        condition: Value,
        arms: [Region; 2],
        join: &mut Join,
    ) -> Values {
        let entered = self.mask;
        if !builder.ty(condition).is_vector() {
            let first_inner = builder.function.value_count();
            let copies = [(arms[0], true), (arms[1], false)].map(|(arm, truth)| {
                self.mask = entered;
                builder.arm(condition, truth, |builder, copy| self.fill(builder, arm, copy, join))
            });
            return builder.branch(condition, copies, &self.jump_types(join), first_inner);
        }
        let mut sides = [(arms[0], condition), (arms[1], builder.not(condition))];
        // An arm that always runs goes first, so that the other one does all the blending.
        if !self.is_unguarded(arms[0]) && self.is_unguarded(arms[1]) {
            sides.reverse();
        }
        for (position, (arm, takes)) in sides.into_iter().enumerate() {
            self.mask = builder.binary(Binary::And, entered, takes);
            if self.is_unguarded(arm) {
                self.overwritable = (position == 0).then_some(entered);
                self.block(builder, arm, join);
                self.overwritable = None;
            } else {
                let runs = self.any(builder, self.mask);
                builder.when(runs, |builder| {
                    if self.source[arm].is_cold {
                        builder.mark_cold();
                    }
                    self.block(builder, arm, join);
                });
            }
        }
        Values::new()
    }

    /// Whether an arm runs even when no lane takes it.
    fn is_unguarded(&self, arm: Region) -> bool {
        let cost = |&inst: &Inst| Some(self.source[inst].op).filter(|op| op.is_pure()).map(work);
        let total: Option<f64> = self.source[arm].insts.iter().map(cost).sum();
        self.source[arm].exit != Exit::Unreachable && total.is_some_and(|total| total <= UNGUARDED_WORK)
    }

    /// Takes the uniform part out of an exit such as that of `while count < limit and varying`, as a
    /// real branch. Gives the rest of the condition.
    fn leave_if_uniform(
        &mut self,
        builder: &mut Builder,
        condition: Value,
        arms: [Region; 2],
    ) -> Option<Value> {
        let source = self.source;
        let Exit::Leave(target, values) = &source[arms[0]].exit else { return None };
        let is_bare = *target != arms[0] && source[arms[0]].insts.is_empty() && self.loop_depth > 0;
        let (Op::Unary(Unary::Not), &[stays]) = source.producer(condition).filter(|_| is_bare)? else {
            return None;
        };
        let (Op::Binary(Binary::And), &[x, y]) = source.producer(stays)? else { return None };
        let (uniform, varying) = [(x, y), (y, x)]
            .into_iter()
            .find(|&(x, y)| self.shapes.is_uniform(x) && self.shapes.is_varying(y))?;
        let (uniform, varying) = (self.base(builder, uniform), self.base(builder, varying));
        let all_leave = builder.not(uniform);
        builder.when(all_leave, |builder| self.leave(builder, *target, values));
        Some(builder.not(varying))
    }

    fn repeat(&mut self, builder: &mut Builder, body: Region, initial: &[Value]) {
        let params = &self.source[body].params;
        let types = self.carriers(params);
        let loses_lanes = self.shapes.loses_lanes(body);
        let mut initial = self.carry(builder, initial, &types);
        initial.extend(loses_lanes.then_some(self.mask));
        self.loop_depth += 1;
        builder.repeat(&initial, |builder, again, carried| {
            self.bind(builder, params, &carried);
            self.mask = carried.get(params.len()).copied().unwrap_or(self.mask);
            let mut next = self.joining(builder, &[body], types, |widener, builder, join| {
                widener.block(builder, body, join)
            });
            self.skip_if_idle(builder);
            next.extend(loses_lanes.then_some(self.mask));
            builder.leave(again, &next);
        });
        self.loop_depth -= 1;
    }

    fn fill(&mut self, builder: &mut Builder, region: Region, copy: Region, join: &mut Join) {
        let source = self.source;
        self.frames.push(Frame { source: region, copy, join: join.clone() });
        let insts = &source[region].insts;
        // The end of a loop's body is one stretch of code if idle lanes are noticed only after it.
        let arithmetic = insts.iter().rev().take_while(|&&inst| self.is_harmless(inst)).take(DEFERRING_INSTS);
        let deferring_from = insts.len() - if self.loop_depth > 0 { arithmetic.count() } else { 0 };
        for (position, &inst) in insts.iter().enumerate() {
            if position < deferring_from {
                self.skip_if_idle(builder);
            }
            if !builder.has_ended() {
                self.inst(builder, inst);
            }
        }
        self.skip_if_idle(builder);
        match &source[region].exit {
            Exit::Leave(target, values) if !builder.has_ended() => self.leave(builder, *target, values),
            _ => builder.unreachable(),
        }
        *join = self.frames.pop().expect("the frame pushed above").join;
    }

    /// Whether an instruction may run with no lane active.
    fn is_harmless(&self, inst: Inst) -> bool {
        let data = &self.source[inst];
        match data.op {
            Op::If(then, otherwise) => {
                self.shapes.is_varying(data.args[0])
                    && self.is_unguarded(then)
                    && self.is_unguarded(otherwise)
            }
            op => op.is_pure(),
        }
    }

    fn leave(&mut self, builder: &mut Builder, target: Region, values: &[Value]) {
        let depth =
            self.frames.iter().rposition(|frame| frame.source == target).expect("an enclosing region");
        let join = &self.frames[depth].join;
        let mut values = self.carry(builder, values, &join.types);
        let Some(waiting) = join.waiting else {
            values.extend(join.loses_lanes.then_some(self.mask));
            return builder.leave(self.frames[depth].copy, &values);
        };
        let is_first = !waiting.has_arrivals && waiting.loop_depth == self.loop_depth;
        for (variable, mut value) in (waiting.first_variable + 1..).zip(values) {
            if !is_first {
                let earlier = builder.get(variable, builder.ty(value));
                value = builder.select(self.overwritable.unwrap_or(self.mask), value, earlier);
            }
            builder.set(variable, value);
        }
        if join.loses_lanes {
            let earlier = builder.get(waiting.first_variable, builder.ty(self.mask));
            let arrived = builder.binary(Binary::Or, earlier, self.mask);
            builder.set(waiting.first_variable, arrived);
        }
        self.frames[depth].join.waiting = Some(Waiting { has_arrivals: true, ..waiting });
        self.skip(builder);
    }

    /// Jumps to the nearest place where lanes may be waiting.
    fn skip(&self, builder: &mut Builder) {
        let frame = self.frames.iter().rfind(|frame| frame.join.waiting.is_some());
        builder.leave(frame.expect("idle lanes wait somewhere").copy, &[]);
    }

    fn skip_if_idle(&mut self, builder: &mut Builder) {
        if std::mem::take(&mut self.may_be_idle) {
            let is_active = self.any(builder, self.mask);
            let is_idle = builder.not(is_active);
            builder.when(is_idle, |builder| self.skip(builder));
        }
    }
}
