//! Kernels that are nothing but a grid-stride loop. If its trips are independent, the result does not depend on the
//! grid, so each can be a work-item of its own, however small a grid was asked for.

use rustc_hash::FxHashMap;
use treadle_ir::{
    Ambient, Argument, Binary, Compare, Exit, Function, Inst, Op, Region, Scalar, Value, Values,
};
use treadle_opt::{Builder, Copier, Prepared, Rule, rewrite};

use super::Group;
use super::strided::test;

/// Right if the grid has a work-item for each trip.
pub struct Unstrided {
    pub kernel: Prepared,
    /// For each dimension that had a loop, the `I64` word at which it stopped: the size to launch.
    pub stops: [Option<u32>; 3],
    /// Whether it is also right if no array that is written overlaps itself or another.
    pub are_trips_apart: bool,
}

/// `kernel` knows nothing of its groups, but `group` divides its launch.
pub(super) fn unstride(kernel: &Prepared, group: Group) -> Option<Unstrided> {
    let function = &kernel.entry;
    let (mut loops, mut stops, mut region) = (Vec::<Level>::new(), [None; 3], function.body);
    while let Some(level) =
        level(function, region, group).filter(|level| stops[usize::from(level.dimension)].is_none())
    {
        (stops[usize::from(level.dimension)], region) = (Some(level.stop), level.body);
        loops.push(level);
    }
    let innermost = loops.last()?;
    let inside = function.regions_in(region);
    let stays_inside = |nested: Region| match function[nested].exit {
        Exit::Leave(target, _) => inside.contains(target) || innermost.exit == Some(nested),
        Exit::Unreachable => true,
    };
    inside.iter().all(stays_inside).then_some(())?;

    let entry = rewrite(function, &mut OneTrip { loops: &loops });
    let tells_the_grid = |op| matches!(op, Op::Ambient(Ambient::GroupId(_)) | Op::Fence(_));
    let has_effects = |op| matches!(op, Op::Store | Op::Atomic(_) | Op::Ambient(_));
    let are_callees_plain = kernel
        .called
        .iter()
        .map(|&id| &kernel.module.functions[id])
        .all(|callee| callee.is_library && !callee.contains(callee.body, &has_effects));
    (are_callees_plain && !entry.contains(entry.body, &tells_the_grid)).then_some(())?;
    let are_trips_apart = loops.iter().all(|level| are_trips_apart(&entry, kernel, level.dimension));
    Some(Unstrided { kernel: Prepared { entry, ..kernel.clone() }, stops, are_trips_apart })
}

/// `for index in range(Id, stop, Size)`, or the same as a `while`.
struct Level {
    inst: Inst,
    body: Region,
    dimension: u8,
    stop: u32,
    step: Value,
    /// For a `Loop`, the comparison that ends it and the arm that does so.
    comparison: Option<Value>,
    exit: Option<Region>,
}

/// The loop that is all that `region` does, besides the test of the loop around it.
fn level(function: &Function, region: Region, group: Group) -> Option<Level> {
    let acts = |&&inst: &&Inst| {
        !function[inst].op.is_pure()
            && !matches!(function[inst].op, Op::Load | Op::Index { .. } | Op::Check(_))
    };
    let own_test = usize::from(test(function, region).is_some());
    let mut effects = function[region].insts.iter().filter(acts).skip(own_test);
    let (Some(&inst), None) = (effects.next(), effects.next()) else { return None };
    let data = &function[inst];
    // Nothing follows a `Loop`. Anything else must be followed by the plain end of the region.
    let ends_plainly = matches!(function[region].exit, Exit::Leave(target, _) if target == region);
    (ends_plainly || matches!(data.op, Op::Loop(_))).then_some(())?;
    let (body, start, stop, step, comparison, exit) = match (data.op, &data.args[..]) {
        (Op::Block(inner), _) if data.results.is_empty() => return level(function, inner, group),
        (Op::For(body), &[start, stop, step]) => (body, start, stop, step, None, None),
        (Op::Loop(body), &[start]) => {
            let test = test(function, body)?;
            let ends_plainly = function[test.exit].insts.is_empty()
                && function[test.exit].exit == Exit::Leave(region, Values::new());
            ends_plainly.then_some((
                body,
                start,
                test.stop,
                test.step,
                Some(test.comparison),
                Some(test.exit),
            ))?
        }
        _ => return None,
    };
    let (Op::Ambient(Ambient::Id(dimension)), Op::Ambient(Ambient::Word(stop))) =
        (function.producer(start)?.0, function.producer(stop)?.0)
    else {
        return None;
    };
    // A check before the loop would not run if there were no trips.
    let is_unchecked = function[region].insts.iter().map(|&inst| &function[inst]).all(|data| match data.op {
        Op::Check(_) => is_step_check(function, data.args[0], step),
        op => !matches!(op, Op::Index { .. }),
    });
    (is_unchecked && is_size(function, step, dimension, group)).then_some(Level {
        inst,
        body,
        dimension,
        stop,
        step,
        comparison,
        exit,
    })
}

