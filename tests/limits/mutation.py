"""Mutates valid programs, which must then run or be refused. Prints each one that ends any other way.

A long run: `python tests/limits/mutation.py COUNT [FIRST]`. Its number and the corpus fix each mutant.
"""

import ast
import collections
import contextlib
import copy
import faulthandler
import io
import os
import random
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import corpus
import numpy as np

import treadle
from treadle import errors

MOST_SECONDS, MOST_BYTES = 1, 4 << 30
ATOMS = """
    0; 1; -1; 2; 3; 64; -0.0; 1.5; 1e400; 1j; True; None; ...; ''; 'x'; b'x'; (); []; {}; (1, 2.5); [1];
    {1}; (0,); 2**31; 2**63; -2**63; 2**64 - 1; 2**64; 10**40; 2**10**9; 1 << 10**12; 1 // 0; 1 << -1;
    np.nan; np.int8(-128); np.uint64(3); np.float16(1); np.float32; np.complex64(1); float; len; np;
    range(3); slice(None); np.zeros(0); np.ones((2, 2)); np.zeros((), np.int8); np.ones(3, np.bool_);
    np.arange(4); (lambda: 0); ValueError; undefined
""".split(";")
# `A` is what is replaced, or else any operand, as `B` is. `S` is the statement, and `|` starts a body's line.
EXPRESSIONS = """
    A[B]; A[B:]; A[::B]; A[B, B]; A[None]; A[...]; A[()]; A[:, B]; A[A > B]; A(B); A(); A(*B); A(x=B);
    (A, B); (*A, B); (A,) * B; [A, B]; [A] * B; {A, B}; [*A]; A if B else B; A if A else None; A and B;
    not A; -A; ~A; A < B < A; A in B; A is B; A is None; A ** B; A @ B; A // B; A << B; (q := A); f'{A}';
    [q for q in A]; [A for q in range(B) if q]; {q for q in A}; sum(q for q in A); (lambda q: q + A)(B);
    (lambda *q: q)(A, B); (lambda q=A: q)(); A.T; A.shape; A.real; A.dtype; A.flat; A.size; A.sum();
    A.max(); A.copy(); A.ravel(); A.reshape(B); A.astype(B); A.view(np.int8); A.sum(axis=B); A.append(B);
    A.pop(); A.dtype.type(B); type(A)(B); isinstance(A, B)
""".split(";")
STATEMENTS = """
    return; return A; break; continue; pass; del A; A = B; A = B, B; A, q = B; *q, A = B; A += B; A[B] = B;
    A[:] = B; A[...] *= B; A: int = B; A.x = B; assert A, B; raise ValueError(A); raise A; print(A, B);
    global q; yield A; if A:|S; if A:|S|break; if A:|S|return; if A:|A = B; while A:|S|break; for q in A:|S;
    for A in range(B):|S; for q in range(2):|S; for q in (1, 2.5):|A = q|S; for q in treadle.prange(3):|S;
    for q, r in enumerate(A):|S; for q in zip(A, B):|S; def q():|S; def A(q=B):|return q
""".split(";")
ARGUMENTS = ["A", "A, B", "B, A", "A, B, B", "A, axis=B", "(A, B)"]
LISTED = (corpus.ROOT / "docs" / "numpy.md").read_text(encoding="utf-8").split("`")[1::2]
CALLEES = [
    *(f"np.{name}" for name in sorted({it.removeprefix("np.") for it in LISTED}) if hasattr(np, name)),
    *(f"cuda.{name}" for name in ("atomic.add", "shared.array", "local.array", "grid", "shfl_sync", "popc")),
    *(f"treadle.{name}" for name in ("PrivateArray", "AtomicRef", "group_barrier", "int8", "float32")),
    *(f"math.{name}" for name in ("sin", "floor", "gcd", "ldexp", "frexp", "isnan", "hypot")),
    *"abs all bool complex divmod enumerate float int len list map max pow range reversed round set".split(),
    *"slice sorted str sum tuple zip".split(),
]
PREAMBLE = "import math\nimport numpy as np\nfrom treadle import cuda\n"


