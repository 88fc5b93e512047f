//! Whether any path, even of the whole group, goes around a barrier.
//!
//! Where such a path meets the others, PoCL (3.1 and 7.1) may send all work-items the way of the first.

use treadle_ir::{Exit, Function, Inst, Op, Region};
use treadle_opt::constant_trips;

/// A loop with barriers may have one way out. Inside another, it must make a whole trip first.
pub(super) fn skips_barriers(function: &Function) -> bool {
    skips(function, function.body, None, &mut Vec::new())
}

/// A region around the current point.
struct Frame {
    region: Region,
    has_barrier_ahead: bool,
    /// For the body of a loop with barriers, the ways out that it has been seen to have.
    exits: Option<u32>,
}

fn skips(function: &Function, region: Region, exits: Option<u32>, frames: &mut Vec<Frame>) -> bool {
    let waits = |op: Op| {
        op.is_collective() || op.regions().into_iter().any(|it| function.contains(it, &Op::is_collective))
    };
    let has_trips =
        |inst: Inst| constant_trips(function, &function[inst].args).is_some_and(|trips| trips > 0);
    let insts = &function[region].insts;
    let (last_barrier, depth) = (insts.iter().rposition(|&inst| waits(function[inst].op)), frames.len());
    frames.push(Frame { region, has_barrier_ahead: false, exits });
    for (position, &inst) in insts.iter().enumerate() {
        let op = function[inst].op;
        frames[depth].has_barrier_ahead = last_barrier > Some(position);
        let exits = match op {
            Op::If(..) if waits(op) => return true,
            Op::For(_) if waits(op) && is_in_loop(frames) && !has_trips(inst) => return true,
            Op::For(_) if waits(op) => Some(1),
            Op::Loop(_) if waits(op) => Some(0),
            _ => None,
        };
        if op.regions().into_iter().any(|nested| skips(function, nested, exits, frames)) {
            return true;
        }
    }
    let is_skipping = matches!(function[region].exit, Exit::Leave(target, _) if jump_skips(target, frames));
    frames.pop();
    is_skipping
}

fn is_in_loop(frames: &[Frame]) -> bool {
    frames.iter().any(|frame| frame.exits.is_some())
}

fn jump_skips(target: Region, mut frames: &mut [Frame]) -> bool {
    while let [outer @ .., frame] = frames {
        match &mut frame.exits {
            _ if frame.region == target => return frame.has_barrier_ahead,
            Some(_) if frame.has_barrier_ahead && is_in_loop(outer) => return true,
            Some(exits @ 0) => *exits = 1,
            Some(_) => return true,
            None if frame.has_barrier_ahead => return true,
            None => {}
        }
        frames = outer;
    }
    false
}
