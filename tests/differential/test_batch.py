"""A short batch of random programs agrees with CPython. `python -m tests.differential` runs long ones."""

import itertools

import pytest

from differential import arguments, programs
from differential.compare import Case, disagreement, expected_outcomes
from differential.settings import Setting, setting_of

BATCHES, PROGRAMS_IN_A_BATCH = 12, 25


def check(seed, setting):
    case = Case.make(seed, setting)
    problem = disagreement(case, expected_outcomes(case), setting)
    assert not problem, f"seed {seed} at {setting} {problem}\n{case}"


def settings(device, seeds):
    """The CPU goes through its settings. Vendors' compilers are slow, so another device gets one program."""
    return (
        [(seed, setting_of(seed)) for seed in seeds]
        if device.id == "cpu:0"
        else [(seeds[0], Setting(device.id))]
    )


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random_programs_agree_with_cpython(batch, device):
    for seed, setting in settings(
        device, range(batch * PROGRAMS_IN_A_BATCH, (batch + 1) * PROGRAMS_IN_A_BATCH)
    ):
        check(seed, setting)


@pytest.mark.parametrize(
    ("module", "share", "form"),
    [
        (programs, "PADDED_SHARE", "serial"),
        (arguments, "MUCH_CALLED_SHARE", "serial"),
        (arguments, "LARGE_SHARE", "range"),
    ],
    ids=["in pieces", "much called", "large"],
)
def test_what_is_seldom_drawn_agrees_too(module, share, form, device, monkeypatch):
    if device.id != "cpu:0":
        pytest.skip("these are paths of the CPU's")
    monkeypatch.setattr(module, share, 1)
    seeds = (seed for seed in itertools.count() if Case.make(seed, Setting()).program.form == form)
    for seed in itertools.islice(seeds, 3):
        check(seed, Setting())
