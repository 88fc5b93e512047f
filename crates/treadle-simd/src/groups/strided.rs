//! Grid-stride loops: those whose index starts at the work-item's own and takes long steps.
//!
//! If one gang ran all their trips, it would touch a cache line here and a line there. So the trips that
//! every work-item makes are made by the whole group together, with no test for each item.

use cranelift_entity::EntitySet;
use treadle_ir::{Ambient, Binary, Compare, Exit, Function, Inst, Op, Region, Scalar, Scope, Value, Values};
use treadle_opt::{Builder, Copier, Inside, Rule, keep, lower_some_loops, rewrite};

use super::Group;
use crate::shapes::{Shape, Shapes};

/// A loop whose index jumps by at least this passes over its neighbours' elements.
const LEAST_STRIDE: i128 = 32;
/// The start of a loop is followed this many operations back.
const DEPTH: u32 = 8;

/// Whether a kernel has a grid-stride loop, and so runs best in large groups.
pub fn has_strided_loop(function: &Function) -> bool {
    !strided_loops(function, |ambient| matches!(ambient, Ambient::Id(_) | Ambient::LocalId(_))).is_empty()
}

pub(super) fn peel(function: Function, group: Group) -> Function {
    let loops = strided_loops(&function, |ambient| matches!(ambient, Ambient::LocalId(_)));
    if loops.is_empty() {
        return function;
    }
    let function = lower_some_loops(&function, &|inst| loops.contains(inst));
    rewrite(&function, &mut Peel { group, shapes: super::shapes_in_group(&function), passed: Vec::new() })
}

/// The step, if the carried value at `position` of a `Loop` gains one on every trip.
pub(super) fn step(function: &Function, body: Region, position: usize) -> Option<Value> {
    let (Exit::Leave(target, next), param) = (&function[body].exit, *function[body].params.get(position)?)
    else {
        return None;
    };
    function.addend(*next.get(position).filter(|_| *target == body)?, param)
}

fn is_long(function: &Function, step: Value) -> bool {
    function.as_int(step).is_none_or(|step| step >= LEAST_STRIDE)
}

fn strided_loops(function: &Function, is_lane: impl Fn(Ambient) -> bool) -> EntitySet<Inst> {
    let shapes =
        Shapes::new(function, false, |ambient| if is_lane(ambient) { Shape::LANE } else { Shape::Uniform });
    let is_strided = |index, step| {
        matches!(shapes.of(index), Shape::Affine { .. }) && shapes.is_uniform(step) && is_long(function, step)
    };
    let mut loops = EntitySet::new();
    function.walk(function.body, &mut |inst| {
        let data = &function[inst];
        let (Op::For(body) | Op::Loop(body)) = data.op else { return };
        let params = &function[body].params;
        let strides = match data.op {
            Op::For(_) => is_strided(params[0], data.args[2]),
            _ => (0..params.len()).any(|position| {
                step(function, body, position).is_some_and(|step| is_strided(params[position], step))
            }),
        };
        if strides && function.contains(body, &Op::is_access) {
            loops.insert(inst);
        }
    });
    loops
}

/// The test at the top of a `Loop`: it ends when `index >= stop`.
pub(super) struct Test {
    pub(super) comparison: Value,
    pub(super) exit: Region,
    /// Among the carried values.
    pub(super) position: usize,
    pub(super) stop: Value,
    pub(super) step: Value,
}

pub(super) fn test(function: &Function, body: Region) -> Option<Test> {
    let exit = function[body].insts.iter().map(|&inst| &function[inst]).find(|data| !data.op.is_pure())?;
    let Op::If(then, _) = exit.op else { return None };
    let comparison = exit.args[0];
    let ((Op::Compare(Compare::Ge), &[index, stop]) | (Op::Compare(Compare::Le), &[stop, index])) =
        function.producer(comparison)?
    else {
        return None;
    };
    let position = function[body].params.iter().position(|&param| param == index)?;
    let leavers = function.leavers();
    let is_plain =
        leavers[then].is_empty() && leavers[body] == [body] && function.scalar(index) == Scalar::I64;
    is_plain.then_some(Test { comparison, exit: then, position, stop, step: step(function, body, position)? })
}

struct Peel {
    group: Group,
    shapes: Shapes,
    /// The tests that are known to pass in the code that is being copied.
    passed: Vec<Value>,
}

impl Rule for Peel {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let source = copier.source;
        if source[inst].results.first().is_some_and(|result| self.passed.contains(result)) {
            return Some(builder.number(Scalar::Bool, 0).alone());
        }
        let Op::Loop(body) = source[inst].op else { return None };
        let Test { comparison, position, stop, step, .. } = test(source, body)?;
        let start = source[inst].args[position];
        (self.shapes.is_uniform(stop)
            && self.shapes.is_uniform(step)
            && !self.shapes.is_uniform(start)
            && is_long(source, step))
        .then_some(())?;
        let last_start = self.greatest(copier, builder, start, DEPTH)?;
        let inside = Inside::new(source, body);
        let (stop, step) = (inside.hoist(copier, builder, stop)?, inside.hoist(copier, builder, step)?);

        let mut initial = copier.args(builder, inst);
        let start = std::mem::replace(&mut initial[position], builder.int(0));
        let types = builder.function.types(&initial);
        let mut rest = builder.block(&types, |builder, after| {
            builder.repeat(&initial, |builder, again, mut carried| {
                let (last, natural_stop) = (
                    builder.binary(Binary::Add, last_start, carried[position]),
                    builder.binary_with(Binary::Max, stop, 0),
                );
                let is_full = builder.is_within(last, natural_stop);
                let is_over = builder.not(is_full);
                builder.when(is_over, |builder| builder.leave(after, &carried));
                builder.emit(Op::Barrier(Scope::Warp), &[], &[]);
                let covered = carried[position];
                carried[position] = builder.binary(Binary::Add, start, covered);
                self.passed.push(comparison);
                let mut next = copier.inline(builder, self, body, &carried, &types);
                self.passed.pop();
                next[position] = builder.binary(Binary::Add, covered, step);
                builder.leave(again, &next);
            });
        });
        rest[position] = builder.binary(Binary::Add, start, rest[position]);
        builder.repeat(&rest, |builder, again, carried| {
            let next = copier.inline(builder, &mut keep, body, &carried, &types);
            builder.leave(again, &next);
        });
        Some(Values::new())
    }
}

impl Peel {
    /// The value that the group's last work-item has, if that is the greatest.
    fn greatest(
        &self,
        copier: &Copier<'_>,
        builder: &mut Builder,
        value: Value,
        depth: u32,
    ) -> Option<Value> {
        if self.shapes.is_uniform(value) {
            return Some(copier.value(builder, value));
        }
        let (op, x, y) = match copier.source.producer(value)? {
            (Op::Ambient(Ambient::LocalId(dimension)), _) => {
                return Some(builder.int(self.group.sizes[usize::from(dimension)] - 1));
            }
            (Op::Binary(op @ Binary::Add), &[x, y]) if x != y => (op, x, y),
            (Op::Binary(op @ Binary::Mul), &[x, y])
                if matches!(copier.source.as_int(y), Some(1..=0x10000)) =>
            {
                (op, x, y)
            }
            _ => return None,
        };
        let depth = depth.checked_sub(1)?;
        let (x, y) = (self.greatest(copier, builder, x, depth)?, self.greatest(copier, builder, y, depth)?);
        Some(builder.binary(op, x, y))
    }
}
