"""Answer a request from the menu of a plot's card."""

import asyncio
import re
from base64 import b64encode
from functools import partial
from typing import Any

import numpy as np
import panel as pn

from explorer.views.blocks import Card
from explorer.views.export import serialize_plots
from explorer.views.export.description import PlotDescription, UnsupportedModelError, describe_view

MAX_STEM_LENGTH = 60


def send_file(card: Card, request: Any) -> None:
    """Send the plot of `card` in `request["format"]`, within `request["limits"]` if it is zoomed.

    The plot is copied at once and drawn in the background, so that sliders keep working meanwhile.
    """

    def send_reply(**reply: str) -> None:
        card.send_message({"id": request["id"], **reply})

    async def draw_and_send() -> None:
        try:
            draw = partial(serialize_plots, [plot], request["format"])
            content = await asyncio.to_thread(card.run_export, draw)
        except Exception as error:
            send_reply(error=f"The plot could not be saved: {error}")
        else:
            send_reply(filename=filename, content=b64encode(content).decode())

    try:
        plot = _describe_card(card, request["limits"])
    except (ValueError, UnsupportedModelError) as error:
        send_reply(error=str(error))
        return
    stem = "-".join(re.findall(r"[^\W_]+", plot.title.lower()))[:MAX_STEM_LENGTH].strip("-")
    filename = f"{stem or 'plot'}{'-partial' * (card.state == 'partial')}.{request['format']}"
    pn.state.execute(draw_and_send)


def _describe_card(card: Card, limits: Any) -> PlotDescription:
    plot = describe_view(card.view)
    if card.state not in ("current", "partial") or not plot.layers:
        raise ValueError("There is no result for the current settings.")
    if limits is None:
        return plot
    (x_start, x_end), (y_start, y_end) = np.array(limits, dtype=float).tolist()
    return plot.replace_limits((x_start, x_end), (y_start, y_end))
