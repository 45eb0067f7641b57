"""The minimal Panel app that shows a plot: one Bokeh line, with no template and no HoloViews."""

import panel as pn
from bokeh.plotting import figure

pn.extension()
plot = figure()
plot.line([0, 1], [0, 1])
pn.pane.Bokeh(plot).servable()
