"""Export the state of a page as one self-contained HTML file."""

import inspect
from collections.abc import Iterator
from typing import Any

import panel as pn
from bokeh.embed import components
from bokeh.resources import Resources

from explorer.models.settings import serialize_setting
from explorer.pages.base import Page
from explorer.views.blocks import (
    BLOCK_CSS,
    Card,
    GridLayout,
    ResultBlock,
    Text,
    escape_text,
    render_table,
)
from explorer.views.composed import load_holoviews


def build_report(page: Page[Any], title: str, body: Any) -> str:
    """Return HTML with the plots and text of `body`, the settings, and code to reproduce them.

    Results that are not complete for the current settings are omitted, and the report says why.
    """
    if page.scheduler.is_busy:
        raise ValueError("The results are still being computed. Export when they are complete.")
    page.mark_stale_views(delay=0)
    parts = list(iterate_report_parts(body, states=("current",)))
    figures = [part for part in parts if not isinstance(part, str)]
    script, divs = components(figures) if figures else ("", [])
    figure_divs: Iterator[str] = iter(divs)
    content = "".join(part if isinstance(part, str) else next(figure_divs) for part in parts)
    page.model.outputs = _select_outputs(page, content)
    rows = (
        (page.model.param[name].label, name, _format_setting(page.model, name))
        for name in dict.fromkeys(page.list_visible_settings())
    )
    css = BLOCK_CSS.replace(":host", "body")
    bokeh_sources = Resources(mode="inline", components=["bokeh"]).js_raw
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{escape_text(title)}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>{css} body {{ max-width: 1100px; margin: 24px auto; padding: 0 12px; }}</style>
{"".join(f"<script>{source}</script>" for source in bokeh_sources)}</head>
<body><h1>{escape_text(title)}</h1>{_render_warning(page)}{content}
<h2>Settings</h2>{render_table(["Setting", "Name", "Value"], rows)}
<h2>Python</h2><pre>{escape_text(page.model.generate_code())}</pre>{script}</body></html>"""


def _format_setting(model: Any, name: str) -> str:
    """Return the value of the setting `name`, with its menu label if it is an integer code."""
    value, options = getattr(model, name), getattr(model.param[name], "names", None) or {}
    text = serialize_setting(value)
    labels = (key for key, option in options.items() if type(option) is int and option == value)
    label = next(labels, text)
    return text if label == text else f"{text} ({label})"


def _render_warning(page: Page[Any]) -> str:
    reasons = page.scheduler.errors
    if page.scheduler.cancelled:
        reasons.append("The computation was cancelled.")
    if progress := page.scheduler.progress:
        reasons.append(f"A computation had not finished ({progress.text}).")
    text = escape_text(" ".join(reasons))
    return f'<p class="warning"><b>This report is incomplete.</b> {text}</p>' if reasons else ""


def _select_outputs(page: Page[Any], content: str) -> dict[str, list[str]]:
    """Map each result in `content` to the functions that make its headlines, or else its text."""
    views = [
        view
        for view in page.list_visible_views()
        if view.subscription.name in page.model.computed()
        and (isinstance(view.block, Card) or getattr(view.block, "html", "") in content)
    ]
    outputs: dict[str, list[str]] = {view.subscription.name: [] for view in views}
    printable = [view for view in views if _get_import_path(view.render)]
    for view in [view for view in printable if view.has_headlines] or printable:
        outputs[view.subscription.name].append(_get_import_path(view.render))
    return outputs


def _get_import_path(function: Any) -> str:
    """Return "module:name" for a module-level function, and "" for any other object."""
    is_importable = inspect.isfunction(function) and function.__qualname__.isidentifier()
    return f"{function.__module__}:{function.__name__}" if is_importable else ""


def iterate_report_parts(
    item: Any, states: tuple[str, ...] = ("current", "partial")
) -> Iterator[Any]:
    """Yield the HTML strings and Bokeh figures of `item` in document order, without controls.

    Hidden components are skipped, and so are results whose state is not in `states`.
    """
    if not getattr(item, "visible", True) or getattr(item, "styles", {}).get("display") == "none":
        return
    match item:
        case ResultBlock() if item.state not in states:
            yield (
                '<div class="muted">No complete result.</div>'
                if isinstance(item, Card)
                else "<div></div>"
            )
        case Text():
            yield f'<div class="text">{item.html}</div>'
        case Card():
            yield f'<div class="card"><figcaption>{item.caption}</figcaption>'
            yield from iterate_report_parts(item.body, states)
            yield "</div>"
        case GridLayout():
            yield f'<div class="grid-layout" style="--columns: {item.columns}">'
            yield from iterate_report_parts(item.items, states)
            yield "</div>"
        case list() | pn.layout.ListLike():
            for child in item:
                yield from iterate_report_parts(child, states)
        case pn.pane.Bokeh():
            yield item.object
        case pn.pane.HoloViews():
            yield load_holoviews().render(item.object)
