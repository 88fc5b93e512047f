"""Stands in for CUPTI, NVML, ROCm SMI and rocprofiler-sdk, which watch the stand-in's devices."""

import stand_in

SOURCES = stand_in.SOURCES / "counters"
HEADERS = [
    "counters-cu12/nvidia/cuda_cupti/include",
    "counters-cu12/nvidia/nvml_dev/include",
    "counters-smi/include",
    "counters-rocprofiler",
]
LIBRARIES = ["libcupti.so.12", "libnvidia-ml.so.1", "librocm_smi64.so.1", "librocprofiler-sdk.so.1"]


def is_available():
    return all((stand_in.VENDORS / folder).exists() for folder in HEADERS)


def install(folder, names=LIBRARIES):
    """As `stand_in.install`, with these libraries too."""
    variables = stand_in.install(folder)
    library = stand_in.companion(SOURCES, HEADERS)
    for name in names:
        (folder / name).symlink_to(library)
    return variables
