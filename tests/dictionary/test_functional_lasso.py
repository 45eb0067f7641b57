import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.linear_model import LinearRegression, lars_path
from sklearn.model_selection import KFold, cross_val_predict

from explorer.dictionary import FunctionalLasso, functional_path


def make_curves(row_count, point_count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, point_count)).cumsum(axis=1) / point_count**0.5
    return X, 5 + X[:, point_count // 4] - 2 * X[:, point_count // 2] + 0.1 * rng.normal(
        size=row_count
    )


@pytest.mark.parametrize("shape", [(30, 60), (200, 20)])
def test_path_matches_cvxpy(shape):
    X, y = make_curves(*shape)
    masses = np.random.default_rng(1).dirichlet(np.ones(len(y)))
    path = functional_path(X, y, [1e-3, 0.1], sample_weight=masses)
    for penalty, coefficients, actual_intercept in zip(
        path.penalties, path.coefficients, path.intercepts, strict=True
    ):
        slope, intercept = cp.Variable(shape[1]), cp.Variable()
        objective = masses @ cp.square(y - intercept - X @ slope) + penalty * cp.norm1(slope)
        cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
        np.testing.assert_allclose(coefficients, slope.value, atol=1e-3)
        assert actual_intercept == pytest.approx(intercept.value, abs=1e-3)


def test_wide_path_matches_lars():
    X, y = make_curves(120, 200)
    path = functional_path(X, y)
    knots, _, slopes = lars_path(X - X.mean(axis=0), y - y.mean(), method="lasso", max_iter=2000)
    is_covered = path.penalties / 2 > knots[-2]
    expected = [np.interp(-path.penalties[is_covered] / 2, -knots, slope) for slope in slopes]
    assert is_covered.sum() > 70
    np.testing.assert_allclose(path.coefficients[is_covered], np.transpose(expected), atol=1e-3)
    assert not path.coefficients[0].any()
    assert path.coefficients[1].any()
    assert path.gaps.max() <= 1e-9 * y.var()


def test_image_fit_preserves_shape_and_recovers_support():
    rng = np.random.default_rng(0)
    images = gaussian_filter(rng.normal(size=(200, 12, 10)), (0, 1, 1))
    y = images[:, 3, 7] - images[:, 9, 2] + 0.02 * rng.normal(size=200)
    model = FunctionalLasso().fit(images, y)
    assert model.coef_path_.shape == (len(model.penalties_), 12, 10)
    assert (model.coef_.argmax(), model.coef_.argmin()) == (37, 92)
    with pytest.raises(ValueError, match="must have shape"):
        model.predict(images[:, :, :5])


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_fit_is_invariant_to_units(unit):
    X, y = make_curves(60, 30)
    rescaled = FunctionalLasso().fit(X / unit, y * unit).predict(X / unit) / unit
    np.testing.assert_allclose(rescaled, FunctionalLasso().fit(X, y).predict(X), atol=1e-6)


def test_constant_and_duplicate_columns_do_not_change_predictions():
    X, y = make_curves(60, 30)
    padded = np.column_stack([X, X, np.ones(60)])
    expected = FunctionalLasso(0.01).fit(X, y).predict(X)
    np.testing.assert_allclose(FunctionalLasso(0.01).fit(padded, y).predict(padded), expected, 1e-5)
    assert FunctionalLasso().fit(0 * X, y).predict(X) == pytest.approx(y.mean())
    assert FunctionalLasso().fit(X, 0 * y + 2).predict(X) == pytest.approx(2)


def test_vanishing_penalty_gives_least_squares():
    X, y = make_curves(100, 8)
    expected = LinearRegression().fit(X, y).coef_
    np.testing.assert_allclose(FunctionalLasso(1e-15).fit(X, y).coef_, expected, atol=1e-7)


def test_tecator_rmse_is_below_three(data):
    frame = pd.read_csv(data / "tecator.csv").drop_duplicates()
    folds = KFold(5, shuffle=True, random_state=1)
    predicted = cross_val_predict(FunctionalLasso(), frame.filter(like="x_"), frame.fat, cv=folds)
    assert np.sqrt(np.mean((predicted - frame.fat) ** 2)) < 3


def test_target_outlier_warns():
    X, y = make_curves(100, 40)
    with pytest.warns(UserWarning, match=r"outliers.*1e\+06"):
        FunctionalLasso().fit(X, np.r_[1e6, y[1:]])
