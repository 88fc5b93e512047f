"""The device side of `treadle.cuda`."""
