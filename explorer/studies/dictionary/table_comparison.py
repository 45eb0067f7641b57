"""Compare a table fit with its baselines on the same held-out rows."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from typing import Literal

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.studies.dictionary.table_fit import TableFit

type ComparisonOutcome = Literal["better", "worse", "within noise"]

MIN_PROBABILITY = 1e-15
SUBSET_COUNT, MAX_BLOCKS = 4000, 200


@dataclass(frozen=True)
class HeldOutScore:
    """A model's value of one metric, and how it compares with the fit's. Lower is better."""

    value: float
    lower: float  # of a 95% interval for `value` minus the fit's; infinite for under 6 rows
    upper: float
    outcome: ComparisonOutcome


@dataclass(frozen=True)
class ModelComparison:
    """The scores of a fit, its baselines and a constant, on the same held-out rows.

    Attributes
    ----------
    scores : dict of dict of HeldOutScore
        By model, starting with the fit, and then by metric.
    row_count : int
        The number of held-out rows.
    """

    scores: dict[str, dict[str, HeldOutScore]]
    row_count: int

    def to_dict(self) -> dict[str, dict[str, dict[str, object]]]:
        """Return the scores for JSON. The fit has only values, and an infinite bound is None."""
        (own_name, own_scores), *others = self.scores.items()
        records: dict[str, dict[str, dict[str, object]]] = {
            own_name: {metric: {"value": score.value} for metric, score in own_scores.items()}
        }
        unbounded = {"lower": None, "upper": None}
        for model, scores in others:
            records[model] = {
                metric: asdict(score) | (unbounded if math.isinf(score.upper) else {})
                for metric, score in scores.items()
            }
        return records

    def describe_outcome(self, model: str) -> str:
        """Say how `model` compares with the fit, by metric if the metrics disagree."""
        outcomes = {metric: score.outcome for metric, score in self.scores[model].items()}
        if len(set(outcomes.values())) == 1:
            return next(iter(outcomes.values()))
        return ", ".join(
            f"{outcome} in {metric}"
            for metric, outcome in outcomes.items()
            if outcome != "within noise"
        )

    def format_rows(self) -> list[list[str]]:
        """Return a header and a row of text for each model."""
        (own_name, own_scores), *others = self.scores.items()
        rows = [["model", *own_scores, f"compared with the {own_name}"]]
        rows.append([own_name, *(_format_value(*item, "") for item in own_scores.items()), ""])
        for model, scores in others:
            cells = (
                _format_value(metric, score, _format_interval(metric, score))
                for metric, score in scores.items()
            )
            rows.append([model, *cells, self.describe_outcome(model)])
        return rows

    def describe_verdict(self) -> str:
        """Say which models beat the fit, or else which ones it cannot be told apart from."""
        own_name, *others = self.scores
        outcomes = {
            model: {metric: score.outcome for metric, score in self.scores[model].items()}
            for model in others
        }
        wins = [
            f"{_join_names([model])} in {' and '.join(metrics)}"
            for model in others
            if (metrics := [key for key, value in outcomes[model].items() if value == "better"])
        ]
        if wins:
            return f"The {own_name} is beaten by {', and by '.join(wins)}."
        if ties := [model for model in others if "worse" not in outcomes[model].values()]:
            return f"The {own_name} is within noise of {_join_names(ties)}."
        scores = self.scores[own_name]
        won = [key for key in scores if all(outcomes[model][key] == "worse" for model in others)]
        suffix = "" if len(won) == len(scores) else f" in {' and '.join(won) or 'some metric'}"
        return f"The {own_name} beats every baseline{suffix}."


def _join_names(models: list[str]) -> str:
    *others, last = (model if model == "boosting" else f"the {model} model" for model in models)
    return f"{', '.join(others)} and {last}" if others else last


def _format_value(metric: str, score: HeldOutScore, suffix: str) -> str:
    return (f"{score.value:.1%}" if metric == "error rate" else f"{score.value:.4g}") + suffix


def _format_interval(metric: str, score: HeldOutScore) -> str:
    if math.isinf(score.upper):
        return ""
    if metric == "error rate":
        return f" ({score.lower:+.1%} to {score.upper:+.1%})"
    lower, upper = (float(f"{bound:.3g}") for bound in (score.lower, score.upper))
    return f" ({lower:+g} to {upper:+g})"


def compute_row_losses(predicted: Floats, y: Floats | Ints) -> Floats:
    """Return squared errors or, if `predicted` has a column for each class, log losses."""
    if predicted.ndim == 1:
        return np.asarray((predicted - y) ** 2)
    probabilities = predicted[np.arange(len(y)), y.astype(int)]
    return np.asarray(-np.log(np.maximum(probabilities, MIN_PROBABILITY)))


def compare_models(fit: TableFit, baselines: Mapping[str, Floats]) -> ModelComparison:
    """Score `fit`, the test predictions `baselines` of `predict_baselines`, and a constant."""
    dataset, test = fit.dataset, fit.dataset.test_indices
    y, y_train = dataset.encode_target(test), dataset.encode_target(fit.fitted_indices)
    constant: Floats
    if dataset.classes:
        frequencies = np.bincount(y_train.astype(int), minlength=len(dataset.classes))
        own, constant = fit.probabilities, np.tile(frequencies / len(y_train), (len(y), 1))
    else:
        own, constant = fit.predicted, np.full(len(y), y_train.mean())
    own_name = "functional lasso" if dataset.is_functional else "mixture"
    groups = np.unique(dataset.groups[test], return_inverse=True)[1]
    unit = None if dataset.classes else dataset.target_unit

    def compute_metrics(predicted: Floats) -> dict[str, Floats]:
        if unit:
            return {"RMSE": compute_row_losses(predicted / unit, y / unit)}
        losses = compute_row_losses(predicted, y)
        return {"error rate": (predicted.argmax(axis=1) != y).astype(float), "log loss": losses}

    own_losses = compute_metrics(own)
    scores = {
        model: {
            metric: compare_losses(losses, own_losses[metric], groups, unit)
            for metric, losses in compute_metrics(predicted).items()
        }
        for model, predicted in {own_name: own, **baselines, "constant": constant}.items()
    }
    return ModelComparison(scores, len(y))


def compare_losses(
    losses: Floats, reference_losses: Floats, groups: Ints, unit: float | None = None
) -> HeldOutScore:
    """Compare two models' mean losses on the same rows or, with a `unit`, their roots times it.

    The rows of one of the `groups` 0, 1, … are duplicates, and count as one observation.
    """
    value, reference = float(losses.mean()), float(reference_losses.mean())
    is_equal = np.isclose(losses, reference_losses, rtol=1e-9, atol=0)
    differences = np.where(is_equal, 0, losses - reference_losses)
    if unit:  # √a − √b = (a − b) / (√a + √b)
        value, reference = unit * math.sqrt(value), unit * math.sqrt(reference)
        differences = differences * (unit / ((value + reference) / unit or 1))
    lower, upper = _compute_mean_interval(differences, groups)
    outcome: ComparisonOutcome = "better" if upper < 0 else "worse" if lower > 0 else "within noise"
    return HeldOutScore(value, lower, upper, outcome)


@cache
def _get_subsets() -> Floats:
    """Return a fixed sample of all subsets of the blocks, as rows of 0 and 1."""
    return np.random.default_rng(0).integers(2, size=(SUBSET_COUNT, MAX_BLOCKS)).astype(float)


def _compute_mean_interval(values: Floats, groups: Ints) -> tuple[float, float]:
    """Return the 95% interval that inverts the sign-flip test: quantiles of the means of subsets.

    Unlike a t interval, it excludes 0 when all of many differences are positive but one is huge.
    """
    blocks = groups % MAX_BLOCKS  # bounds the cost
    sums, sizes = np.bincount(blocks, values), np.bincount(blocks).astype(float)
    subsets = _get_subsets()[:, : len(sums)]
    totals, counts = subsets @ sums, subsets @ sizes
    means = np.sort(totals[counts > 0] / counts[counts > 0])
    rank = int(0.025 * SUBSET_COUNT) - (
        SUBSET_COUNT - len(means)
    )  # an empty subset is in both tails
    return (float(means[rank]), float(means[-1 - rank])) if rank >= 0 else (-math.inf, math.inf)
