//! The sort primitive, which chooses its form by the device, the keys and the comparison.

use treadle_front::Type;

use crate::elements::{is_real, kind};
use crate::sequence::comparison;
use crate::term::closure;
use crate::{Context, Result, Sequence, Term, gpu};

/// What is known of a comparison. The first two are for real numbers, which NaN follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Ascending,
    Descending,
    Custom,
}

/// What is sorted with the keys.
#[derive(Clone, Copy)]
pub(crate) enum Cargo<'a> {
    /// Nothing, and equal keys that can be told apart, as the two zeros can, may change places.
    Nothing,
    /// Nothing, but they may not.
    Ties,
    Positions,
    Values(&'a Term),
}

/// One sort. It is stable unless its cargo is `Nothing`.
pub(crate) struct Sorter<'a> {
    cx: &'a Context<'a>,
    keys: &'a Sequence,
    ty: Type,
    cargo: Cargo<'a>,
    order: Order,
    less: Option<&'a Term>,
}

impl<'a> Sorter<'a> {
    pub(crate) fn new(
        cx: &'a Context,
        keys: &'a Sequence,
        cargo: Cargo<'a>,
        less: Option<&'a Term>,
    ) -> Result<Self> {
        let ty = cx.element(&keys.source)?;
        let order = match less.map(Term::name) {
            _ if !is_real(&ty) => Order::Custom,
            None | Some(Some("operator.lt" | "numpy.less")) => Order::Ascending,
            Some(Some("operator.gt" | "numpy.greater")) => Order::Descending,
            _ => Order::Custom,
        };
        Ok(Self { cx, keys, ty, cargo, order, less })
    }

    /// Sorts into columns of the same types. `out_keys` may be `None` if there are values, and `out_values` is an
    /// empty tuple if there are not.
    pub(crate) fn sort(&self, out_keys: &Term, out_values: &Term) -> Result<()> {
        let (cx, n, keys, values) = (self.cx, self.keys.length, &self.keys.source, &self.values());
        if n == 0 {
            return Ok(());
        }
        let is_radix = cx.device.is_host() && self.order != Order::Custom;
        let out_keys = &match out_keys {
            Term::None if !is_radix => cx.allocate(&self.ty, n)?,
            _ => out_keys.clone(),
        };
        if !cx.device.is_host() {
            return gpu::sort(cx, n, keys, values, &self.comparison(), self.order, out_keys, out_values);
        }
        let (function, how) = self.on_cpu();
        cx.call(function, &[&how, &n.into(), keys, values, out_keys, out_values]).map(drop)
    }

    /// The same for each of some segments, on the CPU. Both kinds of columns are needed.
    pub(crate) fn sort_each(&self, segments: &Term, out_keys: &Term, out_values: &Term) -> Result<()> {
        let (function, how) = self.on_cpu();
        // Keys that the runtime sorts alone have the whole of the sort's scratch memory to be laid out in.
        let lays_out = Term::flag(self.order != Order::Custom && matches!(self.cargo, Cargo::Ties));
        let (sorter, keys) = (Term::tuple([Term::Name(function), how]), &self.keys.source);
        let terms = [&sorter, segments, &lays_out, keys, &self.values(), out_keys, out_values];
        self.cx.call("algorithms.cpu_sort.sort_segments", &terms).map(drop)
    }

    /// A function, and its first argument.
    fn on_cpu(&self) -> (&'static str, Term) {
        let has_ties = self.ty.number().is_some_and(|number| kind(number) > 1);
        let function = match self.cargo {
            _ if self.order == Order::Custom => {
                return ("algorithms.cpu_merge.merge_sort", self.comparison());
            }
            Cargo::Ties if has_ties => "algorithms.cpu_sort.sort_floats_stably",
            Cargo::Nothing | Cargo::Ties => "algorithms.cpu_sort.sort_numbers",
            Cargo::Positions => "algorithms.cpu_sort.order_numbers",
            Cargo::Values(_) => "algorithms.cpu_sort.sort_by_numbers",
        };
        (function, (self.order == Order::Descending).into())
    }

    fn values(&self) -> Term {
        match self.cargo {
            Cargo::Nothing | Cargo::Ties => Term::Empty,
            Cargo::Positions => Sequence::indices(self.keys.length).source,
            Cargo::Values(values) => values.clone(),
        }
    }

    fn comparison(&self) -> Term {
        match self.order {
            Order::Ascending => comparison(None),
            Order::Descending => closure!("terms.flipped", comparison(None)),
            Order::Custom => comparison(self.less),
        }
    }
}
