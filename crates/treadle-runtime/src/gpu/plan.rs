//! Finds the versions for a launch, among those for one shape of group.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use treadle_ir::Argument;
use treadle_opt::Prepared;
use treadle_opt::ranges::Interval;
use treadle_simd::{GroupShape, bind_device_groups};

use super::shape::{Grouping, Shape};
use super::version::{Form, Version};
use crate::Launch;
use crate::fitting::facts::Memory;
use crate::fitting::layout::Layout;
use crate::fitting::survey::Survey;
use crate::fitting::tile::Tile;

/// After this many versions, each new one keeps only the facts that it shares with the last.
const EXACT_VERSIONS: usize = 4;
const KEPT_LAUNCHES: usize = 16;
/// On a CPU, a launch of this many work-items is worth one version for its interior and one for its borders.
const BORDERED_ITEMS: i64 = 1 << 18;

/// Boxes of groups that make up a launch, and the version for each.
pub(super) type Plan = Arc<[(Tile, Arc<Version>)]>;

pub(super) struct Planner {
    pub(super) shape: Shape,
    kernel: Arc<Prepared>,
    layout: Layout,
    survey: Survey,
    /// The words that a version depends on, and whether their exact values matter.
    key_words: Vec<(usize, bool)>,
    versions: Vec<Arc<Version>>,
    recent: VecDeque<(Key, Plan)>,
}

/// All that decides a launch's plan.
#[derive(PartialEq)]
struct Key {
    sizes: SmallVec<[i64; 3]>,
    words: SmallVec<[Interval; 16]>,
    memory: Memory,
    form: Form,
}

impl Planner {
    pub(super) fn new(kernel: &Prepared, shape: Shape) -> Self {
        let local_words = shape.local_words.to_vec();
        let numbers = GroupShape { group: shape.group, merged: None, has_few_groups: false, local_words };
        let kernel = Arc::new(bind_device_groups(kernel, &numbers, shape.grouping == Grouping::Chosen));
        let mut layout = Layout::new(&kernel, shape.group.sizes);
        let survey = Survey::new(&kernel.entry, &layout.no_facts(), false);
        survey.counts().for_each(|word| layout.mark_as_count(word));
        let key_words =
            layout.classified_words().map(|word| (word, survey.words().any(|read| read == word))).collect();
        Self { shape, kernel, layout, survey, key_words, versions: Vec::new(), recent: VecDeque::new() }
    }

    /// The launch must have work-items, and arrays in different buffers must seem far apart.
    pub(super) fn plan(&mut self, launch: Launch<'_>, is_split: bool) -> Plan {
        let word = |&(word, is_exact): &(usize, bool)| match is_exact {
            true => Interval::point(launch.words[word]),
            false => self.layout.class(word, launch.words),
        };
        let Memory { are_arrays_apart, has_small_offsets, .. } = self.layout.memory(launch);
        let key = Key {
            sizes: launch.sizes.into(),
            words: self.key_words.iter().map(word).collect(),
            memory: Memory { are_arrays_apart, has_small_offsets, ..Memory::default() },
            form: Form { alignments: self.alignments(launch.words), is_split },
        };
        if let Some((_, plan)) = self.recent.iter().find(|(other, _)| *other == key) {
            return plan.clone();
        }
        let plan = self.new_plan(launch, &key);
        self.recent.truncate(KEPT_LAUNCHES - 1);
        self.recent.push_front((key, plan.clone()));
        plan
    }

    /// The interior comes first.
    fn new_plan(&mut self, launch: Launch<'_>, key: &Key) -> Plan {
        let whole = self.shape.groups(launch.sizes);
        let careful = self.version(launch, key, whole);
        if self.shape.grouping != Grouping::Fitted || whole.items() < BORDERED_ITEMS {
            return [(whole, careful)].into();
        }
        let quick = self.version(launch, key, whole.centre());
        let interior = self.survey.interior(launch, &quick.facts, whole.centre(), whole);
        let borders = whole.split_at(interior).filter(|&piece| piece != interior);
        [(interior, quick)].into_iter().chain(borders.map(|piece| (piece, careful.clone()))).collect()
    }

    fn version(&mut self, launch: Launch<'_>, key: &Key, groups: Tile) -> Arc<Version> {
        let ranges = self.survey.ranges(launch, groups);
        let mut facts = self.layout.facts(launch, self.survey.proved(&ranges));
        facts.memory.clone_from(&key.memory);
        let mut alike = self.versions.iter().filter(|version| version.form == key.form);
        let facts = facts.among(alike.clone().map(|version| &version.facts), EXACT_VERSIONS);
        if let Some(version) = alike.find(|version| version.facts == facts) {
            return version.clone();
        }
        let version = Arc::new(Version {
            kernel: self.kernel.clone(),
            shape: self.shape.clone(),
            answers: self.survey.answers(&facts),
            facts,
            form: key.form.clone(),
            code: Default::default(),
        });
        self.versions.push(version.clone());
        version
    }

    /// An array's address and strides count as no better aligned than its items, so that most launches agree.
    fn alignments(&self, words: &[u64]) -> SmallVec<[u8; 64]> {
        let mut alignments = smallvec![1; words.len()];
        for (first, argument) in self.kernel.argument_words() {
            let Argument::Array { item_bytes, rank } = argument else { continue };
            let (first, rank) = (first as usize, rank as usize);
            let places = [first].into_iter().chain(first + 1 + rank..first + 1 + 2 * rank);
            let bits = places.clone().fold(u64::from(item_bytes) | 8, |bits, word| bits | words[word]);
            places.for_each(|word| alignments[word] = 1 << bits.trailing_zeros());
        }
        alignments
    }
}
