"""Plots and text for results. Importing this package registers their display in Jupyter."""

from explorer.views.export import save_figure
from explorer.views.jupyter import register_formatters

__all__ = ["save_figure"]

register_formatters()
