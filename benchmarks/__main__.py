"""The command line."""

import argparse
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from benchmarks import (
    cases,
    cluster,
    counters,
    devices,
    environments,
    idioms,
    latency,
    machine,
    memory,
    report,
    sanitize,
    targets,
    throughput,
    tracing,
)
from benchmarks.algorithms import sections as algorithms
from benchmarks.corners import section as corners
from benchmarks.native import section as native
from benchmarks.programs import measure as programs
from benchmarks.programs import report as programs_report
from benchmarks.programs.runners import STUMPY
from benchmarks.scaling import section as scaling
from benchmarks.tools import TOOLS, TREADLE, UNCHECKED
from benchmarks.verdicts import Verdict

SECTIONS = ("kernels", "cuda", "latency", "programs")
KERNEL_SECTIONS = {"sanitize": sanitize.section, **devices.SECTIONS}
OWN_SECTIONS = {
    "algorithms": algorithms.on_cpu,
    "gpu-algorithms": algorithms.on_gpu,
    "corners": corners.section,
    "counters": counters.section,
    "dask": cluster.section,
    "tracing": tracing.section,
    "native": native.section,
    "memory": memory.section,
    "scaling": scaling.section,
}


def main() -> int:
    """The status is 1 if Treadle failed or was wrong. A missed target is only reported."""
    all_cases = cases.load_all()
    options = _parser(all_cases).parse_args()
    if options.command == "install":
        environments.install([*environments.ENVIRONMENTS, STUMPY])
        return 0

    tools = [TOOLS[name] for name in options.tools]
    blocks = [f"# Benchmark on {machine.describe()}"]
    verdicts: list[Verdict] = []
    faulty = set()
    # Picking kernels asks for a quick look, so the other sections are then left out.
    sections = options.sections or (["kernels"] if options.kernels else SECTIONS)
    if "kernels" in sections:
        chosen = {name: all_cases[name] for name in options.kernels or all_cases}
        times = throughput.measure(chosen, tools, options.rounds)
        from benchmarks import plot  # Only this section needs matplotlib.

        plot.draw(times, options.plot)
        blocks += [*report.kernels(times), f"![The kernels' times]({options.plot})"]
        verdicts += targets.judge_throughput(times)
        faulty |= {*times.skipped, *(tool for row in times.rows for tool in row.wrong | row.failed)}
    if "cuda" in sections and TREADLE in tools:
        spellings = idioms.measure(options.rounds)
        blocks += report.idioms(spellings)
        verdicts += targets.judge_idioms(spellings)
        faulty |= {TREADLE} if spellings.faults else set()
    if "latency" in sections:
        latencies = latency.measure(tools, options.rounds)
        blocks += report.latency(latencies)
        verdicts += targets.judge_latency(latencies)
        faulty |= {*latencies.skipped}
    if "programs" in sections and TREADLE in tools:
        outcome = programs.measure(options.rounds)
        blocks += programs_report.tables(outcome)
        verdicts += programs_report.verdicts(outcome)
        faulty |= {TREADLE} if outcome.is_faulty else set()
    for name in options.sections or (
        []
        if options.kernels
        else ["algorithms", "corners", "tracing", "native", "dask", "sanitize", "scaling", "opencl"]
    ):
        if name in OWN_SECTIONS:
            section = OWN_SECTIONS[name](options.rounds)
        elif name in KERNEL_SECTIONS:
            picked = {kernel: all_cases[kernel] for kernel in options.kernels or all_cases}
            section = KERNEL_SECTIONS[name](picked, options.rounds)
        else:
            continue
        blocks += section.blocks
        verdicts += section.verdicts
        faulty |= {TREADLE} if section.is_faulty else set()
    print(*blocks, *report.targets(verdicts), sep="\n\n")
    return 1 if faulty & {TREADLE, UNCHECKED} else 0


def _parser(kernels: Collection[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Times Treadle and its peers side by side, and checks every result.",
    )
    parser.add_argument(
        "command",
        nargs="?",
        choices=("run", "install"),
        default="run",
        help="`install` puts each peer in an environment of its own under .peers",
    )
    for option, names, default, otherwise in (
        ("--kernels", kernels, None, "all"),
        ("--tools", TOOLS, list(TOOLS), "all"),
        (
            "--sections",
            (*SECTIONS, *OWN_SECTIONS, *KERNEL_SECTIONS),
            None,
            "all but the GPU's, or only kernels if some are picked",
        ),
    ):
        parser.add_argument(
            option,
            type=_some_of(names),
            default=default,
            metavar="A,B",
            help=f"any of {', '.join(names)} (default: {otherwise})",
        )
    parser.add_argument(
        "--rounds", type=_positive, default=5, help="turns for each tool (default: %(default)s)"
    )
    parser.add_argument(
        "--plot",
        type=Path,
        default=Path("target/benchmark.png"),
        help="where to write the picture (default: %(default)s)",
    )
    return parser


def _some_of(names: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        picked = text.split(",")
        for name in picked:
            if name not in names:
                raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(names)}")
        return [name for name in names if name in picked]

    return parse


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
