//! Running totals, of the whole sequence or of each run of equal keys.

use treadle_front::Type;

use crate::context::Access;
use crate::segments::segment_totals;
use crate::term::closure;
use crate::{Context, Fold, INDEX, Result, Sequence, Term};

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
        cx.scan(heads.length, &fold.by_runs(heads), false, &Term::tuple([Term::None, sink.clone()]))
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
    // A thread does best with whole runs, and a GPU with the same work in each lane.
    if n == 0 || cx.device.is_host() {
        let starts = cx.allocate(&INDEX, n.saturating_add(1))?;
        let count = cx.compact(&heads, &Sequence::indices(n).source, &starts)?;
        let offsets = Sequence::new(closure!("segments.start_or_end", starts, count, n), count + 1);
        let totals = segment_totals(cx, n, &fold, &offsets, &Term::None)?;
        let runs = Term::tuple([keys.permuted(&offsets).source, totals]);
        return cx
            .bounded_result(&ty, count, Access::Writes, |sink| cx.copy(count, &runs, sink).map(|()| count));
    }
    cx.bounded_result(&ty, n, Access::Writes, |sink| {
        let count = cx.allocate(&INDEX, 1)?;
        cx.scan(n, &fold.by_runs(&heads), false, &closure!("folds.put_run", keys, &heads, n, sink, &count))?;
        cx.read_count(&count)
    })
}
