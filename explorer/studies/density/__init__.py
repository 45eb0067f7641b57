"""Computations of the density page."""
