//! Thrust's parallel algorithms, on every device. They behave as Python's `treadle.algorithms` do.
//!
//! Each function describes an [`Algorithm`], which then [runs](Algorithm::run) or [writes](Algorithm::write)
//! to an array. Inputs are arrays of one dimension or lazy [`Sequence`]s, and [`Operator`]s are source text.
//!
//! ```
//! use treadle::algorithms::{Sequence, copy_if, inclusive_scan, reduce, sort_by_key};
//!
//! let x = [3, 1, 4, 1, 5];
//! assert_eq!(reduce(&x).run::<i64>()?, 14);
//! assert_eq!(copy_if(&x, "lambda x: x > 2").run::<Vec<i32>>()?, [3, 4, 5]);
//!
//! let mut peaks = [0; 5];
//! inclusive_scan(&x).by("max").write(&mut peaks)?;
//! assert_eq!(peaks, [3, 3, 4, 4, 5]);
//!
//! let indices = Sequence::counting(5, 0i64, 1i64);
//! let (keys, places): (Vec<i32>, Vec<i64>) = sort_by_key(&x, indices).run()?;
//! assert_eq!((keys, places), (vec![1, 1, 3, 4, 5], vec![1, 3, 0, 2, 4]));
//! # Ok::<(), treadle::Error>(())
//! ```

mod call;
mod inputs;
mod interpreter;

pub use call::Algorithm;
pub use inputs::{Destination, Operator, Sequence, Value};
use treadle_algorithms::{self as inner, Bound, SetOperation, Term};

use self::call::{Held, Setting};
use self::inputs::length;

fn add() -> Term {
    Term::Unbound("operator.add")
}

/// After its inputs come its sizes, and in brackets the settings that it takes, as `Option<&Term>`s.
macro_rules! algorithms {
    ($cx:ident; $(
        $(#[$doc:meta])*
        $name:ident($($input:ident: $kind:ident),* $(; $size:ident)?) [$($setting:ident),*] => $body:expr;
    )*) => {$(
        $(#[$doc])*
        pub fn $name<'a>($($input: impl Into<$kind<'a>>,)* $($size: usize)?) -> Algorithm<'a> {
            Algorithm::new(stringify!($name), &[$(algorithms!(@ $setting)),*], move |held: &mut Held| {
                $(let $input = $input.into().hold(held)?;)*
                $(let $size = length($size)?;)?
                Ok(Box::new(move |$cx, _settings| {
                    $(let $input = &$input;)*
                    $(let $setting = _settings[algorithms!(@ $setting) as usize].as_ref();)*
                    Ok($body?.into())
                }))
            })
        }
    )*};
    (@ by) => { Setting::By };
    (@ init) => { Setting::Init };
    (@ equal) => { Setting::Equal };
}

