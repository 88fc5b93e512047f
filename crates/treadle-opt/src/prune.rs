//! Removes the instructions, results and carried values that nothing needs.

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};
use treadle_ir::{Def, Exit, Function, Inst, Op, Region, Value, Values};

pub(crate) fn prune(function: &mut Function) {
    let mut liveness = Liveness {
        function,
        owners: SecondaryMap::new(),
        parents: SecondaryMap::new(),
        leavers: function.leavers(),
        values: EntitySet::new(),
        insts: EntitySet::new(),
        pending: Vec::new(),
    };
    liveness.solve();
    let Liveness { values, insts, .. } = liveness;
    let kept = &mut SecondaryMap::new();
    kept[function.body] = vec![true; function.results.len()];
    sweep(function, function.body, &values, &insts, kept);
}

struct Liveness<'a> {
    function: &'a Function,
    owners: SecondaryMap<Region, PackedOption<Inst>>,
    /// The instruction whose region holds each instruction.
    parents: SecondaryMap<Inst, PackedOption<Inst>>,
    leavers: SecondaryMap<Region, Vec<Region>>,
    values: EntitySet<Value>,
    insts: EntitySet<Inst>,
    pending: Vec<Value>,
}

impl Liveness<'_> {
    fn solve(&mut self) {
        let function = self.function;
        self.find_roots(function.body);
        for position in 0..function.results.len() {
            self.need_from_leavers(function.body, position);
        }
        while let Some(value) = self.pending.pop() {
            if !self.values.insert(value) {
                continue;
            }
            let (inst, list) = match function.def(value) {
                Def::Result(inst) => (inst, &function[inst].results[..]),
                Def::Param(region) if let Some(inst) = self.owners[region].expand() => {
                    (inst, &function[region].params[function[inst].op.index_params()..])
                }
                _ => continue,
            };
            self.need_inst(inst);
            let Some(position) = list.iter().position(|&other| other == value) else { continue };
            let data = &function[inst];
            for region in data.op.regions() {
                self.need_from_leavers(region, position);
                if data.op.is_loop() {
                    self.pending.push(data.args[data.op.control_args() + position]);
                    self.pending.push(function[region].params[data.op.index_params() + position]);
                    self.pending.extend(data.results.get(position));
                }
            }
        }
    }

    fn find_roots(&mut self, region: Region) {
        let function = self.function;
        let owner = self.owners[region];
        for &inst in &function[region].insts {
            self.parents[inst] = owner;
            let op = function[inst].op;
            for nested in op.regions() {
                self.owners[nested] = inst.into();
                self.find_roots(nested);
            }
            let only_reads = matches!(
                op,
                Op::Load
                    | Op::MaskedLoad
                    | Op::Gather
                    | Op::Get(_)
                    | Op::Stack(_)
                    | Op::Private { .. }
                    | Op::HasStack
            );
            if !(op.is_pure() || only_reads || matches!(op, Op::If(..) | Op::Block(_) | Op::For(_))) {
                self.need_inst(inst);
            }
        }
        if let (Exit::Leave(target, _), Some(owner)) = (&function[region].exit, owner.expand())
            && *target != region
        {
            self.need_inst(owner);
        }
    }

    fn need_inst(&mut self, inst: Inst) {
        let mut next = Some(inst);
        while let Some(inst) = next.filter(|&inst| self.insts.insert(inst)) {
            let data = &self.function[inst];
            let needed = if data.op.regions().is_empty() { data.args.len() } else { data.op.control_args() };
            self.pending.extend(&data.args[..needed]);
            next = self.parents[inst].expand();
        }
    }

    fn need_from_leavers(&mut self, region: Region, position: usize) {
        let values = self.leavers[region].iter().map(|&leaver| self.function[leaver].exit.values()[position]);
        self.pending.extend(values);
    }
}

/// `kept` says, for each enclosing region, which of the values that it is left with remain.
fn sweep(
    function: &mut Function,
    region: Region,
    values: &EntitySet<Value>,
    insts: &EntitySet<Inst>,
    kept: &mut SecondaryMap<Region, Vec<bool>>,
) {
    let mut list = std::mem::take(&mut function[region].insts);
    list.retain(|&inst| insts.contains(inst));
    for &inst in &list {
        let op = function[inst].op;
        let Some(&first) = op.regions().first() else { continue };
        let joined = if let Op::Loop(_) = op { &function[first].params } else { &function[inst].results };
        let keep: Vec<bool> = joined.iter().map(|&value| values.contains(value)).collect();
        retain(&mut function[inst].results, 0, &keep);
        retain(&mut function[inst].args, op.control_args(), &keep);
        for nested in op.regions() {
            retain(&mut function[nested].params, op.index_params(), &keep);
            kept[nested].clone_from(&keep);
            sweep(function, nested, values, insts, kept);
        }
    }
    function[region].insts = list;
    if let Exit::Leave(target, values) = &mut function[region].exit {
        retain(values, 0, &kept[*target]);
    }
}

fn retain(values: &mut Values, fixed: usize, keep: &[bool]) {
    let mut keep = std::iter::repeat_n(&true, fixed).chain(keep);
    values.retain(|_| keep.next() == Some(&true));
}
