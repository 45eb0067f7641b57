import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.active import ActiveLearner, Learner
from explorer.active.snapshot import MAX_PLOTTED_POINTS, LearnerSnapshot, PredictionMap
from explorer.experiments import (
    Experiment,
    ExperimentFile,
    open_stored_experiment,
    predictions,
    read_batch,
    record_batch,
    store_experiment,
)
from explorer.tables import read_table, serialize_table

LABELS = ["fail", "pass"]
RANGES = [("heat", 20, 80), ("dose", 0.25, 0.75)]


def make_box_experiment(budget=60, **options):
    return Experiment.from_ranges(RANGES, LABELS, budget, **options)


def make_table(row_count=80):
    rng = np.random.default_rng(0)
    columns = {"heat": rng.uniform(20, 80, row_count), "dose": rng.uniform(0.25, 0.75, row_count)}
    return pd.DataFrame({"name": [f"P{n}" for n in range(row_count)], **columns})


def make_pool_experiment(budget=60):
    return Experiment.from_table(make_table(), None, LABELS, budget)[0]


def make_labeled_batch(experiment, count):
    batch = experiment.make_batch(experiment.ask(count))
    return batch.assign(label=np.where(batch.heat > 50, "pass", "fail"))


def get_labels(experiment):
    return {trial: answer.label for trial, answer in experiment.answers.items()}


def record_contents(experiment, contents, **options):
    table = read_batch(experiment, contents, "batch.csv")
    return " ".join(record_batch(experiment, table, **options))


@settings(max_examples=60)
@given(
    make_experiment=st.sampled_from([make_box_experiment, make_pool_experiment]),
    digits=st.sampled_from([0, 1, 2, 3, 6]),
    locale=st.sampled_from([",.", ";,", "\t,", ",,", "xlsx"]),
    labeled_count=st.integers(1, 8),
    seed=st.integers(0, 99),
)
def test_record_batch_is_invariant_to_rounding_order_and_dialect(
    make_experiment, digits, locale, labeled_count, seed
):
    experiment = make_experiment()
    batch = make_labeled_batch(experiment, 8).sample(frac=1, random_state=seed).round(digits)
    expected = dict(zip(batch.trial[:labeled_count], batch.label[:labeled_count], strict=True))
    batch["label"] = [f" {label.title()}" for label in batch.label[:labeled_count]] + [""] * (
        8 - labeled_count
    )
    batch = batch.sample(frac=1, axis="columns", random_state=seed)
    if locale == "xlsx":
        contents = serialize_table(batch, ".xlsx")
    else:
        csv_options = {"sep": locale[0], "decimal": locale[1], "float_format": f"%.{digits}f"}
        contents = batch.to_csv(index=False, **csv_options).encode("utf-16")
    record_contents(experiment, contents)
    assert get_labels(experiment) == expected
    recorded = experiment.history().set_index("trial").heat
    assert np.allclose(recorded, batch.set_index("trial").heat[recorded.index], atol=0.51)
    assert "Recorded 0 labels" in record_contents(experiment, contents)
    assert experiment.learner.labels_used == labeled_count


def test_read_batch_resolves_ambiguous_decimal_separator_from_trials():
    experiment = Experiment.from_ranges([("load", 0, 99_000)], LABELS, 10)
    batch = experiment.make_batch(experiment.ask(4)).assign(label="pass")
    rows = "".join(f"{n};{load:,.0f};pass\n" for n, load, _ in batch.to_numpy())
    contents = f"trial;load;label\n{rows}".encode()
    with pytest.raises(ValueError, match="thousands"):
        read_table(contents)
    record_contents(experiment, contents)
    assert np.allclose(experiment.history().load, batch.load, rtol=0, atol=0.5)


def test_modified_trial_keeps_its_number_and_undo_restores_the_query():
    experiment = make_box_experiment()
    queries = experiment.make_batch(experiment.ask(3))
    report = record_contents(experiment, b"trial,heat,dose,label\n1,21,0.3,pass\n2,21,0.3,fail\n")
    assert "2 rows had other settings" in report
    assert experiment.history().to_numpy().tolist() == [
        [1, 21, 0.3, "pass"],
        [2, 21, 0.3, "fail"],
    ]
    assert experiment.learner.labels_used == 2
    assert experiment.undo().trial == 2
    assert experiment.make_batch(experiment.pending_trials).equals(
        queries[1:].reset_index(drop=True)
    )


def test_unnumbered_rows_match_pending_trials():
    experiment = make_box_experiment()
    batch = make_labeled_batch(experiment, 3).drop(columns="trial").round(3)
    record_contents(experiment, serialize_table(batch[::-1]) + b"20,0.25,fail\n20,0.25,fail\n")
    assert list(get_labels(experiment)) == [3, 2, 1, 4, 5]
    assert experiment.pending_trials == []


