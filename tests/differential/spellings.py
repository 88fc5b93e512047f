"""Says the same program in other words: with CUDA's names, or with its arrays reached in other ways."""

import re

# What `@` becomes in the body, and the line that comes first.
ROUTES = {
    "tuple": ("@_pair[0]", "@_pair = (@, 1)"),
    "view": ("@_view", "@_view = same(@)"),
    "list": ("@_list[0]", "@_list = [@]"),
    "closure": ("@_getter()", "@_getter = lambda: @"),
}
AXES = "xyz"


def rerouted(body, name, route):
    use, head = (text.replace("@", name) for text in ROUTES[route])
    return f"    {head}\n" + re.sub(rf"\b{name}\b", use, body)


def in_cuda(text):
    """Of statements. A kernel's first lines are written apart."""

    def atomic(match):
        name = {"and": "and_", "or": "or_", "exchange": "exch"}.get(match[2], match[2])
        return f"cuda.atomic.{name}({match[1]}, "

    text = re.sub(r"AtomicRef\((.*?)\)\.(?:fetch_)?(add|sub|min|max|and|or|xor|exchange)\(", atomic, text)
    text = re.sub(r"PrivateArray\(4, int64, .*", "cuda.local.array(4, int64); own[:] = 0", text)
    return text.replace("group_barrier(group)", "cuda.syncthreads()").replace("across(group, ", "across(")
