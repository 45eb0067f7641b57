"""The dashboard's layout: navigation, theme, presets, URL synchronization and report export."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import param

from explorer.models.base import Model
from explorer.models.settings import parse_setting, serialize_setting
from explorer.pages.base import Page
from explorer.pages.components.controls import Controls
from explorer.pages.components.transfer import make_download_button
from explorer.pages.components.window import PageIndex, Window
from explorer.pages.registry import PAGES, get_picture_path
from explorer.pages.report import build_report
from explorer.views.blocks import escape_text

APP_TITLE = "Minimax Explorer"
NO_PRESET = "Choose…"
MAX_QUERY_LIST_LENGTH = 5_000  # characters; the server refuses a request of over 64 kB
STATUS_STYLES = {
    "position": "fixed",
    "inset": "auto 20px 16px auto",
    "max-width": "min(620px, 100vw - 40px)",
    "z-index": "2000",
}

# Maps a page name ("" for the index page) and query parameters to a relative URL.
type UrlBuilder = Callable[[str, dict[str, str]], str]


def apply_query(model: Model, query: Mapping[str, str]) -> list[str]:
    """Assign each valid setting in `query` to `model`, and return messages for the invalid ones."""
    settings = model.settings()
    errors = [f"There is no setting “{key[:40]}”." for key in query if key not in settings][:3]
    for name in settings:  # in declaration order: a setting may extend the choices of a later one
        try:
            if name in query and query[name] != serialize_setting(getattr(model, name)):
                setattr(model, name, parse_setting(model.param[name], query[name]))
        except ValueError as error:
            errors.append(str(error))
    return errors


def build_page_layout(
    name: str, query: Mapping[str, str], build_url: UrlBuilder, dark: bool
) -> tuple[Window, Page[Any]]:
    """Build the page `name` with the settings in `query`, and the window that contains it."""
    page_class = PAGES[name].load_class()
    model = page_class.model_class()
    errors = apply_query(model, query)
    page: Page[Any] = page_class(model)
    if errors:
        page.show_notice("Part of the URL was ignored. " + " ".join(errors))

    main = list(page.main())
    export = partial(build_report, page, PAGES[name].title, main)
    sidebar: list[Any] = [_build_preset_menu(page)] if model.presets else []
    sidebar += [*page.sidebar(), make_download_button("Export a report", f"{name}.html", export)]
    page.status.param.update(sizing_mode=None, styles=STATUS_STYLES)
    window = _build_window(name, build_url, dark=dark, main=[*main, page.status], sidebar=sidebar)

    def update_query(*events: Any) -> None:
        settings = {key: serialize_setting(value) for key, value in model.settings().items()}
        for key, value in model.settings().items():
            if isinstance(value, list) and len(settings[key]) > MAX_QUERY_LIST_LENGTH:
                del settings[key]
        page.status.query = build_url(name, settings | window.theme_query).partition("?")[2]

    page.status_callbacks.append(update_query)
    window.param.watch(update_query, "dark")
    page.draw_initial_results()
    return window, page


def build_index_page(build_url: UrlBuilder, dark: bool) -> Window:
    index = PageIndex()
    window = _build_window("", build_url, dark=dark, main=[index])

    def update_cards(*events: Any) -> None:
        cards = "".join(_render_card(name, build_url(name, window.theme_query)) for name in PAGES)
        index.html = (
            "<h1>How few labels are enough?</h1><p>Stanislav Minsker's 2012 thesis on active "
            "learning and dictionary learning, running live. Every plot is computed as you move "
            f'the sliders, and every address can be shared.</p><div class="pages">{cards}</div>'
        )

    window.param.watch(update_cards, "dark")
    update_cards()
    return window


def _render_card(name: str, url: str) -> str:
    """Render the link to the page `name`. The first page is the one to start with."""
    entry = PAGES[name]
    picture = b64encode(get_picture_path(name).read_bytes()).decode()  # `panel serve` has no route
    start = "<b>Start here: a guided run →</b>" * (name == next(iter(PAGES)))
    return (
        f'<a href="{escape_text(url)}"><img alt="" src="data:image/webp;base64,{picture}"><div>'
        f"<small>{entry.reference}</small><h3>{entry.title}</h3>{entry.description}{start}</div></a>"
    )


def _build_window(name: str, build_url: UrlBuilder, **params: Any) -> Window:
    titles = {"": APP_TITLE} | {key: entry.title for key, entry in PAGES.items()}
    window = Window(title=f"{titles[name]} · {APP_TITLE}" if name else APP_TITLE, **params)

    def update_links(*events: Any) -> None:
        query = window.theme_query
        window.links = [[text, build_url(key, query), key == name] for key, text in titles.items()]

    window.param.watch(update_links, "dark")
    update_links()
    return window


class PresetMenu(Model):
    preset: Any = param.Selector(objects=[NO_PRESET], doc="A lesson, which sets every control.")


def _build_preset_menu(page: Page[Any]) -> Controls:
    model, menu = page.model, PresetMenu()
    menu.param.preset.objects = [NO_PRESET, *model.presets]

    is_applying = False

    def apply_preset(event: Any) -> None:
        nonlocal is_applying
        if event.new != NO_PRESET:
            is_applying = True
            try:
                model.apply_preset(event.new)
            finally:
                is_applying = False

    def reset_menu(*events: Any) -> None:
        # During a refresh, it is an adapter that changes a setting, to fit a new result.
        if not (is_applying or page.scheduler.is_refreshing):
            menu.preset = NO_PRESET

    menu.param.watch(apply_preset, "preset")
    model.param.watch(reset_menu, list(model.param))
    return page.controls("preset", owner=menu)
