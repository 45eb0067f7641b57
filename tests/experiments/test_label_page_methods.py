import numpy as np
import pandas as pd
import pytest
from bokeh.models import LogScale
from scipy.special import expit
from scipy.stats import beta

from explorer.active import ActiveLearner, PoolLearner
from explorer.active.table_snapshot import PoolMap, TableSnapshot
from explorer.models.settings import compute_slider_values
from explorer.tables import read_table
from explorer.views.label import draw_learner
from explorer.views.threshold import ThresholdSurfacePlot, make_threshold_headlines
from explorer.views.wide_pool import EstimatedErrorPlot, WeightHistoryPlot
from tests.support.headless import HeadlessPage
from tests.support.mixed_table import make_ticket_table


@pytest.fixture
def headless(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_HOME", str(tmp_path))
    return HeadlessPage("label")


def make_trials(dimension, count=300):
    """Return answers whose 50% threshold is a dose of 0.01 × mass."""
    rng = np.random.default_rng(0)
    doses = rng.choice([0.001, 0.003, 0.01, 0.03, 0.1, 0.3], count)
    masses = rng.uniform(1, 9, count) if dimension > 1 else 1
    is_hit = rng.random(count) < expit(2 * np.log(doses / 0.01 / masses))
    table = pd.DataFrame({"dose": doses, "mass": masses, "age": rng.uniform(0, 1, count)})
    return table.iloc[:, :dimension].assign(response=np.where(is_hit, "hit", "miss"))


def start_from_trials(headless, trials, **settings):
    model = headless.model
    model.set_earlier_trials(trials)
    first, *others = model.variables
    model.param.update(variables=[[*first, True, ""], *others])
    model.param.update({"direction": "increasing_in:dose"} | settings)
    headless.page.start_experiment()
    assert model.experiment and not headless.page.status.error, headless.page.status.notice
    return model.file.read().learner


def send_message(headless, **message):
    form = headless.page.experiment_panel.trial_form
    form.handle_message({"id": 1, "kind": "answer", "at": None} | message)
    assert not form.ack["error"]


def test_trials_from_elsewhere_give_the_headline_and_the_bins(headless):
    learner = start_from_trials(headless, trials := make_trials(1))
    curve, expected = headless.model.response_curve, learner.estimate_threshold().iloc[0]
    headline = make_threshold_headlines(curve)[0]
    *_, lower, _, upper = headline.note.split()
    assert headless.model.labels == "miss, hit" and expected.lower < 0.01 < expected.upper
    assert [*map(float, (headline.value, lower, upper))] == pytest.approx(expected[:3], rel=0.01)
    groups = (trials.response == "hit").groupby(trials.dose)
    assert np.allclose(curve.centers, groups.size().index)
    assert curve.positive_counts.tolist() == groups.sum().tolist()
    count, hit_count = curve.counts[2], curve.positive_counts[2]
    limits = beta.interval(0.95, hit_count + 0.5, count - hit_count + 0.5)
    assert np.allclose(curve.compute_bin_intervals()[:, 2], limits)
    response, track = headless.get_figures()
    assert isinstance(response.x_scale, LogScale) and isinstance(track.y_scale, LogScale)
    assert "risk" not in headless.get_text() and headless.get_slider_values() == {}


def test_bins_aligned_by_threshold_follow_the_true_curve(headless):
    learner = start_from_trials(headless, make_trials(3, 600))
    model = headless.model
    model.held_2 = 2
    curve, surface = model.response_curve, model.threshold_surface
    truth = expit(2 * np.log(curve.centers / 0.02))
    assert np.abs(curve.positive_counts / curve.counts - truth).max() < 0.15
    expected = learner.estimate_threshold(surface.grid.points[:, 1:]).threshold
    image = ThresholdSurfacePlot().showing(surface).image.source.data["image"][0]
    assert np.allclose(image.ravel(), expected) and (image[:, -1] > 3 * image[:, 0]).all()
    tracked = learner.track_threshold([model.anchor[1:]])
    assert np.allclose(model.track.upper, tracked.upper)
    assert "at mass = 2, age = 0.5" in headless.get_text()


@pytest.mark.parametrize(
    ("settings", "notice"),
    [
        ({"direction": "decreasing_in:dose"}, "contradict the set-up"),
        ({"level": 0.9}, "lies above the range of dose"),
    ],
)
def test_notice_replaces_a_threshold_that_is_not_found(headless, settings, notice):
    trials = make_trials(1, 500)
    start_from_trials(headless, trials[trials.dose <= 0.01], **settings)
    assert notice in headless.get_text()
    assert make_threshold_headlines(headless.model.response_curve)[0].value in (
        "unknown",
        "above 0.01",
    )


def test_threshold_run_supports_undo_and_stops_at_its_interval(headless):
    model = headless.model
    model.param.update(variables=[["load", "0", "10"]], interval_width="1,5")
    model.direction = "decreasing_in:load"
    headless.page.start_experiment()
    first_point = model.status.point
    send_message(headless, trial=1, label="pass")
    send_message(headless, kind="undo", trial=1)
    assert (model.status.point, model.response_curve.values.status) == (first_point, "no_data")
    while (status := model.status).trial:
        send_message(headless, trial=status.trial, label="pass" if status.point < 7 else "fail")
    _, lower, upper, _ = model.response_curve.values
    assert status.stop_reason == "interval" and upper - 1.5 <= lower < 7 < upper


def test_form_keeps_the_trend_and_the_level_consistent(headless):
    model = headless.model
    model.direction = "increasing_in:pressure"
    model.guess_rate = 0.25
    assert model.level == 0.625
    model.variables = [model.variables[0], ["load", "1", "5"]]
    assert model.direction == "increasing_in:load"
    model.variables = model.variables[:1]
    assert (model.direction, model.level) == ("", 0.5)
    model.param.update(direction="increasing_in:temperature", level=0.2)
    headless.page.start_experiment()
    assert "“Chance sought”" in headless.page.status.notice and not model.experiment
    model.labels = "a, b, c"  # the trend and the level are then hidden, and have no effect
    assert model.make_experiment_builder()()[0].learner.settings.method == "multiscale"


def test_held_sliders_follow_log_axes_and_choices(headless):
    rows = [["a", 0, 1], ["b", "0,001", "10", True, ""], ["c", "", "", False, "0,125; 3; 7"]]
    headless.model.variables = rows
    headless.page.start_experiment()
    values = [compute_slider_values(headless.model.param[f"held_{n}"]) for n in (2, 3)]
    assert np.median(values[0]) == 0.1 and values[1] == (0.125, 3, 7)
    content = headless.page.experiment_panel.trial_form.content
    assert content["values"][2][1] in ("0.125", "3", "7")


def test_wide_table_shows_its_error_weights_and_active_set(headless):
    table, labels = make_ticket_table(200)
    table["label"] = np.where(np.arange(200) < 30, labels, "")
    model = headless.model
    model.set_table(read_table(table.to_csv(index=False).encode()))
    model.param.update(source="table", experiment_name="<i>Mail</i>")
    headless.page.start_experiment()
    for _ in range(4):
        status = model.status
        send_message(headless, trial=status.trial, label=labels[int(status.details["row"]) - 2])
    send_message(headless, kind="undo", trial=status.trial)
    learner, text = model.file.read().learner, headless.get_text()
    assert "Estimated error" in text and "&lt;i&gt;Mail" in text
    assert not any(word in text for word in ("Avoidable", "risk", "hidden"))
    errors, error = EstimatedErrorPlot().showing(model.errors), learner.result.error
    assert errors.values.data["x"][-1] == 33
    assert errors.interval.data["y2"][-1] == pytest.approx(error.upper)
    assert np.array_equal(model.pool_map.is_active, learner.in_doubt(learner.table))
    assert np.array_equal(learner.classes[model.pool_map.codes], learner.predict(learner.table))
    outlines = WeightHistoryPlot().showing(model.table_snapshot).areas.data["ys"]
    heights = [np.diff(outline.reshape(2, -1)[[0, 1], [-1, 0]])[0] for outline in outlines]
    assert heights == pytest.approx([*learner.result.estimate.weights.values()], abs=1e-6)
    headless.page.experiment_panel.actions.new_name = "Post"
    assert model.file.read().name == headless.page.recent_experiments.current["title"] == "Post"


@pytest.mark.parametrize("labels", [[], [1], [0, 1, None]])
def test_learners_of_both_methods_are_drawn_from_their_first_label(labels):
    threshold = ActiveLearner([(0, 5)] * 2, budget=20, decreasing_in=1)
    pool = PoolLearner(np.random.default_rng(0).random((40, 8)), budget=20)
    for learner, title in (threshold, "Threshold by x1"), (pool, "next trial"):
        learner.tell(learner.ask(len(labels) + 1)[: len(labels)], labels)
        assert title in draw_learner(learner).items[0].caption
    earlier = PoolMap.from_snapshot(TableSnapshot.from_learner(pool).truncate(0))
    assert (earlier.codes, len(earlier.labeled_codes)) == (None, 0)
