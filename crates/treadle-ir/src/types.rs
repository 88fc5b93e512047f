//! The types of values, and constants of those types.

use std::fmt;

/// The type of one lane of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    /// Never loaded or stored: in memory a boolean is a `U8`.
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    /// The start of a buffer.
    Ptr,
}

impl Scalar {
    /// The integer type of this many bits (8, 16, 32 or 64).
    pub fn int(bits: u32, signed: bool) -> Self {
        let choices = if signed {
            [Self::I8, Self::I16, Self::I32, Self::I64]
        } else {
            [Self::U8, Self::U16, Self::U32, Self::U64]
        };
        choices[(bits / 8).ilog2() as usize]
    }

    /// The unsigned integer type of the same size.
    pub fn unsigned(self) -> Self {
        Self::int(8 * self.bytes(), false)
    }

    /// The type that holds it in memory.
    pub fn in_memory(self) -> Self {
        if self == Self::Bool { Self::U8 } else { self }
    }

    pub fn bytes(self) -> u32 {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Ptr => 8,
        }
    }

    pub fn bits(self) -> u32 {
        if self == Self::Bool { 1 } else { self.bytes() * 8 }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    pub fn is_int(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The least and the greatest value of an integer or boolean type.
    pub fn limits(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    pub fn lanes(self, lanes: u32) -> Type {
        Type { scalar: self, lanes }
    }
}

/// NumPy's name for the type.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Ptr => f.write_str("pointer"),
            _ if self.is_float() => write!(f, "float{}", self.bits()),
            _ if self.is_signed() => write!(f, "int{}", self.bits()),
            _ => write!(f, "uint{}", self.bits()),
        }
    }
}

/// The type of a value. Only widened code has more than one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u32,
}

impl Type {
    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        scalar.lanes(1)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() { write!(f, "{}x{}", self.scalar, self.lanes) } else { self.scalar.fmt(f) }
    }
}

/// A number of a scalar type. Two constants are equal if their bits are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    scalar: Scalar,
    bits: u64,
}

impl Constant {
    /// The constant held in the low bits of `word`.
    pub fn from_bits(scalar: Scalar, word: u64) -> Self {
        Self { scalar, bits: word & (u64::MAX >> (64 - scalar.bits())) }
    }

    pub fn bool(value: bool) -> Self {
        Self::from_bits(Scalar::Bool, value.into())
    }

    /// `value` converted to `scalar`: integers wrap, floats round to nearest, non-zero is true.
    pub fn int(scalar: Scalar, value: i128) -> Self {
        match scalar {
            Scalar::Bool => Self::bool(value != 0),
            Scalar::F32 => Self::from_bits(scalar, (value as f32).to_bits().into()),
            Scalar::F64 => Self::from_bits(scalar, (value as f64).to_bits()),
            _ => Self::from_bits(scalar, value as u64),
        }
    }

    /// `value` converted to `scalar`, towards zero if that is an integer type.
    pub fn float(scalar: Scalar, value: f64) -> Self {
        match scalar {
            Scalar::Bool => Self::bool(value != 0.0),
            Scalar::F32 => Self::from_bits(scalar, (value as f32).to_bits().into()),
            Scalar::F64 => Self::from_bits(scalar, value.to_bits()),
            _ => Self::int(scalar, value as i128),
        }
    }

    pub fn scalar(self) -> Scalar {
        self.scalar
    }

    /// The constant's bits, with zeros above them: the word that passes it to a launch.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The value of an integer or a boolean.
    pub fn as_int(self) -> Option<i128> {
        let unused = 64 - self.scalar.bits();
        match self.scalar {
            scalar if scalar.is_float() => None,
            scalar if scalar.is_signed() => Some((((self.bits << unused) as i64) >> unused).into()),
            _ => Some(self.bits.into()),
        }
    }

    /// The value of a float.
    pub fn as_float(self) -> Option<f64> {
        match self.scalar {
            Scalar::F32 => Some(f32::from_bits(self.bits as u32).into()),
            Scalar::F64 => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_int() {
            Some(value) => write!(f, "{value}:{}", self.scalar),
            None => write!(f, "{:?}:{}", self.as_float().unwrap_or_default(), self.scalar),
        }
    }
}
