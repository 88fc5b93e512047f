//! The native half of Treadle's Python package.
