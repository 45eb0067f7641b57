"""The cost of one answer in a stored experiment, against that of rewriting its file."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import compare_with_peer
from explorer.experiments import Answer, Experiment, ExperimentFile
from explorer.tables import replace_file


def record_answer(file, rng):
    point = rng.random(2)
    with file.editing() as experiment:
        experiment.tell([Answer(None, point, "yes" if point[0] > 0.5 else "no")])


def generate_timings():
    rng = np.random.default_rng(0)
    for count in 500, 50_000:
        experiment = Experiment.from_ranges([("a", 0, 1), ("b", 0, 1)], ["no", "yes"], 100_000)
        points = rng.random((count, 2))
        experiment.tell([Answer(None, x, "yes" if x[0] > 0.5 else "no") for x in points])
        with TemporaryDirectory() as directory:
            file = ExperimentFile(Path(directory, "run.json"))
            file.create(experiment)
            rewrite = partial(replace_file, Path(directory, "copy.json"), file.path.read_bytes())
            yield compare_with_peer(
                "Record and save one answer",
                f"{count:,} earlier answers",
                partial(record_answer, file, rng),
                "an atomic write of the same bytes",
                rewrite,
            )
