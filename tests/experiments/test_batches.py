"""Batches: their origin, edited settings, repeated rows, output files and the user's values."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from explorer.active import ActiveLearner
from explorer.experiments import Experiment, ExperimentFile, predictions
from explorer.label_keys import make_label_key
from explorer.tables import read_table, write_table
from tests.support.commands import assert_command_fails, run_command

OPTIONS = "-v heat 20 80 -v dose 0 1 --labels fail,pass --budget 40"
SAVED_DIRECTORY = Path(__file__).with_name("saved")


@pytest.fixture(autouse=True)
def start_experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_command(f"start run.json {OPTIONS}")


def ask_labeled_batch(name="run.json", count=6):
    batch = pd.read_csv(io.StringIO(run_command(f"ask {name} -n {count}").stdout))
    return batch.assign(label=np.where(batch.heat > 50, "pass", "fail"))


def tell_table(table, options="", code=0, name="run.json"):
    text = table if isinstance(table, str) else table.to_csv(index=False)
    return run_command(f"tell {name} - {options}", code, stdin=text).stderr


def read_history(name="run.json"):
    return ExperimentFile(name).read().history()


def read_text_table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize(
    ("options", "dropped"),
    [
        (OPTIONS, []),  # its trials are identical
        (OPTIONS, ["trial"]),
        (f"{OPTIONS} --seed 5", ["explorer_id"]),
        (OPTIONS.replace("dose 0 1", "speed 5 9"), ["explorer_id"]),
    ],
)
def test_batch_of_another_experiment_is_rejected(options, dropped):
    run_command(f"start other.json {options}")
    run_command("ask run.json -n 6")
    assert "another experiment" in tell_table(
        ask_labeled_batch("other.json").drop(columns=dropped), code=1
    )
    assert read_history().empty


@pytest.mark.parametrize("name", ["heat (C)", "T"])
def test_renamed_variable_is_rejected_if_edited(name):
    batch = ask_labeled_batch().rename(columns={"heat": name})
    assert f"has a column {name!r}" in tell_table(batch.assign(**{name: 77.0}), code=1)
    assert "Recorded 6 labels" in tell_table(batch)


@pytest.mark.parametrize("offset", [0.001, 0.3, 9])
def test_edited_settings_are_recorded_once(offset):
    batch = ask_labeled_batch()
    edited = batch.assign(heat=batch.heat + np.where(batch.heat < 50, offset, -offset))
    assert "6 rows had other settings" in tell_table(edited)
    assert "Recorded 0 labels" in tell_table(edited)
    assert np.allclose(ActiveLearner.load("run.json").history[0][:, 0], edited.heat, 0, 1e-9)
    assert "at other settings" in tell_table(edited.assign(heat=edited.heat + 0.01), code=1)


def test_trial_run_at_the_point_of_another_leaves_that_one_pending():
    batch = ask_labeled_batch(count=2)
    tell_table(batch[1:].assign(trial=1))
    assert ExperimentFile("run.json").read().pending_trials == [2]


@pytest.mark.parametrize("option", ["", "--earlier"])
def test_unnumbered_rows_count_once_and_replicates_are_kept(option):
    header, first, second = "heat,dose,label\n", "30,0.2,fail\n", "70,0.8,pass\n"
    for rows, count in [
        (first + first + second, 3),
        (second + first + first, 3),  # the same file, sorted
        (first + first + second + second + "55,0.4,pass\n", 5),  # with two more runs
    ]:
        tell_table(header + rows, option)
        assert len(read_history()) == count
    overlap = header + first + "21,0.1,fail\n"
    assert "already recorded" in tell_table(overlap, option, code=1)
    tell_table(overlap, f"{option} --replicates")
    tell_table(overlap, option)
    assert len(read_history()) == 7


@pytest.mark.parametrize(
    "command", ["ask run.json", "status run.json", "status run.json --history"]
)
@pytest.mark.parametrize(
    "edit",
    [
        lambda batch: batch,
        lambda batch: batch.assign(result=batch.label, label=""),
        lambda batch: batch.rename(columns={"label": "outcome"}),
        lambda batch: batch.assign(label="", heat=batch.heat.round()),
        lambda batch: batch.assign(label="pas"),
        lambda batch: batch.assign(explorer_id="other"),
    ],
)
def test_output_does_not_replace_unrecorded_input(command, edit):
    edit(ask_labeled_batch()).to_csv("batch.csv", index=False)
    assert_command_fails(f"{command} -o batch.csv", 1, "were not told")


def test_output_replaces_recorded_batches_and_predictions():
    run_command("ask run.json -n 6 -o batch.csv")
    run_command("ask run.json -n 6 -o batch.csv")
    batch = ask_labeled_batch()
    batch.assign(result=batch.label, label="", operator="Ann").to_csv("batch.csv", index=False)
    assert "not recorded: 'operator'" in run_command("tell run.json batch.csv -y result").stderr
    for command in "status run.json --history", "status run.json", "status run.json":
        run_command(f"{command} -o batch.csv")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_pool_keeps_every_row_column_and_identifier(suffix):
    rng, codes = (
        np.random.default_rng(0),
        ["082347", "1.10", "1.1", "2E3", "9007199254740993", "NA"],
    )
    table = pd.DataFrame(
        {f"note {n}": [f"n{n}-{row}" for row in range(18)] for n in range(6)}
        | {"code": codes * 3, "trial": [f"T{row}" for row in range(18)], "row": list("ABC") * 6}
        | {"heat": rng.uniform(20, 80, 18).round(1), "day": pd.date_range("2024-01-01", periods=18)}
    )
    table.loc[4, "heat"] = np.nan
    getattr(table, "to_excel" if suffix == ".xlsx" else f"to_{suffix[1:]}")(
        f"parts{suffix}", index=False
    )
    run_command(f"start pool.json --table parts{suffix} -x heat --labels fail,pass --budget 17")
    run_command("ask pool.json -n 17 -o batch.csv")
    batch = read_text_table("batch.csv")
    assert batch.code.tolist() == table.set_index("trial").code[batch["trial (table)"]].tolist()
    batch["label"] = np.where(batch.heat.astype(float) > 50, "pass", "fail")
    tell_table(batch[:12], name="pool.json")
    for _ in range(2):
        run_command("status pool.json -o predictions.csv")
    predicted = read_text_table("predictions.csv")
    expected = read_text_table(io.StringIO(table.to_csv(index=False)))
    assert predicted[table.columns].drop(columns="heat").equals(expected.drop(columns="heat"))
    assert set(predicted.prediction) == {"fail", "pass"}
    assert predicted.loc[4, ["heat", "lower", "in_doubt"]].tolist() == ["", "0.0", "True"]
    assert predictions(ExperimentFile("pool.json").read()).heat.equals(table.heat)
    predicted.assign(label="pass").to_csv("predictions.csv", index=False)
    assert_command_fails("status pool.json -o predictions.csv", 1, "were not told")


@pytest.mark.parametrize(
    "labels",
    ["none,some", "NA,EU", "0,1,NA", "A+,A-,A", "+,-", "1.10,1.1", "01,1", "AA,Aa,aa", "10²,102"],
)
def test_declared_labels_stay_distinct_in_batches_and_known_columns(labels):
    expected = np.resize(labels.split(","), 6).tolist()
    run_command(f"start box.json -v heat 20 80 --labels={labels} --budget 9")
    tell_table(ask_labeled_batch("box.json").assign(label=expected), name="box.json")
    assert ActiveLearner.load("box.json").history[1] == expected
    rows = "".join(f"{row / 7},{label}\n" for row, label in enumerate([*expected, "", "n/a"]))
    table = read_table(f"heat,label\n{rows}".encode())
    assert (
        Experiment.from_table(table, None, labels.split(","), 2)[0].learner.history[1] == expected
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1.10,1.1,,1.10", ["1.1", "1.10"]),
        ("10.0,2.0,,2", ["2", "10"]),
        ("EU,NA,,EU", ["EU", "NA"]),
        ("none,some,NA,Some,some", ["none", "some"]),  # "NA" marks the unlabeled row
    ],
)
def test_outcomes_are_inferred_from_the_known_column(cells, expected):
    rows = "".join(f"{row / 7},{cell}\n" for row, cell in enumerate(cells.split(",")))
    experiment = Experiment.from_table(read_table(f"heat,label\n{rows}".encode()), None, None, 1)[0]
    assert list(experiment.learner.loop.encoding.names) == expected
    assert len(experiment.answers) == cells.count(",")


@pytest.mark.parametrize("name", ["batch.csv", "batch.xlsx"])
def test_output_does_not_replace_labels_entered_in_a_column_of_the_table(name):
    rows = "".join(f"{row / 7},0{row},2024-01-1{row},=x,{row}.50,\n" for row in range(1, 9))
    Path("parts.csv").write_text(f"heat,code,day,note,mass,result\n0,00,,,,good\n{rows}")
    run_command("start pool.json --table parts.csv -x heat --budget 9")
    for _ in range(2):
        run_command(f"ask pool.json -n 9 -o {name}")
    write_table(read_table(name).assign(result="yes"), name)
    assert_command_fails(f"ask pool.json -o {name}", 1, "were not told")


def test_named_labelers_have_their_own_trials_and_undo():
    for name, trial in ("ann", 1), ("bob", 2), ("ann", 1):
        assert f"\n{trial}," in run_command(f"ask run.json -n 1 --labeler {name}").stdout
    run_command("tell run.json -a 1 pass --labeler ann")
    run_command("tell run.json -a 2 pass --labeler bob")
    assert_command_fails("tell run.json --undo", 1, "no answer to undo")
    run_command("tell run.json --undo --labeler ann")
    assert read_history().trial.tolist() == [2]


def test_undeclared_missing_word_leaves_a_trial_pending():
    tell_table(ask_labeled_batch(count=2).assign(label=["NA", "pass"]))
    assert ExperimentFile("run.json").read().pending_trials == [1]


def test_label_that_matches_two_classes_is_rejected():
    experiment = Experiment.from_ranges([("heat", 0, 1)], ["AA", "Aa", "b"], 9)
    assert experiment.parse_label("B") == "b"
    with pytest.raises(ValueError, match="could be 'AA' or 'Aa'"):
        experiment.parse_label("aa")


def test_label_key_keeps_codes_distinct():
    codes = ["A+", "A-", "A", "+", "-", "++", "1.10", "1.1", "01", "1", "-1", "1+", "1 1", "11"]
    codes += ["10²", "102", "1½", "1 1/2", "11/2", "1.000", "1e3", "1000", "<1", ">1", "é", "e"]
    assert len(set(map(make_label_key, codes))) == len(codes)


@pytest.mark.filterwarnings("ignore:This run was saved")
@pytest.mark.parametrize(("kind", "undo_count"), [("box", 8), ("pool", 5)])
def test_version_1_experiment_migrates_with_its_open_batch(kind, undo_count):
    """Release 0.1.0 wrote these files. The box has an edited and a skipped trial."""
    name = shutil.copy(SAVED_DIRECTORY / f"{kind}-v1.json", "old.json")
    expected = (SAVED_DIRECTORY / f"{kind}-v1-history.csv").read_text()
    assert run_command(f"status {name} --history").stdout == expected
    assert "Recorded 0 labels" in tell_table(expected, name=name)
    assert run_command(f"status {name} --history").stdout == expected
    batch = pd.read_csv(SAVED_DIRECTORY / f"{kind}-v1-batch.csv").assign(label="pass")
    assert "Recorded 3 labels" in tell_table(batch, name=name)
    assert read_history(name).trial[-3:].tolist() == batch.trial.tolist()
    assert predictions(ExperimentFile(name).read()).prediction.notna().all()
    for _ in range(undo_count):
        run_command(f"tell {name} --undo")
    assert_command_fails(f"tell {name} --undo", 1, "no answer to undo")
    assert len(read_history(name)) == (3 if kind == "pool" else 0)  # the table's known labels
