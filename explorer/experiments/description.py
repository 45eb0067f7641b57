"""An experiment's set-up in plain words."""

from collections.abc import Sequence

from explorer.active import ActiveLearner, Learner
from explorer.tables.layout import format_count

MAX_LISTED_NAMES = 6


def describe_design(learner: Learner) -> str:
    """Return the outcomes and the variables: "fail or pass, by heat, dose"."""
    outcomes = _join_names(list(map(str, learner.loop.encoding.names)), " or ", "outcome")
    return f"{outcomes}, by {_join_names(learner.units.display_names, ', ', 'column')}"


def describe_threshold_goal(learner: Learner) -> str:
    """Return what a threshold run seeks and assumes, or "" for any other run."""
    if not isinstance(learner, ActiveLearner) or learner.threshold_axis is None:
        return ""
    others = learner.units.display_names
    name = others.pop(learner.threshold_axis)
    encoding, options = learner.loop.encoding, learner.settings.options
    code = encoding.target_codes[0]
    outcome = f"“{encoding.names[code]}”" if code >= 0 else "the positive outcome"
    scope = f", for each {' and '.join(others)}" if others else ""
    trend = "rises" if learner.is_increasing else "falls"
    text = (
        f"Seeks the {name} at which {outcome} has a chance of {100 * learner.settings.level:.4g}%"
        f"{scope}. That chance {trend} with {name}"
    )
    if guess_rate := options.get("guess_rate"):
        text += f", and guessing gives {100 * guess_rate:.3g}%"
    return f"{text}."


def _join_names(names: Sequence[str], separator: str, noun: str) -> str:
    is_short = len(names) <= MAX_LISTED_NAMES
    return separator.join(names) if is_short else format_count(len(names), noun)
