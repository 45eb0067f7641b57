"""The exponent that each registered construction proves by measurement, beside its paper's.

Run `python -m benchmarks.accuracy.constructions`.
"""

import itertools
from dataclasses import replace

from benchmarks.harness import print_table
from explorer.studies.constructions import measure_rate
from explorer.theory import CustomFamily
from explorer.theory.constructions import CONSTRUCTIONS, THESIS, make_thesis_family

# (d, β, γ), all with βγ ≤ d.
CASES = [
    *((1, 1, 1), (1, 0.5, 1), (1, 1, 0.5), (1, 2, 0.4)),
    *((2, 1, 1), (2, 0.7, 1.5), (2, 2, 0.5), (2, 1.5, 1.2), (2, 3, 0.5)),
    *((3, 1, 1), (3, 1, 2), (3, 2, 1)),
]


def make_opaque_thesis_family(*parameters):
    """Return the thesis's family as η and a marginal alone, so that no closed form is used."""
    family = make_thesis_family(*parameters)
    exponents = family.smoothness, family.noise_exponent
    return CustomFamily(
        family.eta, family.support.marginal, family.bumps, family.budget, *exponents
    )


def generate_rows(cases=CASES):
    constructions = CONSTRUCTIONS | {
        THESIS.name: replace(THESIS, make_family=make_opaque_thesis_family)
    }
    for construction, case in itertools.product(constructions.values(), cases):
        rate = measure_rate(construction, *case)
        sweep, published = rate.sweep, rate.published_exponent
        budgets = f"{sweep.budgets[0]:.0e} to {sweep.budgets[-1]:.0e}"
        problems = ", ".join(sweep.failed_conditions + sweep.growing_constants) or "none"
        exponents = (
            f"{value:.3f}" for value in (sweep.exponent, published, sweep.exponent - published)
        )
        yield construction.title, str(case), budgets, *exponents, problems


if __name__ == "__main__":
    header = (
        "Construction",
        "d, β, γ",
        "N",
        "Fitted",
        "Published",
        "Difference",
        "Failed or growing",
    )
    print_table(header, generate_rows())
