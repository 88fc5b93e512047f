//! LLVM's types and operands, as they are printed.

use std::fmt;

use treadle_ir::{Constant, Scalar, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Ty {
    element: Element,
    pub(super) lanes: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Element {
    Int(u32),
    Float(u32),
    Ptr,
}

impl Ty {
    pub(super) const I1: Self = Self { element: Element::Int(1), lanes: 1 };
    pub(super) const I32: Self = Self { element: Element::Int(32), lanes: 1 };
    pub(super) const I64: Self = Self { element: Element::Int(64), lanes: 1 };
    pub(super) const PTR: Self = Self { element: Element::Ptr, lanes: 1 };

    /// Each lane of a mask has `mask_bits` equal bits.
    pub(super) fn of(ty: Type, mask_bits: u32) -> Self {
        let element = match ty.scalar {
            Scalar::Bool if ty.is_vector() => Element::Int(mask_bits),
            Scalar::Ptr => Element::Ptr,
            scalar if scalar.is_float() => Element::Float(scalar.bits()),
            scalar => Element::Int(scalar.bits()),
        };
        Self { element, lanes: ty.lanes }
    }

    /// The bits of one lane.
    pub(super) fn bits(self) -> u32 {
        match self.element {
            Element::Int(bits) | Element::Float(bits) => bits,
            Element::Ptr => 64,
        }
    }

    pub(super) fn with_int(self, bits: u32) -> Self {
        Self { element: Element::Int(bits), ..self }
    }

    pub(super) fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            _ if self.lanes > 1 => write!(f, "<{} x {}>", self.lanes, self.with_lanes(1)),
            Element::Int(bits) => write!(f, "i{bits}"),
            Element::Float(32) => f.write_str("float"),
            Element::Float(_) => f.write_str("double"),
            Element::Ptr => f.write_str("ptr"),
        }
    }
}

/// Prints as a type and a value.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub(super) ty: Ty,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    Name(u32),
    /// The same in every lane.
    Bits(i64),
    Poison,
}

impl Operand {
    pub(super) fn named(ty: Ty, name: u32) -> Self {
        Self { ty, source: Source::Name(name) }
    }

    pub(super) fn bits(ty: Ty, bits: i64) -> Self {
        Self { ty, source: Source::Bits(bits) }
    }

    pub(super) fn poison(ty: Ty) -> Self {
        Self { ty, source: Source::Poison }
    }

    pub(super) fn constant(ty: Ty, constant: Constant) -> Self {
        let bits = constant.bits() as i64;
        Self::bits(ty, if constant.scalar() == Scalar::Bool { -bits } else { bits })
    }

    /// Prints as the value alone.
    pub(super) fn bare(self) -> impl fmt::Display {
        fmt::from_fn(move |f| match (self.source, self.ty.element) {
            (Source::Name(name), _) => write!(f, "%t{name}"),
            (Source::Poison, _) => f.write_str("poison"),
            (Source::Bits(0), _) => f.write_str("zeroinitializer"),
            (Source::Bits(bits), _) if self.ty.lanes > 1 => {
                write!(f, "splat ({})", Self::bits(self.ty.with_lanes(1), bits))
            }
            (Source::Bits(bits), Element::Float(size)) => {
                write!(f, "bitcast ({} to {})", Self::bits(self.ty.with_int(size), bits), self.ty)
            }
            (Source::Bits(bits), _) => {
                write!(f, "{}", bits << (64 - self.ty.bits()) >> (64 - self.ty.bits()))
            }
        })
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.bare())
    }
}
