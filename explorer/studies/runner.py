"""Run the trials of a study in parallel with joblib."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from joblib import Parallel, delayed

from explorer.studies.results import AsymptoticRange, StudyResult, StudyRun
from explorer.threads import limit_blas_threads

type TrialFunction = Callable[[int, int], float]  # (size, seed) -> risk
MAX_RUN_COUNT = 10**6


@dataclass(frozen=True)
class Study:
    """Named trials, each repeated at several budgets or sample sizes.

    All curves and sizes share one seed within a repetition (common random numbers).

    Parameters
    ----------
    trials : mapping of str to callable
        For each curve, a function `(size, seed) -> risk`.
    sizes : sequence of int
        Distinct positive budgets or sample sizes.
    repetitions : int, default=20
        The number of runs for each curve and size.
    seed : int, default=0
        The seed from which each repetition's seed is derived.
    exponents : mapping of str to float, optional
        The r of the theoretical rate size^(−r), by curve.
    note : str, optional
        A description of any substituted setting.
    max_sizes : mapping of str to int, optional
        The maximum size to run, by curve.
    asymptotic_ranges : mapping of str to (float, float), optional
        The minimum size and the minimum ratio of sizes that the rate needs, by curve.

    Examples
    --------
    >>> study = Study({"root": lambda size, seed: size**-0.5}, sizes=[1, 100], repetitions=2)
    >>> run_study(study).slopes.slope.round(2).tolist()
    [-0.5]
    """

    trials: Mapping[str, TrialFunction]
    sizes: Sequence[int]
    repetitions: int = 20
    seed: int = 0
    exponents: Mapping[str, float] = field(default_factory=dict)
    note: str = ""
    max_sizes: Mapping[str, int] = field(default_factory=dict)
    asymptotic_ranges: Mapping[str, AsymptoticRange] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.trials:
            raise ValueError("trials must contain at least one curve.")
        if not len(self.sizes) or min(self.sizes) < 1 or len(set(self.sizes)) < len(self.sizes):
            raise ValueError(f"sizes must be positive and distinct, not {self.sizes}.")
        if self.repetitions < 1:
            raise ValueError(f"repetitions must be at least 1, not {self.repetitions}.")
        if self.seed < 0:
            raise ValueError(f"seed must be non-negative, not {self.seed}.")
        if len(self) > MAX_RUN_COUNT:
            raise ValueError(f"A study is limited to {MAX_RUN_COUNT:,} runs, not {len(self):,}.")

    def __len__(self) -> int:
        return len(self.plan) * self.repetitions

    @cached_property
    def plan(self) -> list[tuple[int, str]]:
        """The (size, curve) pairs of one repetition."""
        pairs = itertools.product(sorted(map(int, self.sizes)), self.trials)
        return [(size, curve) for size, curve in pairs if size <= self.max_sizes.get(curve, size)]

    def get_method(self, curve: str) -> str:
        """Return the name of the learner that `curve` runs, which by default is `curve`."""
        return curve

    def make_result(self, runs: Sequence[StudyRun]) -> StudyResult:
        fields = tuple(runs), len(self), self.exponents, tuple(self.sizes), self.note
        return StudyResult(*fields, asymptotic_ranges=self.asymptotic_ranges)


def stream_study(
    study: Study, workers: int = 1, cancelled: Callable[[], bool] = lambda: False
) -> Iterator[StudyRun]:
    """Yield the runs of `study`, one repetition after another.

    Parameters
    ----------
    study : Study
        The study to run.
    workers : int, default=1
        The number of processes, or −1 for all cores or all workers of the joblib backend. It
        affects neither the order nor the values of the runs.
    cancelled : callable, optional
        Once it returns True, no further run starts. Runs in progress are still yielded.

    Yields
    ------
    StudyRun
        The curve, size, repetition, seed and risk of a finished run.
    """
    if workers == 0 or workers < -1:
        raise ValueError(f"workers must be at least 1, or -1 for all cores, not {workers}.")
    plan = itertools.product(range(study.repetitions), study.plan)
    jobs = (
        delayed(_run_trial)(study.trials[curve], curve, size, repetition, study.seed)
        for repetition, (size, curve) in itertools.takewhile(lambda _: not cancelled(), plan)
    )
    yield from Parallel(workers, return_as="generator", batch_size=1)(jobs)


def run_study(
    study: Study,
    workers: int = 1,
    progress: Callable[[int, int], object] | None = None,
    cancelled: Callable[[], bool] = lambda: False,
) -> StudyResult:
    """Run `study` and collect its results.

    Parameters
    ----------
    study : Study
        The study to run.
    workers : int, default=1
        The number of processes, or −1 for all cores. It does not affect the results.
    progress : callable, optional
        Called as `progress(finished_count, total_count)` after each run.
    cancelled : callable, optional
        Once it returns True, no further run starts, and the result is partial.

    Returns
    -------
    StudyResult
        The runs, mean risks and slopes.
    """
    runs = []
    for run in stream_study(study, workers, cancelled):
        runs.append(run)
        if progress:
            progress(len(runs), len(study))
    return study.make_result(runs)


def _run_trial(
    trial: TrialFunction, curve: str, size: int, repetition: int, study_seed: int
) -> StudyRun:
    seed = int(np.random.SeedSequence([study_seed, repetition]).generate_state(1)[0])
    # Rounding depends on the BLAS thread count, which would otherwise vary with `workers`.
    with limit_blas_threads():
        return StudyRun(curve, size, repetition, seed, float(trial(size, seed)))
