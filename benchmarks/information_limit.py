"""The asymptotic lower limit of the excess risk on a smooth problem, for any active learner.

Let the boundary S = {η = 0} have the slope s = |∇η| > 0, and let Π have the density p. Suppose that
η is known up to k parameters θ, which displace S along its normal by φ(x)·θ, and write g = s·φ.

- An error Δ in θ has the excess risk ½·ΔᵀAΔ to second order, with A = ∫_S g·gᵀ·p/s.
- A label at x in S has the Fisher information g·gᵀ. So N labels from a design ξ on S have N·M(ξ),
  with M(ξ) = ∫ g·gᵀ dξ.

By the Cramér–Rao bound, in its local asymptotic minimax form, N times the excess risk is at least

    min over ξ of ½·tr(A·M(ξ)⁻¹).

With one offset for each crossing in d = 1, this is (Σ √(p/(2s)))². The design ξ ∝ p/s gives
(k/2)·∫_S p/s for any φ, which is the minimum on a sphere.

The limit assumes that the information |∇η|²/(1 − η²) is largest on S along each normal, and that N
is large enough for η to be linear within the error. It charges nothing for finding the components
of S, for their shapes, or for regions where η is near 0 without crossing it.
"""

from collections.abc import Callable

import numpy as np
from sklearn.cluster import DBSCAN

from explorer.arrays import Floats
from explorer.problems import Problem

# (points of S, ∇η there) -> g, of shape (n_points, n_parameters)
type Sensitivity = Callable[[Floats, Floats], Floats]

_NODE_COUNT = 2**18
_SHELL_HALF_WIDTH = 0.02  # the nodes with |η| below this represent S
_COMPONENT_GAP = 0.08


def compute_sphere_sensitivity(points: Floats, gradient: Floats) -> Floats:
    """Each component has an unknown center and radius; in d = 1, each crossing an offset."""
    component = DBSCAN(_COMPONENT_GAP, min_samples=1).fit_predict(points)
    columns = gradient
    if points.shape[1] > 1:
        columns = np.column_stack([gradient, np.linalg.norm(gradient, axis=1)])
    return np.hstack([columns * (component == index)[:, None] for index in np.unique(component)])


def compute_wave_sensitivity(points: Floats, gradient: Floats) -> Floats:
    """The sinusoid of `wave` has an unknown offset, amplitude, phase and frequency."""
    x = points[:, 0]
    angle = 2.6 * np.pi * x + 0.4
    columns = np.ones(len(x)), np.sin(angle), np.cos(angle), x * np.cos(angle)
    return gradient[:, 1:] * np.column_stack(columns)


# `rough` is absent, because its slope is infinite and its boundary is not differentiable.
SENSITIVITIES: dict[str, Sensitivity] = {
    "thesis": compute_sphere_sensitivity,
    "crossings": compute_sphere_sensitivity,
    "wave": compute_wave_sensitivity,
    "islands": compute_sphere_sensitivity,
    "ball": compute_sphere_sensitivity,
}


def compute_information_limit(problem: Problem, sensitivity: Sensitivity) -> tuple[float, int]:
    """Return the limit of N times the excess risk under a uniform Π, and the parameter count."""
    points, gradient, weights = _discretize_boundary(problem)
    g = sensitivity(points, gradient)
    risk_matrix, design = g.T @ (weights[:, None] * g), weights / weights.sum()
    for _ in range(300):  # the multiplicative algorithm for an L-optimal design
        solved = g @ np.linalg.inv(g.T @ (design[:, None] * g))
        derivatives = np.vecdot(solved @ risk_matrix, solved)
        trace = design @ derivatives
        design *= np.sqrt(derivatives)
        design /= design.sum()
    # By the equivalence theorem this is at most the minimum, and equal to it at convergence.
    return float(trace**2 / derivatives.max() / 2), g.shape[1]


def _discretize_boundary(problem: Problem) -> tuple[Floats, Floats, Floats]:
    """Return points of S, ∇η there, and quadrature weights for ∫_S p/s."""
    if problem.dimension == 1:  # sign changes, since η can also touch 0 without crossing it
        grid = (np.arange(_NODE_COUNT)[:, None] + 0.5) / _NODE_COUNT
        points = grid[np.flatnonzero(np.diff(problem.eta(grid) > 0))]
    else:
        nodes, eta = problem.quadrature(_NODE_COUNT)
        points = nodes[np.abs(eta) < _SHELL_HALF_WIDTH]
    steps = 1e-6 * np.eye(problem.dimension)
    differences = [problem.eta(points + step) - problem.eta(points - step) for step in steps]
    gradient = np.column_stack(differences) / 2e-6
    if problem.dimension == 1:
        return points, gradient, 1 / np.abs(gradient[:, 0])
    return points, gradient, np.full(len(points), 1 / (2 * _SHELL_HALF_WIDTH * _NODE_COUNT))
