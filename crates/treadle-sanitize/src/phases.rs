//! Which accesses can fall between the same two barriers of a group. No others can race in local memory.

use rustc_hash::FxHashMap;
use treadle_ir::{Exit, Function, Inst, Op, Region, Scope};

use crate::subject::barrier_scope;

/// The barriers that may be the last to have been passed, as bits. Two may share a bit.
pub(crate) type Phase = u64;
pub(crate) const ANY_PHASE: Phase = u64::MAX;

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

    pub(crate) fn of(&self, access: Inst) -> Phase {
        self.accesses[&access]
    }

    fn exit(&self, region: Region) -> Phase {
        self.exits.get(&region).copied().unwrap_or_default()
    }

    fn region(&mut self, function: &Function, region: Region, mut phase: Phase) {
        for &inst in &function[region].insts {
            match function[inst].op {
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
