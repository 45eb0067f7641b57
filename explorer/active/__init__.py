"""Active learning (chapter II): query labels only where the confidence band contains the level."""

from explorer.active.box_learner import ActiveLearner
from explorer.active.learners import Learner
from explorer.active.method import BandEstimate, Estimate, LabeledData, Method, PoolError
from explorer.active.pool_learner import PoolLearner
from explorer.active.records import STOP_REASONS, Result, Round
from explorer.active.registry import GENERAL_METHODS, METHODS, register_method
from explorer.active.threshold import THRESHOLD_STATUSES

__all__ = [
    "GENERAL_METHODS",
    "METHODS",
    "STOP_REASONS",
    "THRESHOLD_STATUSES",
    "ActiveLearner",
    "BandEstimate",
    "Estimate",
    "LabeledData",
    "Learner",
    "Method",
    "PoolError",
    "PoolLearner",
    "Result",
    "Round",
    "register_method",
]
