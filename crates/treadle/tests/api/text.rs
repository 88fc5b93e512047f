//! Source text means what it does in Python.

use treadle::ErrorKind::{Compile, Fault, Invalid};
use treadle::{Complex, Output, Program};

use crate::{fails, function, kernel, program};

fn constant<T: Output>(expression: &str) -> T {
    function(&format!("A, B = 7, -2\nC = {expression}\ndef f(): return C")).call(()).unwrap()
}

#[test]
fn constants_have_pythons_values() {
    let integers: (i64, i64, i64, i64, i64, i64) =
        constant("A // B, A % B, -A // 2, -A % 2, -A // B, -A >> 1");
    assert_eq!(integers, (-4, -1, -4, 1, 3, -4));
    let bits: (i64, i64, i64, i64, u64) =
        constant("B ** 3, ~A & 255 | 1 ^ 3, 1 << 40, A * B - +A + 1, 2**63");
    assert_eq!(bits, (-8, 250, 1 << 40, -20, 1 << 63));
    let floats: (f64, f64, f64, f64) = constant("A / B, 2 ** B, 2 * math.pi, -0.5 * A + 1 - 9 ** 0.5");
    assert_eq!(floats, (-3.5, 0.25, std::f64::consts::TAU, -5.5));
    let others: (bool, Option<i8>, Complex<f64>, (i64, (f64,))) = constant("True, None, 2j, (A, (1e3,))");
    assert_eq!(others, (true, None, Complex::new(0.0, 2.0), (7, (1000.0,))));
}

#[test]
fn names_are_found_however_they_are_imported() {
    let text = "\u{feff}'''A module.'''\r
from __future__ import annotations\r
from typing import Any
import numpy.linalg, operator as op, treadle.types as t
from math import sqrt as root
from numpy import linalg as la, newaxis
from treadle import boolean, device_func, f4
WIDE: Any = numpy.float64
twice = lambda x: 2 * x

def f(x: Any, scale=WIDE):
    return (later(root(16)), op.neg(twice(3)), la.norm(x), x[newaxis].ndim,
            scale(f4(0.1)), t.uint8(257), boolean(2))

@device_func
def later(x, undef=1):
    return x + undef
";
    let f = Program::new("names.py", text).unwrap().function("f").unwrap();
    assert_eq!(f.call((&[3.0, 4.0],)).ok(), Some((5.0, -6, 5.0, 2, f64::from(0.1f32), 1u8, true)));
}

#[test]
fn signatures_and_options_apply() {
    let halve = function("@njit(['int8(int8)', float32(float32)], cache=True)\ndef f(x): return x / 2");
    assert_eq!((halve.call((5i8,)).ok(), halve.call((5f32,)).ok()), (Some(2i8), Some(2.5f32)));
    fails(function("@njit\ndef f(x): return 1 / x").call::<f64>((0.0,)), Fault, "ZeroDivisionError");
    let lenient = function("@njit(error_model='numpy')\ndef f(x): return 1 / x");
    assert_eq!(lenient.call((0.0,)).ok(), Some(f64::INFINITY));
    let narrow = function("@njit(promotion='numpy')\ndef f(x): return x + x");
    assert_eq!(narrow.call((100i8,)).ok(), Some(-56));
    let parallel = "@njit(parallel=True, fastmath=True)
def f(n):
    t = 0
    for i in treadle.prange(n): t += i
    return t";
    assert_eq!(function(parallel).call((100_000,)).ok(), Some(4_999_950_000u64));

    let (put, mut out) =
        (kernel("@kernel('void(float64[:], int8)')\ndef f(item, out, x): out[0] = x"), [0.0]);
    put.launch(1, (&mut out, 5)).unwrap();
    assert_eq!(out, [5.0]);
    fails(put.launch(1, (&mut [0u8], 5)), Compile, "no signature of kernel `f`");
}

