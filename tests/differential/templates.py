"""The statements of programs, by kind. `Expressions.field` and `Statements.field` explain their fields."""

# fmt: off
ANYWHERE = {
    "store": [
        *["{cell} = {int}", "{slot} = {x}"] * 2, "{slot} += {x}", "{cell} += {int}",
        "{cell} ^= {int}", "{cell}, {slot} = {int}, {x}",
    ],
    "bits": [
        "{cell} = ({int} * {int} + {int}) >> {shift}", "{cell} ^= {int} * {int} >> {shift}",
        "{cell} = ({int} << {shift} ^ {int}) >> {shift}",
        "{cell} = min(max(({int} + {int} * 3) >> {shift}, 0), 127)", "{cell} = abs({int} - {int}) // 3",
        "{cell} = ({int} * 31 + {int}) % 101", "{cell} = {int} * {int} < {int} << {shift}",
    ],
    "assign": [
        "e = {as:e}", "e += {as:e}", "e ^= {as:e}", "t = {as:t}", "t += {x}", "u = {as:u}", "v = {as:v}",
        "u, e = {type:u}(e), int64(u)",
        "if {unknown}:\n    t = joined({x}, float64)",
        "if {unknown}:\n    e = joined({int}, int64)",
        "maybe = {as:u} if {test} else None\nif maybe is not None:\n    u = maybe",
        "e, u = ({as:e}, {as:u}) if {test} else ({as:e}, u)",
        "t += ({as:t}, {as:t}, t)[{int} % 3]",
    ],
    "branch": [
        "if {test}:\n{block}", "if {test}:\n{block}\nelse:\n{block}",
        "if {test}:\n{block}\nelif {test}:\n{block}",
    ],
    "loop": [
        "{for}", "{for}", "{for}", "{while}", "{for}\nelse:\n{block}", "{while}\nelse:\n{block}",
        "t, e = {as:t}, int64(0)\nwhile abs(t) > 2 and e < 5:\n    t, e = t * 0.5, e + 1",
        "for d in range({As:e}, {As:e} + min(k, 9223372036854775807 - max({As:e}, 0))):\n    e ^= d",
        "e = {as:e} & 1023\nwhile e > 9:\n    e, u = e // 3, {type:u}(u + e)",
        "e, u = {as:e}, {type:u}(0)\nwhile e != 0:\n    e &= e - 1\n    u = {type:u}(u + 1)",
        "e = {as:e} & 255\nwhile e * e % 67 != 1:\n    e += 1",
        "e = int64(0)\nwhile True:\n    e += 1\n    if e > 3 or {floats:4}[e] > 0:\n        break",
    ],
    "exit": ["if {test}:\n    {exit}", "if {rare}:\n    {exit}", "if {test}:\n{block}\n    {exit}"],
    "raise": [
        "if {rare}:\n    raise ValueError('large')", "assert not {rare}, 'odd'",
        "if {rare}:\n    raise ValueError(e)", "if not {rare}:\n    {Fresh} = {as:e}\ne = {Fresh}",
    ],
    "call": ["e = {call}", "{cell} = {call}", "if {test}:\n    t += {call}"],
    "guard": [
        "if {I} + k < n:\n    t += {floats}[{I} + k]",
        "if {I} > 0 and {I} < n - 1:\n    {slot} = {Floats}[{I} - 1] - {Floats}[{I} + 1]",
        "e = {as:e}\nif e < 0 or e >= len({Integers}):\n    {exit}\nu = {type:u}({Integers}[e])",
        "e = {as:e}\nif 0 <= e < n:\n    {cell} = {integers}[e]",
        "u = {as:u}\nif u < len({Floats}) and u >= -2:\n    t += {Floats}[u]",
        "for d in range(-2, 3):\n    if 0 <= {I} + d < n:\n        t += {floats}[{I} + d]",
        "for d in range(max({I} - 2, 0), min({I} + 3, n)):\n    e += int64({integers}[d])",
        "e = {as:e} % n\nfor d in range(e, e + k):\n    t += {floats:n + k - 1}[d]",
        "e = {as:e} & 7\nwhile e > 0:\n    e -= 1\n    t += {floats:7}[e]",
    ],
    "neighbours": [
        "e = {as:e} % n\n{slot} = {Floats:n + 1}[e] - {Floats:n + 1}[e + 1]",
        "e = {as:e} % n - k\n"
        "{cell} = {Integers:n + 3}[e] ^ {Integers:n + 3}[e + 1] - {Integers:n + 3}[e + 3]",
        "e = ({as:e} & 7) - 2\n"
        "t += {Floats:8}[e - 1] + {Floats:8}[e] - {Floats:8}[e + 1] + {Floats:8}[e + 2]",
        "e = int({as:t} % 9.0)\n{slot} = {Floats:11}[e + 1] - {Floats:11}[e]",
        "e = int({input} / 8)\n{slot} = {Floats:17}[e + 1] - {Floats:17}[e]",
        "t = {as:t}\nif -9 < t < 9:\n    e = int(t)\n    {slot} = {Floats:10}[e] + {Floats:10}[e + 1]",
        "e = int(np.floor({input}))\n{cell} = {integers:8}[e & 7] + e",
        "e = {as:e} % n\nt += {Floats:n + 1}[e]\n{slot} = {x}\nt -= {Floats:n + 1}[e + 1]",
        "for d in range({length}):\n    t += {row}",
        "for d in range({length}):\n    t = max(t, float64({row})) - {row}",
        "for d in range({length}):\n    if {row} > 30:\n        break\n    e += 1",
    ],
    "again": [
        "{Cell} = {int}\ne += {as:e}\n{Cell} = {int}", "{Slot} = {x}\nt += {Slot}\n{Slot} = t",
        "{Cell} = {int}\n{slot} = {x}\ne += int64({Cell})",
        "{Cell} = 1\nassert not {rare}, 'odd'\n{Cell} = 2",
        "{Cell} = {int}\nif {test}:\n    {exit}\n{Cell} += {int}",
    ],
    "view": [
        "for x in {floats}[{I} : {I} + 3]:\n    t += x",
        "t += {floats}[::-1][{i} % n]", "{cell} = {pair}[{i} % n]",
        "t += ({Floats:n + 1}[1:] if {test} else {Floats:n + 1}[::-1])[{i} % n]",
        "{cell} = {integers:n + 1}[1:][::2][{i} % n // 2]",
        "if len({Floats}[: {Int} & 7]) > 5:\n    t += {Floats}[: {Int} & 7][5]",
        "{cell} = {integers}[{I} : {I} + k].sum()",
        "e += len({floats}[{int} % 9 : {int} : k + 1])",
    ],
    "private": [
        "own[{int} & 3] = {int}\ne += own[{int} & 3]", "own[k & 3] += {as:e}\n{cell} = own[1] - own[-1]",
    ],
    "complex": [
        "{own:pairs} = complex({as:t}, {as:t})", "{own:pairs} += {own:pairs}.conjugate()",
        "t += {own:pairs}.imag",
    ],
    "rough": [
        "{own:rough} = abs({as:rough}) * abs({as:rough}) + abs({as:rough})",
        "{own:rough} = abs({as:rough}) * abs({as:rough}) + abs({as:rough})",
        *(f"{{own:rough}} = math.{name}({{as:rough}})" for name in ("exp", "log", "sin", "tanh")),
        "{own:rough} = math.sin({type:rough}({floats:k + 1}[k]))",
        "for d in range(k):\n    {slot} = {floats:k + 1}[k] % 3.0 + d",
    ],
}
IN_FUNCTIONS = {
    "temporary": [
        "small = np.zeros(3, float64)\nsmall[{int} % 3] = {x}\n{slot} = small[0] - small[2]",
        "small = np.array(({as:t}, {as:t}))\n{slot} = small[{i} & 1]",
        "small = np.zeros(1 + ({as:e} & 511), float64)\nsmall[-1] += {x}\nt += small[0]",
        "small = {Floats:6}[:3].astype(float64) - {Floats:6}[3:6]\n{slot} = small[0] + small[-1]",
        "{slot} = unwound({floats:3}, {i} & 3)[1]",
    ],
}
IN_ORDER = {
    "sum": ["s += {x}", "s = s * 0.5 + {x}", "h += {as:h}", "s = {as:s}", "s += {x}\n{slot} = s"],
    "count": [
        "c += {as:c}", "if {test}:\n    c += {i}", "c ^= {as:c}", "c -= {as:c}", "c |= {as:c}",
        "c *= {as:c} | 1", "c = max(c, {as:c})", "c = min(c, {as:c})",
    ],
    "counter": [
        "place += 1", "place += k\n{slot} = {floats:n * k}[place]", "place += 1\n{integers}[place] = {int}",
        "if {test}:\n    place += 1\n    {floats}[place] = {x}",
    ],
    "filter": [
        "if {test}:\n    place += 1\n    {integers}[place] = {int}", "if {test}:\n    found.append({as:e})",
        "if {Floats}[{i} % n] > 20:\n    place += 1\n    {Floats}[place] = {x}",
        "if {integers}[{i} % n] > 30:\n{block}\n    s = s * 0.5 + {x}",
        "if {rare}:\n    found.append({as:e})\n    if len(found) > 9:\n        {exit}",
        "if {test}:\n    continue\nc = c * 3 + {as:c}",
        "if {Integers}[{i} % n] > c:\n    c = int64({Integers}[{i} % n]) & 31\n    found.append(c)",
    ],
    "best": [
        "best = max(best, abs({as:t}))", "best = min(best, {as:t})",
        "t = {as:t}\nif t < best:\n    best, place = t, {i}",
        "t = {as:t}\nif t >= best:\n    best, place = t, {i}",
        "t, e = {as:t}, {as:e}\nif t > best:\n    best, place, s = t, e, -t",
        "t, e = {as:t}, place if {test} else {i}\nif t < best:\n    best, place = t, e",
        "t = {as:t}\nif t > best:\n    best, c, place = t, place & 15, {i}",
        "t = {as:t}\nif {test} and t > best:\n    best, s = t, {as:s}",
        "e = {as:e}\nif e > c:\n    c, s = e, {as:s}",
    ],
    "window": [
        "e, t = {as:e} % n, {as:t}\nfor d in range(k + 8):\n    {floats:n + k + 7}[e + d] += t",
        "for d in range(-2, 3):\n    if 0 <= {I} + d < n:\n        {floats}[{I} + d] = {x}",
        "if {I} + k < len({Floats}):\n    {Floats}[{I} + k] = {x}",
    ],
    "slice": [
        "{floats}[{I} : {I} + 2] = {x}", "{Floats:20}[1:20] = {Floats:20}[:19]",
        "{Integers:8}[:4] += {Integers:8}[5:1:-1]",
    ],
    "walk": [
        "for (d, o), x in np.ndenumerate({table}):\n    s += x\n    c += d * 3 + o",
        "for x in {table}.flat:\n    if x > 38:\n        break\n    c += 1",
    ],
    "carry": [
        "new, old = old, new", "old = new\nnew = np.zeros(5, float64)\nnew[{i} % 5] = old[{int} & 3] + {x}",
        "if {test}:\n    new = old + 1.5", "old = new if {test} else np.zeros(5, float64)",
        "kept.append(new * 0.5)\nold = kept[{int} % len(kept)]",
        "kept[-1] = new - old\ns += kept[0][{i} % 5]",
    ],
}
# Sums of floats are of numbers that any order adds exactly.
IN_PRANGE = {
    "reduce": [
        "c += {as:c}", "s += ({as:c} & 1023) * 0.25", "if {test}:\n    c -= {as:c}", "place &= {as:c}",
        "h += float32({int} & 63)", "best = max(best, float64({int}))", "{tally} += {as:tally}",
    ],
    "twice": ["{own:q0} += {as:q0}\n{own:q1} = {own:q1} * 3 + 1", "{own:q0} -= {as:q0}\n{own:q1} ^= 5"],
}
# Under `fastmath`. The inputs are small multiples of an eighth, so that any order gives the same bits.
IN_ANY_ORDER = {
    "exact": [
        "s += {input}", "s += {input} * float32({input})", "s -= {input}", "s = {input} + s + {input}",
        "if {test}:\n    s += {input}", "h += float32({int} & 15)", "s += {input}\n{own:sums} = s",
        "for d in range(k + 17):\n    s += {floats:n + k + 16}[{i} % n + d]", "{own:sums} += {input}",
        "best *= (1.0, -1.0)[{int} & 1]", "s = {input} - s", "if s > 99:\n    {exit}",
        "t = 0.0\nfor d in range(m * 9):\n    t += {floats:m * 9}[d]\n{own:sums} = t",
    ],
}
IN_KERNELS = {
    "atomic": [
        "{update}", "{update}", "e = int64({atomic}.fetch_add({as:cells}))",
        "u = {type:u}({atomic}.exchange({as:cells}))", "{cell} = {atomic}.fetch_min({as:cells})",
    ],
}
# Each leaves the group past a barrier that follows its reads. `shared` is the same in all of a group.
IN_STEP = [
    "local[l] = {int}\nWAIT\ne += int64(local[{peer}])\nWAIT",
    "local[l] = {int}\nWAIT\n{cell} = local[{peer}]\nWAIT",
    "shared = (shared + int64(local[0])) & 7\nWAIT",
    "e = across(group, local, l, {as:local}, {peer})",
    "AtomicRef(local, {peer}).fetch_add({as:local})\nWAIT\nu = {type:u}(local[l])\nWAIT",
    "half = size // 2\nwhile half > 0:\n"
    "    if l < half:\n        local[l] += local[l + half]\n    WAIT\n    half //= 2",
    "if l == 0:\n    local[0] = local[size - 1] + {int}\nWAIT\n{cell} = local[0]\nWAIT",
    "if {agreed} & 1:\n{steps}", "if {agreed} & 1:\n{steps}\nelse:\n{steps}",
    "if {agreed} % 3 == 0:\n    {leave}",
    "for _ in range({agreed} & 3):\n{rounds}",
    "{Fresh} = {agreed} & 3\nwhile {Fresh} > 0:\n    {Fresh} -= 1\n{rounds}",
    "for d in range({start}, n + 9, {stride}):\n    e += int64({integers:n + 9}[d])",
]
IN_BLOCKS = [
    "got = cuda.syncthreads_count({test})\ne += got", "got = cuda.syncthreads_and({test})\n{cell} = got != 0",
    "got = cuda.syncthreads_or({rare})\nif got:\n    {leave}",
]
# `FULL` names lanes that have returned too, so a shuffle first asks who is there.
IN_WARPS = [
    "got = cuda.ballot_sync(FULL, {test})\ne ^= got", "got = cuda.{vote}_sync(FULL, {test})\n{cell} = got",
    "got = cuda.any_sync(FULL, {rare})\nif got:\n{turns}", "if (l // 32 + k) & 1:\n{turns}",
    "for _ in range((l // 32 + g) & 3):\n{turns}",
    "got = cuda.match_any_sync(FULL, {as:e} & 3)\n{cell} = got",
    "there = cuda.ballot_sync(FULL, True)\nsource = {as:e} & 31\ngot = cuda.shfl_sync(FULL, {x}, source)\n"
    "if there >> source & 1:\n    {slot} = got",
    "there = cuda.ballot_sync(FULL, {test})\nif there >> cuda.laneid & 1:\n"
    "    got = cuda.shfl_xor_sync(there, {as:u}, 1)\n    if there >> (cuda.laneid ^ 1) & 1:\n        u = got",
    "there = cuda.ballot_sync(FULL, {test})\nif there >> cuda.laneid & 1:\n"
    "    got = cuda.ballot_sync(there, {test})\n    e += got",
]
# For those whose lanes all stay.
IN_WHOLE_WARPS = [
    "e = cuda.shfl_{shuffle}sync(FULL, e, {distance})",
    "u = cuda.shfl_{shuffle}sync(FULL, {as:u}, {distance})",
    "v = cuda.shfl_{shuffle}sync(FULL, {as:v}, {distance})",
    "half = 16\nwhile half > 0:\n"
    "    got = cuda.shfl_down_sync(FULL, t, half)\n    t, half = t + got, half // 2",
    "for d in (1, 2, 4, 8, 16):\n"
    "    got = cuda.shfl_up_sync(FULL, e, d)\n    if l % 32 >= d:\n        e += got",
]
# The bounds of an inner loop, and the end of its counter.
BOUNDS = [
    ("3", "3"), ("k", "k"), ("{int} & 3", "3"), ("k, -1, -1", "k + 1"), ("0, 5, k + 1", "5"),
    ("{int} & 3, 0, -1", "4"), ("@, @ + 3", "# + 2"), ("max(@ - 1, 0), min(@ + 2, #)", "#"),
    ("@, #, 50", "#"), ("{int} & 1, {int} & 7, 2", "7"),
]
# fmt: on
