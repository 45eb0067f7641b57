"""Build a page with no browser, and inspect its visible content."""

import re

import numpy as np
import param
from bokeh.models import ColumnDataSource

from explorer.models.settings import compute_slider_values, has_slider
from explorer.pages.registry import PAGES
from explorer.pages.report import iterate_report_parts
from explorer.views.blocks import make_stack


class HeadlessPage:
    def __init__(self, name, timeout=600, **settings):
        self.page = PAGES[name].load_class()(**settings)
        self.model = self.page.model
        self.sidebar, self.body = make_stack(*self.page.sidebar()), make_stack(*self.page.main())
        self.page.scheduler.refresh(timeout)

    def get_figures(self):
        return [part for part in iterate_report_parts(self.body) if not isinstance(part, str)]

    def get_text(self):
        parts = iterate_report_parts([self.sidebar, self.body])
        return " ".join(part for part in parts if isinstance(part, str))

    def is_text_only(self):
        texts = (re.sub("<.*?>", "", part).strip() for part in iterate_report_parts(self.body))
        return not self.get_figures() and any(texts)

    def get_slider_values(self):
        """Map the setting of each visible slider to its possible values."""
        return {
            parameter.name: compute_slider_values(parameter)
            for parameter in self._list_visible_parameters()
            if has_slider(parameter)
        }

    def get_menu_choices(self):
        """Map the setting of each visible menu with fixed choices to those choices."""
        return {
            parameter.name: list(parameter.objects)
            for parameter in self._list_visible_parameters()
            if isinstance(parameter, param.Selector)
            and not isinstance(parameter, param.ListSelector)
            and parameter.check_on_set
        }

    def count_payload_bytes(self):
        """Return the size of the data in the visible plots."""
        figures = self.get_figures()
        sources = {source for figure in figures for source in figure.select(ColumnDataSource)}
        return sum(_count_bytes(list(source.data.values())) for source in sources)

    def _list_visible_parameters(self):
        names = dict.fromkeys(self.page.list_visible_settings())
        return [self.model.param[name] for name in names if name != "tab"]


def _count_bytes(column):
    if isinstance(column, list | tuple):
        return sum(map(_count_bytes, column))
    return np.asarray(column).nbytes
