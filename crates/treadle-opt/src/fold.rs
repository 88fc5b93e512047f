//! The builder's algebra. Every rule keeps the exact result, for floats too.

use smallvec::SmallVec;
use treadle_ir::{Binary, Compare, Constant, Function, Op, Scalar, Type, Unary, Value, Values, evaluate};

use crate::Builder;
use crate::count_ones::counted_word;

impl Builder {
    pub(crate) fn put_constant_last(&self, op: Op, args: &mut Values) -> Op {
        let swapped = match op {
            Op::Binary(binary) if binary.is_commutative() => op,
            Op::Compare(compare) => Op::Compare(compare.swapped()),
            _ => return op,
        };
        if self.function.as_constant(args[0]).is_none() {
            return op;
        }
        args.swap(0, 1);
        swapped
    }

    /// A simpler way to the operation's result, if there is one.
    pub(crate) fn fold(&mut self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        let constants: Option<SmallVec<[Constant; 3]>> =
            args.iter().map(|&arg| self.function.as_constant(arg)).collect();
        if let Some(constant) = constants.and_then(|constants| evaluate(op, &constants, ty.scalar)) {
            return Some(self.constant(constant, ty.lanes));
        }
        match (op, args) {
            (Op::Unary(op), &[x]) => self.fold_unary(op, x),
            (Op::Binary(op), &[x, y]) if ty.scalar.is_float() => self.fold_float(op, x, y),
            (Op::Binary(op), &[x, y]) => self.fold_integer(op, x, y),
            (Op::Compare(op), &[x, y]) => self.fold_compare(op, x, y, ty),
            (Op::Select, &[condition, x, y]) => self.fold_select(condition, x, y),
            (Op::Cast, &[x]) => self.fold_cast(x, ty.scalar),
            (Op::Bitcast, &[x]) => self.fold_bitcast(x, ty),
            (Op::Index { checked, .. }, &[index, extent]) => self.fold_index(index, extent, checked),
            (Op::Splat, &[x]) if self.ty(x) == ty => Some(x),
            (Op::Splat | Op::All | Op::Any, &[x]) | (Op::Extract, &[x, _]) => {
                self.function.as_constant(x).map(|constant| self.constant(constant, ty.lanes))
            }
            (Op::MaskBits, &[mask]) => {
                let all = u64::MAX >> (64 - self.ty(mask).lanes);
                self.function.as_int(mask).map(|truth| self.number(ty, truth * i128::from(all)))
            }
            _ => None,
        }
    }

