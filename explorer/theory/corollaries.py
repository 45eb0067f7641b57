"""The terms of chapter III's oracle inequalities. Each holds only up to a constant, set to 1 here.

They show which term dominates and how it scales with n, d and ε. They are not numerical bounds.
Logarithms are floored at 1, since the thesis's log d vanishes at d = 1.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from explorer.dictionary.diagnostics import Modulus, Subspace
from explorer.theory.rates import STUMP_EXPONENT, get_density_exponent

type EntropyFunction = Callable[[float], float]  # T(u) of (3.4.5), such as `cover(gram).entropy`


@dataclass(frozen=True)
class BoundTerms:
    """The right side of an inequality that holds with probability 1 − α, up to a constant.

    Attributes
    ----------
    name : str
        The theorem or corollary.
    terms : dict of str to float
        Each term, by name.
    min_penalty : float
        The inequality requires ε ≳ `min_penalty`.
    total : float
        The sum of the terms.
    leading_term : str
        The name of the largest term.
    """

    name: str
    terms: dict[str, float]
    min_penalty: float

    @property
    def total(self) -> float:
        return sum(self.terms.values())

    @property
    def leading_term(self) -> str:
        return max(self.terms, key=self.terms.__getitem__)

    def __str__(self) -> str:
        lines = [f"  {name}: {value:.3g}" for name, value in self.terms.items()]
        title = f"{self.name}, up to a constant, for ε ≳ {self.min_penalty:.3g}"
        return "\n".join([title, *lines])


def _clip_log(value: float) -> float:
    return math.log(max(value, math.e))


def _compute_t(n: int, alpha: float) -> float:
    """Return t such that e^(−t) = `alpha`."""
    if n < 2 or not 0 < alpha < 1:
        raise ValueError(f"n must be at least 2 and alpha in (0, 1), not n={n} and alpha={alpha}.")
    return -math.log(alpha)


def _compute_uniform_t(n: int, alpha: float) -> float:
    """Return t_n of Theorem 3.5.2, which includes a union bound over scales."""
    return _compute_t(n, alpha) + 4 * math.log(math.log2(n)) + 2 * math.log(2)


def _compute_chaining_factors(
    space: Subspace, entropy: EntropyFunction, envelope: float = 1.0
) -> tuple[float, float]:
    """Return T(ρ/Ψ√d) and log(Ψ√d/ρ), or zeros if the residual ρ is 0."""
    radius = space.residual / (envelope * math.sqrt(space.dimension))
    return (entropy(radius), _clip_log(1 / radius)) if radius > 0 else (0.0, 0.0)


def random_error_terms(
    n: int, space: Subspace, modulus: Modulus, outside: float, alpha: float = 0.05
) -> BoundTerms:
    """Bound Δ² + εK between the empirical and population solutions (Theorem 3.5.2).

    The largest term is Γ_n of (3.5.35).

    Parameters
    ----------
    n : int
        The sample size.
    space : Subspace
        The subspace L that approximates the atoms H′.
    modulus : Modulus
        The continuity modulus of the dictionary.
    outside : float
        The population solution's mass outside H′.
    alpha : float, default 0.05
        The failure probability.

    Returns
    -------
    BoundTerms
    """
    t, d, sqrt_n = _compute_uniform_t(n, alpha), space.dimension, math.sqrt(n)
    omega = modulus.omega(space.residual / math.sqrt(d))
    terms = {
        "dimension": (d + t) / n,
        "subspace residual": modulus.local(space.residual, d) / sqrt_n,
        "mass outside": outside * modulus.local(1, d) / sqrt_n,
        "envelope": (space.envelope * omega + t) / n,
    }
    return BoundTerms("Theorem 3.5.2", terms, modulus.local(1, d) / sqrt_n)


def prediction_terms(
    n: int,
    penalty: float,
    space: Subspace,
    entropy: EntropyFunction,
    *,
    oracle_risk: float,
    alignment: float,
    outside: float,
    alpha: float = 0.05,
) -> BoundTerms:
    """Bound the excess risk of the solution of (3.3.2) (Corollary 3.5.6).

    Parameters
    ----------
    n : int
        The sample size.
    penalty : float
        ε.
    space : Subspace
        The subspace L that approximates the atoms H′.
    entropy : callable
        T(u) of (3.4.5), such as `cover(gram).entropy`.
    oracle_risk : float
        The oracle's excess risk.
    alignment, outside : float
        The oracle's γ(log λ), and its mass Λ(H ∖ H′).
    alpha : float, default 0.05
        The failure probability.

    Returns
    -------
    BoundTerms
    """
    t, d = _compute_uniform_t(n, alpha), space.dimension
    local_entropy, log_factor = _compute_chaining_factors(space, entropy)
    min_penalty = math.sqrt(entropy(1 / math.sqrt(d)) / n) * _clip_log(d)
    terms = {
        "oracle": 2 * oracle_risk,
        "alignment": (penalty * alignment) ** 2,
        "dimension": (d + t) / n,
        "subspace residual": space.residual * math.sqrt(local_entropy / n) * log_factor,
        "mass outside": outside * min_penalty,
        "envelope": space.envelope * local_entropy / n,
    }
    return BoundTerms("Corollary 3.5.6", terms, min_penalty)


def density_terms(
    n: int,
    space: Subspace,
    entropy: EntropyFunction,
    *,
    oracle_risk: float,
    alignment: float,
    max_density: float,
    envelope: float,
    radius: float,
    alpha: float = 0.05,
) -> BoundTerms:
    """Bound ‖f_λ̂ − f*‖² without a penalty, at the minimum admissible ε (Corollary 3.6.3).

    Parameters
    ----------
    n : int
        The sample size.
    space : Subspace
        The subspace L. Its sup norm replaces the ψ₂ norm of U_L.
    entropy : callable
        T(u) of (3.4.5), such as `cover(gram).entropy`.
    oracle_risk : float
        The oracle's excess risk.
    alignment : float
        γ of a subgradient at the oracle.
    max_density, envelope : float
        sup f*, and Ψ.
    radius : float
        The maximum L₂(P) norm of an atom.
    alpha : float, default 0.05
        The failure probability.

    Returns
    -------
    BoundTerms
    """
    t, d = _compute_t(n, alpha) + _clip_log(math.log(n)), space.dimension
    local_entropy, log_factor = _compute_chaining_factors(space, entropy, envelope)
    finest_entropy = entropy(n**-0.5)
    scale = math.sqrt(max(finest_entropy, 1) * _clip_log(n) / (envelope * n))
    entropies = local_entropy * log_factor**2, envelope**2 * finest_entropy, entropy(scale)
    max_entropy = max(*entropies, _clip_log(n))
    min_penalty = radius * math.sqrt(entropy(2 / math.sqrt(d)) / n)
    terms = {
        "oracle": oracle_risk,
        "alignment": (min_penalty * alignment) ** 2 / 2,
        "dimension": (d * max_density + t) / n,
        "subspace residual": space.residual * math.sqrt(local_entropy / n) * log_factor,
        "envelope": (envelope + space.envelope) * (max_entropy + t * _clip_log(n)) / n,
    }
    return BoundTerms("Corollary 3.6.3", terms, min_penalty)


def stump_terms(
    n: int,
    sparsity: int,
    block_count: int,
    *,
    oracle_risk: float,
    sobolev_norm: float,
    background_mass: float,
    alpha: float = 0.05,
) -> BoundTerms:
    """Bound the excess risk for stumps on independent coordinates (Corollary 3.7.3).

    Parameters
    ----------
    n : int
        The sample size.
    sparsity, block_count : int
        The number d of relevant coordinates, and the number N of all coordinates.
    oracle_risk : float
        The oracle's excess risk.
    sobolev_norm : float
        The maximum Sobolev norm of a block's log λ.
    background_mass : float
        δ, the mass of each irrelevant block.
    alpha : float, default 0.05
        The failure probability.

    Returns
    -------
    BoundTerms
    """
    t, log_blocks = _compute_t(n, alpha), _clip_log(block_count)
    if not 1 <= sparsity <= block_count:
        raise ValueError(f"sparsity must be from 1 to block_count={block_count}, not {sparsity}.")
    min_penalty = _clip_log(sparsity) * math.sqrt(log_blocks / n)
    terms = {
        "oracle": 2 * oracle_risk,
        "rate": (sparsity * log_blocks) ** (1 / 3) * _clip_log(n * sparsity) / n**STUMP_EXPONENT,
        "alignment": sparsity * (min_penalty * sobolev_norm) ** 2,
        "mass outside": background_mass * (block_count - sparsity) * math.sqrt(log_blocks / n),
        "confidence": t / n,
    }
    return BoundTerms("Corollary 3.7.3", terms, min_penalty)


def location_terms(
    n: int,
    sparsity: int,
    smoothness: float,
    *,
    oracle_risk: float,
    sobolev_norm: float,
    max_density: float,
    min_density: float,
    block_count: int | None = None,
    alpha: float = 0.05,
) -> BoundTerms:
    """Bound the squared L₂ error for a location family (Corollaries 3.7.4 and 3.7.5).

    Parameters
    ----------
    n : int
        The sample size.
    sparsity : int
        d.
    smoothness : float
        The kernel's Hölder exponent β.
    oracle_risk : float
        The oracle's excess risk.
    sobolev_norm : float
        ‖ŵ/ĥ‖.
    max_density, min_density : float
        The range of the density on its support.
    block_count : int, optional
        N kernels with disjoint supports (3.7.4). The default is one kernel (3.7.5).
    alpha : float, default 0.05
        The failure probability.

    Returns
    -------
    BoundTerms
    """
    t, exponent = _compute_t(n, alpha), get_density_exponent(smoothness)
    if not (sparsity >= 1 and 0 < min_density <= max_density):
        raise ValueError("sparsity must be at least 1, and 0 < min_density ≤ max_density.")
    power, log_power = 1 / (1 + smoothness), 3 * smoothness / (2 * smoothness + 1)
    log_size = _clip_log(max(block_count or 1, n * sparsity))
    log_scaled = _clip_log(max(block_count or 1, n * sparsity / max_density))
    scale = max_density if block_count is None else math.sqrt(max_density)
    log_factor = log_size if block_count is None else log_scaled
    numerator = log_scaled**log_power * max_density ** (power / 2)
    theta = math.sqrt(numerator / (min_density * sparsity**power))
    terms = {
        "oracle": oracle_risk,
        "rate": (sparsity**smoothness * scale) ** power * log_factor**log_power / n**exponent,
        "alignment": sparsity * log_size * sobolev_norm**2 / n,
        "confidence": theta * (t + _clip_log(math.log(n))) * _clip_log(n) / n ** (1 - power / 4),
    }
    name = "Corollary 3.7.5" if block_count is None else "Corollary 3.7.4"
    return BoundTerms(name, terms, math.sqrt(log_size / n))
