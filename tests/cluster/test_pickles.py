import copy
import gc
import os
import pickle
import re
import subprocess
import sys
import threading
import weakref
from pathlib import Path
from types import ModuleType

import cloudpickle
import numpy as np
import pytest

import treadle
from treadle import algorithms, cuda, njit
from treadle.cuda.random import create_xoroshiro128p_states, xoroshiro128p_uniform_float64

EVERYTHING = Path(__file__).with_name("everything.py").read_text()
NAMES = re.findall(r'^    "(.+)": \(', EVERYTHING, re.MULTILINE)
# As IPython does, it keeps the text in memory only, and runs a statement at a time.
NOTEBOOK = """
import ast, linecache, pickle, sys, cloudpickle
text, cell = sys.stdin.read(), "/nowhere/cell.py"
linecache.cache[cell] = (len(text), None, text.splitlines(True), cell)
for statement in ast.parse(text).body:
    exec(compile(ast.Module([statement], []), cell, "exec"))
pickles = {name: (pickle.dumps(case), cloudpickle.dumps(case)) for name, case in CASES.items()}
sys.stdout.buffer.write(pickle.dumps(pickles))
"""


def run_notebook(hash_seed):
    command, environment = [sys.executable, "-c", NOTEBOOK], os.environ | {"PYTHONHASHSEED": hash_seed}
    return pickle.loads(subprocess.check_output(command, input=EVERYTHING.encode(), env=environment))


@pytest.fixture(scope="module")
def pickles():
    return run_notebook("1")


@pytest.mark.parametrize("name", NAMES)
def test_it_runs_where_its_source_is_lacking_and_compiles_once(pickles, compiled, name):
    def check(data):
        thing, use, expected = pickle.loads(data)
        np.testing.assert_array_equal(
            eval(use, {"f": thing, "x": np.arange(1.0, 9), "treadle": treadle}), expected
        )
        return thing

    plain, cloud = pickles[name]
    # A generalised ufunc compiles a quicker way at its second call.
    thing, _ = check(plain), check(plain)
    compiled.clear()
    check(cloud), check(plain)
    assert not compiled
    # Dask's scheduler sends on what it has loaded.
    check(pickle.dumps((thing, *pickle.loads(plain)[1:])))


def test_another_run_gives_the_same_pickles(pickles):
    again = run_notebook("2")
    # Cloudpickle gives each class a random identity.
    assert [name for name in NAMES if again[name][0] != pickles[name][0]] == ["classes"]


def test_an_exception_and_a_traceback_come_from_the_cell(pickles):
    with pytest.raises(Exception, match="negative") as caught:
        pickle.loads(pickles["classes"][0])[0](-1)
    assert type(caught.value).__name__ == "Refused"
    with pytest.raises(treadle.TypingError, match=r"(?s)/nowhere/cell.py:\d+.*in prange\(len\(x\)\)"):
        pickle.loads(pickles["njit"][0])[0](None)


@njit
def importable(x):
    return x + 1


def test_what_can_be_imported_goes_by_name():
    by_name = f"c{__name__}\nimportable\np0\n.".encode()
    assert pickle.dumps(importable, 0) == by_name and pickle.loads(by_name) is importable
    local = njit(lambda x: x)
    assert copy.copy(local) is copy.deepcopy(local) is local


def test_a_module_can_be_sent_by_value():
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    try:
        loaded = pickle.loads(cloudpickle.dumps(importable))
    finally:
        cloudpickle.unregister_pickle_by_value(sys.modules[__name__])
    assert loaded is not importable and loaded(1) == 2


CHANGING = """
    import os
    from treadle.extending import overload
    K, TABLE = 1, np.zeros(2)
    callee = treadle.njit(lambda: K + TABLE[0])
    overload(os.getlogin)(lambda: lambda: 100 * K)
    f = treadle.njit(lambda: callee() + os.getlogin())
"""


def test_each_pickle_has_the_values_of_its_time():
    module, pickles = treadle.from_source(CHANGING, np=np), []
    for change in ("", "K = 2", "TABLE[0] = 0.5", "callee = other"):
        exec(change, {"other": njit(lambda: 7)}, vars(module))
        pickles.append(pickle.dumps(module.f))
    assert [pickle.loads(data)() for data in pickles * 2] == [101, 202, 202.5, 207] * 2


