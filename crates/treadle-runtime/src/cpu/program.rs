//! A kernel on the CPU: an executor for each shape of group that it is launched with.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, Weak};

use smallvec::SmallVec;
use treadle_ir::{Argument, Kernel};
use treadle_opt::{Prepared, prepare};
use treadle_sanitize::Subject;
use treadle_simd::{Bound, Group, GroupShape, Unstrided, bind_groups, has_strided_loop};

use super::execute::Executor;
use super::renewable::Renewable;
use super::sanitize::Sanitized;
use super::settings::Settings;
use super::tile::Tile;
use super::version::{Origin, Role};
use super::{LIMITS, within_limit};

use crate::handles::get_or_make;
use crate::layers::Layers;
use crate::{Caller, Error, Explanation, Launch, Program, with_room_to_compile};

const KEPT_SHAPES: usize = 32;
/// Groups are merged up to this many work-items, for a grid-stride loop.
const LARGEST_MERGED_GROUP: u64 = 16384;
/// Offsets into a group's private memory are computed in 32 bits.
const GROUP_PRIVATE_BYTES: u64 = 1 << 29;

pub(super) struct CpuProgram {
    kernel: Prepared,
    settings: Settings,
    private_bytes: u64,
    ungrouped: OnceLock<Executor>,
    grouped: Renewable<Shapes>,
    has_strided_loop: OnceLock<bool>,
}

/// Each with the sizes of its last launch.
type Shapes = VecDeque<(Arc<Grouped>, Tile)>;

struct Grouped {
    shape: GroupShape,
    executor: Executor,
    /// With [`Unstrided::stops`] and [`Unstrided::are_trips_apart`].
    unstrided: Option<(Executor, [Option<u32>; 3], bool)>,
}

impl CpuProgram {
    pub(super) fn build(kernel: &Kernel, settings: Settings) -> Result<Box<dyn Program>, Error> {
        let kernel = prepare(kernel, settings.isa.has_fma());
        if Layers::from_environment()?.sanitize {
            return Ok(Box::new(Sanitized::new(
                Subject::kernel(kernel),
                settings,
                Box::new(Self::prepared),
            )?));
        }
        Self::prepared(kernel, settings)
    }

    fn prepared(kernel: Prepared, settings: Settings) -> Result<Box<dyn Program>, Error> {
        let private_bytes = kernel.private_bytes();
        within_limit(private_bytes, LIMITS.private_bytes, "bytes of private memory for each work-item")?;
        let (ungrouped, grouped, has_strided_loop) = Default::default();
        Ok(Box::new(Self { kernel, settings, private_bytes, ungrouped, grouped, has_strided_loop }))
    }

    /// `work` gets the launch to run, which has other sizes if each trip of a loop has become a work-item.
    fn with_executor<T>(
        &self,
        launch: Launch<'_>,
        work: impl FnOnce(&Executor, Launch<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if launch.group.is_empty() {
            let make = || Ok(self.executor(self.kernel.clone(), None));
            return work(get_or_make(&self.ungrouped, make)?, launch);
        }
        let grouped = self.grouped(launch)?;
        let is_real = !launch.sizes.is_empty() && !launch.sizes.contains(&0);
        if let Some((executor, stops, are_trips_apart)) = grouped.unstrided.as_ref().filter(|_| is_real) {
            let size = |(&size, stop): (&i64, &Option<u32>)| {
                stop.map_or(size, |word| (launch.words[word as usize] as i64).max(0))
            };
            let sizes: SmallVec<[i64; 3]> = launch.sizes.iter().zip(stops).map(size).collect();
            let has_one_trip = sizes.iter().zip(launch.sizes).all(|(trips, size)| trips <= size);
            let is_right = has_one_trip || (*are_trips_apart && executor.are_elements_apart(launch));
            if is_right && Tile::whole(&sizes).items() < i64::MAX {
                return work(executor, Launch { sizes: &sizes, group: &[], ..launch }).map_err(
                    |mut error| {
                        if let Error::Fault(fault) = &mut error {
                            fault.work_item.iter_mut().zip(launch.sizes).for_each(|(id, size)| *id %= size);
                        }
                        error
                    },
                );
            }
        }
        work(&grouped.executor, launch)
    }

    fn executor(&self, kernel: Prepared, group: Option<Group>) -> Executor {
        Executor::new(Origin {
            kernel,
            group,
            settings: self.settings,
            role: Role::Kernel,
            family: Weak::new(),
        })
    }

    #[inline(always)]
    fn grouped(&self, launch: Launch<'_>) -> Result<Arc<Grouped>, Error> {
        let (whole, group) = (Tile::whole(launch.sizes), Tile::whole(launch.group).end);
        let mut all = self.grouped.lock(VecDeque::new);
        let is_repeated = |GroupShape { group: known, local_words, .. }: &GroupShape| {
            known.sizes == group
                && local_words.iter().all(|&(word, value)| launch.words[word as usize] == value)
        };
        match all.iter().find(|(known, last)| last.end == whole.end && is_repeated(&known.shape)) {
            Some((known, _)) => Ok(known.clone()),
            None => self.find_or_bind(launch, &mut all),
        }
    }

    #[inline(never)]
    fn find_or_bind(&self, launch: Launch<'_>, all: &mut Shapes) -> Result<Arc<Grouped>, Error> {
        let (shape, whole) = (self.shape(launch), Tile::whole(launch.sizes));
        if let Some((known, last)) = all.iter_mut().find(|(known, _)| known.shape == shape) {
            *last = whole;
            return Ok(known.clone());
        }
        self.check_limits(&shape, launch.words)?;
        let Bound { kernel, group, unstrided } =
            with_room_to_compile(|| Ok::<_, Error>(bind_groups(&self.kernel, &shape)))?;
        // That form takes the trips of a loop to be independent, which is for `sanitize` to find out.
        let unstrided = unstrided.filter(|_| self.settings.judged_from.is_none());
        let unstrided = unstrided.map(|Unstrided { kernel, stops, are_trips_apart }| {
            (self.executor(kernel, None), stops, are_trips_apart)
        });
        let grouped = Arc::new(Grouped { shape, executor: self.executor(kernel, group), unstrided });
        all.truncate(KEPT_SHAPES - 1);
        all.push_front((grouped.clone(), whole));
        Ok(grouped)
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
        let largest = (LIMITS.local_bytes / self.private_bytes.max(1)).min(LARGEST_MERGED_GROUP) as i64;
        let mut left = (whole.items() / self.settings.threads as i64).clamp(1, largest);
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
        within_limit(
            items * self.private_bytes,
            GROUP_PRIVATE_BYTES,
            "bytes of private memory for each group",
        )?;
        let bytes = self.kernel.local_bytes(words);
        within_limit(bytes, LIMITS.local_bytes, "bytes of local memory for each group")
    }
}

impl Program for CpuProgram {
    #[expect(unsafe_code, reason = "the words hold raw addresses")]
    unsafe fn launch(&self, launch: Launch<'_>, caller: &dyn Caller) -> Result<(), Error> {
        // SAFETY: passed on to our caller.
        self.with_executor(launch, |executor, launch| unsafe { executor.launch(launch, caller) })
    }

    fn explain(&self, launch: Launch<'_>) -> Result<Explanation, Error> {
        self.with_executor(launch, Executor::explain)
    }
}
