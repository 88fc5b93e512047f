"""Programs that are cut into pieces, or that have very many variables, against the same source in CPython."""

import numpy as np
import pytest

import treadle

STEP = """
        v{k} = (t + x[(i + {k}) % len(x)] * j) % 1009
        if v{k} % 7 == {k} % 7:
            own[v{k} % 4] += 1
            if v{k} > 990:
                {jump}
        is_odd{k} = v{k} & 1 == 1
        t = v{k} + own[{k} % 4] + (v{earlier} if is_odd{earlier} else 3)"""
JUMPS = ["continue", "break", "return -t"]


def compiled_and_plain(text, name="f"):
    plain = {
        "jit": lambda function: function,
        "np": np,
        "PrivateArray": lambda count, dtype, _: np.zeros(count, dtype),
    }
    exec(text, plain)
    module = treadle.from_source(text, jit=treadle.njit, np=np, PrivateArray=treadle.PrivateArray)
    return getattr(module, name), plain[name]


@pytest.fixture(scope="module")
def walk():
    steps = "".join(STEP.format(k=k, earlier=k // 2, jump=JUMPS[k % 3]) for k in range(70))
    head = (
        "@jit\ndef f(x, i):\n    own, t = PrivateArray(4, np.int64, True), i\n    for j in range(1 + i % 3):"
    )
    return compiled_and_plain(f"{head}{steps}\n    return t + own.sum()")


@pytest.mark.parametrize("width", ["1", "8"])
def test_work_items_part_ways_across_pieces(walk, width, monkeypatch):
    monkeypatch.setenv("TREADLE_GANG_WIDTH", width)
    (compiled, plain), x, out = walk, np.arange(100) ** 2, np.zeros(256, np.int64)

    @treadle.kernel
    def kernel(item, out, x):
        out[item.get_id(0)] = compiled(x, item.get_id(0))

    treadle.call_kernel(kernel, treadle.Range(len(out)), out, x)
    assert out.tolist() == [plain(x, i) for i in range(len(out))]


def test_many_live_arrays_keep_their_memory():
    made = "".join(f"    v{k} = (x + {k}).copy()\n" for k in range(40))
    compiled, plain = compiled_and_plain(
        f"@jit\ndef f(x):\n{made}    return {', '.join(f'v{k}[7]' for k in range(40))}"
    )
    assert compiled(np.arange(1000)) == plain(np.arange(1000))


def test_a_list_whose_type_is_learned_late_keeps_the_returns_before_it():
    text = """
@jit
def f(x):
    first = []
    if x < 0:
        return -1.0
    second = []
    if x == 0:
        return -2.0
    second.append(x)
    first.append(second[0] / 2)
    second.append(0.25)
    return first[0] + sum(second)
"""
    compiled, plain = compiled_and_plain(text)
    assert [compiled(x) for x in (-1, 0, 3)] == [plain(x) for x in (-1, 0, 3)]
