"""The checklist of a lower-bound proof: every condition, measured on the family as built."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Ints, Seed
from explorer.theory.codes import BinaryCode, gilbert_varshamov, make_single_flip_code
from explorer.theory.hypercube.bounds import MAX_FANO_RATIO, combine_divergences, get_min_distance
from explorer.theory.hypercube.check import (
    MAX_RELATIVE_ERROR,
    ConditionCheck,
    Witness,
    format_point,
)
from explorer.theory.hypercube.family import HypercubeFamily
from explorer.theory.hypercube.holder import check_holder_condition
from explorer.theory.hypercube.noise import check_low_noise
from explorer.theory.hypercube.regularity import (
    bin_by_distance,
    check_regularity,
    check_total_mass,
    compute_max_by_distance,
)
from explorer.theory.hypercube.search import clip_to_cube, maximize_locally
from explorer.theory.hypercube.signs import ProbedPoints
from explorer.theory.support import make_lattice
from explorer.user_functions import UserFunctionError, call_user_function, describe_function

_MARGINAL_CHECKS = {"Total mass", "Regular Π"}  # they do not need the bumps to be located


def checklist(
    family: HypercubeFamily,
    signs: ArrayLike | None = None,
    code: BinaryCode | None = None,
    seed: Seed = 0,
) -> dict[str, ConditionCheck]:
    """Measure every condition of a lower-bound proof on `family`.

    Parameters
    ----------
    family : CustomFamily or LowerBoundFamily
        The family to check.
    signs : array_like of shape (bump_count,), optional
        The σ for which η_σ and η_−σ are tested for the Hölder condition. The default is random.
    code : BinaryCode, optional
        The code for the separation check. The default is a Gilbert–Varshamov code.
    seed : int or numpy.random.Generator, default=0
        The source of the default `signs` and `code`, and of the pairs for the Hölder check.

    Returns
    -------
    dict of str to ConditionCheck
        The eight checks by name, as changed by `family.conditions`.

    Examples
    --------
    >>> from explorer.theory import LowerBoundFamily
    >>> checklist(LowerBoundFamily.for_budget(1000))["Fano"].passed
    True
    """
    if not isinstance(family, HypercubeFamily):
        raise ValueError(
            f"family must be a CustomFamily or a LowerBoundFamily, not {family!r:.60}."
        )
    key = family.get_cache_key()

    def run_shared(check: Callable[..., ConditionCheck], *arguments: Any) -> ConditionCheck:
        """Run a check that ignores the budget, once for all budgets on the same grid."""
        if key is None or not all(item is None or isinstance(item, int) for item in arguments):
            return check(family, *arguments)
        return _run_cached(check, key, *arguments)

    standard: dict[str, Callable[[], ConditionCheck]] = {
        "Total mass": partial(run_shared, check_total_mass),
        "Regular Π": partial(run_shared, check_regularity),
        "Bounded η": partial(run_shared, check_boundedness),
        "Hölder": partial(run_shared, check_holder_condition, signs, seed),
        "Low noise": partial(run_shared, check_low_noise),
        "Separation": partial(check_separation, family, code, seed),
        "Divergence": partial(run_shared, divergence),
        "Fano": partial(check_fano_condition, family),
    }
    checks = {}
    for name in {**standard, **family.conditions}:
        if name not in family.conditions:
            check = standard[name]()
        elif (condition := family.conditions[name]) is not None:
            check = _run_user_condition(name, condition, family)
        else:
            continue
        if check.is_resolved and (cause := family.explain_failure(name)):
            check = replace(check, cause=cause)
        if name in standard and name not in _MARGINAL_CHECKS and check.passed:
            check = _require_located_bumps(check, family)
        checks[name] = check
    return checks


def list_proved_bounds(checks: dict[str, ConditionCheck]) -> list[str]:
    """Return those of "Fano" and "Assouad" whose conditions all pass in `checks`."""
    failed = {bound for check in checks.values() if not check.passed for bound in check.required_by}
    return [bound for bound in ("Fano", "Assouad") if bound not in failed]


def check_boundedness(family: HypercubeFamily) -> ConditionCheck:
    """Check |η| ≤ 1 on the whole cube, for both signs of every bump."""
    rng, dimension = np.random.default_rng(family.seed), family.dimension
    corners = clip_to_cube(make_lattice(2, dimension).astype(float))
    points = np.vstack([corners, rng.random((256, dimension))])
    parts = [family.measurements.extreme, family.probe(points), family.quadrature.nodes]
    probed = ProbedPoints.concatenate(parts)
    magnitudes = probed.max_magnitudes
    worst = probed[np.array([magnitudes.argmax()])]
    if 0.5 < magnitudes.max() <= 1:

        def evaluate(candidates: Floats, _: Ints) -> Floats:
            return family.probe(candidates).max_magnitudes

        step = np.array(family.measurements.widths.min(initial=1) / 8)
        point, value, _ = maximize_locally(evaluate, worst.points, worst.max_magnitudes, step)
        worst = family.probe(point) if value[0] > magnitudes.max() else worst
    sign = 1 if abs(worst.positive[0]) >= abs(worst.negative[0]) else -1
    values = worst.positive if sign > 0 else worst.negative
    description = f"η is {values[0]:.6g} at {format_point(worst.points[0])}."
    signs, owners = (
        np.full(family.bump_count, sign),
        tuple(worst.owners[worst.owners >= 0].tolist()),
    )
    cause = f"{describe_function(family.eta, 'η')} must lie in [−1, 1], but {description}"
    x, curve = compute_max_by_distance(probed.points, magnitudes)
    return ConditionCheck(
        *("Bounded η", "max |η|", abs(float(values[0])), "≤", 1, cause, x, curve),
        tolerance=0,
        witness=Witness(description, worst.points, values, signs, owners),
        requirement="(1+η)/2 is a probability: |η| ≤ 1",
        axes=("distance from 0", "|η|", "linear", "linear"),
    )


def check_separation(
    family: HypercubeFamily, code: BinaryCode | None = None, seed: Seed = 0
) -> ConditionCheck:
    """Check that each sign decides the Bayes label on a set of its own, and that words are apart.

    The curve has each codeword's least Π(sign η_σ ≠ sign η_σ′) over the other codewords.
    """
    bumps, count = family.measurements, family.bump_count
    if code is None:
        code = gilbert_varshamov(count, seed) if count >= 8 else make_single_flip_code(count)
    if code.length != count:
        raise ValueError(f"{code.length=} must equal the number of bumps, {count}.")
    if len(bumps.masses) == 1:
        distances = code.distances * bumps.masses[0]
    else:
        words = code.get_prefixes(count).astype(float)
        distances = (bumps.masses.sum() - (words * bumps.masses) @ words.T) / 2
    np.fill_diagonal(distances, np.inf)
    nearest, bump = distances.min(axis=1), int(bumps.masses.argmin())
    first, second = np.unravel_index(distances.argmin(), distances.shape)
    signs = code.get_codeword(int(first))
    differing = np.flatnonzero(signs != code.get_codeword(int(second)))
    description = f"Words {first} and {second} differ in {len(differing)} of {count} signs."
    limit = get_min_distance(count) * float(bumps.masses[bump])
    check = ConditionCheck(
        *("Separation", "least Π(signs differ)", float(nearest.min()), "≥", limit),
        "Two words differ in fewer than m/8 bumps, so confusing them costs too little.",
        np.arange(len(code), dtype=float),
        nearest,
        error=1e-12 * float(bumps.masses.sum()),
        witness=_make_bump_witness(family, description, differing[: len(bumps.masses)], signs),
        required_by=("Fano",),
        requirement="each sign decides the label on its own set, and words differ in m/8 signs",
        axes=("word", "mass to its nearest", "linear", "linear"),
    )
    if len(bumps.overlap):
        return _report_overlap(check, family)
    if bumps.is_located.all() and not bumps.masses[bump]:
        description = f"No point was found where Π has mass and signs[{bump}] decides the label."
        return replace(
            check,
            quantity="least Π(one sign flips the label)",
            measured=0.0,
            relation=">",
            limit=0.0,
            cause="A bump does not change the Bayes label where Π has mass, so its sign is free.",
            witness=_make_bump_witness(family, description, np.flatnonzero(bumps.masses == 0)),
            required_by=("Fano",) if bumps.masses.any() else ("Fano", "Assouad"),
        )
    if (error := float(np.linalg.norm(bumps.risk_errors))) > MAX_RELATIVE_ERROR * bumps.risks.sum():
        fraction = error / bumps.risks.sum()
        cause = f"Unresolved: the bumps are so thin that their risk has an error of {fraction:.0%}."
        return replace(check, is_resolved=False, cause=cause)
    return check


def divergence(family: HypercubeFamily) -> ConditionCheck:
    """Check the KL divergence of one label between two members against (2.6.5).

    Parameters
    ----------
    family : CustomFamily or LowerBoundFamily
        The family to check.

    Returns
    -------
    ConditionCheck
        `family.label_divergence`, with the limit 8·(η₊ − η₋)². That is a maximum over the cube for
        active sampling, and a mean under Π for passive sampling.
    """
    bumps, measured = family.measurements, family.label_divergence
    witness = _find_most_informative_label(family)
    error = 0.0 if len(bumps.overlap) else combine_divergences(bumps, family.sampling)[1]
    if family.sampling == "passive":
        nodes, weights = family.quadrature.nodes, family.quadrature.weights
        limit = 8 * float(weights @ (nodes.positive - nodes.negative) ** 2)
        x, bins = bin_by_distance(nodes.points)
        terms = weights * np.where(weights > 0, nodes.divergences, 0)
        curve, x_label = np.bincount(bins, terms, len(x)).cumsum(), "distance from 0"
    else:
        limit, x = 32 * bumps.height**2, np.linspace(0, 1, 101)
        points = np.repeat(witness.points, len(x), axis=0)
        if witness.bumps:
            low, high = bumps.lower[witness.bumps[0], 0], bumps.upper[witness.bumps[0], 0]
            points[:, 0] = low + (high - low) * x
        else:
            points[:, 0] = x
        probed = family.probe(clip_to_cube(points))
        curve, x_label = probed.divergences, "across the bump"
    cause = "η is so near ±1 that one label almost tells two members apart."
    is_resolved = error <= MAX_RELATIVE_ERROR * measured or measured - error > limit
    if not is_resolved and bumps.extreme.max_magnitudes[0] < 0.99:
        cause = f"Unresolved: the divergence is known only to within {error:.2g}."
    return ConditionCheck(
        *("Divergence", "KL of one label", measured, "≤", limit, cause, x, curve),
        error=error,
        is_resolved=is_resolved,
        witness=witness,
        requirement="one label tells little: KL ≤ 8·(η₊ − η₋)², as in (2.6.5)",
        axes=(x_label, "KL", "linear", "log"),
    )


def check_fano_condition(family: HypercubeFamily) -> ConditionCheck:
    """Check α = N·KL/ln M ≤ 1/8 (Theorem 1.2.9). The curve is α by budget for this family."""
    budgets = np.geomspace(max(1, family.budget / 1000), float(family.budget), 4)
    measured = family.fano_ratio
    cause = "The budget is too large for these bumps: its labels can tell the members apart."
    if family.bump_count == 1:
        cause = "Fano's lemma needs at least 2 bumps. Assouad's bound needs only 1."
    return ConditionCheck(
        *("Fano", "α", measured, "≤", MAX_FANO_RATIO, cause),
        budgets,
        budgets * (measured / family.budget),
        witness=_find_most_informative_label(family),
        required_by=("Fano",),
        requirement="N labels tell little: α = N·KL/ln M ≤ 1/8",
        axes=("labels N", "α", "log", "log"),
    )


@lru_cache(maxsize=20)
def _run_cached(check: Callable[..., ConditionCheck], *arguments: Hashable) -> ConditionCheck:
    return check(*arguments)


def _run_user_condition(
    name: str, condition: Callable[..., ConditionCheck], family: HypercubeFamily
) -> ConditionCheck:
    role = f"The condition {name!r}"
    check: object = call_user_function(condition, role, family)
    if not isinstance(check, ConditionCheck):
        raise UserFunctionError(
            f"{describe_function(condition, role)} must return a ConditionCheck, "
            f"but returned {check!r:.60}."
        )
    return replace(check, name=name)


def _require_located_bumps(check: ConditionCheck, family: HypercubeFamily) -> ConditionCheck:
    """Mark `check` as unresolved if it cannot have seen every bump."""
    bumps = family.measurements
    if bumps.is_located.all() or len(bumps.overlap):
        return check
    missing = np.flatnonzero(~bumps.is_located)
    description = (
        f"No point was found where η depends on signs[{missing[0]}] "
        f"({len(missing):,} of {len(bumps.is_located):,} signs are like that)."
    )
    cause = f"Unresolved: {description} The sign is unused, or its bump is too small to find."
    witness = _make_bump_witness(family, description, missing)
    return replace(check, is_resolved=False, cause=cause, witness=witness)


def _report_overlap(check: ConditionCheck, family: HypercubeFamily) -> ConditionCheck:
    overlap = family.measurements.overlap
    point = overlap.points[:1]
    signs, owners = _find_influential_signs(family, point)
    names = " and ".join(f"signs[{owner}]" for owner in owners)
    names = names if len(owners) > 1 else "several signs"
    description = f"At {format_point(point[0])}, η depends on {names}."
    effects = np.abs(overlap.positive - overlap.negative)
    return replace(
        check,
        quantity="effect of the signs where bumps overlap",
        measured=float(effects.max()),
        relation="≤",
        limit=0.0,
        error=0.0,
        cause="The bumps overlap or interact, so one label tells about several signs.",
        witness=Witness(description, overlap.points, effects, signs, owners),
        required_by=("Fano", "Assouad"),
    )


def _find_influential_signs(family: HypercubeFamily, point: Floats) -> tuple[Ints, tuple[int, ...]]:
    """Return a σ, and up to two signs that η depends on at `point`.

    Each is found by bisection along the path between two sign vectors with different values.
    """
    count, rng, owners = family.bump_count, np.random.default_rng(family.seed), list[int]()
    start = np.ones(count, dtype=np.int64)
    for attempt in range(32):
        end = family.random_signs(rng) if attempt else -start
        end[owners] = 1
        value, low, high = family.eta(point, start)[0], 0, count
        tolerance = 1e-3 * abs(family.eta(point, end)[0] - value)
        while tolerance and high - low > 1:
            middle = (low + high) // 2
            is_changed = (
                abs(family.eta(point, np.append(end[:middle], start[middle:]))[0] - value)
                > tolerance
            )
            low, high = (low, middle) if is_changed else (middle, high)
        owners += [low] * bool(tolerance)
        if len(owners) == 2:
            break
    return start, tuple(sorted(owners))


def _make_bump_witness(
    family: HypercubeFamily, description: str, indices: Ints, signs: Ints | None = None
) -> Witness:
    """Return a witness at the peaks of the located bumps among `indices`."""
    bumps = family.measurements
    rows = indices % len(bumps.peaks)
    points = bumps.peaks[rows[bumps.is_located[rows]]]
    return Witness(description, points, family.eta(points, signs), signs, tuple(indices.tolist()))


def _find_most_informative_label(family: HypercubeFamily) -> Witness:
    """Return the point with the largest divergence, among those that the learner can receive."""
    bumps = family.measurements
    if family.sampling == "passive":
        candidates = family.quadrature.nodes[family.quadrature.weights > 0]
    else:
        candidates = ProbedPoints.concatenate([family.probed_peaks, bumps.overlap])
    candidates = candidates if len(candidates) else bumps.extreme
    worst = candidates[np.array([candidates.divergences.argmax()])]
    description = (
        f"A label at {format_point(worst.points[0])} has mean {worst.positive[0]:.3g} or "
        f"{worst.negative[0]:.3g}, a KL divergence of {worst.divergences[0]:.3g}."
    )
    owners = tuple(worst.owners[worst.owners >= 0].tolist())
    return Witness(description, worst.points, worst.divergences, bumps=owners)
