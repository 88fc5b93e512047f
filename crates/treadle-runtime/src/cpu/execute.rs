//! Plans and runs the launches of a kernel that has one shape of group, or none.
#![expect(unsafe_code, reason = "calls into generated code")]

use std::sync::{Arc, Mutex, OnceLock};

use treadle_llvm::Code;

use super::cooperate::cooperate;
use super::job::share;
use super::plan::{Fit, Planner, Schedule, TRIVIAL_WORK};
use super::tile::Tile;
use super::version::Origin;
use super::worker::{Hooks, Outcome, Worker, lock};
use crate::{Caller, Error, Explanation, Launch};

pub(super) struct Executor {
    origin: Arc<Origin>,
    planner: Mutex<Planner>,
    /// A tile of at most this many points needs no plan: it runs `plain`.
    trivial_items: i64,
    plain: OnceLock<Arc<Code>>,
}

impl Executor {
    pub(super) fn new(origin: Origin) -> Self {
        let planner = Planner::new(&origin);
        let work = planner.fixed_work().filter(|_| origin.settings.forced_width.is_none());
        let trivial_items = work.map_or(0, |work| (TRIVIAL_WORK / work) as i64);
        Self { origin: Arc::new(origin), planner: Mutex::new(planner), trivial_items, plain: OnceLock::new() }
    }

    fn plain_code(&self) -> Result<&Code, Error> {
        if let Some(code) = self.plain.get() {
            return Ok(code);
        }
        let code = lock(&self.planner).plain_code(&self.origin)?;
        Ok(self.plain.get_or_init(|| code))
    }

    /// The tile of a launch of this many work-items.
    fn tile(&self, sizes: &[i64]) -> Tile {
        let mut whole = Tile::whole(sizes);
        if let Some(group) = self.origin.group {
            whole.end.iter_mut().zip(group.sizes).for_each(|(end, size)| *end /= size);
        }
        whole
    }

    /// # Safety
    /// As for [`crate::Program::launch`].
    pub(super) unsafe fn launch(&self, launch: Launch<'_>, caller: &dyn Caller) -> Result<(), Error> {
        let (origin, whole, words) = (&self.origin, self.tile(launch.sizes), launch.words);
        let (outcome, hooks) = (Outcome::default(), &mut Hooks { on_poll: &mut || {}, on_barrier: &|| true });
        // SAFETY: our caller vouches for the words. The plain code assumes nothing of them, and the plan is
        // made for them.
        unsafe {
            if whole.items() > self.trivial_items {
                let plan = lock(&self.planner)
                    .plan(origin, Launch { sizes: &whole.end[..launch.sizes.len()], ..launch })?;
                match plan.schedule {
                    Schedule::Brief => Worker::new(origin, &outcome, words).run_chunk(&plan, whole, hooks),
                    Schedule::Shared { chunks, is_surely_long } => {
                        return share(origin, plan, chunks, is_surely_long, words, caller);
                    }
                    Schedule::Cooperative => return cooperate(origin, &plan, words, caller),
                }
            } else if whole.items() > 0 {
                Worker::new(origin, &outcome, words).run(self.plain_code()?, whole, whole, hooks);
            }
        }
        outcome.finish(caller)
    }

    pub(super) fn explain(&self, launch: Launch<'_>) -> Result<Explanation, Error> {
        let (origin, mut planner) = (&self.origin, lock(&self.planner));
        let sizes =
            if launch.sizes.is_empty() { planner.likely_sizes(launch.words) } else { launch.sizes.to_vec() };
        let sizes = &self.tile(&sizes).end.map(|size| size.max(1))[..sizes.len()];
        let Fit { version, interior } = planner.fit(origin, Launch { sizes, ..launch });
        let (assembly, choice, remarks) = version.describe(origin)?;
        let (gang, settings, memory) = (choice.gang, origin.settings, &version.facts.memory);
        let mut summary = vec![
            format!("instruction set: {}, on {} threads", settings.isa.name(), settings.threads),
            format!("gang width {} along dimension {}: {}", gang.width, gang.dimension, choice.reason),
        ];
        if interior != Tile::whole(sizes) {
            let scale = origin.group.map_or([1; 3], |group| group.sizes);
            let range = |d: usize| format!("{}:{}", interior.start[d] * scale[d], interior.end[d] * scale[d]);
            let ranges: Vec<_> = (0..sizes.len()).map(range).collect();
            summary.push(format!(
                "this holds for work-items [{}]; the border runs with more checks",
                ranges.join(", ")
            ));
        }
        if !memory.are_arrays_apart {
            summary.push(
                "an array that is written overlaps another, so values are read again after each store".into(),
            );
        }
        if !memory.unshared_words.is_empty() {
            summary.push(
                "each thread accumulates its atomics in a copy of the array, and merges it at the end".into(),
            );
        }
        Ok(Explanation { gang_width: gang.width, summary, remarks, assembly })
    }
}
