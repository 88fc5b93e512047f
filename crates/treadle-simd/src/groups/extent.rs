//! The part of a group that a segment sweeps. Under `if local_id < 8`, that is eight work-items.

use treadle_ir::{Exit, Function, Op, Region, Value};
use treadle_opt::ranges::{Interval, Tape};

use super::{Group, within};
use crate::{Choice, Context};

/// The start and the end, in each dimension, of a box outside which the segment does nothing.
pub(super) fn busy_limits(segment: &Function, context: Context<'_>, group: Group) -> [[i64; 2]; 3] {
    let mut limits = group.sizes.map(|size| [0, size]);
    let mut conditions = Vec::new();
    guards(segment, segment.body, &mut conditions);
    if conditions.is_empty() {
        return limits;
    }
    let tape = Tape::new(segment);
    let nodes: Vec<_> = conditions.into_iter().filter_map(|condition| tape.value(condition)).collect();
    let slice = tape.slice(nodes.iter().copied());
    for dimension in 0..context.kernel.rank {
        let is_idle = |limits: [[i64; 2]; 3], part| {
            let mut limits = limits;
            limits[dimension] = part;
            let ranges = tape.run(&slice, within(context, limits));
            nodes.iter().any(|&node| ranges.of(node).is_within(Interval::point(0)))
        };
        let cuts = Vec::from_iter(1..group.sizes[dimension]);
        let start = cuts.partition_point(|&cut| is_idle(limits, [0, cut])) as i64;
        let end = cuts.partition_point(|&cut| cut <= start || !is_idle(limits, [cut, group.sizes[dimension]]))
            as i64
            + 1;
        limits[dimension] = [start, end];
    }
    limits
}

/// The conditions that everything which `region` does is under.
fn guards(function: &Function, region: Region, conditions: &mut Vec<Value>) {
    let mut effects = function[region]
        .insts
        .iter()
        .map(|&inst| &function[inst])
        .filter(|data| !data.op.is_pure() && data.op != Op::Load);
    let (Some(only), None) = (effects.next(), effects.next()) else { return };
    let is_empty = |arm: Region| {
        function[arm].insts.is_empty() && function[arm].exit == Exit::Leave(arm, Default::default())
    };
    match only.op {
        Op::If(then, otherwise) if is_empty(otherwise) && function[region].exit != Exit::Unreachable => {
            conditions.push(only.args[0]);
            guards(function, then, conditions);
        }
        _ => {}
    }
}

/// Makes the rows of the box whole gangs if the group allows, by widening the box or narrowing the gang.
pub(super) fn fit(limits: &mut [[i64; 2]; 3], choice: &mut Choice, group: Group, context: Context<'_>) {
    let gang = &mut choice.gang;
    let ([start, end], size) = (&mut limits[gang.dimension], group.sizes[gang.dimension]);
    let one_register = (context.machine.register_bytes / choice.lane_bytes).min(gang.width);
    let narrowest = context.forced_width.unwrap_or(one_register);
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
