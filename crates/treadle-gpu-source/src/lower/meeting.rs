//! How a group decides, between two [`super::rounds`], which of its work-items go on.
//!
//! Each brings a *key* that says where it has stopped, and why. The least key of the group, or of the warp,
//! goes first. Three sets of slots take turns, so that one barrier is enough for a round.

use treadle_ir::{
    Ambient, Atomic, Binary, Compare, LocalId, LocalMemory, Module, Op, Reach, Scalar, Scope, Span, Value,
};
use treadle_opt::Builder;

use super::KEY;
use super::reports::{Sites, has_launch_failed, update};
use crate::Version;
use crate::journal::GRID_BARRIER;

const TURNS: u64 = 3;
/// A key has its reason above this many bits.
const PLACE_BITS: i128 = 24;

/// In the order in which they are served.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    /// The whole group ends.
    Failed,
    /// It always goes on.
    Spin,
    Warp,
    Barrier,
    Ended,
}

impl Reason {
    pub(super) fn first_key(self) -> i128 {
        (self as i128) << PLACE_BITS
    }

    fn is_that_of(self, builder: &mut Builder, key: Value) -> Value {
        let reason = builder.binary_with(Binary::Shr, key, PLACE_BITS);
        builder.compare_with(Compare::Eq, reason, self as i128)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Stop {
    pub(super) reason: Reason,
    pub(super) place: usize,
    pub(super) is_of_grid: bool,
    pub(super) span: Span,
}

impl Stop {
    pub(super) fn key(self) -> i128 {
        self.reason.first_key() | (self.place as i128) << 1 | i128::from(self.is_of_grid)
    }
}

pub(super) struct Meeting<'a> {
    version: &'a Version<'a>,
    /// The least key of each turn, for the group and then for each warp.
    slots: LocalId,
}

impl<'a> Meeting<'a> {
    pub(super) fn new(version: &'a Version<'a>, module: &mut Module) -> Self {
        Self {
            version,
            slots: module.locals.push(LocalMemory::Bytes(4 * TURNS * (1 + version.group.warps()))),
        }
    }

    /// Emits the loop of rounds. `round` emits one for a work-item that goes on, and gives its stops.
    pub(super) fn repeat(
        &self,
        builder: &mut Builder,
        sites: &mut Sites,
        may_mismatch: bool,
        round: impl FnOnce(&mut Builder) -> Vec<Stop>,
    ) {
        let (mut stops, initial) = (Vec::new(), [builder.int(0), builder.number(Scalar::Bool, 1)]);
        self.clear(builder, initial[0]);
        builder.emit(Op::Barrier(Scope::Group), &[], &[]);
        builder.block(&[], |builder, done| {
            builder.repeat(&initial, |builder, again, carried| {
                builder.when(carried[1], |builder| stops = round(builder));
                let has = |reason| stops.iter().any(|stop| stop.reason == reason);
                let has_grid = stops.iter().any(|stop| stop.is_of_grid);
                let mut key = builder.get(KEY, Scalar::U32);
                // Another group's failure may leave this one waiting.
                if sites.can_fail() && (has_grid || has(Reason::Spin) || has(Reason::Warp)) {
                    let (has_failed, failed) = (has_launch_failed(builder), builder.number(Scalar::U32, 0));
                    key = builder.select(has_failed, failed, key);
                }
                if has_grid {
                    builder.emit(Op::Fence(Reach::Device), &[], &[]);
                }
                let (next, [first, first_in_warp]) =
                    self.compare(builder, carried[0], key, has(Reason::Warp));
                let ends = [Reason::Failed, Reason::Ended].map(|reason| reason.is_that_of(builder, first));
                let is_over = builder.binary(Binary::Or, ends[0], ends[1]);
                builder.when(is_over, |builder| builder.leave(done, &[]));
                if has_grid {
                    let is_of_grid = builder.binary_with(Binary::And, first, 1);
                    let is_of_grid = builder.cast(is_of_grid, Scalar::Bool);
                    builder.when(is_of_grid, |builder| self.join_grid(builder, false));
                    builder.emit(Op::Barrier(Scope::Group), &[], &[]);
                    builder.emit(Op::Fence(Reach::Device), &[], &[]);
                }
                if may_mismatch {
                    self.check_barriers(builder, sites, &stops, key, first);
                }
                let is_of_warp = Reason::Warp.is_that_of(builder, key);
                let first = builder.select(is_of_warp, first_in_warp, first);
                let (is_first, spins) =
                    (builder.compare(Compare::Eq, key, first), Reason::Spin.is_that_of(builder, key));
                let goes_on = builder.binary(Binary::Or, is_first, spins);
                builder.leave(again, &[next, goes_on]);
            });
        });
        if stops.iter().any(|stop| stop.is_of_grid) {
            self.join_grid(builder, true);
        }
    }

    /// The indices of the group's slot and of the warp's.
    fn indices(&self, builder: &mut Builder, turn: Value) -> [Value; 2] {
        let own = self.version.group.number(builder, 2);
        let warp = builder.binary_with(Binary::FloorDiv, own, Scope::WARP_SIZE.into());
        let first = builder.binary_with(Binary::Add, warp, 1);
        let first = builder.binary_with(Binary::Mul, first, TURNS.into());
        [turn, builder.binary(Binary::Add, first, turn)]
    }

