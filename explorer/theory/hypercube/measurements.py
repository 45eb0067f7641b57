"""What the lower bounds need to know about each bump."""

from dataclasses import dataclass, replace

import numpy as np

from explorer.arrays import Bools, Floats
from explorer.theory.hypercube.locator import SUPPORT, BumpLocator
from explorer.theory.hypercube.quadrature import Quadrature
from explorer.theory.hypercube.signs import ProbedPoints


@dataclass(frozen=True, eq=False)
class BumpMeasurements:
    """The measurements of a family, with one row for each measured bump.

    η₊ and η₋ are the values of η under the two signs of a bump. Each array of errors holds
    three standard errors of a quadrature, or the last gain of a search.

    Attributes
    ----------
    masses, mass_errors : ndarray
        Π(η₊·η₋ < 0), the mass on which the bump's sign decides the Bayes label.
    risks, risk_errors : ndarray
        The integral of min(|η₊|, |η₋|) over that set: the least cost of a wrong sign.
    divergences, divergence_errors : ndarray
        The KL divergence of one label between η₊ and η₋: its maximum over the cube for active
        sampling, and its mean under Π for passive sampling.
    peaks : ndarray of shape (n_bumps, dimension)
        The point where that divergence is largest, or NaN.
    lower, upper : ndarray of shape (n_bumps, dimension)
        The bounding box of the points found in the support, or NaN.
    is_located : ndarray of bool
        Whether any point of the support was found.
    overlap : ProbedPoints
        Points where η depends on several signs.
    extreme : ProbedPoints
        The point with the largest |η|.
    height : float
        The largest |η₊ − η₋|/2.
    multiplicity : int
        The number of identical bumps that each row stands for. It is 1 for a `CustomFamily`.
    """

    masses: Floats
    mass_errors: Floats
    risks: Floats
    risk_errors: Floats
    divergences: Floats
    divergence_errors: Floats
    peaks: Floats
    lower: Floats
    upper: Floats
    is_located: Bools
    overlap: ProbedPoints
    extreme: ProbedPoints
    height: float
    multiplicity: int

    @property
    def widths(self) -> Floats:
        """The sides of the bounding box of each located bump."""
        return np.asarray((self.upper - self.lower)[self.is_located].clip(2.0**-44))

    def rescale(
        self, length_ratio: float, height_ratio: float, multiplicity: int
    ) -> BumpMeasurements:
        """Return the measurements of a single bump that is scaled about the origin."""
        volume_ratio, extreme = length_ratio ** self.peaks.shape[1], self.extreme
        values = extreme.positive * height_ratio, extreme.negative * height_ratio
        extreme = ProbedPoints(extreme.points * length_ratio, *values, extreme.owners)
        return replace(
            self,
            masses=self.masses * volume_ratio,
            mass_errors=self.mass_errors * volume_ratio,
            risks=self.risks * volume_ratio * height_ratio,
            risk_errors=self.risk_errors * volume_ratio * height_ratio,
            divergences=extreme.divergences,
            divergence_errors=self.divergence_errors * height_ratio**2,
            peaks=extreme.points,
            lower=self.lower * length_ratio,
            upper=self.upper * length_ratio,
            extreme=extreme,
            height=self.height * height_ratio,
            multiplicity=multiplicity,
        )


def integrate_risks(quadrature: Quadrature) -> tuple[Floats, Floats]:
    nodes = quadrature.nodes
    return quadrature.integrate_by_bump(nodes.min_magnitudes * nodes.is_flipped)


def collect_measurements(
    locator: BumpLocator, quadrature: Quadrature, multiplicity: int = 1
) -> BumpMeasurements:
    """Integrate over the bumps that `locator` has found."""
    divergences = locator.peak_divergences, locator.peak_errors
    if locator.family.sampling == "passive":
        divergences = quadrature.integrate_by_bump(quadrature.nodes.divergences)
    is_located = locator.is_located
    return BumpMeasurements(
        *quadrature.integrate_by_bump(quadrature.nodes.is_flipped.astype(float)),
        *integrate_risks(quadrature),
        *divergences,
        locator.peaks,
        np.where(is_located[:, None], locator.lower[SUPPORT], np.nan),
        np.where(is_located[:, None], locator.upper[SUPPORT], np.nan),
        is_located,
        locator.overlap,
        locator.extreme,
        locator.max_effect / 2,
        multiplicity,
    )
