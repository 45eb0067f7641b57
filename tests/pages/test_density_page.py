from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from explorer.models.density import DensityModel
from explorer.pages.density import DensityPage
from explorer.studies.density import table as density_study
from explorer.studies.density.simulated import SAMPLE_SIZES
from explorer.views import density_table, density_text
from explorer.views.density import draw_density_estimate
from explorer.views.export import describe_plots
from explorer.views.export.table import tabulate_plots


def make_preset_model(name):
    model = DensityModel()
    model.apply_preset(name)
    return model


def make_table_model(table, **settings):
    model = DensityModel(tab="table")
    model.upload(pd.DataFrame(table), "trial.csv")
    model.param.update(**settings)
    return model


def test_every_preset_renders(draw_every_preset):
    page = DensityPage()
    draw_every_preset(page)
    assert len(draw_density_estimate(page.model.estimate).items) == 2


def test_preset_results_match_preset_names():
    for name, expected_text in {
        "Too much penalty": "too smooth",
        "Atoms too wide": "cannot form the truth",
        "Atoms too narrow": "random error leads",
    }.items():
        assert expected_text in density_text.render_diagnosis(make_preset_model(name).estimate), (
            name
        )
    sparse = make_preset_model("Sparse with no penalty").estimate
    assert np.count_nonzero(sparse.empirical.weights) <= 12
    assert sparse.population.compute_mass_outside(sparse.empirical) < 0.05
    assert (
        make_preset_model("The comb, self-tuned").tuned.error
        < make_preset_model("No one width fits").estimate.error
    )


@pytest.mark.parametrize(
    "settings", [{}, {"kernel": "box", "penalty": 0}, {"density": "Lognormal", "width": 0.1}]
)
def test_displayed_errors_match_numerical_integrals(settings):
    model = DensityModel(**settings)
    estimate, truth, sample = model.estimate, model.truth, model.sample
    family = estimate.population.family
    error = truth.squared_error(lambda x: family.mix(estimate.empirical.weights, x))
    assert estimate.error == pytest.approx(error, rel=0.05)

    def compute_kernel_error(factor):
        width = factor * sample.kernel_estimate.bandwidth / sample.points.std(ddof=1)
        return truth.squared_error(stats.gaussian_kde(sample.points, width))

    assert sample.kernel_error == pytest.approx(compute_kernel_error(1), rel=0.03)
    assert compute_kernel_error(1) < min(compute_kernel_error(0.7), compute_kernel_error(1.4))


def test_oracle_inequalities_hold_and_error_slope_is_minus_one():
    model = make_preset_model("Theorem 3.6.1")
    assert density_text.render_oracle_table(model.oracle).count(">holds<") == 2
    mixture_slope, kernel_slope = np.polyfit(
        np.log(SAMPLE_SIZES[:5]), np.log(model.mean_errors[:5]), 1
    )[0]
    assert mixture_slope < kernel_slope - 0.05
    assert mixture_slope == pytest.approx(-1, abs=0.2)


def test_held_out_loss_is_near_entropy_and_predictions_keep_all_rows():
    x = np.r_[np.nan, 50 * np.random.default_rng(0).exponential(size=1500)]
    model = make_table_model({"name": "=1+1", "wait": x}, bounds="positive")
    mixture_loss, kernel_loss, _ = model.held_out.losses.mean(axis=1)
    assert mixture_loss == pytest.approx(1 + np.log(50), abs=0.08)
    assert mixture_loss < kernel_loss
    predictions = model.table_fit.predictions()
    assert predictions["cdf"].isna().tolist() == np.isnan(x).tolist()
    assert np.allclose(predictions["cdf"][1:].astype(float), stats.expon.cdf(x[1:] / 50), atol=0.03)
    assert model.table_fit.make_weights_table()["weight"].sum() == pytest.approx(1)
    assert "missing value" in density_table.format_notes(model.table_fit)


