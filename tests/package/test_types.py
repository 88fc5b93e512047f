"""What a user's type checker sees."""

import runpy
from importlib import import_module
from pathlib import Path

import treadle
from processes import check_python

PROGRAM = Path(__file__).with_name("typed_program.py")
MODULES = ["algorithms", "counters", "cuda", "cuda.random", "errors", "extending", "kernel_api", "typed"]


def public_names():
    lazy = {name for names in treadle._LAZY_NAMES.values() for name in names} | treadle._LAZY_MODULES
    yield from (f"treadle.{name}" for name in {*treadle.__all__, *lazy})
    for module in (import_module(f"treadle.{name}") for name in MODULES):
        names = getattr(module, "__all__", [name for name in vars(module) if not name.startswith("_")])
        yield from (f"{module.__name__}.{name}" for name in names)


def check(folder, *arguments):
    check_python("-m", *arguments, cwd=folder, timeout=None)


def test_strict_mypy_accepts_a_program_and_every_public_name(tmp_path):
    (tmp_path / "names.py").write_text("\n".join(["import treadle.cuda.random", *sorted(public_names())]))
    check(tmp_path, "mypy", "--strict", "names.py", PROGRAM)


def test_that_program_runs():
    runpy.run_path(str(PROGRAM))


def test_the_stub_matches_the_extension(tmp_path):
    # PyO3 gives every module an `__all__`, which the stub would only repeat.
    (tmp_path / "allowed").write_text(r"treadle\._native\.__all__")
    check(tmp_path, "mypy.stubtest", "--allowlist", "allowed", "treadle._native")
