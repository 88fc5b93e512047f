//! The builder's control flow: regions, and the selects that replace small ones.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use treadle_ir::{Binary, Exit, Inst, LoopBounds, Op, Region, Type, Unary, Value, Values};

use crate::Builder;

/// Pure code up to this cost runs on both sides of a condition rather than behind a branch.
const SPECULATION_BUDGET: u32 = 12;

impl Builder {
    /// Builds a new region. `fill` must end it, unless control cannot get to its end.
    pub fn region(&mut self, fill: impl FnOnce(&mut Self, Region)) -> Region {
        let learned = self.learned.len();
        let region = self.open(fill);
        self.forget(learned);
        region
    }

    /// One side of an `If`.
    pub fn arm(&mut self, condition: Value, truth: bool, fill: impl FnOnce(&mut Self, Region)) -> Region {
        self.region(|builder, region| {
            builder.assume(condition, truth);
            fill(builder, region);
        })
    }

    /// Emits a `Block`, or just its instructions if only its end leaves it.
    pub fn block(&mut self, types: &[Type], fill: impl FnOnce(&mut Self, Region)) -> Values {
        let (learned, first_inner) = (self.learned.len(), self.function.value_count());
        let body = self.open(fill);
        if self.has_ended {
            self.forget(learned);
            return self.placeholders(types);
        }
        if self.leavers[body].iter().all(|&leaver| leaver == body) {
            return self.splice(body, types);
        }
        self.forget(learned);
        if let Some(values) = self.select_early_exits(body) {
            return values;
        }
        self.join(Op::Block(body), &[], types, first_inner)
    }

    /// Emits an `If` of two regions made by `arm`, after the first `first_inner` values.
    pub fn branch(
        &mut self,
        condition: Value,
        arms: [Region; 2],
        types: &[Type],
        first_inner: usize,
    ) -> Values {
        if let Some(results) = self.merge_stores(condition, arms, types, first_inner) {
            return results;
        }
        // A branch that is seldom taken costs less than a select.
        let is_pure =
            |arm: Region| self.leavers[arm] == [arm] && self.function[arm].is_cold == self.is_cold();
        let insts = arms.iter().flat_map(|&arm| &self.function[arm].insts);
        if !self.has_ended && arms.into_iter().all(is_pure) && self.is_cheap(insts) {
            let [then, otherwise] = arms.map(|arm| self.splice(arm, types));
            return then.into_iter().zip(otherwise).map(|(x, y)| self.select(condition, x, y)).collect();
        }
        self.join(Op::If(arms[0], arms[1]), &[condition], types, first_inner)
    }

    /// Runs `then` if the condition holds and `otherwise` if not. Each gives the results.
    pub fn choose(
        &mut self,
        condition: Value,
        types: &[Type],
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        match self.function.as_int(self.settled(condition)) {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        let first_inner = self.function.value_count();
        let then = self.arm(condition, true, |builder, arm| {
            let values = then(builder);
            builder.leave(arm, &values);
        });
        let otherwise = self.arm(condition, false, |builder, arm| {
            let values = otherwise(builder);
            builder.leave(arm, &values);
        });
        self.branch(condition, [then, otherwise], types, first_inner)
    }

    /// Runs `then` if the condition holds.
    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let then = |builder: &mut Self| {
            then(builder);
            Values::new()
        };
        self.choose(condition, &[], then, |_| Values::new());
    }

    /// Marks the current region as seldom run.
    pub fn mark_cold(&mut self) {
        self.function[self.region].is_cold = true;
    }

    pub fn is_cold(&self) -> bool {
        self.function[self.region].is_cold
    }

    /// Emits a `Loop`. `fill` gets its body and the carried values.
    pub fn repeat(&mut self, initial: &[Value], fill: impl FnOnce(&mut Self, Region, Values)) {
        let body = self.loop_body(&self.function.types(initial), fill);
        self.append(Op::Loop(body), initial, &[]);
        self.has_ended = true;
    }

