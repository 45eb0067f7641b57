"""A learner's display in a notebook or a saved figure."""

from typing import Any

from explorer.active import ActiveLearner, Learner, PoolLearner
from explorer.active.snapshot import LearnerSnapshot, PredictionMap, ProbabilityProfile
from explorer.active.table_snapshot import TableSnapshot
from explorer.active.threshold_snapshot import ThresholdSnapshot
from explorer.views.blocks import make_grid
from explorer.views.label.snapshot_plots import MapPlot, ProfilePlot
from explorer.views.threshold import draw_threshold_snapshot
from explorer.views.wide_pool import draw_table_snapshot


def draw_learner(learner: Learner) -> Any:
    """Plot a threshold, a wide pool, or else the band and the map of the first two variables."""
    if isinstance(learner, PoolLearner) and learner.table is not None:
        return draw_table_snapshot(TableSnapshot.from_learner(learner))
    if isinstance(learner, ActiveLearner) and learner.threshold_axis is not None:
        return draw_threshold_snapshot(ThresholdSnapshot.from_learner(learner))
    snapshot = LearnerSnapshot.from_learner(learner)
    anchor = snapshot.pending[0] if len(snapshot.pending) else snapshot.center
    profile_plot = ProfilePlot(300).showing(ProbabilityProfile.from_snapshot(snapshot, 0, anchor))
    if len(anchor) == 1:
        return profile_plot.card
    map_plot = MapPlot(300).showing(PredictionMap.from_snapshot(snapshot, (0, 1), anchor))
    return make_grid(map_plot.card, profile_plot.card)
