//! Recognises the two usual ways to count the bits of a 64-bit word, since Numba has no function for it.

use treadle_ir::{Binary, Compare, Constant, Function, Inst, Op, Unary, Value, Values};

use crate::{Builder, Copier, keep};

/// A 64-bit word with this in each byte.
const fn repeated(byte: u64) -> i128 {
    (byte * (u64::MAX / 255)) as i128
}

/// The word whose count is in the top byte of `product`, if that is the last step of the sums of pairs, nibbles
/// and bytes.
pub(crate) fn counted_word(function: &Function, product: Value) -> Option<Value> {
    use Binary::{Add, And, Mul, Shr, Sub};
    let operands = |value, op| match function.producer(value)? {
        (found, &[x, y]) if found == Op::Binary(op) => Some((x, y)),
        _ => None,
    };
    let with = |value, op, constant| {
        operands(value, op).filter(|&(_, y)| function.as_int(y) == Some(constant)).map(|(x, _)| x)
    };
    // The `x` of `low(x) + high(x)`, in either order.
    let summed = |sum, low: &dyn Fn(Value) -> Option<Value>, high: &dyn Fn(Value) -> Option<Value>| {
        let (x, y) = operands(sum, Add)?;
        [(x, y), (y, x)].into_iter().find_map(|(x, y)| low(x).filter(|&word| high(y) == Some(word)))
    };
    let bytes = with(with(product, Mul, repeated(1))?, And, repeated(0x0f))?;
    let nibbles = summed(bytes, &Some, &|x| with(x, Shr, 4))?;
    let halved = |x| with(x, And, repeated(0x33));
    let pairs = summed(nibbles, &halved, &|x| with(halved(x)?, Shr, 2))?;
    let (word, odd) = operands(pairs, Sub)?;
    (with(with(odd, And, repeated(0x55))?, Shr, 1)? == word).then_some(word)
}

/// Emits what a loop comes to, if it only clears the lowest bit of a word and counts, until none is left.
pub(crate) fn clear_bits(copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
    let source = copier.source;
    let Op::Loop(body) = source[inst].op else { return None };
    let (params, nexts) = (&source[body].params, source[body].exit.values());
    let mut effects = source[body].insts.iter().map(|&inst| &source[inst]).filter(|data| !data.op.is_pure());
    let (Some(test), None) = (effects.next(), effects.next()) else { return None };
    let (Op::If(exit, stay), Some((Op::Compare(op), &[word, zero]))) =
        (test.op, source.producer(*test.args.first()?))
    else {
        return None;
    };
    let is_plain = copier.leavers(body) == [body]
        && copier.leavers(exit).is_empty()
        && source[stay].insts.is_empty()
        && copier.leavers(stay) == [stay]
        && matches!(op, Compare::Eq | Compare::Le)
        && source.as_int(zero) == Some(0)
        && source.scalar(word).is_int();
    let position = params.iter().position(|&param| param == word).filter(|_| is_plain)?;
    let (Op::Binary(Binary::And), &[x, y]) = source.producer(nexts[position])? else { return None };
    let gain = |next, value| source.as_int(source.addend(next, value)?);
    let all_ones = Constant::int(source.scalar(word), -1).as_int();
    [(x, y), (y, x)].into_iter().find(|&(x, y)| x == word && gain(y, word) == all_ones)?;
    let gain_of = |(&next, &param): (&Value, &Value)| {
        if next == param || param == word { Some(0) } else { gain(next, param) }
    };
    let gains: Vec<i128> = nexts.iter().zip(params).map(gain_of).collect::<Option<_>>()?;

    let mut last = copier.args(builder, inst);
    let (ends_at_once, none) =
        (builder.compare_with(op, last[position], 0), builder.number(source.ty(word), 0));
    let cleared = builder.select(ends_at_once, none, last[position]);
    let trips = builder.unary(Unary::CountOnes, cleared);
    last[position] = builder.binary(Binary::Xor, last[position], cleared);
    for (value, gain) in last.iter_mut().zip(gains).filter(|&(_, gain)| gain != 0) {
        let trips = builder.cast(trips, builder.ty(*value).scalar);
        let total = builder.binary_with(Binary::Mul, trips, gain);
        *value = builder.binary(Binary::Add, *value, total);
    }
    copier.bind(builder, params, &last);
    let before = source[body].insts.iter().take_while(|&&inst| source[inst].op.is_pure()).count();
    copier.copy_all(builder, &mut keep, &source[body].insts[..before]);
    Some(copier.inline(builder, &mut keep, exit, &[], &[]))
}
