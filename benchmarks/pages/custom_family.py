"""The lower-bound page on a user's family with 64 bumps in d = 2. Every slider changes η."""

import numpy as np

from explorer.pages.lower_bound import LowerBoundPage
from explorer.theory import CustomFamily

SIDE = 8


def make_family(budget, smoothness, noise_exponent):
    # The plots show η in units of its height, so they repaint only if its shape changes.
    height = 0.3 / np.sqrt(budget)
    power = (1 + smoothness) / (1 + noise_exponent) * (budget / 10_000) ** 0.05

    def eta(points, signs):
        cells = np.minimum(points * SIDE, SIDE - 1).astype(int)
        profile = (1 - 2 * np.abs(points * SIDE - cells - 0.5).max(axis=1)) ** power
        return height * signs[cells @ [1, SIDE]] * profile

    def density(points):
        return 0.5 + points[:, 0]

    return CustomFamily(eta, density, SIDE**2, budget, smoothness, noise_exponent, dimension=2)


if __name__.startswith("bokeh_app"):
    LowerBoundPage(family=make_family).servable()
