"""For each limit of docs/limits.md, a job at the limit and a job just past it."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner

from explorer import dictionary, theory
from explorer.active import ActiveLearner, PoolLearner
from explorer.cli import main
from explorer.dictionary.solvers.mixture import ConvergenceError
from explorer.experiments import Experiment, ExperimentFile, predictions, record_batch
from explorer.experiments.status import ExperimentStatus
from explorer.pages.layout import apply_query
from explorer.pages.registry import PAGES
from explorer.problems import Marginal
from explorer.studies.runner import Study, run_study
from explorer.tables import read_table, serialize_table
from tests.support.headless import HeadlessPage
from tests.support.large_files import make_csv, make_table, make_workbook

# Maps a name to a function that prepares the input, and returns the job. Its argument `excess` is
# 0 for the job at the limit, and 1 for the job past it, which must raise.
LIMITS: dict[str, Callable[[int], Callable[[], object]]] = {}


def register_limit(prepare):
    LIMITS[prepare.__name__.removeprefix("prepare_").replace("_", "-")] = prepare
    return prepare


def run_command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    if result.exit_code:
        raise ValueError(result.stderr.splitlines()[-1])


def run_learner(learner, class_count=2):
    rng = np.random.default_rng(0)
    while not learner.done:
        sites = learner.ask()
        x = sites[:, 0] if sites.ndim == 2 else learner.table.x0.to_numpy()[sites]
        learner.tell(sites, ((x + rng.normal(0, 0.1, len(x))) % 1 * class_count).astype(int))


def run_experiment(create, batch_size):
    """Store an experiment, answer one batch, and then reopen it and export its predictions."""
    ExperimentFile("experiment.json").create(create())
    with ExperimentFile("experiment.json").editing() as experiment:
        batch = experiment.make_batch(experiment.ask(batch_size))
        labels = np.where(batch.x0 > 0.5, "yes", "no")
        record_batch(experiment, read_table(serialize_table(batch.assign(label=labels))))
    del experiment
    with ExperimentFile("experiment.json").editing() as experiment:
        ExperimentStatus.from_experiment(experiment)
        serialize_table(predictions(experiment))


def run_page(name, table=None, **query):
    """Compute and draw everything that the page shows for the URL parameters `query`."""
    model = PAGES[name].load_class().model_class()
    if table is not None:
        model.upload(table, "table.csv")
    errors = apply_query(model, {key: str(value) for key, value in query.items()})
    if errors := errors or HeadlessPage(name, model=model).page.scheduler.errors:
        raise ValueError(errors[0])


def make_ranges(dimension):
    return [(f"x{axis}", 0, 1) for axis in range(dimension)]


# Files


@register_limit
def prepare_file_bytes(excess):
    return partial(read_table, make_csv(1_999_999, 10, 4).ljust(10**8 + excess, b"\n"))


@register_limit
def prepare_decoded_bytes(excess):
    column = pa.DictionaryArray.from_arrays(np.zeros(10**6, "int8"), ["x" * (1000 + excess)])
    pq.write_table(pa.table({"text": column}), "table.parquet")
    return partial(read_table, "table.parquet")


@register_limit
def prepare_table_rows(excess):
    return partial(read_table, make_csv(5_000_000 + excess, 5))


@register_limit
def prepare_table_columns(excess):
    return partial(read_table, make_csv(5000 - excess, 5000 + excess))


@register_limit
def prepare_workbook_cells(excess):
    return partial(read_table, make_workbook(1_000_000 + excess, 25))


@register_limit
def prepare_fit_classes(excess):
    make_table(2000, 6, 100 + excess).to_csv("table.csv", index=False)
    return partial(run_command, "fit", "table.csv", "-y", "y")


@register_limit
def prepare_excel_rows(excess):
    return partial(serialize_table, make_table(1_048_575 + excess, 3), ".xlsx")


# Active learning


@register_limit
def prepare_variables(excess):
    return lambda: run_learner(ActiveLearner([(0, 1)] * (6 + excess), 1000))


@register_limit
def prepare_mixture_columns(excess):
    table = make_table(5000, 5000 + excess)
    return lambda: run_learner(PoolLearner(table, 100))


@register_limit
def prepare_budget(excess):
    return lambda: run_learner(ActiveLearner([(0, 1)] * 6, 10**7 + excess, method="certified"))


def prepare_classes(method, max_count, excess):
    table, classes = make_table(5000, 10), range(max_count + excess)
    options = {"budget": 1000, "method": method, "classes": classes}
    create = (
        partial(PoolLearner, table) if method == "mixture" else partial(ActiveLearner, [(0, 1)])
    )
    return lambda: run_learner(create(**options), len(classes))


for method, max_count in ("mixture", 100), ("multiscale", 12), ("plugin", 2):
    LIMITS[f"{method}-classes"] = partial(prepare_classes, method, max_count)

# Experiments


@register_limit
def prepare_experiment_budget(excess):
    """All but the last batch are answered at once, at random points."""
    table = make_table(99_000, 3).drop(columns="y")
    table["label"] = np.where(table.x0 > 0.5, "yes", "no")

    def create():
        experiment = Experiment.from_ranges(make_ranges(2), ["no", "yes"], 100_000 + excess)
        record_batch(experiment, table, replicates=True)
        return experiment

    return partial(run_experiment, create, 1000)


@register_limit
def prepare_batch_size(excess):
    create = partial(Experiment.from_ranges, make_ranges(6), ["no", "yes"], 100_000)
    return partial(run_experiment, create, 10_000 + excess)


def prepare_pool(column_count, excess):
    table = read_table(make_csv(1_000_000 + excess, column_count - excess)) / 100
    return partial(run_experiment, lambda: Experiment.from_table(table, None, None, 200)[0], 40)


LIMITS["narrow-pool-rows"] = partial(prepare_pool, 6)
LIMITS["wide-pool-rows"] = partial(prepare_pool, 25)


@register_limit
def prepare_pool_bytes(excess):
    """Text that is a variable is saved twice: as the user's cells, and in the learner's pool."""
    cells = pd.Series([letter * (2983 + excess) for letter in "ab"], dtype="str").repeat(50_000)
    table = pd.DataFrame({"x0": np.linspace(0, 1, len(cells)), "text": cells.array})
    return partial(run_experiment, lambda: Experiment.from_table(table, None, None, 200)[0], 40)


# Mixtures


@register_limit
def prepare_newton_steps(excess):
    """The limit is on iterations, so the job past it is the same problem with `max_steps=1`."""
    H = np.random.default_rng(0).normal(size=(5000, 1000))
    options = {"penalty": 1e-6, "loss": "logit", "max_steps": 1 if excess else 500}
    return partial(dictionary.solve_mixture, H, np.sign(H[:, :5].sum(axis=1)), **options)


@register_limit
def prepare_refined_nodes(excess):
    """An accuracy that no grid reaches visits every grid up to 8,193 nodes."""
    x = np.random.default_rng(0).random(2000)

    def build_dictionary(node_count):
        grid = dictionary.Grid.uniform(node_count)
        return dictionary.Parametric(lambda x, t: np.sign(x[:, :1] - t), x, grid)

    def refine():
        with nullcontext() if excess else suppress(ConvergenceError):
            dictionary.refine(build_dictionary, np.sin(3 * x), accuracy=1e-12)

    return refine


@register_limit
def prepare_location_atoms(excess):
    sample = np.random.default_rng(0).beta(2, 5, 100_000)
    make_family = partial(dictionary.LocationFamily.line, 0.002, size=4000 + excess)
    return lambda: dictionary.estimate_density(make_family(), sample, penalty=1e-3)


@register_limit
def prepare_gram_atoms(excess):
    t = np.linspace(0.1, 1, 5000 + excess)
    return partial(dictionary.alignment, 1 + t**2, np.minimum.outer(t, t))


@register_limit
def prepare_density_columns(excess):
    X = np.random.default_rng(0).normal(size=(10**6, 2 + excess))
    return partial(dictionary.MixtureDensity().fit, X)


# Lower bound


def check_custom_family(dimension, bump_count, smoothness):
    def eta(points, signs):
        cells, offsets = np.divmod(points[:, 0] * bump_count, 1)
        heights = np.sin(np.pi * offsets) ** 4 / bump_count**smoothness / 1000
        return signs.take(cells.astype(int), mode="clip") * heights

    options = {"smoothness": smoothness, "noise_exponent": 1}
    family = theory.CustomFamily(eta, Marginal.uniform(dimension), bump_count, 1000, **options)
    checks = theory.checklist(family)
    if smoothness > 3:  # the other checks still apply, so only this one is refused
        raise ValueError(next(check.cause for check in checks.values() if "β" in check.cause))
    return family.assouad_bound


def check_thesis_family(family):
    return family.assouad_bound, theory.checklist(family), family.member(family.random_signs(0))


LIMITS |= {
    "custom-dimension": lambda excess: partial(check_custom_family, 6 + excess, 16, 1),
    "custom-bumps": lambda excess: partial(check_custom_family, 1, 2**16 + excess, 1),
    "custom-smoothness": lambda excess: partial(check_custom_family, 2, 16, 3 + excess / 10),
}


@register_limit
def prepare_thesis_dimension(excess):
    return lambda: check_thesis_family(theory.LowerBoundFamily.for_budget(1000, 3 + excess, 3))


@register_limit
def prepare_thesis_smoothness(excess):
    make_family = partial(theory.LowerBoundFamily.for_budget, 1000, 3, 3 + excess / 10, 0.5)
    return lambda: check_thesis_family(make_family())


def make_thesis_family(dimension, cells_per_side, bumps):
    options = {"smoothness": 1, "noise_exponent": 0.1, "cells_per_side": cells_per_side}
    return theory.LowerBoundFamily(budget=10**8, dimension=dimension, bumps=bumps, **options)


@register_limit
def prepare_thesis_bumps(excess):
    return lambda: check_thesis_family(make_thesis_family(1, 2**22, 2**20 + excess))


@register_limit
def prepare_annulus_cubes(excess):
    bumps = 2**21 // len(theory.support.make_annulus_corners(3)) + excess
    family = make_thesis_family(3, 128, bumps)
    return partial(family.member, family.random_signs(0))


# Studies


@register_limit
def prepare_study_runs(excess):
    return lambda: run_study(Study({"trial": lambda *_: 1.0}, [1], 10**6 + excess)).slopes


@register_limit
def prepare_study_budget(excess):
    options = "--dimension", 6, "-m", "plugin", "--steps", 2, "--repetitions", 1
    return partial(run_command, "study", *options, "--budgets", 1000, 10**7 + excess)


# Pages


@register_limit
def prepare_active_page_budget(excess):
    return partial(run_page, "active", method="plugin", dimension=3, budget=10**6 + excess)


@register_limit
def prepare_active_page_rows(excess):
    table = make_table(50_000, 10)
    return partial(run_page, "active", table, tab="table", table_budget=20_000 + excess)


@register_limit
def prepare_rates_page_budget(excess):
    return partial(run_page, "rates", tab="learners", repetitions=2, budget=10**6 + excess)


@register_limit
def prepare_multiscale_study_budget(excess):
    """The page omits a larger budget of this method, so the refusal is of its own maximum."""
    model = PAGES["rates"].load_class().model_class
    budget = 10**6 + 1 if excess else 10_000
    return lambda: model(methods=["multiscale"], repetitions=2, budget=budget).learning


@register_limit
def prepare_simulation_budget(excess):
    """The page lowers a larger budget of the thesis's family, so the refusal is of a custom one."""
    family = theory.CustomFamily(lambda x, signs: x[:, 0], Marginal.uniform(1), 8, 100_001, 1, 1)

    def simulate():
        settings = {"construction": family} if excess else {"budget": 100_000}
        return PAGES["lower_bound"].load_class().model_class(repetitions=2, **settings).simulation

    return simulate


@register_limit
def prepare_density_page_sample(excess):
    return partial(run_page, "density", tab="tuned", n=10**6 + excess)


@register_limit
def prepare_dictionary_page_classes(excess):
    return partial(run_page, "dictionary", make_table(2000, 6, 20 + excess), tab="table")
