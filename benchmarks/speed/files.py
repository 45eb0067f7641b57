"""Time file input and output against pandas, or against writing the same bytes."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import compare_with_peer
from explorer.experiments import Experiment, ExperimentFile, predictions, record_batch
from explorer.tables import read_table, replace_file, write_table

GERMAN_CSV_OPTIONS = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
FORMATS = {  # the suffix, pandas' name for the format, and pandas' keyword arguments
    "CSV": (".csv", "csv", {}),
    "TSV": (".tsv", "csv", {"sep": "\t"}),
    "CSV with decimal commas": (".txt", "csv", GERMAN_CSV_OPTIONS),
    "Parquet": (".parquet", "parquet", {}),
    "Excel": (".xlsx", "excel", {}),
}
LABELS = ["fail", "pass"]


def make_parts_table(row_count, seed=0):
    """Return three float columns, an integer column with missing values and a text column."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(0, 50, (row_count, 3)).round(4), columns=["a", "b", "Größe"])
    table["count"] = pd.Series(rng.integers(0, 9999, row_count)).where(rng.random(row_count) > 0.01)
    return table.assign(result=np.where(table.a + rng.normal(size=row_count) > table.b, *LABELS))


def benchmark_tables(directory):
    for name, (suffix, pandas_format, options) in FORMATS.items():
        for row_count in (2_500, 25_000) if pandas_format == "excel" else (25_000, 250_000):
            table = make_parts_table(row_count)
            path = directory / f"parts{suffix}"
            size = f"{row_count:,} rows"
            write = partial(getattr(table, f"to_{pandas_format}"), path, index=False, **options)
            if options:
                write()
            else:
                write_job = partial(write_table, table, path)
                yield compare_with_peer(
                    f"write {name}", size, write_job, f"pandas to_{pandas_format}", write
                )
            engine = {"engine": "calamine"} if pandas_format == "excel" else {}
            read = partial(getattr(pd, f"read_{pandas_format}"), path, **options, **engine)
            yield compare_with_peer(
                f"read {name}",
                size,
                partial(read_table, path),
                f"pandas read_{pandas_format}",
                read,
            )


def benchmark_experiments(directory, row_count):
    table, size = make_parts_table(row_count), f"{row_count:,} rows"
    experiment, _ = Experiment.from_table(table, ["a", "b"], LABELS, 1_000)
    for _ in range(4):
        batch = experiment.make_batch(experiment.ask(25))
        record_batch(experiment, batch.assign(label=batch.result))
    trials = iter(experiment.ask(20))
    file = ExperimentFile(directory / f"{row_count}.json")
    file.create(experiment)

    def save_answer():
        with file.editing() as stored_experiment:
            stored_experiment.answer(next(trials), "pass")

    write = partial(replace_file, directory / "baseline", file.path.read_bytes())
    yield compare_with_peer(
        "save an answer", size, save_answer, "writing the same bytes to disk", write
    )
    path, result = directory / "predictions.csv", predictions(experiment)
    yield compare_with_peer(
        "export predictions with bands",
        size,
        lambda: write_table(predictions(experiment), path),
        "pandas to_csv of the finished table",
        partial(result.to_csv, path, index=False),
    )


def generate_timings():
    with tempfile.TemporaryDirectory() as directory:
        yield from benchmark_tables(Path(directory))
        for row_count in (10_000, 100_000):
            yield from benchmark_experiments(Path(directory), row_count)
