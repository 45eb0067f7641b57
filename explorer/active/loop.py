"""The loop of section 2.4: fit, compute a band, and query where the band contains the level."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from explorer.active import filtering
from explorer.active.domains import Box, Pool
from explorer.active.journal import Journal, JournalEntries
from explorer.active.labels import MISSING, LabelEncoding, LabelsLike
from explorer.active.matching import UNMATCHED
from explorer.active.method import Estimate, LabeledData, Method, MethodConfig, Sites
from explorer.active.records import Result, Round
from explorer.active.stopping_rule import ErrorStoppingRule, StoppingRule
from explorer.arrays import Ints
from explorer.progress import report_progress

_MIN_FAILURE_LIMIT = 100  # a run stops after max(this, budget) consecutive failed trials


@dataclass(frozen=True)
class LearnerSettings:
    """A learner's constructor arguments. The field names are keys of the saved file."""

    budget: int
    seed: int
    method: str
    level: float
    tolerance: float | None
    alpha: float
    options: dict[str, Any]  # keywords for the method's constructor

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise ValueError(f"level must be strictly between 0 and 1, not {self.level}.")
        if not 0 < self.alpha <= 0.5:
            raise ValueError(f"alpha must be above 0 and at most 0.5, not {self.alpha}.")
        if self.tolerance is not None and not 0 < self.tolerance < math.inf:
            raise ValueError(f"tolerance must be positive, not {self.tolerance}.")


def check_integer(name: str, value: Any, minimum: int, maximum: int) -> int:
    """Return `value` as an int. Raise ValueError unless it is integral and within the limits."""
    is_number = isinstance(value, int | float | np.integer | np.floating)
    if is_number and minimum <= value <= maximum and not value % 1:
        return int(value)
    raise ValueError(f"{name} must be an integer from {minimum} to {maximum:,}, not {value!r}.")


