import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_linked_crate_has_its_notice():
    linked = runpy.run_path(str(ROOT / "tools/list_licences.py"))["linked_crates"]()
    listed = set((ROOT / "THIRD-PARTY.txt").read_text(encoding="utf-8").splitlines())
    assert linked and not linked - listed, "run `python tools/list_licences.py`"
