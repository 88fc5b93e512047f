import pytest

from processes import run_python


@pytest.fixture(scope="session")
def profile():
    """Runs `treadle profile` in a folder."""

    def profile(folder, *arguments, **environment):
        return run_python("-m", "treadle", "profile", *arguments, cwd=folder, variables=environment)

    return profile
