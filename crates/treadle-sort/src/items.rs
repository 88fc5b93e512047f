//! Real numbers as unsigned keys in the same order.

use crate::{Outcome, Threads};

/// How a number's bits become a key. NaN is the greatest, whatever its sign.
#[derive(Clone, Copy)]
pub struct Encoding<B> {
    /// The sign bit, if the numbers have one.
    pub(crate) sign: B,
    /// All the other bits of a float, which fall as a negative one rises.
    pub(crate) magnitude: B,
    /// The bits of a float's fraction. There are that many negative NaNs, which wrap around to the top.
    pub(crate) fraction: B,
    /// All ones, for a descending order.
    pub(crate) mirror: B,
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
    fn from_key(key: u64) -> Self;
    fn encode(self, encoding: Encoding<Self>) -> Self;
    fn decode(self, encoding: Encoding<Self>) -> Self;
    /// One number for both zeros, and one for all NaNs.
    fn canonical(self, encoding: Encoding<Self>) -> Self;
    /// How many of the numbers equal each value. The type must be able to hold their count.
    fn count_each(numbers: &[Self], values: [Self; 4]) -> [Self; 4];
    /// Sorts with SIMD, where that is the best way for this width.
    fn quicksort(_: &[Self], _: &mut [Self], _: Encoding<Self>, _: Threads) -> Option<Outcome> {
        None
    }
}

/// Items with equal keys are ordered as they came.
pub trait Item: Copy + Default + Ord + Send + Sync {
    fn key(self) -> u64;
}

macro_rules! bits {
    ($($unsigned:ty, $signed:ty, $fraction:expr $(, $quicksort:path)?;)*) => {$(
        impl Item for $unsigned {
            #[inline(always)]
            fn key(self) -> u64 {
                self.into()
            }
        }

        impl Bits for $unsigned {
            #[inline]
            fn encoding(kind: Kind, is_descending: bool) -> Encoding<Self> {
                let only = |condition: bool, bits: Self| if condition { bits } else { 0 };
                Encoding {
                    sign: only(kind != Kind::Unsigned, !(Self::MAX >> 1)),
                    magnitude: only(kind == Kind::Float, Self::MAX >> 1),
                    fraction: only(kind == Kind::Float, (1 << $fraction) - 1),
                    mirror: only(is_descending, Self::MAX),
                }
            }

            fn from_key(key: u64) -> Self {
                key as Self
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
                // The top bit of a difference tells which is greater, with no branch. Integers have no size.
                let spread = |bits: Self| (bits as $signed >> (Self::BITS - 1)) as Self;
                let (size, is_float) = (self & magnitude, spread(magnitude << 1));
                let is_zero = spread(size.wrapping_sub(1)) & is_float;
                let is_nan = spread((magnitude ^ fraction).wrapping_sub(size)) & is_float;
                self & !(is_zero | is_nan) | magnitude & is_nan
            }

            #[inline(always)]
            fn count_each(numbers: &[Self], values: [Self; 4]) -> [Self; 4] {
                let mut counts = [0; 4];
                for &bits in numbers {
                    for at in 0..4 {
                        counts[at] += Self::from(bits == values[at]);
                    }
                }
                counts
            }

            $(#[cfg(target_arch = "x86_64")]
            fn quicksort(numbers: &[Self], target: &mut [Self], encoding: Encoding<Self>, threads: Threads) -> Option<Outcome> {
                $quicksort(numbers, target, encoding, threads)
            })?
        }
    )*};
}
bits! {
    u8, i8, 0;
    u16, i16, 10;
    u32, i32, 23, crate::quick::sort;
    u64, i64, 52;
}