    /// Emits a `For` with these operands. `trip` gets its parameters, and gives the next carried values.
    pub fn count(
        &mut self,
        args: &[Value],
        bounds: LoopBounds,
        trip: impl FnOnce(&mut Self, Values) -> Values,
    ) -> Values {
        let body = self.loop_body(&self.function.types(&args[2..]), |builder, body, params| {
            let next = trip(builder, params);
            builder.leave(body, &next);
        });
        self.function[body].bounds = bounds;
        self.append(Op::For(body), args, &self.function.types(&args[3..]))
    }

    pub(crate) fn loop_body(
        &mut self,
        params: &[Type],
        fill: impl FnOnce(&mut Self, Region, Values),
    ) -> Region {
        self.region(|builder, body| {
            let params = params.iter().map(|&ty| builder.function.add_param(body, ty)).collect();
            fill(builder, body, params);
        })
    }

    fn open(&mut self, fill: impl FnOnce(&mut Self, Region)) -> Region {
        let region = self.function.new_region();
        self.function[region].is_cold = self.is_cold();
        let outer = (std::mem::replace(&mut self.region, region), self.has_ended, self.span);
        fill(self, region);
        (self.region, self.has_ended, self.span) = outer;
        region
    }

    /// Moves the instructions and the exit of `region`, which nothing else leaves, to the current point.
    fn splice(&mut self, region: Region, types: &[Type]) -> Values {
        let inner = std::mem::take(&mut self.function[region]);
        self.function[self.region].insts.extend(inner.insts);
        match inner.exit {
            Exit::Leave(target, values) if target == region => return values,
            Exit::Leave(target, values) => {
                self.leavers[target].retain(|&leaver| leaver != region);
                self.leave(target, &values);
            }
            Exit::Unreachable => self.has_ended = true,
        }
        self.placeholders(types)
    }

    /// Appends an `If` or a `Block`. A result that is always the same outer value is that value.
    fn join(&mut self, op: Op, args: &[Value], types: &[Type], first_inner: usize) -> Values {
        let mut results = self.append(op, args, types);
        let leavers = op.regions().into_iter().flat_map(|region| &self.leavers[region]);
        let incoming: SmallVec<[_; 4]> = leavers.map(|&leaver| self.function[leaver].exit.values()).collect();
        let Some(first) = incoming.first() else {
            self.has_ended = true;
            return results;
        };
        for (position, &value) in first.iter().enumerate() {
            let is_outer = value.index() < first_inner || self.function.as_constant(value).is_some();
            if is_outer && incoming.iter().all(|values| values[position] == value) {
                results[position] = value;
            }
        }
        results
    }

    /// Turns a cheap block of the form `if c: return x ... return y` into selects.
    fn select_early_exits(&mut self, body: Region) -> Option<Values> {
        let function = &self.function;
        let leaves_body = |region: Region| match &function[region].exit {
            Exit::Leave(target, values) if *target == body => Some(values.clone()),
            _ => None,
        };
        let mut results = leaves_body(body)?;
        let (mut insts, mut exits) = (Vec::new(), Vec::new());
        for &inst in &function[body].insts {
            match function[inst].op {
                Op::If(then, otherwise)
                    if function[otherwise].insts.is_empty()
                        && self.leavers[otherwise] == [otherwise]
                        && function[inst].results.is_empty() =>
                {
                    exits.push((function[inst].args[0], leaves_body(then)?));
                    insts.extend(&function[then].insts);
                }
                _ => insts.push(inst),
            }
        }
        if !self.is_cheap(insts.iter()) {
            return None;
        }
        self.function[self.region].insts.extend(insts);
        for (condition, values) in exits.into_iter().rev() {
            results = values.into_iter().zip(results).map(|(x, y)| self.select(condition, x, y)).collect();
        }
        Some(results)
    }

    fn is_cheap<'a>(&self, mut insts: impl Iterator<Item = &'a Inst>) -> bool {
        let cost = |op: Op| match op {
            Op::Binary(Binary::Div | Binary::FloorDiv | Binary::Mod) | Op::Unary(Unary::Sqrt) => Some(6),
            op => op.is_pure().then_some(1),
        };
        let spend = |budget: u32, &inst: &Inst| budget.checked_sub(cost(self.function[inst].op)?);
        insts.try_fold(SPECULATION_BUDGET, spend).is_some()
    }
}
