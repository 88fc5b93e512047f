//! Whether some code may change memory that was there before it.

use rustc_hash::{FxHashMap, FxHashSet};
use treadle_ir::{Exit, FuncId, Function, Inst, Module, Op, Region, Scalar};

use super::Lowering;
use crate::limits::descend;
use crate::value::Part;

impl Lowering<'_, '_> {
    /// Asks it of the current region's instructions from this position on.
    pub(super) fn may_overwrite(&self, start: usize) -> bool {
        let function = self.ir.function();
        let mut search = Search { module: &self.compiler.module, calls: FxHashMap::default() };
        search.insts(&mut Frame::new(&function), &function[self.ir.region].insts[start..]).is_none()
    }
}

/// For each of several values, whether it is a buffer that the code itself made.
type Novelty = Vec<bool>;

/// Its methods give nothing once they find a write to old memory.
struct Search<'m> {
    module: &'m Module,
    calls: FxHashMap<(FuncId, Novelty), Option<Novelty>>,
}

struct Frame<'f> {
    function: &'f Function,
    new: FxHashSet<Part>,
    /// What holds on all the exits so far from each region.
    exits: FxHashMap<Region, Novelty>,
}

impl<'f> Frame<'f> {
    fn new(function: &'f Function) -> Self {
        Self { function, new: FxHashSet::default(), exits: FxHashMap::default() }
    }

    fn novelty(&self, values: &[Part]) -> Novelty {
        values.iter().map(|value| self.new.contains(value)).collect()
    }

    fn learn(&mut self, values: &[Part], novelty: Novelty) {
        self.new.extend(values.iter().zip(novelty).filter_map(|(&value, is_new)| is_new.then_some(value)));
    }
}

fn both(x: Novelty, y: Novelty) -> Novelty {
    x.into_iter().zip(y).map(|(x, y)| x && y).collect()
}

impl Search<'_> {
    fn insts(&mut self, frame: &mut Frame, insts: &[Inst]) -> Option<()> {
        let function = frame.function;
        for inst in insts.iter().map(|&inst| &function[inst]) {
            inst.op.regions().into_iter().try_for_each(|region| descend(|| self.region(frame, region)))?;
            let given = frame.novelty(&inst.args);
            let is_old = |(&arg, &is_new): (&Part, &bool)| !is_new && function.scalar(arg) == Scalar::Ptr;
            let results = match inst.op {
                Op::Store | Op::Atomic(_) if !given[0] => return None,
                Op::Native(_) if inst.args.iter().zip(&given).any(is_old) => return None,
                // Other work-items write while this one waits.
                op if op.is_collective() => return None,
                Op::Allocate { .. } | Op::Private { .. } => vec![true],
                Op::Call(callee) => self.call(callee, given)?,
                Op::Launch(sweep) => self.call(self.module.sweeps[sweep].function, given)?,
                Op::If(..) | Op::Block(_) => {
                    let exits =
                        inst.op.regions().into_iter().filter_map(|region| frame.exits.remove(&region));
                    exits.reduce(both).unwrap_or_default()
                }
                _ => Vec::new(),
            };
            frame.learn(&inst.results, results);
        }
        Some(())
    }

    fn region(&mut self, frame: &mut Frame, region: Region) -> Option<()> {
        let data = &frame.function[region];
        self.insts(frame, &data.insts)?;
        if let Exit::Leave(target, values) = &data.exit {
            let left = frame.exits.remove(target).into_iter().fold(frame.novelty(values), both);
            frame.exits.insert(*target, left);
        }
        Some(())
    }

    fn call(&mut self, callee: FuncId, arguments: Novelty) -> Option<Novelty> {
        let key = (callee, arguments);
        if let Some(known) = self.calls.get(&key) {
            return known.clone();
        }
        // A function that recurses may do anything, and so may one whose code is not written yet.
        self.calls.insert(key.clone(), None);
        let function = self.module.functions.get(callee)?;
        let body = &function[function.body];
        if body.insts.is_empty() && body.exit == Exit::Unreachable {
            return None;
        }
        let mut frame = Frame::new(function);
        frame.learn(function.params(), key.1.clone());
        self.region(&mut frame, function.body)?;
        let results = Some(frame.exits.remove(&function.body).unwrap_or_default());
        self.calls.insert(key, results.clone());
        results
    }
}