def test_joint_plot_has_first_column_on_x_axis():
    points = np.random.default_rng(0).normal([0, 100], [1, 10], (300, 2))
    points[:100] += [8, 0]
    fit = make_table_model({"a": points[:, 0], "b": points[:, 1]}, column="a", second="b").table_fit
    row_index, column_index = np.unravel_index(fit.values.argmax(), fit.values.shape)
    assert (fit.axes[0][column_index], fit.axes[1][row_index] / 10) == pytest.approx(
        (0, 10), abs=0.5
    )
    assert density_table.draw_table_density(fit).get_figure().yaxis[0].axis_label.endswith("b")
    pixels = tabulate_plots(describe_plots(fit)).query("value == '20%'")
    assert (pixels["x"].mean(), pixels["y"].mean() / 10) == pytest.approx((0, 10), abs=0.5)


@pytest.mark.parametrize(
    ("table", "settings", "expected_text"),
    [
        ({"a": ["x", "y", "z"]}, {}, "no column of numbers"),
        ({"a": [-1, 2, 5]}, {"bounds": "unit"}, "outside the bounds"),
        ({"a": [1, 2, 4], "b": [2, 4, 8]}, {"column": "a", "second": "b"}, "collinear"),
        ({"a": [1, 2]}, {}, ""),
        ({"a": [0] * 40 + [1]}, {}, ""),
        ({"a": [*np.linspace(0, 1, 40), 1e30]}, {}, ""),
        ({"a": [0, 1] * 20, "b": [0, 0, 1, 1] * 10}, {"column": "a", "second": "b"}, ""),
    ],
)
def test_degenerate_table_renders_plot_or_error(table, settings, expected_text):
    page = DensityPage(make_table_model(table, **settings))
    page.view()
    assert (
        expected_text in " ".join(page.scheduler.errors)
        if expected_text
        else not page.scheduler.errors
    )


def compute_mean(attribute, **settings):
    estimates = (DensityModel(seed=seed, **settings).estimate for seed in range(8))
    return np.mean([attrgetter(attribute)(estimate) for estimate in estimates])


def test_sparsity_slider_increases_error_at_most_proportionally():
    sparsities = np.array([1, 3, 12])
    errors = np.array([compute_mean("error", penalty=0, sparsity=int(d)) for d in sparsities])
    assert (np.diff(errors) > 0).all()
    assert (errors / errors[0] < 1.5 * sparsities).all()
    assert errors[2] / errors[1] < 0.75 * 12 / 3


@pytest.mark.parametrize("width", [0.1, 0.25, 1])
def test_spike_width_slider_sets_approximation_error(width):
    matched, narrower = (
        DensityModel(width=width, spike_width=scale * width, penalty=0).estimate.approximation_error
        for scale in (1, 0.5)
    )
    assert matched < 1e-5 < 1e-3 < narrower


def test_sample_size_slider_reduces_only_random_error():
    sizes = 100, 1000, 10_000
    random_errors = [compute_mean("random_error", n=n) for n in sizes]
    assert (np.diff(np.log(random_errors)) < -1).all()
    assert len({DensityModel(n=n).estimate.approximation_error for n in sizes}) == 1


def test_width_slider_trades_random_error_for_approximation_error():
    widths = 0.05, 0.25, 0.5
    assert (np.diff([compute_mean("random_error", width=w, penalty=0) for w in widths]) < 0).all()
    narrow, _, wide = (DensityModel(width=w, penalty=0).estimate for w in widths)
    assert narrow.approximation_error < 1e-5 < 1e-2 < wide.approximation_error


def test_penalty_slider_moves_weights_from_sparse_to_uniform():
    mixtures = [DensityModel(penalty=penalty).estimate.empirical for penalty in (0, 1e-4, 1e-2, 1)]
    entropies = [stats.entropy(mixture.weights, mixture.base) for mixture in mixtures]
    assert (np.diff(entropies) < 0).all()
    assert entropies[-1] < 0.1
    assert np.mean(mixtures[0].weights > 0) < 0.15


def test_seed_changes_sample_and_held_out_rows():
    models = [DensityModel(seed=seed) for seed in (0, 1)]
    assert not np.array_equal(*(model.sample.points for model in models))
    assert not np.array_equal(*(model.table_fit.subsample for model in models))


