//! Arithmetic, on scalars and on vectors alike. No result is ever poison: idle lanes compute too.

use treadle_ir::{Binary, Compare, Scalar, Type, Unary};

use super::operand::{Operand, Ty};
use super::{Emitter, value};
use crate::{Error, Isa};

impl Emitter<'_> {
    /// Calls an intrinsic whose result has its first operand's type.
    pub(super) fn intrinsic(&mut self, name: &str, args: &[Operand], flags: &str) -> Operand {
        let (ty, args) = (args[0].ty, args.iter().map(Operand::to_string).collect::<Vec<_>>().join(", "));
        value!(self, ty, "call {ty} @llvm.{name}({args}{flags})")
    }

    pub(super) fn instruction(&mut self, name: &str, x: Operand, y: Operand) -> Operand {
        value!(self, x.ty, "{name} {x}, {}", y.bare())
    }

    pub(super) fn convert(&mut self, name: &str, x: Operand, to: Ty) -> Operand {
        if x.ty == to { x } else { value!(self, to, "{name} {x} to {to}") }
    }

    pub(super) fn bitcast(&mut self, x: Operand, to: Ty) -> Operand {
        let name = match (x.ty.with_lanes(1), to.with_lanes(1)) {
            (Ty::PTR, _) => "ptrtoint",
            (_, Ty::PTR) => "inttoptr",
            _ => "bitcast",
        };
        self.convert(name, x, to)
    }

    /// Gives an integer another number of bits.
    pub(super) fn resize(&mut self, x: Operand, bits: u32, is_signed: bool) -> Operand {
        let extension = if is_signed { "sext" } else { "zext" };
        self.convert(if bits < x.ty.bits() { "trunc" } else { extension }, x, x.ty.with_int(bits))
    }

    pub(super) fn unary(&mut self, op: Unary, scalar: Scalar, x: Operand) -> Operand {
        let (name, flags) = match op {
            Unary::Neg if scalar.is_float() => return value!(self, x.ty, "fneg {x}"),
            Unary::Neg => return self.instruction("sub", Operand::bits(x.ty, 0), x),
            Unary::Not => return self.instruction("xor", x, Operand::bits(x.ty, -1)),
            Unary::Abs if scalar.is_unsigned() => return x,
            Unary::Abs if scalar.is_float() => ("fabs", ""),
            Unary::Abs => ("abs", ", i1 false"),
            Unary::Sqrt => ("sqrt", ""),
            Unary::Floor => ("floor", ""),
            Unary::Ceil => ("ceil", ""),
            Unary::Trunc => ("trunc", ""),
            Unary::RoundEven => ("rint", ""),
            Unary::CountOnes => ("ctpop", ""),
            Unary::LeadingZeros => ("ctlz", ", i1 false"),
            Unary::TrailingZeros => ("cttz", ", i1 false"),
        };
        self.intrinsic(name, &[x], flags)
    }

    pub(super) fn binary(
        &mut self,
        op: Binary,
        scalar: Scalar,
        x: Operand,
        mut y: Operand,
    ) -> Result<Operand, Error> {
        let by_kind = |float, int| if scalar.is_float() { float } else { int };
        let by_sign = |signed, unsigned| if scalar.is_signed() { signed } else { unsigned };
        if let Binary::Shl | Binary::Shr = op {
            y = self.instruction("and", y, Operand::bits(y.ty, (scalar.bits() - 1).into()));
        }
        let name = match op {
            Binary::Add => by_kind("fadd", "add"),
            Binary::Sub => by_kind("fsub", "sub"),
            Binary::Mul => by_kind("fmul", "mul"),
            Binary::Div => "fdiv",
            Binary::Quotient => "udiv",
            Binary::Shl => "shl",
            Binary::Shr => by_sign("ashr", "lshr"),
            Binary::And => "and",
            Binary::Or => "or",
            Binary::Xor => "xor",
            Binary::CopySign => return Ok(self.intrinsic("copysign", &[x, y], "")),
            Binary::Min => return Ok(self.intrinsic(by_sign("smin", "umin"), &[x, y], "")),
            Binary::Max => return Ok(self.intrinsic(by_sign("smax", "umax"), &[x, y], "")),
            Binary::FloorDiv | Binary::Mod => return Err(Error(format!("{op:?} was not lowered"))),
        };
        Ok(self.instruction(name, x, y))
    }

    pub(super) fn compare(&mut self, op: Compare, scalar: Scalar, x: Operand, y: Operand) -> Operand {
        let truth = self.truth(op, scalar, x, y);
        if x.ty.lanes > 1 { self.resize(truth, self.mask_bits(), true) } else { truth }
    }

    /// A comparison, with one bit in each lane.
    pub(super) fn truth(&mut self, op: Compare, scalar: Scalar, x: Operand, y: Operand) -> Operand {
        let (float, signed, unsigned) = match op {
            Compare::Eq => ("fcmp oeq", "icmp eq", "icmp eq"),
            Compare::Ne => ("fcmp une", "icmp ne", "icmp ne"),
            Compare::Lt => ("fcmp olt", "icmp slt", "icmp ult"),
            Compare::Le => ("fcmp ole", "icmp sle", "icmp ule"),
            Compare::Gt => ("fcmp ogt", "icmp sgt", "icmp ugt"),
            Compare::Ge => ("fcmp oge", "icmp sge", "icmp uge"),
        };
        let int = if scalar.is_signed() { signed } else { unsigned };
        let name = if scalar.is_float() { float } else { int };
        value!(self, x.ty.with_int(1), "{name} {x}, {}", y.bare())
    }

    pub(super) fn select(&mut self, condition: Operand, x: Operand, y: Operand) -> Operand {
        // NEON selects bit by bit, so a mask of the data's width needs no comparison.
        if self.unit.isa == Isa::Neon && condition.ty.lanes > 1 && condition.ty.bits() == x.ty.bits() {
            let [chosen, other] = [x, y].map(|side| self.bitcast(side, condition.ty));
            let difference = self.instruction("xor", chosen, other);
            let change = self.instruction("and", difference, condition);
            let bits = self.instruction("xor", other, change);
            return self.bitcast(bits, x.ty);
        }
        let condition = self.predicate(condition);
        value!(self, x.ty, "select {condition}, {x}, {y}")
    }

    pub(super) fn cast(&mut self, x: Operand, from: Scalar, to: Type) -> Operand {
        let (ty, to) = (self.ty(to), to.scalar);
        match (from.is_float(), to.is_float()) {
            _ if to == Scalar::Bool => self.compare(Compare::Ne, from, x, Operand::bits(x.ty, 0)),
            (false, is_float) if from == Scalar::Bool => {
                let bit = self.predicate(x);
                let integer = self.resize(bit, if is_float { 32 } else { to.bits() }, false);
                self.convert("sitofp", integer, ty)
            }
            (false, false) => self.resize(x, to.bits(), from.is_signed()),
            (false, true) => self.convert(if from.is_signed() { "sitofp" } else { "uitofp" }, x, ty),
            (true, true) => self.convert(if to == Scalar::F64 { "fpext" } else { "fptrunc" }, x, ty),
            (true, false) => self.truncate(x, from, to),
        }
    }

    /// A float to an integer. As in NumPy, one that is only a little out of range wraps.
    fn truncate(&mut self, x: Operand, from: Scalar, to: Scalar) -> Operand {
        let through = x.ty.with_int(if to.limits().1 <= i32::MAX.into() { 32 } else { 64 });
        let mut integer = self.convert("fptosi", x, through);
        if to == Scalar::U64 {
            let is_negative = self.compare(Compare::Lt, from, x, Operand::bits(x.ty, 0));
            let natural = self.convert("fptoui", x, through);
            integer = self.select(is_negative, integer, natural);
        }
        let integer = value!(self, through, "freeze {integer}");
        self.resize(integer, to.bits(), true)
    }
}
