"""Generators of mixture problems, and reference solvers for them."""

import warnings

import cvxpy as cp
import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import logsumexp, softmax


def make_stumps(point_count, atom_count, rng):
    """Return a matrix of stumps on ten coordinates, and an additive signal."""
    x = rng.random((point_count, 10))
    thresholds = np.linspace(0, 1, atom_count // 10 + 2)[1:-1]
    values = np.where(x[:, :, None] <= thresholds, 1.0, -1.0).reshape(point_count, -1)
    return values, 0.5 * np.cos(np.pi * x[:, 0]) + 0.3 * np.sign(0.4 - x[:, 1]) - 0.2 * x[:, 2]


def make_bumps(point_count, atom_count, rng):
    """Return Gaussian bumps with a numerically singular Gram matrix, and a signal."""
    x = rng.random(point_count)
    values = np.exp(-(((x[:, None] - np.linspace(0, 1, atom_count)) / 0.1) ** 2) / 2)
    return values, values[:, rng.choice(atom_count, 3)].mean(axis=1)


def make_correlated_atoms(point_count, atom_count, rng):
    """Return atoms with pairwise correlation 0.95, and a signal."""
    common = rng.normal(size=(point_count, 1))
    values = 0.95**0.5 * common + 0.05**0.5 * rng.normal(size=(point_count, atom_count))
    return values, values[:, rng.choice(atom_count, 10)].mean(axis=1)


def make_autoregressive_atoms(point_count, atom_count, rng):
    """Return atoms with correlation 0.99 between neighbors, and a signal."""
    values = rng.normal(size=(atom_count, point_count))
    for atom in range(1, atom_count):
        values[atom] = 0.99 * values[atom - 1] + (1 - 0.99**2) ** 0.5 * values[atom]
    return values.T.copy(), values[rng.choice(atom_count, 5)].mean(axis=0)


FAMILIES = {
    "stumps": make_stumps,
    "bumps": make_bumps,
    "models": make_correlated_atoms,
    "chain": make_autoregressive_atoms,
}


def make_mixture_problem(family, point_count, atom_count, loss="squared", seed=0):
    rng = np.random.default_rng(seed)
    values, signal = FAMILIES[family](point_count, atom_count, rng)
    y = signal + 0.3 * rng.normal(size=point_count)
    return values, y if loss == "squared" else np.sign(y - np.median(y))


def solve_with_cvxpy(risk, base, penalty, **options):
    """Return the weights that minimize risk(weights) + penalty · KL, or None on failure."""
    weights = cp.Variable(len(base), nonneg=True)
    entropy = penalty * cp.sum(cp.rel_entr(weights, base)) if penalty else 0
    with warnings.catch_warnings(action="ignore"):  # "Solution may be inaccurate"
        cp.Problem(cp.Minimize(risk(weights) + entropy), [cp.sum(weights) == 1]).solve(**options)
    return weights.value


def make_quadratic_risk(values, y):
    gram, linear = cp.psd_wrap(values.T @ values / len(y)), y @ values / len(y)
    return lambda weights: cp.quad_form(weights, gram) - 2 * linear @ weights


def make_empirical_risk(values, y, loss, masses):
    losses = {
        "squared": lambda score: cp.square(y - score),
        "logit": lambda score: cp.logistic(-cp.multiply(y, score)) / np.log(2),
        "exponential": lambda score: cp.exp(-cp.multiply(y, score)),
    }
    return lambda weights: masses @ losses[loss](values @ weights)


def solve_dual_with_lbfgs(values, y, penalty):
    """Minimize the penalized squared loss through its smooth dual, to machine precision."""

    def compute_negative_dual(dual):
        logits = -(dual @ values) / (len(y) * penalty)
        value = np.mean(dual * y + dual**2 / 4) + penalty * logsumexp(logits)
        return value, (y + dual / 2 - values @ softmax(logits)) / len(y)

    options = {"ftol": 0, "gtol": 1e-12, "maxiter": 2000}
    dual = minimize(compute_negative_dual, 0 * y, jac=True, method="L-BFGS-B", options=options).x
    return softmax(-(dual @ values) / (len(y) * penalty))


def solve_with_nnls(values, y):
    """Minimize the unpenalized squared loss, with a heavily weighted row for the constraint."""
    constraint_weight = 1e3 * len(y) ** 0.5
    matrix = np.vstack([np.full(values.shape[1], constraint_weight), values])
    return nnls(matrix, np.r_[constraint_weight, y], maxiter=50 * values.shape[1])[0]
