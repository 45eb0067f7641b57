"""Constraints between the settings of a model, so that each control names what is drawn."""

from collections.abc import Collection
from typing import Any

from explorer.active import Method
from explorer.active.registry import DEFAULT_METHOD, resolve_method
from explorer.models.settings import compute_slider_values
from explorer.problems.region import ReachableRegion
from explorer.problems.registry import ProblemFamily, resolve_family


def has_axis(model: Any, axis: int) -> bool:
    return bool(axis <= (resolve_family(model.problem).dimension or model.dimension))


def is_method_applicable(method: type[Method], family: ProblemFamily) -> bool:
    if method.needs_direction:
        return family.increasing_in is not None
    return not method.needs_table


def is_method_offered(model: Any, method: str | type[Method]) -> bool:
    return is_method_applicable(resolve_method(method), resolve_family(model.problem))


def constrain_method(model: Any, changed: Collection[str]) -> dict[str, Any]:
    """Leave a method that a new problem does not admit, and keep a threshold's level attainable."""
    if not is_method_offered(model, model.method):
        return {} if "method" in changed else {"method": DEFAULT_METHOD}
    guess_rate = resolve_family(model.problem).guess_rate or 0
    if not resolve_method(model.method).needs_direction or model.level > guess_rate:
        return {}
    levels = [level for level in compute_slider_values(model.param.level) if level > guess_rate]
    return {"level": levels[0 if "level" in changed else len(levels) // 2]} if levels else {}


def constrain_exponents(
    model: Any, region: ReachableRegion | None, changed: Collection[str]
) -> dict[str, float]:
    """Return the nearest slider values that put the model's (β, γ) in `region`, if it is outside.

    γ moves, unless it is the only exponent in `changed`. If that is not enough, both move.
    """
    exponents = {"smoothness": model.smoothness, "noise_exponent": model.noise_exponent}
    if region is None or region.contains(**exponents):
        return {}
    is_gamma_fixed = exponents.keys() & changed == {"noise_exponent"}
    for name in list(exponents) if is_gamma_fixed else reversed(exponents):
        values = compute_slider_values(model.param[name])
        reachable = [value for value in values if region.contains(**exponents | {name: value})]
        exponents[name] = min(reachable or values[:1], key=lambda x: abs(x - exponents[name]))
        if reachable:
            break
    return exponents


def constrain_axes(
    across: int, up: int, dimension: int, changed: Collection[str]
) -> dict[str, int]:
    """Return two different axes within `dimension`, where `up` = 0 is the last axis."""
    across, up = across if across <= dimension else 1, up if up <= dimension else 0
    if dimension > 1 and across == (up or dimension):
        if "across" in changed:
            up = 1 if across == dimension else 0
        else:
            across = 2 if across == 1 else 1
    return {"across": across, "up": up}
