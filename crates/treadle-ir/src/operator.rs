//! The arithmetic that an operation or an atomic update does.

use crate::{Constant, Scalar};

/// What an atomic operation stores. Each has one operand `x` unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// No operand: it stores nothing.
    Load,
    Exchange,
    /// `(expected, x)`: `x` if the old value has the bits of `expected`.
    CompareExchange,
    Add,
    /// On floats, these two pass over a NaN on either side.
    Min,
    Max,
    // Integers.
    And,
    Or,
    Xor,
    /// Unsigned integers: `0 if old >= x else old + 1`.
    Increment,
    /// Unsigned integers: `x if old == 0 or old > x else old - 1`.
    Decrement,
}

impl Atomic {
    /// Whether updates may be combined in any order (for float sums, up to rounding).
    pub fn is_associative(self) -> bool {
        matches!(self, Self::Add | Self::Min | Self::Max | Self::And | Self::Or | Self::Xor)
    }

    /// The operand with which an associative update changes nothing.
    pub fn neutral(self, scalar: Scalar) -> Constant {
        match self {
            Self::Add if scalar.is_float() => Constant::float(scalar, -0.0),
            _ if scalar.is_float() => Constant::float(scalar, f64::NAN),
            Self::Min => Constant::int(scalar, scalar.limits().1),
            Self::Max => Constant::int(scalar, scalar.limits().0),
            Self::And => Constant::int(scalar, -1),
            _ => Constant::int(scalar, 0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Integers (which wrap) and floats.
    Neg,
    /// Integers (which wrap) and floats.
    Abs,
    /// Integers and booleans: flips every bit.
    Not,
    // Floats.
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    // Integers. Zero has as many leading and trailing zeros as it has bits.
    CountOnes,
    LeadingZeros,
    TrailingZeros,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    // Integers (which wrap) and floats.
    Add,
    Sub,
    Mul,
    // Floats.
    Div,
    CopySign,
    /// Integers: Python's `//`, wrapping. Unspecified for a zero divisor.
    FloorDiv,
    /// Integers: Python's `%`. Unspecified for a zero divisor.
    Mod,
    // Integers.
    Min,
    Max,
    /// Integers. The amount is taken modulo the number of bits.
    Shl,
    /// As `Shl`; it copies the sign of a signed type.
    Shr,
    // Integers and booleans.
    And,
    Or,
    Xor,
    /// Made by passes: the machine's division of unsigned integers. The divisor cannot be zero.
    Quotient,
}

impl Binary {
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::Min | Self::Max | Self::And | Self::Or | Self::Xor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Compare {
    /// The comparison that gives the same answer with its operands exchanged.
    pub fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
        }
    }

    /// The comparison that gives the opposite answer, on integers.
    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Le => Self::Gt,
            Self::Gt => Self::Le,
            Self::Ge => Self::Lt,
        }
    }

    pub fn holds<T: PartialOrd>(self, x: T, y: T) -> bool {
        match self {
            Self::Eq => x == y,
            Self::Ne => x != y,
            Self::Lt => x < y,
            Self::Le => x <= y,
            Self::Gt => x > y,
            Self::Ge => x >= y,
        }
    }
}
