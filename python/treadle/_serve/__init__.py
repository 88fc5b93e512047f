"""What `treadle run` gives a program in place of Numba, numba-dpex, dpnp and dpctl."""

# The releases whose names and behaviour are followed.
VERSIONS = {
    "numba": "0.68.1",
    "numba_dpex": "0.23.0",
    "dpnp": "0.15.0",
    "dpctl": "0.17.0",
    "llvmlite": "0.50.0",
}
