from textwrap import dedent

import pytest

from processes import run_python


@pytest.fixture
def write(tmp_path):
    """Writes a file in the folder where `python` runs."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))

    return write


@pytest.fixture
def python(tmp_path):
    """Runs the interpreter, and gives its exit status, output and errors."""

    def python(*arguments, **environment):
        done = run_python(*arguments, cwd=tmp_path, variables=environment)
        return done.returncode, done.stdout, done.stderr

    return python


@pytest.fixture
def serve(write, python):
    """Runs text under `treadle run`, and gives the lines of its output.

    The text can use `np`, and `fails(words, function)` to check that Treadle refuses something.
    """
    prelude = """
        import re
        import numpy as np
        from treadle.errors import TreadleError

        def fails(words, function):
            try:
                function()
            except TreadleError as error:
                assert re.search(words, str(error)), error
            else:
                raise AssertionError(f"nothing said {words}")
    """

    def serve(text, **environment):
        write("script.py", dedent(prelude) + dedent(text))
        status, output, errors = python("-m", "treadle", "run", "script.py", **environment)
        assert status == 0, errors
        return output.splitlines()

    return serve
