"""The `treadle` command."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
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
    run = _add_runner(commands, "run", summary)
    summary = "run a program as `run` does, and write its compiles, copies and launches as Chrome trace JSON"
    trace = _add_runner(commands, "trace", summary, output="trace.json")
    summary = "run a program as `run` does, and write a page of its times, roofline and annotated source"
    profile = _add_runner(commands, "profile", summary, output="profile.html")
    summary = "list each adapter with its devices, or with the reason that it has none"
    commands.add_parser("devices", help=summary, description=summary)
    summary = "list the events that can be counted here, and the reason for each that cannot"
    counters = commands.add_parser("counters", help=summary, description=summary)
    counters.add_argument("components", nargs="*", metavar="COMPONENT", help="such as perf (default: all)")
    summary = "show the cache of compiled code, or clear it"
    cache = commands.add_parser("cache", help=summary, description=summary)
    cache.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    arguments = parser.parse_args()
    if arguments.command == "run":
        _run(_program(run, arguments))
    if arguments.command == "trace":
        program = _program(trace, arguments)
        # A program that makes no call, or is killed, leaves this.
        file = _start_output(trace, arguments.output, '{"traceEvents": []}\n')
        _run(program, TREADLE_TRACE=file, TREADLE_TRACE_PROCESS=str(os.getpid()))
    if arguments.command == "profile":
        program = _program(profile, arguments)
        file = _start_output(profile, arguments.output, "The program is still running, or it was killed.\n")
        _run(program, TREADLE_PROFILE=file)
    listings: dict[str, Callable[[], Iterator[str]]] = {
        "devices": _devices,
        "counters": lambda: _counters(arguments.components),
        "cache": lambda: _cache(arguments.action),
    }
    try:
        print(*listings[arguments.command](), sep="\n")
    except (OSError, ValueError) as error:
        parser.exit(1, f"treadle: {error}\n")


def _add_runner(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, summary: str, output: str = ""
) -> argparse.ArgumentParser:
    """Adds a command that runs a program. One that writes a file has a default `output`."""
    usage = f"%(prog)s [-h] {'[-o FILE] ' if output else ''}(SCRIPT | -m MODULE) [ARGUMENT ...]"
    command = commands.add_parser(name, help=summary, description=summary, usage=usage)
    if output:
        command.add_argument(
            "-o", "--output", type=Path, default=output, metavar="FILE", help="default: %(default)s"
        )
    command.add_argument(
        "-m", dest="is_module", action="store_true", help="run a module, as `python -m` does"
    )
    command.add_argument(
        "program", nargs=argparse.REMAINDER, metavar="...", help="the script or module, and its arguments"
    )
    return command


def _program(command: argparse.ArgumentParser, arguments: argparse.Namespace) -> list[str]:
    if not arguments.program:
        command.error("name a script, or a module after -m")
    return [*["-m"] * arguments.is_module, *arguments.program]


def _start_output(command: argparse.ArgumentParser, path: Path, text: str) -> str:
    """Finds a bad path before the program has run, and gives one that survives its `chdir`."""
    if path.suffix == ".py":
        command.error(f"{path} is a script: give -o the file to write")
    try:
        path.write_text(text)
    except OSError as error:
        command.exit(1, f"treadle: {error}\n")
    return str(path.absolute())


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


def _counters(components: list[str]) -> Iterator[str]:
    from . import counters

    for component in components or counters.components():
        events = sorted(counters.available(component), key=lambda event: not event.is_available)
        yield f"{component}: {sum(event.is_available for event in events) or 'no'} events available"
        width = max((len(event.name) for event in events), default=0)
        for event in events:
            about = event.description + (f" ({event.unit})" if event.unit else "")
            yield f"  {event.name:{width}}  {about if event.is_available else f'unavailable: {event.reason}'}"


def _cache(action: str) -> Iterator[str]:
    is_enabled, folder, limit = cache_settings()
    entries, size = clear_cache() if action == "clear" else cache_usage()
    held = f"{entries} {'entry' if entries == 1 else 'entries'}, {size / 2**20:.1f} MiB"
    yield f"{folder}{'' if is_enabled else ' (off: TREADLE_CACHE=0)'}"
    yield f"removed {held}" if action == "clear" else f"{held} of at most {limit / 2**20:.0f} MiB"


def _run(program: list[str], **variables: str) -> NoReturn:
    """Becomes a new interpreter, so that the program starts and ends exactly as it does under `python`.

    Its `sitecustomize` installs the import hook, as it does in the Python processes that the program starts.
    """
    search_path = [str(Path(__file__).parent / "_serve" / "startup"), os.environ.get("PYTHONPATH")]
    environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))}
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
