//! Computes varying 64-bit integers in 16 or 32 bits where that gives the same result.
//!
//! The language widens all integer arithmetic to 64 bits, which would fill a register with few lanes. An
//! operation is narrowed if its range fits, or if only its low bits are ever used. Each is rewritten as
//! `widen(op(narrow(x), narrow(y)))`, and the builder cancels the casts between neighbours.

use cranelift_entity::SecondaryMap;
use treadle_ir::{Ambient, Binary, Exit, Function, Inst, Module, Op, Region, Scalar, Unary, Value, Values};
use treadle_opt::ranges::{Interval, ValueRanges};
use treadle_opt::{Builder, Copier, Rule, displaced, rewrite};

use crate::Context;
use crate::shapes::Shapes;

pub(crate) fn narrow(function: &Function, lane_id: Ambient, context: Context<'_>) -> Function {
    narrow_along(
        function,
        Some(context.shapes(function, lane_id)),
        context.inputs,
        &|buffer| context.is_small(function, buffer),
        16,
    )
}

/// For code that stays that of one work-item. If another compiler will widen it along `lane_id`, what is
/// affine in that keeps its 64 bits. Otherwise all that can be is computed in 32.
pub fn narrow_item(
    function: &Function,
    lane_id: Option<Ambient>,
    inputs: &dyn Fn(Ambient, Scalar) -> Interval,
) -> Function {
    let shapes = lane_id.map(|lane_id| Shapes::along(function, &Module::default(), lane_id));
    narrow_along(function, shapes, inputs, &|_| false, 32)
}

fn narrow_along(
    function: &Function,
    shapes: Option<Shapes>,
    inputs: &dyn Fn(Ambient, Scalar) -> Interval,
    is_small: &dyn Fn(Value) -> bool,
    least_bits: u32,
) -> Function {
    let mut rule = Narrow {
        function,
        ranges: ValueRanges::new(function, inputs),
        narrows_all: shapes.is_none(),
        shapes: shapes.unwrap_or_default(),
        used_bits: UsedBits::find(function, is_small),
        lane_bits: least_bits,
        is_small,
    };
    rule.lane_bits = if rule.narrows_all { 32 } else { rule.commonest_bits().max(least_bits) };
    rewrite(function, &mut rule)
}

struct Narrow<'a> {
    function: &'a Function,
    ranges: ValueRanges,
    shapes: Shapes,
    used_bits: SecondaryMap<Value, u32>,
    /// The size that most of the work needs. Narrower lanes among those would only add conversions.
    lane_bits: u32,
    /// Whether offsets into a buffer fit 32 bits.
    is_small: &'a dyn Fn(Value) -> bool,
    narrows_all: bool,
}

impl Rule for Narrow<'_> {
    fn replace(&mut self, copier: &mut Copier<'_>, builder: &mut Builder, inst: Inst) -> Option<Values> {
        let data = &self.function[inst];
        if data.op.is_access() {
            ((self.is_small)(data.args[0]) && self.shapes.is_varying(data.args[1])).then_some(())?;
            let mut args = copier.args(builder, inst);
            // What all lanes share is added by the access itself.
            let split = self
                .shapes
                .split_sum(self.function, data.args[1])
                .filter(|&(own, _)| self.range(own).fits(Scalar::I32));
            let own = split.map_or(args[1], |(own, _)| copier.value(builder, own));
            // Neighbours then share all but a constant.
            let (root, displacement) = displaced(&builder.function, own);
            let root = builder.cast(root, Scalar::I32);
            let own = builder.binary_with(Binary::Add, root, displacement.into());
            args[1] = builder.cast(own, Scalar::I64);
            if let Some((_, shared)) = split {
                let shared = copier.value(builder, shared);
                args[1] = builder.binary(Binary::Add, args[1], shared);
            }
            return Some(builder.emit(data.op, &args, &self.function.types(&data.results)));
        }
        if let (Op::Cast, &[x], &[result]) = (data.op, &data.args[..], &data.results[..])
            && self.function.scalar(x).is_float()
            && self.is_wide_and_varying(result, result)
            && self.range(result).fits(Scalar::I32)
        {
            let x = copier.value(builder, x);
            return Some(builder.cast(x, Scalar::I32).alone());
        }
        let (result, narrow) = (*data.results.first()?, self.narrow_type(inst)?);
        let mut args = copier.args(builder, inst);
        if self.lane_bits == 64 && !self.pays_among_wide(builder, inst, &args) {
            return None;
        }
        for arg in &mut args[usize::from(data.op == Op::Select)..] {
            *arg = builder.cast(*arg, narrow);
        }
        let keeps_type = matches!(data.op, Op::Compare(_) | Op::Cast);
        Some(builder.emit(
            data.op,
            &args,
            &[if keeps_type { self.function.ty(result) } else { narrow.into() }],
        ))
    }

    fn carrier(&self, joined: Value) -> Option<Scalar> {
        (self.lane_bits < 64 && self.is_wide_and_varying(joined, joined))
            .then(|| self.wrapping_type(joined, 0))?
    }
}

