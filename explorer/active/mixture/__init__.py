"""The method for wide pools: chapter III's mixture as the model in chapter II's loop."""

from explorer.active.mixture.estimate import MixtureEstimate
from explorer.active.mixture.method import TableMixture

__all__ = ["MixtureEstimate", "TableMixture"]
