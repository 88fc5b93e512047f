//! The loop over gangs of a loop's trips.

use treadle_ir::{Binary, Compare, Op, Scalar, Value, Values};
use treadle_opt::Builder;

use super::Widener;
use crate::loops::Fold;

/// The trips of inner loops after which a gang gives up: about a tenth of a second.
const PATIENCE: i64 = 1 << 23;

/// A function widened so takes the first trip and the end, which are whole gangs apart unless it is masked, and the
/// value of each variable. It gives the trip that it stopped at, and their new values.
#[derive(Clone, Copy)]
pub(crate) struct Trips<'a> {
    /// The source's variables, in groups: a reduction, the trip that last changed it if it breaks ties, and
    /// its followers.
    pub(crate) reductions: &'a [(Fold, Vec<Scalar>)],
    /// Whether to stop at a gang that fails a check, rather than report it.
    pub(crate) replays: bool,
    /// Whether to stop too at one whose loops outlast [`PATIENCE`].
    pub(crate) gives_up: bool,
}

impl Widener<'_> {
    pub(super) fn trips(
        &mut self,
        builder: &mut Builder,
        Trips { reductions, replays, gives_up }: Trips<'_>,
    ) -> Values {
        let (body, rank) = (builder.function.body, self.context.kernel.rank);
        let mut param = |scalar| builder.function.add_param(body, scalar);
        let [start, end] = [param(Scalar::I64), param(Scalar::I64)];
        let initial: Vec<Values> =
            reductions.iter().map(|(_, group)| group.iter().map(|&scalar| param(scalar)).collect()).collect();
        self.ids[..rank].fill_with(|| param(Scalar::I64));
        for (&(fold, _), group) in reductions.iter().zip(&initial) {
            for &value in group {
                let seed = fold.seed(builder, value);
                let seeds = self.splat(builder, seed);
                builder.set(self.variables, seeds);
                self.variables += 1;
            }
        }
        self.patience = gives_up.then_some(self.variables);
        self.variables += u32::from(gives_up);
        let mut results = builder.block(&[Scalar::I64.into()], |builder, after| {
            self.replay = replays.then_some(after);
            builder.repeat(&[start], |builder, again, params| {
                self.ids[rank] = params[0];
                if self.gang.is_masked {
                    let left = builder.binary(Binary::Sub, end, params[0]);
                    self.mask = self.first_lanes(builder, left);
                }
                if let Some(patience) = self.patience {
                    let all = builder.int(PATIENCE);
                    builder.set(patience, all);
                }
                self.function_body(builder);
                let next = builder.binary_with(Binary::Add, params[0], self.gang.width.into());
                let is_last = builder.compare(Compare::Ge, next, end);
                builder.when(is_last, |builder| builder.leave(after, &[end]));
                builder.leave(again, &[next]);
            });
        });
        let mut variables = 0..;
        for ((fold, scalars), initial) in reductions.iter().zip(initial) {
            let get = |(&scalar, variable)| builder.get(variable, self.wide(scalar));
            let mut group: Values = scalars.iter().zip(&mut variables).map(get).collect();
            while builder.ty(group[0]).is_vector() {
                let [low, high] = [0, 1].map(|half| {
                    group.iter().map(|&vector| half_of(builder, vector, half)).collect::<Values>()
                });
                group = combine(builder, *fold, &low, &high);
            }
            results.extend(if let Fold::Binary(_) = fold {
                combine(builder, *fold, &initial, &group)
            } else {
                group
            });
        }
        builder.function.results = builder.function.types(&results).to_vec();
        results
    }

    pub(super) fn lose_patience(&self, builder: &mut Builder) {
        let (Some(patience), Some(after)) = (self.patience, self.replay) else { return };
        let left = builder.get(patience, Scalar::I64);
        let left = builder.binary_with(Binary::Sub, left, 1);
        builder.set(patience, left);
        let is_spent = builder.compare_with(Compare::Eq, left, 0);
        builder.when(is_spent, |builder| {
            builder.mark_cold();
            builder.leave(after, &[self.ids[self.first_swept]]);
        });
    }
}

fn half_of(builder: &mut Builder, vector: Value, half: u32) -> Value {
    let ty = builder.ty(vector);
    let ty = ty.scalar.lanes(ty.lanes / 2);
    if ty.is_vector() {
        return builder.compute(Op::Pick { first: half * ty.lanes, step: 1 }, &[vector], ty);
    }
    let lane = builder.int(half.into());
    builder.compute(Op::Extract, &[vector, lane], ty)
}

fn combine(builder: &mut Builder, fold: Fold, first: &[Value], second: &[Value]) -> Values {
    let (op, breaks_ties) = match fold {
        Fold::Binary(op) => return builder.binary(op, first[0], second[0]).alone(),
        Fold::Replace { op, breaks_ties } => (op, breaks_ties),
    };
    let mut is_better = builder.compare(op, second[0], first[0]);
    if breaks_ties {
        let (is_equal, is_earlier) = (
            builder.compare(Compare::Eq, second[0], first[0]),
            builder.compare(Compare::Lt, second[1], first[1]),
        );
        let wins_tie = builder.binary(Binary::And, is_equal, is_earlier);
        is_better = builder.binary(Binary::Or, is_better, wins_tie);
    }
    first.iter().zip(second).map(|(&first, &second)| builder.select(is_better, second, first)).collect()
}