impl Narrow<'_> {
    fn commonest_bits(&self) -> u32 {
        let function = self.function;
        let mut registers = [0; 4];
        function.walk(function.body, &mut |inst| {
            let data = &function[inst];
            if let Some(&result) =
                data.results.first().filter(|&&result| self.shapes.is_varying(result) && data.op != Op::Cast)
            {
                let sized = if let Op::Compare(_) = data.op { data.args[0] } else { result };
                let bytes = self.narrow_type(inst).unwrap_or(function.scalar(sized)).bytes();
                registers[bytes.ilog2() as usize] += bytes;
            }
        });
        8 << (1..4).max_by_key(|&size| registers[size]).unwrap_or(3)
    }

    /// Among 64-bit work, cutting a vector costs more than a narrow operation saves, unless that is slow.
    fn pays_among_wide(&self, builder: &Builder, inst: Inst, args: &[Value]) -> bool {
        let data = &self.function[inst];
        let is_cut = |(&original, &copy): (&Value, &Value)| {
            let is_widened = matches!(builder.function.producer(copy), Some((Op::Cast, &[x])) if builder.ty(x).scalar.bits() < 64);
            self.shapes.is_varying(original) && !is_widened
        };
        let is_shift = data
            .args
            .last()
            .and_then(|&arg| self.function.as_int(arg))
            .is_some_and(|factor| (factor & !1).count_ones() <= 1);
        match data.op {
            Op::Cast | Op::Binary(Binary::FloorDiv | Binary::Mod) => true,
            Op::Binary(Binary::Mul) if !is_shift => true,
            // Its mask would be widened again.
            Op::Compare(_) if !data.args.iter().any(|&arg| self.shapes.is_varying(arg)) => false,
            _ => !data.args.iter().zip(args).any(is_cut),
        }
    }

    fn is_wide_and_varying(&self, result: Value, operand: Value) -> bool {
        matches!(self.function.scalar(operand), Scalar::I64 | Scalar::U64)
            && (self.narrows_all || self.shapes.is_varying(result))
    }

    fn range(&self, value: Value) -> Interval {
        self.ranges.value(value).unwrap_or(Interval::point(0))
    }

    fn operand_range(&self, inst: Inst, position: usize) -> Interval {
        self.ranges.operand(inst, position).unwrap_or(Interval::EMPTY)
    }

    /// The candidates, narrowest first, with more bits than `shift`.
    fn types(&self, shift: i128) -> impl Iterator<Item = Scalar> {
        let is_wide_enough = move |scalar: &Scalar| {
            scalar.bits() >= self.lane_bits.min(32) && i128::from(scalar.bits()) > shift
        };
        [Scalar::I16, Scalar::U16, Scalar::I32, Scalar::U32].into_iter().filter(is_wide_enough)
    }

    /// A type for a value whose low bits depend only on the low bits of its operands.
    fn wrapping_type(&self, value: Value, shift: i128) -> Option<Scalar> {
        let range = self.range(value);
        let bits = self.types(shift).find(|&ty| range.fits(ty) || self.used_bits[value] <= ty.bits())?.bits();
        Some(Scalar::int(bits, !range.fits(Scalar::int(bits, false)) || range.fits(Scalar::int(bits, true))))
    }

    fn narrow_type(&self, inst: Inst) -> Option<Scalar> {
        use Binary::*;
        let data = &self.function[inst];
        let (&result, &last) = data.results.first().zip(data.args.last())?;
        self.is_wide_and_varying(result, last).then_some(())?;
        let (x, y) = (self.operand_range(inst, 0), self.operand_range(inst, 1));
        let all = x.union(y).union(self.range(result));
        match data.op {
            Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Unary(Unary::Neg | Unary::Not) => {
                self.wrapping_type(result, 0)
            }
            Op::Select if self.lane_bits < 64 => self.wrapping_type(result, 0),
            Op::Binary(Shl) if y.low >= 0 => self.wrapping_type(result, y.high),
            Op::Binary(Shr) if y.low >= 0 => {
                let needed = i128::from(self.used_bits[result]) + y.high;
                self.types(y.high).find(|&ty| x.fits(ty) || needed <= ty.bits().into())
            }
            Op::Binary(FloorDiv | Mod) if all.low >= 0 => {
                self.types(0).find(|&ty| ty.is_unsigned() && all.fits(ty))
            }
            Op::Binary(FloorDiv | Mod | Min | Max) | Op::Unary(Unary::Abs) | Op::Compare(_) => {
                self.types(0).find(|&ty| all.fits(ty))
            }
            Op::Index { .. } => all.fits(Scalar::I32).then_some(Scalar::I32),
            Op::Cast if self.function.scalar(result).is_float() => x.fits(Scalar::I32).then_some(Scalar::I32),
            _ => None,
        }
    }
}

