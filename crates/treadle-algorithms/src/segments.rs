//! Algorithms on each segment of a sequence. Segment `s` runs from `offsets[s]` to `offsets[s + 1]`.

use treadle_jit::Error;

use crate::context::Access;
use crate::ordering::put_order;
use crate::primitives::Ties;
use crate::term::closure;
use crate::{Context, Fold, INDEX, Result, Sequence, Term};

/// A long segment's whole tiles of this length are reduced first, side by side.
const TILE: i64 = 2048;

/// Gives the number of segments. On a device the error comes later, so offsets must still not be trusted.
fn check(cx: &Context, x: &Sequence, offsets: &Sequence) -> Result<i64> {
    if offsets.length == 0 {
        return Err(Error::Value("`offsets` must have one more item than there are segments".to_owned()));
    }
    cx.for_each(offsets.length, &closure!("segments.check_offset", offsets, offsets.length, x.length))?;
    Ok(offsets.length - 1)
}

pub fn segmented_reduce(
    cx: &Context,
    x: &Sequence,
    offsets: &Sequence,
    op: &Term,
    init: Option<&Term>,
) -> Result<Sequence> {
    let (count, fold) = (check(cx, x, offsets)?, Fold::new(cx, x, op, init)?);
    let empty = fold.total_of_nothing(op).unwrap_or(Term::None);
    let totals = segment_totals(cx, x.length, &fold, offsets, &empty)?;
    cx.result(&fold.ty, count, Access::Writes, |sink| cx.copy(count, &totals, sink))
}

/// A source of the total of each segment of `n` elements. `empty` is that of one with none, or `None`.
pub(crate) fn segment_totals(
    cx: &Context,
    n: i64,
    fold: &Fold,
    offsets: &Sequence,
    empty: &Term,
) -> Result<Term> {
    let terms = Term::tuple([fold.source.clone(), fold.op.clone(), Term::flag(fold.commutes)]);
    let (tiles, segments) = (n / TILE, Term::tuple([offsets.into(), (offsets.length - 1).into(), n.into()]));
    let totals = cx.allocate(&fold.ty, tiles)?;
    if tiles > 0 {
        cx.for_each(tiles, &closure!("segments.reduce_tile", &terms, &segments, TILE, &totals))?;
    }
    Ok(closure!("segments.segment_total", terms, segments, TILE, totals, &fold.init, empty))
}

pub fn segmented_sort(
    cx: &Context,
    x: &Sequence,
    offsets: &Sequence,
    less: Option<&Term>,
) -> Result<Sequence> {
    sort_segments(cx, x, x, offsets, less)
}

pub fn segmented_sort_by_key(
    cx: &Context,
    keys: &Sequence,
    values: &Sequence,
    offsets: &Sequence,
    less: Option<&Term>,
) -> Result<Sequence> {
    sort_segments(cx, keys, &Sequence::zipped(&[keys, values])?, offsets, less)
}

/// Two stable sorts: by the keys, and then by the segments.
fn sort_segments(
    cx: &Context,
    keys: &Sequence,
    items: &Sequence,
    offsets: &Sequence,
    less: Option<&Term>,
) -> Result<Sequence> {
    let (n, count) = (keys.length, check(cx, keys, offsets)?);
    cx.result(&cx.element(&items.source)?, n, Access::Rereads, |sink| {
        let order = Sequence::new(cx.allocate(&INDEX, n)?, n);
        put_order(cx, keys, less, &order.source)?;
        let is_narrow = Term::flag(i32::try_from(count).is_ok());
        let segments = order.transformed(&closure!("segments.segment_of", offsets, count, is_narrow));
        cx.sort((&segments, &items.permuted(&order).source), None, Ties::Kept, (&Term::None, sink))
    })
}
