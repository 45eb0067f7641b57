"""A small diagram of the exponents (β, γ) that a family of problems attains."""

import math
import re

from explorer.problems.region import ReachableRegion
from explorer.views.blocks import Markup, escape_text
from explorer.views.theme import BLUE, GREY, RED

EXPONENT_BOUNDS = 0.2, 3
MARGIN, SIDE = 22, 78  # in pixels: the width of the γ axis, and of the square


def _to_pixels(exponent: float) -> float:
    """Return the distance from the origin on a logarithmic axis."""
    low, high = EXPONENT_BOUNDS
    return round(SIDE * math.log(exponent / low) / math.log(high / low), 1)


def render_region(point: tuple[ReachableRegion | None, float, float]) -> Markup:
    """Render `ActiveModel.region_point` as SVG, beside the reason for the region's edge."""
    region, smoothness, noise_exponent = point
    if region is None:
        return Markup()
    low, high = EXPONENT_BOUNDS
    max_exponent = min(high, region.max_product / low)
    edge = min(high, region.max_product / max_exponent)
    corners = [(low, low), (max_exponent, low), (max_exponent, edge)]
    corners += [(y, x) for x, y in corners[:0:-1]]
    polygon = " ".join(f"{_to_pixels(x)},{-_to_pixels(y)}" for x, y in corners)
    unit = _to_pixels(1)
    shapes = [
        f'<path d="M0 0V-{SIDE}H{SIDE}V0Z" fill="none" stroke="{GREY}" stroke-opacity="0.5"/>',
        f'<polygon points="{polygon}" fill="{BLUE}" opacity="0.35"/>',
        f'<path d="M{unit} -{unit}H{SIDE}" stroke="{BLUE}" stroke-width="3" opacity="0.5"/>'
        * region.includes_unit_noise_exponent,
        f'<circle cx="{_to_pixels(smoothness)}" cy="{-_to_pixels(noise_exponent)}" r="4" '
        f'fill="{RED}"/>',
    ]
    for value, text in (low, low), (1, 1), (high, high):
        offset = _to_pixels(value)
        shapes.append(f'<text x="{offset}" y="12" text-anchor="middle">{text}</text>')
        shapes.append(f'<text x="-5" y="{3 - offset}" text-anchor="end">{text}</text>')
    shapes.append('<g font-weight="700" font-size="12"><text x="20" y="13">β</text>')
    shapes.append('<text x="-13" y="-22">γ</text></g>')
    reason = re.sub(r"\^\((.+?)\)", r"<sup>\1</sup>", escape_text(region.reason))
    reason = re.sub(" ([=≤]) ", r"&nbsp;\1&nbsp;", reason)
    width, height = MARGIN + SIDE + 6, SIDE + 22
    return Markup(
        '<div class="note muted" style="display: flex; gap: 8px; align-items: center">'
        f'<svg role="img" aria-label="β = {smoothness:g} and γ = {noise_exponent:g} in the '
        f'reachable region" viewBox="-{MARGIN} -{SIDE + 6} {width} {height}" width="{width}" '
        f'style="flex: none" font-size="10" fill="currentColor">{"".join(shapes)}</svg>'
        f"<span><b>Blue is reachable.</b><br>{reason}</span></div>"
    )
