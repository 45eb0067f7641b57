"""The default method, which minimizes the number of labels.

- Link: P = floor + (ceiling − floor)·Φ(f). Both plateaus are learned, so noise far from the
  boundary does not bend it. The amplitude of f is fitted jointly with them. With several classes
  there is one f for each.
- Prior: f is a Gaussian process, a trend plus one kernel layer for each dyadic width. The variances
  and a stretch for each axis climb the marginal likelihood.
- Fit: expectation propagation on at most 1,000 dyadic cells, finest near the boundary.
- Islands: balls of 3% of Π and less are tested for the other class. At odds of about 300 to 1, the
  prior gets a bump there.
- Rounds: a pilot of 1.7·√budget points, then 10% to 36% more each time. A label looks for islands
  if that lowers the expected excess risk more than the budget's last label on the boundary would,
  within 2.5% to 40% of a round. An island counts less in the last four rounds, which are too few to
  locate it. The other labels most reduce the variance along the boundary.
- Band: f ± 1.25·z·σ through the link, plus the plateaus' error. It is [0, 1] where no label speaks
  against an island, and around a contrary label that the noise does not explain.
"""

from explorer.active.multiscale.method import Multiscale

__all__ = ["Multiscale"]
