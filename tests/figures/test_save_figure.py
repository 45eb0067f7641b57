"""`save_figure`: what it accepts, and where the saved figure puts the data."""

import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from bokeh.models import BoxAnnotation
from PIL import Image
from sklearn.exceptions import NotFittedError

from explorer.active import ActiveLearner, PoolLearner
from explorer.dictionary import FunctionalLasso, MixtureClassifier, MixtureDensity, MixtureRegressor
from explorer.models.active import ActiveModel
from explorer.pages.concentration import ConcentrationPage
from explorer.studies.rates import rate_study
from explorer.studies.runner import run_study
from explorer.theory import LowerBoundFamily
from explorer.views import save_figure
from explorer.views.export import describe_plots, render_figure, serialize_plots
from explorer.views.image import ImageLayer
from explorer.views.plot import Plot, escape_axis_label, set_data
from explorer.views.theme import SEQUENTIAL
from tests.support.figures import check_legend_in_grayscale
from tests.support.mixed_table import make_ticket_table

pytestmark = pytest.mark.filterwarnings("error:.*(missing from font|constrained_layout)")


def make_plot(glyph="line", style=None, options=None, **columns):
    options = {"x_range": (0, 10), "y_range": (0, 10)} | (options or {})
    plot = Plot("title", "x", "y", **options)
    columns = columns or {"x": [1, 2], "y": [3, 4]}
    set_data(plot.add_layer(glyph, *columns, **({"color": "#ff0000"} | (style or {}))), **columns)
    return plot


def list_svg_texts(obj):
    svg = ElementTree.fromstring(render_figure(obj, "svg"))
    return [element.text for element in svg.iterfind(".//{*}text")]


def read_csv(obj):
    return pd.read_csv(io.BytesIO(render_figure(obj, "csv")))


def measure_red_extent(plot):
    """Return the left, right, bottom and top of the PNG's red pixels, in tenths of the frame."""
    pixels = np.asarray(Image.open(io.BytesIO(render_figure(plot, "png", (2.5, 2.5)))))[::-1, :, :3]
    is_black, is_red = pixels.max(axis=2) < 110, (pixels == (255, 0, 0)).all(axis=2)
    extent = []
    for axis in 0, 1:
        low, high = np.flatnonzero(is_black.mean(axis=axis) > 0.5)[[0, -1]]  # the frame
        extent += [*10 * (np.flatnonzero(is_red.any(axis=axis))[[0, -1]] - low) / (high - low)]
    return extent


@pytest.mark.parametrize(
    ("glyph", "columns", "expected"),
    [
        ("line", {"x": [1, 4, 9], "y": [2, 7, np.nan]}, (1, 4, 2, 7)),
        ("step", {"x": [1, 4], "y": [2, 7]}, (1, 4, 2, 7)),
        ("multi_line", {"xs": [[1, 2], [3, 4, 4]], "ys": [[2, 3], [5, 6, 7]]}, (1, 4, 2, 7)),
        ("segment", {"x0": [1], "x1": [4], "y0": [2], "y1": [7]}, (1, 4, 2, 7)),
        ("hspan", {"y": [2, 7]}, (0, 10, 2, 7)),
        ("vspan", {"x": [1, 4]}, (1, 4, 0, 10)),
        ("varea", {"x": [1, 4, 9], "y1": [2, 3, 0], "y2": [7, 6, np.nan]}, (1, 4, 2, 7)),
        ("harea", {"y": [2, 7], "x1": [1, 2], "x2": [4, 3]}, (1, 4, 2, 7)),
        ("patch", {"x": [1, 4, 4, 1], "y": [2, 2, 7, 6]}, (1, 4, 2, 7)),
        ("patches", {"xs": [[1, 4, 4, 1]], "ys": [[2, 2, 7, 6]]}, (1, 4, 2, 7)),
        ("quad", {"left": [1], "right": [4], "bottom": [2], "top": [7]}, (1, 4, 2, 7)),
        ("block", {"x": [1], "y": [2], "width": [3], "height": [5]}, (1, 4, 2, 7)),
        ("rect", {"x": [2.5], "y": [4.5], "width": [3], "height": [5]}, (1, 4, 2, 7)),
        ("vbar", {"x": [2.5], "width": [3], "top": [7]}, (1, 4, 0, 7)),
        ("hbar", {"y": [4.5], "height": [5], "right": [4]}, (0, 4, 2, 7)),
        ("vstrip", {"x0": [1], "x1": [4]}, (1, 4, 0, 10)),
        ("hstrip", {"y0": [2], "y1": [7]}, (0, 10, 2, 7)),
        ("scatter", {"x": [1, 4], "y": [2, 7], "size": [1, 1]}, (1, 4, 2, 7)),
    ],
)
def test_glyph_is_drawn_at_its_coordinates(glyph, columns, expected):
    assert measure_red_extent(make_plot(glyph, **columns)) == pytest.approx(expected, abs=0.12)


