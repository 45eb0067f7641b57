"""Headlines and text for density estimates on simulated samples."""

import math

from explorer.studies.density.simulated import MAX_BIC_SAMPLE_SIZE, DensitySolutions, ScoredDensity
from explorer.theory.oracle import DensityOracle
from explorer.views.blocks import Headline, Markup, escape_text, render_table
from explorer.views.formulas import render_formulas
from explorer.views.numbers import format_number

SOLVER_TOLERANCE = 1e-8
MIN_ACTIVE_WEIGHT = 1e-3
PROBLEM_TEXT = render_formulas(
    r"Minimise $\|f_λ\|^2 - 2P_n f_λ + ε\,\mathrm{KL}(λ \,\|\, \mathrm{uniform})$ over mixtures of "
    "shifted kernels (3.6.3). “Population” puts $P$ for $P_n$ (3.6.2)."
)


def figures(estimate: DensitySolutions) -> list[Headline]:
    """Return the errors, the mass outside the support and the number of active atoms."""
    population, mixture = estimate.population, estimate.empirical
    mass = population.compute_mass_outside(mixture)
    mass_note = "beyond a kernel width of a spike" if population.is_sparse else "of the densest 99%"
    atom_count = f"{(mixture.weights > MIN_ACTIVE_WEIGHT).sum()} of {len(mixture.weights)}"
    return [
        *_make_error_headlines(estimate),
        Headline("Mass outside the support", f"{mass:.1%}", mass_note),
        Headline("Atoms above 0.1%", atom_count, f"duality gap {mixture.gap:.0e}"),
    ]


def tuned_figures(rivals: tuple[ScoredDensity, ScoredDensity | None]) -> list[Headline]:
    """Return the errors of `MixtureDensity` and of both baselines, and the number of atoms."""
    fit, bic_fit = rivals
    bic_error, bic_note = "…", f"fitted up to n = {MAX_BIC_SAMPLE_SIZE:,}"
    if bic_fit:
        bic_error = format_number(bic_fit.error)
        bic_note = f"BIC chose a size of {bic_fit.estimator.n_components}"
    penalty_note = f"ε = {fit.estimator.penalty_:.2g}, by cross-validation"
    return [
        *_make_error_headlines(fit),
        Headline("Normal mixture's error", bic_error, bic_note),
        Headline("Atoms", f"{len(fit.estimator.weights_):,}", penalty_note),
    ]


def _make_error_headlines(result: DensitySolutions | ScoredDensity) -> list[Headline]:
    sample = result.sample
    ratio_note = f"{result.error / sample.kernel_error:.2f} × the kernel estimate's"
    bandwidth_note = f"at its best bandwidth, {sample.kernel_estimate.bandwidth:.2g}"
    return [
        Headline("Integrated squared error", format_number(result.error), ratio_note),
        Headline("Kernel estimate's error", format_number(sample.kernel_error), bandwidth_note),
    ]


def render_diagnosis(estimate: DensitySolutions) -> Markup:
    """Render the objective, the dominant error term and the settings that reduce it."""
    penalty, locations = estimate.empirical.penalty, estimate.population.family.locations
    atom_count = len(locations)
    if locations[1] - locations[0] > estimate.population.width:
        advice = f"The dictionary's {atom_count} atoms leave gaps between them. Widen the kernel."
    elif estimate.random_error > estimate.approximation_error:
        advice = "The random error leads: the weights follow the noise. Raise n, ε or the width."
    elif penalty * (math.log(atom_count) + 1) < estimate.approximation_error / 2 or not penalty:
        advice = "The approximation error leads: these atoms cannot form the truth. Narrow them."
    else:
        advice = "The approximation error leads: the fit is too smooth. Lower ε or the width."
    return Markup(f"{PROBLEM_TEXT}<br><b>{advice}</b>")


def render_oracle_table(oracle: tuple[DensityOracle | None]) -> Markup:
    (inequalities,) = oracle
    if inequalities is None:
        return escape_text("Choose the sparse mixture to check the theorem's steps in numbers.")
    formulas = (
        r"$\|f_1 - f_*\|^2 - \|f_0 - f_*\|^2 + Δ^2 \le 2(P_n - P)(f_1 - f_0)$",
        r"mass outside the support $\le 2γ(w)\,Δ$",
    )
    rows = [
        (render_formulas(formula), *map(format_number, sides), _render_status(*sides))
        for formula, sides in zip(formulas, inequalities, strict=True)
    ]
    title = r"Exact steps: $f_1$ is the fit, $f_0$ has the true weights, $Δ = \|f_1 - f_0\|$"
    return render_table([render_formulas(title), "Left", "Right", ""], rows)


def _render_status(left: float, right: float) -> Markup:
    if right == math.inf:
        return escape_text("empty: this kernel is too smooth; try Laplace")
    css_class, status = ("good", "holds") if left <= right + SOLVER_TOLERANCE else ("bad", "fails")
    return Markup(f'<span class="{css_class}">{status}</span>')
