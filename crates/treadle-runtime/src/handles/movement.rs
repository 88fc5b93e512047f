//! A copy between two shapes, in as few and as long runs of bytes as it can have.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::Shape;

/// Vendors copy many short rows far more slowly than a kernel does.
const LONG_ROW_BYTES: u64 = 256;
const FEW_ROWS: u64 = 64;

#[derive(Clone, Debug)]
pub(super) struct Movement {
    /// Where the first run starts at each end, in bytes from that end's first element.
    pub(super) to: i64,
    pub(super) from: i64,
    pub(super) run_bytes: u64,
    /// From the outermost. Each goes forwards in the destination.
    pub(super) axes: SmallVec<[Axis; 4]>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub(super) extent: u64,
    pub(super) to: i64,
    pub(super) from: i64,
}

impl Movement {
    /// The two have the same extents and size of element, and are not empty.
    pub(super) fn new(to: &Shape, from: &Shape) -> Self {
        let mut movement = Self { to: 0, from: 0, run_bytes: to.item_bytes() as u64, axes: SmallVec::new() };
        let mut axes = SmallVec::<[Axis; 4]>::new();
        for ((&extent, &to), &from) in to.extents().iter().zip(to.strides()).zip(from.strides()) {
            let (last, mut to, mut from) = (extent as i64 - 1, to as i64, from as i64);
            // Where an element is written many times, only the last counts.
            if last > 0 && to <= 0 {
                (movement.to, movement.from) = (movement.to + last * to, movement.from + last * from);
                (to, from) = (-to, -from);
            }
            axes.extend((last > 0 && to > 0).then_some(Axis { extent: extent as u64, to, from }));
        }
        axes.sort_by_key(|axis| Reverse(axis.to));
        for axis in axes.into_iter().rev() {
            let run = movement.run_bytes as i64;
            match movement.axes.last_mut() {
                None if (axis.to, axis.from) == (run, run) => movement.run_bytes *= axis.extent,
                Some(inner) if inner.is_continued_by(axis) => inner.extent *= axis.extent,
                _ => movement.axes.push(axis),
            }
        }
        movement.axes.reverse();
        movement
    }

    pub(super) fn bytes(&self) -> u64 {
        self.axes.iter().map(|axis| axis.extent).product::<u64>() * self.run_bytes
    }

    /// Whether some element of the source is copied to several places.
    pub(super) fn repeats(&self) -> bool {
        self.axes.iter().any(|axis| axis.from == 0)
    }

    /// The one axis of a [`crate::Transfer`], if a vendor's copy does this well.
    pub(super) fn rows(&self) -> Option<Axis> {
        let run = self.run_bytes as i64;
        match self.axes[..] {
            [] => Some(Axis { extent: 1, to: run, from: run }),
            [rows] if rows.to.min(rows.from) >= run => {
                (self.run_bytes >= LONG_ROW_BYTES || rows.extent <= FEW_ROWS).then_some(rows)
            }
            _ => None,
        }
    }

    /// # Safety
    /// The addresses must be those of the first elements of the two shapes, which must not overlap.
    #[expect(unsafe_code, reason = "the addresses are raw")]
    pub(super) unsafe fn run_on_host(&self, to: usize, from: usize) {
        let at =
            |address, offset| std::ptr::with_exposed_provenance_mut::<u8>(address).wrapping_offset(offset);
        let (to, from) = (at(to, self.to as isize), at(from, self.from as isize));
        let (inner, outer) = self.axes.split_last().unwrap_or((&Axis::POINT, &[]));
        let copy_row = |to: *mut u8, from: *mut u8, bytes: usize| {
            for index in 0..inner.extent as isize {
                // SAFETY: passed on to our caller.
                unsafe {
                    let from = from.offset(index * inner.from as isize);
                    to.offset(index * inner.to as isize).copy_from_nonoverlapping(from, bytes);
                }
            }
        };
        for_each_point(outer, 0, 0, &mut |to_offset, from_offset| {
            let (to, from) =
                (to.wrapping_offset(to_offset as isize), from.wrapping_offset(from_offset as isize));
            // A constant length makes each copy one instruction.
            match self.run_bytes {
                1 => copy_row(to, from, 1),
                2 => copy_row(to, from, 2),
                4 => copy_row(to, from, 4),
                8 => copy_row(to, from, 8),
                16 => copy_row(to, from, 16),
                bytes => copy_row(to, from, bytes as usize),
            }
        });
    }
}

impl Axis {
    pub(super) const POINT: Self = Self { extent: 1, to: 0, from: 0 };

    fn is_continued_by(self, outer: Self) -> bool {
        let across = |stride: i64| stride.checked_mul(self.extent as i64);
        (across(self.to), across(self.from)) == (Some(outer.to), Some(outer.from))
    }
}

/// Visits the offsets at both ends of each point of `axes`.
pub(super) fn for_each_point(axes: &[Axis], to: i64, from: i64, visit: &mut impl FnMut(i64, i64)) {
    let Some((axis, inner)) = axes.split_first() else { return visit(to, from) };
    for index in 0..axis.extent as i64 {
        for_each_point(inner, to + index * axis.to, from + index * axis.from, visit);
    }
}
