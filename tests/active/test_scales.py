"""`log_scale` and `choices`, for every method in a box."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.active import ActiveLearner, Learner
from explorer.active.quantized_box import QuantizedBox
from explorer.problems import MARGINALS
from explorer.problems.dyadic import DyadicCells, encode_cells

METHOD_SETTINGS = [
    {"method": "multiscale"},
    {"method": "plugin"},
    {"method": "plugin", "constants": "printed"},
    {"method": "certified", "holder": (1, 8)},
]
BOUNDS = {"dose": (1e-5, 1), "size": (0.1, 0.7)}
SIZES = [0.1, 0.3, 0.7]


def run_experiment(learner, compute_probability, seed=0):
    rng = np.random.default_rng(seed)
    while not learner.done:
        X = learner.ask()
        learner.tell(X, rng.random(len(X)) < compute_probability(X))
    return learner


def compute_response(X):
    """The threshold is a dose of 0.001 times the size."""
    return 1 / (1 + (1e-3 * X["size"] / X["dose"]) ** 2)


@pytest.mark.parametrize("settings", METHOD_SETTINGS[:2] + METHOD_SETTINGS[3:])
def test_log_scale_equals_a_run_on_the_logarithm(settings):
    scaled = ActiveLearner([(1e-5, 1)], 150, 1, log_scale=[0], **settings)
    manual = ActiveLearner([(-5, 0)], 150, 1, **settings)
    run_experiment(scaled, lambda X: 0.1 + 0.8 * (X[:, 0] > 3e-4))
    run_experiment(manual, lambda X: 0.1 + 0.8 * (10 ** X[:, 0] > 3e-4))
    np.testing.assert_allclose(np.log10(scaled.history[0]), manual.history[0], atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_log_scale_finds_a_threshold_near_the_lower_bound(seed):
    learner = ActiveLearner({"dose": (1e-5, 1)}, 100, seed, log_scale="dose")
    run_experiment(learner, lambda X: 1 / (1 + (3e-4 / X["dose"]) ** 3), seed)
    assert learner.predict({"dose": [1.5e-4, 6e-4]}).tolist() == [False, True]


@pytest.mark.parametrize("settings", METHOD_SETTINGS)
def test_every_method_asks_only_for_exact_choices(settings):
    budget = 200 if settings["method"] == "multiscale" else 3000
    learner = ActiveLearner(BOUNDS, budget, log_scale=["dose"], choices={"size": SIZES}, **settings)
    run_experiment(learner, compute_response)
    assert set(learner.history[0][:, 1]) == set(SIZES)
    points = {"dose": [1e-5] * 3 + [0.1] * 3, "size": SIZES * 2}
    assert learner.predict(points).tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize("settings", METHOD_SETTINGS)
def test_a_single_variable_with_choices_repeats_them(settings):
    learner = ActiveLearner([(1, 8)], 400, choices={0: [1, 2, 4, 8]}, **settings)
    run_experiment(learner, lambda X: np.where(X[:, 0] > 3, 0.8, 0.2))
    assert set(learner.history[0][:, 0]) == {1, 2, 4, 8}
    assert learner.predict([1, 2, 4, 8]).tolist() == [False, False, True, True]


@given(st.sets(st.integers(0, 16), min_size=2), st.integers(0, 3))
def test_cell_masses_and_draws_match_rounded_uniform_points(sixteenths, level):
    box, rng = QuantizedBox(2, {1: np.array(sorted(sixteenths)) / 16}), np.random.default_rng(0)
    cells, uniform = DyadicCells.make_grid(2, level), rng.random((20_000, 2))
    nearest = np.abs(uniform[:, 1:] - box.choices[1]).argmin(axis=1)
    rounded = np.column_stack([uniform[:, 0], box.choices[1][nearest]])
    for points in rounded, box.sample_cells(cells, 20_000, box.empty_sites, rng):
        shares = np.bincount(encode_cells(points, level), minlength=len(cells)) / len(points)
        np.testing.assert_allclose(box.compute_mass(cells), shares, atol=0.015)


def test_scales_survive_saving(tmp_path):
    bounds = {1: (1e-5, 1), 0: (0.1, 0.7)}  # names that differ from the indices
    learner = ActiveLearner(bounds, 40, log_scale=[1], choices={0: SIZES})
    X = learner.ask(12)
    learner.tell(X, X[1] > 1e-3)
    learner.save(tmp_path / "run.json")
    resumed = ActiveLearner.load(tmp_path / "run.json")
    assert (resumed.units.log_axes, list(resumed.units.choices)) == ((0,), [1])
    assert resumed.ask(9).equals(learner.ask(9))


@pytest.mark.filterwarnings("ignore:.*was saved by")
@pytest.mark.parametrize("name", ["box-v2.json", "pool-v2.json"])
def test_version_2_opens_whole(name):
    path = Path(__file__).with_name("saved") / name
    saved, current = json.loads(path.read_text()), Learner.load(path).to_dict()
    assert {key for key in saved if saved[key] != current[key]} <= {"version", "release"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"log_scale": ["time"]}, "log_scale has 'time'.*'dose', 'size'"),
        ({"log_scale": True}, "log_scale has True"),
        ({"log_scale": ["size"]}, "'size'.*must be positive, not 0"),
        ({"choices": [1, 2]}, "must map variables"),
        ({"choices": {2: [1, 2]}}, "choices has 2"),
        ({"choices": {"size": [1, 1]}}, "two or more"),
        ({"choices": {"size": [1, np.nan]}}, "finite"),
        ({"choices": {"size": ["small", "large"]}}, "must hold numbers"),
        ({"choices": {"size": [1, 5]}}, r"contains 5, outside the bounds \[0, 4\]"),
        ({"choices": {"size": [1, 2], 1: [1, 3]}}, "repeats a variable"),
        ({"choices": {"size": [1, 2]}, "marginal": MARGINALS["tilted"](2)}, "only one"),
    ],
)
def test_invalid_scales_are_rejected(settings, message):
    with pytest.raises(ValueError, match=message):
        ActiveLearner({"dose": (1, 10), "size": (0, 4)}, 10, **settings)
