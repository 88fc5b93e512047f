//! Whether the work-items of a group may part ways around the places where they meet.

use treadle_ir::{Function, Op, Region, Scope};
use treadle_opt::lower_some_loops;
use treadle_simd::{Shapes, shapes_in_group};

#[derive(Clone, Copy, Default)]
pub(super) struct Parting {
    /// Some work-items may skip a barrier of the group that others reach.
    pub(super) at_barriers: bool,
    /// Those that do may reach another, which is an error that must be found.
    pub(super) may_mismatch: bool,
    /// Some may skip an operation of the warp.
    pub(super) at_warps: bool,
}

/// Whether the whole group waits here.
pub(super) fn is_barrier(op: Op) -> bool {
    op.is_collective() && !is_of_warp(op)
}

pub(super) fn is_of_warp(op: Op) -> bool {
    matches!(op, Op::Shuffle | Op::Barrier(Scope::Warp) | Op::Vote(Scope::Warp))
}

impl Parting {
    /// `function` has its checks lowered, so that failing is one more way to return.
    pub(super) fn new(function: &Function) -> Self {
        let mut parting = Self::default();
        if function.contains(function.body, &Op::is_collective) {
            let function = lower_some_loops(function, &|_| true);
            parting.region(&function, &shapes_in_group(&function), function.body, false, false);
        }
        parting
    }

    /// `is_followed` if a barrier can be reached by leaving the region.
    fn region(
        &mut self,
        function: &Function,
        shapes: &Shapes,
        region: Region,
        mut has_parted: bool,
        is_followed: bool,
    ) {
        let has_barrier = |region| function.contains(region, &is_barrier);
        let waits = |op: Op| is_barrier(op) || op.regions().into_iter().any(has_barrier);
        let insts = &function[region].insts;
        let last_barrier = insts.iter().rposition(|&inst| waits(function[inst].op));
        self.may_mismatch |= last_barrier.is_some() && is_followed && shapes.gathers_lanes(region);
        for (position, data) in insts.iter().map(|&inst| &function[inst]).enumerate() {
            self.at_barriers |= has_parted && is_barrier(data.op);
            self.at_warps |= has_parted && is_of_warp(data.op);
            let regions = data.op.regions();
            let loses = regions.iter().any(|&nested| shapes.loses_lanes(nested));
            let (forks, repeats) = match data.op {
                Op::If(..) => (!shapes.is_uniform(data.args[0]), false),
                Op::Loop(body) => (loses, has_barrier(body)),
                _ => (false, false),
            };
            self.may_mismatch |= forks && regions.len() == 2 && regions.iter().copied().all(has_barrier);
            for nested in regions {
                let is_followed = is_followed || repeats || last_barrier > Some(position);
                self.region(function, shapes, nested, has_parted || forks, is_followed);
            }
            has_parted |= loses;
        }
    }
}
