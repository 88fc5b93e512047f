//! Votes and shuffles: in the pieces that a device has, or else through local memory.

use treadle_ir::{Atomic, Binary, Function, LocalId, LocalMemory, Module, Op, Scalar, Scope, Value};
use treadle_opt::{Builder, replace};
use treadle_simd::Group;

use super::reports::as_word;

/// Which operations the device does itself.
#[derive(Clone, Copy, Default)]
pub(super) struct Native {
    pub(super) warps: bool,
    pub(super) group_votes: bool,
}

/// Afterwards a shuffle is of a `U32`, and a warp that is not native only has barriers.
pub(super) fn lower(function: &Function, native: Native, group: Group, module: &mut Module) -> Function {
    let mut scratch = Scratch { module, group, values: None, totals: None };
    replace(function, |copier, builder, inst| {
        let op @ (Op::Shuffle | Op::Vote(_)) = function[inst].op else { return None };
        let args = copier.args(builder, inst);
        let result = match op {
            Op::Vote(Scope::Warp) if native.warps => return None,
            Op::Vote(Scope::Group) if native.group_votes => return None,
            Op::Vote(scope) => scratch.vote(builder, scope, args[0]),
            _ => in_halves(builder, args[0], |builder, half| match native.warps {
                true => builder.emit(op, &[&[half], &args[1..]].concat(), &[Scalar::U32.into()])[0],
                false => scratch.shuffle(builder, half, args[1]),
            }),
        };
        Some(result.alone())
    })
}

fn in_halves(
    builder: &mut Builder,
    value: Value,
    mut exchange: impl FnMut(&mut Builder, Value) -> Value,
) -> Value {
    let (scalar, word) = (builder.ty(value).scalar, as_word(builder, value));
    let mut result = builder.number(Scalar::U64, 0);
    for shift in (0..scalar.bits()).step_by(32) {
        let half = builder.binary_with(Binary::Shr, word, shift.into());
        let half = builder.cast(half, Scalar::U32);
        let half = exchange(builder, half);
        let half = builder.cast(half, Scalar::U64);
        let half = builder.binary_with(Binary::Shl, half, shift.into());
        result = builder.binary(Binary::Or, result, half);
    }
    let bits = builder.cast(result, if scalar.is_float() { scalar.unsigned() } else { scalar });
    builder.bitcast(bits, scalar)
}

/// Local memory that all of a kernel's exchanges share. Each starts with a barrier, to let the last one end.
struct Scratch<'a> {
    module: &'a mut Module,
    group: Group,
    /// A `U32` for each work-item.
    values: Option<LocalId>,
    /// One for the group, and then one for each warp.
    totals: Option<LocalId>,
}

impl Scratch<'_> {
    fn shuffle(&mut self, builder: &mut Builder, value: Value, place: Value) -> Value {
        let bytes = LocalMemory::Bytes(4 * Scope::WARP_SIZE as u64 * self.group.warps());
        let values = builder.local(*self.values.get_or_insert_with(|| self.module.locals.push(bytes)));
        let own = self.group.number(builder, 2);
        builder.emit(Op::Barrier(Scope::Warp), &[], &[]);
        builder.store(values, own, value);
        builder.emit(Op::Barrier(Scope::Warp), &[], &[]);
        let first = builder.binary_with(Binary::And, own, (-Scope::WARP_SIZE).into());
        let other = builder.binary(Binary::Add, first, place);
        builder.load(values, other, Scalar::U32)
    }

    fn vote(&mut self, builder: &mut Builder, scope: Scope, predicate: Value) -> Value {
        let bytes = LocalMemory::Bytes(4 * (1 + self.group.warps()));
        let totals = builder.local(*self.totals.get_or_insert_with(|| self.module.locals.push(bytes)));
        let (mut index, mut share) = (builder.int(0), builder.cast(predicate, Scalar::U32));
        if scope == Scope::Warp {
            let own = self.group.number(builder, 2);
            let (warp, place) = (
                builder.binary_with(Binary::FloorDiv, own, Scope::WARP_SIZE.into()),
                builder.cast(own, Scalar::U32),
            );
            (index, share) =
                (builder.binary_with(Binary::Add, warp, 1), builder.binary(Binary::Shl, share, place));
        }
        let (offset, zero) = (builder.binary_with(Binary::Mul, index, 4), builder.number(Scalar::U32, 0));
        for (op, operand) in [(Atomic::Exchange, zero), (Atomic::Add, share)] {
            builder.emit(Op::Barrier(scope), &[], &[]);
            builder.emit(Op::Atomic(op), &[totals, offset, operand], &[Scalar::U32.into()]);
        }
        builder.emit(Op::Barrier(scope), &[], &[]);
        builder.load(totals, index, Scalar::U32)
    }
}
