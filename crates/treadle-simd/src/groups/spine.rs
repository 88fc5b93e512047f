//! The *spine* of a kernel: its barriers, and the control flow that the whole group follows to them.

use cranelift_entity::{EntitySet, SecondaryMap};
use treadle_ir::{Ambient, Binary, Exit, Function, Inst, Op, Region, Value};

use crate::shapes::{Shape, Shapes};

/// A loop whose index jumps by at least this passes over its neighbours' elements.
const LEAST_STRIDE: i128 = 32;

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

impl Spine {
    pub(super) fn new(function: &Function) -> Self {
        let shapes = Shapes::new(function, |ambient| {
            if let Ambient::LocalId(_) = ambient { Shape::Varying } else { Shape::Uniform }
        });
        let (insts, between, places, regions) = Default::default();
        let mut spine = Self { shapes, insts, between, places, regions };
        let mut cuts = strided_loops(function, |ambient| matches!(ambient, Ambient::LocalId(_)));
        function
            .walk(function.body, &mut |inst| cuts.extend(function[inst].op.is_collective().then_some(inst)));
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
        regions.sort_by_key(|&region| function.contains(region, &Op::is_collective));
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

/// The step, if the carried value at `position` of a `Loop` gains one on every trip.
pub(super) fn step(function: &Function, body: Region, position: usize) -> Option<Value> {
    let (Exit::Leave(target, next), param) = (&function[body].exit, function[body].params[position]) else {
        return None;
    };
    let (Op::Binary(Binary::Add), &[x, y]) =
        function.producer(*next.get(position).filter(|_| *target == body)?)?
    else {
        return None;
    };
    [(x, y), (y, x)].into_iter().find(|&(x, _)| x == param).map(|(_, step)| step)
}

/// Whether a kernel has a grid-stride loop, and so runs best in large groups.
pub fn has_strided_loop(function: &Function) -> bool {
    !strided_loops(function, |ambient| matches!(ambient, Ambient::Id(_) | Ambient::LocalId(_))).is_empty()
}

/// The loops whose index starts at the work-item's and takes long steps. If one gang ran all their trips,
/// it would touch a cache line here and a line there; so the whole group makes each trip together.
fn strided_loops(function: &Function, is_lane: impl Fn(Ambient) -> bool) -> EntitySet<Inst> {
    let shapes = Shapes::new(function, |ambient| if is_lane(ambient) { Shape::LANE } else { Shape::Uniform });
    let is_strided = |index: Value, step: Value| {
        let is_long = function.as_int(step).is_none_or(|step| step >= LEAST_STRIDE);
        matches!(shapes.of(index), Shape::Affine { .. }) && shapes.is_uniform(step) && is_long
    };
    let mut loops = EntitySet::new();
    function.walk(function.body, &mut |inst| {
        let data = &function[inst];
        let (Op::For(body) | Op::Loop(body)) = data.op else { return };
        let params = &function[body].params;
        let strides = match data.op {
            Op::For(_) => is_strided(params[0], data.args[2]),
            _ => (0..params.len()).any(|position| {
                step(function, body, position).is_some_and(|step| is_strided(params[position], step))
            }),
        };
        if strides && function.contains(body, &Op::is_access) {
            loops.insert(inst);
        }
    });
    loops
}
