"""Plot data of any hypercube family: a member on a rectangle, and around a failed check."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Polynomial

from explorer.arrays import Bools, Floats, Ints
from explorer.problems.marginal import make_kronecker_points
from explorer.theory import ConditionCheck, HypercubeFamily, Witness
from explorer.theory.bump import get_taylor_degree

PIXELS_PER_SIDE = 160
LINE_POINT_COUNT = 641
CLOSE_UP_BUMPS_PER_SIDE = 8
MAX_OUTLINE_COUNT = 400


@dataclass(frozen=True, eq=False)
class MemberWindow:
    """P_σ on a rectangle of the (x₁, x_d) plane through `anchor`.

    `lower` and `upper` are opposite corners, with d coordinates. An image has one row for d = 1.
    """

    family: HypercubeFamily
    signs: Ints
    anchor: Floats
    lower: Floats
    upper: Floats

    @property
    def x_range(self) -> tuple[float, float]:
        return self.lower[0], self.upper[0]

    @property
    def y_range(self) -> tuple[float, float]:
        return (self.lower[-1], self.upper[-1]) if self.family.dimension > 1 else (0, 1)

    @cached_property
    def line(self) -> Floats:
        """Points of the window along x₁ through `anchor`."""
        return self._embed_points(_make_pixel_centers(*self.x_range, LINE_POINT_COUNT))

    @cached_property
    def eta_image(self) -> Floats:
        values = self.family.eta(self._pixels.reshape(-1, self.family.dimension), self.signs)
        return values.reshape(self._pixels.shape[:2])

    @cached_property
    def density_image(self) -> Floats:
        values = self.family.density(self._pixels.reshape(-1, self.family.dimension))
        return values.reshape(self._pixels.shape[:2])

    def compute_scaled_eta(self, points: Floats) -> Floats:
        """Return η_σ/a at `points`."""
        return self.family.eta(points, self.signs) / (self.family.height or 1)

    def compute_eta_image(self) -> Floats:
        """Return an image of η_σ/a."""
        return self.eta_image / (self.family.height or 1)

    def compute_outlines(self) -> dict[str, Floats]:
        """Return the centers and sides of the boxes of the bumps that the window intersects."""
        boxes = self.family.measurements
        is_visible = _find_intersecting_boxes(self.family, self.anchor, self.lower, self.upper)
        lower, upper = (
            corners[is_visible][:MAX_OUTLINE_COUNT] for corners in (boxes.lower, boxes.upper)
        )
        centers, sides = (lower + upper) / 2, upper - lower
        if self.family.dimension == 1:
            y, heights = np.full(len(centers), 0.5), np.ones(len(centers))
        else:
            y, heights = centers[:, -1], sides[:, -1]
        return {"x": centers[:, 0], "y": y, "width": sides[:, 0], "height": heights}

    def find_bump_index(self, x: float, y: float | None = None) -> int:
        """Return the index of the bump at (x, y), or −1. If `y` is None, the point is on `line`."""
        point = self._embed_points(np.array([x]), y)
        is_inside = (point >= 0).all() and (point <= 1).all()
        return max(int(self.family.find_bump_index(point)[0]), -1) if is_inside else -1

    @cached_property
    def _pixels(self) -> Floats:
        if self.family.dimension == 1:
            return self.line[None]
        x = _make_pixel_centers(*self.x_range, PIXELS_PER_SIDE)
        y = _make_pixel_centers(*self.y_range, PIXELS_PER_SIDE)
        points = self._embed_points(np.tile(x, len(y)), y.repeat(len(x)))
        return points.reshape(len(y), len(x), -1)

    def _embed_points(self, x: Floats, y: Floats | float | None = None) -> Floats:
        points = np.tile(self.anchor, (len(x), 1))
        if y is not None:
            points[:, -1] = y
        points[:, 0] = x
        return points


def make_overview(family: HypercubeFamily, signs: Ints) -> MemberWindow:
    """Evaluate a member on the whole (x₁, x_d) square, without measuring the family."""
    dimension = family.dimension
    anchor = np.full(dimension, 0.5)
    if dimension > 2:  # select a plane on which the members differ
        points = make_kronecker_points(4096, dimension)
        points = np.vstack([points, points**4])  # bumps often cluster at the origin
        anchor = points[np.abs(family.eta(points, signs) - family.eta(points, -signs)).argmax()]
    window = MemberWindow(family, signs, anchor, np.zeros(dimension), np.ones(dimension))
    _ = window.eta_image, window.density_image  # computed here, off the page's event loop
    return window


def make_close_up(family: HypercubeFamily, signs: Ints, bump_index: int) -> MemberWindow:
    """Return a window through one bump that contains it and its neighbors."""
    boxes = family.measurements
    bump_index = min(bump_index, len(boxes.peaks) - 1)
    if not boxes.is_located[bump_index]:
        return make_overview(family, signs)
    anchor = (boxes.lower[bump_index] + boxes.upper[bump_index]) / 2
    if family.find_bump_index(anchor[None])[0] != bump_index:  # the bump is not convex
        anchor = boxes.peaks[bump_index]
    sides = CLOSE_UP_BUMPS_PER_SIDE * (boxes.upper[bump_index] - boxes.lower[bump_index])
    is_near = _find_intersecting_boxes(family, anchor, *_fit_box_in_cube(anchor, sides))
    is_near[bump_index] = True
    lower, upper = boxes.lower[is_near].min(axis=0), boxes.upper[is_near].max(axis=0)
    margin = 0.1 * (upper - lower)
    return MemberWindow(family, signs, anchor, *np.clip([lower - margin, upper + margin], 0, 1))


@dataclass(frozen=True, eq=False)
class WitnessScene:
    """The surroundings of the points at which a check fails.

    Attributes
    ----------
    positions : ndarray
        Signed distances, in the sup norm, from the witness's first point along a line: toward the
        second point of a pair, and otherwise along x₁.
    eta, flipped_eta : ndarray
        η on that line, and η after a flip of the witness's bumps (None if it names none).
    marked_positions, marked_eta : ndarray
        The position of each of the witness's points on that line, and η there.
    allowed_eta : ndarray of shape (2, n_positions) or None
        The limits that the Hölder condition at the first point puts on η, if that is what fails.
    """

    witness: Witness
    window: MemberWindow
    positions: Floats
    eta: Floats
    flipped_eta: Floats | None
    marked_positions: Floats
    marked_eta: Floats
    allowed_eta: Floats | None


def make_witness_scenes(
    family: HypercubeFamily, checks: dict[str, ConditionCheck], signs: Ints
) -> dict[str, WitnessScene]:
    """Return a scene for each failed check whose witness has points of the family's cube."""
    return {
        name: _make_witness_scene(family, signs, name, witness)
        for name, check in checks.items()
        if not check.passed and (witness := check.witness)
        if len(witness.points) and witness.points.shape[1] == family.dimension
    }


