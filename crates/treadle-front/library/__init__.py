"""The built-in library: kernel-language Python that is compiled with the user's code and never run.

It is typed by NumPy 2's promotion rules, and compiled anew for each constant argument, so branches on types
and constants cost nothing. Overloads named `treadle.*` are those that the compiler calls while lowering.
"""
