"""The warped coordinates in which the method works."""

from dataclasses import dataclass

from explorer.active.method import Domain
from explorer.active.multiscale.islands import compute_ball_radii
from explorer.active.warp import QuantileWarp
from explorer.arrays import Floats


@dataclass(frozen=True)
class InputSpace:
    """The unit cube, with each axis partly transformed to its quantiles under Π.

    The full transform distorts linear boundaries, and no transform compresses skewed columns.
    """

    nodes: Floats
    warp: QuantileWarp
    island_radii: Floats

    @classmethod
    def from_domain(cls, domain: Domain) -> InputSpace:
        nodes = domain.get_nodes(4096)
        warp = QuantileWarp.from_quantiles(nodes, segment_count=16, strength=0.65)
        return cls(nodes, warp, compute_ball_radii(warp(nodes[:512])))
