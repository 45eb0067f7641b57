"""Minimization of a validation loss over the logarithm of one hyperparameter."""

from collections.abc import Callable

from explorer.dictionary.additive.fold_evaluator import FoldModels, TuningCandidate

MAX_POSITION = 12  # doublings from the start
POSITION_RESOLUTION = 0.25  # keeps rounding errors in the losses out of the selected position
LARGE_GAIN = 0.15  # relative decrease of the loss, above which the step size grows
MAX_REFINEMENTS = 2


def search_line[T: TuningCandidate](
    evaluate: Callable[[float, FoldModels], T], start: T, step_size: float
) -> T:
    """Return the best of `evaluate(position, warm start)`, where `start` is at position 0.

    Flexibility increases with the position. The minimum is bracketed, and then interpolated.
    """
    best, position, losses = start, 0.0, {0.0: start.loss}

    def try_position(new_position: float) -> bool:
        nonlocal best, position
        new_position = POSITION_RESOLUTION * round(new_position / POSITION_RESOLUTION)
        if new_position in losses or abs(new_position) > MAX_POSITION:
            return False
        candidate = evaluate(new_position, best.models)
        losses[new_position], gain = candidate.loss, best.loss - candidate.loss
        is_better = gain > best.min_improvement
        # Ties favor less flexibility, because overfitted models have equal losses.
        if is_better or (new_position < position and gain > 0):
            best, position = candidate, new_position
        return is_better

    first_step = -step_size if start.is_overfitted else step_size
    for step in (first_step, -first_step):
        previous_loss, growth = best.loss, 1.0
        while try_position(position + growth * step):
            is_steep = best.loss < (1 - LARGE_GAIN) * previous_loss
            previous_loss, growth = best.loss, 1.5 if is_steep else 1.0
        if position:
            break
    for _ in range(MAX_REFINEMENTS):
        vertex, gain = _interpolate_minimum(losses, position)
        if gain < best.min_improvement:
            break
        try_position(vertex)
    return best


def _interpolate_minimum(losses: dict[float, float], position: float) -> tuple[float, float]:
    """Return the vertex of the parabola through `position` and its neighbors, and its gain."""
    left = max((other for other in losses if other < position), default=None)
    right = min((other for other in losses if other > position), default=None)
    if left is None or right is None:
        return position, 0.0
    left_slope = (losses[position] - losses[left]) / (position - left)
    right_slope = (losses[right] - losses[position]) / (right - position)
    curvature = (right_slope - left_slope) / (right - left)
    if not curvature > 0:
        return position, 0.0
    vertex = min(max((left + position - left_slope / curvature) / 2, left), right)
    return vertex, curvature * (vertex - position) ** 2
