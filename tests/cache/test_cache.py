"""The cache on disk, as fresh processes see it. An entry that is written again is a new file."""

import os
import stat
import subprocess
import sys

import pytest

import treadle

PROGRAM = """
import os, sys, numpy as np, treadle

FACTOR = {factor}

@treadle.device_func
def helper(x):
    return {helper}

@treadle.kernel({options})
def kernel(item, out, x, index):
    i = item.get_id(0)
    out[i] = helper(x[index[i]]) * FACTOR

x = np.arange(4, dtype=np.{dtype})
out = np.zeros(4)
treadle.call_kernel(kernel, treadle.Range(4), out, x, np.array([3, 2, 1, {last}]))
print(*out.astype(int))
"""
USUAL = {"factor": 2, "helper": "x + 1", "options": "cache=True", "dtype": "float64", "last": 0}
RIGHT = "8 6 4 2"

MANY = """
import itertools, sys, numpy as np, treadle

for number in eval(sys.argv[1]):
    text = f"import treadle\\n@treadle.kernel\\ndef kernel(item, out): out[item.get_id(0)] = {number}"
    out = np.zeros(3)
    treadle.call_kernel(treadle.from_source(text).kernel, treadle.Range(3), out)
    assert (out == number).all()
    print(number, flush=True)
"""


class Cache:
    def __init__(self, root):
        self.root = root
        self.folder = root / "cache" / f"user-{os.geteuid()}"

    def start(self, text, *arguments, **environment):
        script = self.root / f"script_{abs(hash(text))}.py"
        if not script.exists():
            script.write_text(text)
        own = {"TREADLE_CACHE": "", "TREADLE_CACHE_DIR": str(self.folder.parent), "TREADLE_DEVICE": "cpu:0"}
        return subprocess.Popen(
            [sys.executable, script, *arguments],
            env=os.environ | own | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            umask=0,
        )

    def run(self, changes=(), **environment):
        """The output and the errors of the usual program, with some changes."""
        return self.start(PROGRAM.format_map(USUAL | dict(changes)), **environment).communicate()[0].strip()

    def compile(self, numbers, **environment):
        process = self.start(MANY, numbers, **environment)
        output = process.communicate()[0]
        assert process.returncode == 0, output

    def entries(self):
        return {path: path.stat().st_ino for path in self.folder.glob("*") if path.name != "tally"}


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path)


@pytest.fixture
def filled(cache):
    assert cache.run() == RIGHT
    assert cache.entries()
    return cache


def test_a_second_process_compiles_nothing(filled):
    before = filled.entries()
    assert filled.run() == RIGHT
    assert filled.entries() == before


def test_opencl_binaries_are_kept_apart_from_the_cpus_code(filled):
    if not any(device.backend == "opencl" for device in treadle.devices()):
        pytest.skip("missing: an OpenCL device")
    for_cpu = filled.entries()
    assert filled.run(TREADLE_DEVICE="opencl:0") == RIGHT
    for_both = filled.entries()
    assert for_cpu.items() < for_both.items()
    assert filled.run(TREADLE_DEVICE="opencl:0", POCL_CACHE_DIR=str(filled.root / "empty")) == RIGHT
    assert filled.entries() == for_both


@pytest.mark.parametrize(
    ("changes", "environment", "expected"),
    [
        ({"helper": "x + 2"}, {}, "10 8 6 4"),
        ({"factor": 3}, {}, "12 9 6 3"),
        ({"dtype": "int8"}, {}, RIGHT),
        ({"options": "boundscheck=False"}, {}, RIGHT),
        ({}, {"TREADLE_BOUNDSCHECK": "0"}, RIGHT),
        ({}, {"TREADLE_ISA": "sse2"}, RIGHT),
    ],
    ids=["callee", "captured value", "argument type", "option", "setting", "instruction set"],
)
def test_a_change_is_another_entry(filled, changes, environment, expected):
    before = filled.entries()
    assert filled.run(changes, **environment) == expected
    assert before.items() < filled.entries().items()
    assert filled.run() == RIGHT


