"""Hypercubes of distributions, measured from η(points, signs) and the marginal alone.

`signs` decodes which bump owns a point, `locator` finds the bumps, `quadrature` integrates over
them, `measurements` collects the results and `bounds` turns them into lower bounds.
"""
