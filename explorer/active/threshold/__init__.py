"""Thresholds of a response that is monotone in one variable."""

from explorer.active.threshold.method import Threshold
from explorer.active.threshold.report import THRESHOLD_STATUSES, ThresholdReport

__all__ = ["THRESHOLD_STATUSES", "Threshold", "ThresholdReport"]
