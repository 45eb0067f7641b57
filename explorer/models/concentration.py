"""The settings of the concentration page."""

from collections.abc import Iterator
from typing import Any, ClassVar

import param

from explorer import theory
from explorer.arrays import Floats
from explorer.models.base import Computed, Model, Progress
from explorer.models.settings import LogInteger, LogNumber, make_seed_parameter
from explorer.studies.concentration import tails
from explorer.studies.concentration.chaining import ChainingResult, simulate_chaining
from explorer.studies.concentration.orlicz import compute_orlicz_study
from explorer.theory.processes import MAX_CLASS_SIZE, FunctionClass

CURVE_SAMPLE_SIZES = 1, 10, 100, 1000, 10_000, 100_000
CURVE_REPETITIONS = 400
SIMULATION_SETTINGS = {"n", "repetitions", "seed"}
PROCESS_SETTINGS = SIMULATION_SETTINGS | {"family", "size"}
SETTINGS_BY_TAB = {
    "sums": SIMULATION_SETTINGS | {"variable", "t", "sum_constant"},
    "orlicz": {"variable", "order"},
    "suprema": PROCESS_SETTINGS | {"t"},
    "unbounded": PROCESS_SETTINGS | {"t", "adamczak_constant"},
    "chaining": PROCESS_SETTINGS | {"slope"},
    "supnorm": SIMULATION_SETTINGS | {"level", "t"},
}


def _simulate_sums(variable: str, n: int, repetitions: int, seed: int) -> Floats:
    return theory.VARIABLES[variable].sums(n, repetitions, seed)


def _simulate_chaining_by_n(
    functions: FunctionClass, slope: float, seed: int
) -> Iterator[list[ChainingResult] | Progress]:
    results: list[ChainingResult] = []
    for n in CURVE_SAMPLE_SIZES:
        yield Progress(len(results) / len(CURVE_SAMPLE_SIZES), "Simulating each sample size")
        results.append(simulate_chaining(functions, n, slope, CURVE_REPETITIONS, seed))
    yield results


