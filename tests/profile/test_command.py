"""`treadle profile` runs a program as `treadle run` does, and reports however it ends."""

import re
from textwrap import dedent

import pytest

import treadle

NOTHING = "The program ran no kernel and no compiled function"


def rows(output):
    """The cells of each row of the table, by its name and device."""
    table = output[output.rindex("\nname  ") :].strip().split("\n\n")[0]
    headings, *cells = (re.split(r"  +", line) for line in table.splitlines())
    return {(row[0], row[1]): dict(zip(headings, row)) for row in cells}


def test_a_program_that_launches_nothing_keeps_its_status_and_arguments(profile, tmp_path):
    text = "import os, sys\nprint(sys.argv[1:], 'numpy' in sys.modules)\nos.chdir('..')\nsys.exit(3)"
    (tmp_path / "quiet.py").write_text(text)
    done = profile(tmp_path, "-o", "out.html", "-m", "quiet", "-o", "x")
    assert (done.returncode, done.stderr) == (3, "")
    assert done.stdout.startswith(f"['-o', 'x'] False\n\n{NOTHING}")
    assert NOTHING in (tmp_path / "out.html").read_text(encoding="utf-8")


def test_only_the_program_itself_reports(profile, tmp_path):
    text = """
        import os, subprocess, sys, numba
        subprocess.run([sys.executable, "-c", "import numba"], check=True)
        if not os.fork():
            sys.exit()
        os.wait()
        assert "still running" in open("out.html").read()
    """
    (tmp_path / "parent.py").write_text(dedent(text))
    done = profile(tmp_path, "-o", "out.html", "parent.py")
    assert (done.returncode, done.stdout.count(NOTHING)) == (0, 1), done.stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["-o", "none/out.html", "script.py"], "No such file or directory"),
        (["-o", "script.py", "argument"], "is a script"),
    ],
)
def test_a_bad_command_runs_and_writes_nothing(profile, tmp_path, arguments, words):
    (tmp_path / "script.py").write_text("print('ran')")
    done = profile(tmp_path, *arguments)
    assert done.returncode != 0 and done.stdout == ""
    assert words in done.stderr.splitlines()[-1]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["print('ran')"]


def test_a_report_that_cannot_be_written_at_the_end_says_so(profile, tmp_path):
    (tmp_path / "gone").mkdir()
    (tmp_path / "script.py").write_text("import shutil\nshutil.rmtree('gone')")
    done = profile(tmp_path, "-o", "gone/out.html", "script.py")
    assert done.stderr.startswith("treadle: cannot write the profile") and "Traceback" not in done.stderr


def test_another_device_has_copies_and_a_roof(profile, tmp_path):
    if "opencl:0" not in [device.id for device in treadle.devices()]:
        pytest.skip("missing: an OpenCL device")
    text = """
        import numpy as np, treadle

        @treadle.kernel
        def double(item, x):
            x[item.get_id(0)] *= 2

        @treadle.dpjit
        def add_one(x):
            for i in treadle.prange(x.size):
                x[i] += 1

        x = np.ones(4096)
        treadle.call_kernel(double, treadle.Range(x.size), x)
        add_one(y := treadle.asarray(x))
        assert (treadle.asnumpy(y) == 3).all()
    """
    (tmp_path / "script.py").write_text(dedent(text))
    done = profile(tmp_path, "-o", "out.html", "script.py", TREADLE_DEVICE="opencl:0")
    assert (done.returncode, done.stderr) == (0, "")
    table = rows(done.stdout)
    assert table["(other copies)", "opencl:0"]["copy"] != "-"
    calls = {key: row["calls"] for key, row in table.items() if key[0] != "(other copies)"}
    assert calls == {("double", "opencl:0"): "1", ("add_one", "opencl:0"): "1"}
    double = table["double", "opencl:0"]
    assert "-" not in double.values() and "% of" in double["roof"]


def test_ufuncs_stencils_and_algorithms_have_names_of_their_own(profile, tmp_path):
    text = """
        import numpy as np, treadle
        from treadle import algorithms

        @treadle.vectorize
        def triple(a):
            return 3 * a

        @treadle.guvectorize("void(f8[:], f8[:])", "(n)->()")
        def head(a, out):
            out[0] = a[0]

        @treadle.stencil
        def shift(a):
            return a[1]

        head(algorithms.sort(shift(triple(np.ones(100)))))
    """
    (tmp_path / "script.py").write_text(dedent(text))
    done = profile(tmp_path, "-o", "out.html", "script.py", TREADLE_DEVICE="cpu")
    names = [name for name, _ in rows(done.stdout)]
    assert {"triple", "head", "shift"} < set(names) and any("sort" in name for name in names)
