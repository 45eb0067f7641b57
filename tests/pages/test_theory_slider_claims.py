"""Measure the claim in the help text of each slider of the four simulation pages."""

import math
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

from explorer.dictionary.diagnostics import mass_outside
from explorer.models.concentration import ConcentrationModel
from explorer.models.functional import FunctionalModel
from explorer.models.lower_bound import LowerBoundModel
from explorer.models.mixture import MixtureModel
from explorer.models.rates import RatesModel
from explorer.models.settings import has_slider
from explorer.studies.rates import MAJORITY_VOTE, mixture_study
from explorer.studies.runner import run_study
from explorer.views.rates import LabelsPlot

MEASURED_SLIDERS = set()


def covers(model_class, *names):
    """Record that the decorated test measures the claims of the sliders `names`."""
    MEASURED_SLIDERS.update((model_class, name) for name in names)
    return lambda test: test


def measure(model_class, name, values, get_quantity, seed_count=1, **settings):
    """Return the mean over seeds of `get_quantity(model)` at each value of the setting `name`."""
    return np.array(
        [
            np.mean(
                [
                    get_quantity(model_class(**settings | {name: value}, seed=seed))
                    for seed in range(seed_count)
                ],
                axis=0,
            )
            for value in values
        ]
    ).T


def is_increasing(values):
    return all(first < second for first, second in pairwise(values))


def is_decreasing(values):
    return is_increasing(values[::-1])


@pytest.mark.parametrize(
    "model_class", [RatesModel, LowerBoundModel, MixtureModel, FunctionalModel, ConcentrationModel]
)
def test_every_slider_has_a_test(model_class):
    model = model_class()
    sliders = {name for name in model.settings() if has_slider(model.param[name])}
    assert {name for name in sliders if (model_class, name) not in MEASURED_SLIDERS} == set()


SEED_QUANTITIES = {
    RatesModel: lambda model: model.member.problem.quadrature(64)[1],
    LowerBoundModel: lambda model: model.signs,
    MixtureModel: lambda model: model.solutions.empirical.weights,
    FunctionalModel: lambda model: model.functional_fit.slope,
    ConcentrationModel: lambda model: model.sums,
}
MEASURED_SLIDERS.update((model_class, "seed") for model_class in SEED_QUANTITIES)


@pytest.mark.parametrize("model_class", SEED_QUANTITIES)
def test_seed_determines_the_draw(model_class):
    first, same, other = (SEED_QUANTITIES[model_class](model_class(seed=s)) for s in (1, 1, 2))
    assert np.array_equal(first, same) and not np.array_equal(first, other)


# The rates page

SMALL_STUDY = {"budget": 10_000, "repetitions": 6}


def get_final_risks(model):
    return model.learning.curves.groupby("curve")["mean"].last()[model.methods].to_numpy()


@covers(RatesModel, "smoothness")
def test_smoother_eta_has_less_bias_and_less_risk():
    biases = measure(RatesModel, "smoothness", [0.3, 0.5, 1], lambda model: model.bias.biases[-1])
    settings = SMALL_STUDY | {"noise_exponent": 1, "methods": ["passive"]}
    [risks] = measure(RatesModel, "smoothness", [0.3, 0.5, 1], get_final_risks, **settings)
    assert is_decreasing(biases) and is_decreasing(risks)


@covers(RatesModel, "noise_exponent")
def test_larger_noise_exponent_leaves_less_in_doubt_and_pays_more():
    def get_uncertain_mass(model):
        return np.mean(np.abs(model.member.problem.quadrature()[1]) < 0.05)

    settings = {"function": "weierstrass", "smoothness": 0.5}
    masses = measure(RatesModel, "noise_exponent", [0.5, 1, 2], get_uncertain_mass, **settings)
    settings |= SMALL_STUDY
    passive, active = measure(RatesModel, "noise_exponent", [0.5, 2], get_final_risks, **settings)
    assert is_decreasing(masses) and is_increasing(passive / active)


@covers(RatesModel, "dimension")
def test_active_learning_removes_one_dimension_at_unit_exponents():
    plane, line = (
        RatesModel(
            noise_exponent=1, dimension=dimension, methods=[method], budget=30_000, repetitions=4
        )
        for dimension, method in [(2, "plugin"), (1, "passive")]
    )
    assert plane.learning.slopes.slope[0] == approx(line.learning.slopes.slope[0], abs=0.15)


