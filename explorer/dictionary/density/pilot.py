"""Pilot mixtures, whose components define the base measure."""

from dataclasses import dataclass

import numpy as np

from explorer.cancellation import raise_if_cancelled
from explorer.dictionary.density import families
from explorer.dictionary.density.binning import BinnedFolds
from explorer.dictionary.density.bounded import AtomGroup
from explorer.dictionary.density.em import EMResult, run_em
from explorer.dictionary.density.normal import NormalMixture
from explorer.dictionary.density.proposals import (
    NARROWNESS_PENALTY,
    CandidateComponents,
    SplitCandidates,
)
from explorer.dictionary.density.shaped import ShapedMixture
from explorer.dictionary.density.shaped_fit import ShapedMixtureOptimizer

# Complexity penalties, in nats of log-likelihood. A dictionary's keys are dimensions.
NORMAL_COMPONENT_PENALTY = {1: 1.2, 2: 0.6}
SHAPED_COMPONENT_PENALTY, SHAPE_PENALTY = 2.5, 1.5
SMALL_SAMPLE_CORRECTION = 4  # times p²/n for p parameters, as in AICc
MAX_SCORE_DEFICIT = 5  # a shaped pilot further below the best one would get no weight
MIN_SHAPED_SAMPLE_SIZE = 60  # of a minor fit; in fewer observations a shape gains little
GROWTH_DIVISOR = {1: 8, 2: 4}  # a step from k components adds 1 + k // GROWTH_DIVISOR
PROPOSAL_ITERATIONS, EM_ITERATIONS = 4, 8


@dataclass(frozen=True)
class PilotSearch:
    """The limits of the search. A sample can need twenty minor fits, so theirs is shorter."""

    max_components: int
    is_minor: bool

    def get_limits(self, sample_size: float) -> tuple[int, int]:
        """Return how many components to try beyond the best count, and the most shaped ones."""
        if not self.is_minor:
            return 4, 3
        return (2, 1) if sample_size >= MIN_SHAPED_SAMPLE_SIZE else (1, 0)


@dataclass(frozen=True)
class PilotMixture:
    """A mixture of one family and size for each fold, and its penalized log-likelihood."""

    fold_mixtures: AtomGroup
    score: float

    @property
    def component_count(self) -> int:
        return int(self.fold_mixtures.weights.shape[-1])


def fit_pilots(
    folds: BinnedFolds, search: PilotSearch, rng: np.random.Generator
) -> list[PilotMixture]:
    """Fit normal mixtures of increasing size and, in one dimension, small shaped mixtures."""
    lookahead, max_shaped_count = search.get_limits(folds.bins.effective_size)
    normal_pilots = _fit_normal_pilots(folds, search.max_components, lookahead, rng)
    pilots = list(normal_pilots)
    if folds.dimension > 1:
        return pilots
    is_bounded = len(folds.reflected_moments) > 1
    single_families: list[type[ShapedMixture]] = [families.LaplaceMixture] if is_bounded else []
    single_families += [families.TwoPieceMixture, families.JohnsonSBMixture]
    max_count = min(max_shaped_count, _get_best(pilots).component_count)
    for normal in normal_pilots:
        count = normal.component_count
        if count > min(max_count, _get_best(pilots).component_count + 1):
            break
        for family in [*(single_families if count == 1 else []), families.JohnsonSUMixture]:
            if pilot := _fit_shaped_pilot(family, folds, normal, _get_best(pilots).score):
                pilots.append(pilot)
    return pilots


def _get_best(pilots: list[PilotMixture]) -> PilotMixture:
    return max(pilots, key=lambda pilot: pilot.score)


def _fit_shaped_pilot(
    family: type[ShapedMixture], folds: BinnedFolds, normal: PilotMixture, best_score: float
) -> PilotMixture | None:
    """Fit the whole sample, or return None if the score is far below `best_score`.

    With so few parameters, Akaike's penalty can replace cross-validation.
    """
    count, shape_count = normal.component_count, family.shape_prior.shape[1]
    penalty = SHAPED_COMPONENT_PENALTY * count + SHAPE_PENALTY * (shape_count > 0)
    parameter_count = count * (3 + shape_count) - 1
    penalty += parameter_count
    penalty += SMALL_SAMPLE_CORRECTION * parameter_count**2 / folds.bins.effective_size
    min_objective = best_score - MAX_SCORE_DEFICIT + penalty
    assert isinstance(normal.fold_mixtures, NormalMixture)
    fit = ShapedMixtureOptimizer(family, folds).fit(normal.fold_mixtures, min_objective)
    if fit is None:
        return None
    mixture, log_likelihood = fit
    fold_indices = np.tile(np.arange(count), (len(folds.train_masses), 1))
    return PilotMixture(mixture[fold_indices], log_likelihood - penalty)


def _fit_normal_pilots(
    folds: BinnedFolds, max_components: int, lookahead: int, rng: np.random.Generator
) -> list[PilotMixture]:
    """Grow every fold's normal mixture until `lookahead` more components bring no gain."""
    max_count = min(max_components, len(folds.bins.masses))
    candidates, pilots = CandidateComponents(folds), list[PilotMixture]()
    fit = run_em(folds, candidates.make_initial_mixture(), EM_ITERATIONS)
    while True:
        raise_if_cancelled()
        count = fit.moments.shape[1]
        penalty = NORMAL_COMPONENT_PENALTY[folds.dimension] * count
        pilots.append(PilotMixture(fit.mixture, folds.compute_score(fit.densities) - penalty))
        best_index = int(np.argmax([pilot.score for pilot in pilots]))
        stalled_steps = len(pilots) - 1 - best_index
        is_past_best = count >= pilots[best_index].component_count + lookahead
        if (is_past_best and stalled_steps >= min(lookahead, 2)) or count == max_count:
            return pilots
        # On a plateau, a larger step may reach clusters that only improve the score together.
        increment = 1 + count // GROWTH_DIVISOR[folds.dimension] + stalled_steps // 2
        fit = _add_components(folds, fit, candidates, min(increment, max_count - count), rng)


def _add_components(
    folds: BinnedFolds,
    fit: EMResult,
    candidates: CandidateComponents,
    count: int,
    rng: np.random.Generator,
) -> EMResult:
    """Compare `count` splits with an insertion and one split fewer, and refine the better."""
    splits = SplitCandidates(folds, fit, rng)
    inserted = candidates.insert_component(splits.split_components(count - 1), fit)
    fits = run_em(folds, np.stack([inserted, splits.split_components(count)]), PROPOSAL_ITERATIONS)
    objectives = np.vecdot(folds.train_masses, np.log(fits.densities))
    objectives += NARROWNESS_PENALTY * fits.mixture.log_normalizers.sum(axis=-1)
    best_moments = fits.moments[objectives.argmax(axis=0), np.arange(len(inserted))]
    return run_em(folds, best_moments, EM_ITERATIONS)
