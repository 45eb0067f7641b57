"""Tsybakov's low-noise condition, Π(|η| ≤ t) ≤ K·t^γ, on the worst member of a family."""

import math

import numpy as np

from explorer.arrays import Bools, Floats, Ints
from explorer.theory.hypercube.check import MAX_RELATIVE_ERROR, ConditionCheck, Witness
from explorer.theory.hypercube.family import HypercubeFamily
from explorer.theory.hypercube.quadrature import STANDARD_ERRORS, UNSEEN_JUMPS
from explorer.theory.hypercube.signs import ROUNDING_ERROR, ProbedPoints

_THRESHOLD_COUNT = 96
_WITNESS_POINT_COUNT = 200
_TAIL_NODE_COUNT = 256
_PARTICLE_COUNT, _LEVEL_COUNT, _MOVE_COUNT = 2048, 8, 4
# Ratios of the tail's exponent to γ, whose standard error is 0.01 to 0.03 with `_PARTICLE_COUNT`.
_MIN_EXPONENT_RATIO = 0.88  # below which the check fails
_RESOLVED_EXPONENT_RATIO = 0.96  # below which it is unresolved; t·ln(1/t) has about 0.93
_REPEAT_MARGIN = 0.02  # around that, within which the tail is measured again with more particles


def check_low_noise(family: HypercubeFamily, include_zero: bool = True) -> ConditionCheck:
    """Measure K, the maximum over t and σ of Π(|η_σ| ≤ t)/t^γ.

    K is infinite if η = 0 on a set of positive mass, or if the mass falls more slowly than t^γ as t
    tends to 0. If it falls only slightly more slowly, like t^γ·ln(1/t), the check is unresolved.

    Parameters
    ----------
    family : CustomFamily or LowerBoundFamily
        The family to check.
    include_zero : bool, default=True
        If False, measure Π(0 < |η| ≤ t), as Audibert and Tsybakov (2007) do.

    Returns
    -------
    ConditionCheck
        K against `family.noise_bound`, with the worst t in its witness.
    """
    quadrature, gamma = family.noise_quadrature, family.noise_exponent
    nodes, weights = quadrature.nodes, quadrature.weights
    by_sign = [_get_magnitudes(values, include_zero) for values in (nodes.positive, nodes.negative)]
    magnitudes = np.where(weights > 0, np.minimum(*by_sign), np.inf)
    order = np.argsort(magnitudes)[: np.count_nonzero(magnitudes < np.inf)]
    t = _select_thresholds(magnitudes[order], weights[order], gamma)
    curve, is_positive = _compute_worst_masses(family, by_sign, t)
    errors = _compute_mass_errors(magnitudes, weights, t)
    index = int(np.argmax((curve - errors) / t**gamma))
    threshold, mass = float(t[index]), float(curve[index])
    signs = np.where(is_positive[:, index], 1, -1)
    measured, error = mass / threshold**gamma, float(errors[index]) / threshold**gamma
    cause = "Too much mass lies where |η| is small: the bumps are too many or too low for this γ."
    is_resolved = error <= MAX_RELATIVE_ERROR * measured
    if not (is_resolved := is_resolved or abs(measured - family.noise_bound) > error):
        cause = f"Unresolved: K is known only to within {error:.3g}."

    tail = order[:_TAIL_NODE_COUNT]
    if len(tail) and magnitudes[tail[0]] == 0:
        measured, threshold, mass = math.inf, 0.0, float(weights[magnitudes == 0].sum())
        cause, is_resolved = "η is 0 on a set of positive mass, so no K is large enough.", True
    elif len(tail) and (magnitudes[tail[0]] / magnitudes[tail[-1]]) ** gamma < 0.5:
        for particle_count in (_PARTICLE_COUNT, 4 * _PARTICLE_COUNT):
            tail_t, tail_masses, exponent = _simulate_tail(
                family, tail, magnitudes[tail], include_zero, particle_count
            )
            if abs(exponent / gamma - _RESOLVED_EXPONENT_RATIO) > _REPEAT_MARGIN:
                break
        is_exceeded = tail_masses[-1] > 2 * family.noise_bound * tail_t[-1] ** gamma
        is_exceeded &= measured - error <= family.noise_bound  # else keep the larger, visible t
        if exponent < _MIN_EXPONENT_RATIO * gamma or is_exceeded:
            threshold, mass, is_resolved = float(tail_t[-1]), float(tail_masses[-1]), True
            measured, error = mass / threshold**gamma, 0.0
            is_shown = t > tail_t[0]
            t = np.append(tail_t[::-1], t[is_shown])
            curve = np.append(tail_masses[::-1], curve[is_shown])
        if exponent < _MIN_EXPONENT_RATIO * gamma:
            measured = math.inf
            cause = f"As t → 0 the mass falls like t^{exponent:.2g}, more slowly than t^{gamma:g}."
        elif exponent < _RESOLVED_EXPONENT_RATIO * gamma and measured - error <= family.noise_bound:
            is_resolved = False
            cause = (
                f"Unresolved: K still grows at t = {tail_t[-1]:.1g}, where the mass falls like "
                f"t^{exponent:.2f} and not t^{gamma:g}. A factor ln(1/t) would make K infinite."
            )

    rows = order[magnitudes[order] <= threshold]
    witness = _make_witness(family, nodes[rows if len(rows) else tail], signs, threshold, mass)
    event = "|η| ≤ t" if include_zero else "0 < |η| ≤ t"
    return ConditionCheck(
        *("Low noise", "K", measured, "≤", family.noise_bound, cause, t, curve),
        limit_exponent=gamma,
        error=error,
        is_resolved=is_resolved,
        witness=witness,
        is_class_constant=True,
        requirement=f"Π({event}) ≤ K·t^γ, with one K for every budget",
        axes=("t", f"Π({event})", "log", "log"),
    )


