//! The primitives, each of which chooses its form by the device. Any of them takes no elements too.

use treadle_front::Type;
use treadle_jit::Range;

use crate::elements::{INDEX, is_wide, widened};
use crate::term::closure;
use crate::{Context, Result, Sequence, Term, gpu};

/// Elements to combine by an associative operator. `source`, `op` and `init` all give `ty`.
pub(crate) struct Fold {
    pub source: Term,
    pub op: Term,
    /// `None`, or a value that goes first.
    pub init: Term,
    pub ty: Type,
    pub commutes: bool,
}

/// A plain loop visits this many elements before a parallel one has paid for its start.
const FEW_VISITS: i64 = 1024;

const EXTREMES: [&str; 6] =
    ["builtins.min", "builtins.max", "numpy.minimum", "numpy.maximum", "numpy.fmin", "numpy.fmax"];
const BITWISE: [&str; 6] = [
    "operator.and_",
    "operator.or_",
    "operator.xor",
    "numpy.bitwise_and",
    "numpy.bitwise_or",
    "numpy.bitwise_xor",
];

/// The neutral element of a sum or a product.
#[inline]
pub(crate) fn neutral(op: &Term) -> Option<i64> {
    match op.name()? {
        "operator.add" | "numpy.add" => Some(0),
        "operator.mul" | "numpy.multiply" => Some(1),
        _ => None,
    }
}

impl Fold {
    /// Finds the type that can hold the elements of `x`, `init`, and all that `op` makes of them.
    #[inline(always)]
    pub(crate) fn new(cx: &Context, x: &Sequence, op: &Term, init: Option<&Term>) -> Result<Self> {
        match (&x.source, init) {
            // The usual fold, of numbers that are already as wide as their sum, converts nothing.
            (Term::Array(array), None) if neutral(op).is_some() && is_wide(array.number()) => {
                let (source, op, ty) = (x.source.clone(), op.clone(), Type::Number(array.number()));
                Ok(Self { source, op, init: Term::None, ty, commutes: true })
            }
            _ => Self::converting(cx, x, op, init),
        }
    }

    fn converting(cx: &Context, x: &Sequence, op: &Term, init: Option<&Term>) -> Result<Self> {
        let (element, is_arithmetic) = (cx.element(&x.source)?, neutral(op).is_some());
        let least = if is_arithmetic { widened(&element) } else { element.clone() };
        let init = init.map_or(Term::None, |init| init.repeated(&least).weakened(&least));
        let commutes = is_arithmetic
            || op.name().is_some_and(|name| EXTREMES.contains(&name) || BITWISE.contains(&name));
        // Python would join two tuples, which no column could hold.
        let is_itemwise = is_arithmetic && least.number().is_none();
        let op = if is_itemwise { closure!("folds.itemwise", op) } else { op.clone() };
        // Sums and products of a widened type keep it.
        let ty = match init {
            Term::None if is_arithmetic => least,
            _ => cx.result_type("algorithms.folds.accumulator", &[&Term::dtypes(&least), &op, &init])?,
        };
        let (dtypes, source) =
            (Term::dtypes(&ty), if ty == element { x.into() } else { x.converted(&ty).source });
        let init = match init {
            Term::None => init,
            _ => init.cast(&ty),
        };
        Ok(Self { source, op: closure!("folds.combined", op, dtypes), init, ty, commutes })
    }

    /// What the kernel language's `fold` takes first.
    #[inline(always)]
    pub(crate) fn terms(&self) -> Term {
        Term::tuple([self.source.clone(), self.op.clone(), Term::flag(self.commutes)])
    }
}

