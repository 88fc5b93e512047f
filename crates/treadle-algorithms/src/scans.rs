//! Running totals, of the whole sequence or of each run of equal keys.

use treadle_front::Type;

use crate::context::Access;
use crate::term::closure;
use crate::{Context, Fold, INDEX, Result, Sequence, Term};

/// The CPU notes a bit for each element, and a word for each block.
const ELEMENTS_PER_NOTE: i64 = 63;

pub fn inclusive_scan(cx: &Context, x: &Sequence, op: &Term, init: Option<&Term>) -> Result<Sequence> {
    scan(cx, x, &Fold::new(cx, x, op, init)?, false)
}

pub fn exclusive_scan(cx: &Context, x: &Sequence, op: &Term, init: &Term) -> Result<Sequence> {
    scan(cx, x, &Fold::new(cx, x, op, Some(init))?, true)
}

fn scan(cx: &Context, x: &Sequence, fold: &Fold, is_exclusive: bool) -> Result<Sequence> {
    cx.result(&fold.ty, x.length, Access::Follows(&x.source), |sink| {
        cx.scan(x.length, fold, is_exclusive, sink)
    })
}

impl Fold {
    /// The fold of pairs: how many runs have started, and the total of the last.
    fn by_runs(&self, heads: &Sequence) -> Self {
        Self {
            source: Term::tuple([heads.converted(&INDEX).source, self.source.clone()]),
            op: closure!("folds.within_run", &self.op),
            init: Term::None,
            ty: Type::Tuple(vec![INDEX, self.ty.clone()]),
            commutes: false,
        }
    }
}

pub fn inclusive_scan_by_key(
    cx: &Context,
    keys: &Sequence,
    values: &Sequence,
    op: &Term,
    equal: Option<&Term>,
) -> Result<Sequence> {
    keys.require_length(values)?;
    scan_runs(cx, &keys.heads(equal), &Fold::new(cx, values, op, None)?)
}

pub fn exclusive_scan_by_key(
    cx: &Context,
    keys: &Sequence,
    values: &Sequence,
    op: &Term,
    init: &Term,
    equal: Option<&Term>,
) -> Result<Sequence> {
    keys.require_length(values)?;
    let (heads, mut fold) = (keys.heads(equal), Fold::new(cx, values, op, Some(init))?);
    fold.source = closure!("folds.delayed", &heads, &fold.source, &fold.init);
    scan_runs(cx, &heads, &fold)
}

fn scan_runs(cx: &Context, heads: &Sequence, fold: &Fold) -> Result<Sequence> {
    cx.result(&fold.ty, heads.length, Access::Writes, |sink| {
        let n = heads.length;
        if n > 0 && cx.device.is_host() {
            return cx
                .call("algorithms.cpu_runs.scan_runs", &[&n.into(), &heads.source, &fold.terms(), sink])
                .map(drop);
        }
        cx.scan(n, &fold.by_runs(heads), false, &Term::tuple([Term::None, sink.clone()]))
    })
}

/// The first key and the total of each run.
pub fn reduce_by_key(
    cx: &Context,
    keys: &Sequence,
    values: &Sequence,
    op: &Term,
    equal: Option<&Term>,
) -> Result<Sequence> {
    keys.require_length(values)?;
    let (n, heads, fold) = (keys.length, keys.heads(equal), Fold::new(cx, values, op, None)?);
    let ty = Type::Tuple(vec![cx.element(&keys.source)?, fold.ty.clone()]);
    if n == 0 {
        return cx.bounded_result(&ty, 0, Access::Writes, |_| Ok(0));
    }
    // A thread does best with whole runs, and a GPU with the same work in each lane.
    if cx.device.is_host() {
        let notes = cx.allocate(&INDEX, n / ELEMENTS_PER_NOTE + 3)?;
        let count = cx.call("algorithms.cpu_runs.count_runs", &[&n.into(), &heads.source, &notes])?;
        return cx.bounded_result(&ty, count, Access::Rereads, |sink| {
            let terms = [&n.into(), &keys.source, &fold.terms(), &notes, sink];
            cx.call("algorithms.cpu_runs.reduce_runs", &terms).map(|_| count)
        });
    }
    cx.bounded_result(&ty, n, Access::Writes, |sink| {
        let count = cx.allocate(&INDEX, 1)?;
        cx.scan(n, &fold.by_runs(&heads), false, &closure!("folds.put_run", keys, &heads, n, sink, &count))?;
        cx.read_count(&count)
    })
}
