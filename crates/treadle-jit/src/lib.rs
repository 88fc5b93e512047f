//! Specialises, compiles and launches Treadle kernels.