#[test]
fn what_needs_python_is_refused_at_its_line() {
    for (text, words) in [
        ("def f(:", "invalid syntax"),
        ("import os", "cannot import `os`"),
        ("from . import x", "cannot import"),
        ("from math import *", "cannot import `math.*`"),
        ("from intrinsics import unchecked", "cannot import"),
        ("from treadle import put", "cannot import `treadle.put`"),
        ("from treadle._gufuncs import x", "cannot import"),
        ("print(1)", "the top level can hold only"),
        ("class A: pass", "the top level can hold only"),
        ("A = np.zeros(3)", "cannot work this out"),
        ("A = 1 // 0", "cannot work this out"),
        ("A = 2 ** 64", "cannot work this out"),
        ("A = B", "`B` is not defined"),
        ("A, B = 1, 2, 3", "a name for each item"),
        ("@treadle.vectorize\ndef f(x): pass", "a decorator is"),
        ("@njit(forceobj=True)\ndef f(x): pass", "this option"),
        ("@kernel(parallel=True)\ndef f(x): pass", "this option"),
        ("@njit('void(float33)')\ndef f(x): pass", "`float33`"),
        (&format!("A = 1{}", "+1".repeat(100_000)), "nested too deeply"),
        (&format!("A = 1; {}", "A = A, A; ".repeat(40)), "too large"),
    ] {
        fails(program(text), Compile, words);
        fails(program(text), Compile, "test.py:2");
    }
    fails(program("A = 1\rB = 2\r\nimport os"), Compile, "test.py:4");
    fails(program(&" ".repeat(5 << 20)), Compile, "test.py has too many bytes: the limit is 4194304");
    fails(function("def f(x): return lenn(x)").call::<()>((1,)), Compile, "`lenn` is not defined");
    fails(function("def f(x): return treadle.adopt(x)").call::<()>((1,)), Compile, "no attribute `adopt`");
    fails(function("def f(x): return np.nothing(x)").call::<()>((1,)), Compile, "numpy.nothing");
}

#[test]
fn a_function_is_asked_for_as_what_it_is() {
    let program =
        program("@kernel\ndef k(item): pass\n@cuda.jit(device=True)\ndef d(): pass\nN = 1").unwrap();
    fails(program.function("k"), Invalid, "is a kernel");
    fails(program.kernel("d"), Invalid, "not decorated");
    fails(program.kernel("N"), Invalid, "test.py has no function `N`");
}

#[test]
fn a_raised_exception_keeps_its_arguments_and_its_line() {
    let f = function("def f(x):\n    raise ValueError(f'{x} is too big', x + 1)");
    fails(f.call::<()>((7,)), Fault, "ValueError: 7 is too big, 8");
    fails(f.call::<()>((7,)), Fault, "test.py:3");
}

#[test]
fn a_result_must_fit_its_type() {
    let (same, x) = (function("def f(x): return x"), [1i16, 2]);
    assert_eq!(same.call((255,)).ok(), Some(255u8));
    fails(same.call::<u8>((256,)), Invalid, "the result is int32, which does not fit `u8`");
    fails(same.call::<f32>((0.1,)), Invalid, "float64");
    fails(same.call::<f64>((1,)), Invalid, "int32");
    fails(same.call::<Vec<u16>>((&x,)), Invalid, "an array of int16");
    fails(same.call::<(i32,)>(((1, 2),)), Invalid, "(int32, int32)");
    fails(function("def f(): return [1]").call::<()>(()), Invalid, "numbers and arrays");
    assert_eq!(function("def f(x): return x[::-1]").call((&x,)).ok(), Some(vec![2i16, 1]));
    let maybe = function("def f(x): return x if x > 0 else None");
    assert_eq!([1, -1].map(|x| maybe.call::<Option<i32>>((x,)).unwrap()), [Some(1), None]);
    let flags = function("def f(x): return x.view(np.bool_)");
    assert_eq!(flags.call((&[0u8, 2],)).ok(), Some(vec![false, true]));
}
