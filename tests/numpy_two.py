"""Treadle follows NumPy 2 whichever is installed, so expected values must too."""

from contextlib import contextmanager

import numpy as np


@contextmanager
def weak_python_numbers():
    """NumPy 2's promotion, which 1.26 has behind a switch."""
    is_old = np.__version__.startswith("1.")
    if is_old:
        np._set_promotion_state("weak")
    try:
        yield
    finally:
        if is_old:
            np._set_promotion_state("legacy")
