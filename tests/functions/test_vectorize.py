"""`vectorize` and `guvectorize`, against NumPy's own ufuncs."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treadle
from treadle import cuda, float64, guvectorize, int64, njit, vectorize
from treadle.errors import TypingError

TARGETS = ["cpu", "parallel", "cuda"]
CUBE = np.arange(24.0).reshape(2, 3, 4) ** 2 % 11


def check(result, expected):
    assert_array_equal(result, expected, strict=True)
    assert type(result) is type(expected)


@vectorize(["i4(i4, i4)", int64(int64, int64), "f4(f4, f4)", (float64, float64)])
def subtract(x, y):
    return x - y


@vectorize(identity=0)
def add(x, y):
    return x + y


@pytest.mark.parametrize("target", TARGETS)
def test_operands_are_broadcast(target):
    function = vectorize(["f8(f8, f8)"], target=target)(subtract.py_func)
    for x, y in [(CUBE, CUBE[0, :, :1]), (2, CUBE.T[::-1]), ([1, 2], np.int8(3)), (1.5, 2), (CUBE[:0], 1)]:
        check(function(x, y), np.subtract(x, y, dtype=float))
    with pytest.raises(ValueError, match="broadcast"):
        function(np.ones(2), np.ones(3))


@pytest.mark.parametrize("target", TARGETS)
def test_an_output_may_overlap_an_input(target):
    function = vectorize(["f8(f8, f8)"], target=target)(subtract.py_func)
    a, expected = np.arange(5000.0) ** 2, np.arange(5000.0) ** 2
    assert function(a, 1, a) is a
    function(a[1:], a[:-1], out=(a[1:],))
    np.subtract(expected[1:], expected[:-1], out=expected[1:])
    check(a[1:], expected[1:])
    check(function(1, [2, 3], out=np.zeros((2, 2), "f4")), np.float32([[-1, -2]] * 2))
    with pytest.raises(TypeError, match="Cannot cast"):
        function(1, 2, out=np.zeros(1, int))
    with pytest.raises(ValueError, match="shape"):
        function(a, 2, out=np.zeros(1))
    with pytest.raises(ValueError, match="read-only"):
        function(1, 2, out=np.broadcast_to(0.0, 1))


@pytest.mark.parametrize(
    ("x", "y", "result"),
    [
        (np.int8([1]), np.uint8([1]), "i4"),
        (np.int32([1]), 1, "i4"),
        (np.int32([1]), np.int64(1), "i8"),
        (np.float32([1]), 0.5, "f4"),
        (np.float32([1]), np.int32([1]), "f8"),
        (np.int8([1]), 0.5, "f8"),
        (np.array([1], ">f4"), 1, "f4"),
    ],
)
def test_the_first_loop_that_is_safe_is_taken(x, y, result):
    check(subtract(x, y), np.subtract(x, y).astype(result))


def test_loops_and_attributes():
    assert (subtract.nin, subtract.nout, subtract.ntypes, subtract.identity) == (2, 1, 4, None)
    assert subtract.types == ["ii->i", "ll->l", "ff->f", "dd->d"]
    assert pickle.loads(pickle.dumps(subtract)) is subtract
    check(subtract([3], [1], dtype="f4"), np.float32([2]))
    with pytest.raises(TypeError, match="not supported for the input types"):
        subtract(1j, 1)
    with pytest.raises(OverflowError):
        subtract(np.int32([1]), 2**40)


def test_with_no_signature_each_type_gets_a_loop():
    ratio = vectorize(lambda x, y: x / y if x > 0 else x)
    check(ratio(np.float32([1, -1]), np.float32(0)), np.float32([np.inf, -1]))
    check(ratio([1], 2), np.array([0.5]))
    assert ratio.types == ["ff->f", "ll->d"]


def test_integers_divide_as_numpys_do():
    x, y = np.array([7, -7, 7]), np.array([2, 2, 0])
    for operate in (lambda x, y: x / y, lambda x, y: x // y, lambda x, y: x % y):
        with np.errstate(divide="ignore"):
            check(vectorize(operate)(x, y), operate(x, y))


def test_an_exception_comes_out():
    @vectorize(["f8(f8)"], target="parallel")
    def root(x):
        if x < 0:
            raise ValueError(f"{x} is negative")
        return math.sqrt(x)

    with pytest.raises(ValueError, match=r"-2\.0 is negative"):
        root([1, -2])


@pytest.mark.parametrize(
    "options", [{}, {"axis": -1}, {"axis": 1, "keepdims": True}, {"initial": 5}, {"dtype": "f4"}], ids=str
)
def test_reduce_goes_in_order(options):
    check(subtract.reduce(CUBE, **options), np.subtract.reduce(CUBE, **options))


def test_an_identity_allows_many_axes_and_no_elements():
    for axis in (None, (0, 2), ()):
        check(add.reduce(CUBE, axis), np.add.reduce(CUBE, axis))
    check(add.reduce(CUBE[:0]), np.zeros((3, 4)))
    check(add.reduce(np.int8([100, 100])), np.int64(200))
    with pytest.raises(ValueError, match="not reorderable"):
        subtract.reduce(CUBE, None)
    with pytest.raises(ValueError, match="no identity"):
        subtract.reduce(CUBE[:0])


def test_accumulate_outer_and_at():
    check(subtract.accumulate(CUBE, 1), np.subtract.accumulate(CUBE, 1))
    check(subtract.outer(CUBE[0], [1, 2]), np.subtract.outer(CUBE[0], [1, 2]))
    result, expected = CUBE.copy().T, CUBE.copy().T
    subtract.at(result, ([0, 3, 0], 1), [1.0, 2.0])
    np.subtract.at(expected, ([0, 3, 0], 1), [1.0, 2.0])
    check(result, expected)


def test_compiled_code_calls_a_ufunc():
    @njit
    def use(function, a, out):
        function(a, 1, out)
        return function(2 * a, a[0]).sum(), add(a[0, 0, 1], 1), add(a, a, out=out.copy())

    out = np.empty_like(CUBE)
    total, number, doubled = use(subtract, CUBE, out)
    assert (total, number) == ((2 * CUBE - CUBE[0]).sum(), 2)
    check(out, CUBE - 1)
    check(doubled, 2 * CUBE)
    with pytest.raises(TypingError, match="`subtract` cannot take"):
        njit(lambda: subtract(1j, 1))()


def test_a_ufunc_fuses_so_that_a_kernel_can_call_it():
    @treadle.kernel
    def kernel(item, out, a):
        out[item.get_id(0)] = subtract(2 * a[item.get_id(0)], 1).sum()

    out = np.zeros(2)
    treadle.call_kernel(kernel, treadle.Range(2), out, CUBE)
    check(out, (2 * CUBE - 1).sum((1, 2)))


def test_a_kernel_refuses_to_assign_what_a_ufunc_has_captured():
    table, out, places = np.arange(8), np.zeros(8, np.int64), np.arange(8)[::-1]
    look_up = vectorize(lambda place: table[place])

    @treadle.kernel
    def kernel(item, out, places):
        out[:] = look_up(places) + 1

    treadle.call_kernel(kernel, treadle.Range(1), out, places)
    with pytest.raises(NotImplementedError, match="temporary"):
        treadle.call_kernel(kernel, treadle.Range(1), table, places)
    assert out.tolist() == list(range(8, 0, -1)) and table.tolist() == list(range(8))


def test_device_arrays_stay_on_their_device():
    @vectorize(["f4(f4, f4)"], target="cuda")
    def larger(x, y):
        scratch = cuda.local.array(1, np.float32)
        scratch[0] = max(x, y)
        return scratch[0]

    a = cuda.to_device(CUBE.astype("f4"))
    result = larger(a, 5, stream=cuda.stream())
    assert isinstance(result, treadle.Array)
    check(result.copy_to_host(), np.maximum(CUBE, 5, dtype="f4"))
    assert larger.reduce(a.ravel()) == CUBE.max()


def product(matrix, vector, scale, out):
    for i in range(matrix.shape[0]):
        out[i] = 0
        for j in range(matrix.shape[1]):
            out[i] += matrix[i, j] * vector[j] * scale


def extremes(x, least, greatest):
    least[0], greatest[0] = x.min(), x.max()


@pytest.mark.parametrize("target", TARGETS)
def test_a_gufunc_broadcasts_all_but_the_cores(target):
    function = guvectorize(["void(f8[:, :], f8[:], f8, f8[:])"], "(m,n), (n), () -> (m)", target=target)(
        product
    )
    check(function(CUBE[0], [1, 2, 3, 4], 2), CUBE[0] @ [2, 4, 6, 8])
    scales = np.arange(5.0).reshape(5, 1)
    expected = np.einsum("bmn,bn,sb->sbm", CUBE, CUBE[:, 0], scales)
    check(function(CUBE, CUBE[:, 0], scales), expected)
    out = np.zeros((5, 2, 3), "f4")
    assert function(CUBE, CUBE[:, 0], scales, out) is out and (out == expected).all()
    assert function(CUBE[:0], CUBE[0, 0], 1).shape == (0, 3)
    for operands, words in [
        ((CUBE, np.ones(3), 1), "core dimension"),
        ((CUBE[0, 0], CUBE[0, 0], 1), "enough dimensions"),
        ((CUBE, CUBE[0], 1), "broadcast"),
        ((CUBE, CUBE[0, 0], 1, np.zeros(3)), "an output"),
    ]:
        with pytest.raises(ValueError, match=words):
            function(*operands)


@pytest.mark.parametrize("target", TARGETS)
def test_the_axes_of_a_gufunc(target):
    function = guvectorize([(float64[:], float64[:], float64[:])], "(n)->(),()", target=target)(extremes)
    for options in ({"axis": -1}, {"axis": 0}, {"axis": 1, "keepdims": True}):
        least, greatest = function(CUBE, **options)
        check(least, CUBE.min(**options))
        check(greatest, CUBE.max(**options))
    check(function([3, 1, 2])[0], np.float64(1))


def test_a_repeated_call_gives_the_same():
    times = guvectorize("void(f8[:, :], f8[:], f8, f8[:])", "(m,n),(n),()->(m)")(product)
    both = guvectorize("void(f8[:], f8[:], f8[:])", "(n)->(),()")(extremes)
    for a in (CUBE, CUBE[:1, :2], CUBE.T):
        check(times(a, a[0, 0], 2.0), 2 * a @ a[0, 0])
        check(both(a[1 - len(a), 0])[1], a[1 - len(a), 0].max())
        check(subtract(a, 1.0), a - 1)
        check(subtract(np.float32(3), np.float32(1)), np.float32(2))
    with pytest.raises(ValueError, match="core dimension"):
        times(CUBE, np.ones(3), 2.0)


def test_axes_for_each_operand():
    function = guvectorize("void(f8[:, :], f8[:], f8, f8[:])", "(m,n),(n),()->(m)")(product)
    result = function(CUBE, CUBE[:, :, 0], 1, axes=[(2, 0), 0, (), 0])
    check(result, np.einsum("nbm,nb->mb", CUBE, CUBE[:, :, 0]))
    with pytest.raises(TypeError, match="single shared core"):
        function(CUBE, CUBE[0, 0], 1, axis=0)


def test_a_gufunc_with_no_signature_or_in_compiled_code():
    function = guvectorize("(m,n),(n),()->(m)")(product)

    @njit
    def use(a):
        out = np.empty(a.shape[:2])
        function(a, a[0, 0], 2, out)
        return out

    out = np.zeros((2, 3), int)
    function(CUBE.astype(int), np.arange(4), 1, out)
    assert_allclose(out, CUBE @ np.arange(4))
    check(use(CUBE), CUBE @ CUBE[0, 0] * 2)
    with pytest.raises(TypeError, match="outputs must be passed"):
        function(CUBE, CUBE[0, 0], 1)


def test_inputs_are_kept_from_outputs_and_can_be_written():
    @guvectorize(["void(f8[:], f8[:], f8[:])"], "(n),()->(n)", writable_args=("count",))
    def reverse(x, count, out):
        count[0] += 1
        for i in range(len(x)):
            out[i] = x[-1 - i]

    a, counts = CUBE[0].copy(), np.zeros(3, "f4")
    reverse(a, counts, a)
    check(a, CUBE[0, :, ::-1])
    check(counts, np.ones(3, "f4"))


def test_a_wrong_declaration_is_refused():
    with pytest.raises(ValueError, match="cannot read the layout"):
        guvectorize("(n)=>(n)")(extremes)
    with pytest.raises(TypingError, match="do not fit the layout"):
        guvectorize(["void(f8[:], f8, f8)"], "(n)->(),()")(extremes)
    with pytest.raises(ValueError, match="Unsupported target"):
        vectorize(target="tpu")(subtract.py_func)
