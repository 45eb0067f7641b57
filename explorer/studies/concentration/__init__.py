"""Computations of the concentration page."""
