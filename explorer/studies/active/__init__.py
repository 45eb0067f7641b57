"""Computations of the active-learning page."""
