"""A problem in d = 1 whose η joins the points that a user has drawn."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats
from explorer.problems.marginal import Marginal
from explorer.problems.problem import Problem
from explorer.problems.registry import FamilyMember, ProblemFamily

MIN_POINT_COUNT, MAX_POINT_COUNT = 2, 40
MAX_TEXT_LENGTH = 50 * MAX_POINT_COUNT
DEFAULT_DRAWING = "0,-0.7; 0.2,-0.4; 0.4,0.6; 0.6,0.3; 0.8,-0.5; 1,0.4"


def parse_drawing(drawing: str) -> Floats:
    """Return the points (x, η) of the text "x,η; x,η; …", sorted by x, or raise ValueError."""
    if len(drawing) > MAX_TEXT_LENGTH:
        raise ValueError(f"The drawing is limited to {MAX_TEXT_LENGTH:,} characters.")
    pairs = [pair.strip() for pair in drawing.split(";") if pair.strip()]
    if not MIN_POINT_COUNT <= len(pairs) <= MAX_POINT_COUNT:
        raise ValueError(
            f"The drawing must have {MIN_POINT_COUNT} to {MAX_POINT_COUNT} points “x,η”, "
            f"separated by semicolons, but has {len(pairs)}."
        )
    points: Floats = np.array([_parse_point(pair) for pair in pairs])
    return np.asarray(points[np.argsort(points[:, 0], kind="stable")])


def _parse_point(pair: str) -> tuple[float, float]:
    try:
        x, eta = map(float, pair.replace("−", "-").split(","))
    except ValueError:
        x = eta = np.nan
    if not (0 <= x <= 1 and -1 <= eta <= 1):
        raise ValueError(
            f"The drawing's point “{pair[:40]}” must be “x,η”, with x in [0, 1] and η in [−1, 1]."
        )
    return x, eta


def format_drawing(x: ArrayLike, eta: ArrayLike) -> str:
    """Return the text of the points (x, eta), clipped to [0, 1] × [−1, 1] and rounded."""
    points = np.column_stack([np.clip(x, 0, 1), np.clip(eta, -1, 1)]).round(3) + 0.0  # no "-0"
    return "; ".join(f"{x:g},{eta:g}" for x, eta in sorted(points.tolist(), key=lambda p: p[0]))


def build_drawn_member(drawing: str, marginal: Marginal) -> FamilyMember:
    """Interpolate `drawing` linearly. η is constant beyond its first and last points."""
    return FamilyMember(Problem("drawn", partial(_interpolate, parse_drawing(drawing)), marginal))


def _interpolate(points: Floats, x: Floats) -> Floats:
    return np.interp(x[:, 0], points[:, 0], points[:, 1]).clip(-1, 1)


DRAWN_FAMILY = ProblemFamily("drawn", "Draw your own", build_drawn_member, dimension=1)
