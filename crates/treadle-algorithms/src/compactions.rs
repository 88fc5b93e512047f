//! Algorithms that keep some of the elements, in their order.

use crate::context::Access;
use crate::searches::matches;
use crate::{Context, Result, Scalar, Sequence, Term, count_if};

pub(crate) fn compact(cx: &Context, x: &Sequence, keep: &Sequence) -> Result<Sequence> {
    cx.bounded_result(&cx.element(&x.source)?, x.length, Access::Writes, |sink| {
        cx.compact(keep, &x.source, sink)
    })
}

pub fn copy_if(
    cx: &Context,
    x: &Sequence,
    keep: Option<&Term>,
    stencil: Option<&Sequence>,
) -> Result<Sequence> {
    compact(cx, x, &x.selected(keep, stencil)?)
}

pub fn remove_if(
    cx: &Context,
    x: &Sequence,
    test: Option<&Term>,
    stencil: Option<&Sequence>,
) -> Result<Sequence> {
    compact(cx, x, &x.selected(test, stencil)?.negated())
}

pub fn remove(cx: &Context, x: &Sequence, value: &Term) -> Result<Sequence> {
    compact(cx, x, &matches(cx, x, value)?.negated())
}

pub fn unique(cx: &Context, x: &Sequence, equal: Option<&Term>) -> Result<Sequence> {
    compact(cx, x, &x.heads(equal))
}

pub fn unique_by_key(
    cx: &Context,
    keys: &Sequence,
    values: &Sequence,
    equal: Option<&Term>,
) -> Result<Sequence> {
    compact(cx, &Sequence::zipped(&[keys, values])?, &keys.heads(equal))
}

pub fn unique_count(cx: &Context, x: &Sequence, equal: Option<&Term>) -> Result<Scalar> {
    count_if(cx, &x.heads(equal), None)
}

/// The elements that pass and then the others, and how many pass.
pub fn partition(
    cx: &Context,
    x: &Sequence,
    test: Option<&Term>,
    stencil: Option<&Sequence>,
) -> Result<(Sequence, i64)> {
    // The test is made once, so that the two parts add up whatever it does.
    let (flags, mut count) = (cx.stored(&x.selected(test, stencil)?)?, 0);
    let result = cx.result(&cx.element(&x.source)?, x.length, Access::Writes, |sink| {
        count = cx.compact(&flags, &x.source, sink)?;
        cx.compact(&flags.negated(), &x.source, &sink.slice(count, x.length - count)).map(drop)
    })?;
    Ok((result, count))
}
