//! Each algorithm is joined to the right one underneath, which Python's tests cover.

use treadle::ErrorKind::{Compile, Fault, Invalid};
use treadle::algorithms::*;
use treadle::{Array, Device, View};

use crate::{fails, function};

const X: [i64; 6] = [3, 1, 1, 4, 5, 2];
const KEYS: [i64; 6] = [0, 0, 1, 1, 1, 2];
const ODD: &str = "lambda x: x % 2 == 1";

#[test]
fn sequences_are_right() {
    let (a, b) = (&[1i64, 2, 4], &[2i64, 3]);
    let cases: Vec<(Algorithm, &[i64])> = vec![
        (copy(Sequence::from(a).reversed().permuted(&[2, 0])), &[1, 4]),
        (tabulate("lambda i: i * i", 3), &[0, 1, 4]),
        (adjacent_difference(a), &[1, 1, 2]),
        (replace(a, 2i64, 0i64), &[1, 0, 4]),
        (replace_if(a, ODD, 0i64), &[0, 2, 4]),
        (segmented_reduce(&X, &[0, 2, 6]), &[4, 12]),
        (histogram(&X, (0.0, 6.0), 2), &[3, 3]),
        (inclusive_scan(a).init(10i64), &[11, 13, 17]),
        (exclusive_scan(Sequence::constant(2i64, 3)), &[0, 2, 4]),
        (inclusive_scan_by_key(&KEYS, &X), &[3, 4, 1, 5, 10, 2]),
        (exclusive_scan_by_key(&KEYS, &X), &[0, 3, 0, 1, 5, 0]),
        (remove(a, 2i64), &[1, 4]),
        (remove_if(a, ODD), &[2, 4]),
        (unique(&X).equal("lambda a, b: a % 2 == b % 2"), &[3, 4, 5, 2]),
        (sort(&X), &[1, 1, 2, 3, 4, 5]),
        (stable_sort(&X).by("lambda a, b: a % 2 < b % 2"), &[4, 2, 3, 1, 1, 5]),
        (argsort(&X), &[1, 2, 5, 0, 3, 4]),
        (segmented_sort(&X, &[0, 2, 6]), &[1, 3, 1, 2, 4, 5]),
        (merge(a, b), &[1, 2, 2, 3, 4]),
        (set_union(a, b), &[1, 2, 3, 4]),
        (set_intersection(a, b), &[2]),
        (set_difference(a, b), &[1, 4]),
        (set_symmetric_difference(a, b), &[1, 3, 4]),
        (lower_bound(a, b), &[1, 2]),
        (upper_bound(a, b), &[2, 2]),
        (copy_if(&[0i64; 0], ODD), &[]),
    ];
    for (algorithm, expected) in cases {
        assert_eq!(algorithm.run::<Vec<i64>>().unwrap(), expected);
    }
    assert_eq!(binary_search(a, b).run().ok(), Some(vec![true, false]));
    assert_eq!(reduce_by_key(&KEYS, &X).run().ok(), Some((vec![0i64, 1, 2], vec![4i64, 10, 2])));
    assert_eq!(unique_by_key(&KEYS, &X).run().ok(), Some((vec![0i64, 1, 2], vec![3i64, 1, 2])));
    assert_eq!(partition(a, ODD).run().ok(), Some((vec![1i64, 2, 4], 1)));
    let mut shuffled: Vec<i64> = shuffle(Sequence::counting(50, 0i64, 1i64), 7).run().unwrap();
    assert!(!shuffled.is_sorted());
    shuffled.sort();
    assert_eq!(shuffled, Vec::from_iter(0..50));
}

#[test]
fn scalars_are_right() {
    for (algorithm, expected) in [
        (reduce(&X).by("operator.mul").init(2i64), 240),
        (inner_product(&X, &KEYS), 14),
        (count(&X, 1i64), 2),
        (min_element(&X), 1),
        (max_element(&X), 4),
        (find(&X, 4i64), 3),
        (find_if(&KEYS, ODD), 2),
        (mismatch(&X, &[3i64, 1, 0]), 2),
    ] {
        assert_eq!(algorithm.run::<usize>().unwrap(), expected);
    }
    assert_eq!(minmax_element(&X).run().ok(), Some((1, 4)));
    assert_eq!(
        [all_of(&X, ODD), any_of(&X, ODD), is_sorted(&X)].map(|it| it.run::<bool>().unwrap()),
        [false, true, false]
    );
}

#[test]
fn results_go_to_arrays_views_and_tuples() {
    let (mut out, mut other) = ([0i64; 6], Array::<f32>::zeros(Device::CPU, &[6]).unwrap());
    fill(7i64).write(View::strided(&mut out[..], 1, &[3], &[2]).unwrap()).unwrap();
    scatter(&[9i64], &[2]).write(&mut out).unwrap();
    assert_eq!(out, [0, 7, 9, 7, 0, 7]);
    assert_eq!(reduce_by_key(&KEYS, &X).write((&mut out, &mut other)).ok(), Some(3));
    assert_eq!((&out[..3], &other.as_slice().unwrap()[..3]), (&[0, 1, 2][..], &[4.0, 10.0, 2.0][..]));
    let mark = Operator::from("def mark(out, value, i):\n    out[i] = value").bind(&mut out).bind(-1);
    for_each(&[0, 5], mark).run::<()>().unwrap();
    assert_eq!((out[0], out[5]), (-1, -1));
}

#[test]
fn functions_of_one_name_in_two_programs_stay_apart() {
    let [plus, times] = ["+", "*"].map(|op| function(&format!("N = 3\ndef f(x): return x {op} N")));
    let inner = Sequence::from(&[1i64, 2]).transformed(&plus);
    assert_eq!(transform(inner, &times).on(Device::CPU).run().ok(), Some(vec![12i64, 15]));
    assert_eq!(transform(Sequence::from(&[1i64]).transformed(&times), &plus).run().ok(), Some(vec![6i64]));
}

#[test]
fn bad_input_is_an_error() {
    fails(sort(&X).init(0).run::<()>(), Invalid, "`sort` takes no `init`");
    fails(sort(View::new(&X[..], &[2, 3]).unwrap()).run::<()>(), Invalid, "1 dimension, not 2");
    fails(sort((&X, &[1])).run::<()>(), Invalid, "one length");
    fails(sort(&X).write(&[0i64; 6]), Invalid, "read-only");
    fails(sort(&X).write(&mut [0i64; 5]), Invalid, "`out` has 5 elements");
    fails(reduce(&X).write(&mut [0i64]), Invalid, "no sequence");
    fails(transform(&X, "1 + 1").run::<()>(), Compile, "an operator must be");
    fails(transform(&X, "lambda x:").run::<()>(), Compile, "invalid syntax");
    fails(transform(&X, "lambda x: 1 // (x - 4)").run::<()>(), Fault, "ZeroDivisionError");
    fails(copy(Sequence::from(&X).permuted(&[6])).run::<()>(), Fault, "IndexError");
    fails(tabulate("abs", usize::MAX).run::<()>(), Invalid, "limit");
    fails(copy((0..100).fold(Sequence::from(&X), |x, _| x.reversed())).run::<()>(), Invalid, "nested");
}
