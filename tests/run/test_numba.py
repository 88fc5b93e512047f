"""What programs and libraries get for `numba`."""


def test_a_cuda_program(serve):
    script = """
        from numba import cuda, float32, njit
        from numba.cuda.random import create_xoroshiro128p_states, xoroshiro128p_uniform_float32

        @njit("boolean(float32, float32)", cache=True, parallel=True, error_model="python")
        def is_inside(x, y):
            return x * x + y * y < float32(1)

        @cuda.jit
        def throw(states, hits):
            thread = cuda.grid(1)
            for _ in range(100):
                x = xoroshiro128p_uniform_float32(states, thread)
                hits[thread] += is_inside(x, xoroshiro128p_uniform_float32(states, thread))

        hits = cuda.to_device(np.zeros(4096, np.int32))
        throw[32, 128](create_xoroshiro128p_states(4096, seed=1), hits)
        print(round(4 * cuda.reduce(lambda a, b: a + b)(hits) / 409600, 1))
    """
    assert serve(script) == ["3.1"]


def test_a_program_for_the_cpu(serve):
    script = """
        import numba
        import numba_dpex as dpex
        from numba import guvectorize, jit, njit, prange, stencil, vectorize
        from numba.np.ufunc.dufunc import DUFunc
        from numba.typed import List

        square = vectorize(lambda x: x * x)
        rise = stencil(lambda a: a[1] - a[0])

        @guvectorize([(numba.float64[:], numba.float64[:])], "(n)->()", nopython=True)
        def last(a, out):
            out[0] = a[-1]

        @njit(parallel=True, cache=True)
        def total(a, extras):
            result = 0.0
            for i in prange(len(a)):
                result += a[i]
            return result + sum(extras) + numba.get_num_threads()

        @jit(nopython=True)
        def main(n):
            return total(rise(square(np.arange(n))), List([0.5]))

        numba.set_num_threads(1)
        print(main(10), last([1, 2]), dpex.dpjit(lambda a: a.sum())(np.ones(3)), isinstance(square, DUFunc))
    """
    assert serve(script) == serve(script, TREADLE_DISABLE_JIT="1") == ["82.5 2.0 3.0 True"]


def test_the_usual_paths_lead_to_treadles_objects(serve):
    serve("""
        import numba.core.types.scalars, numba.cuda.cudadrv.driver, treadle
        from numba.core.errors import NumbaPerformanceWarning, TypingError
        from numba.core.extending import overload
        from numba.cuda.cudadrv.devicearray import DeviceNDArray
        from numba.np.numpy_support import as_dtype, from_dtype

        assert numba.types is numba.core.types
        assert numba.float32 is numba.types.scalars.float32 is from_dtype(np.float32) is treadle.float32
        assert as_dtype(numba.boolean) == np.bool_
        assert TypingError is numba.TypingError is numba.errors.TypingError is treadle.TypingError
        assert NumbaPerformanceWarning is treadle.errors.NumbaPerformanceWarning
        assert overload is numba.extending.overload is treadle.extending.overload
        assert DeviceNDArray is numba.cuda.devicearray.DeviceNDArray is treadle.Array
        assert isinstance(numba.cuda.stream(), numba.cuda.cudadrv.driver.Stream)
        assert numba.cuda.random.xoroshiro128p_dtype is treadle.cuda.random.xoroshiro128p_dtype
    """)


def test_star_imports_leave_numpys_names_alone(serve):
    serve("""
        from numpy import *
        from numba import *
        from numba_dpex import *

        assert zeros is np.zeros and random is np.random
        njit, prange, kernel, Range
    """)


def test_versions_and_settings(serve):
    script = """
        import importlib.metadata, importlib.util
        import numba
        from numba.core import config

        assert importlib.util.find_spec("numba") and importlib.util.find_spec("dpnp")
        numba.config.THREADING_LAYER = "omp"
        print(numba.__version__, numba.version_info.short, config.THREADING_LAYER, config.NUMBA_NUM_THREADS)
        print(*map(importlib.metadata.version, ["numba", "Numba-Dpex"]))
        assert importlib.metadata.version("numpy") == np.__version__
    """
    assert serve(script, TREADLE_NUM_THREADS="3") == ["0.68.1 (0, 68) omp 3", "0.68.1 0.23.0"]


