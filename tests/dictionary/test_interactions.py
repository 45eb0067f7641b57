import pickle
from concurrent.futures import CancelledError

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from threadpoolctl import threadpool_limits

from explorer.dictionary import MixtureClassifier, MixtureRegressor
from explorer.progress import listen_to_progress

RNG = np.random.default_rng(0)
X, X_TEST = RNG.uniform(-1, 1, (2, 1500, 4))
NOISE = 0.2 * RNG.normal(size=1500)


def compute_signal(x):
    return 2 * x[:, 0] * x[:, 1] + np.sin(3 * x[:, 2])


Y = compute_signal(X) + NOISE


@pytest.fixture(scope="module")
def model():
    return MixtureRegressor().fit(X, Y)


def compute_test_error(estimator):
    return np.mean((estimator.predict(X_TEST) - compute_signal(X_TEST)) ** 2)


def test_a_product_is_learned_where_the_additive_model_misses_it(model):
    additive = MixtureRegressor(max_order=1).fit(X, Y)
    assert compute_test_error(additive) == pytest.approx(4 / 9, rel=0.15)  # Var(2·x₀·x₁)
    assert compute_test_error(model) < 0.02
    assert (model.has_interactions_, additive.has_interactions_) == (True, False)
    assert model.cv_loss_ == pytest.approx(0.04 + compute_test_error(model), rel=0.3)


def test_the_effects_are_the_functional_anova_of_the_signal(model):
    assert list(model.pair_shapes_) == [(0, 1)]
    pair, shapes = model.pair_shapes_[0, 1], model.shapes_
    assert pair["count"].sum() == len(X)
    assert np.std(pair.effect - 2 * pair["first"] * pair.second) < 0.12
    assert np.std(shapes[2].effect - np.sin(3 * shapes[2].value)) < 0.07
    assert max(shapes[index].effect.std() for index in (0, 1, 3)) < 0.07
    share = (4 / 9) / np.var(compute_signal(X))
    assert model.pair_importances_[0, 1] == pytest.approx(share, rel=0.2)
    assert model.unexplained_share_ < 0.04
    assert model.feature_importances_.argmin() == 3


def test_the_unexplained_share_is_what_the_shapes_and_pairs_leave():
    table = pd.DataFrame(np.digitize(X, [-0.6, 0.2]).astype(float))
    y = table[0] * table[1] * table[2] + NOISE
    fitted = MixtureRegressor().fit(table, y)
    residuals = (predictions := fitted.predict(table)) - fitted.intercept_
    for name, shape in fitted.shapes_.items():
        residuals -= np.interp(table[name], shape.value, shape.effect)
    for names, pair in fitted.pair_shapes_.items():
        cells = pd.MultiIndex.from_frame(table[list(names)])
        residuals -= pair.set_index(["first", "second"]).effect[cells].to_numpy()
    assert fitted.unexplained_share_ > 0.01
    assert np.var(residuals) / predictions.var() == pytest.approx(fitted.unexplained_share_)


@pytest.mark.parametrize("signal_scale", [0, 1])
def test_an_additive_table_gets_the_additive_model(signal_scale):
    y = signal_scale * (np.sin(3 * X[:, 2]) + X[:, 0]) + NOISE
    fitted, additive = (MixtureRegressor(max_order=order).fit(X, y) for order in (None, 1))
    assert not fitted.has_interactions_ and fitted.pair_shapes_ == {}
    assert fitted.pair_importances_.empty and fitted.unexplained_share_ == 0
    np.testing.assert_array_equal(fitted.predict(X_TEST), additive.predict(X_TEST))


@pytest.mark.parametrize(("max_order", "expected"), [(2, 0), (None, 2)])
def test_max_order_bounds_the_columns_in_a_product(max_order, expected):
    fitted = MixtureRegressor(max_order=max_order).fit(X, 2 * (X[:, :3] > 0).all(1) + NOISE)
    signs = np.array(np.meshgrid(*[[-1, 1]] * 3, [1])).reshape(4, -1).T
    third_difference = signs.prod(axis=1) @ fitted.predict(0.5 * signs)
    assert fitted.has_interactions_
    assert third_difference == pytest.approx(expected, abs=0.2 * expected + 1e-9)


@pytest.mark.parametrize("loss", ["logit", "exponential"])
@pytest.mark.parametrize("class_count", [2, 3])
def test_probabilities_follow_an_interaction(loss, class_count):
    def compute_probability(x):
        return expit(8 * x[:, 0] * x[:, 1])

    y = (np.random.default_rng(1).random(len(X)) < compute_probability(X)).astype(int)
    y *= 1 + (class_count == 3) * (X[:, 2] > 0)
    fitted = MixtureClassifier(loss=loss).fit(X, y)
    errors = 1 - fitted.predict_proba(X_TEST)[:, 0] - compute_probability(X_TEST)
    assert np.sqrt(np.mean(errors**2)) < 0.12  # 0.31 for an additive model
    outputs = [0, 1, 2] if class_count == 3 else ["effect"]
    assert list(fitted.pair_shapes_[0, 1]) == ["first", "second", "count", *outputs]


