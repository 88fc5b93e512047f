"""Writes whole programs: a function `f`, with the helpers that it calls. Each is valid, and has no race."""

from textwrap import indent
from typing import NamedTuple

from .choices import part
from .expressions import LONG, SHORT, Counter, Scope
from .nests import Nest
from .spellings import AXES, ROUTES, in_cuda, rerouted
from .statements import ARRAYS, CARRIED, Statements, mentioned
from .templates import (
    ANYWHERE,
    IN_ANY_ORDER,
    IN_BLOCKS,
    IN_FUNCTIONS,
    IN_KERNELS,
    IN_ORDER,
    IN_PRANGE,
    IN_STEP,
    IN_WARPS,
    IN_WHOLE_WARPS,
)
from .whole_arrays import WholeArrays

# By how often each is drawn. Groups and whole arrays take longest to compile.
FORMS = {
    "range": 15,
    "serial": 14,
    "prange": 4,
    "groups": 4,
    "warps": 3,
    "strided": 2,
    "nest": 3,
    "sums": 2,
    "arrays": 2,
}
KERNELS, GROUPED, SERIAL = (
    ("range", "groups", "warps", "strided"),
    ("groups", "warps"),
    ("serial", "nest", "sums"),
)
SCALARS = ("n", "m", "k", "whole", "real")

HELPERS = {
    "across": """def across(group, local, l, value, peer):
    local[l] = value
    WAIT
    value = local[peer]
    WAIT
    return int64(value)
""",
    "unwound": """def unwound(x, depth):
    if depth <= 0:
        return x[:3].astype(float64)
    own = x[:3].astype(float64) + depth
    return unwound(x, depth - 1) + own
""",
}
PADDED_SHARE = 0.003
# Loops that never run, but make a function so large that it is compiled in pieces.
PADDING = "if k > 1000:\n" + "".join(
    f"    for i in range(n):\n        y0[i] = math.exp(x0[i]) / (x1[i + {shift}] + {shift})\n"
    for shift in range(50)
)
LOOPS = [
    "n",
    "n",
    "1, n",
    "1, n - 1",
    "k, n",
    "n - 1, -1, -1",
    "0, n, 2",
    "1, n, k + 1",
    "min(n, len({floats}))",
]


# The counter before the loop, its test, and the lines that start and end a trip.
WHILE_LOOPS = [
    ("0", "w < n", "i, w = w, w + 1", ""),
    ("k", "w <= n - 1", "i, w = w, w + 1", ""),
    ("0", "w + 2 < n", "i, w = w, w + 3", ""),
    ("-1", "n > w + 1", "w += 1; i = w", ""),
    ("n - 1", "w >= 0", "i, w = w, w - 1", ""),
    ("n", "w > k", "w -= 2; i = w + 1", ""),
    ("0", "w != n", "i, w = w, w + 1", ""),
    ("0", "w < n and {floats}[w] != 45", "i, w = w, w + 1", ""),
    ("0", "w < n", "i = w", "w += 1"),
    ("1", "w + k <= n - 1", "i = w", "w += 2"),
]


class Program(NamedTuple):
    form: str
    text: str
    promotion: str
    error_model: str
    # Of each global, and each parameter after the item and local memory.
    types: dict[str, str]
    # For each array and axis, expressions for the lengths that its indices fit.
    needs: dict[str, dict[int, set[str]]]
    # The names of the launch's sizes.
    dimensions: tuple[str, ...]
    local_type: str | None
    is_ordered: bool
    is_narrow: bool
    # Whether elements that are written may share an address.
    may_overlap_itself: bool
    globals: set[str]
    is_cuda: bool
    has_whole_warps: bool

    def bind(self, values, namespace):
        """Sets the globals among `values`, and gives the others."""
        named = dict(zip(self.types, values, strict=True))
        namespace.update({name: named.pop(name) for name in self.globals})
        return list(named.values())


