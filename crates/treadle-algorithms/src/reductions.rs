//! Algorithms that combine all the elements.

use treadle_jit::Error;

use crate::context::Access;
use crate::elements::widened;
use crate::primitives::neutral;
use crate::searches::matches;
use crate::sequence::comparison;
use crate::term::closure;
use crate::{Context, Fold, INDEX, Result, Scalar, Sequence, Term};

pub fn reduce(cx: &Context, x: &Sequence, op: &Term, init: Option<&Term>) -> Result<Scalar> {
    let mut fold = Fold::new(cx, x, op, init)?;
    if x.length == 0 {
        let refuse =
            || Error::Value("an empty sequence needs an `init` to be reduced by this operator".to_owned());
        fold.init = fold.total_of_nothing(op).ok_or_else(refuse)?;
    }
    cx.scalar(&fold.ty, |sink| cx.reduce(x.length, &fold, sink))
}

impl Fold {
    /// `op` is the operator that this was made with.
    pub(crate) fn total_of_nothing(&self, op: &Term) -> Option<Term> {
        match &self.init {
            Term::None => Some(Term::from(neutral(op)?).repeated(&self.ty).cast(&self.ty)),
            init => Some(init.clone()),
        }
    }
}

pub fn inner_product(
    cx: &Context,
    a: &Sequence,
    b: &Sequence,
    init: Option<&Term>,
    op: &Term,
    product: &Term,
) -> Result<Scalar> {
    let mut pairs = Sequence::zipped(&[a, b])?;
    if neutral(product).is_some() {
        pairs = pairs.converted(&widened(&cx.element(&pairs.source)?));
    }
    reduce(cx, &pairs.transformed(&closure!("terms.spread", product)), op, init)
}

pub fn count(cx: &Context, x: &Sequence, value: &Term) -> Result<Scalar> {
    count_if(cx, &matches(cx, x, value)?, None)
}

pub fn count_if(cx: &Context, x: &Sequence, test: Option<&Term>) -> Result<Scalar> {
    let (source, op) = (x.tested(test).converted(&INDEX).source, Term::Unbound("operator.add"));
    let fold = Fold { source, op, init: 0.into(), ty: INDEX, commutes: true };
    cx.scalar(&INDEX, |sink| cx.reduce(x.length, &fold, sink))
}

/// The position of the first of the least elements.
pub fn min_element(cx: &Context, x: &Sequence, less: Option<&Term>) -> Result<Scalar> {
    cx.scalar(&INDEX, |sink| cx.find_least(x, &comparison(less), sink))
}

/// The position of the first of the greatest elements.
pub fn max_element(cx: &Context, x: &Sequence, less: Option<&Term>) -> Result<Scalar> {
    min_element(cx, x, Some(&closure!("terms.flipped", comparison(less))))
}

pub fn minmax_element(cx: &Context, x: &Sequence, less: Option<&Term>) -> Result<Scalar> {
    Ok(Scalar(Term::tuple([min_element(cx, x, less)?.0, max_element(cx, x, less)?.0])))
}

/// The counts in `bins` equal bins between the two of `range`, or else between the extremes.
pub fn histogram(cx: &Context, x: &Sequence, bins: i64, range: Option<&Term>) -> Result<Sequence> {
    if !(1..i64::MAX).contains(&bins) {
        return Err(Error::Value(format!("`bins` must be positive, not {bins}")));
    }
    let bounds = match range {
        Some(range) => closure!("sequences.constant", range),
        None if x.length == 0 => closure!("sequences.constant", Term::tuple([0.into(), 1.into()])),
        None => {
            let extreme = |name| Ok(reduce(cx, x, &Term::Unbound(name), None)?.0);
            ["numpy.minimum", "numpy.maximum"].map(extreme).into_iter().collect::<Result<_>>()?
        }
    };
    let edges = closure!("histograms.even_edge", bounds, bins, Term::dtypes(&cx.element(&x.source)?));
    tally(cx, x, &cx.stored(&Sequence::new(edges, bins + 1))?, true)
}

/// The counts between rising `edges`. The last bin has both of its edges.
pub fn histogram_between(cx: &Context, x: &Sequence, edges: &Sequence) -> Result<Sequence> {
    if edges.length == 0 {
        return Err(Error::Value("`bins` must have at least one edge".to_owned()));
    }
    tally(cx, x, edges, false)
}

fn tally(cx: &Context, x: &Sequence, edges: &Sequence, are_even: bool) -> Result<Sequence> {
    let (bins, are_even) = (edges.length - 1, Term::flag(are_even));
    if cx.device.is_host() {
        return cx.result(&INDEX, bins, Access::Writes, |sink| {
            let terms = [&x.length.into(), &x.source, &edges.source, &bins.into(), &are_even, sink];
            cx.call("algorithms.histograms.count_bins", &terms).map(drop)
        });
    }
    if let Term::None = are_even {
        cx.for_each(bins, &closure!("histograms.check_edge", edges))?;
    }
    let counts = cx.stored(&Sequence::constant(&0.into(), bins)?)?;
    if bins > 0 {
        cx.for_each(x.length, &closure!("histograms.tally", x, edges, are_even, &counts))?;
    }
    crate::copy(cx, &counts)
}
