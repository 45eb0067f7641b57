"""Controls for parameters, their help text, and the status bar.

A group of native inputs is one component. Unlike Panel's widgets, it sends a change immediately and
buffers the next until the server acknowledges this one, so that a drag builds no queue.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import param

from explorer.models.settings import (
    compute_slider_values,
    has_slider,
    parse_setting,
    serialize_setting,
)
from explorer.views.blocks import Block

MAX_UNCACHED_OPTIONS = 100


class ControlBlock(Block):
    """A component whose inputs and buttons have the style of the controls."""

    assets: ClassVar[tuple[str, ...]] = ("controls.css",)


class Controls(ControlBlock):
    """Inputs for the parameters `names` of `owner`. Each assignment is passed to `apply_change`."""

    title = param.String()
    collapsed = param.Boolean()
    variant = param.String(doc="column, row, tabs or player")
    specs = param.List()
    values = param.Dict()
    acknowledged_id = param.Integer(doc="ID of the last message whose effects have been drawn.")

    assets = ("controls.js",)

    def __init__(
        self,
        owner: param.Parameterized,
        names: tuple[str, ...],
        apply_change: Callable[[Callable[[], None]], None],
        **params: Any,
    ) -> None:
        super().__init__(**params)
        self._owner, self._names, self._apply_change = owner, names, apply_change
        self._received_id = 0
        self._cached_specs: dict[str, tuple[Any, dict[str, Any]]] = {}
        self.sync_values(set(), acknowledge=True)

    def sync_values(self, hidden_names: set[str], acknowledge: bool) -> None:
        """Send the owner's values. With `acknowledge`, the browser may send its next change."""
        names = [name for name in self._names if name not in hidden_names]
        specs = list(map(self._get_spec, names))
        # param compares lists in Python, which is slow for the columns of a wide table.
        self.param.update(
            {} if specs == self.specs else {"specs": specs},
            values={name: serialize_setting(getattr(self._owner, name)) for name in names},
            acknowledged_id=self._received_id if acknowledge else self.acknowledged_id,
        )

    def _get_spec(self, name: str) -> dict[str, Any]:
        parameter: Any = self._owner.param[name]
        if len(getattr(parameter, "objects", ())) <= MAX_UNCACHED_OPTIONS:
            return _build_spec(parameter)
        key = list(parameter.objects), list(parameter.names), parameter.label
        if name not in self._cached_specs or self._cached_specs[name][0] != key:
            self._cached_specs[name] = key, _build_spec(parameter)
        return self._cached_specs[name][1]

    def handle_message(self, message: Any) -> None:
        def assign_values() -> None:
            for name, text in message["changes"].items():
                if name in self._names:
                    setattr(self._owner, name, parse_setting(self._owner.param[name], str(text)))

        self._received_id = int(message["id"])
        self._apply_change(assign_values)


def _build_spec(parameter: Any) -> dict[str, Any]:
    """Describe the control of `parameter` for controls.js."""
    doc = " ".join((parameter.doc or "").split())
    spec = {"name": parameter.name, "label": parameter.label, "doc": doc}
    if isinstance(parameter, param.Selector):
        labels = {serialize_setting(value): label for label, value in parameter.get_range().items()}
        kind = "multiselect" if isinstance(parameter, param.ListSelector) else "select"
        return spec | {"kind": kind, "options": [list(option) for option in labels.items()]}
    if isinstance(parameter, param.Boolean):
        return spec | {"kind": "button" if isinstance(parameter, param.Event) else "checkbox"}
    if has_slider(parameter):
        return spec | {"kind": "slider", "values": list(compute_slider_values(parameter))}
    return spec | {"kind": "text"}


class ControlHelp(ControlBlock):
    """The help text of the control that has the pointer or the focus."""

    assets = ("control_help.js",)


class StatusBar(ControlBlock):
    """Progress and messages, as plain text. It also writes `query` to the address bar.

    `on_action` is called with "cancel", "resume" or "dismiss" when a button is clicked.
    """

    error = param.String()
    notice = param.String()
    task = param.String(doc="Caption of the progress bar; empty when idle.")
    fraction = param.Number(default=-1, doc="Completed fraction of the task; negative if unknown.")
    cancelled = param.Boolean()
    query = param.String()
    revision = param.Integer(doc="Changes when new results are complete.")

    assets = ("status_bar.js",)

    def __init__(self, on_action: Callable[[str], None]) -> None:
        super().__init__()
        self.on_msg(lambda event: on_action(event.data))
