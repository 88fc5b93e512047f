//! The loop over gangs of a loop's trips.

use treadle_ir::{Binary, Compare, Op, Scalar, Value, Values};
use treadle_opt::Builder;

use super::Widener;
use crate::loops::Fold;

/// A function widened so takes the first trip and the end, which are whole gangs apart unless it is masked, and the value of each
/// reduction. It gives the trip that it stopped at, and their new values.
#[derive(Clone, Copy)]
pub(crate) struct Trips<'a> {
    /// What each of the source's variables accumulates.
    pub(crate) reductions: &'a [(Fold, Scalar)],
    /// Whether to stop at a gang that fails a check, rather than report it.
    pub(crate) replays: bool,
}

impl Widener<'_> {
    pub(super) fn trips(
        &mut self,
        builder: &mut Builder,
        Trips { reductions, replays }: Trips<'_>,
    ) -> Values {
        let (body, rank) = (builder.function.body, self.context.kernel.rank);
        let mut param = |scalar| builder.function.add_param(body, scalar);
        let [start, end] = [param(Scalar::I64), param(Scalar::I64)];
        let initial: Values = reductions.iter().map(|&(_, scalar)| param(scalar)).collect();
        self.ids[..rank].fill_with(|| param(Scalar::I64));
        for (&(fold, _), &initial) in reductions.iter().zip(&initial) {
            let seed = fold.seed(builder, initial);
            let seeds = self.splat(builder, seed);
            builder.emit(Op::Set(self.variables), &[seeds], &[]);
            self.variables += 1;
        }
        let mut results = builder.block(&[Scalar::I64.into()], |builder, after| {
            self.replay = replays.then_some(after);
            builder.repeat(&[start], |builder, again, params| {
                self.ids[rank] = params[0];
                if self.gang.is_masked {
                    let left = builder.binary(Binary::Sub, end, params[0]);
                    self.mask = self.first_lanes(builder, left);
                }
                self.function_body(builder);
                let next = builder.binary_with(Binary::Add, params[0], self.gang.width.into());
                let is_last = builder.compare(Compare::Ge, next, end);
                builder.when(is_last, |builder| builder.leave(after, &[end]));
                builder.leave(again, &[next]);
            });
        });
        for (variable, (&(fold, scalar), initial)) in (0..).zip(reductions.iter().zip(initial)) {
            let lanes = builder.emit(Op::Get(variable), &[], &[self.wide(scalar)])[0];
            let total = combine_lanes(builder, fold, lanes);
            results.push(fold.apply(builder, initial, total));
        }
        builder.function.results = builder.function.types(&results).to_vec();
        results
    }
}

fn combine_lanes(builder: &mut Builder, fold: Fold, mut vector: Value) -> Value {
    loop {
        let ty = builder.ty(vector);
        let half = ty.scalar.lanes(ty.lanes / 2);
        let [low, high] = [0, half.lanes].map(|first| match half.is_vector() {
            true => builder.compute(Op::Pick { first, step: 1 }, &[vector], half),
            false => {
                let lane = builder.int(first.into());
                builder.compute(Op::Extract, &[vector, lane], half)
            }
        });
        vector = fold.apply(builder, low, high);
        if !half.is_vector() {
            return vector;
        }
    }
}
