"""Heat maps of the effects of pairs of features."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from bokeh.models import ColorBar, HoverTool, LinearColorMapper, Range1d
from bokeh.transform import transform

from explorer.views.blocks import Markup
from explorer.views.plot import ColorScale, Plot, escape_axis_label, set_data, set_range
from explorer.views.theme import COLOR_BAR_STYLE, DIVERGING, GREY
from explorer.views.ticks import set_category_ticks

if TYPE_CHECKING:
    from explorer.studies.dictionary.pair_effects import PairAxis
    from explorer.studies.dictionary.table_effects import FeatureEffects

HEIGHT = 215
MAX_ORDERED_TICKS = 9
MAX_HORIZONTAL_CHARACTERS = 36  # in all the labels of the x axis; longer ones are rotated
EMPTY_LABEL = "no rows"


def render_pair_legend(effects: FeatureEffects) -> Markup:
    """Explain the heat maps."""
    if not effects.pairs:
        return Markup("")
    return Markup(
        "A heat map shows what two features add together, beyond their own shapes: blue raises the "
        f"{'score' if effects.output_classes else 'prediction'}, and orange lowers it. A cell "
        "summarises the fitted rows nearest to it. Numbers and dates are spaced by quantile. "
        "In brackets is the pair's share of the fit's variance. "
        f"Shown: {len(effects.pairs)} of {effects.pair_count:,} pairs."
    )


class PairPlot(Plot):
    """The joint effect `effects.pairs[rank]`, in which a cell without rows is grey."""

    def __init__(self, rank: int = 0) -> None:
        super().__init__("", "", "", HEIGHT, x_range=Range1d(0, 1), y_range=Range1d(0, 1))
        self.figure.grid.visible = False
        self._rank, self._mapper = rank, LinearColorMapper(palette=DIVERGING, low=-1, high=1)
        style = {"width": 1, "height": 1, "line_color": None}
        columns = "x", "y", "_effect", "_count", "_first", "_second"
        color = transform("_effect", self._mapper)
        self.cells = self.add_layer("rect", *columns, fill_color=color, **style)
        tooltips = [("at", "@_first, @_second"), ("effect", "@_effect"), ("rows", "@_count{0,0}")]
        self.figure.add_tools(HoverTool(renderers=self.figure.renderers[:], tooltips=tooltips))
        self.empty_cells = self.add_layer(
            "rect", "x", "y", legend=EMPTY_LABEL, fill_color=GREY, fill_alpha=0.55, **style
        )
        self.figure.add_layout(ColorBar(color_mapper=self._mapper, **COLOR_BAR_STYLE), "right")

    def update(self, effects: FeatureEffects) -> None:
        self.card.visible = self._rank < len(effects.pairs)
        if not self.card.visible:
            set_data(self.cells)
            set_data(self.empty_cells)
            return
        pair = effects.pairs[self._rank]
        x, y = np.nonzero(pair.counts)
        first, second = (np.array(axis.labels, dtype=object) for axis in (pair.first, pair.second))
        columns = {"_effect": pair.effects[x, y], "_count": pair.counts[x, y]}
        set_data(self.cells, x=x, y=y, _first=list(first[x]), _second=list(second[y]), **columns)
        empty_x, empty_y = np.nonzero(pair.counts == 0)
        set_data(self.empty_cells, x=empty_x, y=empty_y)
        limit = max(np.abs(np.nan_to_num(other.effects)).max() for other in effects.pairs) or 1
        self._mapper.update(low=-limit, high=limit)
        x_labels = _draw_axis(self.figure.xaxis[0], self.figure.x_range, pair.first)
        _draw_axis(self.figure.yaxis[0], self.figure.y_range, pair.second)
        is_crowded = max(map(len, x_labels)) * sum(map(bool, x_labels)) > MAX_HORIZONTAL_CHARACTERS
        self.figure.xaxis.major_label_orientation = 0.6 * is_crowded

        classes, names = effects.output_classes, f"{pair.first.name[:30]} × {pair.second.name[:30]}"
        if len(classes) > 1:
            names += f", for {classes[pair.output_index][:30]}"
        hidden_entries = () if len(empty_x) else (EMPTY_LABEL,)
        self.set_caption(f"{names} ({pair.importance:.1%})", hidden_entries)
        self.export_labels = {"title": f"{names}: {pair.importance:.1%} of the variance"}
        label = "effect on the score" if classes else "effect on the prediction"
        self.color_scales[self._mapper] = ColorScale(label)


def _draw_axis(axis: Any, axis_range: Range1d, values: PairAxis) -> list[str]:
    """Label the cells, of which an ordered axis skips some, and return the labels."""
    count = len(values.labels)
    stride = math.ceil(count / MAX_ORDERED_TICKS) if values.is_ordered else 1
    # Count from the last cell, which may be that of the missing values.
    labels = [label * ((count - 1 - i) % stride == 0) for i, label in enumerate(values.labels)]
    set_category_ticks(axis, labels)
    set_range(axis_range, -0.5, count - 0.5)
    axis.axis_label = escape_axis_label(values.name[:40])
    return labels
