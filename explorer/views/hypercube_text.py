"""Text and headlines for the lower-bound family."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from explorer.studies.constructions import ConstructionResult, count_labels_per_bump
from explorer.studies.lower_bound import FamilySlice
from explorer.studies.member_windows import MemberWindow
from explorer.studies.rates import LowerBoundResult
from explorer.theory import ConditionCheck, HypercubeFamily, LowerBoundFamily
from explorer.theory.codes import BinaryCode
from explorer.theory.conditions import checklist, list_proved_bounds
from explorer.theory.lower_bound import select_family
from explorer.views.blocks import Headline, Markup, escape_text, render_table
from explorer.views.curve_styles import get_curve_style
from explorer.views.formulas import render_formulas
from explorer.views.numbers import format_number, format_power_of_ten
from explorer.views.study import render_verdict
from explorer.views.theme import RED

type CheckedFamily = tuple[HypercubeFamily, dict[str, ConditionCheck]]


CHECKLIST_INTRO = (
    "Each value is measured on the family as built, and each plot shows where it came from, with "
    "the limit dashed. A measurement can refute a condition, but does not prove it."
)
CODE_INTRO = render_formulas(
    "Two members that differ in one bump are easy to confuse, but confusing them is cheap. The "
    "proof keeps $M = 2^{m/8}$ sign vectors besides σ₀, any two of which "
    "differ in m/8 bumps or more (Gilbert–Varshamov, Proposition 1.2.10). They are too many for "
    "N labels to single out, and too far apart for one classifier to suit two of them."
)
MAJORITY_RATE_INTRO = (
    "To see the theorem's rate, give majority vote the largest budget that each grid can hide its "
    "signs from. The grid then doubles from one budget to the next."
)
LEARNERS_INTRO = render_formulas(
    "Each run draws fresh signs σ for the family that was built against its budget. Assouad's "
    r"bound, $\frac{a\,u_{\min}\,m}{2q^d}\left(1 - \sqrt{N\,\mathrm{KL}/2m}\right)$, holds for "
    "this very average, so no learner may lie below it. Majority vote knows where the bumps are, "
    "and shows how tight it is. The others must also learn the faint sign of η on A₀, which costs "
    "far more at these budgets. The thesis's bound, by Fano's lemma, is on the worst member."
)
CONSTRUCTION_LEARNERS_INTRO = (
    "Each run draws fresh signs σ for the family that was built against its budget. Assouad's "
    "bound holds for this very average. Majority vote knows the family but not σ, and shows how "
    "tight the bound is. The other learners are told nothing of η."
)


def figures(verdict: CheckedFamily) -> list[Headline]:
    """Return the headlines of `LowerBoundModel.verdict`, omitting bounds whose conditions fail."""
    family, checks = verdict
    failed = [name for name, check in checks.items() if not check.passed]

    def make_headline(bound: str, value: float, note: str) -> Headline:
        label = f"{bound} bound"
        if bound not in list_proved_bounds(checks):
            return Headline(label, "none", "a condition fails", good=False)
        if not value:
            return Headline(label, "none", "the signs can be told", good=False)
        return Headline(label, format_number(value), note)

    passed = f"{len(checks) - len(failed)} of {len(checks)}"
    summary = "not " + ", ".join(failed) if failed else "see the checklist"
    size, scale = Headline("Bumps m", f"{family.bump_count:,}", f"{family.sampling} sampling"), ""
    if isinstance(family, LowerBoundFamily):
        size = Headline(
            "Cells a side, q", f"{family.cells_per_side:,}", f"{family.bumps:,} bumps, m"
        )
        scale = f"C = {format_number(family.scale)}"
    return [
        size,
        Headline("Bump height a", format_number(family.height), scale or "measured"),
        make_headline("Fano", family.fano_bound, "at the worst σ"),
        make_headline("Assouad", family.assouad_bound, "on average over σ"),
        Headline("Conditions met", passed, summary, good=not failed),
    ]


def story(family: HypercubeFamily, checks: dict[str, ConditionCheck] | None = None) -> Markup:
    """Explain what `family` proves. `checks` defaults to `checklist(family)`."""
    checks = checks or checklist(family)
    if not isinstance(family, LowerBoundFamily):
        return _describe_measured_family(family, checks)
    labels_per_bump, required_labels = family.budget / family.bumps, family.height**-2
    return render_formulas(
        f"Nature hides a sign in each of {family.bumps:,} cells, as a bump of height "
        f"$a = C q^{{-β}}$. To read one takes about $1/a^2$ = "
        f"{format_number(required_labels, 2)} labels, and a learner who knows where they are can "
        f"spend $N/m$ = {format_number(labels_per_bump, 2)} on each. "
        + _describe_conclusion(family, checks)
    )


def _describe_measured_family(family: HypercubeFamily, checks: dict[str, ConditionCheck]) -> Markup:
    required_labels = format_number(family.height**-2 if family.height else math.inf, 2)
    label_count = format_number(count_labels_per_bump(family)[family.sampling], 2)
    spending = f"a learner who chooses can spend N/m = {label_count} on each"
    if family.sampling == "passive":
        spending = f"of N labels at random points, {label_count} fall on each"
    conclusion = _describe_failure(family, checks) or (
        f"So on average over σ, any {family.sampling} learner has an expected excess risk of at "
        f"least {format_number(family.assouad_bound)}. The integration error of that bound, about "
        f"{format_number(family.assouad_error, 1)}, is already subtracted."
    )
    return Markup(
        f"The family has m = {family.bump_count:,} signs, in bumps of height up to a. To read one "
        f"takes about 1/a² = {required_labels} labels, and {spending}. {conclusion}"
    )


def _describe_failure(family: HypercubeFamily, checks: dict[str, ConditionCheck]) -> str:
    """Return HTML that states what the failed `checks` leave, or "" if all pass."""
    if not (failed := ", ".join(name for name, check in checks.items() if not check.passed)):
        return ""
    outcome = "this family proves nothing"
    if "Assouad" in list_proved_bounds(checks) and family.assouad_bound:
        outcome = "Fano's argument fails, and only Assouad's bound is left"
    return f"<b>But the checklist fails ({escape_text(failed)}), so {outcome}.</b>"


def _describe_conclusion(family: LowerBoundFamily, checks: dict[str, ConditionCheck]) -> str:
    """State only what the passed `checks` prove, and the rate only for the theorem's own grid."""
    if failure := _describe_failure(family, checks):
        cause = " With βγ > d the theorem does not apply." * (not family.rates.lower_bound_proved)
        return failure + cause
    text = (
        "So any learner must guess, and on some member its expected excess risk is at least "
        f"{format_number(family.fano_bound)}."
    )
    if not family.rates.lower_bound_proved:
        return f"{text} That holds for this grid only: with βγ > d, fine grids leave the class."
    parameters = family.dimension, family.smoothness, family.noise_exponent, family.holder_bound
    with suppress(ValueError):  # the theorem's grid is too fine to build
        if family.is_theorem_applicable and family == select_family(family.budget, *parameters):
            text += f" As q grows with N, that falls like $N^{{−{family.rates.active_lower:.2f}}}$"
            if family.cells_per_side > select_family(1, *parameters).cells_per_side:
                return f"{text}, the theorem's rate."
            start = format_number(family.max_budget, 2)
            return f"{text}, but only beyond N = {start}: no coarser grid has room for the family."
    return f"{text} The theorem's rate needs its own choice of q, m and L."


