"""Independently computed reference values of the lower-bound family."""

import math
from typing import NamedTuple

import numpy as np

from explorer.theory import CustomFamily, LowerBoundFamily, checklist
from explorer.theory.bump import smooth_step

# (d, β, γ, N) -> (q, m), (C, Vol A₀, K, τ, Fano bound, Assouad bound)
REFERENCE_VALUES = {
    (1, 1, 1, 10**4): ((64, 8), (0.093711, 0.8438, 85.4, 0.2658, 3.041e-6, 8.678e-5)),
    (1, 1, 0.5, 10**6): ((512, 22), (0.093711, 0.9121, 3.41, 0.5324, 2.617e-7, 3.779e-6)),
    (1, 0.5, 1, 10**4): ((4096, 64), (0.21646, 0.9685, 4.69, 0.7487, 2.473e-6, 2.531e-5)),
    (2, 1, 1, 10**4): ((32, 32), (0.066264, 0.8633, 41.1, 0.6310, 2.539e-6, 3.101e-5)),
    (2, 1, 1, 10**6): ((128, 128), (0.066264, 0.9690, 38.6, 0.8068, 2.029e-7, 1.920e-6)),
    (2, 2, 0.5, 10**8): ((32, 32), (0.0057525, 0.8633, 35.9, 0.7639, 8.338e-9, 8.645e-8)),
}


def measure_family(dimension, smoothness, noise_exponent, budget):
    """Return the computed counterpart of an entry of `REFERENCE_VALUES`."""
    family = LowerBoundFamily.for_budget(budget, dimension, smoothness, noise_exponent)
    noise_constant = checklist(family)["Low noise"].measured
    values = (family.scale, family.support.far_volume, noise_constant, family.fano_probability)
    return (family.cells_per_side, family.bumps), (*values, family.fano_bound, family.assouad_bound)


class ClosedForms(NamedTuple):
    divergence: float
    bump_risk: float
    fano_bound: float
    assouad_bound: float


def compute_closed_forms(family):
    """Return the formulas of the proof, and the risk of one bump by the midpoint rule."""
    dimension, count, height = family.dimension, family.bumps, family.height
    cell_mass = family.cells_per_side**-dimension
    offsets = (np.indices((64,) * dimension).reshape(dimension, -1).T + 0.5) / 512
    radii = np.linalg.norm(offsets[offsets.max(axis=1) > 1 / 16], axis=1)
    divergence, log_count = 2 * height * math.atanh(height), count * math.log(2) / 8
    ratio = family.budget * divergence / log_count
    probability = (1 - 2 * ratio - math.sqrt(2 * ratio / log_count)) / (1 + 2 ** (-count / 16))
    total_risk = height * float(smooth_step(math.sqrt(dimension) / 8)) * count * cell_mass
    variation = math.sqrt(family.budget * divergence / (2 * count))
    bounds = probability * total_risk / 16, total_risk / 2 * (1 - variation)
    return ClosedForms(divergence, height * smooth_step(radii).mean() * cell_mass, *bounds)


def rewrite_as_custom(family, as_density=False):
    """Return `family` as a `CustomFamily` that knows only its η and its marginal."""
    marginal = family.support.density if as_density else family.support.marginal
    parameters = family.bumps, family.budget, family.smoothness, family.noise_exponent
    return CustomFamily(family.eta, marginal, *parameters, dimension=family.dimension)
