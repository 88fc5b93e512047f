//! Indices and offsets as sums of products, so that those of two accesses can be subtracted.

use std::collections::BTreeMap;

use smallvec::SmallVec;
use treadle_ir::{Binary, Def, Function, Op, Scalar, Unary, Value};

use super::interior::Outcome;
use super::trip::Trip;

/// A value whose polynomial would be larger than this stands for itself.
const MOST_TERMS: usize = 12;
const MOST_FACTORS: usize = 3;
const DEEPEST: u32 = 24;
/// A value of unknown origin has useful bounds if they are within this.
const MODEST: i128 = 1 << 31;

/// In order.
pub(super) type Product = SmallVec<[Value; 3]>;

/// Each product with its coefficient, which is not zero. Arithmetic wraps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Polynomial(pub(super) BTreeMap<Product, i64>);

impl Polynomial {
    pub(super) fn constant(number: i64) -> Self {
        Self::default().plus([(Product::new(), number)])
    }

    fn atom(value: Value) -> Self {
        Self::default().plus([([value][..].into(), 1)])
    }

    pub(super) fn plus(mut self, terms: impl IntoIterator<Item = (Product, i64)>) -> Self {
        for (product, coefficient) in terms {
            let sum = self.0.entry(product).or_default();
            *sum = sum.wrapping_add(coefficient);
        }
        self.0.retain(|_, coefficient| *coefficient != 0);
        self
    }

    pub(super) fn minus(self, other: &Self) -> Self {
        self.plus(other.times(&Self::constant(-1)).0)
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|x| other.0.iter().map(move |y| (x, y)));
        Self::default().plus(pairs.map(|((xs, x), (ys, y))| {
            let mut product: Product = xs.iter().chain(ys).copied().collect();
            product.sort_unstable();
            (product, x.wrapping_mul(*y))
        }))
    }

    /// How many times `divisor` goes into it, by their leading terms, and what is left.
    pub(super) fn divided(self, divisor: &Self, round: fn(f64) -> f64) -> (i64, Self) {
        let ratio = |(product, &part)| Some(round(*self.0.get(product)? as f64 / part as f64) as i64);
        let count = divisor.0.iter().next_back().and_then(ratio).unwrap_or(0);
        (count, self.minus(&divisor.times(&Self::constant(count))))
    }

    pub(super) fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn as_constant(&self) -> Option<i64> {
        self.0.keys().all(Product::is_empty).then(|| self.0.values().sum())
    }
}

/// The operands of a value, if its polynomial may be made of theirs.
pub(super) fn terms(function: &Function, value: Value) -> Option<&[Value]> {
    use Binary::{Add, Mul, Shl, Sub};
    let (op, args) = function.producer(value)?;
    let is_wide = |&value: &Value| matches!(function.scalar(value), Scalar::I64 | Scalar::U64);
    let is_arithmetic = matches!(op, Op::Binary(Add | Sub | Mul | Shl) | Op::Unary(Unary::Neg) | Op::Cast);
    (is_arithmetic && is_wide(&value) && args.iter().all(is_wide)).then_some(args)
}

/// `base + step * trip`, plus a multiple of each of some other values that change. Trips count from zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Linear {
    pub(super) base: Polynomial,
    pub(super) step: Polynomial,
    pub(super) spreads: BTreeMap<Value, Polynomial>,
}

/// Where a value that changes within a trip stays.
pub(super) enum Bounds {
    /// From the least that the first can be, plus the first number, to the greatest of the second, plus the second.
    Between([(Linear, i64); 2]),
    Fixed(i64, i64),
}

