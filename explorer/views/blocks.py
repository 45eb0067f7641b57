"""Text and layout components whose updates do not trigger a Bokeh layout pass."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape
from typing import Any, ClassVar

import param
from panel.viewable import Child, Children

from explorer.panel_compat import AssetComponent, read_asset

BLOCK_CSS = read_asset(__file__, "blocks.css")


class Markup(str):
    """Trusted HTML. Components escape any other string."""


def escape_text(text: object) -> Markup:
    return text if isinstance(text, Markup) else Markup(escape(str(text)))


@dataclass(frozen=True)
class Headline:
    """A summary statistic in large type.

    Attributes
    ----------
    label, value, note : str
        The caption above, the formatted statistic, and the caption below.
    good : bool or None
        True adds a check mark, and False a cross.
    """

    label: str
    value: str
    note: str = ""
    good: bool | None = None


def render_headlines(headlines: Iterable[Headline]) -> Markup:
    css_classes = {None: "", True: "good", False: "bad"}
    tiles = "".join(
        f"<div><span>{escape_text(headline.label)}</span>"
        f'<b class="{css_classes[headline.good]}">{escape_text(headline.value)}</b>'
        f"<small>{escape_text(headline.note)}</small></div>"
        for headline in headlines
    )
    return Markup(f'<div class="headlines">{tiles}</div>')


def render_table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> Markup:
    head = "".join(f"<th>{escape_text(cell)}</th>" for cell in header)
    body = "".join(
        "<tr>" + "".join(f"<td>{escape_text(cell)}</td>" for cell in row) + "</tr>" for row in rows
    )
    return Markup(f"<table><tr>{head}</tr>{body}</table>")


class Block(AssetComponent):
    """A full-width component with the shared stylesheet, whose script can call createElement."""

    assets: ClassVar[tuple[str, ...]] = ("blocks.css", "elements.js")

    def __init__(self, **params: Any) -> None:
        super().__init__(**{"sizing_mode": "stretch_width", "margin": 0} | params)


class ResultBlock(Block):
    """A component that shows a result. Its page sets `state`, by which blocks.css hides it."""

    state = param.String(default="current", doc="A `ResultState` of the scheduler.")


class Text(ResultBlock):
    """Plain text or `Markup`. It reserves `line_count` lines, so that updates shift no layout."""

    html = param.String()

    assets = ("text.js",)

    def __init__(self, text: object = "", line_count: int = 0, **params: Any) -> None:
        super().__init__(html=escape_text(text), min_height=21 * line_count or None, **params)

    def set_text(self, text: object) -> None:
        self.html = render_headlines(text) if isinstance(text, list) else escape_text(text)


class Card(ResultBlock):
    """The plot of `view` under its caption, with a menu that saves and zooms it."""

    caption = param.String()
    body = Child()

    assets = ("zoom.js", "card.js", "card.css")

    def __init__(self, view: Any, **params: Any) -> None:
        super().__init__(**params)
        self.view = view
        self.run_export: Callable[[Callable[[], bytes]], bytes] = operator.call  # on a thread

    def handle_message(self, message: Any) -> None:
        from explorer.views.export.download import send_file  # it imports this module

        send_file(self, message)


class GridLayout(Block):
    items = Children()
    columns = param.String()

    assets = ("grid_layout.js",)


def make_grid(*items: Any, columns: int | tuple[float, ...] = 2) -> GridLayout:
    """Arrange `items` in rows. `columns` is a column count, or a tuple of relative widths."""
    widths = (1,) * columns if isinstance(columns, int) else columns
    template = " ".join(f"minmax(0, {width}fr)" for width in widths)
    return GridLayout(items=list(items), columns=template)


def make_stack(*items: Any) -> GridLayout:
    return make_grid(*items, columns=1)
