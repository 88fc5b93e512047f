//! Reduction, scan and compaction. Each first finds the total of every group's span.

use super::tiling::Tiling;
use crate::term::closure;
use crate::{Context, Fold, INDEX, Result, Term, bytes_of};

pub(crate) fn reduce(cx: &Context, n: i64, fold: &Fold, sink: &Term) -> Result<()> {
    let (groups, span) = tiling(cx, fold).spans(cx, n);
    if groups == 1 {
        return fold_spans(cx, (n, span), fold, &fold.source, &fold.init, sink);
    }
    let partials = cx.allocate(&fold.ty, groups)?;
    fold_spans(cx, (n, span), fold, &fold.source, &Term::None, &partials)?;
    fold_spans(cx, (groups, groups), fold, &partials, &fold.init, sink)
}

pub(crate) fn scan(cx: &Context, n: i64, fold: &Fold, is_exclusive: bool, sink: &Term) -> Result<()> {
    let tiling = tiling(cx, fold);
    let (groups, span) = tiling.spans(cx, n);
    let partials = cx.allocate(&fold.ty, groups)?;
    if groups > 1 {
        fold_spans(cx, ((groups - 1) * span, span), fold, &fold.source, &Term::None, &partials)?;
    }
    let (tile, totals) = (Term::local(&fold.ty, tiling.size())?, Term::local(&fold.ty, tiling.group)?);
    let (n, span, is_exclusive, items) = (n.into(), span.into(), is_exclusive.into(), tiling.items());
    let Fold { source, op, init, .. } = fold;
    let terms = [&n, &span, source, op, init, &is_exclusive, &partials, sink, &items, &tile, &totals];
    cx.launch("algorithms.gpu_folds.scan", groups, tiling.group, &terms)
}

pub(crate) fn compact(cx: &Context, n: i64, keep: &Term, source: &Term, sink: &Term) -> Result<i64> {
    let count = cx.allocate(&INDEX, 1)?;
    let fold = Fold {
        source: closure!("gpu_folds.tally", keep),
        op: closure!("gpu_folds.add_tallies"),
        init: Term::None,
        ty: INDEX,
        // But for the lowest bit, which is dropped from the total of a span.
        commutes: true,
    };
    scan(cx, n, &fold, false, &closure!("gpu_folds.place_kept", n, source, sink, &count))?;
    cx.read_count(&count)
}

fn tiling(cx: &Context, fold: &Fold) -> Tiling {
    Tiling::fit(cx, bytes_of(&fold.ty), bytes_of(&fold.ty))
}

fn fold_spans(
    cx: &Context,
    (n, span): (i64, i64),
    fold: &Fold,
    source: &Term,
    init: &Term,
    sink: &Term,
) -> Result<()> {
    let tiling = tiling(cx, fold);
    let tile = if fold.commutes { Term::None } else { Term::local(&fold.ty, tiling.size())? };
    let totals = Term::local(&fold.ty, tiling.group)?;
    let terms = [&n.into(), &span.into(), source, &fold.op, init, sink, &tiling.items(), &tile, &totals];
    cx.launch("algorithms.gpu_folds.reduce", (n - 1) / span + 1, tiling.group, &terms)
}
