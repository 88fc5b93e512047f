//! Chooses how to make barriers, warps and spinning loops safe on the target.

use treadle_ir::{Function, Module, Op, Scope};
use treadle_opt::spinning_loops;

use super::collectives::{self, Native};
use super::parting::{Parting, is_barrier, is_of_warp};
use super::reports::Sites;
use super::skipping::skips_barriers;
use super::{checks, idling, rounds};
use crate::{Dialect, Version};

/// How the barriers that remain are to be printed.
#[derive(Clone, Copy)]
pub(crate) struct Meetings {
    /// If not, a barrier of the warp is one of the group.
    pub(crate) has_warps: bool,
    /// Whether work-items may have returned, or be about to.
    pub(crate) may_be_skipped: bool,
}

pub(super) fn lower(
    function: &Function,
    version: &Version<'_>,
    sites: &mut Sites,
    module: &mut Module,
    summary: &mut Vec<String>,
) -> (Function, Meetings) {
    let (parting, spins) = (Parting::new(function), !spinning_loops(function).is_empty());
    let (lowered, meetings) =
        directly(function, version, parting, spins, sites, module).unwrap_or_else(|reason| {
            summary.push(format!("each group runs in rounds, which is slower, because {reason}"));
            let function = collectives::lower(function, Native::default(), version.group, module);
            let meetings = Meetings { has_warps: false, may_be_skipped: false };
            (rounds::lower(&function, version, parting.may_mismatch, sites, module), meetings)
        });
    if !meetings.has_warps && function.contains(function.body, &is_of_warp) {
        summary.push("warps exchange values through local memory".into());
    }
    (lowered, meetings)
}

/// Keeps each barrier where it is, or says why that cannot be.
fn directly(
    function: &Function,
    version: &Version<'_>,
    parting: Parting,
    spins: bool,
    sites: &Sites,
    module: &mut Module,
) -> Result<(Function, Meetings), &'static str> {
    if function.contains(function.body, &|op| op == Op::Barrier(Scope::Grid)) {
        return Err("it has a barrier of the grid");
    }
    if parting.may_mismatch {
        return Err("work-items may reach different barriers");
    }
    let has_warps = version.target.has_warps();
    // NVIDIA's threads each make progress, and those that have returned are not waited for.
    if version.target.dialect == Dialect::Cuda && (has_warps || !parting.at_warps) {
        let polls = sites.can_fail() && (spins || parting.at_barriers || parting.at_warps);
        let may_be_skipped = polls || parting.at_barriers;
        let native = Native { warps: has_warps, group_votes: !may_be_skipped };
        let function = collectives::lower(function, native, version.group, module);
        return Ok((
            if polls { checks::poll(&function) } else { function },
            Meetings { has_warps, may_be_skipped },
        ));
    }
    if spins {
        return Err("a loop may wait for another work-item");
    }
    let mut function =
        collectives::lower(function, Native { warps: has_warps, group_votes: false }, version.group, module);
    let is_misread = |function: &Function| !version.target.can_skip_barriers && skips_barriers(function);
    if parting.at_barriers || (parting.at_warps && !has_warps) || is_misread(&function) {
        let waits = |op: Op| if has_warps { is_barrier(op) } else { op.is_collective() };
        function = idling::lower(&function, &waits, sites.can_fail())
            .ok_or("work-items may part ways where others wait")?;
    }
    if is_misread(&function) {
        return Err("the device's compiler cannot be trusted with a branch around a barrier");
    }
    Ok((function, Meetings { has_warps, may_be_skipped: false }))
}
