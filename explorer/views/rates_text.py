"""Text and headlines for the rates page."""

import math

from explorer.problems.registry import ProblemSource, resolve_family
from explorer.studies.results import SLOPE_TOLERANCE
from explorer.theory import Rates, labels_needed
from explorer.theory.bias import DECAY_TOLERANCE, BiasProfile
from explorer.views.blocks import Headline, Markup, escape_text, render_table
from explorer.views.formulas import render_formulas
from explorer.views.numbers import format_number

EXPONENT_ROWS = {
    "passive": ("Passive plug-in", r"\dfrac{β(1+γ)}{2β + d}", "attained (section 2.2)"),
    "active_upper": (
        "Active",
        r"\dfrac{β(1+γ)}{2β + d - \min(β,1)\,γ}",
        "Theorems 2.6.2 and 2.6.3, up to logarithms",
    ),
    "active_lower": ("Unbeatable", r"\dfrac{β(1+γ)}{2β + d - βγ}", "Theorem 2.6.1, for βγ ≤ d"),
    "hybrid": (
        "Hybrid",
        r"\text{active} \times \dfrac{2\min(β,1) + d}{2β + d}",
        "constants until the last round (section 2.9)",
    ),
    "castro_nowak": (
        "Castro–Nowak",
        r"\dfrac{β(1+γ)}{2β + γ(d - 1)}",
        "another class: the boundary is β-smooth",
    ),
}
SWEEP_INTRO = render_formulas(
    "The excess risk falls like $N^{-r}$ with the number of labels N, so a larger exponent r means "
    "faster learning. Each point is the r of a whole learning curve, and the dotted lines are the "
    "theorems. Where the active line lies above the passive one, choosing the labels pays."
)
MIXTURES_INTRO = render_formulas(
    "A sparse mixture of stumps is learned with an excess risk of order $n^{-2/3}$ "
    "(Corollary 3.7.3). A sparse mixture of β-smooth kernels is estimated with an integrated "
    "squared error of order $n^{-(1+2β)/(2+2β)}$ (3.7.4 and 3.7.5). These are upper bounds, up to "
    "logarithms, so a steeper curve is no contradiction."
)
BIAS_INTRO = render_formulas(
    "Smoothness caps the bias of the best fit on $2^{m}$ cells at $B_1 2^{-βm}$. Assumption 2.2 "
    "asks that it also stay above $B_2 2^{-βm}$. Then the fits at two levels reveal the bias, "
    "and the learner can size its band without being told β. Some constants fit any eight "
    "levels, so watch their ratio: it must not grow as levels are added. Here d = 1."
)


def describe_learning_study(family: ProblemSource) -> Markup:
    resolved = resolve_family(family)
    problems = "Each repetition draws a new problem with these exponents."
    if "seed" not in resolved.parameters:
        problems = f"Each repetition draws new labels from “{escape_text(resolved.title)}”."
    return Markup(
        render_formulas("On logarithmic axes a rate $N^{-r}$ is a line of slope $-r$. ")
        + f"{problems} The theorems bound the worst case, up to constants and logarithms, so only "
        "the slopes can be compared. A curve is steeper, or falls short, only if its whole "
        f"interval is more than {SLOPE_TOLERANCE} from the theorem's slope."
    )


def figures(target: tuple[Rates, float]) -> list[Headline]:
    """Return headlines for the exponents and label counts of `RatesModel.target`."""
    rates, tolerance = target

    def make_headline(label: str, value: float, is_fast: bool) -> Headline:
        note = "faster than any power" if math.isinf(value) else "fast: above ½" * is_fast
        return Headline(label, _format_exponent(value), note or "slow: at most ½")

    gap = f"a gap of {rates.gap:.2f}" if rates.gap > 1e-9 else "attained: no gap"
    if not rates.lower_bound_proved:
        gap = "since βγ > d"
    passive = labels_needed(tolerance, rates.passive)
    ratio = passive / labels_needed(tolerance, rates.active_upper)
    saving = f"{format_number(ratio, 2)} times fewer" if rates.can_touch else "fewer than any power"
    return [
        make_headline("Passive exponent", rates.passive, rates.passive_is_fast),
        make_headline("Active exponent", rates.active_upper, rates.active_is_fast),
        Headline("No learner beats", _format_exponent(rates.active_lower), gap),
        Headline("Passive labels for ε", format_number(passive, 2), "up to constants"),
        Headline("Active labels for ε", _format_label_count(tolerance, rates.active_upper), saving),
    ]


def describe_rates(rates: Rates) -> Markup:
    if not rates.can_touch:
        return render_formulas(
            r"With $\min(β,1)\,γ \gt d$, η cannot even touch zero where Π has mass. Once the error "
            "of the fit is below the least |η|, every sign is right: the risk falls faster than "
            "any power of N, and the passive rate is only an upper bound."
        )
    dimension_reduction = min(rates.smoothness, 1) * rates.noise_exponent
    text = (
        "The excess risk falls like $N^{-r}$. An active learner asks only where η is near zero, "
        rf"which is like removing $\min(β,1)\,γ$ = {dimension_reduction:.2g} of the d dimensions. "
    )
    if not rates.can_cross:
        text += "Here η can change sign only across a hole in Π. "
    if not rates.lower_bound_proved:
        text += r"With $βγ \gt d$, no lower bound is proved."
    elif rates.smoothness > 1:
        text += r"For $β \gt 1$ the thesis leaves a gap between its two bounds."
    else:
        text += r"For $β \le 1$ that is the best possible, up to logarithms."
    return render_formulas(text)


def render_exponent_table(target: tuple[Rates, float]) -> Markup:
    rates, tolerance = target
    rows = []
    for name, (title, formula, source) in EXPONENT_ROWS.items():
        exponent = getattr(rates, name)
        value, labels = _format_exponent(exponent), _format_label_count(tolerance, exponent)
        rows.append([title, render_formulas(f"${formula}$"), value, labels, source])
    return render_table(["Rate", "Exponent r", "Here", "Labels for ε", "Source"], rows)


def bias_figures(profile: BiasProfile) -> list[Headline]:
    """Return headlines for the decay and the constants of the bias in `profile`."""
    upper, lower = profile.upper_constant, profile.lower_constant
    constants = f"B₁ = {format_number(upper, 2)}, B₂ = {format_number(lower, 2)}"
    decay, outcome, note = _format_exponent(profile.exponent), "fails", "η is smoother than β says"
    if profile.holds:
        outcome, note = "holds", f"decay at most β + {DECAY_TOLERANCE}"
    return [
        Headline("Usable smoothness", f"{profile.smoothness:.2f}", "the lesser of β and r + 1"),
        Headline("Fitted decay of the bias", decay, "bits for each level"),
        Headline("B₁ / B₂", format_number(upper / lower) if lower else "∞", constants),
        Headline("Assumption 2.2, on these levels", outcome, note, good=profile.holds),
    ]


def _format_exponent(value: float) -> str:
    return "unproved" if math.isnan(value) else "∞" if math.isinf(value) else f"{value:.3f}"


def _format_label_count(tolerance: float, exponent: float) -> str:
    return format_number(labels_needed(tolerance, exponent), 2) if math.isfinite(exponent) else "—"
