"""What this CPU is, and the best target that each peer's compiler has for it."""

import os
import platform
from pathlib import Path
from typing import NamedTuple


class Targets(NamedTuple):
    """Names of one instruction set."""

    name: str
    opencl: str
    ispc: str


def targets() -> Targets:
    """Chosen from the CPU's flags, since Intel's runtime does not recognise every AMD model."""
    flags = set(_field("flags").split())
    if {"avx512f", "avx512cd", "avx512dq", "avx512bw", "avx512vl"} <= flags:
        return Targets("AVX-512", "skx", "avx512skx-i32x16")
    if {"avx2", "fma"} <= flags:
        return Targets("AVX2", "core-avx2", "avx2-i32x16")
    return Targets(platform.machine(), "auto", "host")


def describe() -> str:
    """The CPU's model, instruction set and usable cores."""
    parts = (_field("model name"), targets().name, f"{len(os.sched_getaffinity(0))} cores")
    return ", ".join(filter(None, parts))


def _field(name: str) -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        key, _, value = line.partition(":")
        if key.strip() == name:
            return value.strip()
    return ""
