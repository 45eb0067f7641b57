"""The dashboard's window and the contents of its index page."""

from typing import Any

import param
from panel.viewable import Child, Children

from explorer.pages.components.controls import ControlBlock, ControlHelp
from explorer.views.blocks import Text


class Window(ControlBlock):
    """A navigation bar, a sidebar and a main area. Panel's Material page loads twice as slowly."""

    title = param.String()
    links = param.List(doc="[text, URL, is current page] for each link in the navigation bar.")
    dark = param.Boolean()
    sidebar = Children()
    footer = Child()
    main = Children()

    assets = ("window.js", "window.css")

    def __init__(self, **params: Any) -> None:
        super().__init__(footer=ControlHelp(), **params)

    @property
    def theme_query(self) -> dict[str, str]:
        return {"theme": "dark"} if self.dark else {}


class PageIndex(Text):
    assets = ("page_index.css",)
