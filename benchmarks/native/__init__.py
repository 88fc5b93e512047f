"""The same work from Python, Rust and C."""
