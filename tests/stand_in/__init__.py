"""Stands in for NVIDIA's and AMD's libraries, and runs their kernels on the host.

It is built against the vendors' own headers, which `.ci/vendors` installs. `machine.h` says how it behaves.
"""

import ctypes
import fcntl
import functools
import hashlib
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).parent
REPOSITORY = SOURCES.parent.parent
VENDORS = REPOSITORY / ".vendors"
MISSING = "missing: NVRTC, hipRTC and the vendors' headers, which .ci/vendors installs"

HEADERS = [
    "cu12/nvidia/cuda_runtime/include",
    "cu12/nvidia/cuda_nvrtc/include",
    "hip-headers",
    "rocm/include",
]
DRIVERS = ["libcuda.so.1", "libamdhip64.so.6"]
COMPILERS = ["libnvrtc.so.12", "libhiprtc.so.6", "libamd_comgr.so.2"]


def is_available():
    return all((VENDORS / folder).exists() for folder in [*HEADERS, "cu13"])


def install(folder, names=(*DRIVERS, *COMPILERS), without=()):
    """Fills a folder with libraries, and gives the variables that lead to them. `without` lists symbols."""
    built = _built()
    library = folder / "stand-in.so"
    (folder / "texts").mkdir(parents=True)
    if without:
        script = folder / "symbols"
        script.write_text(f"{{ local: {'; '.join(without)}; }};")
        _link(built, library, f"-Wl,--version-script={script}")
    else:
        library.symlink_to(built / library.name)
    for name in names:
        (folder / name).symlink_to(library)
    return {
        "TREADLE_LIBRARY_PATH": str(folder),
        "TREADLE_CACHE_DIR": str(folder / "cache"),
        "STAND_IN_LIBRARY": str(library),
        "STAND_IN_TEXTS": str(folder / "texts"),
    }


def fail(function, skipped=0, status=999):
    """Lets `skipped` calls of a function pass, and fails the next."""
    library().stand_in_fail(function.encode(), ctypes.c_long(skipped), status)


def stop_failing():
    """Says whether the failure has happened."""
    return bool(library().stand_in_fail(b"", ctypes.c_long(0), 0))


def live():
    """How many allocations, streams, events, modules, programs and contexts there are."""
    return {kind: count for kind, count in _counts(library().stand_in_live).items() if count}


def calls():
    """How often each function has been called."""
    return _counts(library().stand_in_calls)


def take_misuses():
    """The breaches of the vendors' rules since this was last asked."""
    return _lines(library().stand_in_take_misuses)


@functools.cache
def library():
    return ctypes.CDLL(os.environ["STAND_IN_LIBRARY"])


def _lines(function):
    function.restype = ctypes.c_char_p
    return function().decode().splitlines()


def _counts(function):
    return {name: int(count) for name, count in map(str.split, _lines(function))}


@functools.cache
def _built():
    def link(folder):
        # Kernels link to this part, so it is a library of its own, with none of the vendors' symbols.
        _run("-shared", folder / "execute.o", "-o", folder / "libexecute.so")
        _link(folder, folder / "stand-in.so")

    return _build(SOURCES, VENDORS / "stand-in", HEADERS, link)


def companion(sources, headers):
    """Builds a folder of sources into a library that shares the stand-in's devices, counts and failures."""

    def link(folder):
        objects = [*folder.glob("*.o"), _built() / "stand-in.so"]
        _run("-shared", "-Wl,-Bsymbolic", *objects, "-o", folder / "stand-in.so")

    return _build(sources, _built(), [*headers, *HEADERS], link) / "stand-in.so"


def _build(sources, parent, headers, link):
    files = sorted([*sources.glob("*.cpp"), *sources.glob("*.h"), Path(__file__)])
    digest = hashlib.sha256(b"".join(bytes(file) + file.read_bytes() for file in files)).hexdigest()
    folder = parent / digest[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "stand-in.so").exists():
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(functools.partial(_compile, folder, headers), sources.glob("*.cpp")))
            link(folder)
    return folder


def _compile(folder, headers, source):
    paths = [f"-isystem{VENDORS / path}" for path in headers]
    level = "-O2" if source.stem == "execute" else "-O0"
    options = ["-std=c++17", "-fPIC", "-Wall", "-Werror", level, f'-DSOURCE_FOLDER="{SOURCES}"', *paths]
    _run(*options, "-c", source, "-o", folder / f"{source.stem}.o")


def _link(built, library, *options):
    objects = [path for path in built.glob("*.o") if path.stem != "execute"]
    # Its names must not bind to those of other libraries in the process.
    _run("-shared", "-Wl,-Bsymbolic", *options, *objects, built / "libexecute.so", "-o", library)


def _run(*arguments):
    subprocess.run(["g++", *arguments], check=True)
