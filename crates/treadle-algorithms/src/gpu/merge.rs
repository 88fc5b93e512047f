//! Merging, and a sort that merges sorted tiles.

use super::tiling::Tiling;
use crate::term::closure;
use crate::{Context, INDEX, Result, Term, bytes_of};

pub(crate) fn merge(
    cx: &Context,
    (a, n): (&Term, i64),
    (b, m): (&Term, i64),
    less: &Term,
    sink: &Term,
) -> Result<()> {
    let source = closure!("gpu_merge.joined", a, n, b);
    Merger::new(cx, n + m, &source, less.clone())?.merge_runs(n, n + m, &source, sink)
}

/// `source` and `out` are pairs of keys and values.
pub(super) fn sort(cx: &Context, n: i64, source: &Term, less: &Term, out: &Term) -> Result<()> {
    let merger = Merger::new(cx, n, source, closure!("terms.by_key", less))?;
    let passes = (merger.tiling.tiles(n) as u64).next_power_of_two().ilog2();
    if passes == 0 {
        return merger.sort_tiles(source, out);
    }
    let buffers = [out.clone(), cx.allocate(&cx.element(source)?, n)?];
    let before_pass = |pass: u32| &buffers[(passes - pass) as usize % 2];
    merger.sort_tiles(source, before_pass(0))?;
    (0..passes).try_for_each(|pass| {
        let width = merger.tiling.size() << pass;
        merger.merge_runs(width, 2 * width, before_pass(pass), before_pass(pass + 1))
    })
}

struct Merger<'a> {
    cx: &'a Context<'a>,
    n: i64,
    less: Term,
    tiling: Tiling,
    /// In local memory, with room for two.
    tile: Term,
    /// In local memory, one for each work-item.
    splits: Term,
}

impl<'a> Merger<'a> {
    fn new(cx: &'a Context<'a>, n: i64, source: &Term, less: Term) -> Result<Self> {
        let ty = cx.element(source)?;
        let tiling = Tiling::fit(cx, 2 * bytes_of(&ty), bytes_of(&INDEX));
        let (tile, splits) = (Term::local(&ty, 2 * tiling.size())?, Term::local(&INDEX, tiling.group)?);
        Ok(Self { cx, n, less, tiling, tile, splits })
    }

    fn sort_tiles(&self, source: &Term, sink: &Term) -> Result<()> {
        self.launch("algorithms.gpu_merge.sort_tiles", &[&self.n.into(), source, &self.less, sink])
    }

    /// In each `period` of the source, merges the first `width` elements with the rest.
    fn merge_runs(&self, width: i64, period: i64, source: &Term, sink: &Term) -> Result<()> {
        let (cx, tiles) = (self.cx, self.tiling.tiles(self.n));
        let layout = Term::tuple([self.n, self.tiling.size(), width, period].map(Term::from));
        let (splits, do_cross) = (cx.allocate(&INDEX, tiles)?, cx.allocate(&INDEX, 1)?);
        cx.for_each(
            tiles,
            &closure!("gpu_merge.split_tile", &layout, source, &self.less, &splits, &do_cross),
        )?;
        cx.for_each(tiles, &closure!("gpu_merge.check_splits", &layout, &splits, &do_cross))?;
        self.launch(
            "algorithms.gpu_merge.merge_tiles",
            &[&layout, source, &self.less, &splits, &do_cross, sink],
        )
    }

    fn launch(&self, kernel: &'static str, terms: &[&Term]) -> Result<()> {
        let Self { cx, n, tiling, tile, splits, .. } = self;
        cx.launch(kernel, tiling.tiles(*n), tiling.group, &[terms, &[&tiling.items(), tile, splits]].concat())
    }
}
