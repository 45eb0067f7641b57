"""A proof as a list of inequalities, evaluated along one variable."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import param

from explorer.arrays import Bools, Floats
from explorer.models.base import Model
from explorer.models.settings import make_seed_parameter

ALPHA = 0.05  # the probability with which a step may fail
STEP_COUNT = 5


@dataclass(frozen=True)
class ProofStep:
    """One inequality of a proof.

    Attributes
    ----------
    title, quantity : str
        The name of the step, and of the quantity that it bounds.
    argument : str
        Trusted HTML with TeX, which states the inequality and gives the reason.
    is_lower_bound : bool
        Whether the quantity is at least the bound, and not at most.
    """

    title: str
    quantity: str
    argument: str
    is_lower_bound: bool = False


@dataclass(frozen=True, eq=False)
class Proof:
    """`steps`, evaluated at each of the `values` of the variable that `axis_label` names.

    `sides` has shape (n_values, n_steps, 2). Its last axis is the quantity and its bound.
    """

    steps: Sequence[ProofStep]
    axis_label: str
    values: range
    sides: Floats

    @property
    def is_satisfied(self) -> Bools:
        """Whether each step holds up to rounding, with shape (n_values, n_steps)."""
        signs = np.array([-1 if step.is_lower_bound else 1 for step in self.steps])
        quantities, bounds = self.sides[..., 0], self.sides[..., 1]
        return np.asarray(signs * (quantities - bounds) <= 1e-6 * np.abs(bounds) + 1e-15)


@dataclass(frozen=True)
class ProofSelection:
    """The value of the variable and the step, both as indices, that the views of `proof` mark."""

    proof: Proof
    value_index: int
    step_index: int


class ProofModel(Model):
    """The settings that all proofs share. Subclasses compute `proof` and `selection`."""

    step = param.Integer(
        STEP_COUNT,
        bounds=(1, STEP_COUNT),
        label="Plotted step",
        doc="The step of the proof whose two sides the plot shows.",
    )
    seed = make_seed_parameter("Draws other samples. The proof must hold for them too.")


def select_step(proof: Proof, value: int, step: int) -> ProofSelection:
    return ProofSelection(proof, proof.values.index(value), step - 1)


def compute_cell_means(level: int, crossing: float, power: float) -> tuple[Floats, Floats]:
    """Return η(x) = sign(t)·|t|^power at the edges of the dyadic cells, and its mean on each cell.

    Here t = (x − crossing) / (1 − crossing), which lies in [−1, 1] for `crossing` ≤ 1/2.
    """
    t = (np.linspace(0, 1, 2**level + 1) - crossing) / (1 - crossing)
    antiderivative = np.abs(t) ** (power + 1) / (power + 1)
    return np.sign(t) * np.abs(t) ** power, np.diff(antiderivative) / np.diff(t)


def compute_cell_errors(edge_values: Floats, estimates: Floats) -> Floats:
    """Return the maximum of |estimate − η| on each cell, which a monotone η attains at an edge."""
    return np.asarray(np.maximum(estimates - edge_values[:-1], edge_values[1:] - estimates))
