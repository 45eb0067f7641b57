"""Every use of a private attribute of Panel or param, behind a public interface."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import panel as pn
from panel.custom import JSComponent
from panel.io.resources import get_dist_path
from panel.viewable import Viewable

# BokehJS echoes a model that it has just received. The server ignores the echo, with this warning.
warnings.filterwarnings("ignore", "reference already known")


def read_asset(module_path: str, filename: str) -> str:
    """Return the text of `filename`, in the directory of the module at `module_path`."""
    return Path(module_path).with_name(filename).read_text(encoding="utf-8")


class AssetComponent(JSComponent):
    """A component whose JavaScript and CSS are in files.

    `assets` names .js and .css files in the directory of the subclass's module. Their contents are
    appended to those of the base class. Panel gives the root element the CSS class that is the
    subclass's name in kebab case: `GridLayout` has "grid-layout".
    """

    assets: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for filename in vars(cls).get("assets", ()):
            source = read_asset(inspect.getfile(cls), filename)
            if filename.endswith(".css"):
                cls._stylesheets = [*cls._stylesheets, source]
            else:
                cls._esm = f"{cls._esm}{source}"

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)  # type: ignore[no-untyped-call]
        # Panel sets dist_url when it renders the HTML. If the session then expires before the
        # browser connects, its replacement has no dist_url and loads stylesheets from a CDN.
        if (document := pn.state.curdoc) and document.session_context:
            document.template_variables.setdefault("dist_url", get_dist_path())

    def handle_message(self, message: Any) -> None:
        """Handle the argument of `model.send_msg` in the script. Subclasses override this."""

    def send_message(self, message: Any) -> None:
        """Send `message` to the script's "msg:custom" listeners."""
        self._send_msg(message)

    def _handle_msg(self, data: Any) -> None:
        self.handle_message(data)


class OptionalFileDownload(pn.widgets.FileDownload):
    """A FileDownload whose `callback` may return None to send no file."""

    def _sync_data(self, fileobj: Any) -> None:
        if fileobj is not None:
            super()._sync_data(fileobj)  # type: ignore[no-untyped-call]


@contextmanager
def hold_updates(component: Viewable) -> Iterator[None]:
    """Batch the block's updates into one message for each document that displays `component`."""
    with ExitStack() as stack:
        for root_id in list(component._models):
            if view := pn.state._views.get(root_id):
                _, _, document, comm = view
                stack.enter_context(pn.io.hold(document, comm=comm))
        yield


def preserve_script_globals(document: Any) -> None:
    """Keep a served script's functions usable after its session, since it may have registered them.

    Panel clears the module at the end of the session, so it is given an empty one of that name.
    """
    modules = document.modules._modules
    modules[:] = [ModuleType(module.__name__) for module in modules]


def render_mimebundle(component: Viewable, **options: Any) -> Any:
    """Return the MIME bundle that displays `component` in a notebook."""
    return component._repr_mimebundle_(**options)


def validate_value(parameter: Any, value: object) -> None:
    """Raise ValueError if `parameter` rejects `value`, without assigning it."""
    parameter._validate(value)
