"""Valid programs to mutate: the manual's examples, and the benchmark's programs and kernels."""

import ast
import functools
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import treadle
from treadle import cuda

ROOT = Path(__file__).parents[2]
PAGES = ["algorithms", "arrays", "cuda", "functions", "kernels", "language", "numpy", "parallel", "tutorial"]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SIDE = 64


class Seed(NamedTuple):
    """`run` takes the text, or a mutant of it, and compiles and calls what it defines."""

    name: str
    text: str
    run: Callable[[str], object]


def seeds():
    sys.path.insert(0, str(ROOT))
    for page in PAGES:
        yield from _examples(page)
    for path in sorted(ROOT.glob("benchmarks/programs/sources/[a-z]*.py")):
        yield _program(path)
    for path in sorted(ROOT.glob("benchmarks/cases/[a-z]*.py")):
        yield from _kernels(path)


def _examples(page):
    blocks = BLOCK.findall((ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8"))

    @functools.cache
    def names_before(number):
        if number == 0:
            return {}
        return _names(treadle.from_source(blocks[number - 1], **names_before(number - 1)))

    def run(number, text):
        treadle.from_source(text, **names_before(number))

    for number, block in enumerate(blocks):
        if any(isinstance(node, ast.FunctionDef | ast.Lambda) for node in ast.walk(ast.parse(block))):
            yield Seed(f"{page}.md, example {number + 1}", block, functools.partial(run, number))


def _names(module):
    return {name: value for name, value in vars(module).items() if not name.startswith("__")}


def _shrunk(value, side):
    """Indices that are then out of range only end the run early."""
    if isinstance(value, np.ndarray):
        return value[(slice(side),) * value.ndim].copy()
    return type(value)(min(value, side)) if isinstance(value, int | np.integer) else value


def _program(path):
    text = re.sub(r"from (numba|benchmarks.programs.decorators) ", "from treadle ", path.read_text())

    @functools.cache
    def problem():
        function, *arguments = treadle.from_source(text).problem(np.random.default_rng(0))
        return function.__name__, [_shrunk(argument, 12) for argument in arguments]

    def run(mutant):
        name, arguments = problem()
        getattr(treadle.from_source(mutant), name)(*arguments)

    return Seed(path.name, text.split("\ndef problem(")[0], run)


def _kernels(path):
    text = path.read_text()

    @functools.cache
    def problem():
        module = treadle.from_source(text)
        whole = module.problem(np.random.default_rng(0))
        group = whole.group or (8,) * len(whole.space)
        space = [max(side, SIDE) for side in group]
        local = [treadle.LocalAccessor(shape, np.dtype(dtype).type) for shape, dtype in whole.local]
        return (
            _names(module),
            whole.group,
            group,
            space,
            [_shrunk(it, max(space)) for it in whole.arguments],
            local,
        )

    def run(form, mutant):
        names, has_groups, group, space, arguments, local = problem()
        make = getattr(treadle.from_source(mutant, **names), form)
        if form == "numba":
            make(treadle)(*arguments)
        elif form == "threads":
            grid = tuple(size // side for size, side in zip(space, group))
            make(cuda)[grid[::-1], group[::-1]](*arguments)
        else:
            launch = treadle.NdRange(tuple(space), group) if has_groups else treadle.Range(*space)
            treadle.call_kernel(make(treadle), launch, *arguments, *local)

    for node in ast.parse(text).body:
        if getattr(node, "name", None) in ("kernel", "threads", "numba"):
            yield Seed(f"{path.name}, {node.name}", ast.unparse(node), functools.partial(run, node.name))
