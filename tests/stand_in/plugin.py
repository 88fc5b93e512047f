"""`pytest -p stand_in.plugin --devices cuda:0,hip:0` runs the conformance suite on the stand-in.

Afterwards the vendors' real compilers are given every text that it saw.
"""

import os
import tempfile
from pathlib import Path

import pytest

import stand_in
from stand_in import real_compilers

TOO_LARGE = {"test_the_grid_index_has_64_bits"}


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    if hasattr(config, "workerinput"):  # A worker inherits the environment.
        return
    if not stand_in.is_available():
        pytest.exit(stand_in.MISSING, returncode=int("REQUIRE_VENDORS" in os.environ))
    folder = tempfile.TemporaryDirectory(prefix="treadle-stand-in-")
    config.add_cleanup(folder.cleanup)
    os.environ.update(stand_in.install(Path(folder.name)))


def pytest_runtest_setup(item):
    if item.originalname in TOO_LARGE:
        pytest.skip("the stand-in would take minutes")


@pytest.fixture(autouse=True)
def _keeps_the_vendors_rules():
    yield
    assert stand_in.take_misuses() == []


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtestloop(session):
    result = yield
    if not hasattr(session.config, "workerinput"):
        terminal = session.config.pluginmanager.get_plugin("terminalreporter")
        terminal.line("")
        for architecture, count, refusals in real_compilers.compile_all(Path(os.environ["STAND_IN_TEXTS"])):
            terminal.line(f"{architecture}: {count - len(refusals)} of {count} kernels compile")
            session.testsfailed += len(refusals)
            for refusal in refusals[:3]:
                terminal.line(refusal, red=True)
    return result
