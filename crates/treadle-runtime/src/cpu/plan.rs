//! Decides which code runs which work-items of a launch.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use smallvec::{SmallVec, smallvec};
use treadle_ir::{Inlining, Op, Scope};
use treadle_simd::Gang;

use super::facts::Facts;
use super::layout::Layout;
use super::survey::{Survey, Work};
use super::tile::{Chunks, TILE_ROWS, Tile};
use super::version::{Form, Origin, Role, Rows, Version};
use super::{LIMITS, within_limit};
use crate::compilation::with_stack;
use crate::fitting::array::Accumulator;
use crate::fitting::drift::Spans;
use crate::fitting::memo::Memo;
use crate::{Caller, Error, Launch};

/// Work, in scalar operations, that is not worth compiling more code for: well under a microsecond.
pub(super) const TRIVIAL_WORK: f64 = 1000.0;
/// The same for a routine, whose one version serves every call of its kind.
const TRIVIAL_CALL: f64 = 150.0;
/// Work, in operations of a gang, that is not worth waking another thread for: a few microseconds.
const SERIAL_WORK: f64 = 30_000.0;
/// A launch that takes less than this ends before a helper could make up for being called.
const SHORT: Duration = Duration::from_micros(7);
/// One that was so short is run alone again, if it cannot be more work than this: some hundreds of microseconds.
const RISKED_WORK: f64 = 1e6;
/// The work of a chunk, in operations of a gang, in a large launch.
const CHUNK_WORK: f64 = 60_000.0;
/// A chunk that takes this long hides the cost of taking it.
const CHUNK_TIME: Duration = Duration::from_micros(10);
/// After this many versions, each new one gives up facts so as to serve more launches.
const EXACT_VERSIONS: usize = 6;
/// A launch of this much work, some milliseconds, repays a version of its own for longer.
const HEAVY_WORK: f64 = 2e7;
const HEAVY_VERSIONS: usize = 24;
/// A call is brief, too, if it comes within the time of this many surveys after the last.
const SURVEYS_PER_CALL: u32 = 10;
/// When this many brief calls have each needed a survey, which costs more than it saves them...
const PATIENT_SURVEYS: u32 = 64;
/// ...only one call in this many gets one.
const UNSURVEYED_CALLS: u32 = 1024;

pub(super) struct Plan {
    pub(super) whole: Tile,
    /// Where the fast code may run, in whole gangs.
    interior: Option<(Tile, Gang, Form)>,
    /// Code for any tile. There is none if the interior covers the launch.
    rest: Option<Form>,
    /// [`Self::pieces`] of the whole, which would be a tenth of a brief launch's time to find again.
    pub(super) whole_pieces: SmallVec<[(Tile, Form); 2]>,
    pub(super) accumulators: Vec<Accumulator>,
    pub(super) schedule: Schedule,
    work: Work,
    /// Whether its last launch took too little time for more threads, whatever the estimate.
    was_short: AtomicBool,
    /// The points that it then ran in [`CHUNK_TIME`].
    pace: AtomicI64,
}

impl Plan {
    fn brief(whole: Tile, code: Form, work: Work) -> Self {
        Self {
            whole,
            interior: None,
            whole_pieces: smallvec![(whole, code.clone())],
            rest: Some(code),
            accumulators: Vec::new(),
            schedule: Schedule::Brief,
            work,
            was_short: false.into(),
            pace: 0.into(),
        }
    }

    /// The parts of a chunk, each with its code. They are in order, since a group may wait for the one before it.
    #[inline]
    pub(super) fn pieces(&self, chunk: Tile) -> impl Iterator<Item = (Tile, &Form)> {
        let fast = self.interior.as_ref();
        let fast = fast.and_then(|(tile, gang, code)| Some((chunk.gangs_within(*tile, *gang)?, code)));
        chunk.split_at(fast.map_or(chunk, |(inner, _)| inner)).filter_map(move |piece| {
            let fast = fast.filter(|&(inner, _)| inner == piece).map(|(_, code)| code);
            Some((piece, fast.or(self.rest.as_ref())?))
        })
    }

    pub(super) fn was_short(&self) -> bool {
        self.was_short.load(Relaxed)
    }

    /// Takes the time of a launch on one thread.
    pub(super) fn note_time(&self, time: Duration) {
        let is_small = self.work.is_bound && self.work.estimate * self.whole.items() as f64 <= RISKED_WORK;
        self.was_short.store(is_small && time < SHORT, Relaxed);
        self.pace.store((self.whole.items() as f64 * CHUNK_TIME.div_duration_f64(time)) as i64, Relaxed);
    }

