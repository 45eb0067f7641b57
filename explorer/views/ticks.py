"""Text labels for the integer ticks of an axis."""

from typing import Any

from bokeh import models

MAX_LABEL_LENGTH = 14


def set_category_ticks(axis: Any, names: list[str]) -> None:
    """Label the ticks 0, 1, 2, … with `names`, or restore numeric ticks if `names` is empty."""
    labels = _truncate_labels(names)
    if labels == axis.tags:
        return
    axis.tags = labels
    if labels:
        axis.ticker = models.FixedTicker(ticks=list(range(len(labels))))
        code = "return labels[tick] ?? ''"
        axis.formatter = models.CustomJSTickFormatter(args={"labels": labels}, code=code)
    else:
        axis.ticker, axis.formatter = models.BasicTicker(), models.BasicTickFormatter()


def _truncate_labels(names: list[str]) -> list[str]:
    """Shorten `names` to MAX_LABEL_LENGTH, with the shortest suffix that keeps them distinct."""
    limit = MAX_LABEL_LENGTH
    candidates = [
        [
            f"{name[: limit - 1 - length]}…{name[len(name) - length :]}"
            if len(name) > limit
            else name
            for name in names
        ]
        for length in (0, limit // 2, limit - 1)
    ]
    return max(candidates, key=lambda labels: len(set(labels)))
