"""The `treadle` command."""

import argparse
import os
import sys
from pathlib import Path
from typing import NoReturn

from ._native import VERSION


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="treadle", description="Runs numeric Python on every lane and core."
    )
    parser.add_argument("--version", action="version", version=f"treadle {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    summary = "run a program with its imports of numba, numba_dpex, dpnp and dpctl served by Treadle"
    run = commands.add_parser(
        "run", help=summary, description=summary, usage="%(prog)s [-h] (SCRIPT | -m MODULE) [ARGUMENT ...]"
    )
    run.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    run.add_argument(
        "program", nargs=argparse.REMAINDER, metavar="...", help="the script or module, and its arguments"
    )
    arguments = parser.parse_args()
    if not arguments.program:
        run.error("name a script, or a module after -m")
    _run(["-m"] * arguments.is_module + arguments.program)


def _run(program: list[str]) -> NoReturn:
    """Becomes a new interpreter, so that the program starts and ends exactly as it does under `python`.

    Its `sitecustomize` installs the import hook, as it does in the Python processes that the program starts.
    """
    search_path = [str(Path(__file__).parent / "_serve" / "startup"), os.environ.get("PYTHONPATH")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))}
    os.execve(sys.executable, [sys.executable, *_interpreter_options(), *program], environment)


def _interpreter_options() -> list[str]:
    """Those before `-m treadle`, unless they would keep the hook out."""
    if sys.flags.ignore_environment or sys.flags.no_site:
        return []
    options = sys.orig_argv[1 : -len(sys.argv)]
    if options and sys.orig_argv[-len(sys.argv)] == "treadle":
        # The `m` may end a group, as in `-um`.
        options[-1] = options[-1].removesuffix("m")
    return [option for option in options if option != "-"]


if __name__ == "__main__":
    main()