def _get_magnitudes(values: Floats, include_zero: bool) -> Floats:
    return np.where((values != 0) | include_zero, np.abs(values), np.inf)


def _select_thresholds(sorted_magnitudes: Floats, weights: Floats, gamma: float) -> Floats:
    """Return a geometric grid of t, and the t with the largest ratio in each of its intervals."""
    is_usable = sorted_magnitudes > 1e-250 ** (1 / max(gamma, 1))  # t^γ must not underflow
    if not is_usable.any():
        return np.array([0.5, 1.0])
    magnitudes, masses = sorted_magnitudes[is_usable], np.cumsum(weights)[is_usable]
    grid = np.geomspace(magnitudes[0] / 2, 2 * magnitudes[-1], _THRESHOLD_COUNT)
    ratios, ends = masses / magnitudes**gamma, np.searchsorted(magnitudes, grid)
    starts = np.unique(ends[ends < len(ratios)])
    max_ratios = np.maximum.reduceat(ratios, starts).repeat(np.diff(starts, append=len(ratios)))
    return np.union1d(
        grid, [np.nextafter(magnitudes[0], 0), *magnitudes[ratios == max_ratios][-999:]]
    )


def _compute_worst_masses(
    family: HypercubeFamily, by_sign: list[Floats], t: Floats
) -> tuple[Floats, Bools]:
    """Return the maximum over σ of Π(|η_σ| ≤ t), and where the maximizing sign of a bump is +1."""
    quadrature, width = family.noise_quadrature, len(t) + 1
    # The points of no bump and those of several bumps form two more groups.
    offsets, size = (quadrature.nodes.owners + 2) * width, (len(quadrature.has_edge) + 2) * width
    positive, negative = (
        np.bincount(offsets + np.searchsorted(t, magnitudes), quadrature.weights, size)
        .reshape(-1, width)[:, :-1]
        .cumsum(axis=1)
        for magnitudes in by_sign
    )
    return np.maximum(positive, negative).sum(axis=0), np.asarray(positive[2:] >= negative[2:])


