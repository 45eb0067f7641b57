"""The label page's components. They render user-supplied strings as text, never as HTML."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import param

from explorer.active import STOP_REASONS
from explorer.label_keys import make_label_key
from explorer.pages.components.controls import ControlBlock
from explorer.problems.marginal import MAX_DIMENSION
from explorer.views.blocks import Markup, Text
from explorer.views.class_styles import CLASS_COLORS
from explorer.views.variable_axes import format_coordinate

if TYPE_CHECKING:
    from explorer.experiments.status import ExperimentStatus

MAX_KEY_COUNT = 10  # more outcomes are found by typing their names
_STYLESHEET = Path(__file__).with_name("components.css").read_text(encoding="utf-8")


class _LabelComponent(ControlBlock):
    assets: ClassVar[tuple[str, ...]] = ("components.css",)

    def __init__(self, on_message: Callable[[Any], None] | None = None, **params: Any) -> None:
        super().__init__(**params)
        self._on_message = on_message

    def handle_message(self, message: Any) -> None:
        if self._on_message:
            self._on_message(message)


class RangeEditor(_LabelComponent):
    """One row of (name, low, high, is_log, choices) per variable. It sends the text unparsed."""

    assets = ("range_editor.js",)

    rows = param.List()
    revision = param.Integer(doc="Incremented to replace the browser's rows by `rows`.")
    max_row_count = param.Integer(MAX_DIMENSION)


class StartButton(_LabelComponent):
    assets = ("start_button.js",)


class TrialForm(_LabelComponent):
    """The next trial, with a button and a keyboard shortcut for each outcome."""

    assets = ("trial_form.js",)

    experiment = param.String()
    is_served = param.Boolean(doc="Whether the page is served by Panel, and not in a notebook.")
    content = param.Dict({})
    ack = param.Dict({}, doc='The last processed message: "id", "error" and "canRetry".')
    is_current = param.Boolean(doc="Whether `content` reflects that message.")

    def show_status(self, status: ExperimentStatus) -> None:
        snapshot, last = status.snapshot, status.last_answer
        is_row = status.is_pool
        point: list[float] = [] if is_row or status.point is None else status.point.tolist()
        values = [
            [name, format_coordinate(snapshot.units, axis, value)]
            for axis, (name, value) in enumerate(zip(snapshot.variables, point, strict=False))
        ]
        colors = dict(zip(snapshot.classes, CLASS_COLORS.tolist(), strict=False))
        has_search = len(status.outcomes) > MAX_KEY_COUNT
        keys = {} if has_search else assign_keys(status.outcomes)
        content = {
            "trial": status.trial,
            "isRow": is_row,
            "details": [*map(list, status.details.items())],
            "values": values,
            "outcomes": [[name, colors[name], keys.get(name)] for name in status.outcomes],
            "hasSearch": has_search,
            "lastAnswer": last and {"trial": last.trial, "label": last.label_text},
            "prompt": _make_prompt(status),
            "canTakeOver": status.can_take_over,
        }
        self.param.update(content=content, is_current=True)


def assign_keys(outcomes: Sequence[str]) -> dict[str, str]:
    """Give each outcome a digit as its key: itself if it is one, and else the next that is free.

    >>> assign_keys(["0", "1", "many"])
    {'0': '0', '1': '1', 'many': '2'}
    """
    digits = list("1234567890")
    keys = {name: key for name in outcomes if (key := make_label_key(name)) in digits}
    if len(set(keys.values())) < len(keys):  # such as "1" and "1.0"
        keys = {name: key for name, key in keys.items() if name == key}
    free_digits = (digit for digit in digits if digit not in keys.values())
    return keys | dict(zip([n for n in outcomes if n not in keys], free_digits, strict=False))


def _make_prompt(status: ExperimentStatus) -> str:
    if status.is_trial_answered:
        return "it has been answered elsewhere. If you ran it too, give your outcome; if not, skip."
    if status.trial and not status.is_pool:
        return "run it at these settings, or type the ones that you used."
    if status.trial:
        return "what is the outcome of this row?"
    if status.can_take_over:
        return "Every remaining trial is with someone else, or in a batch."
    if status.stop_reason == "budget":
        return "The budget is spent. Download the results on the left, or open “More budget”."
    if status.stop_reason in ("interval", "error"):
        return STOP_REASONS[status.stop_reason]
    return "No trial is left to run."


class RecentExperimentList(_LabelComponent):
    """Links to the experiments that this browser has opened, stored only in its localStorage."""

    assets = ("recent_experiment_list.js",)

    current = param.Dict({})


def make_heading(text: str, css_class: str = "") -> Text:
    return Text(Markup(f"<h4 class='{css_class}'>{text}</h4>"), stylesheets=[_STYLESHEET])
