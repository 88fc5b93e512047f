//! Lowers votes and shuffles to local memory and barriers.
//!
//! The whole group moves in step, so a barrier of the warp is a cut that checks nothing.

use treadle_ir::{Atomic, Binary, Function, LocalMemory, Module, Op, Scalar, Scope, Value};
use treadle_opt::{Builder, replace};

use super::Group;

pub(super) fn lower(
    function: &Function,
    group: Group,
    is_kept: impl Fn(Op) -> bool,
    module: &mut Module,
) -> Function {
    let warps = group.warps() as i64;
    replace(function, |copier, builder, inst| {
        let op @ (Op::Shuffle | Op::Vote(_)) = function[inst].op else { return None };
        (!is_kept(op)).then_some(())?;
        let args = copier.args(builder, inst);
        let mut allocate = |builder: &mut Builder, bytes: i64| {
            builder.local(module.locals.push(LocalMemory::Bytes(bytes as u64)))
        };
        let number = group.number(builder, 2);
        let warp = builder.binary_with(Binary::FloorDiv, number, Scope::WARP_SIZE.into());
        let result = match op {
            Op::Vote(Scope::Warp) => {
                let place = builder.binary_with(Binary::Mod, number, Scope::WARP_SIZE.into());
                let (yes, place) = (builder.cast(args[0], Scalar::U32), builder.cast(place, Scalar::U32));
                let (bit, offset) =
                    (builder.binary(Binary::Shl, yes, place), builder.binary_with(Binary::Mul, warp, 4));
                let ballots = allocate(builder, 4 * warps);
                total(builder, [ballots, offset, bit], Scope::Warp)
            }
            Op::Vote(scope) => {
                let args = [allocate(builder, 4), builder.int(0), builder.cast(args[0], Scalar::U32)];
                total(builder, args, scope)
            }
            _ => {
                let stored = builder.ty(args[0]).scalar.in_memory();
                let values = allocate(builder, i64::from(stored.bytes()) * warps * Scope::WARP_SIZE);
                let (own, value) = (
                    builder.binary_with(Binary::Mul, number, stored.bytes().into()),
                    builder.cast(args[0], stored),
                );
                builder.store(values, own, value);
                builder.emit(Op::Barrier(Scope::Warp), &[], &[]);
                let first = builder.binary_with(Binary::Mul, warp, Scope::WARP_SIZE.into());
                let place = builder.binary_with(Binary::Mod, args[1], Scope::WARP_SIZE.into());
                let other = builder.binary(Binary::Add, first, place);
                let offset = builder.binary_with(Binary::Mul, other, stored.bytes().into());
                builder.load(values, offset, stored)
            }
        };
        Some(builder.cast(result, function.scalar(function[inst].results[0])).alone())
    })
}

/// The sum of the values that the work-items give for one place.
fn total(builder: &mut Builder, args @ [buffer, offset, _]: [Value; 3], scope: Scope) -> Value {
    let zero = builder.number(Scalar::U32, 0);
    builder.store(buffer, offset, zero);
    builder.emit(Op::Barrier(Scope::Warp), &[], &[]);
    builder.emit(Op::Atomic(Atomic::Add), &args, &[Scalar::U32.into()]);
    builder.emit(Op::Barrier(scope), &[], &[]);
    builder.load(buffer, offset, Scalar::U32)
}