def _compute_mass_errors(magnitudes: Floats, weights: Floats, t: Floats) -> Floats:
    """Return the quadrature error of Π(magnitude ≤ t) at each t."""
    bins, size = np.searchsorted(t, magnitudes), len(t) + 1
    increments = np.bincount(bins, weights**2, size)
    last_bins = np.maximum(bins[::2], bins[1::2])
    increments -= 2 * np.bincount(last_bins, weights[::2] * weights[1::2], size)
    max_weights = np.zeros(size)
    np.maximum.at(max_weights, bins, weights)
    variances = increments.cumsum().clip(0) + UNSEEN_JUMPS * np.maximum.accumulate(max_weights) ** 2
    return np.asarray(STANDARD_ERRORS * np.sqrt(variances[:-1]))


def _simulate_tail(
    family: HypercubeFamily, rows: Ints, magnitudes: Floats, include_zero: bool, particle_count: int
) -> tuple[Floats, Floats, float]:
    """Return decreasing t, Π(|η| ≤ t) and its exponent, below the resolution of the quadrature.

    This is subset simulation. Each level keeps the quarter of the particles with the smallest |η|,
    and moves copies of them by Metropolis steps under Π conditioned on that event.
    """
    quadrature, rng = family.noise_quadrature, np.random.default_rng(family.seed)
    weights = quadrature.weights[rows]
    thresholds, masses = [float(magnitudes[-1])], [float(weights.sum())]
    selected = rng.choice(len(rows), particle_count, p=weights / weights.sum())
    points, values = quadrature.nodes.points[rows[selected]], magnitudes[selected]
    densities = quadrature.densities[rows[selected]]
    step = float(family.measurements.widths.min(initial=1)) / 64
    for _ in range(_LEVEL_COUNT):
        for _ in range(_MOVE_COUNT):
            scales = step * 4 ** rng.uniform(-1, 1, (particle_count, 1))
            proposals = points + scales * rng.normal(size=points.shape)
            is_inside = ((proposals > 0) & (proposals < 1)).all(axis=1)
            proposals[~is_inside] = points[~is_inside]
            extremes = family.decoder.evaluate_extremes(proposals)
            new_values = np.minimum(*(_get_magnitudes(eta, include_zero) for eta in extremes))
            new_densities = family.density(proposals)
            is_accepted = is_inside & (new_values <= thresholds[-1])
            is_accepted &= rng.random(particle_count) * densities < new_densities
            points[is_accepted], values[is_accepted] = (
                proposals[is_accepted],
                new_values[is_accepted],
            )
            densities[is_accepted] = new_densities[is_accepted]
            step *= math.exp(4 * (is_accepted.mean() - 0.45))
        threshold = float(np.quantile(values, 0.25, method="lower"))
        if not 0 < threshold < thresholds[-1]:
            break
        survivors = np.flatnonzero(values <= threshold)
        thresholds.append(threshold)
        masses.append(masses[-1] * len(survivors) / particle_count)
        selected = rng.choice(survivors, particle_count)
        points, values, densities = points[selected], values[selected], densities[selected]
        step /= 2
    if len(thresholds) <= _LEVEL_COUNT and threshold > ROUNDING_ERROR:  # |η| has a positive minimum
        exponent = math.inf
    elif len(thresholds) == 1:
        exponent = 0.0
    else:
        first = max(len(thresholds) - 7, 0)
        exponent = math.log(masses[-1] / masses[first]) / math.log(
            thresholds[-1] / thresholds[first]
        )
    return np.array(thresholds), np.array(masses), exponent


def _make_witness(
    family: HypercubeFamily, nodes: ProbedPoints, bump_signs: Ints, threshold: float, mass: float
) -> Witness:
    signs = bump_signs.repeat(family.measurements.multiplicity)
    points = nodes.points[:: len(nodes) // _WITNESS_POINT_COUNT + 1]
    values = family.eta(points, signs)
    is_below = np.abs(values) <= max(threshold, np.abs(values).min(initial=np.inf))
    description = f"At t = {threshold:.3g}, the set where |η| ≤ t has mass {mass:.3g}."
    return Witness(description, points[is_below], values[is_below], signs, threshold=threshold)
