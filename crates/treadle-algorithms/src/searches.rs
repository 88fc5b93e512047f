//! Algorithms that look for an element. One that finds none gives the length.

use treadle_front::Type;

use crate::context::Access;
use crate::elements::BOOL;
use crate::sequence::{comparison, equality};
use crate::term::closure;
use crate::{Context, INDEX, Result, Scalar, Sequence, Term};

/// Whether each element equals `value`.
pub(crate) fn matches(cx: &Context, x: &Sequence, value: &Term) -> Result<Sequence> {
    Ok(x.tested(Some(&equality(None).bound(value.weakened(&cx.element(&x.source)?)))))
}

fn first(cx: &Context, flags: &Sequence) -> Result<Scalar> {
    cx.scalar(&INDEX, |sink| cx.find(flags, sink))
}

/// Whether it is as `expected` that some flag is true.
fn exists(cx: &Context, flags: &Sequence, expected: bool) -> Result<Scalar> {
    cx.scalar(&BOOL, |sink| cx.find(flags, &closure!("searches.put_found", sink, flags.length, expected)))
}

pub fn find(cx: &Context, x: &Sequence, value: &Term) -> Result<Scalar> {
    first(cx, &matches(cx, x, value)?)
}

pub fn find_if(cx: &Context, x: &Sequence, test: Option<&Term>) -> Result<Scalar> {
    first(cx, &x.tested(test))
}

pub fn find_if_not(cx: &Context, x: &Sequence, test: Option<&Term>) -> Result<Scalar> {
    first(cx, &x.tested(test).negated())
}

pub fn all_of(cx: &Context, x: &Sequence, test: Option<&Term>) -> Result<Scalar> {
    exists(cx, &x.tested(test).negated(), false)
}

pub fn any_of(cx: &Context, x: &Sequence, test: Option<&Term>) -> Result<Scalar> {
    exists(cx, &x.tested(test), true)
}

pub fn none_of(cx: &Context, x: &Sequence, test: Option<&Term>) -> Result<Scalar> {
    exists(cx, &x.tested(test), false)
}

/// Whether the two differ at each index that both have.
fn differences(a: &Sequence, b: &Sequence, equal: Option<&Term>) -> Sequence {
    let pairs = Sequence::new(Term::tuple([a.into(), b.into()]), a.length.min(b.length));
    pairs.tested(Some(&closure!("terms.spread", equality(equal)))).negated()
}

pub fn mismatch(cx: &Context, a: &Sequence, b: &Sequence, equal: Option<&Term>) -> Result<Scalar> {
    first(cx, &differences(a, b, equal))
}

pub fn equal(cx: &Context, a: &Sequence, b: &Sequence, equal: Option<&Term>) -> Result<Scalar> {
    if a.length != b.length {
        return exists(cx, &Sequence::constant(&true.into(), 1)?, false);
    }
    exists(cx, &differences(a, b, equal), false)
}

/// Whether each element belongs before the one before it.
fn descents(x: &Sequence, less: Option<&Term>) -> Sequence {
    Sequence::new(closure!("searches.is_descent", x, comparison(less)), x.length)
}

pub fn is_sorted(cx: &Context, x: &Sequence, less: Option<&Term>) -> Result<Scalar> {
    exists(cx, &descents(x, less), false)
}

pub fn is_sorted_until(cx: &Context, x: &Sequence, less: Option<&Term>) -> Result<Scalar> {
    first(cx, &descents(x, less))
}

pub fn is_partitioned(cx: &Context, x: &Sequence, test: Option<&Term>) -> Result<Scalar> {
    is_sorted(cx, &x.tested(test).negated(), None)
}

/// What a binary search gives for each needle.
#[derive(Clone, Copy)]
pub enum Bound {
    Lower,
    Upper,
    /// Both of those.
    Range,
    /// Whether the table has it.
    Presence,
}

impl Bound {
    fn ty(self) -> Type {
        match self {
            Self::Lower | Self::Upper => INDEX,
            Self::Range => Type::Tuple(vec![INDEX, INDEX]),
            Self::Presence => BOOL,
        }
    }

    fn put(
        self,
        cx: &Context,
        table: &Sequence,
        needles: &Sequence,
        less: Option<&Term>,
        sink: &Term,
    ) -> Result<()> {
        let function = Term::Name(match self {
            Self::Lower => "algorithms.searches.lower_bound",
            Self::Upper => "algorithms.searches.upper_bound",
            Self::Range => "algorithms.searches.equal_range",
            Self::Presence => "algorithms.searches.is_present",
        });
        let body =
            closure!("searches.put_bound", function, table, table.length, comparison(less), needles, sink);
        let steps = i64::from(table.length.max(1).ilog2() + 1);
        cx.for_each_visiting(needles.length, needles.length.saturating_mul(steps), &body)
    }
}

pub fn search(
    cx: &Context,
    table: &Sequence,
    needles: &Sequence,
    less: Option<&Term>,
    bound: Bound,
) -> Result<Sequence> {
    let access = Access::Follows(&needles.source);
    cx.result(&bound.ty(), needles.length, access, |sink| bound.put(cx, table, needles, less, sink))
}

pub fn search_one(
    cx: &Context,
    table: &Sequence,
    needle: &Term,
    less: Option<&Term>,
    bound: Bound,
) -> Result<Scalar> {
    let needles = Sequence::constant(needle, 1)?;
    cx.scalar(&bound.ty(), |sink| bound.put(cx, table, &needles, less, sink))
}
