"""The settings of the simulated functional linear model."""

from collections.abc import Iterator

import param

from explorer.models.base import Computed
from explorer.models.mixture import SimulationModel
from explorer.models.settings import LogInteger, LogNumber
from explorer.studies.dictionary.functional import DOMAIN_SHAPES, FunctionalStudy
from explorer.studies.dictionary.seed_band import SeedBand, stream_seed_band


def _stream_risk_band(functional_study: FunctionalStudy, seed: int) -> Iterator[SeedBand]:
    return stream_seed_band(functional_study, functional_study.simulate_risks, seed)


class FunctionalModel(SimulationModel):
    """Problem (3.8.2). Only `functional_fit` depends on the penalty."""

    domain = param.Selector(
        objects={name.capitalize(): name for name in DOMAIN_SHAPES},
        label="Inputs",
        doc="Y is the integral of a random curve, or image, against a slope that is zero "
        "almost everywhere.",
    )
    penalty_share = LogNumber(
        0.02,
        bounds=(1e-3, 1),
        label="Penalty ε, share of largest",
        doc="The weight of the L1 penalty, as a share of the least that makes the whole slope "
        "zero. A larger share uses fewer points.",
    )
    observations = LogInteger(
        200,
        bounds=(10, 5000),
        label="Sample size n",
        doc="The number of curves or images. A sparse slope can be found from fewer of them "
        "than it has points.",
    )
    correlation = LogNumber(
        0.1,
        bounds=(0.01, 2),
        label="Correlation length",
        doc="How far apart two points of X stay alike. When it is long, Y is still predicted "
        "well, but the shape of the spikes is lost.",
    )

    functional_study = Computed(FunctionalStudy)
    risk_band = Computed(_stream_risk_band, deferred=True)
    functional_fit = Computed(
        lambda functional_study, penalty_share: functional_study.solve(penalty_share)
    )
