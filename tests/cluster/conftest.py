import subprocess
import sys
from textwrap import dedent

import pytest

from treadle._source import Definition


@pytest.fixture
def script(tmp_path):
    """Runs text as `__main__`, and gives the lines of its output."""

    def script(text, *options):
        (tmp_path / "script.py").write_text(dedent(text))
        done = subprocess.run(
            [sys.executable, *options, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return script


@pytest.fixture
def compiled(monkeypatch):
    """The names of the functions whose source the compiler has asked for."""
    names, locate = [], Definition.locate
    monkeypatch.setattr(Definition, "locate", lambda it: names.append(it.function.__name__) or locate(it))
    return names
