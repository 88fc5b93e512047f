"""The ways in which Treadle is asked to compile a program."""

from typing import NamedTuple


class Setting(NamedTuple):
    """An empty field leaves the choice to the compiler."""

    device: str = "cpu:0"
    isa: str = ""
    width: str = ""
    layers: str = ""

    def __str__(self):
        return "/".join(self).rstrip("/")

    @classmethod
    def parse(cls, text):
        return cls(*text.split("/"))

    def environment(self):
        names = ("TREADLE_DEVICE", "TREADLE_ISA", "TREADLE_GANG_WIDTH", "TREADLE_LAYERS")
        return dict(zip(names, self, strict=True))


ISAS = ("sse2", "avx2", "avx512", "neon")
WIDTHS = ("", "2", "4", "8", "16", "32", "64")
SCALAR, CHECKED = Setting(width="1"), Setting(layers="sanitize")
ON_CPU = [SCALAR, *(Setting(isa=isa, width=width) for isa in ISAS for width in WIDTHS), CHECKED]

# Seeds go round this. Wide gangs of narrow registers take long to compile, and users force no width.
_SHARES = {"": 6, "2": 3, "4": 5, "8": 4, "16": 2, "32": 1, "64": 1}
ROTATION = [
    *[SCALAR] * 8,
    *(Setting(isa=isa, width=width) for isa in ISAS for width in WIDTHS for _ in range(_SHARES[width])),
    CHECKED,
]


def setting_of(seed):
    # A prime stride spreads a short run of seeds over the whole rotation.
    return ROTATION[seed * 37 % len(ROTATION)]
