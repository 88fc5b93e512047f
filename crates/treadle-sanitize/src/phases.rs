//! Which accesses can fall between the same two barriers of a group. No others can race in local memory.

use rustc_hash::FxHashMap;
use treadle_ir::{Exit, Function, Inst, Op, Region, Scope};

use crate::subject::barrier_scope;

/// The barriers that may be the last to have been passed, as bits. Two may share a bit.
pub(crate) type Phase = u64;
const ANY_PHASE: Phase = u64::MAX;

#[derive(Default)]
pub(crate) struct Phases {
    accesses: FxHashMap<Inst, Phase>,
    barriers: FxHashMap<Inst, Phase>,
    /// In which each region may be left.
    exits: FxHashMap<Region, Phase>,
}

impl Phases {
    /// Nothing is known of a function that `is_called`.
    pub(crate) fn new(function: &Function, is_called: bool) -> Self {
        let mut phases = Self::default();
        phases.region(function, function.body, if is_called { ANY_PHASE } else { 1 });
        phases
    }

    /// An access that needs no test of its own is in no phase. Barriers do not keep other groups from global memory.
    pub(crate) fn of(&self, access: Inst, is_local: bool) -> Phase {
        self.accesses.get(&access).map_or(0, |&phase| if is_local { phase } else { ANY_PHASE })
    }

    fn exit(&self, region: Region) -> Phase {
        self.exits.get(&region).copied().unwrap_or_default()
    }

    fn region(&mut self, function: &Function, region: Region, mut phase: Phase) {
        let insts = &function[region].insts;
        for (position, &inst) in insts.iter().enumerate() {
            match function[inst].op {
                Op::Load if is_overwritten(function, inst, &insts[position + 1..]) => {}
                op if op.is_access() => *self.accesses.entry(inst).or_default() |= phase,
                op if barrier_scope(op).is_some_and(|scope| scope != Scope::Warp) => {
                    let next = 2u64.rotate_left(self.barriers.len() as u32);
                    phase = *self.barriers.entry(inst).or_insert(next);
                }
                Op::Loop(body) | Op::For(body) => loop {
                    phase |= self.exit(body);
                    self.region(function, body, phase);
                    if self.exit(body) & !phase == 0 {
                        break;
                    }
                },
                op @ (Op::If(..) | Op::Block(_)) => {
                    op.regions().into_iter().for_each(|nested| self.region(function, nested, phase));
                    phase = op.regions().into_iter().fold(0, |all, nested| all | self.exit(nested));
                }
                _ => {}
            }
        }
        if let Exit::Leave(target, _) = function[region].exit {
            *self.exits.entry(target).or_default() |= phase;
        }
    }
}

/// Whether the work-item goes straight on to write what it has read. Whatever races with the read races with that.
fn is_overwritten(function: &Function, load: Inst, later: &[Inst]) -> bool {
    let is_plain =
        |op: Op| op.is_pure() || matches!(op, Op::Load | Op::Store | Op::Index { .. } | Op::Check(_));
    let overwrites = |&inst: &Inst| {
        function[inst].op == Op::Store
            && function[inst].args[..2] == function[load].args[..2]
            && function.accessed(inst) == function.accessed(load)
    };
    later.iter().take_while(|&&inst| is_plain(function[inst].op)).any(overwrites)
}
