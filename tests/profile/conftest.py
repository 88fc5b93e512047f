import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def profile():
    """Runs `treadle profile` in a folder."""

    def profile(folder, *arguments, **environment):
        return subprocess.run(
            [sys.executable, "-m", "treadle", "profile", *arguments],
            cwd=folder,
            env=os.environ | environment,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )

    return profile
