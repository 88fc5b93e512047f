"""Regions, against the files that PAPI 7.2 writes and the tool with which it reads them."""

import json
import os

import pytest

from processes import check_python
from stand_in import VENDORS
from treadle import counters

PAPI = VENDORS / "papi"

NESTED = """
    rows, depth = counters.define("rows"), counters.define("depth", is_level=True)

    @counters.region('in "ner\\n')
    def inner(count):
        rows.add(count)
        depth.set(count + 0.25)

    with counters.region("outer"):
        rows.add(1)
        inner(10)
        inner(100)
"""


@pytest.fixture
def papi():
    if not PAPI.exists():
        pytest.skip("missing: PAPI, which .ci/vendors installs")


def files(folder):
    return {file.name: json.loads(file.read_text()) for file in sorted((folder / "papi_hl_output").iterdir())}


def column(saved, key, thread="0"):
    return [region[key] for region in saved["threads"][thread]["regions"].values()]


def test_regions_nest_and_honour_the_environment(run, tmp_path):
    events = "user:rows, user:::rows,user:depth ,,nothing, kernel:flops=instant"
    variables = {"PAPI_EVENTS": events, "PAPI_OUTPUT_DIRECTORY": "a/b", "PMI_RANK": "7", "PAPI_REPORT": "1"}
    done = run(NESTED + "    import os; os.chdir('..')", **variables)
    saved = files(tmp_path / "a/b")["rank_000007.json"]
    assert json.loads(done.stdout) == saved
    assert saved["event_definitions"] == {
        "user:rows": {"component": "user", "type": "delta"},
        "user:depth": {"component": "user", "type": "instant"},
        "kernel:flops": {"component": "kernel", "type": "instant"},
    }
    assert column(saved, "name") == ["outer", 'in "ner\n', 'in "ner\n']
    assert column(saved, "parent_region_id") == ["-1", "0", "0"]
    assert column(saved, "user:rows") == ["111", "10", "100"]
    assert column(saved, "user:depth") == ["100", "10", "100"]
    assert 'no event "nothing"' in done.stderr and "already in" in done.stderr
    assert os.listdir(tmp_path / "a/b") == ["papi_hl_output"]


def test_instant_and_delta_override_an_events_kind(run, tmp_path):
    run(NESTED, PAPI_EVENTS="user:rows=instant,user:depth=delta")
    [saved] = files(tmp_path).values()
    assert column(saved, "user:rows") == ["111", "11", "111"]
    assert column(saved, "user:depth") == ["100", "10", "90"]


def test_the_layout_is_the_one_that_papi_writes(perf, papi, run, tmp_path):
    source = f"""
        import ctypes
        papi = ctypes.CDLL({str(PAPI / "lib/libpapi.so")!r})
        for call, name in ("begin", b"a"), ("begin", b"b"), ("end", b"b"), ("end", b"a"):
            getattr(papi, f"PAPI_hl_region_{{call}}")(name)
        with counters.region("a"), counters.region("b"):
            pass
        import os
        os.environ["PMI_RANK"] = "0"
        counters.save_regions()
        os.environ["PMI_RANK"] = "1"
    """
    run(source, PAPI_EVENTS="perf::PAGE-FAULTS,perf::TASK-CLOCK=instant")

    def layout(item, key=""):
        if isinstance(item, dict):
            return [(name, layout(value, name)) for name, value in item.items()]
        return item if key in {"name", "parent_region_id", "component", "type"} else item.isdigit()

    ours, theirs = files(tmp_path).values()
    assert layout(ours) == layout(theirs)


def test_papis_tool_reads_the_files(perf, papi, run, tmp_path):
    run(NESTED, PAPI_EVENTS="perf::TASK-CLOCK,perf:page-faults,user:rows,user:depth")

    def read(kind, notation):
        tool = [PAPI / "bin/papi_hl_output_writer.py", "--source_dir", "papi_hl_output"]
        return json.loads(check_python(*tool, "--type", kind, "--notation", notation, cwd=tmp_path).stdout)

    summary = read("summary", "derived")
    assert summary["outer"]["user:rows"] == 111
    inner = summary['in "ner\n']
    assert (inner["Region count"], inner["user:rows"]) == (2, {"min": 10, "median": 55, "max": 100})
    assert "CPU time in s" in inner and "total" in inner["perf:page-faults"]
    [rank] = read("detail", "derived")["ranks"].values()
    assert column(rank, "user:rows") == [111, 10, 100]


def test_threads_and_processes_keep_their_own_regions(run, tmp_path):
    source = """
        import multiprocessing, threading

        def work(name):
            with counters.region(name):
                pass

        with counters.region("main"):
            fork = multiprocessing.get_context("fork").Process
            for kind, name in (threading.Thread, "thread"), (fork, "first"), (fork, "second"):
                helper = kind(target=work, args=[name])
                helper.start()
                helper.join()
    """
    run(source, PMI_RANK="0")
    names = [
        [column(saved, "name", thread) for thread in saved["threads"]] for saved in files(tmp_path).values()
    ]
    assert names == [[["first"]], [["second"]], [["main"], ["thread"]]]
    parents = {
        column(saved, "parent_region_id", thread)[0]
        for saved in files(tmp_path).values()
        for thread in saved["threads"]
    }
    assert parents == {"-1"}


def test_an_earlier_run_is_kept_and_a_failing_one_is_saved(run, tmp_path):
    source = """
        import sys
        assert counters.save_regions() is None
        first, second, unended = map(counters.region, ("first", "second", "unended"))
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert counters.save_regions().exists()
        second.__exit__(None, None, None)
        with counters.region("last"):
            unended.__enter__()
            sys.exit()
    """
    run(NESTED, PAPI_EVENTS="NONE")
    assert os.listdir(tmp_path) == ["script.py"]
    for runs in (1, 2):
        run(source)
        [saved] = files(tmp_path).values()
        assert column(saved, "name") == ["first", "second", "last"]
        assert len([*tmp_path.glob("papi_hl_output*/rank_*.json")]) == runs


def test_a_folder_that_cannot_be_made_is_reported(run, tmp_path):
    (tmp_path / "papi_hl_output").write_text("mine")
    assert "cannot write" in run(NESTED).stderr
    assert (tmp_path / "papi_hl_output").read_text() == "mine"


def test_a_region_with_no_name_is_refused():
    with pytest.raises(TypeError, match="needs a name"):
        counters.region(lambda size: size)
