"""The page of NumPy's functions is made from the library, and must not fall behind it."""

import runpy
from pathlib import Path


def test_the_page_is_current():
    tool = runpy.run_path(str(Path(__file__).parents[2] / "tools/list_numpy.py"))
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["page"](), "run `python tools/list_numpy.py`"