/// How many of each value's low bits can affect the program.
struct UsedBits<'a> {
    function: &'a Function,
    bits: SecondaryMap<Value, u32>,
    joined: SecondaryMap<Region, &'a [Value]>,
    is_small: &'a dyn Fn(Value) -> bool,
    has_changed: bool,
}

impl<'a> UsedBits<'a> {
    fn find(function: &'a Function, is_small: &'a dyn Fn(Value) -> bool) -> SecondaryMap<Value, u32> {
        let (bits, joined) = (SecondaryMap::new(), SecondaryMap::new());
        let mut finder = Self { function, bits, joined, is_small, has_changed: true };
        while std::mem::take(&mut finder.has_changed) {
            finder.region(function.body);
        }
        finder.bits
    }

    fn raise(&mut self, value: Value, bits: u32) {
        let bits = bits.min(self.function.scalar(value).bits());
        if bits > self.bits[value] {
            (self.bits[value], self.has_changed) = (bits, true);
        }
    }

    fn flow(&mut self, from: &[Value], to: &[Value]) {
        from.iter().zip(to).for_each(|(&from, &to)| self.raise(from, self.bits[to]));
    }

    fn region(&mut self, region: Region) {
        let function = self.function;
        if let Exit::Leave(target, values) = &function[region].exit {
            self.flow(values, self.joined[*target]);
        }
        for &inst in function[region].insts.iter().rev() {
            let data = &function[inst];
            if data.op.regions().is_empty() {
                for (position, &arg) in data.args.iter().enumerate() {
                    self.raise(arg, self.operand_bits(inst, position));
                }
                continue;
            }
            let (control, initial) = data.args.split_at(data.op.control_args());
            control.iter().for_each(|&arg| self.raise(arg, 64));
            for nested in data.op.regions() {
                let carried = &function[nested].params[data.op.index_params()..];
                self.flow(carried, &data.results);
                self.joined[nested] = if carried.is_empty() { &data.results } else { carried };
                self.region(nested);
                self.flow(initial, carried);
            }
        }
    }

    fn operand_bits(&self, inst: Inst, position: usize) -> u32 {
        use Binary::*;
        let data = &self.function[inst];
        let integer = data.results.first().filter(|&&result| self.function.scalar(result).is_int());
        let used = integer.map_or(64, |&result| self.bits[result]);
        let constant = data.args.get(1).and_then(|&arg| self.function.as_int(arg));
        match (data.op, position, constant) {
            (op, 1, _) if op.is_access() && (self.is_small)(data.args[0]) => 32,
            (Op::Binary(And), 0, Some(mask @ 0..)) => used.min(128 - mask.leading_zeros()),
            (Op::Binary(Shr), 0, Some(amount @ 0..64)) => used + amount as u32,
            (
                Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Unary(Unary::Neg | Unary::Not) | Op::Cast,
                ..,
            )
            | (Op::Binary(Shl), 0, _)
            | (Op::Select, 1.., _) => used,
            _ => 64,
        }
    }
}
