"""Density estimation by mixtures (section 3.6).

`MixtureDensity` takes five steps:

- Point masses are split off. The other rows are pooled in about 300 bins (64 to an axis for two
  columns), so only this step grows with the sample.
- Pilot mixtures are fitted by likelihood on three to ten overlapping parts of the sample, and
  scored on the rest: normal mixtures and, for one column, one to three Johnson densities, a
  two-piece exp(−|x|^p) and, with bounds, a Laplace density.
- The best pilots' components become the atoms, each normal one split into narrower ones. Their
  weights are the base measure. At a bound, normal atoms are reflected and the others are cut.
- Problem (3.6.3) is solved on all rows, at a cross-validated penalty.
- With two columns, one whose values reach a bound is also fitted alone, and an increasing map of
  its axis gives the joint density that marginal. `means_` and `covariances_` precede this map.
"""
