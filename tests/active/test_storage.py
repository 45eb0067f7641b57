import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.active import ActiveLearner, Learner, PoolLearner
from explorer.problems import MARGINALS
from explorer.studies.simulation import run_learner

FIXTURES = Path(__file__).with_name("saved")
METHOD_OPTIONS = {"multiscale": {}, "plugin": {"degree": 0}, "certified": {"holder": (1, 2)}}
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["größe", "=b"])
STEPS = st.tuples(
    st.sampled_from(["ask", "ask", "tell", "tell", "tell", "fail", "unasked", "undo", "load"]),
    st.integers(1, 25),
)


def make_learner(method, is_pool):
    settings = {"method": method, **METHOD_OPTIONS[method]}
    if is_pool:
        return PoolLearner(TABLE, 60, 3, **settings)
    return ActiveLearner([(-2, 2), (0.1, 0.7)], 60, 3, marginal=MARGINALS["tilted"](2), **settings)


def compute_labels(queries):
    values = TABLE.to_numpy()[queries] if queries.ndim == 1 else queries
    return np.where(np.sin(9 * values[:, 1]) < values[:, 0], "ja", "nein")


def apply_action(learner, action, count):
    """Return the action's result, or its error message."""
    sites = learner.outstanding[::-1][:count]
    try:
        if action == "ask":
            return learner.ask(count).tolist()
        if action == "undo":
            return learner.undo()
        if action == "unasked":
            sites = np.array([count] if sites.ndim == 1 else [[count / 25, 0.2]])
        return learner.tell(
            sites, [None] * len(sites) if action == "fail" else compute_labels(sites)
        )
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize("method", METHOD_OPTIONS)
@given(is_pool=st.booleans(), steps=st.lists(STEPS, min_size=8, max_size=24))
def test_save_and_load_do_not_change_a_run(method, is_pool, steps, tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "run.json"
    reference, resumed = make_learner(method, is_pool), make_learner(method, is_pool)
    for action, count in [*steps, ("load", 0), ("tell", 60), ("ask", 60)]:
        if action == "load":
            resumed.save(path)
            resumed = type(reference).load(path)
        else:
            assert apply_action(reference, action, count) == apply_action(resumed, action, count)
        assert reference.done == resumed.done
        if not any(name == "unasked" for name, _ in steps):
            assert reference.labels_used + len(reference.outstanding) <= 60
    assert reference.to_dict() == resumed.to_dict()
    assert np.array_equal(reference.band(TABLE), resumed.band(TABLE))


@pytest.mark.parametrize("name", ["box", "pool"])
def test_version_1_file_loads_completely_and_resumes(name):
    path = FIXTURES / f"{name}-v1.json"
    with pytest.warns(UserWarning, match="saved by an earlier release"):
        saved, learner = json.loads(path.read_bytes()), Learner.load(path)
    sites, labels = learner.history
    assert (sites.tolist(), labels) == (saved["told"], saved["labels"])
    assert learner.labels_used == len(labels) - labels.count(None) > 20
    assert len(learner.outstanding) == len(saved["outstanding"]) == 2
    learner.tell(learner.outstanding, compute_labels(learner.outstanding))
    list(run_learner(learner, compute_labels))
    assert learner.labels_used == 60


@pytest.mark.parametrize(
    ("corrupt_text", "message"),
    [
        (lambda text: text[:200], "corrupt"),
        (lambda text: "[]", "corrupt"),
        (lambda text: text.replace('"version": 1', '"version": 9'), "version 9.*Upgrade"),
        (lambda text: text.replace('"labels"', '"answers"'), "'labels' is missing"),
        (lambda text: text.replace('"labels": [', '"labels": ["ja", '), "differ in length"),
        (lambda text: text.replace('"round_ends": [', '"round_ends": [999, '), "round_ends"),
    ],
)
def test_corrupt_or_newer_file_is_rejected_and_unmodified(corrupt_text, message, tmp_path):
    path, text = tmp_path / "run.json", corrupt_text((FIXTURES / "box-v1.json").read_text())
    path.write_text(text)
    with pytest.raises(ValueError, match=message):
        ActiveLearner.load(path)
    assert path.read_text() == text


def test_loading_with_the_wrong_class_names_the_correct_one():
    with pytest.raises(ValueError, match=r"PoolLearner\.load"):
        ActiveLearner.load(FIXTURES / "pool-v1.json")


@pytest.mark.parametrize("declared", [{}, {"classes": ["a b", "ab"]}, {"positive": "a b"}])
def test_version_1_classes_with_equal_label_keys_stay_distinct(declared):
    saved = json.loads((FIXTURES / "box-v1.json").read_bytes())
    saved["labels"] = [{"ja": "a b", "nein": "ab"}.get(label) for label in saved["labels"]]
    learner = Learner.from_dict(saved | {"classes": None, "positive": None} | declared)
    learner.tell(learner.outstanding, ["AB", "A  B"])
    assert learner.history[1] == [*saved["labels"], "ab", "a b"]
    assert learner.classes[-1] == declared.get("positive", "ab")


def test_unknown_keys_are_preserved():
    saved = json.loads((FIXTURES / "box-v1.json").read_bytes()) | {"operator": "A"}
    assert Learner.from_dict(saved).to_dict().items() >= (saved | {"version": 3}).items()


@pytest.mark.parametrize("is_current_format", [False, True])
def test_a_budget_above_the_current_limit_is_lowered_on_opening(is_current_format):
    saved = json.loads((FIXTURES / "box-v2.json").read_text())
    saved = Learner.from_dict(saved).to_dict() if is_current_format else saved
    saved["budget"] = saved["settings"]["budget"] = 10**8
    learner = Learner.from_dict(saved)
    assert (learner.budget, learner.history[1]) == (10**6, saved["labels"])
