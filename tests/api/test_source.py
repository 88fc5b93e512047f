"""A function is compiled from its own text, wherever Python got that."""

import ast
import gc
import importlib
import linecache
import sys
import zipfile

import numpy as np
import pytest

import treadle
from api.launching import call, result
from treadle import device_func
from treadle.errors import TypingError, UnsupportedError

TEXT = """\
import treadle

@treadle.device_func
def early():
    return 1

def make():
    return treadle.device_func(lambda: 1)
"""


@pytest.mark.parametrize(
    ("encoding", "header", "newline", "indent"),
    [
        ("utf-8", "", "\r\n", "    "),
        ("utf-8", "", "\r", "  "),
        ("utf-8", "\f\n# \u2028\n", "\n", "\t"),
        ("utf-8-sig", "", "\n", " "),
        ("latin-1", "# coding: latin-1\n", "\n", "    "),
    ],
)
def test_any_form_of_file(import_file, encoding, header, newline, indent):
    text = f"""{header}import treadle
größe = 40
if "é": µ = treadle.device_func(lambda: größe)
class Holder:
>@staticmethod
>@treadle.device_func
>def déjà(ñ):
>>'''Text at
the margin.'''
# and a comment there.
>>return (µ() +
ñ)"""
    module = import_file(text.replace(">", indent).replace("\n", newline).encode(encoding))
    assert call(module.Holder.déjà, 2) == 42


def test_lambdas_that_share_a_line():
    first, second, make = (lambda: 1), (lambda: 2), lambda x: lambda: x + 1
    assert [call(device_func(function)) for function in (second, make(2), first)] == [2, 3, 1]


def test_lambdas_amid_other_text():
    # fmt: off
    table = {"""a
        ) b""": lambda x: x +
            1, "c": [lambda x, y=(0, 1): (x
        * 2), """
        ("""]}
    # fmt: on
    first, (second, _) = table.values()
    assert (call(device_func(first), 5), call(device_func(second), 5)) == (6, 10)


def test_functions_of_one_name_under_decorators():
    functions = []
    for _ in range(2):

        @(lambda function: functions.append(function) or function)
        @device_func(
            # def same():
        )
        def same():
            return 1

        @functions.append
        @device_func
        def same():  # noqa: F811
            return 2

    assert [call(function) for function in functions] == [1, 2, 1, 2]


def test_a_method_binds_as_in_python():
    class Shape:
        @device_func
        def area(self, side):
            return side * side

    assert Shape().area(3) == call(Shape.area, None, 3) == 9


def test_asserts_that_pytest_rewrote():
    @treadle.kernel
    def kernel(item, out, x):
        assert x > 0, "not positive"
        out[0] = x

    assert "@pytest_ar" in kernel.py_func.__code__.co_names
    assert result(kernel, 3) == 3
    with pytest.raises(AssertionError, match="not positive"):
        result(kernel, -3)


def test_a_function_among_many_constants(import_file):
    constants = "".join(f"x{n} = {n}.5\n" for n in range(300))
    assert call(import_file("from __future__ import annotations\n" + constants + TEXT).early) == 1


def test_an_edit_after_decoration_changes_nothing(import_file):
    old = import_file(TEXT)
    new = import_file(TEXT.replace("1", "20"))
    assert [call(function) for function in (old.early, old.make(), new.early, new.make())] == [1, 1, 20, 20]


@pytest.mark.parametrize(
    "edited", ["def one():\n    return 2\n", "\ndef one():\n    return 1\n", "def one(:"]
)
def test_text_edited_before_decoration_is_never_compiled(import_file, tmp_path, edited):
    module = import_file("def one():\n    return 1\n")
    (tmp_path / "module.py").write_text(edited)
    with pytest.raises(UnsupportedError, match=r"`one`.*edited"):
        call(device_func(module.one))


def test_a_module_in_an_archive(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        archive.writestr("zipped_kernels.py", TEXT)
    monkeypatch.syspath_prepend(tmp_path / "archive.zip")
    module = importlib.import_module("zipped_kernels")
    del sys.modules["zipped_kernels"]
    assert call(module.early) == 1


def test_a_notebook_cell(monkeypatch):
    """IPython puts a cell in `linecache`, and compiles its statements one by one."""
    cell, name = "import math\n@device_func\ndef root(x):\n    return math.sqrt(x)\n", "/ipykernel_1/2.py"
    monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(keepends=True), name))
    namespace = {"device_func": device_func}
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), name, "exec"), namespace)
    assert call(namespace["root"], 9.0) == 3


def test_without_source_the_error_names_from_source():
    function = device_func(eval("lambda: 1"))
    assert function() == 1
    with pytest.raises(UnsupportedError, match=r"no source.*from_source"):
        call(function)


def test_generated_text_has_lines_in_errors_and_is_forgotten_with_its_functions():
    module = treadle.from_source(
        """
        @treadle.kernel
        def kernel(item, out, x):
            out[0] = x[0] * SCALE
        """,
        SCALE=3,
    )
    assert result(module.kernel, np.ones(1)) == 3
    with pytest.raises(TypingError, match=r"(?s)<from_source \d+>:4.*x\[0\] \* SCALE"):
        result(module.kernel, 1.0)
    name = module.__name__
    assert name in linecache.cache
    del module
    gc.collect()
    assert name not in linecache.cache


def test_the_first_launch_imports_little(run_script):
    script = """
        import sys
        before = set(sys.modules)

        @treadle.kernel
        def kernel(item, out):
            out[0] = np.sqrt(4.0)

        treadle.call_kernel(kernel, treadle.Range(1), np.zeros(1))
        print([name for name in set(sys.modules) - before if not name.startswith("numpy.core")])
    """
    assert run_script(script) == "[]\n"


def test_a_constant_that_folds_to_nan_does_not_hide_the_source():
    @treadle.kernel
    def kernel(item, out):
        out[0] = (1.0, 1e400 - 1e400)[1] + 1e400 // 1

    out = np.zeros(1)
    treadle.call_kernel(kernel, treadle.Range(1), out)
    assert np.isnan(out[0])
