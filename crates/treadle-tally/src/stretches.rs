//! Finds the stretches of a function, and makes a copy of it that counts their runs.

use std::collections::BTreeSet;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use treadle_ir::{
    Ambient, Amount, Argument, Binary, Constant, Exit, FuncId, Function, Inlining, Inst, Op, Region, Scalar,
    Span, SweepId, Value, Worth,
};

use crate::frame::{Role, allocate_peaks};
use crate::lines::Place;
use crate::origins::{Space, Summary};
use crate::pass::{Call, Cost, Open, Pass, Site, cost_at};
use crate::{Count, worth};

/// Gives the copy, if the function needs one, and the cost of its first stretch. One that `recurses` counts that
/// stretch itself, since calls of it are made before the cost is known.
pub(crate) fn count_stretches(
    pass: &mut Pass,
    open: &mut Open,
    site: &Site,
    recurses: bool,
) -> (Option<Function>, Cost) {
    let (function, summary) =
        (pass.kernel.module.functions[site.function].clone(), pass.origins.of(site.function));
    let (body, (stretches, depths, seen)) = (function.body, Default::default());
    let mut walk = Walk { pass, open, site, summary, function, buffer: None, stretches, depths, seen };
    let (first, mut cost) = (walk.start(body, None), Cost::new());
    walk.region(body, first, 0);
    if recurses {
        walk.buffer();
    } else {
        std::mem::swap(&mut cost, &mut walk.stretches[first].cost);
    }
    let one = walk.function.constant(Constant::int(Scalar::I64, 1));
    for Stretch { region, after, cost } in std::mem::take(&mut walk.stretches) {
        walk.count(region, after, cost, one);
    }
    (walk.buffer.map(|_| walk.function), cost)
}

struct Stretch {
    region: Region,
    /// `None` if it starts the region.
    after: Option<Inst>,
    cost: Cost,
}

struct Walk<'p, 'a> {
    pass: &'p mut Pass<'a>,
    open: &'p mut Open,
    site: &'p Site,
    summary: Rc<Summary>,
    function: Function,
    /// The parameter that has the counters. The function is copied if it has one, so every change asks for it.
    buffer: Option<Value>,
    stretches: Vec<Stretch>,
    depths: SecondaryMap<Region, usize>,
    /// A line runs as often as its first operation.
    seen: BTreeSet<Place>,
}

impl Walk<'_, '_> {
    fn start(&mut self, region: Region, after: Option<Inst>) -> usize {
        self.stretches.push(Stretch { region, after, cost: Cost::new() });
        self.stretches.len() - 1
    }

    /// Gives the depth of the outermost region that is left from here.
    fn region(&mut self, region: Region, mut stretch: usize, depth: usize) -> usize {
        self.depths[region] = depth;
        let mut outermost = depth;
        for inst in self.function[region].insts.clone() {
            let op = self.function[inst].op;
            let mut left = depth + 1;
            match op {
                Op::Block(body) => match self.function[body].worth {
                    Worth::Instructions => left = self.region(body, stretch, depth + 1),
                    Worth::Amount(amount) => self.amount(region, inst, amount, stretch),
                    _ => {}
                },
                Op::If(..) | Op::Loop(_) | Op::For(_) => {
                    for nested in op.regions() {
                        let first = self.start(nested, None);
                        left = left.min(self.region(nested, first, depth + 1));
                    }
                }
                _ => self.inst(region, inst, stretch),
            }
            if left <= depth {
                (stretch, outermost) = (self.start(region, Some(inst)), outermost.min(left));
            }
        }
        match self.function[region].exit {
            Exit::Leave(target, _) => outermost.min(self.depths[target]),
            Exit::Unreachable => outermost,
        }
    }

    fn inst(&mut self, region: Region, inst: Inst, stretch: usize) {
        let (op, place) = (self.function[inst].op, self.place(inst));
        let is_users = self.pass.lines.own(self.function[inst].span).is_some();
        let has_lanes =
            self.open.role.has_lanes(self.pass.options) && !matches!(op, Op::Ambient(Ambient::Word(_)));
        if has_lanes && is_users && self.seen.insert(place) {
            self.charge(stretch, place, [(Count::ActiveLanes, 1)]);
        }
        match op {
            Op::Call(callee) => self.call(inst, callee, stretch),
            Op::Launch(sweep) => self.launch(region, inst, sweep),
            _ => self.charge(stretch, place, worth::of_inst(&self.function, inst, |it| self.space(it))),
        }
    }

