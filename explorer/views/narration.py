"""Text and headlines that describe a simulated run."""

from explorer.active.records import STOP_REASONS
from explorer.problems import SPIKE, FamilyMember
from explorer.studies.active.ensemble import RunEnsemble
from explorer.studies.active.runs import RunAtRound, SimulatedRun
from explorer.views.active_terms import get_band_text
from explorer.views.blocks import Headline, Markup, escape_text
from explorer.views.numbers import format_number, format_percent

SPIKE_NOTE = "No adaptive band allows for a spike that the labels do not show."


def figures(moment: RunAtRound, ensemble: RunEnsemble | None = None) -> list[Headline]:
    """Return the headlines of `ActiveModel.moment`. The last two summarize `ensemble`, if given."""
    run, index = moment
    step = run.steps[index]
    budget_note = f"of {run.budget:,}" + ", all spent" * (step.result.stop_reason == "budget")
    risk, mass = format_number(step.excess_risk, 2), format_percent(step.round.estimate.active_mass)
    return [
        Headline(
            "Labels used",
            f"{step.round.labels_used:,}",
            f"{budget_note}. A label is one noisy ±1 answer.",
        ),
        Headline("Active set", mass, "of the points: their class is still in doubt"),
        Headline("Excess risk", risk, "error rate above that of the best possible classifier"),
        _make_gain_headline(moment, ensemble),
        _make_band_headline(moment, ensemble),
    ]


def _format_run_count(count: int) -> str:
    return f"{count} run" + "s" * (count != 1)


def _make_gain_headline(moment: RunAtRound, ensemble: RunEnsemble | None) -> Headline:
    (run, index), label = moment, "Gain over passive"
    pending = Headline(label, "…", "risk with random points ÷ risk with chosen")
    if ensemble and not ensemble.run_count:
        return pending
    step, run_count = run.steps[index], ensemble.run_count if ensemble else 1
    risk = step.excess_risk
    passive_risk: float | None
    if ensemble:
        risk = float(ensemble.risks[:, index].mean())
        passive_risk = float(ensemble.passive_risks[:, index].mean())
    else:
        passive_risk = dict(run.passive).get(step.round.labels_used)
    note = f"risk with random points ÷ risk with chosen; {_format_run_count(run_count)}"
    if passive_risk is None:
        return pending
    return Headline(
        label, f"{format_number(passive_risk / risk, 2)}×" if risk else "no error", note
    )


def _make_band_headline(moment: RunAtRound, ensemble: RunEnsemble | None) -> Headline:
    run, index = moment
    steps, ensemble = run.steps[: index + 1], ensemble if ensemble and ensemble.run_count else None
    if steps[-1].result.stop_reason == "contradiction":
        return Headline("The band", "withdrawn", "the labels show that B is too small", good=False)
    if run.method.has_pointwise_band:
        coverage = ensemble.coverages[:, index].mean() if ensemble else steps[-1].coverage
        run_count = _format_run_count(ensemble.run_count if ensemble else 1)
        note = f"of the points have η inside it, not all at once; {run_count}"
        return Headline("The pointwise band", format_percent(coverage), note)
    coverages = ensemble.min_coverages[:, index] if ensemble else [min(s.coverage for s in steps)]
    held_count = sum(coverage == 1 for coverage in coverages)
    value = f"{held_count} of {_format_run_count(len(coverages))}"
    return Headline("The band held in", value, "η inside it everywhere, after every round so far")


def narrate(moment: RunAtRound) -> Markup:
    """Describe the round in `ActiveModel.moment`: its labels, its band, and any early stop."""
    run, index = moment
    step, method, region = run.steps[index], run.method, "at random"
    if index:
        previous_mass = format_percent(run.steps[index - 1].round.estimate.active_mass)
        # With a tolerance, a learner also searches for islands outside its active set.
        is_confined = method.has_nested_active_sets and run.options["tolerance"] is None
        region = "at points that it chose"
        if is_confined and previous_mass != "100%":
            region = f"in the {previous_mass} in doubt"
    estimate = step.round.estimate
    outcome = f"leaves {format_percent(estimate.active_mass)} in doubt"
    if estimate.band_width >= 1 and estimate.active_mass > 1 - 1e-9:
        outcome = "exceeds |η| and settles nothing"
    labels = f"{len(step.round.points):,} label" + "s" * (len(step.round.points) != 1)
    band = "pointwise band" if method.has_pointwise_band else "band"
    description = "" if get_band_text(run.options) else escape_text(f" {method.description}")
    return Markup(
        f"<b>Round {index + 1}</b> bought {labels} {region}. Its {band}, "
        f"about ±{format_number(estimate.band_width, 2)}, {outcome}."
        f'<div class="muted small">{_describe_outcome(run, index)}{description}</div>'
    )


def _describe_outcome(run: SimulatedRun, index: int) -> str:
    step, tolerance = run.steps[index], run.options["tolerance"]
    reason = step.result.stop_reason
    if tolerance is not None and reason != "contradiction":
        relation = "at most" if step.round.stopping_risk <= tolerance else "above"
        text = (
            f"The stopping risk, {format_number(step.round.stopping_risk, 2)}, is {relation} "
            f"ε = {tolerance:g}. An island of the other class could still hide in "
            f"{format_percent(step.round.hidden_mass)} of the points."
        )
        if reason == "tolerance":
            return f"<b>Stopped.</b> {text}"
        return text if reason is None else f"<b>{STOP_REASONS[reason]}</b> {text}"
    if reason not in (None, "budget"):
        return f"<b>{STOP_REASONS[reason]}</b>"
    if step.coverage < 1:
        text = f"η lies outside this band at {format_percent(1 - step.coverage)} of the points."
        return f"{text} {SPIKE_NOTE}" if run.problem.regression is SPIKE.regression else text
    return "η lies inside this band everywhere, so every class outside the active set is right."


def render_fitted_exponents(exponents: tuple[FamilyMember, float, float]) -> Markup:
    member, smoothness, noise_exponent = exponents
    problem = member.problem
    pairs = ("β", smoothness, problem.smoothness), ("γ", noise_exponent, problem.noise_exponent)
    fitted = ", ".join(
        f"{letter} {format_number(value, 2)}"
        + (f" (for {format_number(nominal)})" if nominal else "")
        for letter, value, nominal in pairs
    )
    if not (problem.smoothness and problem.noise_exponent):
        fitted += ". The problem does not state both, so no theoretical rate is drawn."
    note = f'<div class="warning">{escape_text(member.note)}</div>' if member.note else ""
    return Markup(f'<div class="note"><span class="muted">Fitted to η: {fitted}</span>{note}</div>')