    /// The estimate of work is far too high where loops end early, or have bounds that move together.
    pub(super) fn chunks(&self, Cut { gang, first_gang, least, most }: Cut) -> Chunks {
        Chunks::new(self.whole, gang, first_gang, self.pace.load(Relaxed).clamp(least, most))
    }

    /// Whether its code is right for the launches that differ within `spans`, and its schedule about right.
    fn serves(&self, survey: &Survey, launch: Launch<'_>, spans: &Spans) -> bool {
        let ranges = survey.ranges_over(launch, spans, self.whole);
        let work = survey.work(&ranges);
        let holds_inside = |(tile, _, form): &(Tile, Gang, Form)| {
            survey.proves(&form.version.facts, &survey.ranges_over(launch, spans, *tile))
        };
        work.is_bound == self.work.is_bound
            && work.estimate <= 2.0 * self.work.estimate
            && self.rest.iter().all(|form| survey.proves(&form.version.facts, &ranges))
            && self.interior.iter().all(holds_inside)
    }

    #[inline]
    pub(super) fn compile(&self, origin: &Origin, caller: &dyn Caller) -> Result<(), Error> {
        match (&self.interior, &self.rest) {
            (Some((_, _, fast)), Some(rest)) => fast.compile_with(rest, origin, caller),
            (Some((_, _, only)), None) | (None, Some(only)) => only.compile(origin, caller).map(drop),
            (None, None) => Ok(()),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Schedule {
    /// On the calling thread, in one piece.
    Brief,
    /// Other threads join at once, or else when the launch has turned out to be long.
    Shared { cut: Cut, is_surely_long: bool },
    /// Groups wait for each other.
    Cooperative { is_worth_sharing: bool },
}

/// How a launch is cut into chunks, each of some number of points between these two.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    gang: Gang,
    first_gang: i64,
    least: i64,
    most: i64,
}

pub(super) struct Planner {
    pub(super) layout: Layout,
    survey: Survey,
    memo: Memo<Arc<Plan>>,
    is_cooperative: bool,
    pub(super) plain: Form,
    versions: Vec<Arc<Version>>,
    /// How many surveys in a row have been of brief calls.
    brief_surveys: u32,
    last_survey: Option<Instant>,
    unsurveyed_calls: u32,
    unsurveyed: Option<(Facts, Form)>,
}

/// The fast version for a launch, and where it may run.
pub(super) struct Fit {
    pub(super) version: Arc<Version>,
    pub(super) interior: Tile,
}

impl Planner {
    pub(super) fn new(origin: &Origin) -> Self {
        let kernel = &origin.kernel;
        let may_be_long = |op: Op| match op {
            Op::Call(callee) => {
                origin.role != Role::Kernel
                    && kernel.called.contains(&callee)
                    && kernel.module.functions[callee].inlining != Inlining::Never
            }
            _ => matches!(op, Op::Native(_) | Op::Launch(_)),
        };
        let calls_loop = kernel.functions().take(kernel.called.len()).any(|callee| !callee.is_library)
            || kernel.entry.contains(kernel.entry.body, &may_be_long);
        let mut layout = Layout::new(kernel, origin.group.map_or([1; 3], |group| group.sizes));
        layout.streamed_bytes = origin.settings.streamed_bytes.into();
        let survey = Survey::new(&kernel.entry, &layout.no_facts(), calls_loop);
        let memo = Memo::new(&mut layout, &survey);
        let is_cooperative = kernel.entry.contains(kernel.entry.body, &|op| op == Op::Barrier(Scope::Grid));
        let plain = Arc::new(Version::plain(origin, layout.no_facts())).form(Rows::AnyLength);
        Self {
            layout,
            survey,
            memo,
            is_cooperative,
            plain,
            versions: Vec::new(),
            brief_surveys: 0,
            last_survey: None,
            unsurveyed_calls: 0,
            unsurveyed: None,
        }
    }

    pub(super) fn fixed_work(&self) -> Option<f64> {
        self.survey.fixed_work().filter(|_| !self.is_cooperative)
    }

    pub(super) fn latest(&self) -> Option<Arc<Version>> {
        self.versions.last().cloned()
    }

    /// The launch must have work-items.
    #[inline]
    pub(super) fn plan(&mut self, origin: &Origin, launch: Launch<'_>) -> Result<Arc<Plan>, Error> {
        match self.memo.repeated(launch) {
            Some(plan) => Ok(plan.clone()),
            _ => self.recall(launch, |this| this.new_plan(origin, launch)),
        }
    }

    /// The code for a kernel that has one work-item.
    #[inline]
    pub(super) fn code_for_call(&mut self, origin: &Origin, launch: Launch<'_>) -> Result<Form, Error> {
        let plan = match self.memo.repeated(launch) {
            Some(plan) => plan,
            _ if self.unsurveyed_calls > 0 || origin.role == Role::RarePath => {
                return self.unsurveyed_code(origin, launch);
            }
            _ => &self.recall(launch, |this| this.new_call(origin, launch))?,
        };
        plan.rest.clone().ok_or_else(|| Error::Internal("a call has no code".into()))
    }

    fn recall(
        &mut self,
        launch: Launch<'_>,
        make: impl FnOnce(&mut Self) -> Result<Plan, Error>,
    ) -> Result<Arc<Plan>, Error> {
        self.memo.recall(&self.layout, launch).or_else(|mut key| {
            let plan = Arc::new(with_stack(|| make(self))?);
            self.memo
                .stretch(&self.layout, launch, &mut key, |spans| plan.serves(&self.survey, launch, spans));
            Ok(self.memo.keep(&self.layout, launch, key, plan))
        })
    }

    fn new_call(&mut self, origin: &Origin, launch: Launch<'_>) -> Result<Plan, Error> {
        let (whole, start) = (origin.tile(launch), Instant::now());
        let ranges = self.survey.ranges(launch, whole);
        let work = self.survey.work(&ranges);
        // The estimate only guesses at loops whose trips come from data.
        let between = self.last_survey.replace(start).map(|last| start - last);
        let is_brief = work.estimate < SERIAL_WORK
            || between.is_some_and(|between| between < SURVEYS_PER_CALL * start.elapsed());
        self.brief_surveys = if is_brief { self.brief_surveys + 1 } else { 0 };
        self.unsurveyed_calls = if self.brief_surveys > PATIENT_SURVEYS { UNSURVEYED_CALLS } else { 0 };
        let code = if work.is_bound && work.estimate <= TRIVIAL_CALL && origin.settings.forced_width.is_none()
        {
            self.plain.clone()
        } else {
            let facts = self.layout.facts(launch, self.survey.proved(&ranges));
            let room = if work.estimate > HEAVY_WORK { HEAVY_VERSIONS } else { EXACT_VERSIONS };
            self.version(origin, facts, room)?.form(Rows::WholeGangs)
        };
        Ok(Plan::brief(whole, code, work))
    }

    /// Code that relies only on what such calls have all had in common.
    fn unsurveyed_code(&mut self, origin: &Origin, launch: Launch<'_>) -> Result<Form, Error> {
        self.unsurveyed_calls = self.unsurveyed_calls.saturating_sub(1);
        if let Some((facts, code)) = &self.unsurveyed
            && self.layout.admits(facts, launch)
        {
            return Ok(code.clone());
        }
        let facts = self.layout.facts(launch, self.survey.nothing_proved());
        let facts = self.unsurveyed.as_ref().map_or(facts.clone(), |(known, _)| known.shared_with(&facts));
        let code = Version::tuned(origin, facts.clone(), self.survey.answers(&facts))?.form(Rows::WholeGangs);
        self.unsurveyed = Some((facts, code.clone()));
        Ok(code)
    }

    fn new_plan(&mut self, origin: &Origin, launch: Launch<'_>) -> Result<Plan, Error> {
        let whole = origin.tile(launch);
        let ranges = self.survey.ranges(launch, whole);
        let work = self.survey.work(&ranges);
        let is_forced = origin.settings.forced_width.is_some() || self.is_cooperative;
        if self.is_cooperative {
            within_limit(whole.items() as u64, LIMITS.cooperating_groups, "groups that wait for each other")?;
        }
        let is_trivial =
            |items: i64| !is_forced && work.is_bound && items as f64 * work.estimate <= TRIVIAL_WORK;
        if is_trivial(whole.items()) {
            return Ok(Plan::brief(whole, self.plain.clone(), work));
        }
        let Fit { version, mut interior } = self.fit(origin, launch)?;
        let gang = version.choice.gang;
        if let Some(first) = self.layout.first_whole_line(launch.words, &version.facts.memory)
            && interior.extent(gang.dimension) < whole.extent(gang.dimension)
        {
            // A cache line is slow to write partly past the caches, and partly from the border's code.
            let start = &mut interior.start[gang.dimension];
            *start += (first - *start).rem_euclid(gang.width.into());
        }
        let interior = whole.gangs_within(interior, gang);
        let left = whole.items() - interior.map_or(0, Tile::items);
        // Scalar code would add less than 2% to the time.
        let is_slight = !is_forced
            && left.saturating_mul(50 * (i64::from(gang.width) * origin.group_items().min(16)))
                < whole.items();
        let rest = match left {
            0 => None,
            _ if is_trivial(left) || is_slight => Some(self.plain.clone()),
            _ => {
                let facts = self.layout.facts(launch, self.survey.proved(&ranges));
                Some(self.version(origin, facts, EXACT_VERSIONS)?.form(Rows::AnyLength))
            }
        };
        let first_gang = interior.map_or(0, |tile| tile.start[gang.dimension]);
        let schedule = if self.is_cooperative {
            Schedule::Cooperative {
                is_worth_sharing: !work.is_bound || whole.items() as f64 * work.estimate > SERIAL_WORK,
            }
        } else {
            let rows = if interior.is_some() { Rows::WholeGangs } else { Rows::AnyLength };
            schedule(origin, whole, version.gang(origin, rows), first_gang, work)
        };
        let accumulators = self.layout.accumulators(&self.layout.memory(launch));
        let interior = interior.map(|tile| (tile, gang, version.form(Rows::WholeGangs)));
        let mut plan = Plan {
            whole,
            interior,
            rest,
            whole_pieces: SmallVec::new(),
            accumulators,
            schedule,
            work,
            was_short: false.into(),
            pace: 0.into(),
        };
        plan.whole_pieces = plan.pieces(whole).map(|(piece, code)| (piece, code.clone())).collect();
        Ok(plan)
    }

    /// What is true of the middle of a launch is likely to be true of all but its borders.
    pub(super) fn fit(&mut self, origin: &Origin, launch: Launch<'_>) -> Result<Fit, Error> {
        let centre = origin.tile(launch).centre();
        let ranges = self.survey.ranges(launch, centre);
        let is_heavy = centre.items() as f64 * self.survey.work(&ranges).estimate > HEAVY_WORK;
        let facts = self.layout.facts(launch, self.survey.proved(&ranges));
        let version = self.version(origin, facts, if is_heavy { HEAVY_VERSIONS } else { EXACT_VERSIONS })?;
        Ok(Fit {
            interior: self.survey.interior(launch, &version.facts, centre, origin.tile(launch)),
            version,
        })
    }

    /// A version that relies on no more than `facts`.
    fn version(&mut self, origin: &Origin, facts: Facts, room: usize) -> Result<Arc<Version>, Error> {
        let facts = facts.among(self.versions.iter().map(|version| &version.facts), room);
        if let Some(version) = self.versions.iter().find(|version| version.facts == facts) {
            return Ok(version.clone());
        }
        let answers = self.survey.answers(&facts);
        let version = Version::tuned(origin, facts, answers)?;
        self.versions.push(version.clone());
        Ok(version)
    }
}

fn schedule(origin: &Origin, whole: Tile, gang: Gang, first_gang: i64, work: Work) -> Schedule {
    // A gang fills several registers, and waits for memory, so it does not save all of its width.
    let per_item = work.estimate / (i64::from(gang.width) * origin.group_items()).min(8) as f64;
    let (items, threads) = (whole.items() as f64, origin.settings.threads as f64);
    let is_surely_long = items * per_item > SERIAL_WORK;
    if work.is_bound && !is_surely_long {
        return Schedule::Brief;
    }
    // Enough chunks to balance the threads; not so many that taking them shows; none too long to stop.
    let least = gang.rows.map_or(1, |_| TILE_ROWS * i64::from(gang.width));
    let usual = (CHUNK_WORK / per_item).max(least as f64);
    let chunk = usual.min(items / (threads * 4.0)).max((items / (threads * 1024.0)).min(usual * 256.0));
    let (least, most) = (chunk as i64, chunk.max(items / (threads * 4.0)) as i64);
    Schedule::Shared { cut: Cut { gang, first_gang, least, most }, is_surely_long }
}