@covers(RatesModel, "tolerance")
def test_plotted_rate_reaches_the_tolerance():
    for tolerance in 1e-2, 1e-4:
        line = LabelsPlot().showing(RatesModel(tolerance=tolerance).target).lines["passive"].data
        assert [line["x"][1], line["y"][1]] == approx([tolerance**-2, tolerance])


@covers(RatesModel, "budget")
def test_larger_budget_narrows_the_slope_interval():
    def get_width(model):
        return (model.learning.slopes.upper - model.learning.slopes.lower)[0]

    settings = {"methods": ["passive"], "noise_exponent": 1, "repetitions": 6}
    assert is_decreasing(measure(RatesModel, "budget", [3000, 100_000], get_width, **settings))


@covers(RatesModel, "sweep_budget")
def test_shorter_sweep_has_wider_intervals():
    def get_width(model):
        return np.mean(model.sweep.estimates.upper - model.sweep.estimates.lower)

    settings = {
        "methods": ["passive"],
        "smoothness": 2,
        "swept": "noise_exponent",
        "repetitions": 4,
    }
    widths = measure(RatesModel, "sweep_budget", [20_000, 200_000], get_width, **settings)
    assert is_decreasing(widths)


@covers(RatesModel, "repetitions")
@covers(LowerBoundModel, "repetitions")
def test_four_times_the_repetitions_halve_the_intervals():
    def get_width(model):
        curves = model.simulation.curves
        return np.mean((curves.upper - curves.lower) / curves["mean"])

    widths = measure(LowerBoundModel, "repetitions", [40, 160], get_width, methods=[MAJORITY_VOTE])
    assert widths[0] / widths[1] == approx(2, rel=0.2)


@covers(RatesModel, "sparsity", "n")
def test_sparsity_changes_the_constant_but_not_the_rate():
    sparse, dense = (
        run_study(mixture_study(["3.7.3"], sparsity, repetitions=6)) for sparsity in (1, 4)
    )
    assert sparse.slopes.slope[0] == approx(dense.slopes.slope[0], abs=0.1)
    assert dense.means[-1].mean > 1.5 * sparse.means[-1].mean
    curve = RatesModel(n=10_000, repetitions=2).mixtures.curves.groupby("size")["mean"].mean()
    assert curve.index[[0, -1]].tolist() == [100, 10_000] and is_decreasing(curve.tolist())


@covers(RatesModel, "degree", "level")
def test_degree_limits_the_decay_and_level_sets_the_cell_count():
    decays = measure(RatesModel, "degree", range(4), lambda m: m.bias.exponent, function="wave")
    assert decays == approx([1, 2, 3, 4], abs=0.1)
    profile, level = RatesModel(function="wave", level=5).projection
    assert len(np.unique(profile.projections[level - 1])) == 2**5


# The lower-bound page


def measure_family(name, values, *attributes, **settings):
    def get_attributes(model):
        return [getattr(model.family, attribute) for attribute in attributes]

    return measure(LowerBoundModel, name, values, get_attributes, **settings)


@covers(LowerBoundModel, "smoothness", "noise_exponent", "dimension")
def test_class_parameters_set_the_bumps():
    on_one_grid = measure_family("smoothness", [0.6, 1, 2], "height", "bump_risk", by_hand=True)
    assert all(map(is_decreasing, on_one_grid))
    [counts] = measure_family("noise_exponent", [0.5, 0.7, 1, 2], "bumps")
    assert is_decreasing(counts) and counts[-1] == 8
    assert is_increasing(*measure_family("dimension", [1, 2, 3], "bumps"))


@covers(LowerBoundModel, "budget")
def test_grid_doubles_before_the_labels_can_tell_the_signs():
    sides, ratios = measure_family("budget", [10**3, 10**4, 10**5], "cells_per_side", "fano_ratio")
    assert sides.tolist() == [16, 32, 64] and max(ratios) < 1 / 8
    assert not LowerBoundModel(by_hand=True, level=5, budget=10**5).checks["Fano"].passed


