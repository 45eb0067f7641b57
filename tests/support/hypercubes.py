"""Lower-bound constructions for tests, and a simulation of the Bayes rule that knows them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from explorer.problems import Marginal
from explorer.theory import CustomFamily

PROFILES = {
    "tent": lambda r: np.clip(1 - r, 0, None),
    "box": lambda r: (r < 1) * 1.0,
    "cosine": lambda r: np.where(r < 1, np.cos(np.pi * r / 2) ** 2, 0),
    "dome": lambda r: np.clip(1 - r**2, 0, None),
}


def split_cells(points, side):
    """Return each point's cell on a grid, and its offset from the cell center, in [−1, 1]^d."""
    cells = np.minimum(np.floor(points * side), side - 1)
    indices = cells @ side ** np.arange(points.shape[1])
    return indices.astype(int), 2 * (points * side - cells) - 1


def make_tents(side, dimension=1, budget=100, height=None, profile="tent", **options):
    """Build one bump in each cell. With the defaults, they are pyramids with Hölder constant 1."""

    def eta(points, signs):
        indices, offsets = split_cells(points, side)
        radii = np.abs(offsets).T.max(axis=0)
        return signs[indices] * (height or 0.5 / side) * PROFILES[profile](radii)

    marginal = options.pop("marginal", Marginal.uniform(dimension))
    return CustomFamily(eta, marginal, side**dimension, budget, dimension=dimension, **options)


def make_boundary_fragments(side, thickness, budget=100, slope=0.0, **options):
    """Build η = ±0.1 on the two sides of a boundary that each sign moves by up to `thickness`."""

    def eta(points, signs):
        indices, offsets = split_cells(points[:, :1], side)
        shift = signs[indices] * thickness * PROFILES["tent"](np.abs(offsets[:, 0]))
        return np.where(points[:, 1] > 0.437 + slope * points[:, 0] + shift, 0.1, -0.1)

    return CustomFamily(eta, Marginal.uniform(2), side, budget, **options)


def make_tent_row(budget, row_exponent=0.0, height_exponent=1.0, side_exponent=1 / 3, factor=4):
    """Build q^`row_exponent` rows of q pyramids of height q^−`height_exponent`/2, under a ramp.

    The defaults prove the active rate N^(−2/3) for β = γ = 1 and d = 2.
    """
    side = math.ceil(factor * budget**side_exponent)
    row_count = round(side**row_exponent)

    def eta(points, signs):
        indices, offsets = split_cells(points, side)
        tents = (1 - np.abs(offsets).T.max(axis=0)) / side**height_exponent / 2
        bumps = signs[indices % len(signs)] * tents
        return np.where(indices < len(signs), bumps, points[:, 1] - row_count / side)

    return CustomFamily(eta, Marginal.uniform(2), side * row_count, budget, holder_bound=100)


