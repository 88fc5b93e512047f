//! Algorithms on each segment of a sequence. Segment `s` runs from `offsets[s]` to `offsets[s + 1]`.

use treadle_jit::Error;

use crate::context::Access;
use crate::ordering::put_order;
use crate::sorter::{Cargo, Sorter};
use crate::term::closure;
use crate::{Context, Fold, INDEX, Result, Sequence, Term};

/// A long segment's whole tiles of this length are reduced first, side by side.
const TILE: i64 = 2048;

fn count_segments(offsets: &Sequence) -> Result<i64> {
    let refuse = || Error::Value("`offsets` must have one more item than there are segments".to_owned());
    (offsets.length > 0).then_some(offsets.length - 1).ok_or_else(refuse)
}

/// Gives the number of segments. On a device the error comes later, so offsets must still not be trusted.
fn check(cx: &Context, x: &Sequence, offsets: &Sequence) -> Result<i64> {
    let (count, length) = (count_segments(offsets)?, offsets.length);
    cx.for_each_visiting(length, length, &closure!("segments.check_offset", offsets, length, x.length))?;
    Ok(count)
}

/// What the kernel language takes as `segments`.
fn segments(x: &Sequence, offsets: &Sequence) -> Term {
    Term::tuple([offsets.into(), (offsets.length - 1).into(), x.length.into()])
}

pub fn segmented_reduce(
    cx: &Context,
    x: &Sequence,
    offsets: &Sequence,
    op: &Term,
    init: Option<&Term>,
) -> Result<Sequence> {
    let (count, fold) = (check(cx, x, offsets)?, Fold::new(cx, x, op, init)?);
    let (terms, segments, tiles) = (fold.terms(), segments(x, offsets), x.length / TILE);
    // With no tiles nothing reads their totals, so any source of the type will do.
    let totals = if tiles > 0 { cx.allocate(&fold.ty, tiles)? } else { fold.source.clone() };
    if tiles > 0 {
        cx.for_each(tiles, &closure!("segments.reduce_tile", &terms, &segments, TILE, &totals))?;
    }
    let empty = fold.total_of_nothing(op).unwrap_or(Term::None);
    let source = closure!("segments.segment_total", terms, segments, TILE, totals, &fold.init, empty);
    cx.result(&fold.ty, count, Access::Writes, |sink| {
        cx.for_each_visiting(count, count.saturating_add(x.length), &closure!("terms.move", source, sink))
    })
}

pub fn segmented_sort(
    cx: &Context,
    x: &Sequence,
    offsets: &Sequence,
    less: Option<&Term>,
) -> Result<Sequence> {
    sort_segments(cx, x, None, offsets, less)
}

pub fn segmented_sort_by_key(
    cx: &Context,
    keys: &Sequence,
    values: &Sequence,
    offsets: &Sequence,
    less: Option<&Term>,
) -> Result<Sequence> {
    sort_segments(cx, keys, Some(values), offsets, less)
}

fn sort_segments(
    cx: &Context,
    keys: &Sequence,
    values: Option<&Sequence>,
    offsets: &Sequence,
    less: Option<&Term>,
) -> Result<Sequence> {
    let items = values.map_or_else(|| Ok(keys.clone()), |values| Sequence::zipped(&[keys, values]))?;
    // The CPU's sort checks the offsets itself.
    let count = if cx.device.is_host() { count_segments(offsets)? } else { check(cx, keys, offsets)? };
    let n = keys.length;
    cx.result(&cx.element(&items.source)?, n, Access::Rereads, |sink| {
        if cx.device.is_host() {
            let (cargo, out_keys, out_values) = match values {
                Some(values) => (Cargo::Values(&values.source), &sink.items()[0], &sink.items()[1]),
                None => (Cargo::Ties, sink, &Term::Empty),
            };
            return Sorter::new(cx, keys, cargo, less)?.sort_each(
                &segments(keys, offsets),
                out_keys,
                out_values,
            );
        }
        // Two stable sorts give every lane the same work: by the keys, and then by the segments.
        let order = Sequence::new(cx.allocate(&INDEX, n)?, n);
        put_order(cx, keys, less, &order.source)?;
        let is_narrow = Term::flag(i32::try_from(count).is_ok());
        let segments = order.transformed(&closure!("segments.segment_of", offsets, count, is_narrow));
        Sorter::new(cx, &segments, Cargo::Values(&items.permuted(&order).source), None)?
            .sort(&Term::None, sink)
    })
}
