"""Benchmarks: `python -m benchmarks` for speed, `benchmarks.accuracy.*` for statistics."""
