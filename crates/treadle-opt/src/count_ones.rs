//! Recognises the usual way to count the bits of a 64-bit word, since Numba has no function for it.

use treadle_ir::{Binary, Function, Op, Value};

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
