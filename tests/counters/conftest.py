import os
import textwrap

import pytest

from processes import check_python
from treadle import counters


@pytest.fixture
def perf():
    """Containers often refuse `perf_event_open`."""
    try:
        counters.EventSet("perf:page-faults")
    except counters.UnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture
def run(tmp_path):
    """Runs a script in a new process in the test's folder, with more variables. It must succeed."""

    def run(source, **variables):
        script = tmp_path / "script.py"
        script.write_text(f"from treadle import counters\n{textwrap.dedent(source)}")
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PAPI_")}
        return check_python(script, cwd=tmp_path, env=environment | variables)

    return run