def _make_witness_scene(
    family: HypercubeFamily, signs: Ints, name: str, witness: Witness
) -> WitnessScene:
    signs = signs if witness.signs is None else witness.signs
    points, boxes = witness.points, family.measurements
    anchor, sides = points[0], np.ones(family.dimension)
    if boxes.is_located.any():
        sides = np.median(boxes.widths, axis=0)
    is_pair = len(points) == 2 and witness.threshold is None and (points[0] != points[1]).any()
    step = points[1] - anchor if is_pair else np.zeros(family.dimension)
    radii = np.maximum(1.5 * sides, 2 * np.abs(step))
    window = MemberWindow(family, signs, anchor, *_fit_box_in_cube(anchor, 2 * radii))

    length = np.abs(step).max() if is_pair else radii[0]
    direction = step / length if is_pair else np.eye(family.dimension)[0]
    limits = (-2, 3) if is_pair else (-1, 1)
    positions = length * np.linspace(*limits, LINE_POINT_COUNT)
    line = anchor + positions[:, None] * direction
    is_inside = ((line >= 0) & (line <= 1)).all(axis=1)
    line, positions, flipped_eta, allowed_eta = line[is_inside], positions[is_inside], None, None
    if witness.bumps and not is_pair:
        flipped = signs.copy()
        flipped[list(witness.bumps)] *= -1
        flipped_eta = family.eta(line, flipped)
    if is_pair and name == "Hölder" and name not in family.conditions:
        allowed_eta = _compute_holder_limits(family, signs, points, positions / length)
    marked_count = 1 + is_pair
    return WitnessScene(
        *(witness, window, positions, family.eta(line, signs), flipped_eta),
        *(
            np.array([0, length])[:marked_count],
            family.eta(points[:marked_count], signs),
            allowed_eta,
        ),
    )


def _compute_holder_limits(
    family: HypercubeFamily, signs: Ints, pair: Floats, fractions: Floats
) -> Floats:
    """Return T ± L·h^β at `fractions` of the way along `pair`, for η's Taylor polynomial T."""
    step, degree = pair[1] - pair[0], get_taylor_degree(family.smoothness)
    nodes = np.arange(degree + 2) / 100
    values = family.eta(pair[0] + nodes[:, None] * step, signs)
    taylor = Polynomial.fit(nodes, values, degree + 1).convert().cutdeg(degree)
    radii = family.holder_bound * np.abs(np.abs(step).max() * fractions) ** family.smoothness
    return np.asarray(taylor(fractions) + np.outer([-1, 1], radii))


def _fit_box_in_cube(center: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """Return the corners of a box around `center`, shifted and then cropped to lie in the cube."""
    lower = np.clip(center - sides / 2, 0, np.maximum(1 - sides, 0))
    return lower, np.minimum(lower + sides, 1)


def _make_pixel_centers(start: float, end: float, count: int) -> Floats:
    return start + (end - start) * (np.arange(count) + 0.5) / count


def _find_intersecting_boxes(
    family: HypercubeFamily, anchor: Floats, lower: Floats, upper: Floats
) -> Bools:
    """Return whether each bump's box meets a rectangle of the (x₁, x_d) plane through `anchor`."""
    boxes, lower, upper = family.measurements, lower.copy(), upper.copy()
    lower[1:-1] = upper[1:-1] = anchor[1:-1]
    is_intersecting: Bools = ((boxes.lower <= upper) & (boxes.upper >= lower)).all(axis=1)
    return is_intersecting & boxes.is_located
