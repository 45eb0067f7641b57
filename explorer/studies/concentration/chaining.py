"""The mean of a supremum and its bounds: symmetrization, contraction and Dudley's integral."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats
from explorer.theory import FunctionClass, dudley_bound, rademacher_inequalities
from explorer.theory.processes import Inequality


@dataclass(frozen=True, eq=False)
class ChainingResult:
    """Theorems 1.2.6 to 1.2.8 at one sample size."""

    n: int
    inequalities: dict[str, Inequality]
    radii: Floats  # k + 1 balls of radius radii[k] cover the class in the empirical L₂ metric


def simulate_chaining(
    functions: FunctionClass, n: int, slope: float, repetitions: int, seed: int
) -> ChainingResult:
    """Simulate the inequalities for φ(u) = `slope`·tanh u. Theorem 1.2.7 requires `slope` ≤ 1."""
    dudley, radii = dudley_bound(functions, n, repetitions, seed)
    others = rademacher_inequalities(functions, n, repetitions, seed, lambda u: slope * np.tanh(u))
    return ChainingResult(n, {item.name: item for item in [*others, dudley]}, radii)
