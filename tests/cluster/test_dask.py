from pathlib import Path

import pytest


def test_a_cluster_of_processes(script, monkeypatch):
    pytest.importorskip("distributed")
    for name in ("TREADLE_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    assert script(Path(__file__).with_name("on_a_cluster.py").read_text()) == [
        "threads 1 1",
        *(f"{name} True" for name in ("map_blocks", "kernel", "ufunc", "map_overlap", "reduction")),
        "globals 3.0 4.0 2.0",
        "killed True True",
    ]
