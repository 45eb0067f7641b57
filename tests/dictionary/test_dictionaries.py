import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from explorer.dictionary import (
    ConvergenceError,
    Fourier,
    Grid,
    Matrix,
    Parametric,
    Steps,
    Stumps,
    Union,
    refine,
    solve_mixture,
)

T = np.linspace(0, 1, 41)


def evaluate_sigmoid(x, t):
    return np.tanh(8 * (x - t))


def build_step_matrix(x, low):
    return np.where(x[:, :, None] <= T, 1.0, low).reshape(len(x), -1)


# Each dictionary on points with three coordinates, and its explicit matrix.
CASES = {
    "steps": (lambda x: Steps(x, 41), lambda x: build_step_matrix(x, 0)),
    "stumps": (lambda x: Stumps(x, 41), lambda x: build_step_matrix(x, -1)),
    "fourier": (
        lambda x: Fourier(x, Grid(np.outer(T, [1, 2, 3]), np.ones(41))),
        lambda x: np.cos(np.outer(x @ [1, 2, 3], T)),
    ),
    "parametric": (
        lambda x: Parametric(lambda x, t: evaluate_sigmoid(x[..., 0], t), x, 41),
        lambda x: evaluate_sigmoid(x[:, :1], T),
    ),
    "matrix": (Matrix, lambda x: x),
    "union": (
        lambda x: Union([Stumps(x, 41), Matrix(x), Steps(x, 41)]),
        lambda x: np.hstack([build_step_matrix(x, -1), x, build_step_matrix(x, 0)]),
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("row_count", [20, 5000])  # 5000 uses the histogram algorithm
def test_dictionary_operations_match_explicit_matrix(name, row_count):
    build_dictionary, build_matrix = CASES[name]
    rng = np.random.default_rng(0)
    x, new_x = rng.integers(81, size=(2, row_count, 3)) / 80  # half fall on a threshold
    atoms, matrix = build_dictionary(x), build_matrix(x)
    weights, masses = rng.normal(size=atoms.shape[1]), rng.random(row_count)
    subset = rng.permutation(atoms.shape[1])[: 3 * atoms.shape[1] // 4]
    for actual, expected in [
        (atoms.columns(subset), matrix[:, subset]),
        (atoms.mix(weights), matrix @ weights),
        (atoms.correlate(masses), masses @ matrix),
        (atoms.gram(), matrix.T @ matrix / row_count),
        (atoms.gram(masses, subset), (matrix[:, subset].T * masses) @ matrix[:, subset]),
        (atoms.compute_squared_norms(masses), masses @ matrix**2),
        (atoms.at(new_x).mix(weights), build_matrix(new_x) @ weights),
    ]:
        np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("penalty", [1e-3, 0])
def test_dictionary_solution_matches_explicit_matrix(name, penalty):
    build_dictionary, build_matrix = CASES[name]
    x = np.random.default_rng(0).random((300, 3))
    atoms, y = build_dictionary(x), np.sign(0.6 - x[:, 0] * x[:, 1] - x[:, 2] / 2)
    fit = solve_mixture(atoms, y, penalty, "logit")
    matrix_fit = solve_mixture(build_matrix(x), y, penalty, "logit", base=atoms.base)
    assert fit.objective == pytest.approx(matrix_fit.objective, abs=2e-9)


def test_union_gives_parts_equal_mass_and_distinct_blocks():
    x = np.random.default_rng(0).random((5, 2))
    union = Union([Stumps(x, 9), Matrix(x)])
    np.testing.assert_allclose(np.bincount(union.blocks, union.base), [0.25, 0.25, 0.5])


def test_unpenalized_steps_equal_isotonic_regression():
    rng = np.random.default_rng(0)
    x = np.sort(rng.random(200))
    y = 1 - x**2 + 0.2 * rng.normal(size=200)
    steps = Steps(x, Grid.between(x))
    fitted = steps.mix(solve_mixture(steps, y, 0).weights)
    np.testing.assert_allclose(
        fitted, isotonic_regression(y, increasing=False).x.clip(0, 1), atol=1e-6
    )


def test_thresholds_span_points_outside_unit_interval():
    x = np.linspace(1000, 1010, 50)
    for grid in (33, Grid.between(x)):
        stumps, y = Stumps(x, grid), np.sign(1005 - x)
        assert solve_mixture(stumps, y, 0).risk < 1e-9


@pytest.mark.parametrize("kind", ["steps", "parametric", "fourier"])
def test_refine_error_bounds_true_error(kind):
    rng = np.random.default_rng(0)
    x = rng.random(150)
    y = np.cos(2 * x) + 0.1 * rng.normal(size=150)
    build_dictionary = {
        "steps": lambda size: Steps(x, size),
        "parametric": lambda size: Parametric(evaluate_sigmoid, -x + 1, size),
        "fourier": lambda size: Fourier(5 * x, size),
    }[kind]
    reference = Steps(x, Grid.between(x)) if kind == "steps" else build_dictionary(4097)
    expected = reference.mix(solve_mixture(reference, y, 1e-2).weights)
    result = refine(build_dictionary, y, 1e-2)
    error = np.sqrt(np.mean((result.dictionary.mix(result.mixture.weights) - expected) ** 2))
    assert error <= result.error <= 1e-3


def test_refine_raises_at_max_nodes():
    x = np.random.default_rng(0).random(300)
    with pytest.raises(ConvergenceError, match="still changed"):
        refine(lambda size: Steps(x, size), 1 - x, 1e-4, accuracy=1e-9, max_nodes=100)


@pytest.mark.parametrize(
    ("build_dictionary", "message"),
    [
        (lambda: Parametric(lambda x, t: x, [0.1, 0.2]), "must return shape"),
        (lambda: Fourier(np.eye(2)), "2 coordinates"),
        (lambda: Steps([0.5], Grid(T[::-1], T)), "increasing"),
        (lambda: Union([Steps([0.5]), Steps([0.1, 0.2])]), "same points"),
        (lambda: Stumps([0.5], 1), "size ≥ 2"),
    ],
)
def test_constructors_reject_invalid_input(build_dictionary, message):
    with pytest.raises(ValueError, match=message):
        build_dictionary()


def test_stumps_reject_different_column_count():
    with pytest.raises(ValueError, match="needs 2 columns, not 1"):
        Stumps(np.eye(2)).at([0.5])
