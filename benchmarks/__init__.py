"""Benchmarks: each module with a `run(scale)` that yields rows is one. See `harness`."""
