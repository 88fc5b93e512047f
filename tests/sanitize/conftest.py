import linecache
import re
from typing import NamedTuple

import pytest

from treadle.errors import SanitizerError

ACCESS = re.compile(r"--> (.+):(\d+):\d+\n(?:.*\n)*?.*\^ (.+?) by (.+)")


class Access(NamedTuple):
    tag: str
    """The comment on its line."""
    how: str
    who: str

    @property
    def numbers(self):
        return [int(number) for number in re.findall(r"(?<!\w)-?\d+", self.who)]


class Finding(NamedTuple):
    text: str
    accesses: list[Access]

    @property
    def tags(self):
        return sorted(access.tag for access in self.accesses)

    def __call__(self, tag):
        (access,) = (access for access in self.accesses if access.tag == tag)
        return access


@pytest.fixture(autouse=True)
def sanitize(monkeypatch):
    monkeypatch.setenv("TREADLE_LAYERS", "sanitize")


@pytest.fixture(params=["1", "8"])
def either_width(request, monkeypatch):
    """Work-items meet one after another, and then as the lanes of a gang."""
    monkeypatch.setenv("TREADLE_GANG_WIDTH", request.param)


@pytest.fixture
def finding():
    """Makes a call that must fail, and takes its error apart."""

    def call(headline, function, *arguments):
        with pytest.raises(SanitizerError, match=f"^{headline}") as raised:
            function(*arguments)
        text = str(raised.value)
        accesses = [
            Access(linecache.getline(file, int(line)).partition("# ")[2].strip(), how, who)
            for file, line, how, who in ACCESS.findall(text)
        ]
        assert len({access.who for access in accesses}) == (2 if "race" in text.split("\n")[0] else 1), text
        return Finding(text, accesses)

    return call
