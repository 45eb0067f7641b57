"""Plots of any hypercube family on a `MemberWindow`, and of the points at which a check fails."""

from typing import Any

import numpy as np

from explorer.studies.member_windows import MemberWindow, WitnessScene
from explorer.theory.constructions import CONSTRUCTIONS
from explorer.views.hypercube import BumpMap, ClickableBumpPlot, SliceImagePlot
from explorer.views.numbers import format_number
from explorer.views.plot import Plot, set_data, set_range
from explorer.views.theme import BLUE, DIVERGING, GREEN, GREY, ORANGE, PURPLE, RED

MAX_WITNESS_MARKERS = 200


class EtaImagePlot(SliceImagePlot):
    """η of a `MemberWindow`, scaled to its largest magnitude in the window."""

    def __init__(self) -> None:
        super().__init__(DIVERGING, -127, 127)

    def draw_eta(self, window: MemberWindow, title: str) -> None:
        limit = float(np.abs(window.eta_image).max())
        scale = limit or 1
        self.draw_window(window, self.image.quantize_values(window.eta_image, "η", -scale, scale))
        self.clear_legend()
        self.add_legend_entry(f"+{format_number(limit, 2)}", "patch", color=BLUE)
        self.add_legend_entry(f"−{format_number(limit, 2)}", "patch", color=ORANGE)
        self.set_caption(title + describe_plane(window))


class OverviewMap(EtaImagePlot, ClickableBumpPlot):
    """η of `LowerBoundModel.overview`."""

    def update(self, window: MemberWindow) -> None:
        self.family_slice = window
        self.draw_eta(window, "η on the cube")


class DensityMap(SliceImagePlot):
    """The density of Π in `LowerBoundModel.overview`."""

    def __init__(self) -> None:
        super().__init__([f"{PURPLE}{alpha:02x}" for alpha in (0, *range(48, 240))], 0, 192)

    def update(self, window: MemberWindow) -> None:
        limit = float(window.density_image.max())
        pixels = self.image.quantize_values(window.density_image, "density p", 0, limit or 1)
        self.draw_window(window, np.maximum(pixels, window.density_image > 0))  # shows the support
        self.clear_legend()
        self.add_legend_entry(f"up to {format_number(limit, 2)}", "patch", color=PURPLE)
        self.set_caption("Density of Π" + describe_plane(window))


class ExampleMap(BumpMap):
    """The member of the construction `name` in `LowerBoundModel.examples`."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def update(self, examples: Any) -> None:
        title = CONSTRUCTIONS[self.name].title
        if window := examples.get(self.name):
            size = f"m = {window.family.bump_count:,}, a = {format_number(window.family.height, 2)}"
            self.draw_member(window, f"{title}: {size}")
        else:
            self.image.update(None)
            set_data(self.outlines)
            self.set_caption(f"{title}: no family at these settings")


class WitnessMap(EtaImagePlot):
    """η around the witness of the check `name`, with its points."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.points = self.add_layer(
            "scatter", "x", "y", export_legend="the witness", color=RED, line_color="white", size=10
        )

    def update(self, scenes: dict[str, WitnessScene]) -> None:
        if scene := scenes.get(self.name):
            points = scene.witness.points[:MAX_WITNESS_MARKERS]
            y = points[:, -1] if points.shape[1] > 1 else np.full(len(points), 0.5)
            self.draw_eta(scene.window, f"{self.name} fails here")
            set_data(self.points, x=points[:, 0], y=y)


class WitnessProfile(Plot):
    """η on a line through the witness of the check `name`."""

    def __init__(self, name: str) -> None:
        super().__init__("", "distance from the first point", "η", x_range=(0, 1), y_range=(0, 1))
        self.name = name
        self.band = self.add_layer("hstrip", "y0", "y1", legend="|η| ≤ t", color=RED, alpha=0.15)
        allowed = {"legend": "what L allows", "color": GREEN, "alpha": 0.2}
        self.allowed = self.add_layer("varea", "x", "y1", "y2", **allowed)
        self.curve = self.add_layer("line", "x", "y", legend="η", color=BLUE)
        dashed = {"color": GREY, "line_dash": "dashed"}
        self.flipped = self.add_layer("line", "x", "y", legend="with the bump flipped", **dashed)
        self.points = self.add_layer("scatter", "x", "y", legend="the witness", color=RED, size=10)

    def update(self, scenes: dict[str, WitnessScene]) -> None:
        if not (scene := scenes.get(self.name)):
            return
        x, flipped, threshold = scene.positions, scene.flipped_eta, scene.witness.threshold
        set_data(self.curve, x=x, y=scene.eta)
        set_data(self.points, x=scene.marked_positions, y=scene.marked_eta)
        self.update_layer(self.flipped, flipped is not None and {"x": x, "y": flipped})
        self.update_layer(self.band, threshold and {"y0": [-threshold], "y1": [threshold]})
        limits = scene.allowed_eta
        self.update_layer(
            self.allowed, limits is not None and {"x": x, "y1": limits[0], "y2": limits[1]}
        )
        values = np.concatenate([scene.eta, scene.marked_eta, [] if flipped is None else flipped])
        margin = 0.1 * (np.ptp(values) or np.abs(values).max() or 1)
        set_range(self.figure.x_range, x[0], x[-1])
        set_range(self.figure.y_range, values.min() - margin, values.max() + margin)
        is_pair = len(scene.marked_eta) == 2
        self.set_caption("Through the pair of points" if is_pair else "Along x₁, through the point")


def describe_plane(window: MemberWindow) -> str:
    """Return the coordinates that are fixed in `window`, such as ", at x₂ = 0.25"."""
    values = ", ".join(format_number(value) for value in window.anchor[1:-1])
    return values and f", at {'x₂' if window.family.dimension == 3 else 'x₂, …'} = {values}"
