"""`explorer study`: compare measured and theoretical convergence rates."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import click

from explorer.cli import shared

POSITIVE_FLOAT = click.FloatRange(0, min_open=True)
BUDGET_RANGE = click.IntRange(1, 10**7)


def _describe_families() -> str:
    from explorer.studies.rates import get_study_families

    return f"One of {', '.join(get_study_families())}."


def _describe_learners() -> str:
    from explorer.studies.simulation import LEARNERS

    return f"One of {', '.join(LEARNERS)}; repeat for more."


def _check_writable(output: Path) -> None:
    """Raise OSError unless `output` can be created or replaced, without modifying it."""
    try:
        TemporaryFile(dir=output.resolve().parent).close()
        if output.exists():
            os.close(os.open(output, os.O_WRONLY | os.O_NONBLOCK))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(output)) from error


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Raise SystemExit on SIGTERM and SIGHUP, so that `finally` clauses run."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # nohup

    def raise_exit(number: int, _: object) -> None:
        for each in numbers:
            signal.signal(each, signal.SIG_IGN)  # a second signal must not interrupt the save
        raise SystemExit(128 + number)

    for number in numbers:
        signal.signal(number, raise_exit)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@click.command()
@click.option("--smoothness", type=POSITIVE_FLOAT, default=1.0, help="The Hölder exponent β.")
@click.option("--noise-exponent", type=POSITIVE_FLOAT, default=0.5, help="Tsybakov's exponent γ.")
@click.option("--dimension", type=int, default=1, help="The number of variables d.")
@click.option("--family", default="cantor", cls=shared.LazyHelpOption, get_help=_describe_families)
@click.option(
    "-m",
    "--method",
    "methods",
    multiple=True,
    default=("passive", "plugin"),
    cls=shared.LazyHelpOption,
    get_help=_describe_learners,
)
@click.option(
    "--budgets",
    type=(BUDGET_RANGE, BUDGET_RANGE),
    default=(1024, 65536),
    help="The minimum and the maximum.",
)
@click.option("--steps", type=click.IntRange(2, 50), default=4, help="The number of budgets.")
@click.option("--repetitions", type=int, default=20, help="Runs for each method and budget.")
@click.option("--workers", type=int, default=1, help="Processes; -1 for one on each core.")
@shared.make_output_option("every run")
@shared.json_option
@shared.seed_option
@_exit_on_termination()
def study(
    smoothness: float,
    noise_exponent: float,
    dimension: int,
    family: str,
    methods: tuple[str, ...],
    budgets: tuple[int, int],
    steps: int,
    repetitions: int,
    workers: int,
    output: Path | None,
    as_json: bool,
    seed: int,
) -> None:
    """Measure how fast the excess risk falls with the budget.

    Prints each method's slope on log-log axes, with its 95% interval and theory's value.
    Ctrl-C or SIGTERM stops early, and still writes the finished runs to the output.

    \b
    Example:
      explorer study --smoothness 0.5 --noise-exponent 1 -o runs.csv
    """
    from explorer.studies.rates import make_geometric_sizes, rate_study
    from explorer.studies.runner import stream_study

    shared.check_output(output)
    if output:
        _check_writable(output)
    sizes = make_geometric_sizes(*budgets, steps)
    plan = rate_study(
        smoothness, noise_exponent, dimension, family, methods, sizes, repetitions, seed
    )
    shared.print_notes([plan.note] if plan.note else [])
    runs = []
    stream = stream_study(plan, workers)
    try:
        with click.progressbar(stream, len(plan), f"{len(plan):,} runs", file=sys.stderr) as bar:
            for run in bar:
                runs.append(run)  # incrementally, so that an interruption keeps the finished runs
    finally:
        if output and runs:
            shared.output_table(plan.make_result(runs).runs, output)
    slopes = plan.make_result(runs).slopes
    click.echo(
        slopes.to_json(orient="records") if as_json else slopes.round(3).to_string(index=False)
    )
