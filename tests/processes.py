"""Runs Python in a new process."""

import os
import subprocess
import sys


def run_python(*arguments, variables=None, **options):
    """Gives the finished process, whatever its status. `options` are those of `subprocess.run`."""
    defaults = {"env": os.environ | (variables or {}), "encoding": "utf-8", "timeout": 120}
    return subprocess.run([sys.executable, *arguments], capture_output=True, **defaults | options)


def check_python(*arguments, **options):
    """As `run_python`, for a process that must succeed."""
    done = run_python(*arguments, **options)
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout}{done.stderr}"
    return done
