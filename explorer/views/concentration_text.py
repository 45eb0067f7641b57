"""The concentration page's explanatory text, with one tuple of paragraphs per tab."""

from explorer.views.formulas import render_paragraphs

SUMS = render_paragraphs(
    "How far can a sum of n independent terms of mean zero stray? Each bound names a threshold, "
    "and promises that the sum passes it with a chance of at most $e^{-t}$. A bound holds while "
    "its dashed line stays above the simulated tail.",
    r"<b>Bernstein</b> (Theorem 1.2.1) is for terms with $|X| \le M$, whose sum has variance "
    "$B^2$: "
    r"$$P(|\sum X_i| \ge s) \le 2\exp\left(-\frac{s^2}{2(B^2 + Ms/3)}\right).$$"
    "It is Gaussian for small s, and exponential for "
    "large s. Its constants are explicit, so a cross here would be a fault.",
    "<b>Sub-exponential</b> terms (Theorem 1.2.2) need only a finite $ψ_1$ norm $V$: "
    r"$$P(|\sum X_i| \ge s) \le "
    r"2\exp\left(-c\min\left(\frac{s}{V}, \frac{s^2}{nV^2}\right)\right).$$"
    "The theorem does not say what c is, so here it "
    "is a slider, and too bold a choice earns a cross.",
)
ORLICZ = render_paragraphs(
    "An Orlicz norm says in one number how heavy a tail is. It stands in for the bound $M$ when a "
    "variable has none.",
    r"With $ψ(x) = \exp(x^p) - 1$, the norm is the least scale $C$ at which "
    r"$\mathbb{E}\,ψ(|X|/C) \le 1$ "
    r"(Definition 1.1). Markov's inequality then gives $P(|X| \ge x) \le 2\exp(-(x/C)^p)$. Nothing "
    "on this tab is simulated.",
    "A sub-Gaussian variable is also sub-exponential: "
    r"$\|X\|_{ψ_1} \le \|X\|_{ψ_2}/\sqrt{\ln 2}$. The thesis "
    r"prints (1.2.1) with $\sqrt{\ln 2}$ as a factor, which fair signs refute: their norms are "
    "1.443 and "
    "1.201.",
)
SUPREMA = render_paragraphs(
    "A learner picks its function after seeing the data, so what counts is the worst error over a "
    r"whole class: $Z = \sup_f |Π_n f - Πf|$, sample mean against true mean. However rich the "
    "class, Z stays as near to its own mean as a single average would.",
    "With a chance of at least $1 - e^{-t}$ each, <b>Bousquet</b> (Theorem 1.2.3) gives "
    r"$Z \le \mathbb{E}Z + s + Ut/3n$, and <b>Klein–Rio</b> (Theorem 1.2.4) gives "
    r"$Z \ge \mathbb{E}Z - s - Ut/n$, where "
    r"$s = \sqrt{2t(σ^2 + 2U\,\mathbb{E}Z)/n}$.",
    "The simulated line shows the lower tail on the left and the upper tail on the right. "
    r"$\mathbb{E}Z$ is "
    "the mean of the simulation. The thesis prints $U = 1$; here it is computed from the class.",
)
UNBOUNDED = render_paragraphs(
    "Now each $f(X)$ is multiplied by independent Laplace noise, as a residual multiplies an atom "
    "in chapter III. Nothing bounds the terms, so Bousquet's inequality does not apply.",
    "<b>Adamczak</b> (Theorem 1.2.5) puts in the bound's place the $ψ_1$ norm $V$ of the largest "
    r"term. With $r = σ\sqrt{t/n} + Vt/n$, each of $Z \le K(\mathbb{E}Z + r)$ and "
    r"$Z \ge \mathbb{E}Z/K - r$ holds with a "
    "chance of at least $1 - e^{-t}$.",
    "The theorem does not say what K is. A simulation can refute a value of K, but cannot prove "
    r"one. $σ$ and $V$ are exact for the noisy class, and $\mathbb{E}Z$ is the mean of the "
    "simulation.",
)
CHAINING = render_paragraphs(
    r"The tail bounds leave $\mathbb{E}Z$ unknown. Three steps bound it by the size of the "
    "class alone. "
    r"Below, $\|\cdot\|$ is the largest size over the class.",
    r"<b>Symmetrisation</b> (Theorem 1.2.6) trades the unknown mean for coin tosses $ε_i = \pm 1$. "
    r"$R_n(f) = \frac{1}{n}\sum ε_i f(X_i)$ asks how well the class can fit pure noise. "
    "<b>Contraction</b> (Theorem 1.2.7) then strips off a loss $φ$ of slope at most 1.",
    "<b>Dudley</b> (Theorem 1.2.8) bounds what is left by $N(ε)$, the number of balls of radius "
    "$ε$ that cover the class and its negative. The thesis gives no constant; 12 is that of the "
    "usual proof. The cover is a greedy one, which can only raise the bound.",
)
SUPNORM = render_paragraphs(
    "The active learner of chapter II needs a band that holds at every x at once. Its estimate "
    r"$\hat η$ averages n labels $\pm 1$ over $2^{m}$ cells, and has the mean $\bar η$.",
    "<b>Theorem 2.5.4</b> applies Bernstein's inequality in each cell, and adds up the chances. "
    r"With a chance of at least $1 - e^{-t}$, $\sup |\hat η - \bar η|$ is below about "
    r"$\sqrt{2 \cdot 2^m (t + \ln 2^{m+1})/n}$. The band uses the exact form, with the "
    "theorem's two "
    "constants worked out.",
    r"The band is round $\bar η$, not $η$. The gap between those two is the bias, which no "
    "number of "
    "labels removes; only finer cells do.",
)
