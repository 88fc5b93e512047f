"""The names that CUDA kernels use."""

__all__: list[str] = []
