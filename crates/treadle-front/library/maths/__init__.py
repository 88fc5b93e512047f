"""Elementary functions in float32 and float64, written to be inlined and widened to SIMD lanes."""
