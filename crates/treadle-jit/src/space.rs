//! The work-items of a launch, and how they are grouped.

use crate::{Error, Range, Token};

/// CUDA's limits, which hold on every device so that a program that runs on one runs on all.
pub mod cuda_limits {
    pub const THREADS_PER_BLOCK: i64 = 1024;
    /// Along x, y and z.
    pub const BLOCK: [i64; 3] = [1024, 1024, 64];
    pub const GRID: [i64; 3] = [i32::MAX as i64, 65535, 65535];
    pub const STATIC_SHARED_BYTES: u64 = 48 << 10;
    /// Static and dynamic together: what a block can have at compute capability 9.0.
    pub const SHARED_BYTES: u64 = 227 << 10;
}

/// A `Range`, an `NdRange` or a CUDA grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Space {
    /// `None` stands for a large launch that fits its arrays, which can only be explained.
    global: Option<Range>,
    local: Option<Range>,
    /// The kernel's first argument. That of a CUDA grid has none.
    item: Option<Token>,
    dynamic_shared_bytes: u64,
}

impl From<Range> for Space {
    #[inline]
    fn from(range: Range) -> Self {
        Self {
            global: Some(range),
            local: None,
            item: Some(Token::Item(range.rank())),
            dynamic_shared_bytes: 0,
        }
    }
}

impl Space {
    /// `global` work-items in all, in groups of `local`.
    #[inline]
    pub fn nd_range(global: Range, local: Range) -> Result<Self, Error> {
        let (sizes, group) = (global.sizes(), local.sizes());
        let refusal =
            |reason: &str| format!("cannot split {sizes:?} work-items into groups of {group:?}: {reason}");
        if global.rank() != local.rank() {
            return Err(Error::RankMismatch(refusal("the two need the same number of dimensions")));
        }
        if group.contains(&0) {
            return Err(Error::GroupSize(refusal("each local size must be at least 1")));
        }
        if let Some((size, part)) = sizes.iter().zip(group).find(|&(size, part)| size % part != 0) {
            let reason = format!("the local size {part} does not divide the global size {size}");
            return Err(Error::GroupSize(refusal(&reason)));
        }
        Ok(Self { local: Some(local), item: Some(Token::NdItem(global.rank())), ..global.into() })
    }

    /// A CUDA grid. Its sizes come as x, y, z, and x becomes the last dimension.
    #[inline(always)]
    pub fn grid(blocks: [i64; 3], threads: [i64; 3], dynamic_shared_bytes: i64) -> Result<Self, Error> {
        check_axes("grid", blocks, cuda_limits::GRID)?;
        check_axes("block", threads, cuda_limits::BLOCK)?;
        let (count, limit) = (threads.iter().product::<i64>(), cuda_limits::THREADS_PER_BLOCK);
        if count > limit {
            return Err(Error::Value(format!("a block of {count} threads is over the limit of {limit}")));
        }
        let limit = cuda_limits::SHARED_BYTES;
        let Some(dynamic_shared_bytes) = u64::try_from(dynamic_shared_bytes).ok().filter(|&it| it <= limit)
        else {
            return Err(Error::Value(format!(
                "dynamic shared memory must be from 0 to {limit} bytes, not {dynamic_shared_bytes}"
            )));
        };
        let ([x, y, z], [across, down, deep]) = (threads, blocks);
        let Ok(global) = Range::new(&[deep * z, down * y, across * x]) else {
            return Err(Error::Value("a grid may have at most 2**63 - 1 threads".to_owned()));
        };
        let local = Range::new(&[z, y, x])?;
        Ok(Self { global: Some(global), local: Some(local), item: None, dynamic_shared_bytes })
    }

    /// Stands in for a launch that has not been given, with groups of a common size.
    pub(crate) fn typical(item: Option<Token>) -> Self {
        let group: &[i64] = match item {
            None => return Self::grid([1024, 1, 1], [256, 1, 1], 0).expect("this is within the limits"),
            Some(Token::NdItem(1)) => &[256],
            Some(Token::NdItem(2)) => &[16, 16],
            Some(Token::NdItem(_)) => &[4, 4, 16],
            Some(_) => &[],
        };
        Self { global: None, local: Range::new(group).ok(), item, dynamic_shared_bytes: 0 }
    }

    /// A launch of the same kind, for other arguments. Only the size of a grid does not follow from those.
    pub(crate) fn similar(self) -> Self {
        Self { global: self.global.filter(|_| self.is_grid()), ..self }
    }

    #[inline]
    pub(crate) fn item(&self) -> Option<Token> {
        self.item
    }

    #[inline]
    pub fn is_grid(&self) -> bool {
        self.item.is_none()
    }

    /// The number of work-items in each dimension.
    #[inline]
    pub fn sizes(&self) -> &[i64] {
        self.global.as_ref().map_or(&[], Range::sizes)
    }

    /// The number of work-items of a group in each dimension. Empty if there are no groups.
    #[inline]
    pub fn group(&self) -> &[i64] {
        self.local.as_ref().map_or(&[], Range::sizes)
    }

    #[inline]
    pub fn dynamic_shared_bytes(&self) -> u64 {
        self.dynamic_shared_bytes
    }

    /// What a message calls the work-item with these global ids, in a launch of this kind with this `group`.
    pub(crate) fn describe(&self, ids: &[i64], group: &[i64]) -> String {
        let split = |part: fn(i64, i64) -> i64| {
            let mut parts: Vec<_> = ids.iter().zip(group).map(|(&id, &size)| part(id, size)).collect();
            if self.is_grid() {
                parts.reverse();
            }
            tuple(&parts)
        };
        let (group, local) = (split(i64::div_euclid), split(i64::rem_euclid));
        match self.item {
            None => format!("threadIdx {local} of blockIdx {group}"),
            Some(Token::NdItem(_)) => format!("work-item {} (item {local} of group {group})", tuple(ids)),
            Some(_) => format!("work-item {}", tuple(ids)),
        }
    }
}

#[inline(always)]
fn check_axes(what: &str, sizes: [i64; 3], limits: [i64; 3]) -> Result<(), Error> {
    match (0..3).find(|&axis| !(1..=limits[axis]).contains(&sizes[axis])) {
        None => Ok(()),
        Some(axis) => Err(Error::Value(axis_refusal(what, axis, sizes[axis], limits[axis]))),
    }
}

#[cold]
fn axis_refusal(what: &str, axis: usize, size: i64, limit: i64) -> String {
    format!("the size of a {what} along {} must be from 1 to {limit}, not {size}", ["x", "y", "z"][axis])
}

pub(crate) fn tuple(ids: &[i64]) -> String {
    match ids {
        [id] => id.to_string(),
        _ => format!("({})", ids.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")),
    }
}
