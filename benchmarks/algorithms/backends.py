"""How each tool readies a case. `prepare` gives the call to time, which waits for its results."""

import ctypes
import hashlib
import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.algorithms.cases import CASES
from benchmarks.backends import native
from benchmarks.case import Array, Problem
from benchmarks.environments import THRUST, run

Call = Callable[[], Any]

# Reads all of `x`, and writes the first words of each part to `out` until that is full.
STREAM = """
void run(int begin, int end, unsigned *restrict out, const unsigned *restrict x, long written, long read) {
    long first = begin * written / read, count = end * written / read - first;
    unsigned rest = 0;
    for (long i = 0; i < count; i++) out[first + i] = x[begin + i];
    for (long i = begin + count; i < end; i++) rest |= x[i];
    volatile unsigned kept = rest;
}
"""


class Backend:
    """A started tool."""

    version: str

    def prepare(self, name: str, inputs: list[Array], expected: list[Array]) -> Call:
        raise NotImplementedError

    def fetch(self, result: Any) -> Array:
        return np.asarray(result)


def _arguments(name: str, inputs: list[Array]) -> list[Array]:
    return [*inputs, inputs[0].copy()] if CASES[name].has_out else inputs


class Treadle(Backend):
    def __init__(self) -> None:
        self.treadle = importlib.import_module("treadle")
        self.algorithms = importlib.import_module("treadle.algorithms")
        self.version = self.treadle.__version__

    def prepare(self, name: str, inputs: list[Array], expected: list[Array]) -> Call:
        return partial(CASES[name].treadle, self.algorithms, *_arguments(name, inputs))


class Resident(Treadle):
    """On arrays that are on the default device."""

    def __init__(self) -> None:
        super().__init__()
        self.device = self.treadle.Device()
        self.version += f" on {self.device.name}"

    def prepare(self, name: str, inputs: list[Array], expected: list[Array]) -> Call:
        arguments = map(self.treadle.asarray, _arguments(name, inputs))
        return _waited(partial(CASES[name].treadle, self.algorithms, *arguments), self.device.wait)


class Numpy(Backend):
    version = np.__version__

    def prepare(self, name: str, inputs: list[Array], expected: list[Array]) -> Call:
        return partial(CASES[name].numpy, np, *_arguments(name, inputs))


class Cupy(Backend):
    def __init__(self) -> None:
        self.cupy = importlib.import_module("cupy")
        self.version = self.cupy.__version__

    def prepare(self, name: str, inputs: list[Array], expected: list[Array]) -> Call:
        arguments = map(self.cupy.asarray, _arguments(name, inputs))
        return _waited(partial(CASES[name].numpy, self.cupy, *arguments), self.cupy.cuda.Device().synchronize)

    def fetch(self, result: Any) -> Array:
        return np.asarray(result.get())


def _waited(start: Call, wait: Call) -> Call:
    def call() -> Any:
        result = start()
        wait()
        return result

    return call


class _Thrust(Backend):
    def __init__(self, system: str, *options: str) -> None:
        source = Path(__file__).with_name("thrust.cpp")
        digest = hashlib.sha256(source.read_bytes() + repr(options).encode()).hexdigest()[:16]
        built = THRUST.folder / f"{system}-{digest}.so"
        if not built.exists():
            headers = next(THRUST.folder.glob("lib/*/site-packages/nvidia/cu13/include/cccl"))
            choice = f"-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_{system}"
            compiler = ("c++", "-std=c++17", *native.C_COMPILER[1:], "-shared")
            run(*compiler, f"-I{headers}", choice, source, *options, "-o", built)
        self.library = ctypes.CDLL(str(built))
        self.version = "CCCL " + importlib.import_module("importlib.metadata").version("nvidia-cuda-cccl")

    def prepare(self, name: str, inputs: list[Array], expected: list[Array]) -> Call:
        function, (size,) = self.library[name], inputs[0].shape
        function.restype = ctypes.c_long
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in inputs]
        given = _arguments(name, inputs)[len(inputs) :]

        def call() -> tuple[Array, ...]:
            outputs = given or [np.empty(array.size, array.dtype) for array in expected]
            places = (ctypes.c_void_p(array.ctypes.data) for array in outputs)
            length = function(ctypes.c_long(size), *pointers, *places)
            return tuple(array[:length] for array in outputs)

        return call


class ThrustOmp(_Thrust):
    def __init__(self) -> None:
        super().__init__("OMP", "-fopenmp")


class ThrustTbb(_Thrust):
    def __init__(self) -> None:
        folder = THRUST.folder
        super().__init__("TBB", f"-I{folder}/include", f"-L{folder}/lib", f"-Wl,-rpath,{folder}/lib", "-ltbb")


class Memory(Backend):
    """A loop that reads as many bytes as the case's input has, and writes as many as its result."""

    def __init__(self) -> None:
        self.loops = native.Memory()
        self.version = self.loops.version

    def prepare(self, name: str, inputs: list[Array], expected: list[Array]) -> Call:
        x, out = inputs[0].view(np.uint32), np.ones(expected[0].nbytes // 4, np.uint32)
        problem = Problem(x.shape, [out, x, np.int64(out.size), np.int64(x.size)])
        return self.loops.prepare(STREAM, problem).launch
