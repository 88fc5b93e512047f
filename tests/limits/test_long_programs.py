"""Programs that are cut into pieces, or that have very many variables, against the same source in CPython."""

from pathlib import Path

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


def peak_address_space():
    return int(Path("/proc/self/status").read_text().split("VmPeak:")[1].split()[0]) << 10


def test_a_loop_with_many_allocations_keeps_the_live_ones_and_frees_the_rest():
    made = "".join(f"        v{k} = copied(x, j + {k})\n" for k in range(70))
    text = f"""
@jit
def copied(x, first):
    y = np.empty(len(x), x.dtype)
    y[0] = first
    return y

@jit
def f(x, trips):
    total = 0
    for j in range(trips):
{made}        total += {" + ".join(f"v{k}[0]" for k in range(70))}
    return total
"""
    compiled, plain = compiled_and_plain(text)
    assert compiled(np.arange(1000), 50) == plain(np.arange(1000), 50)
    # Each trip takes 140 MiB of address space, and touches little of it.
    before = peak_address_space()
    assert compiled(np.empty(1 << 18, np.int64), 500) == plain(np.arange(1), 500)
    assert peak_address_space() - before < 4 << 30


def test_variables_that_end_with_their_block_are_not_joined():
    step = "        v{k} = t + {k}\n        if v{k} == n:\n            break\n        t = v{k} - {k}\n"
    steps = "".join(step.format(k=k) for k in range(2100))
    compiled, plain = compiled_and_plain(
        f"@jit\ndef f(t, n):\n    for j in range(3):\n{steps}        t += 3000\n    return t"
    )
    assert [compiled(1, n) for n in (0, 7, 3500)] == [plain(1, n) for n in (0, 7, 3500)]


def test_variables_that_outlive_their_block_are():
    text = """
@jit
def f(n):
    late = lambda: seen
    total = 0
    for i in range(n):
        if i > 0:
            total += previous
        previous = i
        seen = 10 * i
        last, own = i, 2 * i
        for j in range(3):
            if j == i:
                break
            own = own + j
        total += own
    else:
        total += last
    return total + late()
"""
    compiled, plain = compiled_and_plain(text)
    assert [compiled(n) for n in (1, 2, 5)] == [plain(n) for n in (1, 2, 5)]


def test_a_list_in_a_loop_may_widen_on_a_later_trip():
    text = """
@jit
def f(n):
    total, item, kept = 0.0, 1, [0]
    for i in range(n):
        kept.append(0.5 * i)
        if i == 4:
            break
        kept = []
        own = []
        if i == 1:
            continue
        own.append(item)
        kept.append(i)
        total, item = total + own[0] + len(kept), item / 2
    return total + sum(kept)
"""
    compiled, plain = compiled_and_plain(text)
    assert [compiled(n) for n in range(7)] == [plain(n) for n in range(7)]