    fn operands<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        self.function.producer(value).filter(|(found, _)| *found == op)?.1.try_into().ok()
    }

    /// `x` and `c` if `value` is `x op c` for an integer constant `c`.
    fn with_constant(&self, value: Value, op: Binary) -> Option<(Value, i128)> {
        let [x, c] = self.operands(value, Op::Binary(op))?;
        Some((x, self.function.as_int(c)?))
    }

    fn fold_unary(&mut self, op: Unary, x: Value) -> Option<Value> {
        match (op, self.function.producer(x)?) {
            (Unary::Not | Unary::Neg, (Op::Unary(inner), &[y])) if inner == op => Some(y),
            (Unary::Not, (Op::Compare(compare), &[y, z])) if !self.ty(y).scalar.is_float() => {
                Some(self.compare(compare.negated(), y, z))
            }
            _ => None,
        }
    }

    fn fold_float(&mut self, op: Binary, x: Value, y: Value) -> Option<Value> {
        let ty = self.ty(x);
        let c = self.function.as_constant(y)?.as_float()?;
        let is_modest_power_of_two = c.to_bits() << 12 == 0 && (1e-30..1e30).contains(&c.abs());
        match op {
            Binary::Mul | Binary::Div if c == 1.0 => Some(x),
            Binary::Div if is_modest_power_of_two => {
                let reciprocal = self.constant(Constant::float(ty.scalar, 1.0 / c), ty.lanes);
                Some(self.binary(Binary::Mul, x, reciprocal))
            }
            _ => None,
        }
    }

    fn fold_integer(&mut self, op: Binary, x: Value, y: Value) -> Option<Value> {
        use Binary::*;
        let ty = self.ty(x);
        let Some(c) = self.function.as_int(y) else {
            return match op {
                And | Or | Min | Max if x == y => Some(x),
                And | Or if self.operands::<2>(x, Op::Binary(op)).is_some_and(|terms| terms.contains(&y)) => {
                    Some(x)
                }
                Sub | Xor if x == y => Some(self.number(ty, 0)),
                Add | Sub => self.fold_sum(op, x, y),
                _ => None,
            };
        };
        let is_all_ones = Some(c) == Constant::from_bits(ty.scalar, u64::MAX).as_int();
        let is_power_of_two = c > 0 && c.count_ones() == 1;
        Some(match op {
            Add | Sub | Or | Xor | Shl | Shr if c == 0 => x,
            Mul | And if c == 0 => y,
            Mul if c == 1 => x,
            And if is_all_ones => x,
            Or if is_all_ones => y,
            Sub => self.binary_with(Add, x, -c),
            Shr if c == 56
                && let Some(word) = counted_word(&self.function, x) =>
            {
                self.unary(Unary::CountOnes, word)
            }
            // A field that is moved needs one shift.
            Shl if let Some((shifted, mask @ 0..)) = self.with_constant(x, And)
                && let Some((word, down)) = self.with_constant(shifted, Shr)
                && let bits = i128::from(ty.scalar.bits())
                && (0..bits).contains(&down)
                && (0..bits).contains(&c)
                && mask >> (bits - down.max(c)) == 0 =>
            {
                let moved = self.binary_with(if c > down { Shl } else { Shr }, word, (c - down).abs());
                self.binary_with(And, moved, mask << c)
            }
            FloorDiv | Quotient if is_power_of_two => self.binary_with(Shr, x, c.ilog2().into()),
            Mod if is_power_of_two => self.binary_with(And, x, c - 1),
            Add | Mul if let Some((inner, first)) = self.with_constant(x, op) => {
                self.binary_with(op, inner, if op == Add { first + c } else { first.wrapping_mul(c) })
            }
            Mul if let Some((inner, addend)) = self.with_constant(x, Add) => {
                let product = self.binary(Mul, inner, y);
                self.binary_with(Add, product, addend.wrapping_mul(c))
            }
            _ => return None,
        })
    }

    /// Moves constants out of sums, so that neighbouring accesses differ by a displacement alone.
    fn fold_sum(&mut self, op: Binary, x: Value, y: Value) -> Option<Value> {
        let cancelled = |x, y| self.operands(y, Op::Binary(Binary::Sub)).filter(|&[_, taken]| taken == x);
        if let (Binary::Add, Some([rest, _])) = (op, cancelled(x, y).or(cancelled(y, x))) {
            return Some(rest);
        }
        if op == Binary::Sub
            && let Some(rest) = self.cancel(x, y)
        {
            return Some(rest);
        }
        let (x, y, addend) = match (self.with_constant(x, Binary::Add), self.with_constant(y, Binary::Add)) {
            (Some((x, addend)), _) => (x, y, addend),
            (_, Some((y, addend))) => (x, y, if op == Binary::Sub { -addend } else { addend }),
            _ => return None,
        };
        let sum = self.binary(op, x, y);
        Some(self.binary_with(Binary::Add, sum, addend))
    }

    /// `x - y`, if the two have a term in common, as the ends of a window do.
    fn cancel(&mut self, x: Value, y: Value) -> Option<Value> {
        // Each way to see a value as a term plus or minus another.
        let views = |value: Value| {
            let sum =
                self.operands(value, Op::Binary(Binary::Add)).into_iter().flat_map(|[x, y]| [(x, y), (y, x)]);
            let difference = self.operands(value, Op::Binary(Binary::Sub)).map(|[x, y]| (x, Some((y, true))));
            sum.map(|(x, y)| (x, Some((y, false)))).chain(difference).chain([(value, None)])
        };
        let shared =
            |(term, first)| views(y).find(|&(other, _)| other == term).map(|(_, second)| (first, second));
        let (first, second) =
            views(x).filter(|&(term, _)| self.function.as_constant(term).is_none()).find_map(shared)?;
        let mut rest = self.number(self.ty(x), 0);
        for (term, is_taken) in first.into_iter().chain(second.map(|(term, is_taken)| (term, !is_taken))) {
            rest = self.binary(if is_taken { Binary::Sub } else { Binary::Add }, rest, term);
        }
        Some(rest)
    }

    fn fold_compare(&mut self, op: Compare, x: Value, y: Value, ty: Type) -> Option<Value> {
        let scalar = self.ty(x).scalar;
        if x == y && !scalar.is_float() {
            return Some(self.number(ty, op.holds(0, 0).into()));
        }
        if scalar == Scalar::F64 {
            let (x, y) = self.as_float32_pair(x, y)?;
            return Some(self.compare(op, x, y));
        }
        let [truth] = self.operands(x, Op::Cast).filter(|&[inner]| self.ty(inner) == ty)?;
        match (op, self.function.as_int(y)?) {
            (Compare::Ne, 0) => Some(truth),
            (Compare::Eq, 0) => Some(self.not(truth)),
            _ => None,
        }
    }

    fn fold_select(&mut self, condition: Value, x: Value, y: Value) -> Option<Value> {
        if let Some(truth) = self.function.as_int(condition) {
            return Some(if truth != 0 { x } else { y });
        }
        if x == y {
            return Some(x);
        }
        if let Some([opposite]) = self.operands(condition, Op::Unary(Unary::Not)) {
            return Some(self.select(opposite, y, x));
        }
        if self.ty(x) != self.ty(condition) {
            return None;
        }
        let known = |value, truth| if value == condition { Some(truth) } else { self.function.as_int(value) };
        let (op, negates, other) = match (known(x, 1), known(y, 0)) {
            (_, Some(0)) => (Binary::And, false, x),
            (Some(1), _) => (Binary::Or, false, y),
            (Some(_), _) => (Binary::And, true, y),
            (_, Some(_)) => (Binary::Or, true, x),
            _ => return None,
        };
        let condition = if negates { self.not(condition) } else { condition };
        Some(self.binary(op, condition, other))
    }

    fn fold_cast(&mut self, x: Value, to: Scalar) -> Option<Value> {
        let from = self.ty(x).scalar;
        if from == to {
            return Some(x);
        }
        if to == Scalar::Bool && from.is_int() {
            return Some(self.compare_with(Compare::Ne, x, 0));
        }
        let demotes = (from, to) == (Scalar::F64, Scalar::F32);
        match self.function.producer(x)? {
            (Op::Cast, &[inner]) => {
                let first = self.ty(inner).scalar;
                let only_truncates =
                    first.is_int() && from.is_int() && to.is_int() && to.bits() <= from.bits();
                (only_truncates || converts_exactly(first, from, to)).then(|| self.cast(inner, to))
            }
            // float64 has over twice the digits of float32, so rounding twice changes nothing.
            (Op::Binary(op), &[y, z]) if demotes => {
                let (y, z) = self.as_float32_pair(y, z)?;
                Some(self.binary(op, y, z))
            }
            (Op::Select, &[condition, y, z]) if demotes => {
                let (y, z) = self.as_float32_pair(y, z)?;
                Some(self.select(condition, y, z))
            }
            _ => None,
        }
    }

    fn fold_bitcast(&mut self, x: Value, to: Type) -> Option<Value> {
        if (self.ty(x).scalar.is_int() && to.scalar.is_int()) || self.ty(x) == to {
            return Some(self.cast(x, to.scalar));
        }
        self.operands(x, Op::Bitcast).map(|[inner]| self.compute(Op::Bitcast, &[inner], to))
    }

    fn fold_index(&mut self, index: Value, extent: Value, checked: bool) -> Option<Value> {
        let position = self.function.as_int(index)?;
        let is_inside =
            self.function.as_int(extent).is_some_and(|extent| (-extent..extent).contains(&position));
        (is_inside || !checked).then(|| self.wrap_index(index, extent))
    }

    /// Two float64 values as float32, if both are exactly that.
    fn as_float32_pair(&mut self, x: Value, y: Value) -> Option<(Value, Value)> {
        let is_float32 = |value| match self.function.as_constant(value).and_then(Constant::as_float) {
            Some(constant) => f64::from(constant as f32) == constant,
            None => {
                self.operands(value, Op::Cast).is_some_and(|[inner]| self.ty(inner).scalar == Scalar::F32)
            }
        };
        (is_float32(x) && is_float32(y)).then(|| (self.cast(x, Scalar::F32), self.cast(y, Scalar::F32)))
    }
}

/// An offset as a value plus a constant.
pub fn displaced(function: &Function, offset: Value) -> (Value, i64) {
    match function.producer(offset) {
        Some((Op::Binary(Binary::Add), &[root, addend]))
            if let Some(addend @ -0x1000_0000..0x1000_0000) = function.as_int(addend) =>
        {
            (root, addend as i64)
        }
        _ => (offset, 0),
    }
}

/// As [`displaced`], but a constant offset has no value in it.
pub(crate) fn split_offset(function: &Function, offset: Value) -> (Option<Value>, i128) {
    let (root, displacement) = displaced(function, offset);
    function.as_int(offset).map_or((Some(root), displacement.into()), |at| (None, at))
}

/// Whether going from `first` to `last` through `middle` is the same as going directly.
fn converts_exactly(first: Scalar, middle: Scalar, last: Scalar) -> bool {
    match (first.is_float(), middle.is_float()) {
        (true, true) => middle == Scalar::F64,
        (true, false) => false,
        (false, true) => last.is_float() && first.bits() * 2 <= middle.bits(),
        (false, false) => middle.limits().0 <= first.limits().0 && first.limits().1 <= middle.limits().1,
    }
}
