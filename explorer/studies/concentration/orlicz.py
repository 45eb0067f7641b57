"""The moment curve that defines an Orlicz norm, and the norm's tail bound (Definition 1.1)."""

import math
from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats
from explorer.tails import orlicz_tail
from explorer.theory.variables import RandomVariable

SCALES = np.geomspace(0.1, 5, 81)


@dataclass(frozen=True, eq=False)
class OrliczStudy:
    variable: RandomVariable
    order: float  # p, in ψ(x) = exp(x^p) − 1
    norms: dict[float, float]  # by order: 1, 2 and p
    moments: Floats  # E ψ(|X|/C) for each C in `SCALES`
    thresholds: Floats
    tail: Floats  # P(|X| ≥ threshold)
    tail_bound: Floats  # from the norm of order p; NaN if that norm is infinite


def compute_orlicz_study(variable: RandomVariable, order: float) -> OrliczStudy:
    norms = {power: variable.orlicz_norm(power) for power in {1, 2, order}}
    moments = np.array([variable.orlicz_moment(scale, order) for scale in SCALES])
    x = np.linspace(0, min(3 * variable.bound, 8), 201)
    tail_bound = orlicz_tail(x, norms[order], order) if norms[order] < math.inf else x * np.nan
    return OrliczStudy(variable, order, norms, moments, x, variable.compute_tail(x), tail_bound)
