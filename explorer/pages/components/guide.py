"""A guided run: steps that each set a few of a page's settings and explain the result."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import param

from explorer.pages.base import Page
from explorer.pages.components.controls import ControlBlock
from explorer.views.blocks import Markup, Text, make_grid, make_stack

type GuideStep = tuple[str, Mapping[str, Any]]  # trusted HTML, and the settings that it describes


class GuidedRun(ControlBlock):
    """The buttons of a guided run, whose text replaces `replaced_text` in `row` while it is open.

    The steps describe the model's defaults. The guide therefore starts open only at the defaults,
    and closes when a setting outside `free_settings` leaves its default.
    """

    step = param.Integer(doc="1-based, or 0 if the guide is closed.")
    step_count = param.Integer()

    assets = ("guide.js",)

    def __init__(
        self,
        page: Page[Any],
        steps: Sequence[GuideStep],
        free_settings: set[str],
        replaced_text: Text,
    ) -> None:
        super().__init__(step_count=len(steps))
        self._page, self._steps, self._free_settings = page, steps, free_settings
        self._text, self._replaced_text = Text(), replaced_text
        self._text.min_height = replaced_text.min_height
        self.row = make_grid(make_stack(self._text, replaced_text), self, columns=(3.7, 1))
        is_edited = self._get_changed_defaults() or page.model.get_user_objects()
        self._show_step(0 if is_edited else 1)
        page.status_callbacks.append(self._close_if_edited)

    def handle_message(self, message: Any) -> None:
        if message in range(self.step_count + 1):
            self._page.apply_change(partial(self._apply_step, int(message)))

    def _apply_step(self, step: int) -> None:
        if step or self.step:  # closing returns to the picture of the first step
            settings = self._steps[max(step - 1, 0)][1]
            self._page.model.param.update(self._get_changed_defaults() | dict(settings))
        self._show_step(step)

    def _get_changed_defaults(self) -> dict[str, Any]:
        """Return the default of each setting that differs from it."""
        model = self._page.model
        defaults = {name: type(model).param[name].default for name in model.settings()}
        return {name: value for name, value in defaults.items() if getattr(model, name) != value}

    def _close_if_edited(self) -> None:
        # A guided run would replace the user's objects by the defaults.
        self.styles = {"visibility": "hidden"} if self._page.model.get_user_objects() else {}
        if self.step and self._get_changed_defaults().keys() - self._free_settings:
            self._show_step(0)

    def _show_step(self, step: int) -> None:
        self.step = step
        text = f"<b>{step} of {self.step_count}.</b> {self._steps[step - 1][0]}" if step else ""
        self._text.set_text(Markup(text))
        # Setting `visible` would cost a layout of the page.
        self._text.styles = {"display": "" if step else "none"}
        self._replaced_text.styles = {"display": "none" if step else ""}
