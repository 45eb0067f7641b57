"""Statistical benchmarks, each run as `python -m benchmarks.accuracy.<topic>`."""
