//! Unrolls short loops whose trips are known.

use rustc_hash::FxHashMap;
use treadle_ir::{Binary, Constant, Exit, Function, Inst, Op, Region, Value, Values, evaluate};

use crate::{Builder, Copier, Rule, constant_trips};

/// A loop is unrolled if it has at most this many trips...
const MOST_TRIPS: usize = 16;
/// ...and at most this many instructions come of it.
const LARGEST: usize = 400;

pub(crate) fn unroll(
    copier: &mut Copier<'_>,
    builder: &mut Builder,
    rule: &mut impl Rule,
    inst: Inst,
) -> Option<Values> {
    let (op, args) = (copier.source[inst].op, copier.args(builder, inst));
    let body = op.regions()[0];
    let (trips, mut index, mut carried) = match op {
        Op::For(_) => (
            usize::try_from(constant_trips(&builder.function, &args)?).ok()?,
            Some(args[0]),
            args[3..].into(),
        ),
        _ => {
            let initial = args.iter().map(|&value| builder.function.as_constant(value)).collect();
            let outer = |value| {
                let copy = copier.is_bound(value).then(|| copier.value(builder, value))?;
                builder.function.as_constant(copy)
            };
            (
                simulate(copier.source, |region| copier.leavers(region), body, initial, outer)?,
                None,
                args.clone(),
            )
        }
    };
    if trips > 1 && (trips > MOST_TRIPS || trips * unrolled_size(copier.source, body) > LARGEST) {
        return None;
    }
    // Its trips can be the lanes of a gang, which then runs the inner loop once.
    if trips == MOST_TRIPS && copier.source[body].bounds.is_independent && copier.source.has_loop(body) {
        return None;
    }
    let types = builder.function.types(&carried);
    for _ in 0..trips {
        let params: Values = index.into_iter().chain(carried).collect();
        carried = copier.inline(builder, rule, body, &params, &types);
        index = index.map(|index| builder.binary(Binary::Add, index, args[2]));
    }
    if index.is_none() {
        builder.unreachable();
    }
    Some(carried)
}

/// The most times that the body of a `Loop` starts, if constants decide an exit from it, as in `while step > 0`.
pub fn fixed_trips<'a>(
    function: &Function,
    leavers: impl Fn(Region) -> &'a [Region],
    inst: Inst,
) -> Option<usize> {
    let Op::Loop(body) = function[inst].op else { return None };
    let initial = function[inst].args.iter().map(|&value| function.as_constant(value)).collect();
    simulate(function, leavers, body, initial, |value| function.as_constant(value))
}

/// As [`fixed_trips`]. `outer` gives the constants among the values from outside the loop.
fn simulate<'a>(
    source: &Function,
    leavers: impl Fn(Region) -> &'a [Region],
    body: Region,
    mut carried: Vec<Option<Constant>>,
    mut outer: impl FnMut(Value) -> Option<Constant>,
) -> Option<usize> {
    let has_one_latch = leavers(body) == [body];
    for trips in (1..=MOST_TRIPS).take_while(|_| has_one_latch) {
        let mut values: FxHashMap<Value, Option<Constant>> =
            source[body].params.iter().copied().zip(carried).collect();
        let mut get = |values: &FxHashMap<_, _>, value| match values.get(&value) {
            Some(&constant) => constant,
            None => outer(value),
        };
        for data in source[body].insts.iter().map(|&inst| &source[inst]) {
            let args: Option<Vec<_>> = data.args.iter().map(|&arg| get(&values, arg)).collect();
            if let (Op::If(then, _), Some(&[condition])) = (data.op, args.as_deref())
                && condition.bits() != 0
                && leavers(then).is_empty()
                && matches!(source[then].exit, Exit::Leave(..))
            {
                return Some(trips);
            }
            for &result in &data.results {
                values.insert(
                    result,
                    args.as_ref().and_then(|args| evaluate(data.op, args, source.scalar(result))),
                );
            }
        }
        carried = source[body].exit.values().iter().map(|&value| get(&values, value)).collect();
    }
    None
}

/// The size of a region if the loops in it are unrolled too. One that cannot be makes it too large.
fn unrolled_size(function: &Function, region: Region) -> usize {
    let size = |&inst: &Inst| {
        let data = &function[inst];
        let copies = match data.op {
            Op::For(_) => constant_trips(function, &data.args).unwrap_or(4).min(1 << 16) as usize,
            Op::Loop(_) | Op::Call(_) => return LARGEST,
            _ => 1,
        };
        1 + copies
            * data.op.regions().into_iter().map(|nested| unrolled_size(function, nested)).sum::<usize>()
    };
    function[region].insts.iter().map(size).sum::<usize>().min(LARGEST + 1)
}
