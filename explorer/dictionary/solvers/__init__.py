"""Solvers for the penalized problems of chapter III."""
