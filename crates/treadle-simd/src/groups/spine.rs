//! The *spine* of a kernel: its barriers, and the control flow that the whole group follows to them.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{Exit, Function, Inst, Op, Region};

use crate::shapes::Shapes;

pub(super) struct Spine {
    /// Uniform here means the same for the whole group.
    pub(super) shapes: Shapes,
    insts: EntitySet<Inst>,
    /// The other instructions of the regions that hold those.
    between: EntitySet<Inst>,
    /// Places along the spine are numbered from 1, in the order in which a group passes them.
    pub(super) places: SecondaryMap<Inst, i32>,
    pub(super) regions: SecondaryMap<Region, Places>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Places {
    pub(super) start: i32,
    pub(super) exit: i32,
    /// Where work-items that leave the region wait.
    pub(super) after: i32,
}

/// Votes and shuffles have become barriers, unless they stay within a gang.
pub(super) fn is_cut(op: Op) -> bool {
    matches!(op, Op::Barrier(_))
}

impl Spine {
    pub(super) fn new(function: &Function) -> Self {
        let shapes = super::shapes_in_group(function);
        let (insts, between, places, regions) = Default::default();
        let mut spine = Self { shapes, insts, between, places, regions };
        let mut cuts = EntitySet::new();
        function.walk(function.body, &mut |inst| cuts.extend(is_cut(function[inst].op).then_some(inst)));
        let last = spine.number(function, function.body, &cuts, 0);
        spine.regions[function.body].after = last + 1;
        spine
    }

    pub(super) fn contains(&self, inst: Inst) -> bool {
        self.insts.contains(inst)
    }

    /// Whether the results of `inst` may be used on the other side of a cut.
    pub(super) fn is_cut_around(&self, inst: Inst) -> bool {
        !self.insts.is_empty() && self.between.contains(inst)
    }

    /// The arms of a branch in the order in which they run. One with no barrier goes first, since work-items
    /// that skip a barrier must not be waited for.
    pub(super) fn order(function: &Function, op: Op) -> Vec<Region> {
        let mut regions = op.regions().to_vec();
        regions.sort_by_key(|&region| function.contains(region, &is_cut));
        regions
    }

    fn number(&mut self, function: &Function, region: Region, cuts: &EntitySet<Inst>, mut place: i32) -> i32 {
        self.regions[region].start = place + 1;
        for &inst in &function[region].insts {
            place += 1;
            self.places[inst] = place;
            if cuts.is_empty() || !self.belongs(function, inst, cuts) {
                self.between.insert(inst);
                continue;
            }
            self.insts.insert(inst);
            let regions = Self::order(function, function[inst].op);
            place =
                regions.iter().fold(place, |place, &nested| self.number(function, nested, cuts, place)) + 1;
            regions.into_iter().for_each(|nested| self.regions[nested].after = place);
        }
        self.regions[region].exit = place + 1;
        place + 1
    }

    /// Whether `inst` is a cut, holds one, or holds a jump that the whole group makes along the spine.
    fn belongs(&self, function: &Function, inst: Inst, cuts: &EntitySet<Inst>) -> bool {
        let mut belongs = cuts.contains(inst);
        for region in function[inst].op.regions() {
            function.walk_regions(region, &mut |nested| {
                belongs |= function[nested].insts.iter().any(|&inst| cuts.contains(inst));
                if let Exit::Leave(target, _) = function[nested].exit {
                    belongs |= self.regions[target].start > 0 && !self.shapes.gathers_lanes(target);
                }
            });
        }
        belongs
    }
}