    fn call(&mut self, inst: Inst, id: FuncId, stretch: usize) {
        let (callee, site) = (&self.pass.kernel.module.functions[id], self.callee(inst, id));
        // Counters that a rare path were given could not stay in registers.
        if callee.inlining == Inlining::Never && callee[callee.body].worth == Worth::Instructions {
            let role = if self.open.role == Role::Serial { Role::Serial } else { Role::Inner };
            self.function[inst].op = Op::Call(self.pass.frame(site, role).0);
            self.buffer();
            return;
        }
        let Call { copy, cost } = self.pass.call(&site, self.open);
        cost.into_iter().for_each(|((place, count), amount)| self.charge(stretch, place, [(count, amount)]));
        if let Some(copy) = copy {
            let buffer = self.buffer();
            self.function[inst].op = Op::Call(copy);
            self.function[inst].args.push(buffer);
        }
    }

    fn launch(&mut self, region: Region, inst: Inst, id: SweepId) {
        let mut sweep = self.pass.module.sweeps[id].clone();
        let role = if self.open.role == Role::Serial { Role::Sweep(sweep.rank) } else { Role::Inner };
        let counters;
        (sweep.function, counters) = self.pass.frame(self.callee(inst, sweep.function), role);
        if role.has_lanes(self.pass.options) {
            let (sizes, span) = (self.function[inst].args[..sweep.rank].to_vec(), self.function[inst].span);
            let position = self.position(region, inst);
            let operands = insert(&mut self.function, region, position, |function| {
                allocate_peaks(function, region, &sizes, counters, span)
            });
            self.function[inst].args.extend(operands);
            sweep.arguments.push(Argument::Array { item_bytes: 4, rank: 1 });
            sweep.arguments.extend(vec![Argument::Scalar(Scalar::I64); sweep.rank]);
        }
        self.function[inst].op = Op::Launch(self.pass.module.sweeps.push(sweep));
        self.buffer();
    }

    /// Counts what the block `inst` gives.
    fn amount(&mut self, region: Region, inst: Inst, amount: Amount, stretch: usize) {
        let (place, values) = (self.place(inst), self.function[inst].results.clone());
        if amount == Amount::Iterations {
            // Inside a work-item it is only a loop.
            if self.open.role != Role::Serial {
                return;
            }
            self.charge(stretch, place, [(Count::Launches, 1)]);
        }
        let space = values.get(1).map(|&buffer| self.space(buffer)).unwrap_or_default();
        self.count(region, Some(inst), cost_at(place, worth::of_amount(amount, space, 1)), values[0]);
    }

    fn charge(&mut self, stretch: usize, place: Place, amounts: impl IntoIterator<Item = (Count, u64)>) {
        for (count, amount) in amounts {
            *self.stretches[stretch].cost.entry((place, count)).or_default() += amount;
        }
    }

    /// Makes a counter, unless it would cost nothing, and adds `steps` to it at this point.
    fn count(&mut self, region: Region, after: Option<Inst>, cost: Cost, steps: Value) {
        if cost.is_empty() {
            return;
        }
        let (buffer, offset) =
            (self.buffer(), Constant::int(Scalar::I64, 8 * self.open.counters.len() as i128));
        self.open.counters.push(cost);
        let position = after.map_or(0, |inst| self.position(region, inst) + 1);
        let beside = after.or(self.function[region].insts.first().copied());
        let span = beside.map_or_else(Span::default, |inst| self.function[inst].span);
        insert(&mut self.function, region, position, |function| {
            let (offset, word) = (function.constant(offset), [Scalar::I64.into()]);
            let old = function.append(region, Op::Load, &[buffer, offset], &word, span)[0];
            let new = function.append(region, Op::Binary(Binary::Add), &[old, steps], &word, span)[0];
            function.append(region, Op::Store, &[buffer, offset, new], &[], span);
        });
    }

    fn buffer(&mut self) -> Value {
        let body = self.function.body;
        *self.buffer.get_or_insert_with(|| self.function.add_param(body, Scalar::Ptr))
    }

    fn position(&self, region: Region, inst: Inst) -> usize {
        self.function[region].insts.iter().take_while(|&&other| other != inst).count()
    }

    fn place(&self, inst: Inst) -> Place {
        self.pass.lines.own(self.function[inst].span).unwrap_or(self.site.place)
    }

    fn space(&self, value: Value) -> Space {
        self.summary.space(value, &self.site.spaces)
    }

    fn callee(&self, inst: Inst, function: FuncId) -> Site {
        let lines = &self.pass.lines;
        let is_library = lines.is_library(&self.pass.kernel.module.functions[function]);
        let spaces = self.function[inst].args.iter().map(|&arg| self.space(arg)).collect();
        Site { function, spaces, place: if is_library { self.place(inst) } else { lines.first } }
    }
}

/// Moves what `append` adds to a region to this position in it.
fn insert<T>(
    function: &mut Function,
    region: Region,
    position: usize,
    append: impl FnOnce(&mut Function) -> T,
) -> T {
    let later = function[region].insts.split_off(position);
    let result = append(function);
    function[region].insts.extend(later);
    result
}