@covers(LowerBoundModel, "level", "bumps", "holder_bound")
def test_manual_grid_trades_detection_against_cost():
    attributes = "height", "label_divergence", "bump_risk"
    assert all(map(is_decreasing, measure_family("level", [5, 6, 7], *attributes, by_hand=True)))
    few, many = (LowerBoundModel(by_hand=True, level=7, bumps=count) for count in (100, 5000))
    assert many.checks["Fano"].measured < few.checks["Fano"].measured
    assert few.checks["Low noise"].passed and not many.checks["Low noise"].passed
    small, large = (
        LowerBoundModel(by_hand=True, holder_bound=bound).checks["Bounded η"] for bound in (1, 100)
    )
    assert large.measured == approx(100 * small.measured) and small.passed and not large.passed


@covers(LowerBoundModel, "focus")
def test_close_up_passes_through_the_selected_bump():
    model = LowerBoundModel(construction="audibert_tsybakov", focus=7)
    assert model.family.find_bump_index(model.slice.anchor) == [6]


@covers(LowerBoundModel, "word", "layer")
def test_word_and_layer_select_what_is_drawn():
    assert LowerBoundModel(word=0).signs.min() == 1 > LowerBoundModel(word=3).signs.min()
    model = LowerBoundModel(dimension=3, layer=3)
    assert model.slice.line[:, 2] == approx(2.5 / model.family.cells_per_side)


# The dictionary page


def get_errors(model):
    return model.solutions.random.distance, model.solutions.approximation.excess_risk


@covers(MixtureModel, "n", "noise")
def test_sample_size_and_noise_change_only_the_random_error():
    random, approximation = measure(MixtureModel, "n", [100, 1000, 10_000], get_errors, 2)
    assert is_decreasing(random) and np.ptp(approximation) == 0
    assert is_increasing(measure(MixtureModel, "noise", [0.05, 0.2, 0.8], get_errors, 2)[0])


@covers(MixtureModel, "noise")
@covers(FunctionalModel, "noise")
def test_noise_is_a_standard_deviation_or_a_share_of_coin_tosses():
    sample = MixtureModel(noise=0.5, n=100_000).tradeoff.sample
    residuals = sample.mean - MixtureModel().problem.population.mean
    assert np.sqrt(np.mean(residuals**2 * sample.mass * 100_000)) == approx(0.5, rel=0.2)
    clean, noisy = (MixtureModel(loss="logit", noise=share).problem for share in (0, 0.25))
    assert noisy.population.mean == approx(0.75 * clean.population.mean)
    risks = measure(FunctionalModel, "noise", [0.05, 0.8], lambda m: m.functional_fit.excess_risk)
    assert risks[1] > 5 * risks[0]


@covers(MixtureModel, "penalty")
def test_penalty_trades_flat_weights_against_noise():
    model, peaks, distances = MixtureModel(), [], []
    for model.penalty in 1e-6, 1e-3, 1:
        peaks.append(np.max(model.solutions.empirical.weights / model.design.base))
        distances.append(model.solutions.random.distance)
    assert is_decreasing(peaks) and is_decreasing(distances) and peaks[-1] < 1.1


@covers(MixtureModel, "width")
def test_narrow_spikes_align_badly_and_need_less_penalty():
    def get_quantities(model):
        return model.solutions.approximation.alignment, math.log(model.tradeoff.best_penalty)

    alignments, penalties = measure(MixtureModel, "width", [0.04, 0.12, 0.24], get_quantities, 3)
    assert is_decreasing(alignments) and is_increasing(penalties)


@covers(MixtureModel, "sparsity", "separation")
def test_subgradient_alignment_grows_with_sparsity_and_peaks_before_spikes_touch():
    def get_alignment(model):
        return model.design.gram.alignment(model.problem.subgradient).value

    alignments = measure(MixtureModel, "sparsity", [1, 2, 3, 4], get_alignment)
    assert alignments / alignments[0] == approx(np.sqrt([1, 2, 3, 4]), rel=0.05)
    merged, *apart = measure(MixtureModel, "separation", [0.1, 0.14, 0.2, 0.4], get_alignment)
    assert is_decreasing(apart) and merged < apart[0]


@covers(MixtureModel, "blocks")
def test_blocks_beyond_the_sparsity_are_idle():
    model = MixtureModel(dictionary="stumps", blocks=4, sparsity=2)
    assert set(model.design.blocks[model.problem.support]) == {0, 1}
    assert mass_outside(model.solutions.population.weights, model.design.blocks < 2) < 0.1


