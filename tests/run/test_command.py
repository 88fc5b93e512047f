"""`treadle run` against plain `python`."""

import pytest

RUN = ("-m", "treadle", "run")
REPORT = """
    import sys
    print(sys.argv, sys.path, __name__, __file__, __package__, sorted(globals()), sys.flags.optimize)
    print("numpy" in sys.modules, sys.modules["__main__"].__dict__ is globals())
"""


@pytest.mark.parametrize(
    "program",
    [
        ["folder/script.py"],
        ["folder/script.py", "-h", "-m", "--", "--version", "é ü", ""],
        ["folder/script.py", "--", "x"],
        ["folder"],
        ["-m", "folder.script", "-m", "--help"],
        ["-m", "folder"],
        ["missing.py"],
        ["-m", "missing"],
    ],
)
def test_a_program_starts_as_under_python(write, python, program):
    write("folder/script.py", REPORT)
    write("folder/__main__.py", REPORT)
    assert python(*RUN, *program) == python(*program)


@pytest.mark.parametrize(
    "text",
    ["raise SystemExit(3)", "raise SystemExit('why')", "(lambda: 1 / 0)()", "def", "raise KeyboardInterrupt"],
)
def test_a_program_ends_as_under_python(write, python, text):
    write("script.py", text)
    assert python(*RUN, "script.py") == python("script.py")


@pytest.mark.parametrize("start", [["-O", "-m", "treadle"], ["-Om", "treadle"], ["-O", "-mtreadle"]])
def test_the_interpreters_options_carry_over(write, python, start):
    write("script.py", REPORT)
    assert python(*start, "run", "script.py") == python("-O", "script.py")


def test_no_program(python):
    status, _, errors = python(*RUN, "-m")
    assert status == 2
    assert "name a script" in errors


def test_the_users_path_and_sitecustomize_still_count(write, serve, tmp_path):
    write("site/sitecustomize.py", "print('customised')")
    write("site/numba/__init__.py", "raise SystemExit('the installed Numba was imported')")
    write("site/llvmlite/__init__.py", "__version__ = 'installed'")
    script = "import numba, llvmlite; print(numba.__version__, llvmlite.__version__)"
    assert serve(script, PYTHONPATH=str(tmp_path / "site"))[-2:] == ["customised", "0.68.1 installed"]


def test_child_processes_are_served(serve):
    script = """
        import multiprocessing, subprocess, sys
        from numba import cuda

        def on_device(value):
            return cuda.to_device([value])

        if __name__ == "__main__":
            for method in multiprocessing.get_all_start_methods():
                with multiprocessing.get_context(method).Pool(1) as pool:
                    assert pool.apply(on_device, [5])[0] == 5
            subprocess.run([sys.executable, "-c", "import numba_dpex; print(numba_dpex.__version__)"])
    """
    assert serve(script) == ["0.23.0"]


def test_a_kernel_can_be_written_on_the_command_line(python):
    command = "from treadle import cuda\n@cuda.jit\ndef greet(n):\n    print(n + 1)\ngreet[1, 1](6)"
    assert python("-u", "-c", command, "an", "argument") == (0, "7\n", "")
