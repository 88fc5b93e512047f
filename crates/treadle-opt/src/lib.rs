//! Scalar passes over Treadle's IR.
