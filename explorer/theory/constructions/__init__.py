"""Lower-bound constructions from the literature, and the registry that offers them on the page."""

from explorer.theory.constructions.audibert_tsybakov import make_audibert_tsybakov_family
from explorer.theory.constructions.castro_nowak import make_castro_nowak_family
from explorer.theory.constructions.minsker import make_thesis_family
from explorer.theory.constructions.registry import (
    CONSTRUCTIONS,
    Construction,
    register_construction,
    resolve_construction,
)

THESIS = Construction(
    "thesis",
    "Theorem 2.6.1",
    make_thesis_family,
    "η is β-Hölder, and the learner chooses its labels.",
    lambda rates: rates.active_lower,
)
register_construction(THESIS)
register_construction(
    Construction(
        "audibert_tsybakov",
        "Audibert and Tsybakov",
        make_audibert_tsybakov_family,
        "η is β-Hölder, and the labels are at random points.",
        lambda rates: rates.passive,
    )
)
register_construction(
    Construction(
        "castro_nowak",
        "Castro and Nowak",
        make_castro_nowak_family,
        "The boundary is β-Hölder, and the learner chooses its labels.",
        lambda rates: rates.castro_nowak,
    )
)

__all__ = [
    "CONSTRUCTIONS",
    "THESIS",
    "Construction",
    "make_audibert_tsybakov_family",
    "make_castro_nowak_family",
    "make_thesis_family",
    "register_construction",
    "resolve_construction",
]
