//! Treadle's SPMD-to-SIMD vectoriser.