def test_text_dates_and_missing_values_interact():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(300 * X[:, 0]), "D")
    table = pd.DataFrame({"day": days, "site": np.where(X[:, 1] > 0, "north", "south")})
    table.loc[X[:, 2] > 0.6, "day"] = pd.NaT
    signal = np.where(table.day.isna(), 2, X[:, 0]) * np.sign(X[:, 1])
    fitted = MixtureRegressor().fit(table, signal + NOISE)
    assert np.mean((fitted.predict(table) - signal) ** 2) < 0.02
    pair = fitted.pair_shapes_["day", "site"]
    assert pair["first"].dtype.kind == "M" and set(pair.second) == {"north", "south"}
    assert pair["count"][pair["first"].isna()].sum() == table.day.isna().sum()
    stored_otherwise = table.assign(day=table.day.astype("str"), site=table.site.str.upper())
    np.testing.assert_allclose(fitted.predict(stored_otherwise), fitted.predict(table))


@pytest.mark.parametrize("max_cells", [4, 256])
def test_rare_categories_and_one_named_other_share_a_group_of_a_pair(max_cells):
    rare_names = np.char.add("site ", (np.arange(len(X)) % 30).astype(str))
    sites = np.select([X[:, 1] > 0, X[:, 1] > -0.3], ["north", "(other)"], rare_names)
    table = pd.DataFrame({"dose": X[:, 0], "site": sites})
    fitted = MixtureRegressor(max_cells=max_cells).fit(table, X[:, 0] * np.sign(X[:, 1]) + NOISE)
    pair = fitted.pair_shapes_["dose", "site"]
    assert not pair.duplicated(["first", "second"]).any()
    counts = pair.groupby("second")["count"].sum()
    expected = table.site.where(table.site.isin(counts.index), "(other)").value_counts()
    assert counts.to_dict() == expected.to_dict()


def test_classes_of_one_row_do_not_count_as_evidence_of_an_interaction():
    y = (X[:, 0] + X[:, 1] + 2 * NOISE > 0).astype(int)[:500]
    y[:8] = np.arange(2, 10)
    assert not MixtureClassifier().fit(X[:500, :2], y).has_interactions_


def test_a_contingency_table_gives_its_frequencies():
    table = pd.DataFrame({"drug": list("aabb") * 2, "sex": list("fmfm") * 2})
    counts = [90, 20, 30, 80, 10, 80, 70, 20]
    fitted = MixtureClassifier().fit(table, [1] * 4 + [0] * 4, sample_weight=counts)
    assert fitted.predict_proba(table[:4])[:, 1] == pytest.approx([0.9, 0.2, 0.3, 0.8], abs=0.05)


def test_groups_stop_products_from_memorizing_subjects():
    rng, subjects = np.random.default_rng(2), np.arange(100).repeat(8)
    x = rng.normal(size=(100, 4))[subjects] + 0.01 * rng.normal(size=(800, 4))
    y = rng.normal(size=100)[subjects] + 0.1 * rng.normal(size=800)
    assert MixtureRegressor().fit(x, y, groups=subjects).predict(X_TEST).std() < 0.25


def test_units_and_the_scale_of_weights_do_not_matter(model):
    fitted = MixtureRegressor().fit(1024 * X, 64 * Y, sample_weight=np.full(len(X), 1e-3))
    np.testing.assert_allclose(fitted.predict(1024 * X_TEST), 64 * model.predict(X_TEST))
    np.testing.assert_allclose(
        fitted.pair_shapes_[0, 1].effect, 64 * model.pair_shapes_[0, 1].effect
    )


def test_rows_of_weight_zero_and_outliers_do_not_reach_the_products():
    y, weights = Y.copy(), np.r_[np.zeros(300), np.ones(1200)]
    y[:300], y[400] = -Y[:300], -9999
    with pytest.warns(UserWarning, match="outlier"):
        fitted = MixtureRegressor().fit(X, y, sample_weight=weights)
    assert compute_test_error(fitted) < 0.03


def test_the_huber_loss_learns_a_product_under_heavy_tails():
    y = compute_signal(X) + 0.1 * np.random.default_rng(3).standard_cauchy(len(X))
    assert compute_test_error(MixtureRegressor(loss="huber").fit(X, y)) < 0.1


@pytest.mark.parametrize("thread_count", [1, 3])
def test_the_fit_is_silent_and_independent_of_threads(model, thread_count, capfd, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(thread_count))
    with threadpool_limits(thread_count, user_api="openmp"):
        restored = pickle.loads(pickle.dumps(MixtureRegressor().fit(X, Y)))
        np.testing.assert_array_equal(restored.predict(X_TEST), model.predict(X_TEST))
    assert capfd.readouterr() == ("", "")


def test_the_search_reports_progress_and_can_be_cancelled():
    def cancel_search(stage, completed, total):
        if stage == "Searching for interactions" and completed:
            raise CancelledError

    with listen_to_progress(cancel_search), pytest.raises(CancelledError):
        MixtureRegressor().fit(X, Y)


def test_given_hyperparameters_give_an_additive_model():
    assert not MixtureRegressor(0.1, 20).fit(X, Y).has_interactions_


def test_an_order_below_one_is_refused():
    with pytest.raises(ValueError, match="max_order"):
        MixtureRegressor(max_order=0).fit(X, Y)


def test_a_product_of_steps_is_located_to_within_a_few_rows():
    def compute_steps(x):
        return np.sign(x[:, 0] - 0.13) * np.sign(x[:, 1] + 0.07)

    fitted = MixtureRegressor().fit(X[:500], compute_steps(X[:500]) + NOISE[:500])
    assert np.mean(np.sign(fitted.predict(X_TEST)) != compute_steps(X_TEST)) < 0.01
