"""Active learning and dictionary learning, after S. Minsker (Georgia Tech, 2012)."""
