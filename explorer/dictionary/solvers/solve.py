"""The entropy-penalized problems (3.3.1), (3.3.2) and (3.6.2), at one penalty or along a path."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats
from explorer.cancellation import raise_if_cancelled
from explorer.dictionary.atoms import Matrix, Union
from explorer.dictionary.base import Dictionary
from explorer.dictionary.losses import Loss, TemperedLoss, get_loss, is_squared_loss
from explorer.dictionary.solvers.active_set import minimize_on_simplex
from explorer.dictionary.solvers.mixture import (
    EPSILON,
    TOLERANCE,
    ConvergenceError,
    Mixture,
    compute_floored_log,
)
from explorer.dictionary.solvers.newton import minimize_with_entropy
from explorer.dictionary.solvers.risks import EmpiricalRisk, QuadraticRisk, Risk
from explorer.dictionary.solvers.single_precision import make_single_precision_problem
from explorer.dictionary.user_losses import CheckedLoss, is_user_loss
from explorer.dictionary.validation import check_finite_array, check_vector, normalize_weights
from explorer.threads import limit_blas_threads

MAX_STEPS = 500
MAX_TEMPERED_SCORE = 10
MAX_RISK = 1e250  # beyond it, gradients and curvatures overflow
MIN_OFFSET_RATIO = 300  # of y to the residuals; its square multiplies the Hessian's rounding error
OFFSET_SAMPLE_SIZE = 32
MAX_GRAM_ERROR = 1e-5  # from rounding, relative to the squared distances between atoms


def solve_mixture(
    dictionary: Dictionary | ArrayLike,
    y: ArrayLike,
    penalty: float = 1e-3,
    loss: str | Loss = "squared",
    *,
    sample_weight: ArrayLike | None = None,
    base: ArrayLike | None = None,
    start: Mixture | None = None,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
) -> Mixture:
    """Minimize  mean loss(y, f_λ) + penalty · KL(λ ‖ base)  over the simplex.

    For the population problem, pass quadrature nodes as points, their masses as `sample_weight`
    and E[Y | x] as `y`.

    Parameters
    ----------
    dictionary : Dictionary or array-like of shape (n_points, n_atoms)
        The atoms, or the matrix H[i, j] = h_j(x_i).
    y : array-like of shape (n_points,)
        Targets. A classification loss takes ±1, or a conditional mean in between.
    penalty : float, default=1e-3
        The coefficient ε ≥ 0 of the divergence.
    loss : str or Loss, default="squared"
        "squared", "logit", "exponential", another name in `LOSSES`, or an instance.
    sample_weight : array-like of shape (n_points,), optional
        Mass of each point. Uniform by default.
    base : array-like of shape (n_atoms,), optional
        Base measure. Defaults to that of `dictionary`, which is uniform for a matrix.
    start : Mixture, optional
        Warm start.
    tolerance : float, default=1e-9
        Duality gap at which to stop.
    max_steps : int, default=500
        Maximum number of Newton steps.

    Returns
    -------
    Mixture
        The weights λ, with their objective and duality gap.

    Raises
    ------
    ConvergenceError
        If the gap exceeds `tolerance` after `max_steps` steps.

    Notes
    -----
    For ε > 0, damped Newton steps move heavy weights linearly and light ones in their logarithm, by
    conjugate gradients or a Cholesky factor, whichever is cheaper. A tall matrix with squared loss
    is first solved in single precision; the gap is always that of the full problem. For ε = 0, each
    step is a non-negative least squares problem on a small working set.

    The tolerance shrinks when the risk and the atoms' mean square together are below 0.01. In units
    so large that rounding exceeds it (about 1e4 for squared loss), a gap that has not halved in 20
    steps is accepted if it is below about 1e-14 of that scale and 1e-7 of the risk's variation over
    the simplex. With squared loss, a large offset that y shares with the atoms is subtracted first.

    Examples
    --------
    >>> solve_mixture([[1, 0], [0, 1]], [0.75, 0.25], penalty=0).weights.round(2)
    array([0.75, 0.25])
    """
    risk, measure = _make_empirical_problem(dictionary, y, loss, sample_weight, base)
    return _minimize_empirical_risk(risk, measure, [penalty], start, tolerance, max_steps)[0]


def mixture_path(
    dictionary: Dictionary | ArrayLike,
    y: ArrayLike,
    penalties: ArrayLike,
    loss: str | Loss = "squared",
    *,
    sample_weight: ArrayLike | None = None,
    base: ArrayLike | None = None,
    start: Mixture | None = None,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
) -> list[Mixture]:
    """Solve the problem of `solve_mixture` at each penalty, warm-started from the next larger.

    Parameters
    ----------
    dictionary : Dictionary or array-like of shape (n_points, n_atoms)
        The atoms, or the matrix H[i, j] = h_j(x_i).
    y : array-like of shape (n_points,)
        Targets. A classification loss takes ±1, or a conditional mean in between.
    penalties : array-like of shape (n_penalties,)
        Values of ε ≥ 0, in any order.
    loss : str or Loss, default="squared"
        A name in `LOSSES`, or an instance.
    sample_weight : array-like of shape (n_points,), optional
        Mass of each point. Uniform by default.
    base : array-like of shape (n_atoms,), optional
        Base measure. Defaults to that of `dictionary`.
    start : Mixture, optional
        Warm start for the largest penalty.
    tolerance : float, default=1e-9
        Duality gap at which to stop.
    max_steps : int, default=500
        Maximum number of Newton steps at each penalty.

    Returns
    -------
    list of Mixture
        The solutions, in the order of `penalties`.
    """
    risk, measure = _make_empirical_problem(dictionary, y, loss, sample_weight, base)
    return _minimize_empirical_risk(risk, measure, penalties, start, tolerance, max_steps)


def solve_quadratic(
    gram: ArrayLike,
    linear: ArrayLike,
    penalty: float = 1e-3,
    base: ArrayLike | None = None,
    *,
    start: Mixture | None = None,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
) -> Mixture:
    """Minimize  λᵀGλ − 2bᵀλ + penalty · KL(λ ‖ base)  over the simplex.

    With G = ⟨h_j, h_k⟩ and b the sample means of the atoms, this is L2 density estimation (3.6.2).

    Parameters
    ----------
    gram : array-like of shape (n_atoms, n_atoms)
        G, which is positive semi-definite and may be singular.
    linear : array-like of shape (n_atoms,)
        b.
    penalty, base, start, tolerance, max_steps
        See `solve_mixture`.

    Returns
    -------
    Mixture
        The weights λ, with their objective and duality gap.
    """
    return quadratic_path(
        gram, linear, [penalty], base, start=start, tolerance=tolerance, max_steps=max_steps
    )[0]


def quadratic_path(
    gram: ArrayLike,
    linear: ArrayLike,
    penalties: ArrayLike,
    base: ArrayLike | None = None,
    *,
    start: Mixture | None = None,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
) -> list[Mixture]:
    """Solve the problem of `solve_quadratic` at each penalty, warm-started from the next larger.

    Parameters
    ----------
    penalties : array-like of shape (n_penalties,)
        Values of ε ≥ 0, in any order.
    gram, linear, base, start, tolerance, max_steps
        See `solve_quadratic`.

    Returns
    -------
    list of Mixture
        The solutions, in the order of `penalties`.
    """
    matrix, vector = check_finite_array(gram, "gram", 2), check_finite_array(linear, "linear", 1)
    if matrix.shape != 2 * vector.shape:
        raise ValueError(f"gram must have shape {2 * vector.shape}, not {matrix.shape}.")
    if matrix.diagonal().min() < 0:
        raise ValueError("gram has a negative diagonal entry, so it is not positive semi-definite.")
    rounding_error = EPSILON * matrix.diagonal().max()
    max_distance = np.abs(matrix.diagonal() - 2 * matrix[0] + matrix[0, 0]).max()
    if len(vector) > 1 and rounding_error > max(tolerance, MAX_GRAM_ERROR * max_distance):
        raise ConvergenceError(
            "The differences between the atoms are lost in the rounding error of gram. Subtract "
            "their common offset before computing gram and linear."
        )
    risk, measure = QuadraticRisk(matrix, vector), normalize_weights(base, len(vector), "base")
    return minimize_along_path(risk, measure, penalties, start, tolerance, max_steps)


def _make_empirical_problem(
    dictionary: Dictionary | ArrayLike,
    y: ArrayLike,
    loss: str | Loss,
    sample_weight: ArrayLike | None,
    base: ArrayLike | None,
) -> tuple[EmpiricalRisk, Floats]:
    """Validate the arguments of `solve_mixture`, and return the risk and the base measure."""
    atoms = dictionary if isinstance(dictionary, Dictionary) else Matrix(dictionary)
    point_count, atom_count = atoms.shape
    y, loss = check_vector(y, point_count, "y"), get_loss(loss)
    masses = normalize_weights(sample_weight, point_count, "sample_weight")
    is_zero_one = y.min() == 0 and y.max() == 1 and (y == y.round()).all()
    if loss.is_classification and (is_zero_one or np.abs(y).max() > 1 + 1e-9):
        raise ValueError(
            "y must be −1 or +1, or a conditional mean in between, for a classification loss. "
            "For labels 0 and 1, pass 2·y − 1."
        )
    if is_squared_loss(loss) and np.abs(y).max() > MAX_RISK**0.5:
        raise ValueError(f"|y| exceeds {MAX_RISK**0.5:g}, so the loss overflows. Rescale y.")
    measure = atoms.base if base is None else normalize_weights(base, atom_count, "base")
    if is_user_loss(loss):
        loss = CheckedLoss(loss)
        loss.check_derivative(y, atoms.mix(measure))
    return EmpiricalRisk(atoms, y, loss, masses), measure


def _minimize_empirical_risk(
    risk: EmpiricalRisk,
    base: Floats,
    penalties: ArrayLike,
    start: Mixture | None,
    tolerance: float,
    max_steps: int,
) -> list[Mixture]:
    """Call `minimize_along_path`, after removing a large offset that y shares with the atoms."""
    if not _has_common_offset(risk):
        return minimize_along_path(risk, base, penalties, start, tolerance, max_steps)
    # The weights sum to 1, so subtracting y from every atom preserves the residuals.
    atoms = Matrix(risk.dictionary.columns() - risk.y[:, None])
    centered_risk = EmpiricalRisk(atoms, np.zeros(len(risk.y)), risk.loss, risk.masses)
    path = minimize_along_path(centered_risk, base, penalties, start, tolerance, max_steps)
    shifts = 2 * atoms.correlate(risk.masses * risk.y)
    return [replace(fit, gradient=fit.gradient + shifts @ fit.weights) for fit in path]


def _has_common_offset(risk: EmpiricalRisk) -> bool:
    """Return whether the loss is squared, and y is far larger than some stored atom's residuals."""
    parts = risk.dictionary.parts if isinstance(risk.dictionary, Union) else [risk.dictionary]
    matrices = [part.values for part in parts if isinstance(part, Matrix)]
    if not is_squared_loss(risk.loss) or len(matrices) < len(parts):
        return False
    rows = slice(None, None, len(risk.y) // OFFSET_SAMPLE_SIZE + 1)
    values = np.hstack([matrix[rows] for matrix in matrices])
    residuals = np.abs(values - risk.y[rows, None]).mean(axis=0)
    return bool(MIN_OFFSET_RATIO * residuals.min() < np.abs(risk.y[rows]).mean())


def _compute_cold_start(risk: Risk, base: Floats, penalty: float) -> Floats:
    """Return initial log-weights: those of `base`, annealed if it misclassifies by large scores.

    At such scores a Newton step reduces the loss only by a factor e.
    """
    log_weights = compute_floored_log(base)
    if not (isinstance(risk, EmpiricalRisk) and risk.loss.is_classification):
        return log_weights
    scores = risk.dictionary.mix(base)
    misclassified_scores = np.where(risk.y * np.sign(scores) < 1, np.abs(scores), 0)
    temperature = float(misclassified_scores.max()) / MAX_TEMPERED_SCORE
    while temperature > 2:
        raise_if_cancelled()
        loss = TemperedLoss(risk.loss, temperature)
        tempered_risk = EmpiricalRisk(risk.dictionary, risk.y, loss, risk.masses)
        mixture, _ = _minimize_at_penalty(
            tempered_risk, base, penalty / temperature, log_weights, 1e-6, 60
        )
        log_weights, temperature = mixture.log_weights, temperature / 3
        if mixture.risk > MAX_RISK:
            break
    return log_weights


def _minimize_at_penalty(
    risk: Risk, base: Floats, penalty: float, start: Floats, tolerance: float, max_steps: int
) -> tuple[Mixture, bool]:
    if penalty:
        return minimize_with_entropy(risk, base, penalty, start, tolerance, max_steps)
    return minimize_on_simplex(risk, base, start, tolerance, max_steps)


@limit_blas_threads()
def minimize_along_path(
    risk: Risk,
    base: Floats,
    penalties: ArrayLike,
    start: Mixture | Floats | None,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
) -> list[Mixture]:
    """Minimize  risk + penalty · KL  at each penalty. An array as `start` holds log-weights."""
    penalties = check_finite_array(penalties, "penalty", 1)
    if penalties.min() < 0:
        raise ValueError(f"penalty must not be negative, but is {penalties.min():g}.")
    if not tolerance > 0:
        raise ValueError(f"tolerance must be positive, not {tolerance}.")
    log_weights = start.log_weights if isinstance(start, Mixture) else start
    if log_weights is None:
        log_weights = _compute_cold_start(risk, base, float(penalties.max()))
    if len(log_weights) != len(base):
        raise ValueError(f"start has {len(log_weights)} weights for {len(base)} atoms.")
    solutions: dict[float, Mixture] = {}
    approximation = make_single_precision_problem(risk) if penalties.any() else None
    for penalty in sorted(set(penalties.tolist()), reverse=True):
        raise_if_cancelled()
        initial_steps, is_cold = 0, start is None and not solutions
        if approximation and (penalty >= approximation.min_penalty or is_cold):
            initial_penalty = max(penalty, approximation.min_penalty)
            initial, _ = minimize_with_entropy(
                approximation.risk, base, initial_penalty, log_weights, tolerance, max_steps // 2
            )
            log_weights, initial_steps = initial.log_weights, initial.steps
        mixture, converged = _minimize_at_penalty(
            risk, base, penalty, log_weights, tolerance, max_steps - initial_steps
        )
        mixture = replace(mixture, steps=mixture.steps + initial_steps)
        if not converged:
            cause = "" if mixture.risk < MAX_RISK else " The loss overflows: rescale the data."
            raise ConvergenceError(
                f"At {penalty=:g} the duality gap is still {mixture.gap:.2g} after "
                f"{mixture.steps} steps, above {tolerance=:g}.{cause}",
                mixture,
            )
        solutions[penalty], log_weights = mixture, mixture.log_weights
    return [solutions[penalty] for penalty in penalties.tolist()]
