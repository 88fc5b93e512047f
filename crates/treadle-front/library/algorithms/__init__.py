"""The kernel-language half of `treadle.algorithms`."""
