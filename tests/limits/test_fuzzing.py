"""Text that is nearly right gets a diagnostic of its own kind, and never an internal error."""

import contextlib
import random
import re
from pathlib import Path

import numpy as np
import pytest

import treadle
from processes import check_python
from treadle.errors import DeviceError, TypingError, UnsupportedError

SIGNATURES = [
    "void(float32[:, ::1], int64)",
    "f8(f8[::1, :], UniTuple(i8, 2))",
    "f4(float32, i8)",
    "(Array(uint8, 1, 'C', readonly=True), boolean)",
    "Optional(c8)(Tuple((f4, none)), List(Set(i4)))",
    "void(NdItemType(2), LocalAccessorType(1, float32))",
    "void(ItemType(ndim=1), Record([('x', 0, f4, (3,)), ('y', 12, u1, ())], 13)[:])",
    "ListType(f2[:])(GroupType(1), ...)",
]
LAYOUTS = ["(n)->()", "(n, m), (m) -> (n)", "(),(n)->(n)"]
SELECTORS = ["cpu", "cpu:0", "gpu", "opencl:0", "cuda:1", "hip"]
ODDITIES = [
    *"()[]{},:*-+=.#\\'\"\n\t\0 é\ud800",
    "->",
    "0",
    "-1",
    "64",
    "255",
    "256",
    "4294967295",
    "9" * 30,
    "None",
]


def mutants(texts, count):
    """Each has a few tokens, or runs of them, replaced."""
    tokens = [re.findall(r"\w+|\W", text) for text in texts]
    words = [*ODDITIES, *(word for text in tokens for word in text)]
    for seed in range(count):
        choices = random.Random(seed)
        text = [*choices.choice(tokens)]
        for _ in range(choices.choice([1, 1, 2, 4])):
            start = choices.randrange(len(text) + 1)
            alike = [
                it
                for it in words
                if text[start : start + 1] and it.isdigit() == text[start].isdigit() and it.isalnum()
            ]
            new = [[], [choices.choice(words)], [choices.choice(alike or words)], choices.choice(tokens)]
            text[start : start + choices.choice([0, 1, 1, 1, 3])] = choices.choice(new)
        yield "".join(text)


def test_mutants_of_valid_programs():
    done = check_python(Path(__file__).with_name("mutation.py"), "60", variables={"TREADLE_DEVICE": "cpu"})
    # A corpus that could not even be loaded would have no faults either.
    assert " ran" in done.stdout and " TypingError" in done.stdout


@pytest.mark.parametrize(
    "decorator", [treadle.njit, treadle.kernel, treadle.device_func, treadle.cuda.jit, treadle.vectorize]
)
def test_signatures(decorator):
    accepted, result = 0, 0 if decorator is treadle.vectorize else None
    for text in mutants(SIGNATURES, 1500):
        with contextlib.suppress(TypingError, UnsupportedError, UnicodeEncodeError):
            decorator(text)(lambda x, y: result)
            accepted += 1
    assert accepted


def test_the_layouts_of_generalised_ufuncs():
    accepted = 0
    for text in mutants(LAYOUTS, 1000):
        with contextlib.suppress(TypeError, ValueError):
            treadle.guvectorize(["void(f8[:], f8[:])"], text)(lambda x, out: None)
            accepted += 1
    assert 0 < accepted < 500


def test_devices(monkeypatch):
    nothing, known = treadle.kernel(lambda item, x: None), treadle.devices()
    for text in mutants(SELECTORS, 2000):
        try:
            assert treadle.device(text) in known
        except DeviceError as error:
            assert "Treadle can use cpu:0" in str(error)
            if text and "\0" not in text:
                monkeypatch.setenv("TREADLE_DEVICE", text.replace("\ud800", "\udcff"))
                with pytest.raises(DeviceError, match="TREADLE_DEVICE"):
                    treadle.call_kernel(nothing, treadle.Range(1), np.zeros(1))


@pytest.mark.parametrize("ufunc", [np.floor_divide, np.remainder, np.divmod])
def test_a_ufunc_that_declines_the_elements_is_not_tried_on_the_arrays(ufunc):
    with pytest.raises(TypingError, match="complex128"):
        treadle.njit(lambda x: ufunc(x, x))(np.ones(3, complex))