fn is_step_check(function: &Function, condition: Value, step: Value) -> bool {
    matches!(function.producer(condition), Some((Op::Compare(Compare::Ne), &[x, zero])) if x == step && function.as_int(zero) == Some(0))
}

/// Whether `value` is `Size`, perhaps as the number of groups times their size.
fn is_size(function: &Function, value: Value, dimension: u8, group: Group) -> bool {
    let size = i128::from(group.sizes[usize::from(dimension)]);
    let operand = |value, op, constant| match function.producer(value)? {
        (found, &[x, y]) if found == Op::Binary(op) && function.as_int(y) == Some(constant) => Some(x),
        _ => None,
    };
    let whole = operand(value, Binary::Mul, size).and_then(|count| {
        operand(count, Binary::FloorDiv, size)
            .or(operand(count, Binary::Shr, size.ilog2().into()).filter(|_| size.count_ones() == 1))
    });
    function.is_ambient(whole.unwrap_or(value), Ambient::Size(dimension))
}

struct OneTrip<'a> {
    loops: &'a [Level],
}

impl Rule for OneTrip<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let (source, loops) = (copier.source, self.loops);
        let data = &source[inst];
        loops.iter().find_map(|level| match data.op {
            _ if inst == level.inst => {
                let index = builder.ambient(Ambient::Id(level.dimension));
                copier.inline(
                    builder,
                    self,
                    level.body,
                    &[index],
                    &source.types(source[level.body].exit.values()),
                );
                if let Some(exit) = level.exit {
                    copier.inline(builder, self, exit, &[], &[]);
                }
                Some(Values::new())
            }
            // Any other use of these shows in the result as a `GroupId`.
            Op::Ambient(Ambient::Id(dimension) | Ambient::Size(dimension))
                if dimension == level.dimension =>
            {
                Some(builder.ambient(Ambient::GroupId(dimension)).alone())
            }
            Op::Check(_) if is_step_check(source, data.args[0], level.step) => Some(Values::new()),
            Op::Compare(_) if level.comparison == Some(data.results[0]) => {
                Some(builder.number(Scalar::Bool, 0).alone())
            }
            _ => None,
        })
    }
}

/// Whether each array that is written is always indexed, on one axis, by the `Id` of `dimension` alone.
/// Atomics whose results are ignored may come in any order.
fn are_trips_apart(function: &Function, kernel: &Prepared, dimension: u8) -> bool {
    let uses = function.use_counts();
    let mut accesses = Vec::new();
    function.walk(function.body, &mut |inst| {
        accesses.extend(Some(&function[inst]).filter(|data| data.op.is_access()))
    });
    let buffer = |args: &[Value]| function.producer(args[0]).map(|(op, _)| op);
    let mut axes = FxHashMap::default();
    accesses.iter().all(|data| {
        let others = || accesses.iter().filter(|other| buffer(&other.args) == buffer(&data.args));
        let commutes = |op| {
            matches!(op, Op::Atomic(atomic) if atomic.is_associative())
                && others().all(|other| other.op == op && uses[other.results[0]] == 0)
        };
        match buffer(&data.args) {
            Some(Op::Private { .. } | Op::Data(_)) => true,
            Some(Op::Ambient(_)) if others().all(|other| other.op == Op::Load) || commutes(data.op) => true,
            Some(Op::Ambient(Ambient::Word(word))) => axis(function, kernel, word, data.args[1], dimension)
                .is_some_and(|axis| *axes.entry(word).or_insert(axis) == axis),
            _ => false,
        }
    })
}

/// The stride word that multiplies the `Id` in an offset into the array at `first`, and nothing else.
fn axis(function: &Function, kernel: &Prepared, first: u32, offset: Value, dimension: u8) -> Option<u32> {
    let (_, Argument::Array { rank, .. }) = kernel.argument_words().find(|&(word, _)| word == first)? else {
        return None;
    };
    let stride =
        |value| function.as_word(value).filter(|word| (first + rank + 1..=first + 2 * rank).contains(word));
    let (mut terms, mut pending) = (Vec::new(), vec![offset]);
    while let Some(value) = pending.pop().filter(|_| terms.len() <= rank as usize) {
        match function.producer(value) {
            Some((Op::Binary(Binary::Add), args)) => {
                pending.extend(args.iter().filter(|&&arg| function.as_constant(arg).is_none()))
            }
            Some((Op::Binary(Binary::Mul), &[x, y])) => {
                terms.push(stride(y).zip(Some(x)).or(stride(x).zip(Some(y)))?)
            }
            _ => terms.push((stride(value)?, value)),
        }
    }
    let is_id = |index| match function.producer(index) {
        Some((Op::Index { .. }, args)) => function.is_ambient(args[0], Ambient::Id(dimension)),
        _ => function.is_ambient(index, Ambient::Id(dimension)),
    };
    let &(word, _) = terms.iter().find(|&&(_, index)| is_id(index))?;
    (terms.len() <= rank as usize && terms.iter().filter(|&&(other, _)| other == word).count() == 1)
        .then_some(word)
}
