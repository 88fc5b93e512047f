"""The `treadle` command."""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from ._native import VERSION, adapter, adapter_names, cache_settings, cache_usage, clear_cache
from .errors import DeviceError


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="treadle", description="Runs numeric Python on every lane, core and GPU."
    )
    parser.add_argument("--version", action="version", version=f"treadle {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    summary = "run a program with its imports of numba, numba_dpex, dpnp and dpctl served by Treadle"
    run = commands.add_parser(
        "run", help=summary, description=summary, usage="%(prog)s [-h] (SCRIPT | -m MODULE) [ARGUMENT ...]"
    )
    run.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    run.add_argument(
        "program", nargs=argparse.REMAINDER, metavar="...", help="the script or module, and its arguments"
    )
    summary = "list each adapter with its devices, or with the reason that it has none"
    commands.add_parser("devices", help=summary, description=summary)
    summary = "show the cache of compiled code, or clear it"
    cache = commands.add_parser("cache", help=summary, description=summary)
    cache.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    arguments = parser.parse_args()
    if arguments.command == "run":
        if not arguments.program:
            run.error("name a script, or a module after -m")
        _run(["-m"] * arguments.is_module + arguments.program)
    try:
        print(*(_devices() if arguments.command == "devices" else _cache(arguments.action)), sep="\n")
    except (OSError, ValueError) as error:
        parser.exit(1, f"treadle: {error}\n")


def _devices() -> Iterator[str]:
    for name in adapter_names():
        devices, reason = adapter(name)
        yield name if devices else f"{name}: no devices\n  {reason}"
        for device in devices:
            units = f"{device.compute_units} compute units, {device.memory_bytes / 2**30:.1f} GiB"
            yield f"  {device.id}  {device.name} ({device.architecture}, {units})"
            try:
                device._require_compiler()
            except DeviceError as error:
                yield f"    cannot run kernels: {error}"


def _cache(action: str) -> Iterator[str]:
    is_enabled, folder, limit = cache_settings()
    entries, size = clear_cache() if action == "clear" else cache_usage()
    held = f"{entries} {'entry' if entries == 1 else 'entries'}, {size / 2**20:.1f} MiB"
    yield f"{folder}{'' if is_enabled else ' (off: TREADLE_CACHE=0)'}"
    yield f"removed {held}" if action == "clear" else f"{held} of at most {limit / 2**20:.0f} MiB"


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