    fn clear(&self, builder: &mut Builder, turn: Value) {
        let (slots, own) = (builder.local(self.slots), self.version.group.number(builder, 2));
        let place = builder.binary_with(Binary::Mod, own, Scope::WARP_SIZE.into());
        for (index, number) in self.indices(builder, turn).into_iter().zip([own, place]) {
            let (is_leader, none) =
                (builder.compare_with(Compare::Eq, number, 0), builder.number(Scalar::U32, -1));
            builder.when(is_leader, |builder| builder.store(slots, index, none));
        }
    }

    /// Gives the next turn, and the least keys of the group and of the warp.
    fn compare(
        &self,
        builder: &mut Builder,
        turn: Value,
        key: Value,
        has_warps: bool,
    ) -> (Value, [Value; 2]) {
        let (is_last, first) = (builder.compare_with(Compare::Eq, turn, (TURNS - 1).into()), builder.int(0));
        let later = builder.binary_with(Binary::Add, turn, 1);
        let next = builder.select(is_last, first, later);
        self.clear(builder, next);
        let (slots, indices) = (builder.local(self.slots), self.indices(builder, turn));
        for &index in &indices[..1 + usize::from(has_warps)] {
            let offset = builder.binary_with(Binary::Mul, index, 4);
            builder.emit(Op::Atomic(Atomic::Min), &[slots, offset, key], &[Scalar::U32.into()]);
        }
        builder.emit(Op::Barrier(Scope::Group), &[], &[]);
        (next, indices.map(|index| builder.load(slots, index, Scalar::U32)))
    }

    /// Fails a work-item that waits at another barrier than the one that opens.
    fn check_barriers(
        &self,
        builder: &mut Builder,
        sites: &mut Sites,
        stops: &[Stop],
        key: Value,
        first: Value,
    ) {
        let kernel = self.version.kernel;
        let barriers = || stops.iter().filter(|stop| stop.reason == Reason::Barrier);
        let line = |builder: &mut Builder, span: Span| {
            builder.number(Scalar::I32, kernel.module.line_number(span).into())
        };
        let (opens, is_elsewhere) =
            (Reason::Barrier.is_that_of(builder, first), builder.compare(Compare::Ne, key, first));
        let is_passed_over = builder.binary(Binary::And, opens, is_elsewhere);
        builder.when(is_passed_over, |builder| {
            let opened = barriers().fold(builder.number(Scalar::I32, 0), |other, stop| {
                let (is_it, line) =
                    (builder.compare_with(Compare::Eq, first, stop.key()), line(builder, stop.span));
                builder.select(is_it, line, other)
            });
            for stop in barriers() {
                let is_here = builder.compare_with(Compare::Eq, key, stop.key());
                builder.when(is_here, |builder| {
                    builder.span = stop.span;
                    let (lines, failed) =
                        ([opened, line(builder, stop.span)], builder.number(Scalar::U32, 0));
                    sites.note_fault(builder, kernel.messages.barrier, &lines);
                    builder.set(KEY, failed);
                });
            }
        });
    }

    /// One work-item arrives at the grid's barrier for its group. A group that has ended stays arrived.
    fn join_grid(&self, builder: &mut Builder, has_ended: bool) {
        let [arrived, ended, openings] = GRID_BARRIER;
        let own = self.version.group.number(builder, 2);
        let is_leader = builder.compare_with(Compare::Eq, own, 0);
        builder.when(is_leader, |builder| {
            let (one, groups) = (builder.number(Scalar::U32, 1), self.group_count(builder));
            let opened = update(builder, Atomic::Load, openings, &[]);
            if has_ended {
                update(builder, Atomic::Add, ended, &[one]);
            }
            builder.emit(Op::Fence(Reach::Device), &[], &[]);
            let earlier = update(builder, Atomic::Add, arrived, &[one]);
            let count = builder.binary_with(Binary::Add, earlier, 1);
            let is_last = builder.compare(Compare::Eq, count, groups);
            builder.when(is_last, |builder| {
                builder.emit(Op::Fence(Reach::Device), &[], &[]);
                // When all have ended, both counts are left at zero for the next launch.
                let (gone, zero) =
                    (update(builder, Atomic::Load, ended, &[]), builder.number(Scalar::U32, 0));
                let is_over = builder.compare(Compare::Eq, gone, groups);
                let gone = builder.select(is_over, zero, gone);
                update(builder, Atomic::Exchange, ended, &[gone]);
                update(builder, Atomic::Exchange, arrived, &[gone]);
                builder.emit(Op::Fence(Reach::Device), &[], &[]);
                update(builder, Atomic::Add, openings, &[one]);
            });
            if !has_ended {
                builder.block(&[], |builder, done| {
                    builder.repeat(&[], |builder, again, _| {
                        let now = update(builder, Atomic::Load, openings, &[]);
                        let has_opened = builder.compare(Compare::Ne, now, opened);
                        builder.when(has_opened, |builder| builder.leave(done, &[]));
                        builder.leave(again, &[]);
                    });
                });
                builder.emit(Op::Fence(Reach::Device), &[], &[]);
            }
        });
    }

    fn group_count(&self, builder: &mut Builder) -> Value {
        let items = (0..self.version.kernel.rank).fold(builder.int(1), |items, dimension| {
            let size = builder.ambient(Ambient::Size(dimension as u8));
            builder.binary(Binary::Mul, items, size)
        });
        let items = builder.cast(items, Scalar::U64);
        let groups = builder.binary_with(Binary::Quotient, items, self.version.group.items().into());
        builder.cast(groups, Scalar::U32)
    }
}