impl Context<'_> {
    /// Calls a closure with each index.
    pub(crate) fn for_each(&self, n: i64, body: &Term) -> Result<()> {
        match n {
            _ if self.device.is_host() => {
                self.call("algorithms.cpu_blocks.for_each", &[&n.into(), body]).map(drop)
            }
            0 => Ok(()),
            _ => self.submit("algorithms.terms.for_item", &Range::new(&[n])?.into(), &[body]),
        }
    }

    /// The same, where all the calls together visit about `visits` elements.
    pub(crate) fn for_each_visiting(&self, n: i64, visits: i64, body: &Term) -> Result<()> {
        match self.device.is_host() && visits <= FEW_VISITS {
            true => self.call("algorithms.cpu_blocks.for_few", &[&n.into(), body]).map(drop),
            false => self.for_each(n, body),
        }
    }

    pub(crate) fn copy(&self, n: i64, source: &Term, sink: &Term) -> Result<()> {
        self.for_each(n, &closure!("terms.move", source, sink))
    }

    /// Puts the total at index 0. With no elements that is `init`, which there must then be.
    pub(crate) fn reduce(&self, n: i64, fold: &Fold, sink: &Term) -> Result<()> {
        let Fold { source, op, init, commutes, .. } = fold;
        match n {
            0 => self.copy(1, &closure!("sequences.constant", init), sink),
            _ if !self.device.is_host() => gpu::reduce(self, n, fold, sink),
            _ => {
                let terms = [&n.into(), source, op, init, &Term::flag(*commutes), sink];
                self.call("algorithms.cpu_folds.reduce", &terms).map(drop)
            }
        }
    }

    /// Puts each prefix's total. An exclusive scan needs an `init`.
    pub(crate) fn scan(&self, n: i64, fold: &Fold, is_exclusive: bool, sink: &Term) -> Result<()> {
        let Fold { source, op, init, .. } = fold;
        match n {
            0 => Ok(()),
            _ if !self.device.is_host() => gpu::scan(self, n, fold, is_exclusive, sink),
            _ => {
                let terms = [&n.into(), source, op, init, &Term::flag(is_exclusive), sink];
                self.call("algorithms.cpu_folds.scan", &terms).map(drop)
            }
        }
    }

    /// Packs the elements for which `keep` is true into columns, and gives their number.
    pub(crate) fn compact(&self, keep: &Sequence, source: &Term, sink: &Term) -> Result<i64> {
        match keep.length {
            0 => Ok(0),
            n if !self.device.is_host() => gpu::compact(self, n, &keep.source, source, sink),
            n => self.call("algorithms.cpu_compact.compact", &[&n.into(), &keep.source, source, sink]),
        }
    }

    /// The two have one type of element. Among equals, those of `a` go first.
    pub(crate) fn merge(&self, a: &Sequence, b: &Sequence, less: &Term, sink: &Term) -> Result<()> {
        let (n, m) = (a.length, b.length);
        match (n, m) {
            (0, 0) => Ok(()),
            _ if !self.device.is_host() => gpu::merge(self, (&a.source, n), (&b.source, m), less, sink),
            _ => {
                let terms = [&a.source, &n.into(), &b.source, &m.into(), less, sink];
                self.call("algorithms.cpu_merge.merge", &terms).map(drop)
            }
        }
    }

    /// Puts at index 0 the first index at which `flags` is true, or else their length.
    pub(crate) fn find(&self, flags: &Sequence, sink: &Term) -> Result<()> {
        let n = flags.length;
        if self.device.is_host() {
            return self.call("algorithms.cpu_folds.find", &[&n.into(), &flags.source, sink]).map(drop);
        }
        let (source, op) = (closure!("searches.index_if", flags, n), Term::Unbound("builtins.min"));
        self.reduce(n, &Fold { source, op, init: n.into(), ty: INDEX, commutes: true }, sink)
    }

    /// Puts at index 0 the first index of a least element, or 0 if there are none.
    pub(crate) fn find_least(&self, x: &Sequence, less: &Term, sink: &Term) -> Result<()> {
        let n = x.length;
        if n > 0 && self.device.is_host() {
            return self
                .call("algorithms.cpu_folds.find_least", &[&n.into(), &x.source, less, sink])
                .map(drop);
        }
        let (source, op) =
            (Term::tuple([x.into(), Sequence::indices(n).source]), closure!("folds.lesser", less));
        let ty = Type::Tuple(vec![self.element(&x.source)?, INDEX]);
        let init = if n == 0 { Term::tuple([0.into(), 0.into()]) } else { Term::None };
        self.reduce(
            n,
            &Fold { source, op, init, ty, commutes: true },
            &Term::tuple([Term::None, sink.clone()]),
        )
    }
}