def test_a_library_imports_whatever_it_declares(write, serve):
    write(
        "library.py",
        """
        import warnings
        import numba
        import numba.experimental.jitclass.base
        from llvmlite import ir
        from numba import types
        from numba.core.errors import NumbaPedanticWarning, UnsupportedParforsError
        from numba.experimental import jitclass, structref
        from numba.extending import intrinsic, make_attribute_wrapper
        from numba.typed import Dict

        warnings.simplefilter("ignore", NumbaPedanticWarning)
        try:
            raise UnsupportedParforsError("caught")
        except numba.NumbaError:
            pass

        WORD = ir.IntType(64)
        EMPTY = Dict.empty(types.unicode_type, types.int64)
        SIGNATURE = numba.float64(types.ListType(types.int32[::1]), numba.optional(types.int8))

        @structref.register
        class TreeType(types.StructRef):
            pass

        class Tree(structref.StructRefProxy):
            pass

        make_attribute_wrapper(TreeType, "left", "left")

        @jitclass([("size", types.int64)])
        class Bag:
            pass

        @intrinsic
        def popcount(context, x): ...

        @numba.guvectorize(["void(f8[:], f8[:])"], "(n)->(n)")
        def smooth(x, out):
            "Its own words."
            weights = {0: 1.0}

        @numba.njit(types.int64(types.DictType(types.int64, types.int64)))
        def count(table): ...

        @numba.jit(forceobj=True)
        def anything(): ...

        def describe(x: Dict[int, int] | None):
            return isinstance(x, Dict)
        """,
    )
    serve("""
        import library

        assert library.describe({}) is False
        assert (library.smooth.__name__, library.smooth.__doc__) == ("smooth", "Its own words.")
        fails("(?s)a dictionary.*library.py", lambda: library.smooth(np.ones(3)))
        fails("DictType", lambda: library.count({}))
        fails("object mode", library.anything)
        fails("`numba.core.extending.intrinsic`, which `popcount`", lambda: library.popcount(1))
        fails("numba.experimental.jitclass.Bag", library.Bag)
        fails("StructRefProxy", library.Tree)
        fails("numba.typed.Dict.empty", lambda: library.EMPTY.pop("a"))
        fails("numba.typed.Dict.empty", lambda: list(library.EMPTY))
    """)


def test_what_is_lacking_fails_by_name_when_called(write, serve):
    write("eager.py", "import numba\n@numba.cfunc\ndef half(x): return x / 2\nhalf(1)")
    serve("""
        import numba, pickle

        @numba.njit(fastmath=True, locals={"y": numba.int8})
        def same(x):
            return x

        @numba.made_up.decorator(option=1)
        def other(): ...

        fails("`numba.made_up.decorator`, which `other` needs", other)
        fails("cannot index", lambda: numba.njit("i8(i8)")(lambda x: x[0]))
        fails("`numba.typed.Dict`", numba.typed.Dict)
        fails("`numba.cfunc`, which `half` needs", lambda: __import__("eager"))

        assert same.py_func(1) == 1 and same.signatures == same.nopython_signatures == []
        assert same.targetoptions == {"nopython": True, "fastmath": True} and same.locals == {"y": numba.int8}
        assert numba.extending.is_jitted(same) and isinstance(same, numba.core.registry.CPUDispatcher)
        assert pickle.loads(pickle.dumps(same)) is same
    """)


def test_what_is_lacking_fails_by_name_when_compiled(serve):
    serve("""
        import numba
        import numba_dpex as dpex

        @numba.cfunc("f8(f8)")
        def half(x):
            return x / 2

        @dpex.kernel
        def halve(item, x):
            x[0] = half(x[0])

        @dpex.kernel
        def make(item, x):
            numba.typed.Dict.empty(numba.int64, numba.int64)

        def launch(kernel):
            return lambda: dpex.call_kernel(kernel, dpex.Range(1), np.ones(1))

        fails("does not have `numba.cfunc`, which `half` needs", launch(halve))
        fails("does not have `numba.typed.Dict.empty`", launch(make))
    """)


def test_a_kernel_can_call_a_function_that_has_numbas_loops(serve):
    script = """
        from numba import cuda, literal_unroll, njit, prange

        @njit(parallel=True)
        def total(row, extras):
            result = 0
            for i in prange(len(row)):
                result += row[i]
            for extra in literal_unroll(extras):
                result += extra
            return result

        @cuda.jit
        def kernel(out, rows):
            out[cuda.grid(1)] = total(rows[cuda.grid(1)], (10, 0.5))

        out = np.zeros(2)
        kernel[1, 2](out, np.arange(6).reshape(2, 3))
        print(*out)
    """
    assert serve(script) == serve(script, TREADLE_DISABLE_JIT="1") == ["13.5 22.5"]
