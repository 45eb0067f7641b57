import numpy as np
import pandas as pd
import pytest

from explorer.active import ActiveLearner
from explorer.experiments import (
    Experiment,
    ExperimentFile,
    open_stored_experiment,
    predictions,
    record_batch,
)
from explorer.pages.label import LabelPage
from explorer.pages.layout import build_page_layout
from explorer.pages.server import build_path_url
from explorer.tables import read_table, serialize_table
from explorer.views.label import draw_learner
from explorer.views.label.progress import AvoidableErrorPlot, make_advice_headlines, make_headlines
from explorer.views.label.snapshot_plots import ProfilePlot
from explorer.views.numbers import format_percent


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_HOME", str(tmp_path))
    page = LabelPage(variables=[["dose", "0,5", "1.5"]], budget=12)
    page.view()
    return page


def send_message(page, **message):
    page.experiment_panel.trial_form.handle_message(
        {"id": 1, "kind": "answer", "at": None} | message
    )
    return page.experiment_panel.trial_form.ack["error"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"variables": [["dose", "1,250", "2000"]]}, "decimal point, or with no mark"),
        ({"variables": [["dose", "low", "2"]]}, "needs a number, not 'low'"),
        ({"variables": [["a", 0, 1], ["A", 0, 1]]}, "Two variables"),
        ({"labels": "pass"}, "at least two labels"),
        ({"source": "table"}, "Upload a table first"),
    ],
)
def test_invalid_form_creates_no_experiment(page, tmp_path, setting, message):
    page.model.param.update(setting)
    page.start_experiment()
    assert message in page.status.notice
    assert not page.model.experiment and not list(tmp_path.iterdir())


def test_spent_budget_can_be_extended_and_answers_corrected(page):
    page.start_experiment()
    while (status := page.model.status).trial:
        assert not send_message(
            page, trial=status.trial, label=["fail", "pass"][int(status.point[0] > 1)]
        )
    assert make_advice_headlines(page.model.advice_and_tolerance)[-1].value == "Budget spent"
    assert "Another tab" in send_message(page, kind="undo", trial=3)
    page.experiment_panel.actions.param.trigger("extend")
    assert (page.experiment_panel.trial_form.content["trial"], page.model.status.budget) == (13, 62)
    for outcome in ("pass", "fail"):
        page.experiment_panel.actions.param.update(trial=2, outcome=outcome, correct=True)
        history = open_stored_experiment(page.model.experiment).read().history()
        assert (len(history), history.label[1]) == (12, outcome)
    assert page.status.error == ""


def run_trials(page, compute_label, count):
    """Answer `count` trials, and return their first coordinates."""
    coordinates = []
    for _ in range(count):
        status = page.model.status
        coordinates.append(status.point[0])
        assert not send_message(page, trial=status.trial, label=compute_label(status.point))
    return np.array(coordinates)


def get_advice(page):
    return make_advice_headlines(page.model.advice_and_tolerance)


def open_second_page(page):
    second_page = LabelPage(experiment=page.model.experiment)
    second_page.view()
    return second_page


def test_budget_slider_spreads_the_first_trials_and_then_concentrates(page):
    page.model.budget = 30
    page.start_experiment()
    doses = run_trials(page, lambda point: "pass" if point[0] > 0.8 else "fail", 30)
    assert np.ptp(doses[:5]) > 0.6
    assert np.mean(np.abs(doses[-15:] - 0.8) < 0.15) > 0.6  # 0.3 if they were uniform
    assert page.model.status.trial is None


def test_target_slider_is_compared_with_the_plotted_stopping_risk(page):
    page.model.param.update(budget=100, target=15)
    page.start_experiment()
    while get_advice(page)[-1].value == "Keep going":
        run_trials(page, lambda point: "pass" if point[0] > 0.8 else "fail", 1)
    result, plot = page.model.file.read().learner.result, AvoidableErrorPlot()
    plot.update(page.model.advice_and_tolerance)
    assert get_advice(page)[-1].value == "You can stop"
    assert plot.stopping_risks.data["y"][-1] == pytest.approx(result.stopping_risk)
    assert result.risk < result.stopping_risk < 0.15
    assert get_advice(page)[0].value == format_percent(result.hidden_mass)
    page.model.target = 99 * result.stopping_risk
    assert get_advice(page)[-1].value == "Keep going"


def test_target_slider_makes_trials_search_for_islands():
    def run_experiment(tolerance):
        experiment = Experiment.from_ranges([("dose", 0, 1)], ["fail", "pass"], 100)
        experiment.learner.loop.set_advice_tolerance(tolerance)
        for trial in iter(lambda: experiment.ask(1), []):
            experiment.answer(*trial, "pass" if experiment.sites[trial[0] - 1] > 0.3 else "fail")
        return np.sum(np.abs(experiment.sites - 0.3) > 0.1), experiment.learner.result.hidden_mass

    (remote_count, hidden_mass), (default_count, default_mass) = map(run_experiment, [0.05, None])
    assert remote_count > default_count and hidden_mass < 0.85 * default_mass


def test_held_slider_sets_the_slice_and_three_chances_sum_to_one(page):
    page.model.param.update(variables=[["x", 0, 1], ["y", 0, 1]], labels="a, b, c", budget=20)
    page.start_experiment()
    run_trials(page, lambda point: "abc"[int(1.5 * point.sum())], 14)
    assert page.model.profile.grid.anchor == tuple(page.model.status.point)
    page.model.param.update(follow=False, held_2=0.9)
    profile, learner = page.model.profile, page.model.file.read().learner
    points = np.column_stack([profile.grid.ticks[0], np.full(len(profile.probability), 0.9)])
    assert np.allclose(profile.probability, learner.predict_proba(points), atol=1e-5)
    assert np.allclose(profile.probability.sum(axis=1), 1)
    caption = ProfilePlot().showing(profile).card.caption
    assert "pointwise band" in caption and "confidence band" not in caption


