import os
import subprocess
import sys
import textwrap

import pytest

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
        options = {"cwd": tmp_path, "env": environment | variables, "capture_output": True, "text": True}
        done = subprocess.run([sys.executable, script], timeout=120, **options)
        assert done.returncode == 0, done.stderr
        return done

    return run
