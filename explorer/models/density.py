"""The state of the density page: settings, and results for a simulated sample or a table."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import param

from explorer.arrays import Floats
from explorer.dictionary import KERNELS
from explorer.models.base import Computed, Progress
from explorer.models.settings import LogInteger, LogNumber, make_seed_parameter
from explorer.models.source import SourceModel, make_source_setting
from explorer.problems.densities import DENSITIES, SPARSE_MIXTURE_NAME, KnownDensity, sparse_mixture
from explorer.studies.density import simulated
from explorer.studies.density.baselines import fit_bic_mixture
from explorer.studies.density.simulated import DensityPopulation, ScoredDensity

if TYPE_CHECKING:  # pandas and scikit-learn are imported only when a table is opened
    import pandas as pd

    from explorer.studies.density.table import HeldOutLosses, TableDensity

BOUNDS = {"none": (None, None), "positive": (0, None), "unit": (0, 1), "percent": (0, 100)}


def _make_truth(density: str, sparsity: int, spike_width: float, kernel: str) -> KnownDensity:
    if density == SPARSE_MIXTURE_NAME:
        return sparse_mixture(sparsity, spike_width, kernel=kernel)
    return DENSITIES[density]


def _compute_mean_errors(population: DensityPopulation, seed: int) -> Iterator[Floats | Progress]:
    for count, errors in enumerate(simulated.generate_mean_errors(population, seed), 1):
        yield errors
        yield Progress(count / simulated.REPETITION_COUNT, "Repeating at each sample size")


def _add_bic_baseline(
    tuned: ScoredDensity,
) -> Iterator[tuple[ScoredDensity, ScoredDensity | None] | Progress]:
    yield tuned, None
    if len(tuned.sample.points) <= simulated.MAX_BIC_SAMPLE_SIZE:
        yield Progress(text="Searching for the normal mixture with the best BIC")
        yield tuned, ScoredDensity(tuned.sample, fit_bic_mixture(tuned.sample.points[:, None]))


def _list_numeric_columns(table: pd.DataFrame) -> list[str]:
    from explorer.tables import list_numeric_columns

    return list_numeric_columns(table, include_dates=True)


def _fit_table(
    table: pd.DataFrame, column: str, second: str, bounds: str, seed: int
) -> TableDensity:
    from explorer.studies.density.table import fit_table_density

    columns = [column] if column else _list_numeric_columns(table)[:1]
    if not columns:
        raise ValueError("The table has no column of numbers that is not constant.")
    limits = None if bounds == "range" else BOUNDS[bounds]
    return fit_table_density(table, [*columns, second] if second else columns, limits, seed)


def _cross_validate(table_fit: TableDensity) -> Iterator[HeldOutLosses | Progress]:
    from explorer.studies.density.table import cross_validate_density

    yield Progress(0, "Scoring on held-out rows")
    for losses in cross_validate_density(table_fit):
        yield losses
        yield Progress(losses.progress, "Scoring on held-out rows")


class DensityModel(SourceModel):
    """Problems (3.6.2) and (3.6.3) on a simulated sample, and `MixtureDensity` on it or a table.

    Parameters
    ----------
    **settings
        Initial values of the parameters declared below, such as `density`, `n`, `width` and
        `penalty`.

    Attributes
    ----------
    sample : DensitySample
        The `n` observations, and the error `kernel_error` of the oracle kernel estimate.
    estimate : DensitySolutions
        The solutions at `penalty`, and the integrated squared `error`.
    path : list of DensitySolutions
        The solutions at 13 penalties from 1e-6 to 1.
    tuned : ScoredDensity
        `MixtureDensity`, fitted to `sample`.
    rivals : tuple of (ScoredDensity, ScoredDensity or None)
        `tuned`, and for n ≤ 20,000 the normal mixture that BIC selects.
    table_fit : TableDensity
        `MixtureDensity`, fitted to the table's `column` and `second`.

    Examples
    --------
    >>> model = DensityModel(n=2000, penalty=0)
    >>> model.estimate.error < model.sample.kernel_error
    True
    """

    tab = param.Selector(
        objects={
            "One kernel width": "fixed",
            "No penalty": "theorem",
            "Self-tuned": "tuned",
            "Your table": "table",
        },
        label="View",
        doc="The thesis's estimator, with and without a penalty; then one that tunes itself.",
    )
    density = param.Selector(
        objects=[SPARSE_MIXTURE_NAME, *DENSITIES],
        label="True density",
        doc="A few shifts of the kernel, one of Marron and Wand's 15 normal mixtures (Gaussian to "
        "Discrete comb), or a skewed, cusped or heavy-tailed density.",
    )
    sparsity = param.Integer(
        3,
        bounds=(1, 12),
        label="Sparsity d",
        doc="The number of spikes in the true mixture. With no penalty the error grows with it, "
        "at most about in proportion to d/n, and more slowly once the spikes overlap.",
    )
    spike_width = LogNumber(
        0.25,
        bounds=(0.05, 1),
        label="Spike width",
        doc="The scale of the true spikes. When it equals the kernel width, the atoms can form "
        "the truth. Narrower spikes leave an approximation error.",
    )
    n = LogInteger(
        1000,
        bounds=(10, 1_000_000),
        label="Sample size n",
        doc="The number of observations. The random error falls with it; the approximation "
        "error does not depend on it.",
    )
    kernel = param.Selector(
        objects={name.capitalize(): name for name in KERNELS},
        doc="The shape h whose shifts make up the dictionary, and the sparse truth as well.",
    )
    width = LogNumber(
        0.25,
        bounds=(0.02, 2),
        label="Kernel width",
        doc="The scale of every atom. No mixture is sharper than its atoms, so wide ones miss "
        "detail; narrow ones can follow the noise.",
    )
    penalty = LogNumber(
        1e-3,
        bounds=(0, 1),
        softbounds=(1e-6, 1),
        label="Penalty ε",
        doc="The price of straying from uniform weights. Large ε smears them. At 0, the left end, "
        "the simplex alone makes them sparse (Theorem 3.6.1).",
    )
    seed = make_seed_parameter(
        "Draws another sample, or other held-out rows. Step through a few to see what is luck."
    )
    source = make_source_setting("iris", "wine", "breast_cancer")
    column = param.Selector(
        objects=[""], check_on_set=False, doc="The column of numbers whose density is estimated."
    )
    second = param.Selector(
        objects={"None": ""},
        check_on_set=False,
        label="Second column",
        doc="Choose another column for the joint density of the two.",
    )
    bounds = param.Selector(
        objects={
            "None": "none",
            "0 and above": "positive",
            "0 to 1": "unit",
            "0 to 100": "percent",
            "The values' range": "range",
        },
        doc="Where the values can lie. With bounds, no mass leaks past an edge and the density "
        "keeps its height there.",
    )
    table_settings = "column", "second", "bounds"

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Start here": {},
        "Sparse with no penalty": {"penalty": 0, "n": 2000},
        "Too much penalty": {"penalty": 0.1},
        "Atoms too wide": {"width": 0.5},
        "Atoms too narrow": {"width": 0.05, "penalty": 0},
        "Many spikes": {"sparsity": 10, "spike_width": 0.1, "width": 0.1, "n": 2000},
        "Theorem 3.6.1": {"tab": "theorem", "kernel": "laplace"},
        "The claw": {"density": "Claw", "width": 0.1, "n": 2000},
        "No one width fits": {"density": "Smooth comb", "width": 0.1, "n": 2000},
        "The comb, self-tuned": {"tab": "tuned", "density": "Smooth comb", "n": 2000},
        "A heavy tail, self-tuned": {"tab": "tuned", "density": "Lognormal", "n": 1000},
        "Iris petals": {
            "tab": "table",
            "column": "petal length (cm)",
            "second": "petal width (cm)",
        },
    }

    truth = Computed(_make_truth)
    sample = Computed(simulated.draw_sample)
    population = Computed(DensityPopulation)
    problem = Computed(simulated.EmpiricalDensityProblem)
    estimate = Computed(simulated.solve_penalized)
    path = Computed(simulated.solve_penalty_path)
    unpenalized = Computed(simulated.solve_unpenalized)
    mean_errors = Computed(_compute_mean_errors)
    oracle = Computed(simulated.evaluate_oracle)
    tuned = Computed(simulated.fit_mixture_density)
    rivals = Computed(_add_bic_baseline)
    numeric_columns = Computed(_list_numeric_columns)
    table_fit = Computed(_fit_table)
    held_out = Computed(_cross_validate)

    def get_hidden_settings(self) -> set[str]:
        is_sparse = self.density == SPARSE_MIXTURE_NAME
        hidden = set() if is_sparse else {"sparsity", "spike_width"}
        if self.tab != "fixed":
            hidden.add("penalty")
        if self.tab == "tuned":
            hidden |= {"width"} if is_sparse else {"width", "kernel"}
        return hidden

    def get_setting_adapters(self) -> dict[str, tuple[str, Callable[[Any], None]]]:
        return {"column": ("numeric_columns", self._update_column_choices)}

    def _update_column_choices(self, names: list[str]) -> None:
        """List the columns `names` in the selectors, and reset values that are not among them."""
        self.param.column.objects = names or [""]
        choices = {"None " if name == "None" else name: name for name in names}
        self.param.second.objects = {"None": ""} | choices
        column = self.column if self.column in names else next(iter(names), "")
        self.param.update(column=column, second=self.second if self.second in names else "")
