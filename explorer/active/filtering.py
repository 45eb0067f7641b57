"""Keeping queries away from copies of a row, and from regions where trials fail.

Equal rows of a pool may be copies of one record, which share a label, or independent trials. They
are treated as copies until their labels conflict, and a few are queried to find out.
"""

from collections.abc import Callable

import numpy as np

from explorer.active.domains import Box, Pool
from explorer.active.journal import JournalEntries
from explorer.active.labels import MISSING
from explorer.active.method import Estimate, LabeledData, Method, MethodConfig, Sites
from explorer.active.multiscale import Multiscale
from explorer.arrays import Bools, Floats, Ints

_MAX_PROBE_COUNT = 30
_MAX_PROBE_FRACTION = 0.03  # of the labels, while there are other rows to query
_MIN_CONFLICTS_FOR_BOUND = 6  # copies with a few wrong labels must not count toward a certificate
_MAX_FITTED_TRIALS = 2**12
_MIN_RELATIVE_SUCCESS_RATE = 0.5


def select_fitted_entries(
    domain: Box | Pool, method: Method, entries: JournalEntries
) -> tuple[Bools, bool]:
    """Return which `entries` the method fits, and whether equal rows are treated as copies."""
    is_labeled = entries.codes != MISSING
    if not isinstance(domain, Pool) or not domain.has_duplicates:
        return is_labeled, False
    codes, originals = entries.codes[is_labeled], domain.find_originals(entries.sites[is_labeled])
    min_conflict_count = _MIN_CONFLICTS_FOR_BOUND if method.bounds_risk else 1
    conflicts = np.flatnonzero(codes != codes[originals])[min_conflict_count - 1 :]
    is_independent = originals == np.arange(len(codes))
    if len(conflicts):  # a nested method cannot add labels to its earlier rounds
        is_independent[conflicts[0] + 1 if method.has_nested_active_sets else 0 :] = True
    is_fitted = is_labeled.copy()
    is_fitted[is_labeled] = is_independent
    return is_fitted, not len(conflicts)


def restrict_domain(domain: Box | Pool, entries: JournalEntries, has_copies: bool) -> Box | Pool:
    """Return a domain that draws only useful sites, or `domain` itself if all are useful."""
    if isinstance(domain, Pool) and not domain.has_geometry:
        return domain
    is_feasible = _fit_feasibility(domain, entries)

    def filter_sites(sites: Sites, excluded: Sites) -> Sites:
        if has_copies and isinstance(domain, Pool):
            originals = domain.find_originals(np.concatenate([excluded, sites]))
            sites = sites[(originals == np.arange(len(originals)))[len(excluded) :]]
        return sites[is_feasible(domain.get_points(sites))] if is_feasible else sites

    return domain.restrict_draws(filter_sites) if has_copies or is_feasible else domain


def select_probes(
    pool: Pool, estimate: Estimate, data: LabeledData, queried: Ints, is_exhausted: bool
) -> Ints:
    """Return duplicates of the labeled rows at which an independent label most likely differs."""
    limit = _MAX_PROBE_COUNT if is_exhausted else int(_MAX_PROBE_FRACTION * len(data))
    duplicate_count = len(queried) - len(np.unique(pool.find_originals(queried)))
    count = min(limit, _MAX_PROBE_COUNT) - duplicate_count
    if count <= 0:
        return pool.empty_sites
    probability = estimate.probability(data.points)
    order = np.argsort(-(probability * (1 - probability)).sum(axis=1), kind="stable")
    return pool.find_duplicates(queried[order], queried)[:count]


def _fit_feasibility(
    domain: Box | Pool, entries: JournalEntries
) -> Callable[[Floats], Bools] | None:
    """Return a test for the points where trials rarely fail, or None if there is no evidence.

    The success rate is compared with that at the successful trials, so that failures which are
    independent of the point exclude nothing.
    """
    is_labeled = entries.codes != MISSING
    rows = slice(None, None, 1 + len(is_labeled) // _MAX_FITTED_TRIALS)
    data = LabeledData(domain.get_points(entries.sites[rows]), is_labeled[rows, None], 0)
    if data.has_one_class:
        return None
    estimate = Multiscale(domain, MethodConfig(2 * len(data), 0.5, 0.05)).update(None, data)
    typical_rate = np.median(estimate.probability(data.points[is_labeled[rows]]))
    min_rate = _MIN_RELATIVE_SUCCESS_RATE * typical_rate
    return lambda points: estimate.probability(points)[:, 0] >= min_rate
