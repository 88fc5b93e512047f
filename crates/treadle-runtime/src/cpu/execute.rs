//! Plans and runs the launches of a kernel that has one shape of group, or none.
#![expect(unsafe_code, reason = "calls into generated code")]

use std::sync::{Arc, MutexGuard};
use std::time::Instant;

use treadle_ir::{Remark, Span};
use treadle_llvm::Scratch;
use treadle_simd::Choice;

use super::cooperate::cooperate;
use super::heap::Heap;
use super::job::share;
use super::listener::Listener;
use super::plan::{Fit, Planner, Schedule, TRIVIAL_WORK};
use super::renewable::Renewable;
use super::threads::allowed;
use super::tile::Tile;
use super::version::{Form, Origin};
use super::worker::{Hooks, Outcome, Worker};
use crate::adapter::ATTENTION;
use crate::{Caller, Error, Explanation, Launch, Program};

pub(super) struct Executor {
    origin: Arc<Origin>,
    planner: Renewable<Planner>,
    /// A tile of at most this many points needs no plan: it runs `plain`.
    trivial_items: i64,
    plain: Form,
}

impl Executor {
    pub(super) fn new(origin: Origin) -> Self {
        let planner = Planner::new(&origin);
        let work = planner.fixed_work().filter(|_| origin.settings.forced_width.is_none());
        let trivial_items = work.map_or(0, |work| (TRIVIAL_WORK / work) as i64);
        Self {
            origin: Arc::new(origin),
            plain: planner.plain.clone(),
            planner: Renewable::new(planner),
            trivial_items,
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.origin.kernel.entry.name
    }

    #[inline]
    fn planner(&self) -> MutexGuard<'_, Planner> {
        self.planner.lock(|| Planner::new(&self.origin))
    }

    /// Whether each element that is written has an address of its own.
    pub(super) fn are_elements_apart(&self, launch: Launch<'_>) -> bool {
        self.planner().layout.are_elements_apart(launch)
    }

    /// # Safety
    /// As for [`crate::Program::launch`].
    pub(super) unsafe fn launch(&self, launch: Launch<'_>, caller: &dyn Caller) -> Result<(), Error> {
        let (origin, whole) = (&self.origin, self.origin.tile(launch));
        let (outcome, hooks) = (Outcome::default(), &mut Hooks { on_poll: &mut || {}, on_barrier: &|| true });
        // SAFETY: our caller vouches for the words. The plain code assumes nothing of them, and the plan is
        // made for them.
        unsafe {
            if whole.items() > self.trivial_items {
                let plan = self.planner().plan(origin, launch)?;
                plan.compile(origin, caller)?;
                match plan.schedule {
                    Schedule::Brief => Worker::new(origin, &outcome, launch).run_chunk(&plan, whole, hooks),
                    Schedule::Shared { .. } if plan.was_short() => {
                        let start = Instant::now();
                        Worker::new(origin, &outcome, launch).run_chunk(&plan, whole, hooks);
                        plan.note_time(start.elapsed());
                    }
                    Schedule::Shared { cut, is_surely_long } => {
                        let chunks = plan.chunks(cut);
                        return share(origin, plan, chunks, is_surely_long, launch, caller);
                    }
                    Schedule::Cooperative { is_worth_sharing } => {
                        return cooperate(origin, &plan, is_worth_sharing, launch, caller);
                    }
                }
            } else if whole.items() > 0 {
                Worker::new(origin, &outcome, launch).run(self.plain.compile(origin, caller)?, whole, hooks);
            }
        }
        outcome.finish(caller)
    }

    /// Runs a kernel that has one work-item.
    ///
    /// # Safety
    /// As for [`crate::Program::launch`].
    #[inline]
    pub(super) unsafe fn call(
        &self,
        words: &[u64],
        heap: &mut Heap,
        caller: &dyn Caller,
    ) -> Result<(), Error> {
        let (launch, outcome) = (Launch { sizes: &[1], group: &[], words, stream: None }, Outcome::default());
        let fitted;
        let form = if self.trivial_items > 0 {
            &self.plain
        } else {
            fitted = self.planner().code_for_call(&self.origin, launch)?;
            &fitted
        };
        let code = form.compile(&self.origin, caller)?;
        let (mut attended, mut is_first) = (None, true);
        let on_poll = &mut || {
            // Most calls poll once at most, and need not read the clock.
            if !std::mem::take(&mut is_first)
                && attended.get_or_insert_with(Instant::now).elapsed() > ATTENTION
            {
                outcome.attend(caller);
                attended = None;
            }
        };
        let (origin, floor, hooks) =
            (&*self.origin, heap.mark(), &mut Hooks { on_poll, on_barrier: &|| true });
        let mut listener = Listener {
            origin,
            outcome: &outcome,
            hooks,
            words,
            heap,
            floor,
            caller: Some(caller),
            spent: 0,
            family: None,
        };
        // SAFETY: our caller vouches for the words, and the code is made for them.
        unsafe { listener.run(code, [1; 3], Tile { start: [0; 3], end: [1; 3] }, &mut Scratch::default()) };
        outcome.finish(caller)
    }

    /// Describes the version that was made last, if there is one, as the parallel loop at `span`.
    pub(super) fn explain_latest(&self, span: Span) -> Result<Option<Explanation>, Error> {
        let Some(version) = self.planner().latest() else { return Ok(None) };
        let (assembly, Choice { gang, .. }, mut remarks) = version.describe(&self.origin)?;
        let own = version.choice.gang.width;
        remarks.retain(|remark| remark.span != span || !remark.text.starts_with("scalar loop"));
        remarks.push(Remark {
            span,
            text: format!("parallel loop, gang width {own}: {}", version.choice.reason),
        });
        Ok(Some(Explanation { gang_width: gang.width, summary: Vec::new(), remarks, assembly }))
    }

    pub(super) fn explain(&self, launch: Launch<'_>) -> Result<Explanation, Error> {
        let (origin, mut planner) = (&self.origin, self.planner());
        let sizes = if launch.sizes.is_empty() {
            planner.layout.likely_sizes(launch.words)
        } else {
            launch.sizes.to_vec()
        };
        let launch = Launch { sizes: &Vec::from_iter(sizes.iter().map(|&size| size.max(1))), ..launch };
        let Fit { version, interior } = planner.fit(origin, launch)?;
        let (assembly, choice, remarks) = version.describe(origin)?;
        let (gang, settings, memory) = (choice.gang, origin.settings, &version.facts.memory);
        let mut summary = vec![
            format!("instruction set: {}, on {} threads", settings.isa.name(), allowed(settings)),
            format!("gang width {} along dimension {}: {}", gang.width, gang.dimension, choice.reason),
        ];
        if origin.role.runs_once() {
            summary.truncate(1);
        }
        if interior != origin.tile(launch) {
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

impl Program for Executor {
    unsafe fn launch(&self, launch: Launch<'_>, caller: &dyn Caller) -> Result<(), Error> {
        // SAFETY: passed on to our caller.
        unsafe { Self::launch(self, launch, caller) }
    }

    fn explain(&self, launch: Launch<'_>) -> Result<Explanation, Error> {
        Self::explain(self, launch)
    }
}
