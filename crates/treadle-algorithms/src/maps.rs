//! Algorithms that treat each element alone.

use treadle_front::{Number, Type};
use treadle_jit::Error;

use crate::context::Access;
use crate::searches::matches;
use crate::term::closure;
use crate::{Context, Result, Sequence, Term};

pub fn for_each(cx: &Context, x: &Sequence, function: &Term) -> Result<()> {
    cx.for_each(x.length, &x.transformed(function).source)
}

pub fn copy(cx: &Context, x: &Sequence) -> Result<Sequence> {
    map(cx, x, x)
}

pub fn transform(cx: &Context, x: &Sequence, function: &Term) -> Result<Sequence> {
    map(cx, &x.transformed(function), x)
}

/// Each element of `result` depends on that of `input`, and on no other of it.
fn map(cx: &Context, result: &Sequence, input: &Sequence) -> Result<Sequence> {
    let Sequence { source, length } = result;
    cx.result(&cx.element(source)?, *length, Access::Follows(&input.source), |sink| {
        cx.copy(*length, source, sink)
    })
}

pub fn transform_if(
    cx: &Context,
    x: &Sequence,
    function: &Term,
    test: Option<&Term>,
    stencil: Option<&Sequence>,
) -> Result<Sequence> {
    choose(cx, &x.selected(test, stencil)?, &x.transformed(function), x)
}

pub fn replace(cx: &Context, x: &Sequence, old: &Term, new: &Term) -> Result<Sequence> {
    replace_if(cx, x, None, new, Some(&matches(cx, x, old)?))
}

pub fn replace_if(
    cx: &Context,
    x: &Sequence,
    test: Option<&Term>,
    new: &Term,
    stencil: Option<&Sequence>,
) -> Result<Sequence> {
    let new = Sequence::constant(&new.weakened(&cx.element(&x.source)?), x.length)?;
    choose(cx, &x.selected(test, stencil)?, &new, x)
}

fn choose(cx: &Context, flags: &Sequence, chosen: &Sequence, x: &Sequence) -> Result<Sequence> {
    map(cx, &Sequence::new(closure!("sequences.chosen", flags, chosen, x), x.length), x)
}

pub fn tabulate(cx: &Context, length: i64, function: &Term) -> Result<Sequence> {
    let length = Sequence::constant(&Term::None, length)?.length;
    transform(cx, &Sequence::indices(length), function)
}

/// Sets every element of the context's `out`.
pub fn fill(cx: &Context, value: &Term) -> Result<Sequence> {
    let source = closure!("sequences.constant", value);
    let out = cx.target(&cx.element(&source)?)?;
    if let (Term::Real(value), Term::Array(array)) = (value, &out.source)
        && let (Some(integer), Number::Real(to)) = (value.as_int(), array.number())
        && to.is_int()
        && !(to.limits().0..=to.limits().1).contains(&integer)
    {
        return Err(Error::Overflow(format!("{integer} does not fit an `out` of {to}")));
    }
    cx.copy(out.length, &source, &out.source).map(|()| out.clone())
}

/// The first element, and then `op(x[i], x[i - 1])`.
pub fn adjacent_difference(cx: &Context, x: &Sequence, op: &Term) -> Result<Sequence> {
    copy(cx, &Sequence::new(closure!("sequences.difference", x, op), x.length))
}

/// Puts `x[index[i]]` in the context's `out`, wherever the stencil passes.
pub fn gather_if(
    cx: &Context,
    index: &Sequence,
    stencil: &Sequence,
    x: &Sequence,
    test: Option<&Term>,
) -> Result<Sequence> {
    let out = cx.target(&cx.element(&x.source)?)?;
    index.require_length(out)?;
    let (flags, source) =
        (cx.apart(&index.selected(test, Some(stencil))?)?, cx.apart(x)?.permuted(&cx.apart(index)?));
    cx.for_each(index.length, &closure!("terms.move_if", &flags, &source, out)).map(|()| out.clone())
}

/// Puts `x[i]` at `index[i]` in the context's `out`.
pub fn scatter(cx: &Context, x: &Sequence, index: &Sequence) -> Result<Sequence> {
    scatter_if(cx, x, index, &Sequence::constant(&true.into(), x.length)?, None)
}

pub fn scatter_if(
    cx: &Context,
    x: &Sequence,
    index: &Sequence,
    stencil: &Sequence,
    test: Option<&Term>,
) -> Result<Sequence> {
    x.require_length(index)?;
    let (out, flags) = (cx.target(&cx.element(&x.source)?)?, cx.apart(&x.selected(test, Some(stencil))?)?);
    let sink = closure!("sequences.scattered", out, out.length, &cx.apart(index)?);
    cx.for_each(x.length, &closure!("terms.move_if", &flags, &cx.apart(x)?, sink)).map(|()| out.clone())
}

/// The order depends on the length and the seed alone.
pub fn shuffle(cx: &Context, x: &Sequence, seed: i64) -> Result<Sequence> {
    // The permutation mixes the two digits of an index, which each need a few bits to mix well.
    let bits = (x.length.max(1).ilog2() / 2 + 1).max(4);
    let rows = ((x.length >> bits) + 1).max(16);
    let shape = Term::tuple([x.length, rows, bits.into()].map(Term::from));
    copy(cx, &Sequence::new(closure!("shuffles.shuffled", x, shape, seed), x.length))
}

/// The two in a type of element that can hold either's.
pub(crate) fn unified(cx: &Context, a: &Sequence, b: &Sequence) -> Result<(Sequence, Sequence, Type)> {
    let (one, other) = (cx.element(&a.source)?, cx.element(&b.source)?);
    if one == other {
        return Ok((a.clone(), b.clone(), one));
    }
    let ty = cx.result_type("algorithms.terms.common_blank", &[&a.source, &b.source])?;
    Ok((a.converted(&ty), b.converted(&ty), ty))
}
