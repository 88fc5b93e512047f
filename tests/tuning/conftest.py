import pytest


@pytest.fixture(autouse=True, params=["avx2", "avx512", "neon"])
def instruction_set(request, monkeypatch):
    monkeypatch.setenv("TREADLE_ISA", request.param)
    return request.param
