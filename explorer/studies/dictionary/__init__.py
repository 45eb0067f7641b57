"""Computations of the dictionary page."""
