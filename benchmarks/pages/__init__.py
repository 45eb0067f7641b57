"""Benchmarks that cover every page of the dashboard."""
