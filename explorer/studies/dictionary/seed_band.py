"""The spread of an error curve over independent samples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats

SAMPLE_COUNT = 20
PERCENTILES = 10, 90


@dataclass(frozen=True, eq=False)
class SeedBand:
    """Errors of shape (n_samples, n_curves, n_penalties), on the problem of the study `source`."""

    source: object
    errors: Floats

    @property
    def limits(self) -> Floats:
        """The 10th and 90th percentiles, with shape (n_curves, 2, n_penalties)."""
        limits: Floats = np.percentile(self.errors, PERCENTILES, axis=0)
        return limits.swapaxes(0, 1)


def stream_seed_band(
    source: object, compute_errors: Callable[[int], Floats], seed: int
) -> Iterator[SeedBand]:
    """Yield a growing band of `compute_errors` over the SAMPLE_COUNT seeds after `seed`."""
    errors = []
    for other_seed in range(seed + 1, seed + 1 + SAMPLE_COUNT):
        errors.append(compute_errors(other_seed))
        yield SeedBand(source, np.array(errors))
