"""Runs every test of the language and of the vectoriser at several gang widths and instruction sets."""

import platform
from pathlib import Path

import pytest

TESTS = Path(__file__).parent


def _instruction_sets():
    if platform.machine() != "x86_64":
        return ["neon"]
    flags = Path("/proc/cpuinfo").read_text().split()
    return ["sse2", *["avx2"] * ("avx2" in flags), *["avx512"] * ("avx512vl" in flags)]


# (instruction set, gang width); "" leaves the choice to the compiler, as users do.
SETTINGS = [("", ""), ("", "1"), ("", "32"), *[(isa, "8") for isa in _instruction_sets()[:2]]]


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
