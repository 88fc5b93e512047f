//! Boxes of work-items, and a launch cut into them.

use treadle_simd::Gang;

/// The rows that a gang goes down, if it does, before it moves on.
pub(crate) const TILE_ROWS: i64 = 32;

/// Dimensions that a launch lacks have one work-item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tile {
    pub(crate) start: [i64; 3],
    pub(crate) end: [i64; 3],
}

impl Tile {
    pub(crate) fn whole(sizes: &[i64]) -> Self {
        Self {
            start: [0; 3],
            end: std::array::from_fn(|dimension| sizes.get(dimension).copied().unwrap_or(1)),
        }
    }

    pub(crate) fn extent(self, dimension: usize) -> i64 {
        (self.end[dimension] - self.start[dimension]).max(0)
    }

    pub(crate) fn items(self) -> i64 {
        (0..3).fold(1, |items: i64, dimension| items.saturating_mul(self.extent(dimension)))
    }

    /// The middle three quarters of each dimension.
    pub(crate) fn centre(mut self) -> Self {
        for dimension in 0..3 {
            let margin = self.extent(dimension) / 8;
            self.start[dimension] += margin;
            self.end[dimension] -= margin;
        }
        self
    }

    /// The part of `self` in `other`, shortened to whole gangs.
    pub(crate) fn gangs_within(self, other: Self, gang: Gang) -> Option<Self> {
        let mut tile = Self {
            start: std::array::from_fn(|dimension| self.start[dimension].max(other.start[dimension])),
            end: std::array::from_fn(|dimension| self.end[dimension].min(other.end[dimension])),
        };
        tile.end[gang.dimension] -= tile.extent(gang.dimension) & i64::from(gang.width - 1);
        (tile.items() > 0).then_some(tile)
    }

    /// `self` in pieces, one of which is `inner`: first those before it, and last those after it.
    pub(crate) fn split_at(mut self, inner: Self) -> impl Iterator<Item = Self> {
        let mut pieces = [inner; 7];
        for dimension in 0..3 {
            let (mut before, mut after) = (self, self);
            (before.end[dimension], after.start[dimension]) = (inner.start[dimension], inner.end[dimension]);
            (self.start[dimension], self.end[dimension]) = (inner.start[dimension], inner.end[dimension]);
            (pieces[dimension], pieces[6 - dimension]) = (before, after);
        }
        pieces.into_iter().filter(|piece| piece.items() > 0)
    }
}

/// A launch cut into *chunks*, which threads take one at a time. They are numbered in loop order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chunks {
    whole: Tile,
    /// From the innermost loop to the outermost.
    dimensions: [usize; 3],
    extents: [i64; 3],
    /// The first chunk of a dimension is longer by this, so that the others start where gangs do.
    leads: [i64; 3],
}

impl Chunks {
    /// Chunks of about `items` work-items, for gangs that start at `first_gang`.
    pub(crate) fn new(whole: Tile, gang: Gang, first_gang: i64, items: i64) -> Self {
        let mut dimensions = [0; 3];
        gang.loop_order(3).rev().zip(&mut dimensions).for_each(|(dimension, slot)| *slot = dimension);
        let (mut extents, mut leads, mut left) = ([1; 3], [0; 3], items);
        // A short dimension is likely to be the fields of one record: keep those together.
        let width = i64::from(gang.width);
        let (short, long): (Vec<_>, Vec<_>) = dimensions.iter().partition(|&&dimension| {
            dimension > gang.dimension && whole.extent(dimension) <= (items / width).min(16)
        });
        for &dimension in short.into_iter().chain(long) {
            let unit = if dimension == gang.dimension { width } else { 1 };
            let (size, share) = (
                whole.extent(dimension),
                if Some(dimension) == gang.rows { (left / width).min(TILE_ROWS) } else { left },
            );
            extents[dimension] = if share >= size { size } else { (share / unit).max(1) * unit };
            left /= extents[dimension];
        }
        leads[gang.dimension] = first_gang % width;
        Self { whole, dimensions, extents, leads }
    }

    fn count_along(&self, dimension: usize) -> i64 {
        (self.whole.extent(dimension) - self.leads[dimension] - 1).max(0) / self.extents[dimension] + 1
    }

    pub(crate) fn count(&self) -> u64 {
        (0..3).map(|dimension| self.count_along(dimension) as u64).product()
    }

    pub(crate) fn get(&self, number: u64) -> Tile {
        let (mut tile, mut rest) = (self.whole, number as i64);
        for dimension in self.dimensions {
            let count = self.count_along(dimension);
            let position = rest % count;
            let edge = |position| self.leads[dimension] + position * self.extents[dimension];
            if position > 0 {
                tile.start[dimension] = edge(position);
            }
            if position + 1 < count {
                tile.end[dimension] = edge(position + 1);
            }
            rest /= count;
        }
        tile
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn chunks_and_their_parts_cover_each_item_once(
            sizes in prop::array::uniform3(1i64..24),
            margins in prop::array::uniform3(0i64..4),
            (dimension, width) in (0usize..3, prop::sample::select(vec![1, 4, 16])),
            (items, has_rows) in (1i64..3000, any::<bool>()),
        ) {
            let (whole, gang) = (Tile::whole(&sizes), Gang { rows: has_rows.then_some((dimension + 1) % 3), ..Gang::new(width, dimension) });
            let interior = Tile { start: margins, end: std::array::from_fn(|d| sizes[d] - margins[d]) };
            let chunks = Chunks::new(whole, gang, margins[dimension], items);
            let mut visits = vec![0; whole.items() as usize];
            for chunk in (0..chunks.count()).map(|number| chunks.get(number)) {
                let inner = chunk.gangs_within(interior, gang);
                prop_assert!(inner.is_none_or(|inner| inner.extent(dimension) % i64::from(width) == 0));
                for part in inner.map_or(vec![chunk], |inner| chunk.split_at(inner).collect()) {
                    for i in part.start[0]..part.end[0] {
                        for j in part.start[1]..part.end[1] {
                            for k in part.start[2]..part.end[2] {
                                visits[((i * sizes[1] + j) * sizes[2] + k) as usize] += 1;
                            }
                        }
                    }
                }
            }
            prop_assert!(visits.iter().all(|&count| count == 1));
        }
    }
}
