"""Download buttons for a Monte Carlo study."""

from functools import partial
from typing import Any

from explorer.pages.base import Page
from explorer.pages.components.transfer import make_result_download
from explorer.views.blocks import make_grid

TABLE_LABELS = {"runs": "every run", "curves": "the means", "slopes": "the slopes"}


def make_study_downloads(page: Page[Any], name: str) -> Any:
    """Return buttons that download the displayed tables of the result `name` as CSV."""
    buttons = (
        make_result_download(
            page, name, f"Download {label}", f"{table}.csv", partial(_serialize_table, table)
        )
        for table, label in TABLE_LABELS.items()
    )
    return make_grid(*buttons, columns=len(TABLE_LABELS))


def _serialize_table(table: str, result: Any) -> str:
    return str(getattr(result, table).to_csv(index=False))
