//! Real numbers as unsigned keys in the same order, and the items that carry those through a sort.

use crate::Pair;

/// How a number's bits become a key. NaN is the greatest, whatever its sign.
#[derive(Clone, Copy)]
pub struct Encoding<B> {
    /// The sign bit, if the numbers have one.
    sign: B,
    /// All the other bits of a float, which fall as a negative one rises.
    magnitude: B,
    /// The bits of a float's fraction. There are that many negative NaNs, which wrap around to the top.
    fraction: B,
    /// All ones, for a descending order.
    mirror: B,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// An unsigned integer as wide as the numbers.
pub trait Bits: Item {
    fn encoding(kind: Kind, is_descending: bool) -> Encoding<Self>;
    fn encode(self, encoding: Encoding<Self>) -> Self;
    fn decode(self, encoding: Encoding<Self>) -> Self;
    /// One number for both zeros, and one for all NaNs.
    fn canonical(self, encoding: Encoding<Self>) -> Self;
}

/// Items with equal keys are ordered as they came.
pub trait Item: Copy + Default + Ord + Send + Sync {
    fn key(self) -> u64;
}

macro_rules! bits {
    ($($unsigned:ty, $signed:ty, $fraction:expr;)*) => {$(
        impl Item for $unsigned {
            #[inline(always)]
            fn key(self) -> u64 {
                self.into()
            }
        }

        impl Bits for $unsigned {
            fn encoding(kind: Kind, is_descending: bool) -> Encoding<Self> {
                let only = |condition: bool, bits: Self| if condition { bits } else { 0 };
                Encoding {
                    sign: only(kind != Kind::Unsigned, !(Self::MAX >> 1)),
                    magnitude: only(kind == Kind::Float, Self::MAX >> 1),
                    fraction: only(kind == Kind::Float, (1 << $fraction) - 1),
                    mirror: only(is_descending, Self::MAX),
                }
            }

            #[inline(always)]
            fn encode(self, Encoding { sign, magnitude, fraction, mirror }: Encoding<Self>) -> Self {
                let negative = (self as $signed >> (Self::BITS - 1)) as Self;
                (self ^ negative & magnitude ^ sign).wrapping_sub(fraction) ^ mirror
            }

            #[inline(always)]
            fn decode(self, Encoding { sign, magnitude, fraction, mirror }: Encoding<Self>) -> Self {
                let bits = (self ^ mirror).wrapping_add(fraction) ^ sign;
                bits ^ (bits as $signed >> (Self::BITS - 1)) as Self & magnitude
            }

            #[inline(always)]
            fn canonical(self, Encoding { magnitude, fraction, .. }: Encoding<Self>) -> Self {
                match self & magnitude {
                    _ if magnitude == 0 => self,
                    0 => 0,
                    size if size > magnitude ^ fraction => magnitude,
                    _ => self,
                }
            }
        }
    )*};
}
bits! {
    u8, i8, 0;
    u16, i16, 10;
    u32, i32, 23;
    u64, i64, 52;
}

/// A key of 32 bits, above a position of 32.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Packed(u64);

/// An item that keeps its position, and in the end has that in its first 64 bits.
pub trait Placed: Item {
    fn new(key: u64, position: usize) -> Self;
    fn finish(self) -> Self;
}

impl Item for Packed {
    #[inline(always)]
    fn key(self) -> u64 {
        self.0 >> 32
    }
}

impl Placed for Packed {
    #[inline(always)]
    fn new(key: u64, position: usize) -> Self {
        Self(key << 32 | position as u64)
    }

    #[inline(always)]
    fn finish(self) -> Self {
        Self(self.0 & u64::from(u32::MAX))
    }
}

impl Item for Pair {
    #[inline(always)]
    fn key(self) -> u64 {
        self.key
    }
}

impl Placed for Pair {
    #[inline(always)]
    fn new(key: u64, position: usize) -> Self {
        Self { position: position as u64, key }
    }

    #[inline(always)]
    fn finish(self) -> Self {
        self
    }
}