def test_a_write_to_a_captured_array_does_not_reach_the_next_load():
    counts = np.zeros(1)

    @njit
    def count():
        counts[0] += 1
        return counts[0]

    data = pickle.dumps(count)
    assert [pickle.loads(data)() for _ in range(3)] == [1, 1, 1] and counts[0] == 0


@pytest.mark.parametrize("count, length, most", [(300, 1, 128), (5, 1 << 23, 3)])
def test_the_functions_kept_are_few(count, length, most):
    def make(value):
        table = np.full(length, float(value))
        return njit(lambda: table[0])

    steady, loaded = pickle.dumps(make(-1)), []
    first = pickle.loads(steady) if length == 1 else None
    for value in range(count):
        loaded.append(weakref.ref(function := pickle.loads(pickle.dumps(make(value)))))
        assert value % 50 or function() == value
        assert first is None or pickle.loads(steady) is first
    gc.collect()
    assert 0 < sum(reference() is not None for reference in loaded) <= most


def test_an_operator_inside_a_task_compiles_once_and_keeps_no_array(compiled, tmp_path):
    text = "def task(x):\n    return algorithms.transform(x, lambda v: v * K + TABLE[1] + np.abs(-1))"
    (file := tmp_path / "script.py").write_text(text)
    module, tables = ModuleType("__main__"), []
    vars(module).update(algorithms=algorithms, np=np, __file__=str(file))
    exec(compile(text, file, "exec"), vars(module))
    for value in range(4):
        compiled.clear()
        module.K, module.TABLE = value, np.full(2, 10.0 * value)
        task = pickle.loads(cloudpickle.dumps(module.task))
        assert task(np.ones(2)).tolist() == [11 * value + 1] * 2
        assert bool(compiled) == (value == 0)
        tables.append(weakref.ref(task.__globals__["TABLE"]))
    del task
    gc.collect()
    assert not any(table() is not None for table in tables)


def test_a_generated_module_goes_whole_with_cloudpickle():
    module = treadle.from_source("K = 2\nf = treadle.njit(lambda x: K * x)")
    outer = njit(lambda x: module.f(x) + module.K)
    assert pickle.loads(cloudpickle.dumps(module)).f(2) == 4 and pickle.loads(pickle.dumps(outer))(2) == 6


def test_the_library_s_own_functions_are_found_again():
    @cuda.jit
    def draw(states, out):
        out[cuda.grid(1)] = xoroshiro128p_uniform_float64(states, cuda.grid(1))

    states, results = pickle.dumps(create_xoroshiro128p_states(4, seed=1)), np.zeros((2, 4))
    for kernel, out in zip((draw, pickle.loads(pickle.dumps(draw))), results):
        kernel[1, 4](pickle.loads(states), out)
    assert results.all() and (results[0] == results[1]).all()


def test_what_cannot_be_pickled_is_named():
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r"(?s)lock.*<lambda>` is pickled with the variables"):
        pickle.dumps(njit(lambda: lock))
    with pytest.raises(TypeError, match="takes a `def` or a lambda, not Dispatcher"):
        treadle.portable(importable)
    with pytest.raises(TypeError, match="specialised to types with no signature"):
        pickle.dumps(cuda.jit(lambda f: None).specialize(importable))
    with pytest.raises(TypeError, match="launch on a stream"):
        pickle.dumps(cuda.jit(lambda: None)[1, 1, cuda.stream()])


def test_another_python_s_bytecode_is_refused(monkeypatch):
    data = pickle.dumps(njit(lambda: 1))
    monkeypatch.setattr(sys.implementation, "cache_tag", "cpython-399")
    with pytest.raises(pickle.UnpicklingError, match="this is cpython-399"):
        pickle.loads(data)


def test_a_named_tuple_whose_method_reaches_an_instance_of_it(script):
    text = """
        import pickle, typing, treadle

        class Point(typing.NamedTuple):
            x: float
            y: float = 2.0

            def is_origin(self):
                return self == ORIGIN

        ORIGIN = Point(1.0)

        @treadle.njit
        def shifted(by):
            return Point(ORIGIN.x + by, ORIGIN.y)

        print(pickle.dumps(shifted).hex())
    """
    shifted = pickle.loads(bytes.fromhex(*script(text)))
    assert shifted(1.0) == (2.0, 2.0) and shifted(0.0).is_origin()
