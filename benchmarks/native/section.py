"""Builds the three programs, and lets them take turns."""

import math
import sys
import tempfile
from pathlib import Path

from benchmarks import markdown
from benchmarks.environments import UnavailableError, run
from benchmarks.markdown import number
from benchmarks.verdicts import Section, Verdict, met_or_missed

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
HEADING = "## Python, Rust and C"
SMALL = "small launch"
ALIKE = "Large work takes the same time from Python, Rust and C, within 5%"
CHEAP = "A small launch from Rust or C costs under 0.3 µs"


def section(rounds: int) -> Section:
    print("timing Python, Rust and C", file=sys.stderr)
    best: dict[str, dict[str, float]] = {}
    totals: dict[str, float] = {}
    try:
        with tempfile.TemporaryDirectory() as folder:
            commands = _build(Path(folder))
            for language, command in list(commands.items()) * rounds:
                for line in run("env", "TREADLE_DEVICE=cpu", *command).splitlines():
                    name, seconds, total = line.split("\t")
                    if not math.isclose(totals.setdefault(name, float(total)), float(total)):
                        raise UnavailableError(f"{name} from {language} differs from Python's")
                    times = best.setdefault(name, {})
                    times[language] = min(times.get(language, math.inf), float(seconds))
    except UnavailableError as error:
        return Section([HEADING, f"It failed: {error}"], [Verdict(ALIKE), Verdict(CHEAP)], True)

    small = best.pop(SMALL)
    rows = [[f"{name}, ms", *(number(it * 1e3) for it in times.values())] for name, times in best.items()]
    rows.append([f"{SMALL}, µs", *(number(it * 1e6) for it in small.values())])
    spread = max(max(times.values()) / min(times.values()) - 1 for times in best.values())
    launch = max(small["Rust"], small["C"])
    verdicts = [
        Verdict(ALIKE, f"{spread:.1%}", met_or_missed(spread <= 0.05)),
        Verdict(CHEAP, f"{launch * 1e6:.2f} µs", met_or_missed(launch < 0.3e-6)),
    ]
    return Section([HEADING, markdown.table(["", *commands], rows)], verdicts, False)


def _build(prefix: Path) -> dict[str, list[str]]:
    # For the whole workspace, so that its dependencies are those that the extension was built with.
    cargo = ["cargo", "build", "--release", "--locked", "--manifest-path", str(ROOT / "Cargo.toml")]
    run(*cargo, "--workspace", "--lib", "--example", "timing")
    built, lib, program = ROOT / "target/release", prefix / "lib", str(prefix / "timing")
    run(str(ROOT / "crates/treadle-c/install"), str(built / "libtreadle_c.so"), str(prefix))
    flags = [f"-I{prefix}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltreadle", "-lm"]
    run("cc", "-O2", str(HERE / "timing.c"), *flags, "-o", program)
    return {
        "Python": [sys.executable, "-m", "benchmarks.native.timing"],
        "Rust": [str(built / "examples/timing")],
        "C": [program, (HERE / "kernels.py").read_text(encoding="utf-8")],
    }
