"""Measure the claim in the help text of each slider of the active-learning page."""

import numpy as np
import pytest
from pytest import approx

from explorer.models.active import ANCHOR_SETTINGS, ActiveModel
from explorer.models.settings import compute_slider_values, has_slider
from explorer.problems import fitted_noise_exponent

TESTED_SLIDERS = set()


def measures(*names):
    TESTED_SLIDERS.update(names)
    return lambda test: test


def get_last_step(**settings):
    return ActiveModel(**settings).run.steps[-1]


def compute_mean_risk(seed_count=12, **settings):
    return np.mean([get_last_step(seed=seed, **settings).excess_risk for seed in range(seed_count)])


def compute_mean_width(**settings):
    section = ActiveModel(**settings).section
    return np.mean(section.upper - section.lower)


def is_increasing(values):
    return (np.diff(values) > 0).all()


def test_every_slider_has_a_test():
    parameters = (ActiveModel.param[name] for name in ActiveModel().settings())
    assert {parameter.name for parameter in parameters if has_slider(parameter)} == TESTED_SLIDERS


@measures("smoothness")
def test_mean_risk_falls_with_smoothness():
    assert is_increasing([compute_mean_risk(smoothness=value) for value in (2, 1, 0.5, 0.3)])


@measures("dimension")
def test_mean_risk_rises_with_dimension():
    assert is_increasing([compute_mean_risk(dimension=value) for value in (1, 2, 3, 6)])


@measures("noise_exponent")
def test_noise_exponent_sets_mass_near_zero_and_shrinks_active_set():
    exponents = 2, 1, 0.5
    models = [ActiveModel(noise_exponent=value) for value in exponents]
    members = [[ActiveModel(noise_exponent=e, seed=s).member for s in range(9)] for e in exponents]
    fitted = [np.median([fitted_noise_exponent(m.problem) for m in row]) for row in members]
    assert fitted == approx(exponents, rel=0.25)
    assert is_increasing([model.run.steps[-1].round.estimate.active_mass for model in models])


@measures("budget")
def test_mean_risk_falls_with_budget_which_is_never_exceeded():
    budgets = 30_000, 3000, 300
    assert is_increasing([compute_mean_risk(4, budget=budget) for budget in budgets])
    assert all(get_last_step(budget=budget).round.labels_used <= budget for budget in budgets)


@measures("alpha", "min_regularity")
@pytest.mark.parametrize(
    ("name", "values"), [("alpha", (0.5, 0.05, 0.001)), ("min_regularity", (2, 1, 0.5))]
)
def test_smaller_value_widens_band(name, values):
    assert is_increasing([compute_mean_width(round=1, **{name: value}) for value in values])


@measures("band_scale")
def test_narrow_band_misses_eta_and_wide_band_leaves_more_in_doubt():
    steps = [get_last_step(band_scale=scale) for scale in (0.3, 1, 2)]
    assert steps[0].coverage < steps[1].coverage == 1
    assert is_increasing([step.round.estimate.active_mass for step in steps])
    assert is_increasing([compute_mean_width(band_scale=scale) for scale in (0.3, 1, 2)])


@measures("degree")
@pytest.mark.parametrize("degree", range(4))
def test_degree_is_that_of_both_learners_pieces(degree):
    for layer in "estimate", "passive":
        estimate = ActiveModel(degree=degree, budget=3000, layer=layer).section.estimate
        is_zero = [abs(np.diff(estimate, order)) < 1e-11 for order in (degree, degree + 1)]
        assert is_zero[0].mean() < 0.5 < is_zero[1].mean()


@measures("holder_factor")
def test_labels_contradict_only_a_false_holder_bound():
    settings = {"problem": "crossings", "method": "certified", "budget": 50_000}
    results = [get_last_step(holder_factor=value, **settings).result for value in (0.05, 1.2)]
    assert [result.stop_reason for result in results] == ["contradiction", "budget"]


@measures("level")
@pytest.mark.parametrize("level", [0.25, 0.75])
def test_boundary_is_where_probability_crosses_threshold(level):
    section = ActiveModel(level=level).section
    crossings = np.flatnonzero(np.diff(section.estimate >= section.threshold))
    assert np.median(1 + section.truth[crossings]) / 2 == approx(level, abs=0.05)


@measures("tolerance")
def test_run_stops_at_first_stopping_risk_within_tolerance():
    *earlier, last = ActiveModel(tolerance=0.02).run.steps
    assert last.result.stop_reason == "tolerance"
    assert last.excess_risk <= last.round.stopping_risk <= 0.02
    assert all(step.round.stopping_risk > 0.02 for step in earlier)
    assert get_last_step(tolerance=0).round.labels_used == ActiveModel.budget


@measures("seed")
def test_seed_determines_run():
    first, same, other = (get_last_step(seed=seed, budget=500).excess_risk for seed in (1, 1, 2))
    assert first == same != other


@measures("run_count", "repeats")
def test_repetitions_use_successive_seeds():
    settings = {"problem": "crossings", "budget": 60}
    model = ActiveModel(run_count=2, repeats=2, **settings)
    expected = [get_last_step(seed=seed, **settings).excess_risk for seed in range(2)]
    assert model.ensemble.risks[:, -1].tolist() == expected
    assert model.comparison.risks["plugin"][:, -1].tolist() == expected


@measures("round")
def test_each_round_labels_points_of_previous_active_set():
    model = ActiveModel(round=6)
    *_, previous, current = model.section.rounds
    assert current.index == 5 and previous.estimate.active(current.points).all()
    contains_threshold = (model.section.lower <= 0) & (model.section.upper >= 0)
    assert np.mean(model.section.active != contains_threshold) < 0.03


@measures(*ANCHOR_SETTINGS)
@pytest.mark.parametrize("axis", range(6))
def test_anchor_fixes_its_coordinate_of_slice(axis):
    free_axes = [index + 1 for index in range(6) if index != axis]
    model = ActiveModel(dimension=6, across=free_axes[0], up=free_axes[1], **{f"x{axis + 1}": 0.2})
    assert (model.grid.points[:, axis] == 0.2).all()


@measures("table_budget", "table_round")
def test_table_budget_limits_labeled_rows():
    model = ActiveModel(source="iris", table_budget=25, table_round=1)
    assert len({row for step in model.replay.steps for row in step.rows}) == 25
    assert model.table_moment.step is model.replay.steps[0]


@pytest.mark.parametrize("problem", ["weierstrass", "power", "cantor", "lower_bound"])
def test_problem_always_has_the_exponents_on_the_sliders(problem):
    model, rng = ActiveModel(problem=problem, budget=100), np.random.default_rng(0)
    for name in rng.choice(["smoothness", "noise_exponent", "dimension"], 25).tolist():
        value = rng.choice(compute_slider_values(model.param[name])).item()
        setattr(model, name, value)
        try:
            shown = model.member.problem
        except ValueError as error:
            assert problem == "lower_bound" and "Lower the budget" in str(error)
            continue
        assert getattr(model, name) == value and model.member.note == ""
        expected = [model.smoothness, model.noise_exponent, model.dimension]
        assert [shown.smoothness, shown.noise_exponent, shown.dimension] == approx(expected)


def test_active_beats_passive_on_default_page_in_most_seeds():
    runs = [ActiveModel(seed=seed).run for seed in range(20)]
    assert np.mean([run.steps[-1].excess_risk < run.passive[-1][1] for run in runs]) >= 0.8