def test_earlier_batch_spends_no_budget_and_ignores_trial_numbers():
    old, new = make_box_experiment(seed=1), make_box_experiment()
    new.ask(2)
    record_contents(new, serialize_table(make_labeled_batch(old, 5)), earlier=True)
    assert (new.learner.labels_used, new.pending_trials, list(get_labels(new))) == (
        0,
        [1, 2],
        [3, 4, 5, 6, 7],
    )


@pytest.mark.parametrize(
    ("make_experiment", "rows", "message"),
    [
        (make_box_experiment, "trial,label\n2,pass\n3,pas", "row 3: The label 'pas' is not one of"),
        (make_box_experiment, "trial,label\n2,pass\n9,pass", "row 3: There is no trial 9"),
        (
            make_box_experiment,
            "trial,label\n2,pass\n2,fail",
            "row 3: Trial 2 already has the label 'pass'",
        ),
        (
            make_box_experiment,
            "trial,label\n2,pass\n1,pass",
            "row 3: Trial 1 already has the label 'fail'",
        ),
        (
            make_box_experiment,
            "trial,heat,label\n1,79.5,fail",
            "already has a label, at other settings",
        ),
        (make_box_experiment, "trial,heat,label\n2,4352,pass", "'heat' is 4352, outside 20 to 80"),
        (make_box_experiment, "trial,label\n2,\n3,", "Column 'label' is empty"),
        (make_box_experiment, "heat,label\n30,pass", "needs a value for 'dose'"),
        (make_pool_experiment, "trial,heat,label\n2,1.5,pass", "not those of this row"),
        (make_pool_experiment, "row,label\n81,pass", "not those of this row"),
        (make_pool_experiment, "row,label\n1,pass\n1,fail", "row 3"),
    ],
)
def test_invalid_row_rejects_the_batch_and_is_identified(make_experiment, rows, message):
    experiment = make_experiment()
    experiment.ask(3)
    experiment.answer(1, "fail")
    with pytest.raises(ValueError, match=message):
        record_contents(experiment, rows.encode())
    assert get_labels(experiment) == {1: "fail"}


@settings(max_examples=20)
@given(
    st.sampled_from([make_box_experiment, make_pool_experiment]),
    st.lists(
        st.tuples(
            st.sampled_from(
                ["ask"] * 2 + ["tell"] * 3 + ["skip", "modify", "undo", "correct", "reload"]
            ),
            st.integers(0, 5),
        ),
        min_size=8,
        max_size=16,
    ),
)
def test_random_operations_and_reloads_preserve_all_answers(
    tmp_path_factory, make_experiment, steps
):
    path, expected, reference = tmp_path_factory.mktemp("run") / "run.json", {}, make_experiment(20)
    file = ExperimentFile(path)
    file.create(make_experiment(20))
    for step, number in steps:
        file = ExperimentFile(path) if step == "reload" else file
        label, pending, answered = LABELS[number % 2], reference.pending_trials, list(expected)
        with file.editing() as stored:
            for experiment in (stored, reference):
                if step == "ask" or not pending:
                    experiment.ask(number + 1)
                elif step in ("tell", "skip", "modify"):
                    trial = pending[number % len(pending)]
                    point = (
                        np.array([20 + number, 0.3])
                        if step == "modify" and make_experiment is make_box_experiment
                        else None
                    )
                    experiment.answer(trial, "skip" if step == "skip" else label, point)
                    expected[trial] = None if step == "skip" else label
                elif step == "undo" and answered:
                    assert experiment.undo().trial == answered[-1]
                    expected.pop(answered[-1], None)
                elif step == "correct" and answered and expected[answered[0]]:
                    experiment.correct(answered[0], label)
                    expected[answered[0]] = label
    reopened = ExperimentFile(path).read()
    assert get_labels(reopened) == expected
    assert reopened.learner.labels_used == sum(map(bool, expected.values()))
    assert not set(reopened.pending_trials) & set(expected)
    assert reopened.ask(8) == reference.ask(8)
    assert np.array_equal(reopened.sites, reference.sites)


def test_concurrent_writers_preserve_all_answers(tmp_path):
    experiment, path = make_box_experiment(), tmp_path / "run.json"
    trials = experiment.ask(12)
    ExperimentFile(path).create(experiment)

    def answer_trial(trial):
        with ExperimentFile(path).editing() as opened:
            opened.answer(trial, LABELS[trial % 2])

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(answer_trial, trials))
    assert get_labels(ExperimentFile(path).read()) == {trial: LABELS[trial % 2] for trial in trials}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "version 99"),
        ({"answered": [7]}, "corrupt"),
        ({"answered": []}, "corrupt"),
    ],
)
def test_corrupt_or_newer_file_is_rejected_and_unmodified(tmp_path, change, message):
    experiment, path = make_box_experiment(), tmp_path / "run.json"
    experiment.answer(*experiment.ask(1), "pass")
    ExperimentFile(path).create(experiment)
    path.write_text(contents := json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=message), ExperimentFile(path).editing():
        pass
    assert path.read_text() == contents