class Mutator:
    """Changes one place in the body of a function."""

    def __init__(self, text, number):
        self.random, self.tree = random.Random(number), ast.parse(text)
        functions = [node for node in ast.walk(self.tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]
        compiled = [it for it in functions if getattr(it, "decorator_list", True)] or functions
        self.function = self.random.choice(compiled)

    def places(self, kind):
        """Each as a list and a position, or as a node's fields and a name."""
        body = self.function.body
        nodes = [node for root in (body if isinstance(body, list) else [body]) for node in ast.walk(root)]
        fields = [(vars(self.function), "body"), *((vars(it), name) for it in nodes for name in it._fields)]
        for owner, name in fields:
            value = owner.get(name)
            within = [(value, at) for at in range(len(value))] if isinstance(value, list) else [(owner, name)]
            yield from ((holder, key) for holder, key in within if isinstance(holder[key], kind))

    def operand(self):
        if self.random.random() < 0.4:
            return self.random.choice(ATOMS).strip()
        holder, key = self.random.choice([*self.places(self.random.choice([ast.Name, ast.expr]))])
        return ast.unparse(holder[key])

    def fill(self, template, **given):
        class Filler(ast.NodeTransformer):
            def visit_Name(_, node):
                if node.id not in ("A", "B", "S"):
                    return node
                return given.get(node.id) or ast.parse(f"({self.operand()})", mode="eval").body

            def visit_Expr(filler, node):
                return given["S"] if ast.unparse(node) == "S" else filler.generic_visit(node)

        return Filler().visit(ast.parse(template.strip().replace("|", "\n ")).body[0])

    def mutate(self):
        choice, statements = self.random.choice, [*self.places(ast.stmt)]
        kind = choice(
            ["operand", "operand", "form", "form", "call", "call", "operator", "statement", "statement"]
        )
        if kind == "statement" and statements:
            (holder, key), (other, position) = choice(statements), choice(statements)
            new = self.fill(choice(STATEMENTS), S=holder[key])
            moved = copy.deepcopy(other[position])
            holder[key : key + 1] = choice(
                [[new], [new, holder[key]], [new, holder[key]], [moved], [ast.Pass()]]
            )
        elif kind == "operator" and (operators := [*self.places(ast.operator | ast.cmpop)]):
            holder, key = choice(operators)
            holder[key] = choice(type(holder[key]).__base__.__subclasses__())()
        else:
            holder, key = choice([*self.places(ast.expr)])
            forms = {"form": choice(EXPRESSIONS), "call": f"{choice(CALLEES)}({choice(ARGUMENTS)})"}
            holder[key] = self.fill(forms.get(kind, "B"), A=holder[key]).value


def mutant(text, number):
    """Python's own compiler must take it."""
    for attempt in range(100):
        mutator = Mutator(text, f"{number} {attempt}")
        with contextlib.suppress(SyntaxError, IndexError, ValueError):
            for _ in range(mutator.random.choice([1, 1, 1, 2, 3])):
                mutator.mutate()
            changed = PREAMBLE + ast.unparse(ast.fix_missing_locations(mutator.tree))
            compile(changed, "mutant", "exec")
            return changed
    return text


class TooLong(KeyboardInterrupt):
    pass


def _stop(*_):
    raise TooLong


def fault_in(error):
    """What is wrong with this way to end, if anything."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = Path(treadle.__file__).parent in Path(frame.filename).parents and frame.name != "__getattr__"
    if isinstance(error, errors.InternalError | SystemError) or not isinstance(error, Exception):
        return "an internal error"
    if is_ours and isinstance(error, AttributeError | KeyError | StopIteration):
        return "an accident in Treadle's Python"
    if isinstance(error, errors.TreadleError) and "--> treadle/" in str(error):
        return "a diagnostic that points into the library"
    return None


def outcome(seed, text):
    try:
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        try:
            seed.run(text)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except TooLong:
        return "stopped", None
    except BaseException as error:
        fault = fault_in(error)
        return type(
            error
        ).__name__, fault and f"{fault}\n{''.join(traceback.format_exception(error)[-2:])[:1500]}"
    return "ran", None


def main(count, first=0):
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, _stop)
    warnings.simplefilter("ignore")
    report, sys.stderr = (os.fdopen(os.dup(stream), "w", buffering=1) for stream in (1, 2))
    faulthandler.enable()
    seeds, totals = [*corpus.seeds()], collections.Counter()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), open("output", "w+b") as output:
        # A panic that is caught still writes there, and so do the mutants.
        os.dup2(output.fileno(), 1), os.dup2(output.fileno(), 2)
        for number in range(first, first + count):
            seed = random.Random(number).choice(seeds)
            text = mutant(seed.text, number)
            print(number, end="\r", file=sys.stderr, flush=True)
            with contextlib.redirect_stdout(io.StringIO()):
                kind, fault = outcome(seed, text)
            output.seek(0)
            if b"panicked" in (written := output.read(1 << 16)):
                fault = written.decode(errors="replace")[:1500]
            output.seek(0), output.truncate()
            totals["faulty" if fault else kind] += 1
            if fault:
                print(f"=== Mutant {number}, of {seed.name}: {fault}\n{text}", file=report)
    print(*(f"{total} {kind}" for kind, total in totals.most_common()), sep=", ", file=report)
    return totals["faulty"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
