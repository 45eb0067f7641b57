"""The tightness of each bound of chapter I that has explicit constants."""

from benchmarks.harness import print_table
from tests.support.concentration import compute_bound_ratios

if __name__ == "__main__":
    ratios = compute_bound_ratios(sample_sizes=(1, 3, 10, 100, 1000, 10**5), repetitions=20_000)
    rows = ((name, len(values), float(max(values))) for name, values in ratios.items())
    print_table(["bound", "cases", "largest simulated / bound"], rows)
