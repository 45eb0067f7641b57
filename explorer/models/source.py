"""The source of a page's table: a bundled data set or an upload."""

import re
from typing import Any, ClassVar

import param

from explorer.models.base import Computed, Model

UPLOAD = "upload"
SOURCE_TITLES = {
    "bicycles": "Bicycle hires (simulated)",
    "breast_cancer": "Breast cancer",
    "diabetes": "Diabetes",
    "iris": "Irises",
    "wine": "Wines",
    UPLOAD: "Your upload",
}


def make_source_setting(*bundled: str, note: str = "") -> Any:
    """Declare a selector of the tables `bundled` and the upload. `note` extends its help text."""
    doc = f"An example table, or your own. {note}".strip()
    objects = {SOURCE_TITLES[name]: name for name in (*bundled, UPLOAD)}
    return param.Selector(objects=objects, label="Table", doc=doc)


def load_table(source: str, uploaded: Any) -> Any:
    from explorer.tables import bundled_table  # imports pandas

    if source != UPLOAD:
        return bundled_table(source)
    if uploaded is None:
        raise ValueError("Upload a table. A URL stores the settings, but not the file.")
    return uploaded


def _parse_type_setting(column_types: str) -> dict[str, str]:
    if not column_types.strip():
        return {}
    from explorer.tables import parse_column_types

    # A column's name may contain ";" and "=".
    return parse_column_types(re.findall(r"(.*?=[\w -]*|.+)(?:;|$)", column_types.strip("; ")))


def _apply_column_types(loaded_table: Any, column_types: str) -> Any:
    from explorer.tables import set_column_types

    types = _parse_type_setting(column_types)
    return set_column_types(loaded_table, types) if types else loaded_table


def _detect_column_types(loaded_table: Any) -> dict[str, str]:
    from explorer.tables import get_column_type

    return {str(name): get_column_type(loaded_table, name) for name in loaded_table.columns}


class SourceModel(Model):
    """A model of a table. Subclasses declare `source` before the settings in `table_settings`."""

    table_settings: ClassVar[tuple[str, ...]] = ()  # reset when they do not apply to a new table
    source = param.Selector(objects=[UPLOAD])
    uploaded = param.Parameter(doc="A DataFrame, used when the source is 'upload'.")
    filename = param.String(precedence=-1, doc="The name of the uploaded file.")
    column_types = param.String(
        label="Types that you set",
        doc="Such as “zip=category; day=date-dmy”. The types are number, category, identifier, "
        "date, date-dmy and date-mdy.",
    )

    loaded_table = Computed(load_table)
    detected_types = Computed(_detect_column_types)
    table = Computed(_apply_column_types)

    def __init__(self, **settings: Any) -> None:
        # param's constructor would add a column name to the choices of the class's selector.
        columns = {name: settings.pop(name) for name in self.table_settings if name in settings}
        super().__init__(**settings)
        self.param.update(columns)
        watched = ["source", "uploaded", "column_types", *self.table_settings]
        self.param.watch(self._reset_table_settings, watched, precedence=0)

    def upload(self, table: Any, filename: str) -> None:
        """Switch to `table`, or raise ValueError and change nothing if `check_table` does.

        The choices made for an earlier upload, or restored from a URL, stay where they apply.
        """
        try:
            self.check_table(table)
        except ValueError as error:
            raise ValueError(f"{filename} was not loaded. {error}") from error
        self.param.update(uploaded=table, source=UPLOAD, filename=filename)

    def check_table(self, table: Any) -> None:
        """Raise ValueError if no choice of settings makes `table` usable."""
        if len(table) < 2:
            raise ValueError(f"A table needs at least 2 rows, and it has {len(table)}.")

    def get_column_types(self) -> dict[str, str]:
        """Return the setting `column_types` as a dict, which is empty if the setting is invalid."""
        try:
            return _parse_type_setting(self.column_types)
        except ValueError:
            return {}

    def set_column_type(self, name: str, column_type: str) -> None:
        """Set the type of column `name` in `column_types`. The type "" restores detection."""
        self.column_types = _format_type_setting(self.get_column_types() | {name: column_type})

    def generate_inputs_code(self) -> dict[str, str]:
        code = f"read_table({self.filename or 'table.csv'!r})"
        return {"uploaded": code} if self.source == UPLOAD else {}

    def _reset_table_settings(self, *events: Any) -> None:
        """If the table changed, reset the table's settings that the same update did not set."""
        changed = {event.name: event.old for event in events}
        if "source" in changed:
            values = self._get_defaults("column_types", *self.table_settings)
        elif "uploaded" in changed and self.source == UPLOAD and self.uploaded is not None:
            values = self._adapt_table_settings(self.uploaded, changed["uploaded"])
        else:
            return
        self.param.update({name: value for name, value in values.items() if name not in changed})

    def _adapt_table_settings(self, table: Any, previous: Any) -> dict[str, Any]:
        """Return new values for the settings that name a column that `table` does not have."""
        from explorer.tables import has_column

        stale_names, other_names = [], []
        for name in self.table_settings:
            value = getattr(self, name)
            columns = filter(None, value if isinstance(value, list) else [value])
            if getattr(self.param[name], "check_on_set", True):  # its choices are not columns
                other_names.append(name)
            elif not all(has_column(table, column) for column in columns):
                stale_names.append(name)
        is_other_table = stale_names or not (
            previous is None or previous.columns.equals(table.columns)
        )
        types = {
            key: kind for key, kind in self.get_column_types().items() if has_column(table, key)
        }
        values = self._get_defaults(*stale_names, *(other_names if is_other_table else ()))
        return values | {"column_types": _format_type_setting(types)}

    def _get_defaults(self, *names: str) -> dict[str, Any]:
        return {name: type(self).param[name].default for name in names}


def _format_type_setting(types: dict[str, str]) -> str:
    return "; ".join(f"{name}={column_type}" for name, column_type in types.items() if column_type)
