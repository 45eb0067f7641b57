"""The log odds that the fit has missed an island: a small component of the other class.

A smooth fit treats a few contrary labels as noise, so each point is also tested against the
alternative "a ball around this point belongs to the other class". Without labels the odds equal
their prior. Agreeing labels decrease them, and contrary labels increase them.
"""

from dataclasses import dataclass, replace

import numpy as np

from explorer.active.distances import compute_squared_distances
from explorer.active.multiscale.link import ProbitLink
from explorer.active.multiscale.partition import Partition, encode_z_order
from explorer.arrays import Bools, Floats, Singles

_DETECTION_LOG_ODDS = 5.8  # the log odds at which an island gets a patch in the prior
_ISLAND_DEPTH = 0.8  # an island's P, as a fraction of the way from the level to the asymptote
_MAX_ISOLATED_LABELS = 32
_MIN_NOISE_RATE, _MIN_NOISE_COUNT = 0.03, 5  # below either, contrary labels may not be noise
ISLAND_MASSES = 0.03 / 4.0 ** np.arange(4)  # under Π


def compute_ball_radii(sample: Floats) -> Floats:
    """Return the radii at which a typical ball has each of `ISLAND_MASSES`, from a sample of Π."""
    squares = compute_squared_distances(sample[::3], sample).ravel()
    positive_squares = squares[squares > 1e-9] if (squares > 1e-9).any() else np.ones(1)
    return np.asarray(np.sqrt(np.quantile(positive_squares, ISLAND_MASSES)), float)


def compute_ball_membership(squares: Singles, radius: float) -> Singles:
    """Return the soft indicator of a ball, given squared distances to its center."""
    inside = squares * np.float32(-(radius**-2))
    inside += 1.5
    return inside.clip(0, 1, out=inside)


@dataclass(frozen=True)
class IslandScan:
    points: Floats  # the labeled points, or the centroids of small cells of them
    log_ratios: Singles  # (n_points, 2): likelihood of a negative and of a positive island
    radii: Floats
    label_count: int
    contrary_points: Floats  # labeled points that contradict the fit and may not be noise
    contrary_radii: Floats  # their distances to the nearest label of the predicted class

    @classmethod
    def from_labels(
        cls, points: Floats, positive: Bools, fitted: Floats, link: ProbitLink, radii: Floats
    ) -> IslandScan:
        """Score the labels, given the `fitted` P(positive). More labels enable smaller radii."""
        depths = link.level + _ISLAND_DEPTH * (np.array([link.floor, link.ceiling]) - link.level)
        alternative = np.stack([np.minimum(fitted, depths[0]), np.maximum(fitted, depths[1])])
        ratios = np.where(positive, alternative / fitted, (1 - alternative) / (1 - fitted))
        log_ratios = np.log(ratios)
        contrary = _find_unexplained_labels(points, positive, fitted, link)
        size_count = max(2, int((len(points) * ISLAND_MASSES > 1.2).sum()))
        max_cells = int(2.5 / ISLAND_MASSES[size_count - 1])
        if len(points) > max_cells:
            codes = encode_z_order(points)
            cells = Partition.from_points(points, codes, np.ones(len(points)), 6, max_cells)
            points = cells.centroids
            log_ratios = np.array([cells.sum_by_cell(row) for row in log_ratios])
        scores = log_ratios.T.astype(np.float32)
        return cls(points, scores, radii[:size_count], len(positive), *contrary)

    def sum_log_ratios(self, points: Floats) -> Floats:
        """Return the log ratios of negative and positive islands: (n_radii, n_points, 2)."""
        ratios = np.empty((len(self.radii), len(points), 2))
        for start in range(0, len(points), 256):
            squares = compute_squared_distances(points[start : start + 256], self.points)
            for size, radius in enumerate(self.radii):
                membership = compute_ball_membership(squares, radius)
                ratios[size, start : start + 256] = membership @ self.log_ratios
        return ratios

    def compute_log_odds(self, points: Floats, is_positive: Bools) -> Floats:
        """Return the log odds of an island opposite to the prediction: (n_radii, n_points)."""
        ratios = self.sum_log_ratios(points)
        return np.where(is_positive, ratios[..., 0], ratios[..., 1])

    def compute_unexplored_weight(self, points: Floats, is_positive: Bools) -> Floats:
        """Return 1 where no label contradicts an island, decreasing to 0 at odds of 1 to 7.

        Only those radii count whose balls would contain 40 of the labels under uniform sampling.
        """
        size_count = max(1, int((self.label_count * ISLAND_MASSES >= 40).sum()))
        scan = replace(self, radii=self.radii[:size_count])
        ratios = scan.compute_log_odds(points, is_positive).max(axis=0)
        return np.asarray((ratios / 1.5 + 2 / 1.5).clip(0, 1))

    def is_near_contrary_label(self, points: Floats) -> Bools:
        squares = compute_squared_distances(points, self.contrary_points)
        return np.asarray((squares <= (self.contrary_radii / 2) ** 2 + 1e-12).any(axis=1))

    def detect_island(self) -> tuple[Floats, float] | None:
        """Return the center and radius of the most likely island, or None if its odds are low."""
        candidates = self.points[np.argsort(-self.log_ratios.max(axis=1), kind="stable")[:96]]
        ratios = self.sum_log_ratios(candidates).max(axis=2)
        size, best = np.unravel_index(ratios.argmax(), ratios.shape)
        is_detected = ratios.max() > _DETECTION_LOG_ODDS
        return (candidates[best], float(self.radii[size])) if is_detected else None


def _find_unexplained_labels(
    points: Floats, positive: Bools, fitted: Floats, link: ProbitLink
) -> tuple[Floats, Floats]:
    """Return the misclassified points that the noise level does not explain, and their radii."""
    centers, radii = [], []
    for label, noise_rate in (True, link.floor), (False, 1 - link.ceiling):
        rows = np.flatnonzero((positive == label) & ((fitted >= link.level) != label))
        if noise_rate < _MIN_NOISE_RATE or len(rows) < _MIN_NOISE_COUNT:
            rows = rows[np.argsort(-np.abs(fitted[rows] - link.level))[:_MAX_ISOLATED_LABELS]]
            squares = compute_squared_distances(points[rows], points[positive != label])
            centers.append(points[rows])
            radii.append(np.sqrt(squares.min(axis=1, initial=1)))
    return np.vstack([points[:0], *centers]), np.concatenate([[], *radii])
