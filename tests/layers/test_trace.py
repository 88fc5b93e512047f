"""`treadle trace`, against the rules of Chrome's Trace Event Format."""

import json
import signal
from collections import Counter, defaultdict

import pytest

TRACE = ("-m", "treadle", "trace", "-o", "t.json")
LAUNCH = "treadle.call_kernel(scale, treadle.Range(50), np.ones(50), np.ones(50), 2.0)"


def read(script):
    """The complete events, each with the names of its process and track, and its times in nanoseconds."""
    events = json.loads((script.path.parent / "t.json").read_text(encoding="utf-8"))["traceEvents"]
    names = {(it["pid"], it.get("tid")): it["args"]["name"] for it in events if it["ph"] == "M"}
    spans, open_ends = sorted((it for it in events if it["ph"] == "X"), key=_order), defaultdict(list)
    for span in spans:
        track = span["pid"], span["tid"]
        span.update(where=names[span["pid"], None].split()[0], track=names[track])
        span.update(start=round(span["ts"] * 1000), end=round((span["ts"] + span["dur"]) * 1000))
        assert 0 <= span["start"] <= span["end"]
        # Viewers drop spans of one track that overlap without nesting.
        outer = [end for end in open_ends[track] if end > span["start"]]
        assert all(span["end"] <= end for end in outer), span
        open_ends[track] = [*outer, span["end"]]
    return spans


def _order(span):
    return span["ts"], -span["dur"]


def named(spans, name):
    return [span for span in spans if span["name"] == name]


@pytest.mark.parametrize("variables", ["cpu", "opencl", "cuda"], indirect=True)
def test_compiles_copies_and_launches_are_on_both_timelines(script, variables):
    text = f"""
        {LAUNCH}
        x, y = treadle.asarray(np.ones(50)), treadle.empty(50)
        treadle.asnumpy(x)
        squares(np.ones(100))
        with treadle.Queue():
            for _ in range(150):
                treadle.call_kernel_async(scale, treadle.Range(50), (), y, x, 2.0)
    """
    done = script.run(text, *TRACE, **variables)
    assert (done.returncode, done.stderr) == (0, "")
    spans, device = read(script), variables["TREADLE_DEVICE"]
    asked, ran, compiles = (named(spans, name) for name in ("launch scale", "scale", "compile scale"))
    assert Counter((it["name"], it["where"], it["args"]["work_items"]) for it in asked + ran) == {
        ("launch scale", "host", 50): 151,
        ("scale", device, 50): 151,
    }
    assert all(ask["start"] <= run["start"] for ask, run in zip(asked, ran, strict=True))
    assert {"source to IR", "machine code"} <= {it["args"]["stage"] for it in compiles}
    assert max(it["end"] for it in compiles if it["start"] < asked[0]["end"]) <= ran[0]["start"]

    copies = [
        (it["name"], it["args"].get("for")) for it in spans if (it["where"], it["cat"]) == (device, "copy")
    ]
    if device == "cpu:0":
        assert copies == [("copy on host", None)] * 2
    else:
        staged = [("copy to device", "scale")] * 2 + [("copy to host", "scale")]
        assert copies == [*staged, ("copy to device", None), ("copy to host", None)]
        assert ran[0]["end"] <= named(spans, "run scale")[0]["end"]
        assert ran[0]["track"] != ran[1]["track"] == ran[-1]["track"]
    assert {it["args"]["bytes"] for it in spans if it["cat"] == "copy"} == {400}

    (call,), (loop,) = (
        named(spans, "squares"),
        named(spans, f"squares, loop at line {script.line('the loop')}"),
    )
    assert (call["where"], loop["where"], loop["args"]["work_items"]) == ("host", "cpu:0", 100)
    assert call["start"] <= loop["start"] <= loop["end"] <= call["end"]


@pytest.mark.parametrize(
    ("ending", "status"),
    [("raise SystemExit(7)", 7), ("1 / 0", 1), ("raise KeyboardInterrupt", -signal.SIGINT)],
)
def test_the_trace_is_written_however_the_script_ends(script, ending, status):
    assert script.run(f"import os\nos.chdir('..')\n{LAUNCH}\n{ending}", *TRACE).returncode == status
    assert len(named(read(script), "scale")) == 1


def test_names_are_text_and_threads_have_tracks(script):
    name = 'a "b"\\ \n\t\x01 </script> π😀'
    text = f"""
        from concurrent.futures import ThreadPoolExecutor

        def plain(item, out):
            out[0] = 1

        plain.__name__ = plain.__qualname__ = {name!r}
        kernel = treadle.kernel(plain)
        treadle.call_kernel(kernel, treadle.Range(1), np.ones(1))
        ThreadPoolExecutor().submit(treadle.call_kernel, kernel, treadle.Range(1), np.ones(1)).result()
    """
    assert script.run(text, *TRACE).returncode == 0
    spans = read(script)
    assert named(spans, f"compile {name}")
    assert [span["track"] for span in named(spans, name)] == ["thread 1", "thread 2"]


def test_other_processes_leave_the_file_alone(script):
    text = f"""
        import os, subprocess, sys
        {LAUNCH}
        if len(sys.argv) == 1 and (child := os.fork()):
            os.waitpid(child, 0)
            subprocess.run([sys.executable, __file__, "child"], check=True)
            print(open("t.json").read())
    """
    assert json.loads(script.run(text, *TRACE).stdout) == {"traceEvents": []}
    assert len(named(read(script), "scale")) == 1


@pytest.mark.parametrize(("output", "words"), [("no/t.json", "No such file"), ("script.py", "is a script")])
def test_a_bad_output_is_refused_before_the_script_runs(script, output, words):
    done = script.run("print('ran')", *TRACE[:-1], output)
    assert done.returncode != 0
    assert (done.stdout, words in done.stderr, "print" in script.path.read_text()) == ("", True, True)
