"""Theorems 3.5.1 and 3.6.1 with explicit constants, and the decomposition of the excess risk."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats
from explorer.dictionary import Mixture
from explorer.dictionary.diagnostics import GramOperator, mass_outside, symmetrised_kl
from explorer.dictionary.diagnostics.weights import check_weights
from explorer.dictionary.discrete_distribution import DiscreteDistribution

CURVATURE_NODE_COUNT = 33


class InequalitySides(NamedTuple):
    """The values of both sides of an inequality, `left` ≤ `right`."""

    left: float
    right: float


@dataclass(frozen=True)
class Approximation:
    """The quantities of Theorem 3.5.1, for the population solution λ_ε and an oracle λ.

    Attributes
    ----------
    penalty : float
        ε.
    excess_risk, oracle_risk : float
        𝓔(f_λε), which is the approximation error, and 𝓔(f_λ).
    distance : float
        Δ² = ‖f_λε − f_λ‖².
    divergence : float
        The symmetrized KL divergence K(λ_ε, λ).
    first_order_term : float
        ⟨log λ, λ − λ_ε⟩, which is at most γΔ.
    alignment : float
        γ(log λ).
    curvature : float
        τ, half the minimum second derivative of the loss.
    optimality, risk_bound, distance_bound : InequalitySides
        Both sides of each statement of the theorem.
    """

    penalty: float
    excess_risk: float
    oracle_risk: float
    distance: float
    divergence: float
    first_order_term: float
    alignment: float
    curvature: float

    @property
    def optimality(self) -> InequalitySides:
        """𝓔(λ_ε) + τΔ² + εK ≤ 𝓔(λ) + ε⟨log λ, λ − λ_ε⟩; an identity for the squared loss."""
        left = self.risk_bound.left + self.curvature * self.distance
        return InequalitySides(left, self.oracle_risk + self.penalty * self.first_order_term)

    @property
    def risk_bound(self) -> InequalitySides:
        """𝓔(λ_ε) + εK ≤ 𝓔(λ) + ε²γ²/4τ."""
        numerator = (self.penalty * self.alignment) ** 2
        bias = numerator / (4 * self.curvature) if self.curvature else math.inf
        left = self.excess_risk + self.penalty * self.divergence
        return InequalitySides(left, self.oracle_risk + bias)

    @property
    def distance_bound(self) -> InequalitySides:
        """Δ² + εK ≤ (√𝓔(λ) + εγ/2)², for the squared loss only."""
        right = (math.sqrt(self.oracle_risk) + self.penalty * self.alignment / 2) ** 2
        return InequalitySides(self.distance + self.penalty * self.divergence, right)


def approximation(
    population: DiscreteDistribution, oracle: ArrayLike, fit: Mixture
) -> Approximation:
    """Evaluate Theorem 3.5.1: compare the population solution with an oracle.

    Parameters
    ----------
    population : DiscreteDistribution
        The distribution of (X, Y), with its dictionary and loss.
    oracle : array_like of shape (n_atoms,)
        Positive weights that sum to 1.
    fit : Mixture
        The solution of `population` at a penalty ε > 0.

    Returns
    -------
    Approximation
    """
    weights = check_weights(oracle, population.base)
    if not (fit.penalty > 0 and weights.min() > 0 and population.base.min() > 0):
        raise ValueError("fit.penalty, oracle and population.base must be positive.")
    log_density = np.log(weights / population.base)
    return Approximation(
        fit.penalty,
        population.excess_risk(fit.weights),
        population.excess_risk(weights),
        population.compute_squared_distance(fit.weights, weights),
        symmetrised_kl(fit.log_weights, np.log(weights), log=True),
        float(log_density @ (weights - fit.weights)),
        population.operator.alignment(log_density).value,
        _compute_curvature(population),
    )


def _compute_curvature(population: DiscreteDistribution) -> float:
    """Return τ of Definition 3.1: the minimum on a grid of the scores that mixtures have."""
    loss, values = population.loss, population.values
    max_score = max(values.max(), -values.min())
    scores = np.linspace(-max_score, max_score, CURVATURE_NODE_COUNT)
    means = np.quantile(population.mean, np.linspace(0, 1, 5))
    y, score = np.meshgrid([-1.0, 1.0] if loss.is_classification else means, scores)
    return max(float(loss.compute_curvature(y.ravel(), score.ravel()).min()), 0) / 2


@dataclass(frozen=True)
class RandomError:
    """The deviation of the empirical solution from the population solution (Theorem 3.5.2).

    Attributes
    ----------
    excess_risk : float
        𝓔 of the empirical solution, which includes the approximation error.
    risk_change : float
        The absolute difference between the two excess risks (Corollary 3.5.5).
    distance : float
        The squared L₂(Π) distance between the two mixtures.
    divergence : float
        The symmetrized KL divergence between their weights.
    """

    excess_risk: float
    risk_change: float
    distance: float
    divergence: float


def random_error(population: DiscreteDistribution, fit: Mixture, empirical: Mixture) -> RandomError:
    """Compare the empirical solution with the population solution at the same penalty.

    Parameters
    ----------
    population : DiscreteDistribution
        The distribution under which risks and distances are computed.
    fit, empirical : Mixture
        The solutions of `population` and of a sample from it.

    Returns
    -------
    RandomError
    """
    excess_risk = population.excess_risk(empirical.weights)
    return RandomError(
        excess_risk,
        abs(excess_risk - population.excess_risk(fit.weights)),
        population.compute_squared_distance(empirical.weights, fit.weights),
        symmetrised_kl(empirical.log_weights, fit.log_weights, log=True),
    )


class DensityOracle(NamedTuple):
    """The two exact steps behind Theorem 3.6.1, with Δ = ‖f_λ̂ − f_λ̄‖."""

    risk_bound: InequalitySides  # ‖f_λ̂ − f*‖² − ‖f_λ̄ − f*‖² + Δ² ≤ 2(P_n − P)(f_λ̂ − f_λ̄)
    mass_bound: InequalitySides  # the mass of λ̂ outside H(w̄) ≤ 2γ(w̄)Δ


def density_oracle(
    gram: ArrayLike,
    means: Floats,
    sample_means: Floats,
    estimate: Floats,
    oracle: Floats,
    w: Floats,
) -> DensityOracle:
    """Evaluate Theorem 3.6.1: compare the unpenalized solution of (3.6.3) with an oracle.

    Parameters
    ----------
    gram : array_like of shape (n_atoms, n_atoms)
        The Gram matrix in L₂(ν).
    means, sample_means : ndarray of shape (n_atoms,)
        P h_j and P_n h_j.
    estimate, oracle : ndarray of shape (n_atoms,)
        The weights λ̂ and λ̄.
    w : ndarray of shape (n_atoms,)
        A subgradient of the L1 norm at `oracle`.

    Returns
    -------
    DensityOracle
    """
    operator = GramOperator(gram)
    difference = check_weights(estimate, means) - check_weights(oracle, sample_means)
    if np.shape(w) != difference.shape or np.abs(w).max() > 1 or np.any(w[oracle > 0] != 1):
        raise ValueError("w must lie in [−1, 1] at each atom, and be 1 on the oracle's support.")
    distance = max(float(difference @ operator.matrix @ difference), 0.0)
    regret = float(difference @ (operator.matrix @ (estimate + oracle) - 2 * means))
    alignment = operator.alignment(w).value
    risk_bound = InequalitySides(regret + distance, 2 * float((sample_means - means) @ difference))
    max_mass = 2 * alignment * math.sqrt(distance) if alignment < math.inf else math.inf
    outside_mass = mass_outside(estimate, np.abs(w) >= 0.5)
    return DensityOracle(risk_bound, InequalitySides(outside_mass, max_mass))
