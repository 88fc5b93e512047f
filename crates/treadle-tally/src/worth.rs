//! What one instruction counts as.

use smallvec::{SmallVec, smallvec};
use treadle_ir::{Amount, Atomic, Binary, FuncId, Function, Inst, Module, Op, Scalar, Unary, Value, Worth};
use treadle_opt::reaches;

use crate::Count;
use crate::origins::Space;

pub(crate) type Amounts = SmallVec<[(Count, u64); 4]>;

/// For an instruction with no regions that calls nothing.
pub(crate) fn of_inst(function: &Function, inst: Inst, space: impl Fn(Value) -> Space) -> Amounts {
    let data = &function[inst];
    let Some(ty) = function.accessed(inst) else {
        return arithmetic(function, inst).map_or_else(Amounts::new, |(scalar, count)| flops(scalar, count));
    };
    let mut amounts = match data.op {
        Op::Atomic(Atomic::Add) if ty.scalar.is_float() => flops(ty.scalar, 1),
        _ => Amounts::new(),
    };
    amounts.extend(matches!(data.op, Op::Atomic(_)).then_some((Count::Atomics, 1)));
    let (reads, writes) = (data.op != Op::Store, data.op.writes());
    for (amount, _) in [(Amount::Read, reads), (Amount::Written, writes)].into_iter().filter(|it| it.1) {
        amounts.extend(of_amount(amount, space(data.args[0]), ty.scalar.bytes().into()));
    }
    amounts
}

/// `space` is that of the buffer, for an amount of bytes.
pub(crate) fn of_amount(amount: Amount, space: Space, size: u64) -> Amounts {
    let count = match (amount, space) {
        (Amount::Flops(scalar), _) => return flops(scalar, size),
        (Amount::Iterations, _) => Count::WorkItems,
        (_, Space::Uncounted) => return Amounts::new(),
        (Amount::Read, Space::Local) => Count::LocalBytesRead,
        (Amount::Read, Space::Global) => Count::BytesRead,
        (Amount::Written, Space::Local) => Count::LocalBytesWritten,
        (Amount::Written, Space::Global) => Count::BytesWritten,
    };
    smallvec![(count, size)]
}

/// For a call of a function whose body says what it is worth.
pub(crate) fn of_call(module: &Module, id: FuncId, space: impl Fn(Value) -> Space) -> Option<Amounts> {
    let function = &module.functions[id];
    Some(match function[function.body].worth {
        Worth::Flops(count)
            if reaches(module, id, &|function, inst| arithmetic(function, inst).is_some()) =>
        {
            // It may work in more precision than it is asked for.
            let seen = [&function.types(function.params())[..], &function.results].concat();
            let widest = seen.iter().map(|ty| ty.scalar).filter(|scalar| scalar.is_float()).max();
            flops(widest.unwrap_or(Scalar::F64), count.into())
        }
        Worth::Flops(_) => Amounts::new(),
        Worth::LastAtomic => {
            let mut last = None;
            function.walk(function.body, &mut |inst| {
                last = matches!(function[inst].op, Op::Atomic(_)).then_some(inst).or(last);
            });
            of_inst(function, last?, space)
        }
        Worth::Instructions | Worth::Amount(_) => return None,
    })
}

/// The type and the number of its flops, if it has any.
fn arithmetic(function: &Function, inst: Inst) -> Option<(Scalar, u64)> {
    let count = match function[inst].op {
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div) | Op::Unary(Unary::Sqrt) => 1,
        Op::Fma => 2,
        _ => return None,
    };
    Some((function.scalar(function[inst].results[0]), count)).filter(|(scalar, _)| scalar.is_float())
}

fn flops(scalar: Scalar, count: u64) -> Amounts {
    let kinds = [Some(Count::Flops), (scalar == Scalar::F32).then_some(Count::SingleFlops)];
    kinds.into_iter().flatten().filter(|_| count > 0).map(|kind| (kind, count)).collect()
}
