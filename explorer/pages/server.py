"""Serve the dashboard: access control and routes."""

import sys
import webbrowser
from functools import partial
from typing import Any
from urllib.parse import urlencode

import panel as pn
from bokeh.server.urls import per_app_patterns
from panel.io.server import WSHandler, get_server
from panel.viewable import Viewable

from explorer.pages.access import is_origin_allowed, is_request_allowed
from explorer.pages.layout import APP_TITLE, UrlBuilder, build_index_page, build_page_layout
from explorer.pages.registry import PAGES
from explorer.views.blocks import Text

ACCESS_DENIED_MESSAGE = (
    "This dashboard accepts only its own pages, on direct connections to localhost. "
    "To accept other machines or a proxy, start it with the environment variable EXPLORER_PUBLIC=1."
)


class SameOriginHandler(WSHandler):
    """Replaces Bokeh's list of origins, which cannot hold an IPv6 address or "the page's own"."""

    def check_origin(self, origin: str) -> bool:
        return is_origin_allowed(origin, self.request.headers)


def build_path_url(name: str, query: dict[str, str]) -> str:
    return f"./{name}?{urlencode(query)}".rstrip("?")


def build_query_url(app_name: str, name: str, query: dict[str, str]) -> str:
    """Select the page by a query parameter, because `panel serve` may run only `app_name`."""
    return "?" + urlencode(query if name == app_name else {"page": name or "index"} | query)


def open_page(name: str, build_url: UrlBuilder | None = None) -> Viewable:
    """Build the page `name` ("" for the index page) for the current session."""
    pn.extension()  # without this call, Panel sends the scripts of every extension
    session: Any = pn.state.curdoc and pn.state.curdoc.session_context
    if session and not is_request_allowed(session.request):
        return Text(ACCESS_DENIED_MESSAGE, styles={"padding": "32px"})
    arguments = pn.state.session_args
    query = {key: values[-1].decode(errors="replace") for key, values in arguments.items()}
    build_url = build_url or partial(build_query_url, name)
    name, dark = query.pop("page", name), query.pop("theme", "") == "dark"
    if name not in PAGES:
        return build_index_page(build_url, dark)
    return build_page_layout(name, query, build_url, dark)[0]


def serve_dashboard(address: str = "127.0.0.1", port: int = 5006, show: bool = True) -> None:
    """Serve every page, with the index page at the root, until interrupted."""
    sys.setswitchinterval(5e-4)  # an event regains the GIL from a job hundreds of times
    routes: Any = {
        f"/{name}": lambda name=name: open_page(name, build_path_url) for name in ["", *PAGES]
    }
    per_app_patterns[:] = [
        (path, SameOriginHandler if path == "/ws" else handler, *options)
        for path, handler, *options in per_app_patterns
    ]
    server = get_server(
        routes,
        address=address,
        port=port,
        title=APP_TITLE,
        location=False,
        # Free the memory of a disconnected session within seconds.
        check_unused_sessions_milliseconds=2_000,
        unused_session_lifetime_milliseconds=15_000,
    )
    host = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "localhost"}.get(address, address)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    print(f"Serving at {url}", flush=True)
    if show:
        server.io_loop.add_callback(webbrowser.open, url)
    server.run_until_shutdown()
