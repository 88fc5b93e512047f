//! How a launch's work-items are laid out in the device's groups and grids.

use smallvec::SmallVec;
use treadle_simd::Group;

use crate::fitting::tile::Tile;

/// The work-items in a group of a launch that has none of its own: on a GPU, on a CPU, and if those would
/// leave compute units idle.
const GPU_ITEMS: i64 = 256;
const CPU_ITEMS: i64 = 1024;
const FEW_ITEMS: i64 = 64;
const GROUPS_PER_UNIT: i64 = 4;
/// On a GPU, a group is this wide before it gets more rows.
const GPU_ROW: i64 = 32;

/// What a kernel is bound to before its versions are made.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Shape {
    pub(super) group: Group,
    /// The dimension that each of the device's axes counts, with the fastest first.
    pub(super) axes: [usize; 3],
    /// Whether the group is ours, and so need not divide the launch.
    pub(super) is_chosen: bool,
    /// The number and the value of each word of the local arguments.
    pub(super) local_words: SmallVec<[(u32, u64); 10]>,
}

/// What a chosen group must fit.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) items: i64,
    pub(super) largest_group: [u64; 3],
    pub(super) compute_units: i64,
    pub(super) is_cpu: bool,
}

/// The dimensions in the order of the device's axes. Those that the launch lacks come last.
pub(super) fn axes(rank: usize, fastest: usize) -> [usize; 3] {
    let mut axes = [0, 1, 2];
    axes.sort_by_key(|&dimension| (dimension != fastest, dimension >= rank, 2 - dimension));
    axes
}

/// Its sizes are powers of two, so that launches of different sizes mostly share it.
pub(super) fn choose_group(sizes: &[i64], axes: [usize; 3], room: Room) -> Group {
    let whole = Tile::whole(sizes);
    let usual = if room.is_cpu { CPU_ITEMS } else { GPU_ITEMS };
    let fills_device = whole.items() >= usual * GROUPS_PER_UNIT * room.compute_units;
    let mut left = if fills_device { usual } else { FEW_ITEMS }.min(room.items);
    let mut group = [1; 3];
    let first_row = if room.is_cpu { usual } else { GPU_ROW };
    for (axis, most) in [(0, first_row), (1, usual), (2, usual), (0, usual)] {
        let (dimension, most) = (axes[axis], most.min(room.largest_group[axis].min(1 << 30) as i64));
        let extent = if sizes.len() == 1 && axis == 0 { usual } else { whole.end[dimension] };
        while left > 1 && group[dimension] < extent && 2 * group[dimension] <= most {
            (group[dimension], left) = (2 * group[dimension], left / 2);
        }
    }
    Group { sizes: group }
}

impl Shape {
    /// The number of groups in each dimension.
    pub(super) fn groups(&self, sizes: &[i64]) -> Tile {
        let mut groups = Tile::whole(sizes);
        for (end, size) in groups.end.iter_mut().zip(self.group.sizes) {
            *end = (*end as u64).div_ceil(size as u64) as i64;
        }
        groups
    }

    /// Numbers for each dimension, in the order of the axes.
    pub(super) fn on_axes(&self, numbers: [i64; 3]) -> [u64; 3] {
        self.axes.map(|dimension| numbers[dimension] as u64)
    }

    /// Whether one grid of the device's holds all the groups.
    pub(super) fn fits(&self, groups: Tile, largest_grid: [u64; 3]) -> bool {
        self.on_axes(groups.end).into_iter().zip(largest_grid).all(|(count, most)| count <= most)
    }

    /// Cuts the groups into grids that the device can launch.
    pub(super) fn grids(&self, groups: Tile, largest_grid: [u64; 3]) -> impl Iterator<Item = Tile> {
        let mut steps = [1; 3];
        for (dimension, most) in self.axes.into_iter().zip(largest_grid) {
            steps[dimension] = most.min(groups.end[dimension] as u64) as i64;
        }
        let starts = move |dimension: usize| (0..groups.end[dimension]).step_by(steps[dimension] as usize);
        let corners =
            starts(0).flat_map(move |i| starts(1).flat_map(move |j| starts(2).map(move |k| [i, j, k])));
        corners.map(move |start| Tile {
            start,
            end: std::array::from_fn(|it| start[it].saturating_add(steps[it]).min(groups.end[it])),
        })
    }
}