def test_point_mass_is_in_plot_notes_and_downloads():
    rng = np.random.default_rng(0)
    x = np.r_[np.zeros(600), rng.normal(450, 60, 400).round(1)]
    fit = make_table_model({"density": x}).table_fit
    plot = density_table.draw_table_density(fit)
    assert (list(plot.stems.data["x0"]), list(plot.labels.data["text"])) == ([0], ["60.0%"])
    assert "60.0% at density = 0" in density_table.format_notes(fit)
    assert fit.make_weights_table().iloc[0].tolist() == [pytest.approx(0.6), "point mass", 0, 0]
    curve = fit.make_curve_table()
    point, continuous = curve[curve["part"] == "point mass"], curve[curve["part"] == "continuous"]
    assert point[["probability", "cdf"]].to_numpy() == pytest.approx(0.6, abs=1e-3)
    mass = np.trapezoid(continuous["density"], continuous["density (value)"])
    assert mass == pytest.approx(0.4, abs=0.01)


def test_joint_curve_has_the_mass_of_each_part():
    rng = np.random.default_rng(0)
    points = rng.normal(5, 1, (600, 2))
    points[:300, 0], points[:120, 1] = 0, 0
    fit = make_table_model({"a": points[:, 0], "b": points[:, 1]}, column="a", second="b").table_fit
    totals = fit.make_curve_table().groupby("part")[["density", "probability"]].sum()
    x_step, y_step = (axis[1] - axis[0] for axis in fit.axes)
    assert totals.loc["point mass", "probability"] == pytest.approx(0.2)
    assert totals.loc["line", "density"] * y_step == pytest.approx(0.3, abs=0.01)
    assert totals.loc["continuous", "density"] * x_step * y_step == pytest.approx(0.5, abs=0.01)
    [plot] = describe_plots(fit)
    layers = {layer.label: layer.properties for layer in plot.layers}
    assert (list(layers["mass on a line"]["x0"]), list(layers["point mass"]["y"])) == ([0], [0])


@pytest.mark.parametrize("is_rounded", [False, True])
def test_duplicate_rows_do_not_straddle_held_out_folds(is_rounded, monkeypatch):
    rng = np.random.default_rng(0)
    x, other = rng.normal(size=(2, 60))
    table = pd.DataFrame({"x": x.round(1), "other": other} if is_rounded else {"x": x})
    fit = make_table_model(pd.concat([table] * 4, ignore_index=True), column="x").table_fit
    splits = []

    def record_split(estimator, rows, dequantized_rows, is_test):
        splits.append(rows[is_test])
        return np.zeros((3, is_test.sum()))

    monkeypatch.setattr(density_study, "_score_fold", record_split)
    list(density_study.cross_validate_density(fit))
    assert [len(test) for test in splits] == [48] * 5
    assert all((np.unique(test, return_counts=True)[1] % 4 == 0).all() for test in splits)


def test_point_mass_is_split_among_held_out_folds():
    x = np.r_[np.zeros(300), np.random.default_rng(0).normal(5, 1, 200)]
    fit = make_table_model({"x": x, "twice": 2 * x}, column="x").table_fit
    assert len(np.unique(fit.subsample_groups)) == 500


def test_mistyped_cell_is_reported_with_its_column():
    values = [*map(str, np.random.default_rng(0).normal(40, 2, 50).round(1)), "4o.5"]
    with pytest.raises(ValueError, match=r"4o\.5"):
        _ = make_table_model({"mass": values}).table_fit


@pytest.mark.parametrize("name", ["$$x$$", "cost $$ a $$ b", r"a \(b\)", r"a \[b\] $$$c$$$"])
def test_axis_label_has_no_tex_delimiter(name):
    fit = make_table_model({name: [0.5, 1.7, 2.1, 4.2]}).table_fit
    label = density_table.draw_table_density(fit).figure.xaxis[0].axis_label
    assert label.replace("\u200b", "") == name
    assert not any(delimiter in label for delimiter in ("$$", r"\(", r"\["))


def test_no_held_out_loss_on_counts_is_below_entropy():
    model = make_table_model({"visits": np.random.default_rng(0).poisson(1, 300)})
    losses, entropy = model.held_out.losses.mean(axis=1), stats.poisson(1).entropy()
    assert losses[0] == pytest.approx(entropy, abs=0.1)
    assert losses.min() > entropy - 0.1
