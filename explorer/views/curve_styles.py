"""The legend label and the color of each learner and study curve."""

from collections.abc import Iterable
from itertools import cycle

from explorer.active import METHODS
from explorer.studies.rates import MAJORITY_VOTE
from explorer.views.theme import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY

METHOD_COLORS = (GREEN, BLUE, PURPLE, RED, GREY)  # in the order of registration
USER_COLORS = (RED, SKY, GREY, "#8c6d31", "#7b61c9")  # of curves that have no style of their own
COROLLARY_STYLES = {
    "Corollary 3.7.3": ("stumps (3.7.3)", BLUE),
    "Corollary 3.7.4": ("disjoint kernels (3.7.4)", ORANGE),
    "Corollary 3.7.5": ("one kernel (3.7.5)", GREEN),
}
BASELINE_STYLES = {
    "passive": ("passive", ORANGE),
    "wavelet": ("passive wavelets", ORANGE),
    MAJORITY_VOTE: (MAJORITY_VOTE, SKY),
}


def get_curve_style(name: str, default_color: str = GREY) -> tuple[str, str]:
    """Return the label and the color of the curve `name`."""
    if name not in METHODS:
        return (BASELINE_STYLES | COROLLARY_STYLES).get(name, (name, default_color))
    title = METHODS[name].title.partition(" (")[0]
    label = title.lower() if title[1:].islower() else title  # acronyms keep their case
    return label, METHOD_COLORS[list(METHODS).index(name) % len(METHOD_COLORS)]


def get_curve_styles(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Return the label and the color of each curve. Those with no style get successive colors."""
    colors, styles = cycle(USER_COLORS), {name: get_curve_style(name, "") for name in names}
    return {name: (label, color or next(colors)) for name, (label, color) in styles.items()}
