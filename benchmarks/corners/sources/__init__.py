"""The programs, in a package for each family.

A module's `problem(random, size)` gives the arguments for each of its two `SIZES`. Its `TOLERANCE`, if it
has one, says how far the results may be from the reference.

In `njit` and `ufunc`, every tool calls the module's `run`. Elsewhere each tool has a *form*: a function
that takes the tool's module and gives what to call. A call that returns nothing leaves its result in its
first argument, unless the module has an `outcome` to make one of all of them.
"""
