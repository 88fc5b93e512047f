"""Forms that are compiled ahead of time, ISPC and plain C, spread over the cores by OpenMP."""

import ctypes
import tempfile
from abc import ABC, abstractmethod
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import machine
from benchmarks.backends import Prepared
from benchmarks.case import Problem
from benchmarks.environments import run

C_COMPILER = ("cc", "-O3", "-march=native", "-fPIC")
C_SCALARS = {"float32": "float", "float64": "double", "int32": "int", "int64": "long"}

DRIVER = """
#include <omp.h>
void run(int begin, int end, {parameters});
void launch(long count, {parameters}) {{
    int parts = 16 * omp_get_max_threads();
    #pragma omp parallel for schedule(dynamic)
    for (int part = 0; part < parts; part++)
        run(count * part / parts, count * (part + 1) / parts, {names});
}}
"""


class _Native(ABC):
    @abstractmethod
    def compile(self, source: Path, output: Path) -> None:
        """Makes an object file."""

    def prepare(self, form: str, problem: Problem) -> Prepared:
        arguments = [*problem.arguments, *map(np.int32, problem.extents)]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "form").write_text(form)
            (folder / "driver.c").write_text(_driver(arguments))
            self.compile(folder / "form", folder / "form.o")
            inputs = (folder / "driver.c", folder / "form.o")
            run(*C_COMPILER, "-fopenmp", "-shared", *inputs, "-lm", "-o", folder / "form.so")
            library = ctypes.CDLL(str(folder / "form.so"))
        count = problem.space[0] // (problem.group[0] if problem.group else 1)
        values = (ctypes.c_long(count), *map(_c_value, arguments))
        return Prepared(partial(library.launch, *values), lambda: problem.arguments[0])


class Ispc(_Native):
    """Intel's SPMD compiler."""

    def __init__(self) -> None:
        self.target = machine.targets().ispc
        release = run("ispc", "--version").partition("ISPC), ")[2].split()[0]
        self.version = f"{release}, {self.target}"

    def compile(self, source: Path, output: Path) -> None:
        run("ispc", "-O3", "--pic", "--woff", f"--target={self.target}", source, "-o", output)


class Memory(_Native):
    """The loops that measure memory bandwidth."""

    def __init__(self) -> None:
        self.version = run("cc", "--version").splitlines()[0]

    def compile(self, source: Path, output: Path) -> None:
        run(*C_COMPILER, "-c", "-x", "c", source, "-o", output)


def _driver(arguments: list[Any]) -> str:
    names = [f"argument{position}" for position in range(len(arguments))]
    parameters = (
        f"void *{name}" if argument.ndim else f"{C_SCALARS[argument.dtype.name]} {name}"
        for name, argument in zip(names, arguments, strict=True)
    )
    return DRIVER.format(parameters=", ".join(parameters), names=", ".join(names))


def _c_value(argument: Any) -> Any:
    if argument.ndim:
        return argument.ctypes.data_as(ctypes.c_void_p)
    return np.ctypeslib.as_ctypes_type(argument.dtype)(argument.item())
