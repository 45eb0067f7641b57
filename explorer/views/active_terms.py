"""The prose of the active-learning page: its guided run, its terms and their formulas."""

from typing import Any

from explorer.active.registry import resolve_method
from explorer.studies.active.runs import LearnerOptions
from explorer.views.blocks import Markup, escape_text, render_table
from explorer.views.formulas import render_formulas

GUIDE_STEPS: tuple[tuple[str, dict[str, Any]], ...] = (
    (
        "Ask at a point x and you get a <b>label</b>: a noisy +1 or −1. The orange curve <b>η</b> "
        "is the mean label. The learner cannot see it, and must find its sign with few labels.",
        {"round": None},
    ),
    (
        "Round 1 buys labels at random points and fits the blue estimate. The blue <b>band</b> "
        "shows where η may lie. So few labels rule out little, so it is wide.",
        {"round": 1},
    ),
    (
        "Where the band is clear of 0, the sign is settled. The rest, in pink, is the <b>active "
        "set</b>. Each round buys labels only there, most of them near the crossings.",
        {"round": 5},
    ),
    (
        "Wrong signs cost extra errors: the <b>excess risk</b>, on the right. It falls faster than "
        "for a <b>passive</b> learner, which buys as many labels at random points.",
        {"round": None},
    ),
    (
        "Now move the sliders. A rougher η (lower <b>β</b>) or more dimensions (<b>d</b>) raise "
        "the risk, and a flatter crossing (lower <b>γ</b>) leaves more in doubt. <b>Play</b> "
        "replays the rounds.",
        {"round": None},
    ),
)

_TERM_ROWS = (
    ("Label", "One noisy answer at a point X, drawn from the marginal Π.", r"Y = \pm 1"),
    ("η", "The mean label at x. Its sign is the best classifier.", r"\eta(x) = E[Y \mid X = x]"),
    (
        "Excess risk",
        "A classifier g's error rate above the best one's. A wrong sign costs |η|.",
        r"\int_{g \ne \operatorname{sign} \eta} |\eta| \, d\Pi",
    ),
    (
        "Band",
        "Limits for η after round k. It may fail with the miss probability α.",
        r"L_k(x) \le \eta(x) \le U_k(x)",
    ),
    (
        "Active set",
        "Where the band allows either class. The decision threshold p is ½ for classification.",
        r"A_k = \{x : L_k(x) \le 2p - 1 \le U_k(x)\}",
    ),
    (
        "Resolution m",
        "How often each side of the cube is halved into cells.",
        r"2^{dm} \text{ cells}",
    ),
    (
        "Smoothness β",
        "How little η changes over a distance. Above 1, how little its slope changes.",
        r"|\eta(x) - \eta(x')| \le B \, \|x - x'\|^{\beta}",
    ),
    (
        "Noise exponent γ",
        "How few points have a label that is nearly a fair coin.",
        r"\Pi(|\eta| \le t) \le K t^{\gamma}",
    ),
    (
        "The theory's slopes",
        "The excess risk after N labels is of order 1/N to this power: passive, then active.",
        r"\frac{\beta(1+\gamma)}{2\beta+d}, \quad "
        r"\frac{\beta(1+\gamma)}{2\beta+d-\min(\beta,1)\gamma}",
    ),
)
TERMS = render_table(
    ["Term", "In words", "As a formula"],
    (
        [Markup(f"<b>{term}</b>"), words, render_formulas(f"${formula}$")]
        for term, words, formula in _TERM_ROWS
    ),
)

# By the value of `constants`, or by the name of a method that has no such setting.
_BAND_TEXTS = {
    "calibrated": (
        "It is simultaneous: it is built to contain η at every point after every round. That is "
        "measured, and not proved. At each resolution m it bounds the mean of the n labels in "
        "every small window, and adds a bias: the roughness R that those means show, and an "
        "allowance for what they cannot show. Its half-width is of order "
        r"$$D \left(\sqrt{\frac{\ln(N/\alpha)}{n}} + \frac{R}{2^{\nu} - 1} + 2^{-\nu m}\right).$$"
        "A spike narrower than the gaps between labels escapes every band that adapts to the data."
    ),
    "printed": (
        "It is the thesis's, with every unnamed constant set to 1. The power of the logarithm pays "
        "for a union bound in the proof, and keeps the half-width above 1 at any budget that can "
        r"be run: $\delta_k = D \, \ln(N/\alpha)^{\omega m_k / m_0} \sqrt{2^{d m_k} / N_k}$, where "
        r"$\omega = 2 + \frac{d}{2\nu}$."
    ),
    "certified": (
        "It is proved: if the stated Hölder bound is true, it holds everywhere in all rounds with "
        "probability 1 − α. On a cell with n labels at a mean distance of at most h, its "
        r"half-width is $r(n, \alpha) + B h^{\beta}$, where r is the radius of a confidence "
        "sequence."
    ),
    "threshold": (
        "It is pointwise, and measured, not proved. The method is told that the chance of +1 rises "
        "with one variable, and where it starts. It keeps a posterior over the threshold and the "
        "shape of the rise, and the green interval is the threshold's credible interval at 1 − α."
    ),
    "multiscale": (
        "It is pointwise: it contains η at most points, and is not built to contain all of it at "
        "once. It is measured, and not proved. With σ the posterior deviation of the fit f, the "
        r"chance of +1 lies between a floor a and a ceiling b, at $a + (b - a) \, "
        r"\Phi(f \pm 1.25 \, z_{\alpha} \sigma)$."
    ),
}

LEPSKI_INTRO = render_formulas(
    "The resolution m is how often each side of the cube is halved. Coarse cells miss detail, and "
    "fine ones hold few labels. The first round fits every resolution and takes the coarsest, m̂, "
    "whose fit no finer one contradicts by more than noise: "
    r"$\|\hat\eta_l - \hat\eta_m\|_\infty \le K \sqrt{2^{dl} \, l / n}$ for all $l > m$ (2.5.4). "
    "One who knew η would stop at m̄, where the true bias sinks below the same limit (2.5.5)."
)


def get_band_text(options: LearnerOptions) -> str | None:
    """Return the text on the band of a built-in method, or None for any other method."""
    return _BAND_TEXTS.get(options.get("constants", options["method"]))


def render_band_terms(options: LearnerOptions) -> Markup:
    """Describe the band of the method in `options`: what it guarantees, and its formula."""
    method, text = resolve_method(options["method"]), get_band_text(options)
    body = render_formulas(text) if text else escape_text(method.description)
    return Markup(f"<h3>{escape_text(method.title)}: the band</h3>{body}")
