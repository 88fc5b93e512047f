//! Finds the versions for a launch, among those for one shape of group.

use std::sync::Arc;

use treadle_opt::Prepared;
use treadle_simd::{GroupShape, bind_device_groups};

use super::shape::{Grid, Grouping, Room, Shape};
use super::version::{Form, Version};
use crate::Launch;
use crate::fitting::facts::Memory;
use crate::fitting::layout::Layout;
use crate::fitting::memo::Memo;
use crate::fitting::survey::Survey;
use crate::fitting::tile::Tile;

/// After this many versions, each new one keeps only the facts that it shares with the last.
const EXACT_VERSIONS: usize = 4;
/// On a CPU, a launch of this many work-items is worth one version for its interior and one for its borders.
const BORDERED_ITEMS: i64 = 1 << 18;

/// The interior comes first.
pub(super) type Plan = Arc<[Part]>;

/// A box of a launch's groups.
pub(super) struct Part {
    pub(super) version: Arc<Version>,
    pub(super) groups: i64,
    pub(super) grids: Vec<Grid>,
}

pub(super) struct Planner {
    pub(super) shape: Shape,
    kernel: Arc<Prepared>,
    layout: Layout,
    survey: Survey,
    memo: Memo<Plan>,
    versions: Vec<Arc<Version>>,
    is_general: bool,
}

impl Planner {
    pub(super) fn new(kernel: &Prepared, shape: Shape, is_general: bool) -> Self {
        let local_words = shape.local_words.to_vec();
        let numbers = GroupShape { group: shape.group, merged: None, has_few_groups: false, local_words };
        let kernel = Arc::new(bind_device_groups(kernel, &numbers, shape.grouping == Grouping::Chosen));
        let mut layout = Layout::new(&kernel, shape.group.sizes);
        let survey = Survey::new(&kernel.entry, &layout.no_facts(), false);
        let memo = Memo::new(&mut layout, &survey);
        Self { shape, kernel, layout, survey, memo, versions: Vec::new(), is_general }
    }

    /// The plan of the last launch, if this one is just like it.
    #[inline]
    pub(super) fn repeated(&self, launch: Launch<'_>) -> Option<&Plan> {
        self.memo.repeated(launch).filter(|_| self.shape.is_asked_for_by(launch))
    }

    pub(super) fn forget_last(&mut self) {
        self.memo.forget_last();
    }

    /// The launch must have work-items, and arrays in different buffers must seem far apart.
    pub(super) fn plan(&mut self, launch: Launch<'_>, room: Room) -> Plan {
        self.memo.recall(&self.layout, launch).unwrap_or_else(|key| {
            let parts = self.cut(launch, room).into_iter().map(|(groups, version)| Part {
                version,
                groups: groups.items(),
                grids: self.shape.grids(groups, room).collect(),
            });
            self.memo.keep(&self.layout, launch, key, parts.collect())
        })
    }

    fn cut(&mut self, launch: Launch<'_>, room: Room) -> Vec<(Tile, Arc<Version>)> {
        let whole = self.shape.groups(launch.sizes);
        let form = Form {
            alignments: self.layout.alignments(launch.words),
            is_split: self.shape.is_split(whole, room),
        };
        let careful = self.version(launch, &form, whole);
        if self.shape.grouping != Grouping::Fitted || whole.items() < BORDERED_ITEMS {
            return vec![(whole, careful)];
        }
        let quick = self.version(launch, &form, whole.centre());
        let interior = self.survey.interior(launch, &quick.facts, whole.centre(), whole);
        let borders = whole.split_at(interior).filter(|&piece| piece != interior);
        [(interior, quick)].into_iter().chain(borders.map(|piece| (piece, careful.clone()))).collect()
    }

    fn version(&mut self, launch: Launch<'_>, form: &Form, groups: Tile) -> Arc<Version> {
        let mut facts = if self.is_general {
            self.layout.without_sizes(self.layout.facts(launch, self.survey.nothing_proved()))
        } else {
            self.layout.facts(launch, self.survey.proved(&self.survey.ranges(launch, groups)))
        };
        let Memory { are_arrays_apart, has_small_offsets, .. } = facts.memory;
        facts.memory = Memory { are_arrays_apart, has_small_offsets, ..Memory::default() };
        let mut alike = self.versions.iter().filter(|version| version.form == *form);
        let facts = facts.among(alike.clone().map(|version| &version.facts), EXACT_VERSIONS);
        if let Some(version) = alike.find(|version| version.facts == facts) {
            return version.clone();
        }
        let version = Arc::new(Version {
            kernel: self.kernel.clone(),
            shape: self.shape.clone(),
            answers: self.survey.answers(&facts),
            facts,
            form: form.clone(),
            code: Default::default(),
        });
        self.versions.push(version.clone());
        version
    }
}