def test_image_is_uniform_along_a_reversed_or_logarithmic_axis():
    plot = Plot("title", "x", "y", x_range=(10, 0), y_range=(1, 1e4), y_axis_type="log")
    values = np.array([[1, 0], [0, 0], [0, 0], [0, 0]])
    ImageLayer(plot, ["#ffffff", "#ff0000"], 0, 1).update(values, (0, 10), (1, 1e4))
    assert measure_red_extent(plot) == pytest.approx((5, 10, 0, 2.5), abs=0.12)
    assert read_csv(plot).query("value == 1")[["x", "y"]].values == pytest.approx(
        np.array([[2.5, 10**0.5]])
    )


def test_quantized_image_has_a_color_bar_and_exact_values():
    plot, values = Plot("title", "x", "y"), np.random.default_rng(0).uniform(0, 900, (3, 4))
    image = ImageLayer(plot, SEQUENTIAL, 0, 255)
    image.update(image.quantize_values(values, "pressure", 0, 800))
    assert {"pressure", "800"} <= set(list_svg_texts(plot))
    assert read_csv(plot)["value"].tolist() == values.ravel().tolist()


def test_unknown_glyph_or_annotation_raises():
    with pytest.raises(NotImplementedError, match="Ray"):
        describe_plots(make_plot("ray", x=[1], y=[1], length=[1], angle=[0]))
    plot = make_plot()
    plot.figure.add_layout(BoxAnnotation(left=1))
    with pytest.raises(NotImplementedError, match="BoxAnnotation"):
        describe_plots(plot)


@pytest.mark.parametrize("text", ["$x$", r"$$\frac{$$", "<b>&amp;", "_a", "=1+1", "η̂ₙ² ≤ ℝ ✓ ⟨𝒳⟩"])
def test_user_text_stays_text(text):
    plot = make_plot(style={"legend": text})
    plot.set_caption(text)
    plot.figure.xaxis.axis_label = escape_axis_label(text)
    assert list_svg_texts(plot).count(text) == 3
    cells = read_csv(plot).loc[0, ["plot", "legend"]]
    assert set(cells) == {f"'{text}" if text.startswith("=") else text}


def test_long_text_and_control_characters_fit():
    plot = make_plot(style={"legend": "W" * 500})
    plot.set_caption("a\x00b\n" + "word " * 500)
    assert any(text.startswith("a b word") for text in list_svg_texts(plot))


def test_snapshot_does_not_follow_later_updates():
    plot = make_plot()
    plots = describe_plots(plot)
    expected = serialize_plots(plots, "csv")
    plot.figure.renderers[0].data_source.data["x"][0] = 99
    assert serialize_plots(plots, "csv") == expected != render_figure(plot, "csv")


def test_files_do_not_depend_on_matplotlib_settings_or_threads():
    plots = describe_plots(make_plot())
    expected = [serialize_plots(plots, file_format) for file_format in ("pdf", "svg")]
    with (
        matplotlib.rc_context({"text.usetex": True, "font.size": 30}),
        ThreadPoolExecutor() as pool,
    ):
        settings = matplotlib.rcParams.copy()
        assert list(pool.map(serialize_plots, [plots] * 4, ["pdf", "svg"] * 2)) == expected * 2
        assert dict.__eq__(matplotlib.rcParams, settings)


