"""Products of stumps, which add interactions to an additive model."""