def test_learner_and_experiment_share_the_file_format(tmp_path):
    learner, path = ActiveLearner([(0, 1)], budget=9), tmp_path / "run.json"
    learner.tell(learner.ask(2), [0, 1])
    learner.save(path)
    with ExperimentFile(path).editing() as experiment:
        experiment.answer(*experiment.ask(1), "1.0")
    assert ActiveLearner.load(path).history[1] == [0, 1, 1]


@pytest.mark.parametrize("make_experiment", [make_box_experiment, make_pool_experiment])
def test_learner_load_and_save_preserve_trial_numbers(tmp_path, make_experiment):
    experiment, path = make_experiment(), tmp_path / "run.json"
    batch = make_labeled_batch(experiment, 6)
    record_batch(experiment, batch.iloc[[4, 2]])
    ExperimentFile(path).create(experiment)

    learner = Learner.load(path)
    learner.undo()  # trial 3
    learner.tell(experiment.sites[[5, 0]].round(3), [None, batch.label[0]])
    learner.tell(learner.ask(1), ["pass"])
    learner.save(path)
    Learner.load(path).save(path)

    with ExperimentFile(path).editing() as reopened:
        assert (list(get_labels(reopened)), sorted(reopened.pending_trials)) == (
            [5, 6, 1, 7],
            [2, 3, 4],
        )
        assert reopened.table == experiment.table
        record_batch(reopened, batch[["trial", "label"]])
    history = ExperimentFile(path).read().history().set_index("trial").loc[batch.trial]
    assert np.allclose(history.heat, batch.heat, atol=1e-3)
    assert history.label.tolist() == batch.label.tolist()


def test_reserved_variable_name_is_not_reported_as_corruption(tmp_path):
    ActiveLearner({"row": (0, 1)}, budget=9).save(tmp_path / "run.json")
    with pytest.raises(ValueError, match=r"^A variable cannot be called 'row'"):
        ExperimentFile(tmp_path / "run.json").read()


def test_stored_experiment_requires_its_exact_id(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_HOME", str(tmp_path))
    experiment_id = store_experiment(make_box_experiment())
    assert open_stored_experiment(experiment_id).read().variables == ["heat", "dose"]
    before = set(tmp_path.rglob("*"))
    for invalid_id in ("../run", "*", experiment_id[:-1], "0" * 32):
        with pytest.raises(ValueError, match=r"not the id|does not exist") as error:
            open_stored_experiment(invalid_id).read()
        assert str(tmp_path) not in str(error.value)
    assert set(tmp_path.rglob("*")) == before


def test_from_table_imports_known_labels_and_row_numbers():
    table = make_table(30).assign(label=["Pass", "fail", *[None] * 28])
    table.loc[2, "dose"] = None
    contents = b"Parts\n\n" + table.to_csv().encode()
    experiment, notes = Experiment.from_table(read_table(contents), None, LABELS, 9)
    assert (experiment.variables, experiment.learner.labels_used) == (["heat", "dose"], 0)
    assert "1 of 30 rows" in " ".join(notes)
    assert experiment.history()[["row", "name", "label"]].to_numpy().tolist() == [
        [4, "P0", "pass"],
        [5, "P1", "fail"],
    ]


@pytest.mark.parametrize("make_experiment", [make_box_experiment, make_pool_experiment])
def test_predictions_and_map_recover_the_boundary(make_experiment):
    experiment = make_experiment(40)
    while experiment.ask(10):
        record_batch(experiment, make_labeled_batch(experiment, 10))
    table = pd.read_csv(io.BytesIO(serialize_table(predictions(experiment))))
    off_boundary = table[(table.heat - 50).abs() > 6]
    assert (off_boundary.prediction == np.where(off_boundary.heat > 50, "pass", "fail")).all()
    assert (table.lower <= table.upper).all()
    snapshot = LearnerSnapshot.from_learner(experiment.learner)
    predicted = PredictionMap.from_snapshot(snapshot, (1, 0), snapshot.center)
    assert np.mean(predicted.codes == (predicted.points[:, 0] > 50)) > 0.9


def test_known_labels_on_duplicate_rows_recover_the_boundary():
    rng = np.random.default_rng(0)
    heat = rng.integers(0, 200, 17_000)
    passes = rng.random(len(heat)) < np.where(heat > 120, 0.9, 0.1)
    table = pd.DataFrame({"heat": heat, "label": np.where(passes, "pass", "fail")})
    experiment, _ = Experiment.from_table(table, None, None, 9)
    predicted = predictions(experiment, pd.DataFrame({"heat": [5, 60, 118, 123, 195]}))
    assert predicted["P(pass)"].tolist() == pytest.approx([0.1, 0.1, 0.1, 0.9, 0.9], abs=0.06)


def test_snapshot_size_is_bounded():
    experiment, _ = Experiment.from_table(make_table(20_000), None, LABELS, 9)
    assert (
        MAX_PLOTTED_POINTS / 2
        < len(LearnerSnapshot.from_learner(experiment.learner).rows)
        <= MAX_PLOTTED_POINTS
    )
