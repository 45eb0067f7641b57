"""The HTML of the index and of a lesson."""

import ast
import json
from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from explorer.course.lessons import ATTEMPT_TAG, SETUP_TAG, Lesson, has_tag
from explorer.course.site.execution import CellOutput, LessonRun
from explorer.course.site.sliders import Slider
from explorer.panel_compat import read_asset
from explorer.views.blocks import BLOCK_CSS, escape_text
from explorer.views.formulas import render_formulas

COURSE_TITLE = "Active learning and dictionary learning"
INDEX_TEXT = """
A course on Stanislav Minsker's 2012 thesis, for a reader who knows some probability. Lessons 1 to 4
cover active learning, and 5 to 7 dictionary learning. Either part can be read alone. Lessons 8
and 9 turn to your own data and your own constructions.

These pages need no installation and no network. Their sliders step through results that were
computed in advance, so moving one may reset the others. To move every setting freely, and to have
your answers checked, open a lesson's notebook in Jupyter, with minimax-explorer installed.
"""


def build_stylesheet() -> str:
    code_css = HtmlFormatter(style="friendly").get_token_style_defs("pre")
    return "\n".join(
        [BLOCK_CSS.replace(":host", "body"), read_asset(__file__, "site.css"), *code_css]
    )


def render_index(lessons: Sequence[Lesson]) -> str:
    items = "".join(
        f'<li><a href="{lesson.stem}.html"><b>{escape_text(lesson.title)}</b></a>'
        f"{_render_notebook_link(lesson)}{render_markdown(lesson.question)}</li>"
        for lesson in lessons
    )
    body = f'<h1>{COURSE_TITLE}</h1>{render_markdown(INDEX_TEXT)}<ul class="lessons">{items}</ul>'
    return _render_document(COURSE_TITLE, body)


def render_lesson(lesson: Lesson, run: LessonRun) -> str:
    """Return the page of `lesson`. It loads the script of `build_lesson_script`."""
    parts = [f'<nav><a href="index.html">← All lessons</a>{_render_notebook_link(lesson)}</nav>']
    for index, cell in enumerate(lesson.notebook.cells):
        if cell.cell_type == "markdown":
            parts.append(render_markdown(cell.source))
        elif has_tag(cell, ATTEMPT_TAG):
            parts.append(f'<div class="attempt">{_render_code(cell.source)}</div>')
        elif cell.cell_type == "code" and cell.source.strip():
            is_setup = has_tag(cell, SETUP_TAG) or _has_only_imports(cell.source)
            parts.append(_render_code_cell(cell.source, index, run.outputs[index], is_setup))
    return _render_document(lesson.title, "".join(parts), ["bokeh", lesson.stem, "site"])


def build_lesson_script(run: LessonRun) -> str:
    """Return a script that defines the states and plots: a page in a file cannot fetch JSON."""
    states = {index: output.states for index, output in run.outputs.items() if output.states}
    return f"const lessonData = {json.dumps({'states': states, 'plots': list(run.plots)})}\n"


def render_markdown(text: str) -> str:
    html = _get_markdown_parser().render(text)
    return (
        str(html)
        .replace("<table>", '<div class="table"><table>')
        .replace("</table>", "</table></div>")
    )


@cache
def _get_markdown_parser() -> MarkdownIt:
    def render_tex(tex: str, options: dict[str, Any]) -> str:
        delimiter = "$$" if options["display_mode"] else "$"
        return render_formulas(delimiter + tex + delimiter)

    def highlight_block(code: str, language: str, attributes: str) -> str:
        return _render_code(code) if language == "python" else ""

    parser = MarkdownIt("commonmark", {"highlight": highlight_block}).enable("table")
    return parser.use(dollarmath_plugin, renderer=render_tex, double_inline=True)


def _has_only_imports(source: str) -> bool:
    return all(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.parse(source).body)


def _render_code(source: str) -> str:
    return f"<pre>{highlight(source, PythonLexer(), HtmlFormatter(nowrap=True))}</pre>"


def _render_code_cell(source: str, index: int, output: CellOutput, is_setup: bool) -> str:
    code, figure = _render_code(source), ""
    printed = f'<pre class="printed">{escape_text(output.printed_text)}</pre>'
    printed *= bool(output.printed_text)
    if output.states:
        controls = "".join(map(_render_slider, output.sliders))
        initial_state = next(iter(output.states.values()))
        figure = (
            f'<figure data-cell="{index}"><form autocomplete="off">{controls}</form>'
            f'<div class="state">{initial_state}</div></figure>'
        )
    if output.sliders or is_setup:
        summary = "Code of this figure" if output.sliders else "Set-up code"
        return (
            f'{printed}{figure}<details class="code"><summary>{summary}</summary>{code}</details>'
        )
    return code + printed + figure


def _render_slider(slider: Slider) -> str:
    initial, label = slider.initial_index, escape_text(slider.label)
    attributes = f'name="{slider.name}" data-initial="{initial}"'
    if slider.is_menu:
        options = "".join(
            f'<option value="{index}"{" selected" * (index == initial)}>'
            f"{escape_text(text)}</option>"
            for index, text in enumerate(slider.texts)
        )
        return f"<label><span>{label}</span><select {attributes}>{options}</select></label>"
    return (
        f"<label><span>{label}</span><b>{escape_text(slider.texts[initial])}</b>"
        f'<input type="range" {attributes} min="0" max="{len(slider.values) - 1}" '
        f'value="{initial}" data-texts="{escape_text(json.dumps(slider.texts))}"></label>'
    )


def _render_notebook_link(lesson: Lesson) -> str:
    return f'<a class="download" href="notebooks/{lesson.stem}.ipynb" download>Notebook</a>'


def _render_document(title: str, body: str, scripts: Sequence[str] = ()) -> str:
    tags = "".join(f'<script defer src="assets/{name}.js"></script>' for name in scripts)
    notice = "<noscript><p>The plots need JavaScript.</p></noscript>" * bool(scripts)
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{escape_text(title)}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><link rel="stylesheet" href="assets/site.css">{tags}</head>
<body><main>{notice}{body}</main></body></html>
"""