def describe_member(family_slice: FamilySlice | MemberWindow) -> Markup:
    family, negative_count = family_slice.family, int(np.count_nonzero(family_slice.signs < 0))
    text = (
        f"This member has {negative_count:,} of its {family.bump_count:,} bumps down, and a wrong "
        f"sign costs {format_number(family.bump_risk)}"
    )
    if isinstance(family_slice, MemberWindow):
        return Markup(f"{text} on average.")
    return render_formulas(
        f"{text}. Π puts a cell's mass on a thin annulus, "
        "where the bump is near its top, and the rest on A₀, where η is safely positive. "
        "Between them η rises through a moat of width $q^{-βγ/d}$ that has no mass."
    )


def checklist_table(checks: dict[str, ConditionCheck]) -> Markup:
    """Render the result of `checklist` as a table, with the cause of each failure."""
    rows = [
        [
            _prevent_wrapping(render_verdict(check.passed, name)),
            Markup(escape_text(check.requirement) + ("" if check.passed else _render_cause(check))),
            _describe_measurement(check),
            _prevent_wrapping(_describe_limit(check)),
        ]
        for name, check in checks.items()
    ]
    return render_table(["Condition", "What the proof needs", "Measured", "Limit"], rows)


def make_code_headlines(code: BinaryCode) -> list[Headline]:
    digit_count = code.length / 8 * math.log10(2)
    size = format_power_of_ten(round(digit_count))
    if digit_count < 7:
        size = f"{math.ceil(2 ** (code.length / 8)):,}"
    completeness = "σ₀ and all M others" if code.is_complete else "the first few of a huge code"
    distance, limit = code.min_distance, code.length / 8
    return [
        Headline("Length m", f"{code.length:,}", "one sign for each bump"),
        Headline("Words needed, M", size, "besides σ₀"),
        Headline("Words built", str(len(code)), completeness),
        Headline("Least distance", f"{distance:,}", f"m/8 = {limit:,g}", good=distance >= limit),
    ]


