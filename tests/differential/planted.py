"""Plants faults in a copy of the compiler, and says after how many programs each is found.

Run `python -m tests.differential.planted FOLDER` from the root, with `.venv/bin` on `PATH`. One build has
all the faults, and the variable `PLANTED`, which only the copy reads, turns one on.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

MOST_PROGRAMS = 5000

# A file, some text in it, and the faulty text. `ON` is true if the fault is turned on.
IN_THE_VECTORISER = {
    "a reduction changes in idle lanes": (
        "simd/src/widen/mod.rs",
        "builder.select(self.mask, vector, old)",
        "if ON { vector } else { builder.select(self.mask, vector, old) }",
    ),
    "lanes that leave late overwrite those that left early": (
        "simd/src/widen/control.rs",
        "&& waiting.loop_depth == self.loop_depth",
        "&& (ON || waiting.loop_depth == self.loop_depth)",
    ),
    "a shift is narrowed though its high bits are used": (
        "simd/src/narrow.rs",
        "needed <= ty.bits().into()",
        "needed - if ON { y.high } else { 0 } <= ty.bits().into()",
    ),
    "a remainder stays affine across the end of its period": (
        "simd/src/widen/affine.rs",
        "builder.binary(Binary::And, is_within, are_natural)",
        "if ON { are_natural } else { builder.binary(Binary::And, is_within, are_natural) }",
    ),
    "a store to local memory ignores its mask": (
        "simd/src/widen/memory.rs",
        "Some(builder.select(self.mask, value, old))",
        "Some(if ON { value } else { builder.select(self.mask, value, old) })",
    ),
    "the last of equal extremes wins": (
        "simd/src/widen/trips.rs",
        "builder.compare(Compare::Lt, second[1], first[1])",
        "builder.compare(if ON { Compare::Gt } else { Compare::Lt }, second[1], first[1])",
    ),
    "trips that meet in memory run together": (
        "simd/src/loops/guard.rs",
        "if *spans_strip { STRIP } else { width.into() }",
        "if ON { 0 } else if *spans_strip { STRIP } else { width.into() }",
    ),
}
IN_THE_REMOVAL_OF_CHECKS = {
    "an index may equal its extent": (
        "opt/src/ranges/record/mod.rs",
        "&[(Lt, x?, y?)]",
        "&[(if ON { Le } else { Lt }, x?, y?)]",
    ),
    "the survey misses the last work-item": (
        "runtime/src/fitting/survey.rs",
        "(tile.end[dimension] - 1).into()",
        "(tile.end[dimension] - 1 - i64::from(ON)).max(tile.start[dimension]).into()",
    ),
    "a remainder never reaches its greatest value": (
        "opt/src/ranges/interval.rs",
        "else { y.high - 1 }",
        "else { (y.high - 1 - i128::from(ON)).max(0) }",
    ),
    "a loop's guard tests only its lowest index": (
        "simd/src/loops/guard.rs",
        "let is_inside = self.builder.is_within(end, extent);",
        "let is_inside = self.builder.is_within(if ON { low } else { end }, extent);",
    ),
    "a gang tests only its first lane": (
        "simd/src/widen/affine.rs",
        "for lane in self.end_lanes(builder)",
        "for lane in self.end_lanes(builder).into_iter().take(if ON { 1 } else { 2 })",
    ),
    "a hoisted check ignores the array's end": (
        "opt/src/hoist.rs",
        "ends.windows(2)",
        "ends.windows(2).take(if ON { 1 } else { 2 })",
    ),
}
FAULTS = IN_THE_VECTORISER | IN_THE_REMOVAL_OF_CHECKS


def build(copy):
    for name in "crates", "python", "tests":
        shutil.copytree(name, copy / name, dirs_exist_ok=True)
    for name in "Cargo.toml", "Cargo.lock":
        shutil.copy2(name, copy)
    for fault, (file, right, wrong) in FAULTS.items():
        path = copy / f"crates/treadle-{file}"
        text, is_on = path.read_text(), f'std::env::var("PLANTED").is_ok_and(|it| it == "{fault}")'
        if text.count(right) != 1:
            sys.exit(f"{file} must have `{right}` once")
        path.write_text(text.replace(right, re.sub(r"\bON\b", is_on, wrong)))
    subprocess.run(["cargo", "build", "--release", "--package", "treadle-python"], cwd=copy, check=True)
    shutil.copy(copy / "target/release/lib_native.so", copy / "python/treadle/_native.abi3.so")


def search(copy, fault):
    command = [sys.executable, "-m", "tests.differential", "--stop", f"--count={MOST_PROGRAMS}"]
    environment = os.environ | {"PYTHONPATH": str(copy / "python"), "PLANTED": fault}
    output = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True).stdout
    found = re.match(r"seed (\d+) (.*)", output)
    return f"found by program {int(found[1]) + 1}, {found[2][:70]}" if found else "not found"


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    build(folder)
    for name in FAULTS:
        print(f"{name}: {search(folder, name)}", flush=True)