algorithms! { cx;
    /// Calls `function` on each element.
    for_each(x: Sequence, function: Operator) [] => inner::for_each(cx, x, function);
    /// The elements.
    copy(x: Sequence) [] => inner::copy(cx, x);
    /// `function` of each element.
    transform(x: Sequence, function: Operator) [] => inner::transform(cx, x, function);
    /// `function` of each index below `count`.
    tabulate(function: Operator; count) [] => inner::tabulate(cx, count, function);
    /// Writes `value` to every element.
    fill(value: Value) [] => inner::fill(cx, value);
    /// The first element, and then each less the one before it, or else `by` of the two.
    adjacent_difference(x: Sequence) [by] =>
        inner::adjacent_difference(cx, x, by.unwrap_or(&Term::Unbound("operator.sub")));
    /// The elements, with `new` for each that equals `old`.
    replace(x: Sequence, old: Value, new: Value) [] => inner::replace(cx, x, old, new);
    /// The elements, with `new` for each that passes `test`.
    replace_if(x: Sequence, test: Operator, new: Value) [] => inner::replace_if(cx, x, Some(test), new, None);
    /// Writes `x[i]` at `index[i]`.
    scatter(x: Sequence, index: Sequence) [] => inner::scatter(cx, x, index);
    /// The elements in an order that depends only on their number and on `seed`.
    shuffle(x: Sequence; seed) [] => inner::shuffle(cx, x, seed);

    /// `init` and all the elements, added or else combined with `by`.
    reduce(x: Sequence) [by, init] => inner::reduce(cx, x, by.unwrap_or(&add()), init);
    /// As [`reduce`], of the products of two sequences.
    inner_product(a: Sequence, b: Sequence) [by, init] =>
        inner::inner_product(cx, a, b, init, by.unwrap_or(&add()), &Term::Unbound("operator.mul"));
    /// The first key and the total of each run of `equal` keys.
    reduce_by_key(keys: Sequence, values: Sequence) [by, equal] =>
        inner::reduce_by_key(cx, keys, values, by.unwrap_or(&add()), equal);
    /// The total from each offset to the next.
    segmented_reduce(x: Sequence, offsets: Sequence) [by, init] =>
        inner::segmented_reduce(cx, x, offsets, by.unwrap_or(&add()), init);
    /// How many elements equal `value`.
    count(x: Sequence, value: Value) [] => inner::count(cx, x, value);
    /// How many elements pass `test`.
    count_if(x: Sequence, test: Operator) [] => inner::count_if(cx, x, Some(test));
    /// The position of the first of the least elements.
    min_element(x: Sequence) [by] => inner::min_element(cx, x, by);
    /// The position of the first of the greatest elements.
    max_element(x: Sequence) [by] => inner::max_element(cx, x, by);
    /// The positions of both.
    minmax_element(x: Sequence) [by] => inner::minmax_element(cx, x, by);
    /// The counts in equal bins between the two numbers of `range`.
    histogram(x: Sequence, range: Value; bins) [] => inner::histogram(cx, x, bins, Some(range));

    /// The total up to each element.
    inclusive_scan(x: Sequence) [by, init] => inner::inclusive_scan(cx, x, by.unwrap_or(&add()), init);
    /// The total before each element, from `init` or zero.
    exclusive_scan(x: Sequence) [by, init] =>
        inner::exclusive_scan(cx, x, by.unwrap_or(&add()), init.unwrap_or(&0.into()));
    /// As [`inclusive_scan`], within each run of `equal` keys.
    inclusive_scan_by_key(keys: Sequence, values: Sequence) [by, equal] =>
        inner::inclusive_scan_by_key(cx, keys, values, by.unwrap_or(&add()), equal);
    /// As [`exclusive_scan`], within each run of `equal` keys.
    exclusive_scan_by_key(keys: Sequence, values: Sequence) [by, init, equal] =>
        inner::exclusive_scan_by_key(cx, keys, values, by.unwrap_or(&add()), init.unwrap_or(&0.into()), equal);

    /// The elements that pass `keep`.
    copy_if(x: Sequence, keep: Operator) [] => inner::copy_if(cx, x, Some(keep), None);
    /// The elements that do not equal `value`.
    remove(x: Sequence, value: Value) [] => inner::remove(cx, x, value);
    /// The elements that fail `test`.
    remove_if(x: Sequence, test: Operator) [] => inner::remove_if(cx, x, Some(test), None);
    /// The first of each run of `equal` elements.
    unique(x: Sequence) [equal] => inner::unique(cx, x, equal);
    /// The first key and the first value of each run of `equal` keys.
    unique_by_key(keys: Sequence, values: Sequence) [equal] => inner::unique_by_key(cx, keys, values, equal);
    /// The elements that pass `test` and then the others, and how many pass.
    partition(x: Sequence, test: Operator) [] => inner::partition(cx, x, Some(test), None);

    /// The elements in rising order with NaN last, or else in that of `by`, which says whether one comes
    /// first.
    sort(x: Sequence) [by] => inner::sort(cx, x, by);
    /// The same, and equal elements keep their order.
    stable_sort(x: Sequence) [by] => inner::stable_sort(cx, x, by);
    /// The keys and the values, in the order of a stable sort of the keys.
    sort_by_key(keys: Sequence, values: Sequence) [by] => inner::sort_by_key(cx, keys, values, by);
    /// The indices that give a stable sort.
    argsort(x: Sequence) [by] => inner::argsort(cx, x, by);
    /// The elements, sorted from each offset to the next.
    segmented_sort(x: Sequence, offsets: Sequence) [by] => inner::segmented_sort(cx, x, offsets, by);
    /// Two sorted sequences as one.
    merge(a: Sequence, b: Sequence) [by] => inner::merge(cx, a, b, by);
    /// What is in either of two sorted sequences.
    set_union(a: Sequence, b: Sequence) [by] => inner::set_operation(cx, a, b, by, SetOperation::Union);
    /// What is in both of two sorted sequences.
    set_intersection(a: Sequence, b: Sequence) [by] =>
        inner::set_operation(cx, a, b, by, SetOperation::Intersection);
    /// What is in only the first of two sorted sequences.
    set_difference(a: Sequence, b: Sequence) [by] =>
        inner::set_operation(cx, a, b, by, SetOperation::Difference);
    /// What is in only one of two sorted sequences.
    set_symmetric_difference(a: Sequence, b: Sequence) [by] =>
        inner::set_operation(cx, a, b, by, SetOperation::SymmetricDifference);

    /// The first place in a sorted `table` at which each needle could go.
    lower_bound(table: Sequence, needles: Sequence) [by] => inner::search(cx, table, needles, by, Bound::Lower);
    /// The last such place.
    upper_bound(table: Sequence, needles: Sequence) [by] => inner::search(cx, table, needles, by, Bound::Upper);
    /// Whether a sorted `table` has each needle.
    binary_search(table: Sequence, needles: Sequence) [by] =>
        inner::search(cx, table, needles, by, Bound::Presence);
    /// The position of the first element that equals `value`, or else the length.
    find(x: Sequence, value: Value) [] => inner::find(cx, x, value);
    /// The position of the first element that passes `test`, or else the length.
    find_if(x: Sequence, test: Operator) [] => inner::find_if(cx, x, Some(test));
    /// Whether every element passes `test`.
    all_of(x: Sequence, test: Operator) [] => inner::all_of(cx, x, Some(test));
    /// Whether any element passes `test`.
    any_of(x: Sequence, test: Operator) [] => inner::any_of(cx, x, Some(test));
    /// The first position at which two sequences are not `equal`.
    mismatch(a: Sequence, b: Sequence) [equal] => inner::mismatch(cx, a, b, equal);
    /// Whether no element belongs before the one before it.
    is_sorted(x: Sequence) [by] => inner::is_sorted(cx, x, by);
}
