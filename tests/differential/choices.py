"""The random choices behind a program, kept as a tree.

Any tree can be played back and gives a valid program, so the shrinker needs to know nothing of the grammar.
The first option of each choice is the simplest, and is what a missing choice means.
"""

import functools
import random
from typing import NamedTuple


class Part(NamedTuple):
    label: str
    picks: list[int]
    parts: list["Part"]


class Choices:
    """Draws from a seed, or plays a tree back. Either way `made` is the tree of what was used."""

    def __init__(self, origin):
        is_seed = not isinstance(origin, Part)
        self.random = random.Random(origin) if is_seed else None
        self.given = None if is_seed else origin
        self.made = Part("", [], [])

    def _keep(self, count, draw):
        if self.random:
            number = draw()
        else:
            picks, position = self.given.picks, len(self.made.picks)
            number = picks[position] % count if position < len(picks) else 0
        self.made.picks.append(number)
        return number

    def below(self, count):
        return self._keep(count, lambda: int(self.random.random() * count))

    def pick(self, *options):
        return options[self.below(len(options))]

    def chance(self, probability):
        return probability > 0 and bool(self._keep(2, lambda: int(self.random.random() < probability)))

    def count(self, label, *counts):
        """How many parts with this label to make. It is not a pick, so that each can be deleted alone."""
        return self.random.choice(counts) if self.random else len(self._given(label))

    def _given(self, label):
        return [part for part in self.given.parts if part.label == label]

    def within(self, label, make):
        given, made = self.given, self.made
        if not self.random:
            left = self._given(label)[sum(part.label == label for part in made.parts) :]
            self.given = left[0] if left else Part(label, [], [])
        self.made = Part(label, [], [])
        made.parts.append(self.made)
        result = make()
        self.given, self.made = given, made
        return result


def part(method):
    """Gives the choices of a method a branch of their own, so that a change to them moves no others."""

    @functools.wraps(method)
    def in_part(self, *args):
        return self.choices.within(method.__name__, lambda: method(self, *args))

    return in_part