class ConcentrationModel(Model):
    """Simulations that test the inequalities of section 1.2.

    The keywords are the settings declared below. Changing `t` reuses the simulated draws.

    Attributes
    ----------
    sum_checks, supremum_checks, unbounded_checks, supnorm_checks : TailCheckSet
        Each has `checks`, with one `TailCheck` per bound at `t`.
    orlicz : OrliczStudy
        The Orlicz norms of `variable`, and the tail bound of order `order`.
    chaining : ChainingResult
        The symmetrization, contraction and Dudley inequalities at `n`.

    Examples
    --------
    >>> [check.holds for check in ConcentrationModel(t=3).supremum_checks.checks]
    [True, True]
    """

    tab = param.Selector(
        objects={
            "Sums": "sums",
            "Orlicz norms": "orlicz",
            "Suprema": "suprema",
            "Unbounded classes": "unbounded",
            "Symmetrise and chain": "chaining",
            "Sup-norm error": "supnorm",
        },
        label="View",
    )
    variable = param.Selector(
        objects=list(theory.VARIABLES),
        doc="The law of each term X, always of mean zero. The first two are bounded; the rare "
        "event has a chance of 2%. The others have unbounded tails.",
    )
    family = param.Selector(
        default="Sign patterns",
        objects=list(theory.FUNCTION_CLASSES),
        label="Class",
        doc="The functions f over which the worst error is taken. Half-lines give the "
        "Kolmogorov–Smirnov statistic; sign patterns are the richest.",
    )
    size = param.Integer(
        6,
        bounds=(2, MAX_CLASS_SIZE),
        label="Size of the class",
        doc="More functions raise the mean of the supremum, but hardly widen its spread. For the "
        "rare event, a larger size makes it rarer.",
    )
    n = LogInteger(
        1000,
        bounds=(1, 100_000),
        label="Sample size n",
        doc="With many terms a tail is Gaussian. With few, one term can carry the sum, and the "
        "part of each bound that is linear in t takes over.",
    )
    t = param.Number(
        1.0,
        bounds=(0.1, tails.MAX_T),
        step=0.1,
        label="Confidence t",
        doc="Each bound names a threshold that is passed with a chance of at most exp(−t): 37% at "
        "t = 1, 5% at t = 3.",
    )
    sum_constant = LogNumber(
        0.5,
        bounds=(0.1, 10),
        label="Constant c",
        doc="Theorem 1.2.2 leaves c open. It is provable up to 1/6; a larger c claims more. Raise "
        "it until the simulation refutes it.",
    )
    adamczak_constant = LogNumber(
        1.5,
        bounds=(0.1, 5),
        label="Constant K",
        doc="Theorem 1.2.5 leaves K open. A smaller K claims more. Lower it until the simulation "
        "refutes it.",
    )
    order = param.Number(
        1.0,
        bounds=(1, 4),
        step=0.1,
        label="Order p",
        doc="The norm is finite only if the tail falls at least like exp(−x^p): p = 1 is "
        "sub-exponential, and p = 2 is sub-Gaussian.",
    )
    slope = param.Number(
        1.0,
        bounds=(0.1, 5),
        step=0.1,
        label="Slope L of φ",
        doc="Each f is replaced by φ(f) = L·tanh f. The contraction inequality is proved for "
        "L ≤ 1, with a factor of 2 to spare. At L = 3 it fails.",
    )
    level = param.Integer(
        3,
        bounds=(0, 7),
        label="Level m",
        doc="There are 2^m cells. Finer cells follow η better, but each holds fewer labels, so "
        "the largest error grows like √(m·2^m/n).",
    )
    repetitions = LogInteger(
        4000,
        bounds=(100, 20_000),
        doc="How many samples are simulated. Chances below one in this many cannot be seen.",
    )
    seed = make_seed_parameter("Draws other samples, to show what is luck.")

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "Start here": {},
        "A rare event is not Gaussian": {"variable": "Rare event", "n": 40, "t": 4.0},
        "Too bold a constant c": {"variable": "Laplace", "sum_constant": 4.0, "t": 3.0},
        "A sub-Gaussian norm": {"tab": "orlicz", "variable": "Gaussian", "order": 2.0},
        "Kolmogorov–Smirnov": {"tab": "suprema", "family": "Half-lines", "size": 10},
        "A rich class concentrates too": {"tab": "suprema", "size": 10, "n": 10_000},
        "Too bold a constant K": {"tab": "unbounded", "adamczak_constant": 0.3},
        "The price of chaining": {"tab": "chaining", "family": "Lipschitz zigzags"},
        "A map that stretches": {"tab": "chaining", "family": "Cosines", "slope": 4.0},
        "The learner's band": {"tab": "supnorm", "n": 5000, "level": 4, "t": 3.0},
    }

    sums = Computed(_simulate_sums)
    sum_tail = Computed(tails.build_sum_tail)
    sum_checks = Computed(lambda sum_tail, t: sum_tail.check_bounds(t))
    orlicz = Computed(
        lambda variable, order: compute_orlicz_study(theory.VARIABLES[variable], order)
    )
    functions = Computed(lambda family, size: theory.function_class(family, size))
    supremum_tail = Computed(tails.simulate_supremum_tail)
    supremum_checks = Computed(lambda supremum_tail, t: supremum_tail.check_bounds(t))
    multiplier_suprema = Computed(theory.multiplier_suprema)
    unbounded_tail = Computed(tails.build_unbounded_tail)
    unbounded_checks = Computed(lambda unbounded_tail, t: unbounded_tail.check_bounds(t))
    chaining_by_n = Computed(_simulate_chaining_by_n)
    chaining = Computed(simulate_chaining)
    projection = Computed(tails.simulate_projection)
    band = Computed(lambda projection, t: (projection, projection.tail.check_bounds(t)))
    supnorm_checks = Computed(lambda band: band[1])

    def get_hidden_settings(self) -> set[str]:
        return set(self.settings()) - SETTINGS_BY_TAB[self.tab] - {"tab"}
