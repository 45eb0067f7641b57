"""The settings and the incremental results that all Monte Carlo studies share."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from threading import Event

import param

from explorer.models.base import Progress
from explorer.models.menus import MenuModel
from explorer.models.settings import LogInteger, make_seed_parameter
from explorer.studies.results import StudyResult, StudyRun
from explorer.studies.runner import Study, stream_study
from explorer.studies.simulation import LEARNERS

type StudyUpdates = Iterator[StudyResult | Progress]


def stream_study_results(study: Study, all_cores: bool) -> StudyUpdates:
    """Yield the empty result, and then the result and the progress after each run."""
    # Cancellation takes effect between runs, so the budgets of slow methods are limited.
    limits = {name: limit for name in LEARNERS if (limit := LEARNERS[name].max_study_budget)}
    methods = {curve: study.get_method(curve) for curve in study.trials}
    max_sizes = {curve: limits[name] for curve, name in methods.items() if name in limits}
    study = replace(study, max_sizes=max_sizes)
    if all_cores:  # the processes that a worker starts have its low priority, and die with it
        yield Progress(0, needs_worker=True)
        _pickle_served_scripts_by_value()
    runs: list[StudyRun] = []
    cancelled = Event()
    stream = stream_study(study, -1 if all_cores else 1, cancelled.is_set)
    try:
        yield study.make_result(runs)
        for run in stream:
            runs.append(run)
            yield study.make_result(runs)
            yield Progress(len(runs) / len(study), f"Run {len(runs):,} of {len(study):,}")
    finally:
        # Later studies reuse the processes, so drain the runs in progress.
        cancelled.set()
        runs.extend(stream)


def _pickle_served_scripts_by_value() -> None:
    """Let other processes run a user's functions from `panel serve`, which they cannot import."""
    import cloudpickle

    for name, module in sys.modules.copy().items():
        if name.startswith("bokeh_app_"):
            cloudpickle.register_pickle_by_value(module)


class StudyModel(MenuModel):
    repetitions = LogInteger(
        20,
        bounds=(2, 1000),
        label="Repetitions",
        doc="Independent runs at each size. Four times as many halve the confidence intervals.",
    )
    all_cores = param.Boolean(
        False,
        label="Use every core",
        doc="Shares the runs among worker processes, which take a few seconds to start. The "
        "numbers are the same.",
    )
    seed = make_seed_parameter("Makes other random choices.")
