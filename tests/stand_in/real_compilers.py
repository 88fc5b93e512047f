"""Gives the texts that the stand-in has kept to NVRTC and hipRTC, with the options that came with them."""

import ctypes
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from stand_in import VENDORS

NVRTC = ".cu", "nvrtc", "--gpu-architecture"
HIPRTC = ".hip", "hiprtc", "--offload-arch"
TARGETS = {
    "sm_80": (*NVRTC, "cu12/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"),
    "sm_90": (*NVRTC, "cu13/nvidia/cu13/lib/libnvrtc.so.13"),
    "gfx90a": (*HIPRTC, "rocm/lib/libhiprtc.so.6"),
    "gfx942": (*HIPRTC, "rocm/lib/libhiprtc.so.6"),
    "gfx1100": (*HIPRTC, "rocm/lib/libhiprtc.so.6"),
}

# Starting a compile costs as much as a few kernels.
BATCH = 32


def compile_all(folder):
    """For each architecture: its name, how many texts it was given, and a report of each that it refused."""
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        started = []
        for architecture, (suffix, *_) in TARGETS.items():
            texts = [path.read_text() for path in sorted(folder.glob(f"*{suffix}"))]
            batches = [texts[first : first + BATCH] for first in range(0, len(texts), BATCH)]
            started.append(
                (architecture, len(texts), [pool.submit(_refusals, architecture, b) for b in batches])
            )
        for architecture, count, jobs in started:
            yield architecture, count, [refusal for job in jobs for refusal in job.result()]


def _refusals(architecture, texts):
    together = "\n".join(_apart(number, text) for number, text in enumerate(texts))
    options = texts[0].partition("\n")[0].removeprefix("//").split()
    if _complaint(architecture, together, options) is None:
        return []
    return [
        f"{text}\n{log}" for text in texts if (log := _complaint(architecture, text, options)) is not None
    ]


def _apart(number, text):
    return f"namespace text_{number} {{\n{text.replace('treadle_kernel', f'kernel_{number}')}\n}}"


def _complaint(architecture, text, options):
    """The compiler's log, if it fails."""
    _, prefix, option, file = TARGETS[architecture]
    library = ctypes.CDLL(VENDORS / file)

    def call(name, *arguments):
        return getattr(library, prefix + name)(*arguments)

    options = [option.encode() for option in [f"{option}={architecture}", *options]]
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    call("CreateProgram", ctypes.byref(program), text.encode(), b"kernel.cu", 0, None, None)
    status = call("CompileProgram", program, len(options), (ctypes.c_char_p * len(options))(*options))
    call("GetProgramLogSize", program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    call("GetProgramLog", program, log)
    call("DestroyProgram", ctypes.byref(program))
    return log.value.decode() if status else None
