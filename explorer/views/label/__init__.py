"""Plots and headlines for a learner, in the user's units and class names."""

from explorer.views.label.drawing import draw_learner

__all__ = ["draw_learner"]
