//! Constants and arithmetic. Integers that may wrap are computed without a sign, where C defines that.

use treadle_ir::{Binary, Compare, Constant, Inst, Op, Scalar, Unary, Value};
use treadle_opt::ranges::Interval;

use super::dialect::{CLANG_MATHS, fill};
use super::{Printer, type_name};

impl Printer<'_> {
    pub(super) fn operands(&mut self, values: &[Value]) -> Vec<String> {
        let function = self.function;
        let operand = |&value: &Value| match function.as_constant(value) {
            Some(constant) => self.constant(constant),
            None => value.to_string(),
        };
        values.iter().map(operand).collect()
    }

    /// Text with exactly the constant's type, unless C promotes that to `int`.
    fn constant(&mut self, constant: Constant) -> String {
        let (scalar, bits) = (constant.scalar(), constant.bits());
        let ty = self.ty(scalar);
        let text = match (scalar, constant.as_int(), constant.as_float()) {
            (Scalar::F32, _, Some(number)) if number.is_finite() => format!("{:?}f", number as f32),
            (_, _, Some(number)) if number.is_finite() => format!("{number:?}"),
            (_, None, _) => {
                let bits = self.constant(Constant::from_bits(scalar.unsigned(), bits));
                fill(by_size(self.table.from_bits, scalar), &[&bits])
            }
            (Scalar::U32, ..) => format!("{bits}u"),
            (_, Some(number), _) if i32::try_from(number.abs()).is_err() => format!("({ty}){bits:#x}UL"),
            (_, Some(number), _) if scalar.bits() == 64 => format!("({ty}){number}"),
            (_, Some(number), _) => number.to_string(),
        };
        if text.starts_with('-') { format!("({text})") } else { text }
    }

    pub(super) fn operand_range(&self, inst: Inst, position: usize) -> Interval {
        self.ranges
            .operand(inst, position)
            .filter(|range| !range.is_empty())
            .unwrap_or(Interval::of(Scalar::I64))
    }

    /// An expression that is converted to the type of the result.
    pub(super) fn arithmetic(&self, inst: Inst, args: &[String]) -> String {
        let data = &self.function[inst];
        let (from, to) = (self.function.scalar(data.args[0]), self.function.scalar(data.results[0]));
        match (data.op, args) {
            (Op::Unary(op), [x]) => self.unary(op, x, to),
            (Op::Binary(Binary::Add), _) if let Some(id) = self.global_id(data.results[0]) => id,
            (Op::Binary(op), [x, y]) => self.binary(inst, op, x, y, to),
            (Op::Compare(op), [x, y]) => format!("{x} {} {y}", comparison(op)),
            (Op::Fma, _) => self.maths("fma", &args.join(", "), to),
            (Op::Select, [condition, x, y]) => format!("{condition} ? {x} : {y}"),
            (Op::Cast, [x]) => self.cast(x, from, to),
            (Op::Bitcast, [x]) if from == Scalar::Ptr => format!("(u64){x}"),
            (Op::Bitcast, [x]) if from.is_float() => fill(by_size(self.table.to_bits, from), &[x]),
            (Op::Bitcast, [x]) => fill(by_size(self.table.from_bits, to), &[x]),
            (op, _) => unreachable!("{op:?} is not arithmetic"),
        }
    }

    fn maths(&self, name: &str, args: &str, scalar: Scalar) -> String {
        // A CPU's OpenCL would call its library for what is one instruction.
        let target = self.version.target;
        let template = if target.is_cpu && target.has_fma { CLANG_MATHS } else { self.table.maths };
        format!("{}({args})", fill(template, &[name, if scalar == Scalar::F32 { "f" } else { "" }]))
    }

    fn cast(&self, x: &str, from: Scalar, to: Scalar) -> String {
        match self.table.saturating_cast {
            _ if to == Scalar::Bool => format!("{x} != 0"),
            Some(template) if from.is_float() && to.is_int() => {
                let integer = if to == Scalar::U64 { "ull" } else { by_size(["int", "ll"], to) };
                format!("{}({x})", fill(template, &[by_size(["float", "double"], from), integer]))
            }
            _ => format!("({}){x}", type_name(to)),
        }
    }

    fn unary(&self, op: Unary, x: &str, scalar: Scalar) -> String {
        let negated = format!("({})(0 - ({}){x})", type_name(scalar), wrapping(scalar));
        let name = match op {
            Unary::Neg if scalar.is_float() => return format!("-{x}"),
            Unary::Neg => return negated,
            Unary::Abs if scalar.is_int() => {
                return format!("{x} > 0 ? {x} : {}", if scalar.is_signed() { &negated } else { x });
            }
            Unary::Not => return format!("{}{x}", if scalar == Scalar::Bool { '!' } else { '~' }),
            Unary::CountOnes => return fill(by_size(self.table.count_ones, scalar), &[x]),
            Unary::LeadingZeros => return fill(by_size(self.table.leading_zeros, scalar), &[x]),
            Unary::TrailingZeros => unreachable!("it is lowered"),
            Unary::Abs => "fabs",
            Unary::Sqrt => "sqrt",
            Unary::Floor => "floor",
            Unary::Ceil => "ceil",
            Unary::Trunc => "trunc",
            Unary::RoundEven => "rint",
        };
        self.maths(name, x, scalar)
    }

    fn binary(&self, inst: Inst, op: Binary, x: &str, y: &str, scalar: Scalar) -> String {
        let amount = || match self.function.as_int(self.function[inst].args[1]) {
            Some(amount) => amount.rem_euclid(scalar.bits().into()).to_string(),
            None => format!("({y} & {})", scalar.bits() - 1),
        };
        let symbol = match op {
            Binary::Add => "+",
            Binary::Sub => "-",
            Binary::Mul => "*",
            Binary::Div | Binary::Quotient => "/",
            Binary::And => "&",
            Binary::Or => "|",
            Binary::Xor => "^",
            Binary::CopySign => return self.maths("copysign", &format!("{x}, {y}"), scalar),
            Binary::Min => return format!("{x} < {y} ? {x} : {y}"),
            Binary::Max => return format!("{x} > {y} ? {x} : {y}"),
            Binary::Shl => return format!("({}){x} << {}", wrapping(scalar), amount()),
            Binary::Shr => return format!("{x} >> {}", amount()),
            Binary::FloorDiv | Binary::Mod => unreachable!("it is lowered"),
        };
        if self.may_overflow(inst, op, scalar) {
            let unsigned = wrapping(scalar);
            return format!("({unsigned}){x} {symbol} ({unsigned}){y}");
        }
        format!("{x} {symbol} {y}")
    }

    /// If it cannot, signed arithmetic tells the compiler so, which helps it with loops and addresses.
    fn may_overflow(&self, inst: Inst, op: Binary, scalar: Scalar) -> bool {
        let exact = match op {
            _ if scalar.is_float() || matches!(scalar, Scalar::U32 | Scalar::U64) => return false,
            Binary::Add => i128::saturating_add,
            Binary::Sub => i128::saturating_sub,
            Binary::Mul => i128::saturating_mul,
            _ => return false,
        };
        let [x, y] = [0, 1].map(|position| self.operand_range(inst, position));
        let corners = [(x.low, y.low), (x.low, y.high), (x.high, y.low), (x.high, y.high)];
        corners
            .into_iter()
            .any(|(x, y)| !Interval::point(exact(x, y)).fits(Scalar::int(scalar.bits().max(32), true)))
    }
}

fn by_size(choices: [&'static str; 2], scalar: Scalar) -> &'static str {
    choices[usize::from(scalar.bits() == 64)]
}

/// The type in which arithmetic on `scalar` wraps.
fn wrapping(scalar: Scalar) -> &'static str {
    by_size(["u32", "u64"], scalar)
}

fn comparison(op: Compare) -> &'static str {
    match op {
        Compare::Eq => "==",
        Compare::Ne => "!=",
        Compare::Lt => "<",
        Compare::Le => "<=",
        Compare::Gt => ">",
        Compare::Ge => ">=",
    }
}
