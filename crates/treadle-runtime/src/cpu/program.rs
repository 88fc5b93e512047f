//! A kernel on the CPU: an executor for each shape of group that it is launched with.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use treadle_ir::{Argument, Kernel, LocalMemory, Op};
use treadle_opt::{Prepared, prepare};
use treadle_simd::{Group, GroupShape, bind_groups, has_strided_loop};

use super::execute::Executor;
use super::settings::Settings;
use super::tile::Tile;
use super::version::Origin;
use super::worker::lock;
use super::{LIMITS, within_limit};
use crate::{Caller, Error, Explanation, Launch, Program};

const KEPT_SHAPES: usize = 32;
/// Groups are merged up to this many work-items, for a grid-stride loop.
const LARGEST_MERGED_GROUP: i64 = 16384;

pub(super) struct CpuProgram {
    kernel: Prepared,
    settings: Settings,
    ungrouped: OnceLock<Executor>,
    grouped: Mutex<VecDeque<(GroupShape, Arc<Executor>)>>,
    has_strided_loop: OnceLock<bool>,
}

impl CpuProgram {
    pub(super) fn new(kernel: &Kernel, settings: Settings) -> Result<Self, Error> {
        let kernel = prepare(kernel, settings.isa.has_fma());
        let mut private_bytes = 0;
        kernel.entry.walk(kernel.entry.body, &mut |inst| {
            if let Op::Private { item_bytes, count } = kernel.entry[inst].op {
                private_bytes += u64::from(item_bytes) * u64::from(count);
            }
        });
        within_limit(private_bytes, LIMITS.private_bytes, "bytes of private memory for each work-item")?;
        let (ungrouped, grouped, has_strided_loop) = Default::default();
        Ok(Self { kernel, settings, ungrouped, grouped, has_strided_loop })
    }

    fn with_executor<T>(
        &self,
        launch: Launch<'_>,
        work: impl FnOnce(&Executor) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let executor = |(kernel, group)| Executor::new(Origin { kernel, group, settings: self.settings });
        if launch.group.is_empty() {
            return work(self.ungrouped.get_or_init(|| executor((self.kernel.clone(), None))));
        }
        let (shape, mut grouped) = (self.shape(launch), lock(&self.grouped));
        let known = grouped.iter().position(|(other, _)| *other == shape);
        if known.is_none() {
            self.check_limits(&shape, launch.words)?;
            let executor = Arc::new(executor(bind_groups(&self.kernel, &shape)));
            grouped.truncate(KEPT_SHAPES - 1);
            grouped.push_front((shape, executor));
        }
        let executor = grouped[known.unwrap_or(0)].1.clone();
        drop(grouped);
        work(&executor)
    }

    fn shape(&self, launch: Launch<'_>) -> GroupShape {
        let (group, whole) = (Group { sizes: Tile::whole(launch.group).end }, Tile::whole(launch.sizes));
        let locals =
            self.kernel.argument_words().filter(|(_, argument)| matches!(argument, Argument::Local { .. }));
        let words = locals.flat_map(|(first, argument)| first..first + argument.words().count() as u32);
        let has_strided_loop = *self.has_strided_loop.get_or_init(|| has_strided_loop(&self.kernel.entry));
        GroupShape {
            group,
            merged: has_strided_loop.then(|| self.merged(whole)),
            has_few_groups: (0..3).all(|dimension| {
                whole.end[dimension] <= group.sizes[dimension].saturating_mul(i32::MAX.into())
            }),
            local_words: words.map(|word| (word, launch.words[word as usize])).collect(),
        }
    }

    /// A large group that still leaves one for each thread. Its sizes are powers of two, so that there are few.
    fn merged(&self, whole: Tile) -> Group {
        let mut left = (whole.items() / self.settings.threads as i64).clamp(1, LARGEST_MERGED_GROUP);
        let mut sizes = [1; 3];
        // Two dimensions are each left some width, since either may be the contiguous one.
        let most = if whole.end.iter().filter(|&&size| size > 1).count() > 1 { 64 } else { left };
        for dimension in (0..3).rev() {
            sizes[dimension] = 1 << whole.end[dimension].clamp(1, left.min(most)).ilog2();
            left /= sizes[dimension];
        }
        Group { sizes }
    }

    fn check_limits(&self, shape: &GroupShape, words: &[u64]) -> Result<(), Error> {
        let items = shape.group.sizes.iter().fold(1, |items: u64, &size| items.saturating_mul(size as u64));
        within_limit(items, LIMITS.group_size, "work-items in a group")?;
        let bytes = self.kernel.module.locals.values().map(|&local| match local {
            LocalMemory::Bytes(bytes) => bytes,
            LocalMemory::Argument { word } => words[word as usize],
        });
        within_limit(
            bytes.fold(0, u64::saturating_add),
            LIMITS.local_bytes,
            "bytes of local memory for each group",
        )
    }
}

impl Program for CpuProgram {
    #[expect(unsafe_code, reason = "the words hold raw addresses")]
    unsafe fn launch(&self, launch: Launch<'_>, caller: &dyn Caller) -> Result<(), Error> {
        // SAFETY: passed on to our caller.
        self.with_executor(launch, |executor| unsafe { executor.launch(launch, caller) })
    }

    fn explain(&self, launch: Launch<'_>) -> Result<Explanation, Error> {
        self.with_executor(launch, |executor| executor.explain(launch))
    }
}
