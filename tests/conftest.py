"""Runs every test of the language and of the vectoriser at several gang widths and instruction sets."""

from pathlib import Path

import pytest

TESTS = Path(__file__).parent

# (instruction set, gang width); "" leaves the choice to the compiler, as users do. Code for an
# instruction set that the machine lacks is vectorised as for that set, and then emulated.
SETTINGS = [("", ""), ("", "1"), ("avx2", "16"), ("avx512", "32"), ("neon", "4")]


def pytest_generate_tests(metafunc):
    if metafunc.definition.path.parent in (TESTS / "language", TESTS / "simd"):
        ids = [f"{isa or 'native'}-{width or 'chosen'}" for isa, width in SETTINGS]
        metafunc.parametrize("simd_setting", SETTINGS, ids=ids, indirect=True)


@pytest.fixture(autouse=True)
def simd_setting(request, monkeypatch):
    if hasattr(request, "param"):
        isa, width = request.param
        monkeypatch.setenv("TREADLE_ISA", isa)
        monkeypatch.setenv("TREADLE_GANG_WIDTH", width)