impl Trip<'_> {
    /// `None` unless every value in it has bounds.
    pub(super) fn linear(&self, value: Value) -> Option<Linear> {
        let mut form = Linear::default();
        for (product, coefficient) in self.polynomial(value, DEEPEST).0 {
            let (fixed, changing): (Product, Product) =
                product.into_iter().partition(|&factor| self.is_invariant(factor));
            let part = match changing[..] {
                [] => &mut form.base,
                [index] if index == self.index() => &mut form.step,
                [other] if self.bounds(other).is_some() => form.spreads.entry(other).or_default(),
                _ => return None,
            };
            *part = std::mem::take(part).plus([(fixed, coefficient)]);
        }
        Some(form)
    }

    /// Whether a form reaches its bounds, as it does if only the indices of loops change in it.
    pub(super) fn is_exact(&self, form: &Linear) -> bool {
        form.spreads.keys().all(|&value| self.loop_of(value).is_some())
    }

    pub(super) fn bounds(&self, value: Value) -> Option<Bounds> {
        if let Some(&[start, stop, step, ..]) = self.loop_of(value) {
            let (start, stop, step) = (self.linear(start)?, self.linear(stop)?, self.nest.range(step));
            (self.is_exact(&start) && self.is_exact(&stop) && (step.low > 0 || step.high < 0))
                .then_some(())?;
            return Some(Bounds::Between(if step.low > 0 {
                [(start, 0), (stop, -1)]
            } else {
                [(stop, 1), (start, 0)]
            }));
        }
        if let Some((Op::Index { .. }, &[_, extent])) = self.function.producer(value) {
            return Some(Bounds::Between([(Linear::default(), 0), (self.linear(extent)?, -1)]));
        }
        let range = self.nest.range(value);
        (-MODEST <= range.low && range.high <= MODEST)
            .then_some(Bounds::Fixed(range.low as i64, range.high as i64))
    }

    /// The operands of the inner `For` whose index is `value`.
    fn loop_of(&self, value: Value) -> Option<&[Value]> {
        let Def::Param(body) = self.function.def(value) else { return None };
        let mut insts = self.actions.iter().map(|action| &self.function[action.inst]);
        insts
            .find(|data| data.op == Op::For(body) && self.function[body].params[0] == value)
            .map(|data| &data.args[..])
    }

    /// In it, the loop's index stands for the number of the trip.
    fn polynomial(&self, value: Value, depth: u32) -> Polynomial {
        if let Some(known) = self.polynomials.borrow().get(&value) {
            return known.clone();
        }
        let is_small = |found: &Polynomial| {
            found.0.len() <= MOST_TERMS && found.0.keys().all(|product| product.len() <= MOST_FACTORS)
        };
        let found = match self.expand(value, depth) {
            // The index must not stand for itself.
            Some(found) if is_small(&found) || value == self.index() => found,
            _ => Polynomial::atom(value),
        };
        self.polynomials.borrow_mut().insert(value, found.clone());
        found
    }

    fn expand(&self, value: Value, depth: u32) -> Option<Polynomial> {
        let function = self.function;
        let of = |value| self.polynomial(value, depth.saturating_sub(1));
        let counted = |start, gain: Polynomial| of(start).plus(gain.times(&Polynomial::atom(self.index())).0);
        let unit =
            self.unit_strides.iter().find(|&&(stride, _)| stride == value).map(|&(_, bytes)| bytes.into());
        if let Some(number) = function.as_int(value).or(unit) {
            return Some(Polynomial::constant(number as i64));
        }
        if value == self.index() {
            return Some(counted(function[self.inst].args[0], Polynomial::constant(self.step)));
        }
        (depth > 0).then_some(())?;
        if let Some(&(_, [start, gain])) = self.counters.iter().find(|&&(counter, _)| counter == value) {
            return Some(counted(start, of(gain)));
        }
        let Def::Result(inst) = function.def(value) else { return None };
        if let Some(Outcome::Operand(operand)) = self.outcomes[inst] {
            return Some(of(operand));
        }
        if let (Op::Index { .. }, &[x, _]) = (function[inst].op, &function[inst].args[..]) {
            return (self.guarded.contains(inst) && !self.is_invariant(x)).then(|| of(x));
        }
        Some(match (function[inst].op, terms(function, value)?) {
            (Op::Binary(Binary::Add), &[x, y]) => of(x).plus(of(y).0),
            (Op::Binary(Binary::Sub), &[x, y]) => of(x).minus(&of(y)),
            (Op::Binary(Binary::Mul), &[x, y]) => of(x).times(&of(y)),
            (Op::Binary(Binary::Shl), &[x, y]) if let Some(amount @ 0..62) = function.as_int(y) => {
                of(x).times(&Polynomial::constant(1 << amount))
            }
            (Op::Unary(Unary::Neg), &[x]) => Polynomial::default().minus(&of(x)),
            (Op::Cast, &[x]) => of(x),
            _ => return None,
        })
    }
}
