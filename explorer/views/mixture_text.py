"""Headlines, tables and explanatory text for a sparse mixture problem."""

import math

from explorer.dictionary.diagnostics import Alignment, mass_outside
from explorer.dictionary.spikes import SparseProblem
from explorer.studies.dictionary.geometry import ProblemGeometry
from explorer.studies.dictionary.tradeoff import Solutions
from explorer.theory.corollaries import BoundTerms
from explorer.theory.oracle import InequalitySides
from explorer.views.blocks import Headline, Markup, render_table
from explorer.views.formulas import render_formulas, render_paragraphs
from explorer.views.numbers import format_number

ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE = 1e-11, 1e-4  # allow for the solver's error
ERRORS_TEXT = render_formulas(
    "The <b>approximation error</b> is the excess risk of the population solution, and grows with "
    "ε. The <b>random error</b> is the squared distance from it to the empirical one, times the "
    "loss's curvature, and falls. Theorem 3.5.1 bounds the first exactly, even with $εK$ added, "
    "where K is the symmetrised KL divergence from the true weights: the dotted line never "
    "crosses the dashed one."
)
ALIGNMENT_TEXT = render_paragraphs(
    "<b>Why the weights can be found.</b> The alignment coefficient "
    r"$γ(w) = \sup\{\langle w, u\rangle : \|f_u\| = 1,\ \int u = 0\}$ asks how far weights can "
    "move along w while the "
    r"mixture hardly changes. The approximation error is at most $ε^2γ^2/4τ$, with $w = \log λ$ "
    "and τ "
    r"the loss's curvature. Without a penalty, w is a subgradient of $\|λ\|_1$.",
    "<b>What makes γ large.</b> It divides each component of w by the root of an eigenvalue of the "
    r"Gram operator $\langle h_s, h_t\rangle$. Smooth atoms have a spectrum that falls fast, "
    "and rough "
    "weights lean on its small end. So section 3.7 bounds γ by a Sobolev norm: for steps, "
    r"$γ^2 \le \int (w')^2$. A subgradient costs most when spikes almost touch, and little once "
    "they merge.",
)
DIRECTION_TEXT = render_formulas(
    "The direction u moves weight from where it is negative to where it is positive. Of all moves "
    r"whose effect on the mixture has $\|f_u\| = 1$, it goes furthest along w. Its peaks of "
    "opposite sign lie side by side, because similar atoms almost cancel in the mixture."
)
BOUNDS_TEXT = render_paragraphs(
    "<b>The approximation error</b> is the price of the penalty with endless data. Theorem 3.5.1 "
    "bounds it, and its constants can be worked out, so these lines are checked to the digit.",
    "<b>The random error</b> is the price of a finite sample. Its bounds hold only up to constants "
    "that the thesis does not give, set to 1 here. Read which term leads and how it moves with n, "
    "not its size.",
    "<b>The size of the dictionary</b> enters those terms through how many balls cover it, how "
    "well noise correlates with the difference of two near atoms ($w_{n}$, and its integral $Ω$), "
    "and how well a small subspace L stands in for the atoms H′ under the spikes.",
)


def figures(solutions: Solutions) -> list[Headline]:
    """Return the headlines of `solutions`: the errors, the alignment and the off-support mass."""
    problem, bias, random = solutions.problem, solutions.approximation, solutions.random
    gap = max(solutions.population.gap, solutions.empirical.gap)
    bound_note = f"exact bound {format_number(bias.risk_bound.right)}"
    holds = _is_satisfied(bias.risk_bound) if bias.risk_bound.right < math.inf else None
    divergence_note = f"symmetrised KL {format_number(random.divergence)}"
    outside = mass_outside(solutions.empirical.weights, problem.support)
    true_outside = mass_outside(problem.truth, problem.support)
    return [
        Headline("Excess risk", format_number(random.excess_risk), f"duality gap {gap:.0e}"),
        Headline("Approximation error", format_number(bias.excess_risk), bound_note, good=holds),
        Headline("Random error", format_number(bias.curvature * random.distance), divergence_note),
        build_alignment_headlines(problem)[0],
        Headline("Mass off the spikes", f"{outside:.0%}", f"the truth has {true_outside:.0%}"),
    ]


def build_alignment_headlines(problem: SparseProblem) -> list[Headline]:
    design, bound = problem.design, problem.sobolev_bound

    def build_headline(label: str, alignment: Alignment, note: str) -> Headline:
        value, _, qualifier = str(alignment).partition(" (")
        return Headline(label, value, qualifier.rstrip(")") or note)

    of_log, of_subgradient = map(design.gram.alignment, (problem.log_density, problem.subgradient))
    variance_version = design.covariance.alignment(problem.log_density)
    bound_note = f"Sobolev bound {format_number(bound)}" if bound < math.inf else "no Sobolev bound"
    spectrum = design.gram.spectrum
    return [
        build_headline("Alignment γ(log λ)", of_log, bound_note),
        build_headline("Variance version", variance_version, "of log λ"),
        build_headline("Alignment γ(w)", of_subgradient, "w is 1 on the spikes, 0 between"),
        Headline("Eigenvalues above rounding", f"{(spectrum > 0).sum()} of {len(spectrum)}"),
    ]


