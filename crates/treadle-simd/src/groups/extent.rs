//! The part of a group that a segment sweeps. Under `if local_id < 8`, that is eight work-items.

use treadle_ir::{Ambient, Exit, Function, Inst, Op, Region};
use treadle_opt::ranges::{Interval, Tape};

use super::{Group, within};
use crate::{Choice, Context};

/// The start and the end, in each dimension, of a box outside which the segment does nothing.
pub(super) fn busy_limits(segment: &Function, context: Context<'_>, group: Group) -> [[i64; 2]; 3] {
    let mut limits = group.sizes.map(|size| [0, size]);
    let tells_items_apart = |op| {
        matches!(
            op,
            Op::Ambient(Ambient::LocalId(_)) | Op::Atomic(_) | Op::Vote(_) | Op::Print(_) | Op::Call(_)
        )
    };
    if !segment.contains(segment.body, &tells_items_apart) {
        return [[0, 1]; 3];
    }
    if !is_idle(segment, segment.body, &|_| true) {
        return limits;
    }
    let (tape, mut conditions) = (Tape::new(segment), Vec::new());
    segment.walk(segment.body, &mut |inst| {
        conditions.extend(tape.operand(inst, 0).filter(|_| matches!(segment[inst].op, Op::If(..))))
    });
    let slice = tape.slice(conditions);
    for dimension in 0..context.kernel.rank {
        let is_skipped = |limits: [[i64; 2]; 3], part| {
            let mut limits = limits;
            limits[dimension] = part;
            let ranges = tape.run(&slice, within(context, limits));
            is_idle(segment, segment.body, &|branch| {
                tape.operand(branch, 0).is_some_and(|node| ranges.of(node).is_within(Interval::point(0)))
            })
        };
        let cuts = Vec::from_iter(1..group.sizes[dimension]);
        let start = cuts.partition_point(|&cut| is_skipped(limits, [0, cut])) as i64;
        let end = cuts
            .partition_point(|&cut| cut <= start || !is_skipped(limits, [cut, group.sizes[dimension]]))
            as i64
            + 1;
        limits[dimension] = [start, end];
    }
    limits
}

/// Whether `region` does nothing, given the `If`s whose condition is false.
fn is_idle(function: &Function, region: Region, is_false: &impl Fn(Inst) -> bool) -> bool {
    let does_nothing = |&inst: &Inst| match function[inst].op {
        Op::If(then, otherwise) => {
            (is_false(inst) || is_idle(function, then, is_false)) && is_idle(function, otherwise, is_false)
        }
        op => op.is_pure() || op == Op::Load,
    };
    matches!(function[region].exit, Exit::Leave(target, _) if target == region)
        && function[region].insts.iter().all(does_nothing)
}

/// Makes the rows of the box whole gangs if the group allows, by widening the box or narrowing the gang.
pub(super) fn fit(limits: &mut [[i64; 2]; 3], choice: &mut Choice, group: Group, context: Context<'_>) {
    let gang = &mut choice.gang;
    let ([start, end], size) = (&mut limits[gang.dimension], group.sizes[gang.dimension]);
    let one_register = (context.machine.register_bytes / choice.lane_bytes).min(gang.width);
    let narrowest = if context.forced_width.is_some() { gang.width } else { one_register };
    let widths = std::iter::successors(Some(gang.width), |width| Some(width / 2))
        .take_while(|&width| width >= narrowest);
    let rounded = |width: u32| ((*end - *start) as u64).next_multiple_of(width.into()) as i64;
    match widths.map(|width| (width, rounded(width))).find(|&(_, length)| length <= size) {
        Some((width, length)) => {
            *start = (*start - *start % i64::from(width)).max(*end - length).min(size - length);
            (gang.width, *end) = (width, *start + length);
        }
        None => (gang.width, gang.is_masked) = (narrowest, true),
    }
}
