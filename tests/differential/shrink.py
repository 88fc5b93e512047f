"""Makes a failing program smaller, by editing the tree of choices that it came from."""

from .choices import Part


def _descendants(part):
    for child in part.parts:
        yield child
        yield from _descendants(child)


def _paths(part, path=()):
    yield path, part
    for position, child in enumerate(part.parts):
        yield from _paths(child, (*path, position))


def _replaced(part, path, parts):
    """`part` with any number of `parts` in place of what `path` leads to."""
    first, *rest = path
    middle = [_replaced(part.parts[first], rest, parts)] if rest else parts
    return part._replace(parts=[*part.parts[:first], *middle, *part.parts[first + 1 :]])


def _edits(tree, path, part):
    """Trees in which `part` is simpler, the boldest first."""
    simpler = [Part(part.label, [], []), *(it for it in _descendants(part) if it.label == part.label)]
    for position, pick in enumerate(part.picks):
        if pick:
            simpler.append(part._replace(picks=[*part.picks[:position], 0, *part.picks[position + 1 :]]))
    if not path:
        return simpler
    return [_replaced(tree, path, parts) for parts in [[], *([it] for it in simpler)]]


def _size(case):
    picks = [pick for _, part in _paths(case.tree) for pick in part.picks]
    return len(case.program.text), len(case.calls), sum(map(bool, picks))


def _fingerprint(case):
    calls = [
        call._replace(buffers=[hash(it.tobytes()) for it in call.buffers.values()]) for call in case.calls
    ]
    return repr((case.program.text, calls, case.trusts_indices, case.streams))


def shrink(job, fails):
    """The smallest job found for which `fails` is true."""
    case, tried, has_shrunk = job.case(), set(), True
    while has_shrunk:
        has_shrunk, position = False, 0
        while position < len(paths := list(_paths(case.tree))):
            for tree in _edits(case.tree, *paths[position]):
                edited = job._replace(origin=tree)
                smaller = edited.case()
                if _size(smaller) < _size(case) and (key := _fingerprint(smaller)) not in tried:
                    if key == _fingerprint(case) or fails(edited):
                        job, case, has_shrunk = edited, smaller, True
                        break
                    tried.add(key)
            else:
                position += 1
    return job
