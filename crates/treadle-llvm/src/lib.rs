//! Treadle's IR to host machine code.