def describe_grids(result: LowerBoundResult) -> str:
    """Explain the flat parts of the curves, where budgets share one family."""
    families: list[Any] = [result.families[budget] for budget in sorted(result.families)]
    sides = [family.cells_per_side for family in families]
    text = f"These budgets meet the grids q = {', '.join(map(str, sides))}. "
    if len(set(sides)) == len(sides):
        return (
            text + "The grid only doubles, so the bound falls in steps around the theorem's rate."
        )
    shared = next(family for family in families if sides.count(family.cells_per_side) > 1)
    return text + (
        f"q = {shared.cells_per_side} hides its signs from up to "
        f"{format_number(shared.max_budget, 2)} labels. Until then the family stays the same, so "
        "the bound is flat: these budgets are too small to show the theorem's rate."
    )


def describe_construction_study(result: ConstructionResult) -> str:
    """Name the budgets that were omitted, and the learners that the bound does not cover."""
    names = ", ".join(sorted(get_curve_style(name)[0] for name in result.unbounded_curves))
    exemption = f"This bound is for labels at random points, so it does not cover {names}. "
    return (exemption if names else "") + (result.note and f"Omitted at {result.note}")


def standings(result: LowerBoundResult) -> Markup:
    """Render each learner's mean risk as a multiple of the Assouad bound."""
    rows: dict[str, list[str]] = {}
    for name, _, _, ratio, error, below in result.comparisons:
        cell = f"{ratio:,.2f}"
        if not math.isnan(error):
            cell = render_verdict(not below, f"{cell} ± {error:,.2f}")
        rows.setdefault(name, [get_curve_style(name)[0]]).append(cell)
    title = "Mean risk / Assouad bound, ± one standard error"
    return render_table([title, *(f"N = {size:,}" for size in sorted(result.sizes))], rows.values())


def _render_cause(check: ConditionCheck) -> str:
    location = escape_text(check.witness.description if check.witness else "")
    return f'<br><b style="color: {RED}">{escape_text(check.cause)}</b> {location}'


def _prevent_wrapping(text: str) -> Markup:
    return Markup(f'<span style="white-space: nowrap">{escape_text(text)}</span>')


def _describe_limit(check: ConditionCheck) -> str:
    return "finite" if check.limit == math.inf else f"{check.relation} {format_number(check.limit)}"


def _describe_measurement(check: ConditionCheck) -> str:
    if math.isnan(check.measured):
        return "unresolved"
    is_uncertain = 1e-3 * abs(check.measured) < check.error < math.inf
    error = f" ± {format_number(check.error, 2)}" if is_uncertain else ""
    return f"{check.quantity} = {format_number(check.measured)}{error}"
