import importlib.util
from textwrap import dedent

import pytest

from processes import check_python


@pytest.fixture(params=["compiled", "interpreted"])
def either_way(request, monkeypatch):
    """Runs a test twice: the functions that it decorates are compiled, and then they are not."""
    monkeypatch.setenv("TREADLE_DISABLE_JIT", str(int(request.param == "interpreted")))


@pytest.fixture
def import_file(tmp_path):
    """Writes bytes or text to a file, and imports it."""

    def load(content, name="module"):
        path = tmp_path / f"{name}.py"
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        specification = importlib.util.spec_from_file_location(name, path)
        module = importlib.util.module_from_spec(specification)
        # Not through the loader, whose cached bytecode can outlive an edit.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        return module

    return load


@pytest.fixture
def run_script(tmp_path):
    """Runs text as a script in a new interpreter, and gives its output."""

    def run(text, **environment):
        path = tmp_path / "script.py"
        path.write_text("import numpy as np, treadle\n" + dedent(text))
        return check_python(path, variables=environment).stdout

    return run
