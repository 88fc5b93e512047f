//! The plans of recent launches, found again without a survey.

use std::collections::VecDeque;

use smallvec::SmallVec;
use treadle_opt::ranges::Interval;

use super::drift::{Drift, Spans};
use super::facts::Memory;
use super::layout::Layout;
use super::repeat::Repeat;
use super::survey::Survey;
use super::tile::Tile;
use crate::Launch;

const KEPT_PLANS: usize = 16;

pub(crate) struct Memo<Plan> {
    /// The words that plans depend on, and whether on their exact value.
    key_words: Vec<(usize, bool)>,
    recent: VecDeque<(Key, Plan)>,
    /// The plan of the launches that `repeat` matches.
    last: Option<Plan>,
    repeat: Repeat,
    drift: Drift,
}

/// All that a plan depends on.
pub(crate) struct Key {
    sizes: [i64; 3],
    words: SmallVec<[Interval; 16]>,
    alignments: SmallVec<[u8; 16]>,
    memory: Memory,
}

impl Key {
    fn is_like(&self, other: &Self) -> bool {
        self.sizes == other.sizes && self.alignments == other.alignments && self.memory == other.memory
    }
}

impl<Plan: Clone> Memo<Plan> {
    /// Also tells `layout` which words are counts.
    pub(crate) fn new(layout: &mut Layout, survey: &Survey) -> Self {
        survey.counts().for_each(|word| layout.mark_as_count(word));
        let key_words =
            layout.classified_words().map(|word| (word, survey.words().any(|read| read == word))).collect();
        Self {
            key_words,
            recent: VecDeque::new(),
            last: None,
            repeat: Repeat::default(),
            drift: Drift::default(),
        }
    }

    /// The plan of the last launch, if this one is just like it.
    #[inline]
    pub(crate) fn repeated(&self, launch: Launch<'_>) -> Option<&Plan> {
        self.last.as_ref().filter(|_| self.repeat.matches(launch))
    }

    pub(crate) fn forget_last(&mut self) {
        self.last = None;
    }

    /// A plan that was kept for such a launch, or else the key to keep one under.
    #[expect(clippy::result_large_err, reason = "a miss is followed by a survey, which costs far more")]
    pub(crate) fn recall(&mut self, layout: &Layout, launch: Launch<'_>) -> Result<Plan, Key> {
        let word = |&(word, is_exact): &(usize, bool)| match is_exact {
            true => Interval::point(layout.number(word, launch.words)),
            false => layout.class(word, launch.words),
        };
        let key = Key {
            sizes: Tile::whole(launch.sizes).end,
            words: self.key_words.iter().map(word).collect(),
            alignments: layout.array_alignments(launch.words),
            memory: layout.memory(launch),
        };
        let covers = |kept: &Key| {
            let mut words = self.key_words.iter().zip(key.words.iter().zip(&kept.words));
            words.all(
                |(&(_, is_exact), (&word, &kept))| if is_exact { word.is_within(kept) } else { word == kept },
            ) && kept.is_like(&key)
        };
        let plan = self.recent.iter().find(|(kept, _)| covers(kept)).map(|(_, plan)| plan.clone());
        plan.map(|plan| self.note(layout, launch, plan)).ok_or(key)
    }

    /// If only some integers have changed since the last plan, makes `key` cover the values that they are heading
    /// for, provided that its plan `serves` those.
    pub(crate) fn stretch(
        &mut self,
        layout: &Layout,
        launch: Launch<'_>,
        key: &mut Key,
        serves: impl FnOnce(&Spans) -> bool,
    ) {
        let Some((last, _)) = self.recent.front().filter(|(last, _)| last.is_like(key)) else { return };
        let (mut words, mut spans) = (key.words.clone(), Spans::new());
        for ((&(word, is_exact), values), &before) in self.key_words.iter().zip(&mut words).zip(&last.words) {
            if is_exact && !values.is_within(before) {
                *values = self.drift.ahead(before, values.low);
                spans.push((word, *values));
            }
        }
        let keeps_class =
            |&(word, values): &(usize, Interval)| values.is_within(layout.class(word, launch.words));
        if !spans.is_empty() && self.drift.attempt(|| spans.iter().all(keeps_class) && serves(&spans)) {
            key.words = words;
        }
    }

    pub(crate) fn keep(&mut self, layout: &Layout, launch: Launch<'_>, key: Key, plan: Plan) -> Plan {
        self.recent.truncate(KEPT_PLANS - 1);
        self.recent.push_front((key, plan.clone()));
        self.note(layout, launch, plan)
    }

    fn note(&mut self, layout: &Layout, launch: Launch<'_>, plan: Plan) -> Plan {
        layout.note(launch, &mut self.repeat);
        self.last.insert(plan).clone()
    }
}
