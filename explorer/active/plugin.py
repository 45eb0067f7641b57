"""Algorithms 1 (degree 0) and 2 (degree ≥ 1) of the thesis."""

from typing import Any

import numpy as np

from explorer.active.calibrated import ALLOCATIONS, CalibratedAlgorithm, CalibratedEstimate
from explorer.active.constants import CONSTANTS, PrintedConstants
from explorer.active.domains import Box, Pool
from explorer.active.method import LabeledData, Method, MethodConfig, Sites
from explorer.active.polynomials import MAX_DEGREE, Basis
from explorer.active.printed import PrintedAlgorithm, PrintedEstimate
from explorer.threads import limit_blas_threads

PluginEstimate = CalibratedEstimate | PrintedEstimate


class Plugin(Method):
    """Fit piecewise polynomials, and label only where a confidence band contains the level.

    Parameters
    ----------
    domain : Box or Pool
        The sites that can be labeled.
    config : MethodConfig
        The learner's `budget`, `level` and `alpha`.
    degree : int, default=1
        The polynomial degree: 0 is Algorithm 1, and 1 to 3 are Algorithm 2.
    constants : {"calibrated", "printed"}, default="calibrated"
        The set of constants.
    allocation : {"weighted", "uniform"}, default="weighted"
        "uniform" draws each round from Π on the active set, as the thesis does. "weighted" draws
        most of it where the fit is near the level. The printed constants always use "uniform".
    **overrides : float
        Replace single constants, such as `band_scale` and `min_regularity`.
    """

    name = "plugin"
    title = "Plug-in (the thesis's)"
    description = "Plug-in is Algorithms 1 and 2."
    has_nested_active_sets = True
    has_strict_rounds = True
    risk_safety_factor = 3
    needs_regular_marginal = True
    page_settings = ("degree", "constants", "allocation", "band_scale", "min_regularity")
    max_smoothness = MAX_DEGREE + 1

    domain: Box | Pool

    def __init__(
        self,
        domain: Box | Pool,
        config: MethodConfig,
        degree: int = 1,
        constants: str = "calibrated",
        allocation: str = "weighted",
        **overrides: float,
    ) -> None:
        if degree not in range(MAX_DEGREE + 1):
            raise ValueError(f"degree must be 0 to {MAX_DEGREE}, not {degree!r}.")
        if constants not in CONSTANTS:
            raise ValueError(f"constants must be 'calibrated' or 'printed', not {constants!r}.")
        if allocation not in ALLOCATIONS:
            raise ValueError(f"allocation must be 'weighted' or 'uniform', not {allocation!r}.")
        self.domain, self.config = domain, config
        self.basis = Basis(domain.dimension, int(degree))
        self.constants = CONSTANTS[constants](**overrides)
        self._algorithm = (
            PrintedAlgorithm(domain, config, self.basis, self.constants)
            if isinstance(self.constants, PrintedConstants)
            else CalibratedAlgorithm(domain, config, self.basis, self.constants, allocation)
        )

    @limit_blas_threads()
    def update(self, previous: Any, data: LabeledData) -> PluginEstimate:
        return self._algorithm.update(previous, data)

    def propose(
        self,
        estimate: Any,
        data: LabeledData,
        queried: Sites,
        max_count: int,
        rng: np.random.Generator,
    ) -> Sites:
        if estimate is None:
            size = self.constants.get_pilot_size(self.config.budget, self.basis.degree)
            return self.domain.sample_candidates(min(size, max_count), queried, rng)
        return self._algorithm.propose(estimate, queried, max_count, rng)
