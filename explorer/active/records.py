"""The immutable results of a run."""

import math
from dataclasses import dataclass, field

from explorer.active.method import Estimate, PoolError
from explorer.active.stopping_rule import StoppingRule
from explorer.arrays import Bools, Floats

# Shown on pages and by the commands.
STOP_REASONS = {
    "contradiction": "The labels contradict the Hölder bound, so the certificate is withdrawn.",
    "tolerance": "The excess risk is below the tolerance.",
    "interval": "The threshold's interval is narrow enough.",
    "budget": "The budget is spent.",
    "error": "The upper limit of the error is below the tolerance.",
    "resolved": "The band crosses the level nowhere, so no point is in doubt.",
    "exhausted": "All that is still in doubt has been asked, or lies where trials fail.",
    "failures": "Too many trials in a row have failed.",
}


@dataclass(frozen=True, eq=False)
class Round:
    """One round's labels, and the estimate fitted after them.

    Parameters
    ----------
    index : int
        Zero-based.
    points : ndarray of shape (n_labels, n_features)
        Scaled to the unit cube.
    targets : ndarray of bool, of shape (n_labels, n_columns)
        One column for the positive class if there are two classes, otherwise one per class.
    labels_used : int
        The number of labels up to and including this round.
    estimate : Estimate
        The fit, its band, and the active set for the next round.
    stopping_rule : StoppingRule
        Computes `stopping_risk` and `hidden_mass` on first use.
    """

    index: int
    points: Floats = field(repr=False)
    targets: Bools = field(repr=False)
    labels_used: int
    estimate: Estimate = field(repr=False)
    stopping_rule: StoppingRule = field(repr=False)

    @property
    def stopping_risk(self) -> float:
        """The value that is compared with `tolerance`. It is at least `estimate.risk`.

        It equals `estimate.risk` if that is a bound. Otherwise it includes a safety factor and the
        risk of an island that the labels cannot exclude, and is infinite until two classes occur.
        """
        return self.stopping_rule.stopping_risk

    @property
    def hidden_mass(self) -> float:
        """The largest mass under Π of an island that the labels cannot exclude.

        An island is a ball that the fit misclassifies, with P at least 0.25 beyond a level of ½.
        """
        return self.stopping_rule.hidden_mass


@dataclass(frozen=True, eq=False)
class Result:
    """The state of a run.

    Parameters
    ----------
    method : str
        The method's name.
    level : float
        The probability that defines the decision boundary.
    rounds : tuple of Round
        The completed rounds.
    labels_used : int
        The number of labels charged to the budget.
    latest_round : Round or None
        The round of the latest fit, which may be incomplete, or None before the first label.
    risk_is_bound : bool
        Whether `risk` is an upper bound with probability 1 − alpha, as opposed to an estimate.
    stop_reason : str or None
        A key of `STOP_REASONS`, or None if the run has not stopped.
    """

    method: str
    level: float
    rounds: tuple[Round, ...] = field(repr=False)
    labels_used: int
    latest_round: Round | None = field(repr=False)
    risk_is_bound: bool
    stop_reason: str | None

    @property
    def estimate(self) -> Estimate | None:
        """The latest fit, or None before the first label."""
        return self.latest_round.estimate if self.latest_round else None

    @property
    def stopping_risk(self) -> float:
        """The value that is compared with `tolerance`; infinite until a round is complete.

        It is that of the last completed round, or of `latest_round` if that is larger.
        """
        if not self.rounds or not self.latest_round:
            return math.inf
        return max(self.rounds[-1].stopping_risk, self.latest_round.stopping_risk)

    @property
    def hidden_mass(self) -> float:
        """The largest mass of an island that the labels cannot exclude. See `Round`."""
        return self.latest_round.hidden_mass if self.latest_round else 1.0

    @property
    def has_one_class(self) -> bool:
        """Whether there are labels, and all of them are equal."""
        return self.latest_round is not None and self.latest_round.stopping_rule.data.has_one_class

    @property
    def risk(self) -> float:
        """The excess risk; infinite if there are no labels or the certificate is withdrawn.

        It is NaN for "mixture", which estimates `error` instead.
        """
        return self.estimate.risk if self.estimate else math.inf

    @property
    def error(self) -> PoolError | None:
        """The pool's error and its interval. None before the first label, or unless "mixture"."""
        return getattr(self.estimate, "error", None)

    def __str__(self) -> str:
        relation = "at most" if self.risk_is_bound else "estimated at"
        risk = f"{relation} {self.risk:.2g}" if math.isfinite(self.risk) else "unknown"
        reason = STOP_REASONS[self.stop_reason] if self.stop_reason else "The run goes on."
        if self.latest_round is None:
            return f"There are no labels yet. {reason}"
        if error := self.error:
            text = "unknown. Only one class has been observed" if self.has_one_class else error
            return f"After {self.labels_used:,} labels the error on the pool is {text}. {reason}"
        if getattr(self.estimate, "is_direction_contradicted", False):
            risk = f"{risk}, because the labels contradict the stated direction or guess rate"
        if self.has_one_class:
            risk = f"{risk if self.risk_is_bound else 'unknown'}. Only one class has been observed"
        percent = float(f"{100 * self.hidden_mass:.2g}")  # without an exponent at 100
        islands = f"An island of up to {percent:g}% of Π could still be hidden."
        return f"After {self.labels_used:,} labels the excess risk is {risk}. {reason} {islands}"
