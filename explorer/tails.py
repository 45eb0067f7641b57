"""The tail inequalities of section 1.2.

A `*_tail` function bounds the probability of a given deviation. A `*_deviation` or `*_threshold`
function returns the value that is exceeded with probability at most e^(−t). Both are vectorized
over their first argument. Thresholds are for Z = sup_f |Π_n f − Π f|, which is not scaled by √n.
"""

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats


def bernstein_tail(deviation: ArrayLike, variance: float, bound: float) -> Floats:
    """Bound P(|ΣX_i| ≥ s) by 2·exp(−s² / 2(B² + Ms/3)) (Theorem 1.2.1).

    Parameters
    ----------
    deviation : array_like
        The deviation s.
    variance : float
        B² = Var ΣX_i, for independent, centered X_i.
    bound : float
        M, such that |X_i| ≤ M.

    Returns
    -------
    ndarray
        The probability bound, at most 1, with the shape of `deviation`.

    Examples
    --------
    >>> print(bernstein_tail(30, variance=100, bound=1).round(4))
    0.0334
    """
    _check_non_negative(deviation=deviation, variance=variance, bound=bound)
    deviation = np.asarray(deviation, dtype=float)
    denominator = np.maximum(variance + bound * deviation / 3, np.finfo(float).tiny)
    return _compute_two_sided_bound(deviation**2 / 2 / denominator)


def bernstein_deviation(t: ArrayLike, variance: float, bound: float) -> Floats:
    """Return the deviation at which `bernstein_tail` equals e^(−t).

    Parameters
    ----------
    t : array_like
        The negative logarithm of the probability.
    variance, bound : float
        As in `bernstein_tail`.

    Returns
    -------
    ndarray
        The deviation, with the shape of `t`.
    """
    _check_non_negative(t=t, variance=variance, bound=bound)
    exponent = np.add(t, np.log(2))
    linear_term = bound * exponent / 3
    return np.asarray(linear_term + np.sqrt(linear_term**2 + 2 * variance * exponent))


def subexponential_tail(deviation: ArrayLike, n: int, norm: float, constant: float) -> Floats:
    """Bound P(|ΣX_i| ≥ s) by 2·exp(−c·min(s/V, s²/nV²)) (Theorem 1.2.2).

    Parameters
    ----------
    deviation : array_like
        The deviation s.
    n : int
        The number of independent, centered terms X_i.
    norm : float
        V, an upper bound on the ψ₁ norm of each term.
    constant : float
        c, which the theorem does not specify. Since E|X|^k ≤ k!·V^k, Bernstein's moment
        condition proves the bound for any c ≤ 1/6.

    Returns
    -------
    ndarray
        The probability bound, at most 1, with the shape of `deviation`.
    """
    check_positive(n=n, norm=norm, constant=constant)
    _check_non_negative(deviation=deviation)
    ratio = np.divide(deviation, norm)
    return _compute_two_sided_bound(constant * np.minimum(ratio, ratio**2 / n))


def subexponential_deviation(t: ArrayLike, n: int, norm: float, constant: float) -> Floats:
    """Return the deviation at which `subexponential_tail` equals e^(−t).

    Parameters
    ----------
    t : array_like
        The negative logarithm of the probability.
    n : int
        The number of terms.
    norm, constant : float
        As in `subexponential_tail`.

    Returns
    -------
    ndarray
        The deviation, with the shape of `t`.
    """
    check_positive(n=n, norm=norm, constant=constant)
    _check_non_negative(t=t)
    exponent = np.add(t, np.log(2)) / constant
    return np.asarray(norm * np.maximum(exponent, np.sqrt(n * exponent)))


