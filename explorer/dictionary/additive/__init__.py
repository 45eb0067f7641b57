"""Additive models: mixtures of decision stumps over the columns of a table."""
