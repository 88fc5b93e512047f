//! The edge of `treadle.algorithms`: from a name and Python's objects to an algorithm, and back.

mod arguments;
mod interpreter;
mod operators;
mod results;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyNone;
use treadle_algorithms::{self as algorithms, Bound as Search, Context, Sequence, SetOperation};
use treadle_jit::{Dialect, Error};

use self::arguments::{Argument, Reader};
use self::interpreter::PythonInterpreter;
use self::results::{Outcome, deliver};
use crate::caller::PythonCaller;
use crate::devices::choose;
use crate::errors::at_edge;
use crate::exit::protect_thread;
use crate::placement::{await_at_exit, default_device};

/// Runs the algorithm `name`. `kinds` has a letter for each of the last five that it takes,
/// as [`Reader::read`] lists them.
#[pyfunction]
#[pyo3(signature = (name, kinds, out, device, a, b=None, c=None, d=None, e=None, /))]
#[expect(clippy::too_many_arguments, reason = "a tuple of the last five would be made for each call")]
pub(crate) fn run_algorithm<'py>(
    name: &str,
    kinds: &str,
    out: Option<&Bound<'py, PyAny>>,
    device: Option<&Bound<'py, PyAny>>,
    a: &Bound<'py, PyAny>,
    b: Option<&Bound<'py, PyAny>>,
    c: Option<&Bound<'py, PyAny>>,
    d: Option<&Bound<'py, PyAny>>,
    e: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    protect_thread();
    let (py, mut reader) = (a.py(), Reader::default());
    let (none, mut given) = (PyNone::get(py), [const { Argument::Missing }; 5]);
    for ((place, kind), object) in given.iter_mut().zip(kinds.bytes()).zip([Some(a), b, c, d, e]) {
        reader.read(kind, object.unwrap_or(none.as_any()), place)?;
    }
    let given = &given[..kinds.len().min(given.len())];
    if let ("length", [Argument::Sequence(x)]) = (name, given) {
        return Ok(x.length().into_pyobject(py)?.into_any());
    }
    let target = out.map(|out| reader.out(out)).transpose()?;
    let wanted = device.map(|device| choose(py, Some(device))).transpose()?;
    let mut outcome = Outcome::Nothing;
    let is_placed = at_edge(py, |pending| {
        let interpreter = PythonInterpreter::new(py, pending, &reader.held);
        let inputs = given.iter().filter_map(Argument::term);
        let cx = Context::new(&interpreter, inputs, target, wanted, || default_device(py, Dialect::Item))?;
        await_at_exit(py, cx.device).map_err(|exception| pending.hold(exception))?;
        if !cx.run(|| dispatch(&cx, name, given, &mut outcome))? {
            return Err(pending.hold(PyValueError::new_err(format!("no algorithm `{name}` takes `{kinds}`"))));
        }
        if !cx.device.is_host() && !reader.keeps_on_device(cx.device) {
            cx.device.current_queue()?.wait(&PythonCaller(pending))?;
        }
        Ok(reader.keeps_on_device(cx.device))
    })?;
    deliver(py, &outcome, out, is_placed)
}

/// Whether there is such an algorithm.
fn dispatch(cx: &Context, name: &str, given: &[Argument], outcome: &mut Outcome) -> Result<bool, Error> {
    let mut given = given.iter();
    macro_rules! next {
        () => {
            match given.next().and_then(Argument::get) {
                Some(argument) => argument,
                None => return Ok(false),
            }
        };
    }
    /// Each `_` is the next argument, in the type that the function takes there.
    macro_rules! table {
        ($($function:ident($($argument:tt)*))*) => {
            match name {
                $(stringify!($function) => *outcome = algorithms::$function(cx $(, table!(@ $argument))*)?.into(),)*
                _ => return Ok(family(cx, name, given.as_slice())?.map(|found| *outcome = found).is_some()),
            }
        };
        (@ _) => { next!() };
    }
    table! {
        for_each(_ _) copy(_) transform(_ _) transform_if(_ _ _ _) tabulate(_ _) fill(_) adjacent_difference(_ _)
        replace(_ _ _) replace_if(_ _ _ _) gather_if(_ _ _ _) scatter(_ _) scatter_if(_ _ _ _) shuffle(_ _)
        reduce(_ _ _) inner_product(_ _ _ _ _) count(_ _) count_if(_ _) reduce_by_key(_ _ _ _)
        min_element(_ _) max_element(_ _) minmax_element(_ _) histogram(_ _ _) histogram_between(_ _)
        all_of(_ _) any_of(_ _) none_of(_ _) equal(_ _ _) mismatch(_ _ _) find(_ _) find_if(_ _) find_if_not(_ _)
        is_sorted(_ _) is_sorted_until(_ _) is_partitioned(_ _)
        inclusive_scan(_ _ _) exclusive_scan(_ _ _) inclusive_scan_by_key(_ _ _ _) exclusive_scan_by_key(_ _ _ _ _)
        copy_if(_ _ _) remove(_ _) remove_if(_ _ _) unique(_ _) unique_by_key(_ _ _) unique_count(_ _) partition(_ _ _)
        sort(_ _) stable_sort(_ _) sort_by_key(_ _ _) argsort(_ _) merge(_ _ _) merge_by_key(_ _ _ _ _)
        segmented_reduce(_ _ _ _) segmented_sort(_ _ _) segmented_sort_by_key(_ _ _ _)
    }
    Ok(true)
}

/// The binary searches and the set operations, each of which is one function of several forms.
fn family(cx: &Context, name: &str, given: &[Argument]) -> Result<Option<Outcome>, Error> {
    use Argument::{Sequence as Items, Term as Value};
    let search = match name {
        "lower_bound" => Some(Search::Lower),
        "upper_bound" => Some(Search::Upper),
        "equal_range" => Some(Search::Range),
        "binary_search" => Some(Search::Presence),
        _ => None,
    };
    let operation = match name {
        "set_union" => Some(SetOperation::Union),
        "set_intersection" => Some(SetOperation::Intersection),
        "set_difference" => Some(SetOperation::Difference),
        "set_symmetric_difference" => Some(SetOperation::SymmetricDifference),
        _ => None,
    };
    let Some((less, given)) = given.split_last() else { return Ok(None) };
    let less = less.term();
    Ok(Some(match (search, operation, given) {
        (Some(bound), _, [Items(table), Items(needles)]) => {
            algorithms::search(cx, table, needles, less, bound)?.into()
        }
        (Some(bound), _, [Items(table), Value(needle)]) => {
            algorithms::search_one(cx, table, needle, less, bound)?.into()
        }
        (_, Some(operation), [Items(a), Items(b)]) => {
            algorithms::set_operation(cx, a, b, less, operation)?.into()
        }
        (_, Some(operation), [Items(a), Items(b), Items(a_values), b_values]) => {
            let values = (a_values, b_values.get::<&Sequence>());
            algorithms::set_operation_by_key(cx, (a, b), values, less, operation)?.into()
        }
        _ => return Ok(None),
    }))
}
