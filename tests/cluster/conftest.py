from textwrap import dedent

import pytest

from processes import check_python
from treadle._source import Definition


@pytest.fixture
def script(tmp_path):
    """Runs text as `__main__`, and gives the lines of its output."""

    def script(text, *options):
        (tmp_path / "script.py").write_text(dedent(text))
        return check_python(*options, "script.py", cwd=tmp_path).stdout.splitlines()

    return script


@pytest.fixture
def compiled(monkeypatch):
    """The names of the functions whose source the compiler has asked for."""
    names, locate = [], Definition.locate
    monkeypatch.setattr(Definition, "locate", lambda it: names.append(it.function.__name__) or locate(it))
    return names