def render_description(solutions: Solutions) -> Markup:
    """Describe the optimization problem, the dominant error, and any adjusted settings."""
    problem, bias = solutions.problem, solutions.approximation
    if bias.oracle_risk > bias.excess_risk / 2:
        is_classification = problem.population.loss.is_classification
        cause = "Noisy labels pull" if is_classification else "This loss pulls"
        diagnosis = f"{cause} the best function away from the true mixture."
    elif bias.excess_risk > bias.curvature * solutions.random.distance:
        diagnosis = "The approximation error leads: the penalty flattens the spikes. Lower ε."
    else:
        diagnosis = "The random error leads: the weights follow the noise. Raise ε or n."
    return render_formulas(
        r"The target is a mixture $f_λ(x) = \int h(x, t)\,λ(t)\,dt$ of simple functions, the "
        "atoms. We "
        r"minimise $\operatorname{risk}(f_λ) + ε\,\mathrm{KL}(λ \,\|\, \text{uniform})$ over "
        "the weights λ: with endless data "
        "(population) and with n noisy points (empirical). "
        f"<b>{diagnosis}</b> {describe_caveats(problem)}"
    )


def describe_caveats(problem: SparseProblem) -> str:
    caveats = []
    if problem.actual_separation < problem.separation and problem.sparsity > 1:
        caveats.append(f"The spikes only fit {problem.actual_separation:.2f} apart.")
    if problem.actual_width > problem.width:
        caveats.append(f"The narrowest spike on this grid is {problem.actual_width:.2f} wide.")
    if (max_value := float(abs(problem.design.values).max())) > 1 + 1e-9:
        caveats.append(
            f"These atoms reach {format_number(max_value)}, and the bounds on the random error "
            "assume |h| ≤ 1."
        )
    status = problem.design.gram.alignment(problem.log_density).status
    if status == "infinite":
        parts = "blocks" if problem.blocks > 1 else "atoms"
        caveats.append(
            f"γ is infinite: weight can move between {parts} and leave the fit unchanged."
        )
    if status == "ill-conditioned":
        caveats.append(
            "These atoms are so alike that rounding hides γ; only a lower bound is known."
        )
    return " ".join(caveats)


def render_approximation_table(solutions: Solutions) -> Markup:
    bias = solutions.approximation
    statements = {
        r"E(λ_ε) + τΔ^2 + εK \le E(λ) + ε\langle\log λ, λ - λ_ε\rangle": bias.optimality,
        r"E(λ_ε) + εK \le E(λ) + ε^2γ^2/4τ": bias.risk_bound,
    }
    if solutions.problem.loss == "squared":
        statements[r"Δ^2 + εK \le (\sqrt{E(λ)} + εγ/2)^2"] = bias.distance_bound
    rows = []
    for statement, sides in statements.items():
        label = f'<span class="{"good" if _is_satisfied(sides) else "bad"}">${statement}$</span>'
        rows.append((render_formulas(label), *map(format_number, sides)))
    return Markup(
        render_table(["Theorem 3.5.1, with exact constants", "left", "right"], rows)
        + '<p class="muted">E is the excess risk, λ the truth and λ<sub>ε</sub> the population '
        "solution. Δ is the distance of their mixtures, K their symmetrised KL, and τ = "
        f"{bias.curvature:.3g} the loss's curvature. For the squared loss the first line is an "
        "identity.</p>"
    )


def _is_satisfied(sides: InequalitySides) -> bool:
    return sides.left <= sides.right * (1 + RELATIVE_TOLERANCE) + ABSOLUTE_TOLERANCE


def render_geometry_table(geometry: ProblemGeometry) -> Markup:
    blocks, subspace = geometry.blocks, geometry.subspace
    constants = blocks.inflation, blocks.min_eigenvalue, blocks.correlation
    formatted_constants = ", ".join(format_number(round(value, 6)) for value in constants)
    rows = {
        "β₂(J), κ(J), ρ(J) of the blocks with a spike": formatted_constants,
        "dim L, the subspace that stands in for the spikes": subspace.dimension,
        "ρ(H′; L), how far it misses them": format_number(round(subspace.residual, 9)),
        "U(L), its envelope": format_number(subspace.envelope),
    }
    return render_table(["Geometry", "value"], rows.items())


def render_prediction_terms(result: tuple[BoundTerms, float]) -> Markup:
    terms, excess_risk = result
    return _render_terms(terms, {"measured excess risk": excess_risk})


def render_random_error_terms(result: tuple[BoundTerms, float]) -> Markup:
    terms, error = result
    return _render_terms(terms, {"measured distance² + εK from the population solution": error})


def render_stump_terms(terms: BoundTerms | None) -> Markup:
    hint = Markup('<p class="muted">Choose decision stumps to see Corollary 3.7.3 here.</p>')
    return _render_terms(terms, {}) if terms else hint


def _render_terms(terms: BoundTerms, measurements: dict[str, float]) -> Markup:
    values = terms.terms | {"least ε that the proof covers": terms.min_penalty} | measurements
    rows = (
        (name + " (leads)" * (name == terms.leading_term), format_number(value))
        for name, value in values.items()
    )
    return render_table([f"{terms.name}: terms, each up to a constant", "size"], rows)
