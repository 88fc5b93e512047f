//! Turns the byte offsets of loads and stores into the indices that C programmers write, since those are
//! what vendors' compilers make the most of.

use treadle_ir::{
    Ambient, Binary, Compare, Constant, Def, Function, InstData, Op, Scalar, Unary, Value, Values,
};
use treadle_opt::ranges::{Interval, ValueRanges};
use treadle_opt::{Builder, Copier, replace};

use crate::Version;
use crate::flow::{Analysis, Solution};
use crate::pointers::Space;
use crate::strides::terms;

/// An offset is taken apart this many operations deep.
const DEPTH: u32 = 8;

/// Afterwards a `Load` or a `Store` counts in values of its own type. One that may not be aligned is
/// made of smaller ones, and such an atomic is checked.
pub(super) fn count_elements(function: &Function, version: &Version<'_>) -> Function {
    let low_bits = Solution::new(function, LowBits(version));
    replace(function, |copier, builder, inst| {
        let (data, scalar) = (&function[inst], function.accessed(inst)?.scalar);
        let excess = low_bits.of(data.args[0]) | low_bits.of(data.args[1]);
        let unit: u32 = 1 << (u32::from(excess) | scalar.bytes()).trailing_zeros();
        let args = copier.args(builder, inst);
        if let Op::Atomic(_) = data.op {
            if unit < scalar.bytes() {
                // Every buffer but an array starts at a multiple of any size.
                let is_aligned = if low_bits.of(data.args[0]) == 0 {
                    let excess = builder.binary_with(Binary::Mod, args[1], scalar.bytes().into());
                    builder.compare_with(Compare::Eq, excess, 0)
                } else {
                    builder.is_aligned(args[0], args[1], scalar.bytes())
                };
                builder.emit(Op::Check(version.kernel.messages.misaligned), &[is_aligned], &[]);
            }
            return None;
        }
        let index = divide(copier, builder, &low_bits, data.args[1], unit, DEPTH);
        if unit == scalar.bytes() {
            let args = [&[args[0], index], &args[2..]].concat();
            return Some(builder.emit(data.op, &args, &function.types(&data.results)));
        }
        Some(in_parts(builder, [args[0], index], args.get(2).copied(), scalar, Scalar::int(8 * unit, false)))
    })
}

/// Stores `stored`, or else loads a `scalar`. Every device is little-endian.
fn in_parts(
    builder: &mut Builder,
    [buffer, first]: [Value; 2],
    stored: Option<Value>,
    scalar: Scalar,
    part: Scalar,
) -> Values {
    let bits = scalar.unsigned();
    let mut whole =
        stored.map(|value| builder.bitcast(value, bits)).unwrap_or_else(|| builder.number(bits, 0));
    for number in 0..scalar.bits() / part.bits() {
        let index = builder.binary_with(Binary::Add, first, number.into());
        let shift = (number * part.bits()).into();
        if stored.is_some() {
            let value = builder.binary_with(Binary::Shr, whole, shift);
            let value = builder.cast(value, part);
            builder.store(buffer, index, value);
        } else {
            let value = builder.load(buffer, index, part);
            let value = builder.cast(value, bits);
            let value = builder.binary_with(Binary::Shl, value, shift);
            whole = builder.binary(Binary::Or, whole, value);
        }
    }
    Values::from_elem(builder.bitcast(whole, scalar), stored.is_none().into())
}

/// `value / unit`, where that leaves nothing over.
fn divide(
    copier: &Copier<'_>,
    builder: &mut Builder,
    low_bits: &Solution<'_, LowBits<'_>>,
    value: Value,
    unit: u32,
    depth: u32,
) -> Value {
    let is_multiple = |value| u32::from(low_bits.of(value)) % unit == 0;
    let part = |builder: &mut Builder, value| divide(copier, builder, low_bits, value, unit, depth - 1);
    let (op, x, y) = match copier.source.producer(value).filter(|_| unit > 1 && depth > 0) {
        Some((Op::Binary(op @ (Binary::Add | Binary::Sub)), &[x, y])) if is_multiple(x) && is_multiple(y) => {
            (op, part(builder, x), part(builder, y))
        }
        Some((Op::Binary(Binary::Mul), &[x, y])) if is_multiple(x) || is_multiple(y) => {
            let (whole, divided) = if is_multiple(y) { (x, y) } else { (y, x) };
            (Binary::Mul, copier.value(builder, whole), part(builder, divided))
        }
        _ => (Binary::Shr, copier.value(builder, value), builder.int(unit.ilog2().into())),
    };
    builder.binary(op, x, y)
}

/// Which of the lowest three bits of an integer or an address may be set.
struct LowBits<'a>(&'a Version<'a>);

impl Analysis for LowBits<'_> {
    type Fact = u8;

    fn given(&self, constant: Option<Constant>) -> u8 {
        constant.map_or(7, |constant| constant.bits() as u8 & 7)
    }

    fn computed(&self, inst: &InstData, args: &[u8]) -> u8 {
        let from = |zeros: u32| 7 << zeros.min(3) & 7;
        match (inst.op, args) {
            (Op::Local(_) | Op::Private { .. } | Op::Data(_), _) => 0,
            (Op::Ambient(Ambient::Word(word)), _) => from(self.0.alignments[word as usize].ilog2()),
            (Op::Binary(Binary::Add | Binary::Sub), &[x, y]) | (Op::Select, &[_, x, y]) => {
                from((x | y).trailing_zeros())
            }
            (Op::Binary(Binary::Mul), &[x, y]) => from(x.trailing_zeros() + y.trailing_zeros()),
            (Op::Unary(Unary::Neg), &[x]) => from(x.trailing_zeros()),
            _ => 7,
        }
    }

    fn union(x: &u8, y: &u8) -> u8 {
        x | y
    }
}

/// Computes offsets in 32 bits where the buffer is small. Constants and loops' counters are added afterwards,
/// so that they can become an instruction's displacement or a pointer's step.
pub(super) fn narrow_offsets(function: &Function, version: &Version<'_>) -> Function {
    // An offset is within 2^30 of zero, so what is left of it without these fits 32 bits.
    const SLIGHT: Interval = Interval::new(-(1 << 28), 1 << 28);
    const MOST_APART: usize = 3;
    let ranges = ValueRanges::new(function, |ambient, scalar| version.input(ambient, scalar));
    let is_apart = |term: Value| {
        let counter = match function.producer(term) {
            Some((Op::Binary(Binary::Mul), &[x, y])) if function.as_constant(y).is_some() => x,
            _ => term,
        };
        let range = function.as_int(term).map(Interval::point).or(ranges.value(term));
        !matches!(function.def(counter), Def::Result(_)) && range.is_some_and(|range| range.is_within(SLIGHT))
    };
    replace(function, |copier, builder, inst| {
        let data = Some(&function[inst]).filter(|data| data.op.is_access())?;
        (version.has_small_offsets || Space::of(function, data.args[0]) != Space::Global).then_some(())?;
        let (mut apart, mut rest) = (Vec::new(), builder.int(0));
        for term in terms(function, data.args[1]) {
            let copy = copier.value(builder, term);
            if is_apart(term) && apart.len() < MOST_APART {
                apart.push(copy);
            } else {
                rest = builder.binary(Binary::Add, rest, copy);
            }
        }
        let (mut args, narrow) = (copier.args(builder, inst), builder.cast(rest, Scalar::I32));
        let start = builder.cast(narrow, Scalar::I64);
        args[1] = apart.into_iter().fold(start, |sum, term| builder.binary(Binary::Add, sum, term));
        Some(builder.emit(data.op, &args, &function.types(&data.results)))
    })
}