def orlicz_tail(deviation: ArrayLike, norm: float, order: float = 1) -> Floats:
    """Bound P(|X| ≥ s) by 2·exp(−(s/norm)^order), which is Markov's inequality.

    Parameters
    ----------
    deviation : array_like
        The deviation s.
    norm : float
        The Orlicz norm of X for ψ(x) = exp(x^order) − 1.
    order : float, default 1
        The exponent in ψ.

    Returns
    -------
    ndarray
        The probability bound, at most 1, with the shape of `deviation`.
    """
    check_positive(norm=norm, order=order)
    _check_non_negative(deviation=deviation)
    return _compute_two_sided_bound(np.divide(deviation, norm) ** order)


def bousquet_threshold(t: ArrayLike, n: int, mean: float, variance: float, bound: float) -> Floats:
    """Return EZ + √(2t(σ² + 2U·EZ)/n) + Ut/3n, the upper threshold of Theorem 1.2.3.

    Parameters
    ----------
    t : array_like
        Z exceeds the threshold with probability at most e^(−t).
    n : int
        The sample size.
    mean : float
        EZ.
    variance : float
        σ² = sup Var f.
    bound : float
        U = sup |f − Πf|.

    Returns
    -------
    ndarray
        The threshold, with the shape of `t`.
    """
    gaussian_term = _compute_gaussian_term(t, n, mean, variance, bound)
    return np.asarray(mean + gaussian_term + bound * np.asarray(t) / (3 * n))


def klein_rio_threshold(t: ArrayLike, n: int, mean: float, variance: float, bound: float) -> Floats:
    """Return EZ − √(2t(σ² + 2U·EZ)/n) − Ut/n, the lower threshold of Theorem 1.2.4.

    Parameters
    ----------
    t : array_like
        Z is below the threshold with probability at most e^(−t).
    n : int
        The sample size.
    mean, variance, bound : float
        As in `bousquet_threshold`.

    Returns
    -------
    ndarray
        The threshold, with the shape of `t`.
    """
    gaussian_term = _compute_gaussian_term(t, n, mean, variance, bound)
    return np.asarray(mean - gaussian_term - bound * np.asarray(t) / n)


def adamczak_thresholds(
    t: ArrayLike, n: int, mean: float, variance: float, envelope_norm: float, constant: float
) -> tuple[Floats, Floats]:
    """Return EZ/K − r and K(EZ + r), where r = σ√(t/n) + Vt/n (Theorem 1.2.5).

    The class may be unbounded.

    Parameters
    ----------
    t : array_like
        Z violates each threshold with probability at most e^(−t).
    n : int
        The sample size.
    mean, variance : float
        As in `bousquet_threshold`.
    envelope_norm : float
        V, the ψ₁ norm of max_i sup_f |f(X_i)|.
    constant : float
        K. The theorem holds for a sufficiently large K, which it does not specify.

    Returns
    -------
    lower, upper : ndarray
        The thresholds, each with the shape of `t`.
    """
    check_positive(n=n, constant=constant)
    _check_non_negative(t=t, mean=mean, variance=variance, envelope_norm=envelope_norm)
    t = np.asarray(t, dtype=float)
    deviation = np.sqrt(variance * t / n) + envelope_norm * t / n
    return mean / constant - deviation, constant * (mean + deviation)


def _compute_gaussian_term(
    t: ArrayLike, n: int, mean: float, variance: float, bound: float
) -> Floats:
    check_positive(n=n)
    _check_non_negative(t=t, mean=mean, variance=variance, bound=bound)
    return np.asarray(np.sqrt(2 * np.asarray(t, dtype=float) * (variance + 2 * bound * mean) / n))


def _compute_two_sided_bound(exponent: Floats) -> Floats:
    return np.clip(2 * np.exp(-exponent), 0, 1)


def _check_non_negative(**arguments: ArrayLike) -> None:
    for name, value in arguments.items():
        values = np.asarray(value, dtype=float)
        if not np.all(np.isfinite(values) & (values >= 0)):
            raise ValueError(f"{name} must be finite and non-negative, not {value!r}.")


def check_positive(**arguments: float) -> None:
    for name, value in arguments.items():
        if not value > 0:
            raise ValueError(f"{name} must be positive, not {value}.")