def test_matplotlib_is_imported_on_first_use_and_pyplot_never():
    code = """
import sys
from explorer.pages.concentration import ConcentrationPage
from explorer.views.export import render_figure
page = ConcentrationPage().view()
assert "matplotlib" not in sys.modules
render_figure(page, "svg")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def make_box_learner():
    learner = ActiveLearner({"dose": (0, 1), "time": (0, 1)}, budget=30)
    points = learner.ask()
    learner.tell(points, np.asarray(points)[:, 0] > 0.5)
    return learner


def make_pool_learner(table):
    learner = PoolLearner(table, budget=30)
    rows = learner.ask()
    learner.tell(rows, table["dose"].to_numpy()[rows] > 0)
    return learner


def make_wide_learner():
    table, labels = make_ticket_table(120)
    learner = PoolLearner(table, budget=40)
    for _ in range(3):
        rows = learner.ask()
        learner.tell(rows, np.asarray(labels)[rows])
    return learner


def make_threshold_learner(dimension):
    bounds = dict([("dose", (0.01, 1)), ("time", (1, 2)), ("mass", (1, 2))][:dimension])
    learner = ActiveLearner(bounds, budget=40, increasing_in="dose", log_scale=["dose"])
    rng = np.random.default_rng(0)
    while not learner.done:
        points = np.asarray(learner.ask(8))
        noise = rng.lognormal(0, 0.5, len(points))
        learner.tell(points, points[:, 0] * noise > 0.1 * points[:, 1:].prod(axis=1))
    return learner


TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["dose", "time"])
CURVES = np.random.default_rng(0).normal(size=(40, 16))
OBJECTS = {
    "box": (make_box_learner, "dose"),
    "pool": (lambda: make_pool_learner(TABLE), "dose"),
    "wide pool": (make_wide_learner, "first principal component"),
    "threshold": (lambda: make_threshold_learner(1), "Trial by trial"),
    "threshold curve": (lambda: make_threshold_learner(2), "Threshold by time"),
    "threshold surface": (lambda: make_threshold_learner(3), "threshold of dose"),
    "regressor": (lambda: MixtureRegressor().fit(TABLE, TABLE["dose"]), "dose"),
    "classifier": (lambda: MixtureClassifier().fit(TABLE.values, TABLE["dose"] > 0), "feature 0"),
    "lasso": (lambda: FunctionalLasso().fit(CURVES, CURVES[:, 3]), "coefficient"),
    "image lasso": (lambda: FunctionalLasso().fit(CURVES.reshape(-1, 4, 4), CURVES[:, 3]), "t₂"),
    "density": (lambda: MixtureDensity().fit(TABLE[["dose"]].clip(0)), "Point masses"),
    "joint density": (lambda: MixtureDensity().fit(TABLE), "time"),
    "family": (lambda: LowerBoundFamily.for_budget(1000, 2, 1, 1), "Assouad"),
    "run": (lambda: ActiveModel(budget=500).run, "excess risk"),
    "study": (lambda: run_study(rate_study(budgets=[50, 100], repetitions=2)), "mean risk"),
    "page": (ConcentrationPage, "The tail"),
}


@pytest.mark.parametrize("name", OBJECTS)
def test_fitted_object_saves(name, tmp_path):
    make_object, expected_text = OBJECTS[name]
    save_figure(obj := make_object(), tmp_path / "figure.SVG")
    assert f">{expected_text}</text>" in (tmp_path / "figure.SVG").read_text("utf-8")
    for plot in describe_plots(obj):
        assert plot.title and plot.x.label and plot.y.label
        check_legend_in_grayscale(plot)


def test_table_of_a_lasso_has_its_coefficients():
    estimator = FunctionalLasso(penalty=0.05).fit(CURVES, CURVES[:, 3] - CURVES[:, 9])
    stems = read_csv(estimator).query("glyph == 'Segment'")
    assert stems["y1"].tolist() == estimator.coef_[stems["x0"].astype(int) - 1].tolist()
    assert {4, 10} <= set(stems["x0"])


@pytest.mark.parametrize(
    ("obj", "filename", "size", "error", "message"),
    [
        (make_plot(), "a.jpg", None, ValueError, "path must end in"),
        (make_plot(), "a.pdf", (0, 3), ValueError, "size must be"),
        (make_plot(), "a.pdf", (600, 400), ValueError, "in inches"),
        (make_plot(), "a.pdf", "big", ValueError, "size must be"),
        (Plot("title", "x", "y"), "a.pdf", None, ValueError, "no plotted data"),
        ({}, "a.pdf", None, TypeError, "Cannot draw a dict"),
        (MixtureRegressor(), "a.pdf", None, NotFittedError, "not fitted"),
    ],
)
def test_invalid_call_keeps_the_existing_file(obj, filename, size, error, message, tmp_path):
    (tmp_path / filename).write_text("earlier")
    with pytest.raises(error, match=message):
        save_figure(obj, tmp_path / filename, size)
    assert (tmp_path / filename).read_text() == "earlier"