class Loop:
    """The state of a run, in terms of sites and class codes.

    Only `ask`, `tell`, `undo` and `extend` modify it. The estimates are a function of `journal` and
    `round_ends`, so inspecting, saving or loading a run does not affect its later queries.
    """

    def __init__(
        self,
        domain: Box | Pool,
        method: type[Method],
        settings: LearnerSettings,
        encoding: LabelEncoding,
    ) -> None:
        self.domain, self.settings, self.budget = domain, settings, settings.budget
        self._config = MethodConfig(settings.budget, settings.level, settings.alpha)
        try:
            self.method = method(domain, self._config, **settings.options)
        except TypeError as error:
            message = f"method={method.name!r} cannot take {settings.options}: {error}."
            raise ValueError(message) from None
        self.check_encoding(encoding)
        self.encoding = self.initial_encoding = encoding
        self.journal = Journal(domain.empty_sites, min(self.budget, 2**20))
        self.queue = self.pending = domain.empty_sites  # not yet asked; not yet answered
        self.round_ends: list[int] = []  # the journal's length when each round closed
        self.proposal_count = 0  # selects the random stream of the next proposal
        self.advice_tolerance: float | None = None  # steers exploration, but stops no run
        self.interval_criterion: Callable[[Any], bool] | None = None  # of an estimate; stops a run
        self._closed_rounds: list[Round] = []
        self._open_round: Round | None = None
        self._cached_proposal: Sites | None = None

    @property
    def remaining_budget(self) -> int:
        return max(0, self.budget - self.journal.charged_count - len(self.pending))

    @property
    def is_budget_spent(self) -> bool:
        return self.journal.charged_count >= self.budget

    @property
    def is_between_rounds(self) -> bool:
        return not len(self.queue) and not len(self.pending)

    def ask(self, count: int | None) -> Sites:
        min_count = min(self.remaining_budget, 1 if count is None else count)
        can_refill = self.is_between_rounds or not self.method.has_strict_rounds
        if len(self.queue) < min_count and can_refill:
            self._refill_queue(min_count)
        batch_size = min(self.remaining_budget, len(self.queue) if count is None else count)
        if self._check_stopping_criteria():
            batch_size = 0
        batch, self.queue = self.queue[:batch_size], self.queue[batch_size:]
        self.pending = _concatenate_sites(self.pending, batch)
        self._cached_proposal = None
        return batch

    def tell(
        self,
        user_sites: Sites,
        sites: Sites,
        labels: LabelsLike,
        earlier: bool,
        exact: bool = False,
        matches: Ints | None = None,
    ) -> None:
        """Record answers. `matches` has each one's index in `pending`, or UNMATCHED, if known."""
        encoding, codes = self.encoding.encode(labels)
        if len(codes) != len(sites):
            raise ValueError(f"There are {len(codes)} labels for {len(sites)} points.")
        self.check_encoding(encoding)
        if not self.domain.allows_replicates:
            self._check_unlabeled(sites[codes != MISSING])
        if matches is None:
            history = None if exact or self.method.has_strict_rounds else self.journal[:]
            is_queried, pending = self.domain.match_pending(sites, self.pending, earlier, history)
        else:
            is_queried = matches != UNMATCHED
            pending = np.delete(self.pending, matches[is_queried], axis=0)
        if not is_queried.all():
            if self.method.has_strict_rounds:
                raise ValueError(
                    f"method={self.method.name!r} takes only the points that it asked for, "
                    "because its pilot needs draws from Π. Use 'multiscale' or 'certified'."
                )
            self.queue = self.domain.empty_sites  # it was proposed without these labels
        is_charged = (codes != MISSING) & (not earlier)
        self.journal.append(JournalEntries(user_sites, sites, codes, is_queried, is_charged))
        self.pending = pending
        self._invalidate_caches(encoding)

    def undo(self) -> None:
        if not len(self.journal):
            raise ValueError("There is no answer to undo.")
        last = self.journal.pop()
        if self.round_ends and self.round_ends[-1] > len(self.journal):
            self.round_ends.pop()
            del self._closed_rounds[len(self.round_ends) :]
            self.queue = self.domain.empty_sites
        self.pending = _concatenate_sites(last.sites[last.is_queried], self.pending)
        max_code = self.journal[:].codes.max(initial=len(self.initial_encoding.names) - 1)
        self._invalidate_caches(replace(self.encoding, names=self.encoding.names[: max_code + 1]))

    def extend(self, label_count: int) -> None:
        budget = self.budget + label_count
        self.budget = check_integer("The new budget", budget, self.budget, self.method.max_budget)
        self._cached_proposal = None

    def set_advice_tolerance(self, tolerance: float | None) -> None:
        if tolerance is not None and not 0 < tolerance < math.inf:
            raise ValueError(f"advice_tolerance must be positive, not {tolerance}.")
        if tolerance != self.advice_tolerance:
            self.advice_tolerance, self._cached_proposal = tolerance, None

    def get_rounds(self, include_open: bool = False) -> list[Round]:
        """Return the completed rounds and, if `include_open`, a fit of the incomplete one."""
        for end in self.round_ends[len(self._closed_rounds) :]:
            report_progress("Fitting the rounds", len(self._closed_rounds), len(self.round_ends))
            self._closed_rounds.append(self._fit_round(end))
        is_complete = self.is_between_rounds or self.is_budget_spent
        if not (is_complete or include_open) or not self._has_open_round():
            return list(self._closed_rounds)
        self._open_round = self._open_round or self._fit_round(len(self.journal))
        return [*self._closed_rounds, self._open_round]

    def get_latest_round(self) -> Round | None:
        """Return the round whose fit makes the predictions."""
        rounds = self.get_rounds(not (self.method.has_strict_rounds and self.round_ends))
        return rounds[-1] if rounds else None

    def get_estimate(self) -> Estimate | None:
        return latest.estimate if (latest := self.get_latest_round()) else None

    def get_stop_reason(self) -> str | None:
        if reason := self._check_stopping_criteria():
            return reason
        return "exhausted" if self.is_between_rounds and not len(self._get_proposal()) else None

    def get_result(self) -> Result:
        is_contradicted = getattr(self.get_estimate(), "contradicted", False)
        return Result(
            method=self.method.name,
            level=self.settings.level,
            rounds=tuple(self.get_rounds()),
            labels_used=self.journal.charged_count,
            latest_round=self.get_latest_round(),
            risk_is_bound=self.method.bounds_risk and not is_contradicted,
            stop_reason="contradiction" if is_contradicted else self.get_stop_reason(),
        )

    def check_encoding(self, encoding: LabelEncoding) -> None:
        """Raise ValueError unless the method and `level` support the classes of `encoding`."""
        method, level, names = self.method, self.settings.level, encoding.names
        if len(names) > 2 and not method.supports_multiclass:
            raise ValueError(
                f"method={method.name!r} handles two classes, not {names}. Use 'multiscale'."
            )
        if len(names) > 2 and level != 0.5:
            raise ValueError(f"level={level} needs two classes, not {names}.")
        if level != 0.5 and encoding.is_positive_ambiguous:
            raise ValueError(f"level={level} needs the positive class of {names}. Pass positive=.")

    def _check_stopping_criteria(self) -> str | None:
        """Return the stop reason as of the last completed round, other than "exhausted"."""
        tolerance, is_nested = self.settings.tolerance, self.method.has_nested_active_sets
        if (tolerance is not None or is_nested) and (rounds := self.get_rounds()):  # may refit
            estimate = rounds[-1].estimate
            if getattr(estimate, "contradicted", False):
                return "contradiction"
            if tolerance is not None and rounds[-1].stopping_rule.is_met(tolerance):
                latest = self.get_latest_round() or rounds[-1]  # includes any later labels
                if latest.stopping_rule.is_met(tolerance):
                    return "error" if self.method.needs_table else "tolerance"
            if is_nested and not estimate.active_mass and not self.is_budget_spent:
                return "resolved"
        if (
            self.interval_criterion
            and (fit := self.get_estimate())
            and self.interval_criterion(fit)
        ):
            return "interval"
        if self.is_budget_spent:
            return "budget"
        failure_limit = max(self.budget, _MIN_FAILURE_LIMIT)
        codes = self.journal[-failure_limit:].codes
        return "failures" if len(codes) == failure_limit and codes.max() == MISSING else None

    def _refill_queue(self, min_count: int) -> None:
        """Close the open round, and queue `min_count` sites or more if the method allows it."""
        if self._has_open_round():
            self._closed_rounds = self.get_rounds(include_open=True)
            self.round_ends.append(len(self.journal))
            self._open_round, self.queue = None, self.domain.empty_sites
        while len(self.queue) < min_count and not self._check_stopping_criteria():
            if not len(proposal := self._get_proposal()):
                break
            self.queue = _concatenate_sites(self.queue, proposal)
            self.proposal_count += 1
            self._cached_proposal = None
            if self.method.has_strict_rounds:
                break

    def _get_proposal(self) -> Sites:
        if self._cached_proposal is None:
            self._cached_proposal = self._make_proposal()
        return self._cached_proposal

    def _make_proposal(self) -> Sites:
        rounds, entries = self.get_rounds(include_open=True), self.journal[:]
        is_fitted, has_copies = filtering.select_fitted_entries(self.domain, self.method, entries)
        sites = entries.sites
        answered = (sites,) if is_fitted.all() else (sites[is_fitted], sites[~is_fitted])
        queried = _concatenate_sites(*answered, self.pending, self.queue)
        domain, method = filtering.restrict_domain(self.domain, entries, has_copies), self.method
        if domain is not self.domain:
            method = type(method)(domain, self._config, **self.settings.options)
        estimate = rounds[-1].estimate if rounds else None
        data = self.get_labeled_data(len(self.journal))
        max_count = self.remaining_budget - len(self.queue)
        rng = np.random.default_rng([self.settings.seed, self.proposal_count])
        proposal = method.propose(estimate, data, queried, max_count, rng)
        tolerance = self.settings.tolerance or self.advice_tolerance
        if rounds and tolerance and len(proposal):
            rule = rounds[-1].stopping_rule
            proposal = rule.add_exploration_sites(proposal, tolerance, domain, queried, rng)
        if estimate and has_copies and isinstance(domain, Pool):
            probes = filtering.select_probes(domain, estimate, data, queried, not len(proposal))
            proposal = _concatenate_sites(probes, proposal)[:max_count]
        return proposal

    def _fit_round(self, end: int) -> Round:
        """Fit the round that follows the closed ones to the journal's first `end` entries."""
        data = self.get_labeled_data(end)
        previous = self._closed_rounds[-1].estimate if self._closed_rounds else None
        estimate = self.method.update(previous, data)
        rows = slice(data.round_start, None)
        points, targets = data.points[rows].copy("K"), data.targets[rows].copy()
        points.flags.writeable = targets.flags.writeable = False
        label_count = int(np.count_nonzero(self.journal[:end].codes != MISSING))
        rule_class = ErrorStoppingRule if self.method.needs_table else StoppingRule
        rule = rule_class(self.method, self.domain, self._config, estimate, data)
        return Round(len(self._closed_rounds), points, targets, label_count, estimate, rule)

    def get_labeled_data(self, end: int) -> LabeledData:
        entries = self.journal[:end]
        start = max((round_end for round_end in self.round_ends if round_end < end), default=0)
        is_fitted = filtering.select_fitted_entries(self.domain, self.method, entries)[0]
        rows = slice(None) if is_fitted.all() else is_fitted  # a slice avoids a copy
        return LabeledData(
            self.domain.get_points(entries.sites[rows]),
            self.encoding.make_targets(entries.codes[rows]),
            int(np.count_nonzero(is_fitted[:start])),
            tuple(self.encoding.names[code] for code in self.encoding.sorted_codes),
        )

    def _check_unlabeled(self, sites: Sites) -> None:
        entries = self.journal[:]
        distinct, counts = np.unique(sites, return_counts=True)
        is_duplicate = (counts > 1) | np.isin(distinct, entries.sites[entries.codes != MISSING])
        if is_duplicate.any():
            raise ValueError(f"Row {distinct[is_duplicate][0]} would be labeled twice.")

    def _has_open_round(self) -> bool:
        start = self.round_ends[-1] if self.round_ends else 0
        return bool((self.journal[start:].codes != MISSING).any())

    def _invalidate_caches(self, encoding: LabelEncoding) -> None:
        if encoding.target_codes != self.encoding.target_codes:
            self._closed_rounds = []  # the target columns changed, so every round is refitted
        self.encoding, self._open_round, self._cached_proposal = encoding, None, None


def _concatenate_sites(*parts: Sites) -> Sites:
    """Concatenate `parts`, without a copy if at most one is nonempty."""
    nonempty = [part for part in parts if len(part)] or [parts[0]]
    return np.concatenate(nonempty) if len(nonempty) > 1 else nonempty[0]