def test_kept_code_blames_the_lines_of_the_program_that_runs(cache):
    def blamed(helper):
        output = cache.run({"last": 9, "helper": helper})
        assert "IndexError" in output
        return output

    assert ".py:13" in blamed("x + 1")
    before = cache.entries()
    assert ".py:15" in blamed("x + 1\n\n")
    assert cache.entries() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:100] + bytes([content[100] ^ 1]) + content[101:],
        lambda content: content + b"\0",
    ],
    ids=["empty", "cut", "one bit", "longer"],
)
def test_a_damaged_entry_is_compiled_again(filled, damage):
    contents = {path: path.read_bytes() for path in filled.entries()}
    for path, content in contents.items():
        path.write_bytes(damage(content))
    assert filled.run() == RIGHT
    assert {path: path.read_bytes() for path in filled.entries()} == contents


def test_an_entry_under_the_name_of_another_is_not_run(filled):
    (first,) = filled.entries()
    filled.run({"factor": 3})
    (second,) = filled.entries().keys() - {first}
    second.replace(first)
    assert filled.run() == RIGHT


def test_processes_share_it_while_it_is_trimmed_and_some_are_killed(cache):
    workers = [cache.start(MANY, "[*range(40)] * 2", TREADLE_CACHE_MIB="0.1") for _ in range(3)]
    for lines in (3, 10):
        with cache.start(MANY, "itertools.count()", TREADLE_CACHE_MIB="0.1") as victim:
            assert [victim.stdout.readline() for _ in range(lines)][-1] == f"{lines - 1}\n"
            victim.kill()
    for worker in workers:
        assert worker.communicate()[0].split() == [str(number) for number in range(40)] * 2
    cache.compile("range(40)")


def test_it_stays_within_its_limit_and_keeps_what_was_used_last(cache):
    cache.compile("[1000]")
    favourite = cache.entries()
    cache.compile("[each for number in range(100) for each in (number, 1000)]", TREADLE_CACHE_MIB="0.125")
    assert 24 <= len(cache.entries()) <= 2**17 // 4096
    assert favourite.items() < cache.entries().items()


def test_it_is_private_whatever_the_umask(filled):
    for path in [filled.folder.parent, filled.folder, *filled.folder.iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)


def test_an_entry_that_others_could_have_written_is_replaced(filled):
    before = filled.entries()
    for path in before:
        path.chmod(0o666)
    assert filled.run() == RIGHT
    assert not before.items() & filled.entries().items()


def test_a_folder_that_others_can_write_is_not_used(cache):
    cache.folder.mkdir(parents=True)
    cache.folder.chmod(0o777)
    assert cache.run() == RIGHT
    assert not cache.entries()


def test_a_folder_that_cannot_be_made_is_no_error(cache):
    cache.folder.parent.write_text("a file")
    assert cache.run() == RIGHT


def test_it_can_be_turned_off(cache):
    assert cache.run(TREADLE_CACHE="0") == RIGHT
    assert not cache.folder.parent.exists()


@pytest.mark.parametrize(("variable", "below"), [("XDG_CACHE_HOME", "treadle"), ("HOME", ".cache/treadle")])
def test_its_usual_place(cache, variable, below):
    assert cache.run(**{"TREADLE_CACHE_DIR": "", "XDG_CACHE_HOME": "", variable: str(cache.root)}) == RIGHT
    assert any((cache.root / below / cache.folder.name).iterdir())


@pytest.mark.parametrize(("name", "value"), [("TREADLE_CACHE", "off"), ("TREADLE_CACHE_MIB", "-1")])
def test_a_bad_setting_is_named(cache, name, value):
    assert f"ValueError: {name} must be" in cache.run(**{name: value})
