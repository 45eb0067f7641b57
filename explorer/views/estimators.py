"""Plots of fitted estimators, which do not keep the data that they were fitted to."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from explorer.arrays import Floats
from explorer.dictionary import FunctionalLasso, MixtureDensity
from explorer.studies.density.table import evaluate_on_grid, list_point_masses
from explorer.studies.dictionary.table_effects import select_effects
from explorer.views.composed import Composed, apply_plot_style, load_holoviews
from explorer.views.density import AtomsPlot
from explorer.views.density_table import plot_joint_density
from explorer.views.functional import SignedImage
from explorer.views.pair_effects import PairPlot
from explorer.views.plot import View, escape_axis_label
from explorer.views.table_fit import ShapePlot
from explorer.views.theme import BLUE, GREY, ORANGE, PURPLE

RANGE_SAMPLE_SIZE = 2000  # the axes of a density span a sample of this size from it


def draw_shapes(estimator: Any) -> list[View]:
    """Return the effects of the most important features and pairs of a stump mixture."""
    check_is_fitted(estimator)
    names = getattr(estimator, "feature_names_in_", None)
    if names is None:
        indices = list(range(estimator.n_features_in_))
        effects = select_effects(estimator, indices, format_name="feature {}".format)
    else:
        effects = select_effects(estimator, list(names))
    plots = *map(ShapePlot, range(len(effects.shapes))), *map(PairPlot, range(len(effects.pairs)))
    return [plot.showing(effects) for plot in plots]


def draw_slope(estimator: FunctionalLasso) -> list[View]:
    """Return the coefficients and, if the penalty was cross-validated, the validation error."""
    check_is_fitted(estimator)
    coefficients = estimator.coef_
    title = f"The slope uses {np.count_nonzero(coefficients):,} of {coefficients.size:,} points"
    views: list[View]
    if coefficients.ndim == 2:
        image = SignedImage(title)
        image.set_image(coefficients, coefficients if coefficients.any() else np.ones(1))
        views = [image]
    else:
        views = [Composed(_plot_coefficients, title).showing(coefficients.ravel())]
    if np.isfinite(estimator.cv_loss_):
        views.append(Composed(_plot_validation_error, "Cross-validation").showing(estimator))
    return views


def _plot_coefficients(coefficients: Floats) -> Any:
    hv, support = load_holoviews(), np.flatnonzero(coefficients)
    columns = support + 1, np.zeros(len(support)), support + 1, coefficients[support]
    stems = hv.Segments(columns).opts(color=ORANGE, line_width=3)
    axis = hv.Curve(([1, len(coefficients)], [0, 0])).opts(color=GREY, line_width=1)
    return apply_plot_style(axis * stems, xlabel="column, in order", ylabel="coefficient")


def _plot_validation_error(estimator: FunctionalLasso) -> Any:
    hv, axes = load_holoviews(), ("penalty ε", "mean squared error")
    path = hv.Curve((estimator.penalties_, estimator.cv_loss_path_), *axes).opts(color=BLUE)
    selected = hv.Scatter([(estimator.penalty_, estimator.cv_loss_)], *axes, label="selected")
    return apply_plot_style(path * selected.opts(color=ORANGE, size=9), logx=True, show_legend=True)


def draw_density(estimator: MixtureDensity) -> list[View]:
    """Return the density with its point masses and, for one column, its atoms."""
    check_is_fitted(estimator)
    axes, values = evaluate_on_grid(estimator, estimator.sample(RANGE_SAMPLE_SIZE, random_state=0))
    names = getattr(estimator, "feature_names_in_", ["x"] if len(axes) == 1 else ["x₁", "x₂"])
    point_masses = list_point_masses(estimator)
    if len(axes) == 2:
        draw = partial(plot_joint_density, axes, point_masses=point_masses, names=names)
        return [Composed(draw, "Joint density").showing(values)]
    hv, label = load_holoviews(), escape_axis_label(names[0])
    views: list[View] = []
    if values.any():
        curve = hv.Curve((axes[0], values)).opts(color=ORANGE)
        draw = partial(apply_plot_style, xlabel=label, ylabel="density", ylim=(0, None))
        atoms = AtomsPlot()
        atoms.update_atoms(estimator, axes[0])
        views += [Composed(draw, "Density").showing(curve), atoms]
    if point_masses:
        rows = [(part.center[0], 0, part.center[0], part.mass) for part in point_masses]
        stems = hv.Segments(rows).opts(color=PURPLE, line_width=3)
        limits: dict[str, Any] = {"xlim": (axes[0][0], axes[0][-1]), "ylim": (0, None)}
        draw = partial(apply_plot_style, xlabel=label, ylabel="probability", **limits)
        views.append(Composed(draw, "Point masses").showing(stems))
    return views
