"""A program within the limits runs, and one past them is refused, with little time, memory and stack."""

import json
import re

import pytest

from limits import past_the_limits
from processes import check_python


@pytest.fixture(scope="module")
def outcomes():
    output = check_python(past_the_limits.__file__, variables={"TREADLE_DEVICE": "cpu"}).stdout
    return {name: outcome for name, outcome, _ in map(json.loads, output.splitlines())}


def test_each_program_ends_as_it_should(outcomes):
    def is_right(name, expected):
        if isinstance(expected, str):
            return re.match(rf"(Typing|Unsupported|Value)Error: .*{expected}(?!\d)", str(outcomes[name]))
        return outcomes[name] == expected

    wrong = [name for name, (_, expected) in past_the_limits.CASES.items() if not is_right(name, expected)]
    assert not {name: outcomes[name] for name in wrong}
