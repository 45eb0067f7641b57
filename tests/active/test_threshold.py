"""The threshold method through `ActiveLearner`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from explorer.active import METHODS, THRESHOLD_STATUSES, ActiveLearner, Learner, PoolLearner
from explorer.active.threshold.posterior import count_effective_samples

FORCED_CHOICE = {"level": 0.75, "guess_rate": 0.5}


def make_learner(dimension=1, budget=60, seed=0, **settings):
    settings = settings if "decreasing_in" in settings else {"increasing_in": 0, **settings}
    return ActiveLearner([(0, 1)] * dimension, budget, seed, **settings)


def make_response(threshold, width=0.03, floor=0.0):
    """Return P of points whose first variable has its midpoint at `threshold` + a trend."""

    def compute_probability(points):
        offsets = points[:, 0] - threshold - 0.3 * (points[:, 1:2] - 0.5).sum(axis=1)
        return floor + (1 - floor) * expit(offsets / width)

    return compute_probability


def run_trials(learner, compute_probability, seed=0, batch_size=1, trial_count=np.inf):
    rng = np.random.default_rng(seed)
    while not learner.done and learner.labels_used < trial_count:
        points = learner.ask(batch_size)
        learner.tell(points, rng.random(len(points)) < compute_probability(np.asarray(points)))
    return learner


def get_contexts(dimension):
    return None if dimension == 1 else np.tile([[0.2], [0.5], [0.8]], dimension - 1)


@pytest.mark.parametrize("dimension", [1, 2, 3, 6])
def test_threshold_is_accurate_in_every_dimension(dimension):
    learner = run_trials(make_learner(dimension, 100), make_response(0.4), batch_size=2)
    frame = learner.estimate_threshold(get_contexts(dimension))
    expected = [0.4] if dimension == 1 else [0.31, 0.4, 0.49]
    assert learner.settings.method == METHODS["threshold"].name
    assert list(frame) == ["threshold", "lower", "upper", "status"]
    assert frame["threshold"].tolist() == pytest.approx(expected, abs=0.02 + 0.015 * dimension)
    assert ((frame["lower"] < frame["threshold"]) & (frame["threshold"] < frame["upper"])).all()
    assert set(frame["status"]) == {"in_range"}


def test_interval_has_nominal_coverage():
    is_covered = []
    for seed, threshold in enumerate(np.linspace(0.05, 0.95, 60)):
        response = make_response(threshold, [0.005, 0.03, 0.08][seed % 3], 0.5)
        learner = make_learner(budget=48, seed=seed, alpha=0.2, **FORCED_CHOICE)
        row = run_trials(learner, response, seed, 3).estimate_threshold().iloc[0]
        is_covered.append(row["lower"] < threshold < row["upper"])
    assert 0.65 < np.mean(is_covered) < 0.95  # three standard errors around 0.8


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("level", [0.1, 0.85])
def test_earlier_trials_give_threshold_and_slope_at_any_level(dimension, level):
    rng = np.random.default_rng(1)
    points, learner = rng.random((3000, dimension)), make_learner(dimension, level=level)
    learner.tell(points, rng.random(3000) < make_response(0.5, 0.05)(points), earlier=True)
    at = None if dimension == 1 else [0.5]
    row, slope = learner.estimate_threshold(at).iloc[0], learner.estimate_slope(at).iloc[0]
    assert row["threshold"] == pytest.approx(0.5 + 0.05 * logit(level), abs=0.025)
    assert 0.01 < row["upper"] - row["lower"] < 0.06
    assert slope["lower"] < level * (1 - level) / 0.05 < slope["upper"] < 3 * slope["lower"]
    assert learner.labels_used == 0


def test_sorted_earlier_trials_near_the_threshold_are_fitted():
    """Staircase data has few informative trials, on which a fit from the prior can diverge."""
    rng = np.random.default_rng(0)
    contexts = np.sort(rng.random(300))
    points = np.column_stack([0.3 + 0.3 * (contexts - 0.5) + rng.normal(0, 0.06, 300), contexts])
    answers = rng.random(300) < make_response(0.3, floor=0.5)(points)
    learner = make_learner(2, **FORCED_CHOICE)
    learner.tell(points.clip(0, 1), answers, earlier=True)
    frame = learner.estimate_threshold(get_contexts(2))
    assert frame["threshold"].tolist() == pytest.approx([0.21, 0.3, 0.39], abs=0.04)
    assert (frame["upper"] - frame["lower"]).max() < 0.15


def test_band_reaches_the_plateaus():
    learner = run_trials(make_learner(budget=30), lambda points: points[:, 0] > 0.5)
    lower, upper = learner.band([0.1, 0.9])
    assert (lower[0], upper[1]) == (0, 1)


def test_lapse_rate_is_learned():
    rng = np.random.default_rng(0)
    points, learner = rng.random((2000, 1)), make_learner()
    learner.tell(points, rng.random(2000) < 0.85 * make_response(0.4)(points), earlier=True)
    assert learner.predict_proba([0.95])[0, 1] == pytest.approx(0.85, abs=0.03)
    assert make_learner(lapse_rate=0.3).settings.options["lapse_rate"] == 0.3


def test_units_direction_and_choices():
    doses, ages = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10], [20, 40, 60]
    learner = ActiveLearner(
        {"age": (20, 60), "dose": (0.001, 10)},
        150,
        decreasing_in="dose",
        log_scale=["dose"],
        choices={"dose": doses, "age": ages},
    )
    run_trials(learner, lambda X: expit(-2 * np.log(X[:, 1] / (X[:, 0] / 1000))), batch_size=6)
    points = learner.history[0]
    assert set(points[:, 0]) <= set(ages) and set(points[:, 1]) <= set(doses)
    at = pd.DataFrame({"age": ages}, index=list("abc"))
    frame, slopes = learner.estimate_threshold(at), learner.estimate_slope(at)
    assert frame.index.tolist() == list("abc")
    assert np.log(frame["threshold"] / (at["age"] / 1000)).abs().max() < 0.6
    expected = -0.5 / (at["age"] / 1000)
    assert ((slopes["lower"] < expected) & (expected < slopes["upper"])).all()
    assert slopes["upper"].max() < 0 and (slopes["lower"] / slopes["upper"]).max() < 10
    assert (learner.threshold_axis, learner.is_increasing) == (1, False)


@pytest.mark.parametrize("dimension", [1, 2])
def test_predict_band_and_in_doubt_agree_with_the_interval(dimension):
    learner = make_learner(dimension, 40, **FORCED_CHOICE)
    run_trials(learner, make_response(0.5, floor=0.5), batch_size=2)
    points = np.random.default_rng(0).random((3000, dimension))
    frame = learner.estimate_threshold(points[:, 1:] if dimension > 1 else None)
    threshold, lower, upper = frame[["threshold", "lower", "upper"]].to_numpy().T
    is_in_interval = (lower <= points[:, 0]) & (points[:, 0] <= upper)
    low, high = learner.band(points)
    probability = learner.predict_proba(points)[:, 1]
    assert (learner.predict(points) == (points[:, 0] >= threshold)).all()
    assert (learner.in_doubt(points) == is_in_interval).all() and 0 < is_in_interval.mean() < 1
    assert (((low < 0.75) & (high >= 0.75)) == is_in_interval).all()
    assert ((low >= 0.5) & (low <= probability) & (probability <= high)).all()


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("floor", [0, 0.5])
@pytest.mark.parametrize(("threshold", "status"), [(-2, "below_range"), (3, "above_range")])
def test_threshold_outside_the_range_is_reported(dimension, floor, threshold, status):
    learner = make_learner(dimension, 90, **(FORCED_CHOICE if floor else {}))
    run_trials(learner, make_response(threshold, floor=floor), batch_size=3)
    frame = learner.estimate_threshold(get_contexts(dimension))
    assert set(frame["status"]) == {status} <= set(THRESHOLD_STATUSES)
    assert (frame["threshold"] == np.clip(threshold, 0, 1)).all()
    assert ((frame["lower"] < threshold) & (threshold < frame["upper"])).all()
    assert learner.estimate_slope(get_contexts(dimension)).isna().all(axis=None)


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("floor", [0, 0.5])
@pytest.mark.parametrize("threshold", [0.25, 0.75])
def test_reversed_response_is_reported(dimension, floor, threshold):
    learner = make_learner(dimension, 90, **(FORCED_CHOICE if floor else {}))
    run_trials(learner, make_response(threshold, -0.03, floor), batch_size=3)
    frame, points = learner.estimate_threshold(get_contexts(dimension)), learner.history[0]
    assert set(frame["status"]) == {"contradiction"} and frame["threshold"].isna().all()
    assert "contradict the stated direction" in str(learner.result)
    assert learner.in_doubt(points).all() and (np.ptp(learner.band(points), axis=0) == 1).all()


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("limit", [{"interval_width": 0.15}, {"interval_ratio": 1.4}])
def test_run_stops_when_the_interval_is_narrow(dimension, limit, tmp_path):
    learner = run_trials(make_learner(dimension, 300, **limit), make_response(0.5, 0.015))
    frame = learner.estimate_threshold(get_contexts(dimension))
    assert learner.result.stop_reason == "interval" and not len(learner.ask())
    assert (frame["upper"] - frame["lower"] <= limit.get("interval_width", 1)).all()
    assert (frame["upper"] / frame["lower"] <= limit.get("interval_ratio", 9)).all()
    learner.save(tmp_path / "run.json")
    assert Learner.load(tmp_path / "run.json").result.stop_reason == "interval"
    learner.undo()
    assert not learner.done


@pytest.mark.parametrize("bounds", [{"x": (0, 1)}, {1: (0, 1), 0: (0, 1)}])
def test_saved_run_and_undo_continue_exactly(bounds, tmp_path):
    learner = ActiveLearner(bounds, 30, increasing_in=next(iter(bounds)), **FORCED_CHOICE)
    response, at = make_response(0.4, floor=0.5), [0.3] if len(bounds) > 1 else None
    run_trials(learner, response, trial_count=15).save(tmp_path / "run.json")
    loaded, expected = ActiveLearner.load(tmp_path / "run.json"), learner.estimate_threshold(at)
    learner.tell(learner.ask(1), [False])
    assert not learner.estimate_threshold(at).equals(expected)
    learner.undo()
    assert learner.estimate_threshold(at).equals(expected)
    learner.tell(learner.outstanding, [True])
    loaded.tell(loaded.ask(1), [True])
    tracks = [run_trials(each, response).track_threshold(at) for each in (learner, loaded)]
    assert tracks[0].equals(tracks[1]) and tracks[0]["labels_used"].tolist() == [*range(1, 31)]
    assert tracks[0].iloc[-1, 1:].tolist() == learner.estimate_threshold(at).iloc[0].tolist()


def test_batch_covers_the_other_variable():
    learner = run_trials(make_learner(2, 100), make_response(0.5), trial_count=20)
    batch = learner.ask(24)
    assert len(batch) == 24 and np.histogram(batch[:, 1], 3, (0, 1))[0].min() >= 3


def test_trials_avoid_a_region_where_they_fail():
    learner, rng = make_learner(2, 50), np.random.default_rng(0)
    while not learner.done:
        points = learner.ask(5)
        labels = rng.random(len(points)) < make_response(0.5)(points)
        learner.tell(points, np.where(points[:, 1] > 0.7, np.nan, labels))
    assert learner.labels_used == 50 and len(learner.history[1]) < 90


def test_learner_without_answers_has_no_estimate():
    learner = make_learner()
    assert learner.estimate_threshold().iloc[0, 1:].tolist() == [-np.inf, np.inf, "no_data"]
    assert learner.track_threshold().shape == (0, 5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"increasing_in": 0, "guess_rate": 0.5}, "level=0.5 must lie strictly between guess_rate"),
        ({"increasing_in": 0, "level": 0.9, "lapse_rate": 0.1}, "1 - lapse_rate = 0.9"),
        ({"increasing_in": 0, "lapse_rate": -0.1}, "lapse_rate must be at least 0"),
        ({"increasing_in": 0, "guess_rate": "half"}, "guess_rate must be"),
        ({"increasing_in": 0, "decreasing_in": 1}, "exactly one of"),
        ({"method": "threshold"}, "exactly one of"),
        ({"increasing_in": "size"}, "increasing_in has 'size'"),
        ({"increasing_in": 0, "method": "plugin"}, "increasing_in"),
        ({"guess_rate": 0.5}, "guess_rate needs increasing_in"),
        ({"interval_width": 0.1}, "interval_width needs increasing_in"),
        ({"increasing_in": 0, "interval_width": 0}, "interval_width must be"),
        ({"increasing_in": 0, "interval_ratio": 1}, "interval_ratio must be"),
        ({"increasing_in": 1, "interval_ratio": 2}, "never negative"),
    ],
)
def test_invalid_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        ActiveLearner([(0, 1), (-1, 1)], 10, **settings)


def test_invalid_calls_are_refused():
    learner = ActiveLearner({"x": (0, 1), "size": (1, 4), "age": (0, 9)}, 10, increasing_in="x")
    assert len(learner.estimate_threshold({"size": [1, 2], "age": 3})) == 2
    for at, message in [
        (None, r"values of \['size', 'age'\]"),
        ({"size": 2}, "'age'] are missing"),
        ({"size": 5, "age": 1}, "'size' is 5 in row 0, outside"),
        ({"size": [1, 2], "age": [1, 2, 3]}, "differ in length"),
    ]:
        with pytest.raises(ValueError, match=message):
            learner.estimate_threshold(at)
    with pytest.raises(ValueError, match="at must be None"):
        make_learner().estimate_threshold([0.5])
    with pytest.raises(ValueError, match="estimates no threshold"):
        ActiveLearner([(0, 1)], 10).estimate_threshold()
    with pytest.raises(ValueError, match="needs ActiveLearner"):
        PoolLearner(np.eye(3), 2, method="threshold", increasing_in=0)


@pytest.mark.parametrize("seed", [2, 5, 7, 15])
def test_particles_do_not_collapse_for_a_threshold_near_the_bound(seed):
    """P is logistic in log(x), so the threshold's posterior variance depends on the width."""
    learner = make_learner(seed=seed)
    run_trials(learner, lambda points: 1 - 1 / (1 + (points[:, 0] / 3e-4) ** 3), seed)
    for round_ in learner.loop.get_rounds():
        assert count_effective_samples(round_.estimate.posterior.weights) > 50
    row = learner.estimate_threshold().iloc[0]
    assert row["lower"] < 3e-4 < row["upper"]


def test_at_can_be_a_column_of_a_table():
    learner = ActiveLearner({"dose": (0, 1), "age": (20, 80)}, 20, increasing_in="dose")
    trials = learner.ask(10)
    learner.tell(trials, trials["dose"] > 0.5)
    assert learner.estimate_threshold(trials["age"]).equals(learner.estimate_threshold(trials))
