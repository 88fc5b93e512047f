//! The index space of a launch.

use crate::Error;

/// One to three sizes, none negative, whose product fits an `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    sizes: [i64; Self::MAX_RANK as usize],
    rank: u8,
}

impl Range {
    pub const MAX_RANK: u8 = treadle_front::limits::LAUNCH_RANK;

    #[inline(always)]
    pub fn new(sizes: &[i64]) -> Result<Self, Error> {
        let refuse = |reason: &str| Err(Error::Value(format!("cannot make a Range of {sizes:?}: {reason}")));
        if !(1..=Self::MAX_RANK.into()).contains(&sizes.len()) {
            return refuse("it must have 1, 2 or 3 dimensions");
        }
        if sizes.iter().any(|&size| size < 0) {
            return refuse("a size is negative");
        }
        if !sizes.contains(&0)
            && sizes.iter().try_fold(1i64, |count, &size| count.checked_mul(size)).is_none()
        {
            return refuse("it would have more than 2**63 - 1 work-items");
        }
        let padded = std::array::from_fn(|dimension| sizes.get(dimension).copied().unwrap_or(1));
        Ok(Self { sizes: padded, rank: sizes.len() as u8 })
    }

    #[inline]
    pub fn rank(&self) -> u8 {
        self.rank
    }

    #[inline]
    pub fn sizes(&self) -> &[i64] {
        &self.sizes[..self.rank.into()]
    }

    /// The number of work-items.
    pub fn count(&self) -> i64 {
        // Only a product that has a zero in it can wrap on the way.
        self.sizes.into_iter().fold(1, i64::wrapping_mul)
    }
}
