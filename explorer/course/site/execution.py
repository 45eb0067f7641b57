"""Run a lesson's code cells without a kernel, and capture what they display."""

import ast
import io
import json
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any

import panel as pn
from bokeh.embed.util import OutputDocumentFor
from panel.viewable import Viewable, Viewer

from explorer.course.lessons import ATTEMPT_TAG, Lesson, has_tag
from explorer.course.site.sliders import Slider, list_slider_indices, make_sliders
from explorer.pages.base import Page
from explorer.pages.notebook import EXPLORATIONS, Exploration
from explorer.pages.report import iterate_report_parts
from explorer.views.blocks import escape_text, make_stack
from explorer.views.export.discovery import find_drawing
from explorer.views.plot import View


@dataclass
class CellOutput:
    """The HTML that a cell displays in each state of its sliders.

    The keys of `states` are the sliders' indices, joined by commas. A plot is an element whose
    `data-plot` attribute indexes `LessonRun.plots`.
    """

    printed_text: str = ""
    sliders: list[Slider] = field(default_factory=list)
    states: dict[str, str] = field(default_factory=dict)


class LessonRun:
    """The outputs of `lesson` by cell index, and its distinct plots as Bokeh's JSON."""

    def __init__(self, lesson: Lesson) -> None:
        self.plots: dict[str, int] = {}  # JSON -> index, so that a repeated plot is stored once
        self.outputs: dict[int, CellOutput] = {}
        namespace: dict[str, Any] = {"__name__": "__main__"}
        for index, cell in enumerate(lesson.notebook.cells):
            if cell.cell_type == "code" and not has_tag(cell, ATTEMPT_TAG):
                try:
                    self.outputs[index] = self._run_cell(cell, namespace)
                except Exception as error:
                    location = f"{lesson.stem}.ipynb, cell {index + 1}"
                    raise ValueError(f"{location}: {type(error).__name__}: {error}") from error

    def _run_cell(self, cell: Any, namespace: dict[str, Any]) -> CellOutput:
        with redirect_stdout(io.StringIO()) as stdout:
            value = execute_source(cell.source, namespace)
        output = CellOutput(stdout.getvalue())
        values_by_name = cell.metadata.get("sliders")
        exploration = EXPLORATIONS.get(value) if isinstance(value, Viewable) else None
        if isinstance(value, Page):  # its main area, with only the controls of the metadata
            exploration = Exploration(value, list(values_by_name or ()))
            value = make_stack(*value.main())
        if exploration:
            output.sliders = make_sliders(exploration, values_by_name)
            is_combined = cell.metadata.get("combine_sliders", False)
            for key in _iterate_states(exploration, output.sliders, is_combined):
                output.states[key] = self._render_layout(value)
            exploration.page.close()
        elif value is not None:
            output.states[""] = self._render_value(value)
        return output

    def _render_value(self, value: Any) -> str:
        drawing = value if isinstance(value, View | Viewer | Viewable) else find_drawing(value)
        if drawing is not None:
            return self._render_layout(pn.Column(drawing))
        if hasattr(value, "to_html"):
            return f'<div class="text">{value.to_html(border=0)}</div>'
        return f"<pre>{escape_text(repr(value))}</pre>"

    def _render_layout(self, layout: Any) -> str:
        parts = iterate_report_parts(layout)
        return "".join(part if isinstance(part, str) else self._add_plot(part) for part in parts)

    def _add_plot(self, figure: Any) -> str:
        # `json_item` would warn about click handlers, which a static page does not need.
        with OutputDocumentFor([figure]) as document:
            fields = {"doc": document.to_json(deferred=False), "root_id": figure.id}
        item = json.dumps(fields, separators=(",", ":"))
        index = self.plots.setdefault(item, len(self.plots))
        return f'<div data-plot="{index}" style="min-height: {figure.height or 0}px"></div>'


def execute_source(source: str, namespace: dict[str, Any]) -> Any:
    """Execute `source` as a notebook cell, and return the value of its last expression, if any."""
    module = ast.parse(source)
    last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, "<cell>", "exec"), namespace)
    if not isinstance(last, ast.Expr):
        return None
    return eval(compile(ast.Expression(last.value), "<cell>", "eval"), namespace)


def _iterate_states(
    exploration: Exploration, sliders: list[Slider], is_combined: bool
) -> Iterator[str]:
    """Draw each state of `sliders` on the page, and yield its key."""
    page = exploration.page
    page.scheduler.call_later = None  # wait for every result, even inside an event loop
    initial_settings = page.model.settings()
    for indices in list_slider_indices(sliders, is_combined):
        changes = {each.name: each.values[i] for each, i in zip(sliders, indices, strict=True)}
        page.model.param.update(initial_settings | changes)
        page.scheduler.refresh()
        page.mark_stale_views(delay=0)
        if errors := page.scheduler.errors:
            raise ValueError(f"At {changes}: {errors[0]}")
        if adjusted := [name for name in changes if getattr(page.model, name) != changes[name]]:
            raise ValueError(f"At {changes}, the model changes {adjusted[0]} to another value.")
        yield ",".join(map(str, indices))
