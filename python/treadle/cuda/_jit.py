"""`cuda.jit`, and launches."""

__all__: list[str] = []
