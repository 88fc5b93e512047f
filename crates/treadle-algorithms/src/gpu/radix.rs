//! A radix sort from the lowest byte up. A pass counts digits, scans the counts, and moves the elements.

use treadle_front::{Number, Type};
use treadle_ir::Scalar;

use super::tiling::Tiling;
use crate::{Context, Fold, INDEX, Result, Term, bytes_of};

const WORD: Type = Type::Number(Number::Real(Scalar::U32));
const HALF_WORD: Type = Type::Number(Number::Real(Scalar::U16));

const DIGITS: i64 = 256;
const WARPS: i64 = DIGITS / 32;
/// What `distribute`'s tables take for each digit.
const TABLE_BYTES: i64 = WARPS * (2 + 4) + 4 + 8;

/// `None` if a group cannot have a work-item for each digit.
pub(super) fn tiling(cx: &Context, element: &Type) -> Option<Tiling> {
    Some(Tiling::fit(cx, bytes_of(element), TABLE_BYTES)).filter(|tiling| tiling.group == DIGITS)
}

/// `source` and `out` are pairs of keys and values.
pub(super) fn sort(
    cx: &Context,
    n: i64,
    tiling: Tiling,
    source: &Term,
    key_bytes: i64,
    is_descending: bool,
    out: &Term,
) -> Result<()> {
    let ty = cx.element(source)?;
    let buffers = [out.clone(), cx.allocate(&ty, n)?];
    let before_pass = |byte: i64| &buffers[(key_bytes - byte) as usize % 2];
    // A pass reads its source twice and trusts its counts, so it takes nothing that is computed or can fail.
    let mut source = source;
    if source.column_type().is_none() {
        cx.copy(n, source, before_pass(0))?;
        source = before_pass(0);
    }
    let (groups, span) = tiling.spans(cx, n);
    let places = cx.allocate(&INDEX, groups * DIGITS)?;
    let op = Term::Unbound("operator.add");
    let counts = Fold { source: places.clone(), op, init: 0_i64.into(), ty: INDEX, commutes: true };
    let (tile, words) = (Term::local(&ty, tiling.size())?, Term::local(&WORD, WARPS * DIGITS)?);
    let tables = Term::tuple([
        Term::local(&HALF_WORD, WARPS * DIGITS)?,
        words.clone(),
        Term::local(&WORD, DIGITS)?,
        Term::local(&INDEX, DIGITS)?,
    ]);
    let (n, span, is_descending, items) = (n.into(), span.into(), is_descending.into(), tiling.items());
    for byte in 0..key_bytes {
        let (byte, sink) = (byte.into(), before_pass(byte + 1));
        let terms = [&n, &span, source, &byte, &is_descending, &places, &items, &words];
        cx.launch("algorithms.gpu_radix.count_digits", groups, DIGITS, &terms)?;
        super::scan(cx, groups * DIGITS, &counts, true, &places)?;
        let terms = [&n, &span, source, &byte, &is_descending, &places, sink, &items, &tile, &tables];
        cx.launch("algorithms.gpu_radix.distribute", groups, DIGITS, &terms)?;
        source = sink;
    }
    Ok(())
}
