"""`save` next to other writers, file permissions, and what a saved run records of its context."""

import datetime
import json
import os
import stat

import numpy as np
import pandas as pd
import pytest

from explorer.active import ActiveLearner, Learner, PoolLearner
from explorer.active.plugin import Plugin
from explorer.experiments import Experiment, ExperimentFile


@pytest.fixture
def file(tmp_path):
    """An experiment with the pending trials 1, 2 and 3."""
    experiment = Experiment.from_ranges([("heat", 20, 80)], ["fail", "pass"], 20)
    experiment.ask(3)
    file = ExperimentFile(tmp_path / "run.json")
    file.create(experiment)
    return file


def answer_trial(file, trial, label):
    with file.editing() as experiment:
        experiment.answer(trial, label)


def get_labels(file):
    return {trial: answer.label for trial, answer in file.read().answers.items()}


def test_save_merges_answers_that_were_told_meanwhile(file):
    learner = Learner.load(file.path)
    answer_trial(file, 1, "pass")
    learner.tell(learner.outstanding[:2], ["pass", "fail"])
    asked = learner.ask(1)
    learner.extend(5)
    learner.save(file.path)
    learner.save(file.path)
    assert get_labels(file) == {1: "pass", 2: "fail"}
    assert (learner.labels_used, file.read().learner.budget) == (2, 25)
    assert file.read().pending_trials == [3, 4] and file.read().sites[3] == asked.heat[0]


@pytest.mark.parametrize("conflict", ["label", "undo", "new learner", "experiment's learner"])
def test_conflicting_save_is_rejected(file, conflict):
    answer_trial(file, 3, "pass")
    learner = Learner.load(file.path)
    answer_trial(file, 1, "pass")
    if conflict == "label":
        learner.tell(learner.outstanding[:1], ["fail"])
    elif conflict == "undo":
        learner.undo()
    else:
        learner = ActiveLearner([(0, 1)], 9) if conflict == "new learner" else file.read().learner
    contents = file.path.read_bytes()
    with pytest.raises(ValueError, match="another path"):
        learner.save(file.path)
    assert file.path.read_bytes() == contents


def test_learner_does_not_undo_the_answer_of_a_page(file):
    with file.editing() as experiment:
        experiment.answer(1, "pass", labeler="a page")
    with pytest.raises(ValueError, match="another labeler"):
        Learner.load(file.path).undo()


def test_read_only_experiment_is_not_replaced(file):
    file.path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        answer_trial(file, 1, "pass")
    assert get_labels(file) == {}


def test_any_user_can_open_the_lock_file(file):
    file.path.chmod(0o660)
    lock_path = file.path.with_name(".run.json.lock")
    lock_path.unlink(missing_ok=True)
    previous_umask = os.umask(0o077)
    try:
        with file.editing() as experiment:
            experiment.answer(1, "pass")
            assert stat.S_IMODE(lock_path.stat().st_mode) == 0o666
    finally:
        os.umask(previous_umask)
    assert stat.S_IMODE(file.path.stat().st_mode) == 0o660


def test_saved_run_keeps_its_defaults_and_announces_another_release(tmp_path, monkeypatch):
    path, learner = tmp_path / "run.json", ActiveLearner([(0, 1)], 300, method="plugin")
    points = learner.ask()
    learner.tell(points, points[:, 0] > 0.3)
    learner.save(path)
    saved = json.loads(path.read_bytes())
    assert saved["defaults"].items() >= {"degree": 1, "band_scale": 1.0}.items()
    monkeypatch.setattr(Plugin.__init__, "__defaults__", (0, *Plugin.__init__.__defaults__[1:]))
    assert np.array_equal(Learner.load(path).predict_proba(points), learner.predict_proba(points))
    path.write_text(json.dumps(saved | {"release": "0.0.9"}))
    with pytest.warns(UserWarning, match=r"saved by release 0\.0\.9"):
        Learner.load(path)


@pytest.mark.parametrize(
    "columns",
    [
        pd.MultiIndex.from_tuples([("mass", "kg"), ("mass", 2)]),
        pd.date_range("2024-01-01", periods=2),
        pd.date_range("2024-01-01", periods=2, tz="Europe/Paris"),
        pd.period_range("2024-01", periods=2, freq="M"),
        pd.to_timedelta([1, 2], unit="h"),
        pd.interval_range(0, 2),
        pd.Index([datetime.date(2024, 1, 1), np.int64(3)]),
    ],
)
def test_column_names_survive_saving(columns, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).random((20, 2)), columns=columns)
    for learner in PoolLearner(table, 9), ActiveLearner(dict.fromkeys(columns, (0, 1)), 9):
        learner.save(tmp_path / "run.json")
        loaded = Learner.load(tmp_path / "run.json")
        assert loaded.units.names == tuple(columns)
        assert np.array_equal(loaded.units.parse_points(table.iloc[:, ::-1]), table)
