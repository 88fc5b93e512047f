//! What can be proved about one launch, and how much work it is.

use treadle_ir::{Ambient, Constant, Function, Inst, Op, Region, Scalar};
use treadle_opt::fixed_trips;
use treadle_opt::ranges::{Answers, Interval, NodeId, Question, Ranges, Tape};
use treadle_simd::{USUAL_TRIPS, work};

use super::drift::Spans;
use super::facts::Facts;
use super::tile::Tile;
use crate::Launch;

/// A bound above this says more about a type than about the data.
const CREDIBLE_TRIPS: i128 = 1 << 30;

pub(crate) struct Survey {
    tape: Tape,
    /// Those whose answer depends on the launch.
    questions: Vec<Question>,
    /// Those whose claim holds for every launch.
    settled: Vec<Question>,
    /// The nodes behind the questions and the loops' trips.
    slice: Vec<NodeId>,
    /// Those behind the trips alone.
    trips: Vec<NodeId>,
    body: Nest,
    group: [i64; 3],
}

/// Some code, and the loops directly inside it.
#[derive(Default)]
struct Nest {
    work: f64,
    loops: Vec<(Option<NodeId>, Nest)>,
    /// Those of the `while` whose body it is, if constants decide them.
    fixed_trips: Option<usize>,
    /// Whether it calls a function, which may loop.
    calls: bool,
}

/// The work of one point of a tile, in scalar operations.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub(crate) estimate: f64,
    /// Whether the true figure cannot be much higher.
    pub(crate) is_bound: bool,
}

impl Survey {
    pub(crate) fn new(function: &Function, no_facts: &Facts, calls_loop: bool) -> Self {
        let tape = Tape::new(function);
        let ranges = tape.ranges(|ambient, scalar| no_facts.input(ambient, scalar));
        let is_open =
            |question: &&Question| question.is_worth_asking && ranges.of(question.node).as_point().is_none();
        let questions: Vec<_> = tape.questions.iter().filter(is_open).copied().collect();
        let settled = tape.questions.iter().filter(|question| ranges.proves(question)).copied().collect();
        let (mut body, mut roots) = (Nest::default(), Vec::new());
        let leavers = function.leavers();
        let fixed = &|inst| fixed_trips(function, |region| &leavers[region], inst);
        body.add(function, function.body, &tape, fixed, &mut roots);
        body.calls = calls_loop;
        let slice = tape.slice(questions.iter().map(|question| question.node).chain(roots.iter().copied()));
        Self { slice, trips: tape.slice(roots), tape, questions, settled, body, group: no_facts.group }
    }

    /// The words whose exact values matter.
    pub(crate) fn words(&self) -> impl Iterator<Item = usize> {
        self.words_in(&self.slice)
    }

    /// The words that decide how many trips a loop makes.
    pub(crate) fn counts(&self) -> impl Iterator<Item = usize> {
        self.words_in(&self.trips)
    }

    fn words_in(&self, slice: &[NodeId]) -> impl Iterator<Item = usize> {
        self.tape.inputs(slice).filter_map(|ambient| match ambient {
            Ambient::Word(word) => Some(word as usize),
            _ => None,
        })
    }

    pub(crate) fn ranges(&self, launch: Launch<'_>, tile: Tile) -> Ranges {
        self.ranges_over(launch, &Spans::new(), tile)
    }

    /// For all the launches that differ from this one only within `spans`.
    pub(crate) fn ranges_over(&self, launch: Launch<'_>, spans: &Spans, tile: Tile) -> Ranges {
        let input = |ambient, scalar: Scalar| match ambient {
            Ambient::Word(word) if let Some(span) = spans.iter().find(|span| span.0 == word as usize) => {
                span.1
            }
            Ambient::Word(word) => Interval::point(
                Constant::from_bits(scalar, launch.words[word as usize]).as_int().unwrap_or_default(),
            ),
            Ambient::Size(dimension) => Interval::point(launch.sizes[usize::from(dimension)]),
            Ambient::LocalId(dimension) => Interval::new(0, (self.group[usize::from(dimension)] - 1).into()),
            Ambient::Id(dimension) => {
                let dimension = usize::from(dimension);
                Interval::new(tile.start[dimension].into(), (tile.end[dimension] - 1).into())
            }
            _ => Interval::of(scalar),
        };
        self.tape.run(&self.slice, input)
    }