def test_last_trial_can_be_taken_over_and_both_runs_are_kept(page):
    page.model.budget = 1
    page.start_experiment()
    second_page = open_second_page(page)
    assert second_page.model.status.can_take_over
    send_message(second_page, kind="take_over")
    send_message(second_page, trial=1, label="pass", at=["0.7"])
    page.experiment_panel.trial_form.handle_message({"kind": "reload"})
    assert "answered elsewhere" in page.experiment_panel.trial_form.content["prompt"]
    for _ in range(2):
        assert not send_message(page, trial=1, label="pass", at=["1.2"])
    assert page.model.file.read().history().dose.tolist() == [0.7, 1.2]


def test_downloaded_experiment_gives_the_command_every_trial(page, tmp_path):
    page.start_experiment()
    run_trials(page, lambda point: "pass", 1)
    (tmp_path / "copy.json").write_bytes(page.model.file.export_copy())
    experiment = ExperimentFile(tmp_path / "copy.json").read()
    assert (experiment.ask(1), experiment.undo().trial) == ([2], 1)


def test_trial_card_shows_the_cells_as_the_file_spelled_them(page):
    page.model.set_table(read_table(b"lot,mass,label\n082347,1.50,\n1.10,2.0,pass\n2E3,3,fail\n"))
    page.model.param.update(source="table", features=["mass"])
    page.start_experiment()
    content = page.experiment_panel.trial_form.content
    assert content["details"] == [["row", "2"], ["lot", "082347"], ["mass", "1.50"]]
    assert content["lastAnswer"] is None  # the known labels cannot be undone


def test_known_column_sets_the_outcomes(page):
    table = pd.DataFrame({"x": [1, 2, 3], "label": ["Pass", "Fail", None], "kind": list("cab")})
    page.model.set_table(table)
    assert page.model.labels == "fail, pass"
    page.model.param.update(source="table", known="kind")
    assert (page.model.labels, page.status.error) == ("a, b, c", "")
    page.start_experiment()
    assert "and 3 known before" in str(make_headlines(page.model.status)[0])


def test_unknown_experiment_id_shows_an_error(page):
    page.model.experiment = "0" * 32
    assert page.status.error == "This experiment does not exist."


@pytest.mark.parametrize("labels", [[], [1], [0, 1], ["a", "b", "c"]])
@pytest.mark.parametrize("dimension", [1, 3])
def test_learner_view_supports_any_class_count(labels, dimension):
    learner = ActiveLearner([(0, 5)] * dimension, budget=20)
    learner.tell(learner.ask(len(labels)), labels)
    view = draw_learner(learner)
    caption = (view if dimension == 1 else view.items[0]).caption
    assert all(f"</i>{label}</span>" in caption for label in labels)


def test_mistyped_cell_is_named_and_choices_survive_uploads(page):
    rows = "".join(f"{n + 1},{n * 7 % 30}.5,{n % 4},2024-01-{n + 1:02}\n" for n in range(30))
    contents = f"id,mass,size,day\n{rows}".encode()
    page.model.source = "table"
    page.model.set_table(read_table(contents.replace(b",14.5,", b",1o.5,")))
    assert page.model.features == ["mass", "size", "day"]
    assert "row 4, column 'mass': '1o.5'" in page.status.error
    page.model.param.update(features=["day", "mass"], column_types="size=category")
    page.model.set_table(table := read_table(contents))
    with pytest.raises(ValueError, match="no column that varies"):
        page.model.set_table(pd.DataFrame({"name": ["a", "a"]}))
    assert (page.model.features, page.model.table is table) == (["day", "mass"], True)
    assert (page.model.param.features.objects, page.status.error) == (["mass", "size", "day"], "")
    page.start_experiment()
    with page.model.file.editing() as experiment:
        batch = experiment.make_batch(experiment.ask(3)).assign(label="pass")
        assert set(batch.day) <= set(table.day)
        record_batch(experiment, read_table(serialize_table(batch)))
        assert predictions(experiment).day.equals(table.day)


def test_the_browser_keeps_an_answer_only_if_it_is_valid_and_was_not_saved(page, monkeypatch):
    def fail_to_write(*arguments):
        raise OSError(28, "No space left on device")

    page.start_experiment()
    assert "is not one of" in send_message(page, trial=1, label="maybe")
    assert not page.experiment_panel.trial_form.ack["canRetry"]
    with monkeypatch.context() as patch:
        patch.setattr("explorer.experiments.store.replace_file", fail_to_write)
        assert "No space" in send_message(page, trial=1, label="pass")
    assert page.experiment_panel.trial_form.ack["canRetry"]
    assert not send_message(page, trial=1, label="pass")
    assert page.model.file.read().history().label.tolist() == ["pass"]


def test_the_address_of_a_wide_table_stays_short_enough_to_reload():
    page = build_page_layout("label", {}, build_path_url, dark=False)[1]
    table = pd.DataFrame(np.random.default_rng(0).random((3, 300))).add_prefix(
        "a long name for a column " * 10
    )
    page.apply_change(lambda: page.model.set_table(table.iloc[:, :2]))
    assert "long+name" in page.status.query
    page.apply_change(lambda: page.model.set_table(table))
    assert len(page.model.features) == 300 and len(page.status.query) < 1000
