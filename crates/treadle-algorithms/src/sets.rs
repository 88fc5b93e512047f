//! Operations on sorted sequences, which may have repeats.
//!
//! The k-th of some equal elements on one side is *matched* if the other side has k of them too.

use treadle_front::Type;

use crate::compactions::compact;
use crate::context::Access;
use crate::elements::BOOL;
use crate::maps::unified;
use crate::ordering::joint_length;
use crate::sequence::comparison;
use crate::term::closure;
use crate::{Context, Fold, INDEX, Result, Sequence, Term};

#[derive(Clone, Copy)]
pub enum SetOperation {
    Union,
    Intersection,
    Difference,
    SymmetricDifference,
}

pub fn set_operation(
    cx: &Context,
    a: &Sequence,
    b: &Sequence,
    less: Option<&Term>,
    operation: SetOperation,
) -> Result<Sequence> {
    // Whether it keeps the matched and the unmatched elements of `a`, and the unmatched ones of `b`.
    let keeps = match operation {
        SetOperation::Union => [true, true, true],
        SetOperation::Intersection => [true, false, false],
        SetOperation::Difference => [false, true, false],
        SetOperation::SymmetricDifference => [false, true, true],
    };
    let (a, b, ty) = unified(cx, a, b)?;
    let (n, less) = (joint_length(&a, &b)?, comparison(less));
    if cx.device.is_host() {
        let (bound, keeps) = (if keeps[2] { n } else { a.length }, Term::tuple(keeps.map(Term::flag)));
        return cx.bounded_result(&ty, bound, Access::Writes, |sink| {
            let terms = [&a.source, &a.length.into(), &b.source, &b.length.into(), &less, &keeps, sink];
            cx.call("algorithms.cpu_sets.combine", &terms)
        });
    }
    let (merged, is_second) = (cx.allocate(&ty, n)?, cx.allocate(&BOOL, n)?);
    let tagged =
        |x: &Sequence, tag: bool| Sequence::zipped(&[x, &Sequence::constant(&tag.into(), x.length)?]);
    let both = Term::tuple([merged.clone(), is_second]);
    cx.merge(&tagged(&a, false)?, &tagged(&b, true)?, &closure!("terms.by_key", &less), &both)?;

    // Among equal elements those of `a` come first. One of `b` is matched by the one that is as far from the
    // start of its side's stretch, so each needs to know where the stretch of each side starts.
    let (source, op) =
        (closure!("sets.starts", &both, &less), closure!("folds.itemwise", Term::Unbound("builtins.max")));
    let ty = Type::Tuple(vec![INDEX, INDEX]);
    let keep = cx.allocate(&BOOL, n)?;
    cx.for_each(n, &closure!("sets.keep_unmatched", &both, Term::tuple(keeps.map(Term::from)), &keep))?;
    let sink = closure!("sets.put_match", &both, keeps[0], &keep);
    cx.scan(n, &Fold { source, op, init: Term::None, ty, commutes: true }, false, &sink)?;
    compact(cx, &Sequence::new(merged, n), &Sequence::new(keep, n))
}

/// An intersection needs no `b_values`.
pub fn set_operation_by_key(
    cx: &Context,
    (a_keys, b_keys): (&Sequence, &Sequence),
    (a_values, b_values): (&Sequence, Option<&Sequence>),
    less: Option<&Term>,
    operation: SetOperation,
) -> Result<Sequence> {
    let blanks = Sequence::new(closure!("sequences.blank_at", a_values), b_keys.length);
    let (a, b) =
        (Sequence::zipped(&[a_keys, a_values])?, Sequence::zipped(&[b_keys, b_values.unwrap_or(&blanks)])?);
    set_operation(cx, &a, &b, Some(&closure!("terms.by_key", comparison(less))), operation)
}