    pub(crate) fn proved(&self, ranges: &Ranges) -> Vec<bool> {
        self.questions.iter().map(|question| ranges.proves(question)).collect()
    }

    pub(crate) fn nothing_proved(&self) -> Vec<bool> {
        vec![false; self.questions.len()]
    }

    pub(crate) fn answers(&self, facts: &Facts) -> Answers {
        self.assumed(facts).chain(&self.settled).collect()
    }

    pub(crate) fn proves(&self, facts: &Facts, ranges: &Ranges) -> bool {
        self.assumed(facts).all(|question| ranges.proves(question))
    }

    fn assumed(&self, facts: &Facts) -> impl Iterator<Item = &Question> {
        self.questions
            .iter()
            .zip(&facts.proved)
            .filter_map(|(question, &is_proved)| is_proved.then_some(question))
    }

    /// Grows `tile`, on which the facts are proved, as far as they can be.
    pub(crate) fn interior(&self, launch: Launch<'_>, facts: &Facts, mut tile: Tile, whole: Tile) -> Tile {
        let holds = |tile| self.proves(facts, &self.ranges(launch, tile));
        if holds(whole) {
            return whole;
        }
        for (dimension, is_start) in
            (0..launch.sizes.len()).flat_map(|dimension| [(dimension, true), (dimension, false)])
        {
            let side = |tile: Tile| if is_start { tile.start[dimension] } else { tile.end[dimension] };
            // Borders are thin, so the search starts from the edge.
            let (mut step, mut failed) = (0, side(whole));
            while side(tile) != failed && (step == 0 || (side(tile) - failed).abs() > 1) {
                let mut grown = tile;
                let edge = failed + ((side(tile) - failed) / 2).clamp(-step, step);
                *if is_start { &mut grown.start[dimension] } else { &mut grown.end[dimension] } = edge;
                if holds(grown) {
                    tile = grown;
                } else {
                    failed = edge;
                }
                step = step.saturating_mul(2).max(1);
            }
        }
        tile
    }

    /// The work of a kernel that is the same for every launch.
    pub(crate) fn fixed_work(&self) -> Option<f64> {
        (self.body.loops.is_empty() && !self.body.calls).then_some(self.body.work * self.group_items())
    }

    pub(crate) fn work(&self, ranges: &Ranges) -> Work {
        let work = self.body.work(ranges);
        Work { estimate: work.estimate * self.group_items(), ..work }
    }

    fn group_items(&self) -> f64 {
        self.group.iter().product::<i64>() as f64
    }
}

impl Nest {
    fn add(
        &mut self,
        function: &Function,
        region: Region,
        tape: &Tape,
        fixed: &dyn Fn(Inst) -> Option<usize>,
        roots: &mut Vec<NodeId>,
    ) {
        self.work += 1.0;
        for &inst in &function[region].insts {
            match function[inst].op {
                Op::Loop(body) | Op::For(body) => {
                    let mut inner = Self { fixed_trips: fixed(inst), ..Self::default() };
                    inner.add(function, body, tape, fixed, roots);
                    roots.extend(tape.trips(inst));
                    self.loops.push((tape.trips(inst), inner));
                }
                op => {
                    self.work += work(op);
                    op.regions()
                        .into_iter()
                        .for_each(|nested| self.add(function, nested, tape, fixed, roots));
                }
            }
        }
    }

    fn work(&self, ranges: &Ranges) -> Work {
        self.loops.iter().fold(Work { estimate: self.work, is_bound: !self.calls }, |sum, (trips, inner)| {
            let trips = trips.map(|node| ranges.of(node).high).filter(|&trips| trips < CREDIBLE_TRIPS);
            let trips = trips.or(inner.fixed_trips.map(|trips| trips as i128));
            let inner = inner.work(ranges);
            Work {
                estimate: (sum.estimate
                    + trips.map_or(USUAL_TRIPS, |trips| trips.max(1) as f64) * inner.estimate)
                    .min(1e30),
                is_bound: sum.is_bound && inner.is_bound && trips.is_some(),
            }
        })
    }
}