def list_planted_flaws():
    """Return {description: (the check that must fail, flawed family, repaired family)}."""
    tents, plane = make_tents(16, budget=10), make_tents(8, 2, budget=10)

    def change(family, eta, **options):
        return replace(family, eta=lambda x, s: eta(x, s, family.eta(x, s)), **options)

    def add_offset(offset):
        return change(
            tents, lambda x, s, v: v / 4 + offset * np.clip(3 / 32 - abs(x[:, 0] - 17 / 32), 0, 1)
        )

    def add_plateau(height):
        def eta(x, s):
            bumps = make_tents(16, height=0.01).eta(np.minimum(2 * x, 1), s)
            return np.where(x[:, 0] < 0.5, bumps, np.minimum(4 * (x[:, 0] - 0.5), height))

        return replace(tents, eta=eta, holder_bound=4)

    def add_remote_bump(height):
        def eta(x, s):
            bumps = make_tents(16, height=0.01).eta(np.minimum(2 * x, 1), s)
            return bumps + s[5] * height * PROFILES["tent"](np.abs(x[:, 0] - 0.8) / 0.1)

        return replace(tents, eta=eta, marginal=Marginal([[0.0]], 1, [1.0]))

    def widen(radius):
        def eta(x, s):
            distances = np.abs(16 * x - np.arange(16) - 0.5)
            return PROFILES["tent"](distances / radius) @ s / 128

        return replace(tents, eta=eta)

    def make_peak(height):
        family = make_tents(256, budget=1, height=1, holder_bound=1024)
        return change(family, lambda x, s, v: np.clip(2 * v, -height, height))

    def truncate(level):
        return change(tents, lambda x, s, v: np.where(np.abs(v) > level, v, np.sign(v) * 1e-9) / 2)

    def with_density(density):
        return make_tents(8, 2, budget=10, marginal=density)

    cosines = make_tents(16, budget=10, height=1e-4, profile="cosine", smoothness=2)
    cosines = replace(cosines, noise_exponent=0.5)
    domes = make_tents(16, budget=10, height=1e-4, profile="dome", smoothness=2, noise_exponent=0.5)
    tilted = with_density(lambda x: 0.5 + x[:, 0])
    return {
        "a density that integrates to 1.1": (
            "Total mass",
            with_density(lambda x: 0.6 + x[:, 0]),
            tilted,
        ),
        "a density that tends to 0": ("Regular Π", with_density(lambda x: 2 * x[:, 0]), tilted),
        "η above 1 far from the bumps": ("Bounded η", add_plateau(1.02), add_plateau(0.9)),
        "bumps 5% too steep": ("Hölder", make_tents(8, 2, 10, height=1.05 / 16), plane),
        "a jump of 0.1% of the height": ("Hölder", truncate(1e-3 / 32), truncate(0)),
        "kinks at β = 2": ("Hölder", domes, cosines),
        "linear zeros at γ = 1.5": ("Low noise", replace(plane, noise_exponent=1.5), plane),
        "η = 0 between the bumps": ("Low noise", widen(0.45), widen(0.5)),
        "supports that overlap": ("Separation", widen(0.52), widen(0.5)),
        "a product of signs": (
            "Separation",
            change(tents, lambda x, s, v: v * np.where(x[:, 0] < 1 / 16, s[7], 1)),
            tents,
        ),
        "a bump that never flips the label": ("Separation", add_offset(0.5), add_offset(0.05)),
        "labels without noise": (
            "Divergence",
            replace(make_peak(1), conditions={"Fano": None}),  # which would fail too
            make_peak(0.5),
        ),
        "a budget that is too large": ("Fano", replace(tents, budget=100), tents),
        "a tall bump where Π has no mass": ("Fano", add_remote_bump(0.1), add_remote_bump(0.01)),
    }


