//! The scalar loop over the trips that gangs have flagged.

use treadle_ir::{Binary, LoopBounds, Scalar, Unary, Value, Values};
use treadle_opt::Builder;

/// The flags that are read at once.
const GROUP: u32 = 64;
const LOWEST_BITS: i128 = 0x0101_0101_0101_0101;
/// A product with this has the lowest bit of each byte in its top byte.
const GATHERS_BITS: i128 = 0x0102_0408_1020_4080;

/// Runs `trip` for each of the first `length` places whose flag is set. It takes the place and the carried
/// values, and gives the next ones. Gives how many places there were, and the last carried values.
pub(in crate::loops) fn for_each_active(
    builder: &mut Builder,
    flags: Value,
    length: Value,
    carried: &[Value],
    bounds: LoopBounds,
    trip: impl FnOnce(&mut Builder, Value, &[Value]) -> Values,
) -> (Value, Values) {
    let (zero, one, group) = (builder.int(0), builder.int(1), builder.int(GROUP.into()));
    let results =
        builder.count(&[&[zero, length, group, zero], carried].concat(), bounds, |builder, params| {
            let bits = group_bits(builder, flags, params[0]);
            // The flags past the end are those of an earlier strip.
            let (end, all) =
                (builder.binary(Binary::Add, params[0], group), builder.number(Scalar::U64, u64::MAX.into()));
            let excess = builder.binary(Binary::Sub, end, length);
            let excess = builder.binary(Binary::Max, excess, zero);
            let excess = builder.cast(excess, Scalar::U64);
            let are_fresh = builder.binary(Binary::Shr, all, excess);
            let bits = builder.binary(Binary::And, bits, are_fresh);
            let count = builder.unary(Unary::CountOnes, bits);
            let count = builder.cast(count, Scalar::I64);
            let mut next = builder.count(
                &[&[zero, count, one, bits], &params[2..]].concat(),
                bounds,
                |builder, inner| {
                    let lowest = builder.unary(Unary::TrailingZeros, inner[1]);
                    let lowest = builder.cast(lowest, Scalar::I64);
                    let place = builder.binary(Binary::Add, params[0], lowest);
                    let below = builder.binary_with(Binary::Sub, inner[1], 1);
                    let rest = builder.binary(Binary::And, inner[1], below);
                    [rest].into_iter().chain(trip(builder, place, &inner[2..])).collect()
                },
            );
            next[0] = builder.binary(Binary::Add, params[1], count);
            next
        });
    (results[0], results[1..].into())
}

/// A bit for each flag of the group at `start`.
fn group_bits(builder: &mut Builder, flags: Value, start: Value) -> Value {
    (0..GROUP).step_by(8).fold(builder.number(Scalar::U64, 0), |bits, first| {
        let offset = builder.binary_with(Binary::Add, start, first.into());
        let word = builder.load(flags, offset, Scalar::U64);
        let steps = [
            (Binary::And, LOWEST_BITS),
            (Binary::Mul, GATHERS_BITS),
            (Binary::Shr, 56),
            (Binary::Shl, first.into()),
        ];
        let own = steps.into_iter().fold(word, |word, (op, number)| builder.binary_with(op, word, number));
        builder.binary(Binary::Or, bits, own)
    })
}
