//! The primitives' forms for devices other than the CPU. Their kernels are `gpu_*.py` in the library.
//!
//! No group waits for another, since only some devices promise that it would make progress. What groups need
//! from each other comes from an earlier launch.

mod folds;
mod merge;
mod radix;
mod tiling;

pub(crate) use folds::{compact, reduce, scan};
pub(crate) use merge::merge;

use crate::{Context, Order, Result, Term};

/// A stable sort, with one copy of the keys and values as its scratch memory.
#[expect(clippy::too_many_arguments)]
pub(crate) fn sort(
    cx: &Context,
    n: i64,
    keys: &Term,
    values: &Term,
    less: &Term,
    order: Order,
    out_keys: &Term,
    out_values: &Term,
) -> Result<()> {
    let source = Term::tuple([keys.clone(), values.clone()]);
    let out = Term::tuple([out_keys.clone(), out_values.clone()]);
    let ty = cx.element(&source)?;
    match (order, radix::tiling(cx, &ty)) {
        // One launch merges what fits in a tile.
        (Order::Ascending | Order::Descending, Some(tiling)) if n > tiling.size() => {
            let key_bytes = crate::bytes_of(&cx.element(keys)?);
            radix::sort(cx, n, tiling, &source, key_bytes, order == Order::Descending, &out)
        }
        _ => merge::sort(cx, n, &source, less, &out),
    }
}