class Writer(Statements):
    def __init__(self, choices, is_on_cpu):
        """Serial code always runs on the CPU, so no other device gets it."""
        super().__init__(choices)
        self.is_on_cpu = is_on_cpu
        self.types["zeros"] = "int64"
        self.dimensions, self.options, self.has_whole_warps = (), [], False

    def choose_owners(self, *others):
        self.owners = self.pick(*[(LONG,)] * 5, *others)
        return self.owners

    def rows(self, scope):
        """If the owners are rows, each has a loop over its columns."""
        if LONG in scope.counters:
            return self.trip(scope)
        inner = scope._replace(counters=(*scope.counters, LONG), exits=(*scope.exits, "break", "continue"))
        return indent(f"for i in range(n):\n{self.trip(inner)}", "    ")

    def kernel_head(self, getter):
        self.private_array = "PrivateArray(4, int64, fill_zeros=True)"
        owners = self.owners[::-1] if self.chance(0.2) else self.owners
        self.dimensions = tuple(counter.end for counter in owners)
        if self.is_cuda:
            return self.cuda_head(owners[::-1])
        return "".join(f"    {counter.name} = item.{getter}({axis})\n" for axis, counter in enumerate(owners))

    def cuda_head(self, owners):
        """Without groups, the grid may be larger than the work."""
        ids = f"cuda.grid({len(owners)})"
        if self.chance(0.3):
            one = "int64(cuda.blockIdx.{0}) * cuda.blockDim.{0} + cuda.threadIdx.{0}"
            ids = ", ".join(one.format(axis) for axis in AXES[: len(owners)])
        head = f"    {', '.join(counter.name for counter in owners)} = {ids}\n"
        if self.form == "range":
            head += f"    if {' or '.join(f'{name} >= {end}' for name, end in owners)}:\n        return\n"
        return head

    @part
    def range(self):
        self.choose_kinds([], IN_KERNELS)
        owners = self.choose_owners((SHORT, LONG), (SHORT, LONG), (SHORT,), (Counter("z", "2"), SHORT, LONG))
        scope = Scope(owners, exits=("return",))
        return self.kernel_head("get_id") + self.rows(scope)

    @part
    def groups(self, leave="return"):
        self.choose_kinds([], IN_KERNELS)
        scope = Scope(self.choose_owners((SHORT, LONG), (SHORT, LONG)), exits=(leave,), may_wait="group")
        head = """    group = item.get_group()
    g, l, size = group.get_group_id(0), item.get_local_linear_id(), group.get_local_linear_range()
"""
        if self.is_cuda:
            self.steps["group"] = self.steps["group"] + IN_BLOCKS
            head = f"""    local = cuda.shared.array({self.pick(256, 0)}, {self.types["local"]})
    g, size = int64(cuda.blockIdx.x), int64(cuda.blockDim.x) * cuda.blockDim.y
    l = int64(cuda.threadIdx.y) * cuda.blockDim.x + cuda.threadIdx.x
"""
        head += "    shared, local[l] = k, l\n    WAIT\n"
        return self.kernel_head("get_global_id") + head + self.trip(scope)

    @part
    def warps(self):
        self.has_whole_warps = self.chance(0.6)
        self.steps["warp"] = IN_WARPS + IN_WHOLE_WARPS * 3 * self.has_whole_warps
        self.steps["group"] = self.steps["warp"] * 2 + IN_STEP * self.chance(0.4)
        if self.has_whole_warps:
            self.steps["group"] += ["local[l] = {int}\ncuda.syncwarp(FULL)\n{cell} = local[l ^ 7]\nWAIT"] * 2
        return self.groups("pass" if self.has_whole_warps else "return").replace("FULL", "0xFFFFFFFF")

    @part
    def strided(self):
        """A grid-stride loop. A trip that returned would take the work-item's later ones with it."""
        self.choose_kinds([], IN_KERNELS)
        self.owners = (LONG,)
        head, self.dimensions = self.kernel_head("get_global_id"), ("grid",)
        trip = self.trip(Scope(self.owners, exits=(self.pick("continue", "continue", "break"),)))
        step = "cuda.gridsize(1)" if self.is_cuda else "item.get_global_range(0)"
        return head.replace(" i =", " first =") + indent(f"for i in range(first, n, {step}):\n{trip}", "    ")

    @part
    def prange(self):
        self.choose_kinds(["reduce"] * self.pick(1, 0, 2), IN_PRANGE | IN_FUNCTIONS)
        self.options.append("parallel=True")
        if "twice" in self.kinds:  # One array is then reduced, and the other may be the same.
            self.own_forms["q"] = self.pick(("order[@]", "#"), ("(@ + k) % #", "#"))
            self.globals |= {"q1"} if self.chance(0.4) else set()
            self.kinds, self.types["q1"] = [*self.kinds[2:], "twice"], self.types["q0"]
        # At such an index, floats that are only updated are reduced, and so rounded otherwise.
        for name, (index, _) in self.own_forms.items():
            if "float" in self.types[f"{name}0"] and any(sign in index for sign in "%^["):
                self.own_forms[name] = "@", "#"
        scope = Scope(self.choose_owners((SHORT,), (SHORT,)), exits=("continue",))
        (owner,) = self.owners
        bounds = self.pick("", "", "1, ", "k, ") + owner.end
        return self.function(f"for {owner.name} in prange({bounds}):\n{self.rows(scope)}")

    @part
    def serial_loop(self, is_nested):
        variables = tuple(CARRIED) if self.chance(0.15) else ()
        counters = (LONG, SHORT) if is_nested else (LONG,)
        scope = Scope(counters, variables, ("return RESULTS", "break", "continue"))
        head = f"for i in range({self.fill(self.pick(*LOOPS), scope)}):"
        if self.chance(0.05):
            head = self.fill("for i, _ in enumerate({floats}[:n]):", scope)
        elif not is_nested and self.chance(0.25):
            return self.while_loop(scope)
        heads = [head, "for j in range(m):"][: len(counters)]
        text = self.trip(scope)
        for position, head in enumerate(heads[:: self.pick(1, 1, -1)]):
            text = f"{head}\n{indent(text, '    ' * position)}"
        return text

    @part
    def while_loop(self, scope):
        start, test, first, last = self.pick(*WHILE_LOOPS)
        trip = self.trip(scope)
        if last and "continue" in trip:
            first, last = f"{first}; {last}", ""
        text = (
            f"w = int64({start})\nwhile {self.fill(test, scope)}:\n    {first}\n{trip}\n    {last or 'pass'}"
        )
        return text + self.pick("", "\nplace ^= w", "\nelse:\n    c += w")

    @part
    def serial(self):
        self.choose_kinds([self.pick("store", "sum", "count", "best", "filter")], IN_ORDER | IN_FUNCTIONS)
        count = self.choices.count("serial_loop", *[1] * 9, 2)
        text = "\n".join(self.serial_loop(self.chance(0.2)) for _ in range(count))
        if self.chance(PADDED_SHARE):
            text = PADDING + text
            for name in "x0", "x1", "y0":
                self.needs[name][0].add("1")
        return self.function(text)

    @part
    def sums(self):
        self.options.append(self.pick("fastmath=True", "fastmath={'reassoc'}"))
        self.templates = ANYWHERE | IN_ORDER | IN_ANY_ORDER
        self.kinds = ["exact"] * 3 + [self.pick("exact", "bits", "count", "branch", "exit", "raise")]
        return self.function(self.serial_loop(self.chance(0.2)))

    @part
    def nest(self):
        self.neighbours = Nest(self)
        return self.function(self.neighbours.text())

    def field(self, name, argument, scope, depth):
        if name in ("near", "edge", "mix"):
            return self.neighbours.field(name, scope)
        return super().field(name, argument, scope, depth)

    @part
    def arrays(self):
        self.options += ["parallel=True"] * self.chance(0.25)
        return WholeArrays(self).body()

    def function(self, loops):
        used = mentioned(loops)
        results = [name for name in CARRIED if name in used]
        before = [f"{name} = {self.types[name]}({CARRIED[name]})" for name in results]
        if "found" in used:
            before, results = [*before, "found = [int64(7)]"], [*results, "found"]
        if used & {"old", "new", "kept"}:
            before += ["old, new = np.zeros(5, float64) + 1.0, np.zeros(5, float64)", "kept = [old]"]
            results += ["old", "new"]
        text = indent("\n".join([*before, loops, "return RESULTS"]), "    ")
        return text.replace("RESULTS", f"({''.join(f'{name}, ' for name in results).strip()})")

    @part
    def routed(self, body):
        """Kernels have no lists, and those of a function are on the host."""
        routes = list(ROUTES)[: 2 if self.form in KERNELS or not self.is_on_cpu else None]
        for name in ARRAYS:
            if name in mentioned(body) and self.chance(0.5):
                # The result of a call is no name, so the updates of it are no reduction.
                body = rerouted(body, name, self.pick(*routes[: 3 if name == "tally" else None]))
        return body

    def program(self, forms):
        forms = [form for form in forms if self.is_on_cpu or form not in SERIAL]
        self.form = self.pick(*(form for form in forms for _ in range(FORMS[form])))
        self.private_array, is_kernel = "np.zeros(4, int64)", self.form in KERNELS
        self.is_cuda = self.form == "warps" or (is_kernel and self.chance(0.35))
        error_model = "kernel" if is_kernel else "numpy" if self.chance(0.2) else "python"
        body = getattr(self, self.form)()
        if not is_kernel and self.form != "sums" and self.chance(0.1):
            self.options.append("fastmath={'contract'}")
        helpers = [*(text for name, text in HELPERS.items() if f"{name}(" in body), *self.helpers]
        used = mentioned(body) | (mentioned("".join(self.helpers)) & self.globals)
        names = [name for name in (*sorted(self.needs), *SCALARS) if name in used]
        own = [] if self.is_cuda else ["item"] * is_kernel + ["local"] * (self.form in GROUPED)
        parameters = own + [name for name in names if name not in self.globals]
        if self.chance(0.15):
            body = self.routed(body)

        shared = ['promotion="numpy"'] * (self.promotion == "numpy")
        options = [
            *shared,
            *self.options,
            *['error_model="numpy"'] * (error_model == "numpy"),
            "boundscheck=CHECKS",
        ]
        decorator = "kernel" if is_kernel else "parallel_jit" if "parallel=True" in options else "njit"
        helper_decorator = "device_func" if is_kernel else "njit"
        if self.is_cuda:
            decorator, helper_decorator, shared = "cuda_jit", "cuda_jit", [*shared, "device=True"]
        text = "".join(f"@{helper_decorator}({', '.join(shared)})\n{it}" for it in helpers)
        text += f"@{decorator}({', '.join(options)})\ndef f({', '.join(parameters)}):\n{body}\n"
        text = text.replace("WAIT", "group_barrier(group)")
        return Program(
            form=self.form,
            text=in_cuda(text) if self.is_cuda else text,
            promotion=self.promotion,
            error_model=error_model,
            types={name: self.types[name] for name in names},
            needs={name: dict(self.needs[name]) for name in names if name in self.needs},
            dimensions=self.dimensions,
            local_type=self.types["local"] if self.form in GROUPED else None,
            is_ordered=not self.owners,
            is_narrow=self.is_narrow,
            may_overlap_itself=self.form in ("serial", "nest") and "slice" not in self.kinds,
            globals=self.globals & set(names),
            is_cuda=self.is_cuda,
            has_whole_warps=self.has_whole_warps,
        )
