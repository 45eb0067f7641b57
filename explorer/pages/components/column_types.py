"""The controls that show and set the types of a table's columns."""

from typing import Any

import param

from explorer.models.source import SourceModel
from explorer.pages.base import Page
from explorer.views.blocks import make_stack

TYPE_OPTIONS = {
    "Detect the type": "",
    "Numbers": "number",
    "Categories": "category",
    "Identifiers (no feature)": "identifier",
    "Dates": "date",
    "Dates, day first": "date-dmy",
    "Dates, month first": "date-mdy",
}


class ColumnTypeEditor(param.Parameterized):
    """Edits the setting `column_types` of `model`, one column at a time."""

    typed_column: Any = param.Selector(
        objects=[""], label="Column", doc="Each column, with the type that was detected."
    )
    column_type: Any = param.Selector(
        objects=TYPE_OPTIONS, label="Read it as", doc="The type of the column above."
    )

    def __init__(self, model: SourceModel) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._model = model
        self.param.watch(self.sync_type, "typed_column")
        self.param.watch(
            lambda _: model.set_column_type(self.typed_column, self.column_type), "column_type"
        )

    def sync_columns(self, detected_types: dict[str, str]) -> None:
        self.param.typed_column.objects = {
            f"{name} ({kind})": name for name, kind in detected_types.items()
        }
        if self.typed_column not in detected_types:
            self.typed_column = next(iter(detected_types))
        self.sync_type()

    def sync_type(self, *_: Any) -> None:
        with param.discard_events(self):
            self.column_type = self._model.get_column_types().get(self.typed_column, "")


def make_column_type_controls(page: Page[Any]) -> Any:
    """Return the controls of `column_types`, for a page whose model is a `SourceModel`."""
    editor = ColumnTypeEditor(page.model)
    page.subscribe("detected_types", editor.sync_columns)
    page.subscribe("column_types", editor.sync_type)
    picker = page.controls("typed_column", "column_type", owner=editor, title="Column types")
    return make_stack(picker, page.controls("column_types"))
