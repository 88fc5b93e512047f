//! Interval arithmetic on integers and booleans.

use treadle_ir::{Binary, Compare, Scalar, Unary};

/// The numbers from `low` to `high`, both included. It is empty in code that cannot run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub const EMPTY: Self = Self::new(1, 0);

    pub const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub fn point(value: impl Into<i128>) -> Self {
        let value = value.into();
        Self::new(value, value)
    }

    /// Every value of the type.
    pub fn of(scalar: Scalar) -> Self {
        let (low, high) = scalar.limits();
        Self::new(low, high)
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn as_point(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn is_within(self, other: Self) -> bool {
        self.is_empty() || (other.low <= self.low && self.high <= other.high)
    }

    pub fn fits(self, scalar: Scalar) -> bool {
        self.is_within(Self::of(scalar))
    }

    pub fn union(self, other: Self) -> Self {
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::new(self.low.min(other.low), self.high.max(other.high)),
        }
    }

    /// `self`, with each end that `other` passes moved out to the next round number beyond it.
    pub(crate) fn widened(self, other: Self) -> Self {
        let both = self.union(other);
        let low = [0, -1 << 31].into_iter().find(|&low| low <= both.low).unwrap_or(i128::MIN);
        let high = [30, 31, 32].map(|bits| (1 << bits) - 1).into_iter().find(|&high| high >= both.high);
        Self::new(
            if both.low < self.low { low } else { both.low },
            if both.high > self.high { high.unwrap_or(i128::MAX) } else { both.high },
        )
    }

    fn intersection(self, low: i128, high: i128) -> Self {
        Self::new(self.low.max(low), self.high.min(high))
    }

    pub(crate) fn cast(self, to: Scalar) -> Self {
        match to {
            Scalar::Bool => self.compare(Compare::Ne, Self::point(0)),
            _ if self.fits(to) => self,
            _ => Self::of(to),
        }
    }

    pub(crate) fn unary(self, op: Unary, scalar: Scalar) -> Self {
        let Self { low, high } = self;
        let all_ones = if scalar.is_signed() { -1 } else { scalar.limits().1 };
        let exact = match op {
            Unary::Neg => Self::new(-high, -low),
            Unary::Abs => Self::new(low.max(-high).max(0), high.max(-low)),
            Unary::Not => Self::new(all_ones - high, all_ones - low),
            _ => Self::new(0, scalar.bits().into()),
        };
        exact.cast(scalar)
    }

    pub(crate) fn binary(self, op: Binary, other: Self, scalar: Scalar) -> Self {
        self.unwrapped(op, other, scalar.bits()).map_or(Self::of(scalar), |exact| exact.cast(scalar))
    }

    /// Bounds on the result before it wraps.
    fn unwrapped(self, op: Binary, other: Self, bits: u32) -> Option<Self> {
        let (x, y) = (self, other);
        let corners = |apply: fn(i128, i128) -> i128| {
            let values =
                [apply(x.low, y.low), apply(x.low, y.high), apply(x.high, y.low), apply(x.high, y.high)];
            values.into_iter().map(Self::point).reduce(Self::union)
        };
        let is_shift_amount = y.is_within(Self::new(0, i128::from(bits) - 1));
        // The least 2^k - 1 that covers both operands, and their complements if they are negative.
        let ones = || {
            (1 << (128 - (x.high | y.high).max(x.high).max(y.high).max(!x.low).max(!y.low).leading_zeros()))
                - 1
        };
        let are_natural = x.low >= 0 && y.low >= 0;
        Some(match op {
            Binary::Add => Self::new(x.low + y.low, x.high + y.high),
            Binary::Sub => Self::new(x.low - y.high, x.high - y.low),
            Binary::Mul => corners(i128::saturating_mul)?,
            Binary::FloorDiv | Binary::Quotient if y.low > 0 => corners(i128::div_euclid)?,
            Binary::Mod if y.low > 0 => match y.as_point() {
                Some(period) if x.low.div_euclid(period) == x.high.div_euclid(period) => {
                    Self::new(x.low.rem_euclid(period), x.high.rem_euclid(period))
                }
                _ => Self::new(0, if x.low >= 0 { x.high.min(y.high - 1) } else { y.high - 1 }),
            },
            Binary::Min => Self::new(x.low.min(y.low), x.high.min(y.high)),
            Binary::Max => Self::new(x.low.max(y.low), x.high.max(y.high)),
            Binary::Shl if is_shift_amount => corners(|x, y| x << y)?,
            Binary::Shr if is_shift_amount => corners(|x, y| x >> y)?,
            Binary::Shr => x.union(Self::point(0)),
            Binary::And if bits == 1 => Self::new(x.low & y.low, x.high & y.high),
            Binary::And if are_natural => Self::new(0, x.high.min(y.high)),
            Binary::And if x.low >= 0 || y.low >= 0 => Self::new(0, if x.low >= 0 { x.high } else { y.high }),
            Binary::Or if are_natural => Self::new(x.low.max(y.low), ones()),
            Binary::Xor if are_natural => Self::new(0, ones()),
            Binary::And | Binary::Or | Binary::Xor => Self::new(!ones(), ones()),
            _ => return None,
        })
    }

    pub(crate) fn compare(self, op: Compare, other: Self) -> Self {
        let is_possible = |op| !self.given(op, other).is_empty();
        Self::new((!is_possible(op.negated())).into(), is_possible(op).into())
    }

    /// The values of `self` for which `self op other` can hold.
    pub(crate) fn given(self, op: Compare, other: Self) -> Self {
        match op {
            Compare::Eq => self.intersection(other.low, other.high),
            Compare::Lt => self.intersection(self.low, other.high - 1),
            Compare::Le => self.intersection(self.low, other.high),
            Compare::Gt => self.intersection(other.low + 1, self.high),
            Compare::Ge => self.intersection(other.low, self.high),
            Compare::Ne => {
                let is_excluded = |end| i128::from(other.as_point() == Some(end));
                Self::new(self.low + is_excluded(self.low), self.high - is_excluded(self.high))
            }
        }
    }

    /// The result of an `Index` of `self` that did not fail.
    pub(crate) fn as_index(self, extent: Self, checked: bool) -> Self {
        let zero = Self::point(0);
        let negative = self.given(Compare::Lt, zero);
        let from_end =
            if negative.is_empty() { negative } else { negative.binary(Binary::Add, extent, Scalar::I64) };
        let wrapped = self.given(Compare::Ge, zero).union(from_end);
        if checked { wrapped.intersection(0, extent.high - 1) } else { wrapped }
    }

    /// The numbers of `range(self, stop, step)`.
    pub(crate) fn counting(self, stop: Self, step: Self) -> Self {
        let (up, down) = (Self::new(self.low, stop.high - 1), Self::new(stop.low + 1, self.high));
        match (self.as_point(), step.as_point()) {
            (Some(start), Some(step)) if step > 1 && !up.is_empty() => {
                Self::new(start, up.high - (up.high - start) % step)
            }
            _ if step.low >= 0 => up,
            _ if step.high <= 0 => down,
            _ => up.union(down),
        }
    }

    /// Bounds on the length of `range(self, stop, step)`.
    pub(crate) fn trips(self, stop: Self, step: Self) -> Self {
        let up = if step.high > 0 { (stop.high - self.low - 1).div_euclid(step.low.max(1)) + 1 } else { 0 };
        let down =
            if step.low < 0 { (self.high - stop.low - 1).div_euclid((-step.high).max(1)) + 1 } else { 0 };
        Self::new(0, up.max(down).max(0))
    }

    /// The values of a variable that starts at `self` and gains `step` on each trip of a loop.
    pub(crate) fn accumulating(self, step: Self) -> Self {
        // No loop lives through 2^52 trips.
        let reach = step.binary(Binary::Mul, Self::new(0, 1 << 52), Scalar::I64);
        self.binary(Binary::Add, reach, Scalar::I64)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use treadle_ir::{Constant, Op, evaluate};

    use super::*;

    /// An interval of `scalar`, and a number in it.
    fn sample(scalar: Scalar) -> impl Strategy<Value = (Interval, Constant)> {
        let number = prop_oneof![-4i128..70, any::<i64>().prop_map(i128::from)];
        prop::array::uniform3(number).prop_map(move |numbers| {
            let mut numbers = numbers.map(|n| Constant::from_bits(scalar, n as u64).as_int().unwrap());
            numbers.sort_unstable();
            (Interval::new(numbers[0], numbers[2]), Constant::int(scalar, numbers[1]))
        })
    }

    fn operands() -> impl Strategy<Value = [(Interval, Constant); 2]> {
        let types = [Scalar::I8, Scalar::U8, Scalar::I32, Scalar::I64, Scalar::U64];
        prop::sample::select(types.to_vec()).prop_flat_map(|scalar| [sample(scalar), sample(scalar)])
    }

    proptest! {
        #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn every_result_is_inside_its_interval([(xs, x), (ys, y)] in operands()) {
            use Binary::*;
            let scalar = x.scalar();
            let check = |op, args: &[Constant], to, bounds: Interval| {
                if let Some(result) = evaluate(op, args, to) {
                    assert!(Interval::point(result.as_int().unwrap()).is_within(bounds), "{op:?} {bounds:?}");
                }
            };
            for op in [Add, Sub, Mul, FloorDiv, Mod, Min, Max, Shl, Shr, And, Or, Xor] {
                check(Op::Binary(op), &[x, y], scalar, xs.binary(op, ys, scalar));
            }
            for op in [Unary::Neg, Unary::Abs, Unary::Not, Unary::CountOnes, Unary::LeadingZeros] {
                check(Op::Unary(op), &[x], scalar, xs.unary(op, scalar));
            }
            for op in [Compare::Eq, Compare::Ne, Compare::Lt, Compare::Le, Compare::Gt, Compare::Ge] {
                check(Op::Compare(op), &[x, y], Scalar::Bool, xs.compare(op, ys));
            }
            for to in [Scalar::Bool, Scalar::I8, Scalar::U32, Scalar::I64] {
                check(Op::Cast, &[x], to, xs.cast(to));
            }
        }
    }
}
