"""Drivers and reference solvers that tests and benchmarks share."""