@dataclass(frozen=True)
class RandomConstruction:
    """Disjoint bumps of random shape, position, width, heights and offset, on a random marginal."""

    family: CustomFamily
    grid: np.ndarray
    masses: np.ndarray
    owners: np.ndarray

    @classmethod
    def draw(cls, seed):
        rng = np.random.default_rng(seed)
        dimension = int(rng.integers(1, 3))
        side = int(rng.integers(2, 24 if dimension == 1 else 6))
        count, profile = side**dimension, PROFILES[rng.choice(list(PROFILES))]
        widths = rng.uniform(0.15, 1, (count, dimension))
        centers = (1 - widths) * rng.uniform(-1, 1, widths.shape)
        scale = 10 ** rng.uniform(-2, -0.3)
        heights = scale * 10 ** -(rng.uniform(0, 1.5) * rng.random(count))
        asymmetries = rng.uniform(-0.7, 0.7, count) * rng.integers(2)
        offset = scale * rng.uniform(0, 0.3) * rng.integers(2)

        def eta(points, signs):
            indices, offsets = split_cells(points, side)
            radii = np.linalg.norm((offsets - centers[indices]) / widths[indices], axis=1)
            return offset + (signs + asymmetries)[indices] * heights[indices] * profile(radii)

        level = 6 // dimension
        cells = np.indices((2**level,) * dimension).reshape(dimension, -1).T / 2**level
        cell_masses = rng.exponential(size=len(cells)) ** 2 * (rng.random(len(cells)) < 0.8)
        piecewise, slope = Marginal(cells, level, cell_masses), rng.uniform(-1.5, 1.5)

        def tilted(points):
            return 1 + slope * (points[:, 0] - 0.5)

        marginal = [piecewise, piecewise.density, tilted][rng.integers(3)]
        budget = int(np.clip(10 ** rng.uniform(-2.5, 1) * count / scale**2, 1, 3000))
        sampling = rng.choice(["active", "passive"]).item()
        family = CustomFamily(eta, marginal, count, budget, sampling=sampling, dimension=dimension)
        grid_side = (2**16, 2**9)[dimension - 1]
        grid = (np.indices((grid_side,) * dimension).reshape(dimension, -1).T + 0.5) / grid_side
        masses = getattr(marginal, "density", marginal)(grid)
        return cls(family, grid, masses / masses.sum(), split_cells(grid, side)[0])

    def simulate_bayes_risk(self, repetitions, seed=0):
        """Return the mean excess risk of sign E[η | labels] over uniform σ, and its standard error.

        An active learner queries the most informative point of each bump, with the best of several
        allocations. The risk given the labels is integrated on a fine grid.
        """
        family, rng = self.family, np.random.default_rng(seed)
        count, budget = family.bump_count, family.budget
        positive, negative = (family.eta(self.grid, sign * np.ones(count)) for sign in (1, -1))
        signs = rng.choice([-1, 1], (repetitions, count))

        def compute_log_ratios(rows, labels):
            return np.log1p(labels * positive[rows]) - np.log1p(labels * negative[rows])

        if family.sampling == "passive":
            rows = np.searchsorted(self.masses.cumsum()[:-1], rng.random((repetitions, budget)))
            bumps = self.owners[rows] + count * np.arange(repetitions)[:, None]
            means = np.where(signs.ravel()[bumps] > 0, positive[rows], negative[rows])
            terms = compute_log_ratios(
                rows, np.where(rng.uniform(-1, 1, rows.shape) < means, 1, -1)
            )
            candidates = [
                np.bincount(bumps.ravel(), terms.ravel(), signs.size).reshape(signs.shape)
            ]
        else:
            gaps = np.abs(positive - negative)
            peaks = np.array([np.argmax(gaps * (self.owners == bump)) for bump in range(count)])
            costs = np.minimum(abs(positive), abs(negative)) * (positive * negative < 0)
            values = np.bincount(self.owners, costs * self.masses) * gaps[peaks] + 1e-100
            candidates = []
            for power in (0, 1, 2):
                shares = np.cumsum(values**power) / np.sum(values**power)
                counts = np.diff(np.round(budget * shares), prepend=0).astype(int)
                means = np.where(signs > 0, positive[peaks], negative[peaks])
                ones = rng.binomial(counts, (1 + means) / 2)
                candidates.append(
                    ones * compute_log_ratios(peaks, 1)
                    + (counts - ones) * compute_log_ratios(peaks, -1)
                )
        risks = [self._compute_posterior_risks(odds, positive, negative) for odds in candidates]
        best = min(risks, key=np.mean)
        return best.mean(), best.std() / np.sqrt(repetitions)

    def _compute_posterior_risks(self, log_odds, positive, negative):
        """Return ∫ min(p·|η₊|, (1 − p)·|η₋|) dΠ where the label flips, for each posterior p."""
        risks = np.zeros(len(log_odds))
        for bump, odds in enumerate(log_odds.T):
            rows = np.flatnonzero((self.owners == bump) & (positive * negative < 0))
            thresholds = np.log(-negative[rows] / positive[rows])
            rows = rows[np.argsort(thresholds)]
            below = np.searchsorted(np.sort(thresholds), odds)
            up, down = (
                np.append(0, np.cumsum(np.abs(eta[rows]) * self.masses[rows]))
                for eta in (positive, negative)
            )
            posterior = (1 + np.tanh(odds / 2)) / 2
            risks += posterior * (up[-1] - up[below]) + (1 - posterior) * down[below]
        return risks
