"""The library's own parallel code. Its compiled forms last as long as a process, so this starts one."""

from processes import check_python

SCRIPT = """
import numpy as np, pytest
from treadle import algorithms, errors

x = np.random.default_rng(3).integers(0, 1000, 300_000)
assert (algorithms.inclusive_scan(x) == np.cumsum(x)).all()
assert (algorithms.copy_if(x, lambda value: value % 3 == 0) == x[x % 3 == 0]).all()

seen = np.zeros(1000)
algorithms.scatter(x, x, seen)  # Its indices may repeat.
assert (seen == np.arange(1000)).all()


def note(value):
    seen[value] += 1


with pytest.raises(errors.SanitizerError, match=r"(?s)script.py.*seen.value.*script.py.*seen.value"):
    algorithms.for_each(x, note)
"""


def test_algorithms_have_no_races_but_those_of_their_operators(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    check_python(tmp_path / "script.py")
