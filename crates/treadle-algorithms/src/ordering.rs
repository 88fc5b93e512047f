//! Sorts and merges.

use treadle_jit::Error;

use crate::context::Access;
use crate::maps::unified;
use crate::sequence::comparison;
use crate::sorter::{Cargo, Sorter};
use crate::term::closure;
use crate::{Context, INDEX, Result, Sequence, Term};

pub fn sort(cx: &Context, x: &Sequence, less: Option<&Term>) -> Result<Sequence> {
    sort_keys(cx, x, less, Cargo::Nothing)
}

pub fn stable_sort(cx: &Context, x: &Sequence, less: Option<&Term>) -> Result<Sequence> {
    sort_keys(cx, x, less, Cargo::Ties)
}

fn sort_keys(cx: &Context, x: &Sequence, less: Option<&Term>, cargo: Cargo) -> Result<Sequence> {
    cx.result(&cx.element(&x.source)?, x.length, Access::Rereads, |sink| {
        Sorter::new(cx, x, cargo, less)?.sort(sink, &Term::Empty)
    })
}

/// It is stable.
pub fn sort_by_key(
    cx: &Context,
    keys: &Sequence,
    values: &Sequence,
    less: Option<&Term>,
) -> Result<Sequence> {
    let ty = cx.element(&Sequence::zipped(&[keys, values])?.source)?;
    cx.result(&ty, keys.length, Access::Rereads, |sink| {
        Sorter::new(cx, keys, Cargo::Values(&values.source), less)?.sort(&sink.items()[0], &sink.items()[1])
    })
}

pub fn argsort(cx: &Context, x: &Sequence, less: Option<&Term>) -> Result<Sequence> {
    cx.result(&INDEX, x.length, Access::Rereads, |sink| put_order(cx, x, less, sink))
}

pub(crate) fn put_order(cx: &Context, x: &Sequence, less: Option<&Term>, sink: &Term) -> Result<()> {
    Sorter::new(cx, x, Cargo::Positions, less)?.sort(&Term::None, sink)
}

pub fn merge(cx: &Context, a: &Sequence, b: &Sequence, less: Option<&Term>) -> Result<Sequence> {
    let (a, b, ty) = unified(cx, a, b)?;
    cx.result(&ty, joint_length(&a, &b)?, Access::Writes, |sink| cx.merge(&a, &b, &comparison(less), sink))
}

pub fn merge_by_key(
    cx: &Context,
    a_keys: &Sequence,
    b_keys: &Sequence,
    a_values: &Sequence,
    b_values: &Sequence,
    less: Option<&Term>,
) -> Result<Sequence> {
    let (a, b) = (Sequence::zipped(&[a_keys, a_values])?, Sequence::zipped(&[b_keys, b_values])?);
    merge(cx, &a, &b, Some(&closure!("terms.by_key", comparison(less))))
}

pub(crate) fn joint_length(a: &Sequence, b: &Sequence) -> Result<i64> {
    a.length
        .checked_add(b.length)
        .ok_or_else(|| Error::Value("the two sequences are too long to join".to_owned()))
}