@covers(FunctionalModel, "sparsity", "width", "separation", "n")  # n has no effect on this model
def test_slope_has_the_spikes_that_the_sliders_name():
    truth = FunctionalModel(sparsity=2, width=0.2, separation=0.4).functional_study.truth
    t = (np.arange(len(truth)) + 0.5) / len(truth)
    assert t[truth < 0].mean() - t[truth > 0].mean() == approx(0.4, abs=0.02)
    assert [np.mean(truth > 0), np.mean(truth < 0)] == approx([0.2, 0.2], abs=0.02)


@covers(FunctionalModel, "penalty_share", "observations", "correlation")
def test_functional_sliders():
    def count_points(model):
        return np.sum(np.abs(model.functional_fit.slope) > 1e-12)

    def get_errors(model):
        fit = model.functional_fit
        return fit.excess_risk, np.abs(fit.slope - fit.truth).sum() / np.abs(fit.truth).sum()

    counts = measure(FunctionalModel, "penalty_share", [0.01, 0.5, 0.95, 1], count_points)
    assert is_decreasing(counts) and counts[-1] == 0
    small_sample = FunctionalModel(observations=60).functional_fit
    assert small_sample.slope.size > 60 and small_sample.mass_outside < 0.2
    risks, shape_errors = measure(FunctionalModel, "correlation", [0.02, 2], get_errors, 2)
    assert max(risks) < 0.05 and shape_errors[0] < 0.4 < 0.7 < shape_errors[1]


# The concentration page


@covers(ConcentrationModel, "size")
@pytest.mark.parametrize("family", ConcentrationModel.param.family.objects)
def test_class_size_moves_the_mean_but_not_the_spread(family):
    def get_moments(model):
        return model.supremum_tail.draws.mean(), model.supremum_tail.draws.std()

    means, spreads = measure(ConcentrationModel, "size", [2, 4, 10], get_moments, family=family)
    assert (is_decreasing if family == "One rare event" else is_increasing)(means)
    assert spreads[-1] < 1.1 * spreads[0]


@covers(ConcentrationModel, "n")
def test_tail_becomes_gaussian_with_many_terms():
    def get_tail(model):
        return np.mean(model.sum_tail.draws > 3), model.sum_checks.checks[0].threshold

    settings = {"variable": "Rare event", "repetitions": 20_000}
    shares, thresholds = measure(ConcentrationModel, "n", [1, 100_000], get_tail, **settings)
    assert shares == approx([0.02, 0.0027], rel=0.3)
    assert thresholds[1] == approx(math.sqrt(2 * (1 + math.log(2))), rel=0.01)
    assert thresholds[0] > 3 * thresholds[1]


@covers(ConcentrationModel, "t", "repetitions")
def test_thresholds_are_passed_with_at_most_the_stated_probability():
    model = ConcentrationModel(repetitions=500)
    for model.t in 0.5, 1, 3:
        checks = model.sum_checks.checks + model.supremum_checks.checks
        assert 0 < max(check.share for check in checks) <= math.exp(-model.t)
    assert len(model.sums) == 500


@covers(ConcentrationModel, "sum_constant", "adamczak_constant", "slope")
def test_only_bold_constants_are_refuted():
    def list_outcomes(name, values, get_checks):
        models = (ConcentrationModel(**{name: value}, repetitions=500) for value in values)
        return [all(check.holds for check in get_checks(model)) for model in models]

    assert list_outcomes("sum_constant", [1 / 6, 10], lambda m: m.sum_checks.checks) == [1, 0]
    assert list_outcomes("adamczak_constant", [2, 0.3], lambda m: m.unbounded_checks.checks) == [
        1,
        0,
    ]
    assert list_outcomes("slope", [1, 2, 3], lambda m: m.chaining.inequalities.values()) == [
        1,
        1,
        0,
    ]


@covers(ConcentrationModel, "order")
@pytest.mark.parametrize(("variable", "max_order"), [("Laplace", 1), ("Gaussian", 2)])
def test_orlicz_norm_is_finite_up_to_the_order_of_the_tail(variable, max_order):
    finite, infinite = (
        ConcentrationModel(variable=variable, order=order).orlicz.norms[order]
        for order in (max_order, max_order + 0.1)
    )
    assert finite < infinite == math.inf


@covers(ConcentrationModel, "level")
def test_largest_error_grows_with_the_cell_count():
    levels = np.array([3, 5, 7])
    errors = measure(
        ConcentrationModel, "level", levels.tolist(), lambda m: m.projection.tail.draws.mean()
    )
    assert errors / np.sqrt(levels * 2**levels / 1000) == approx(1.05, rel=0.1)
