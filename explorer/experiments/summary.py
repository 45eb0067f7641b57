"""An experiment's progress and main result, as `explorer status` prints them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from explorer.active import STOP_REASONS, THRESHOLD_STATUSES
from explorer.experiments.description import describe_threshold_goal
from explorer.experiments.experiment import Experiment
from explorer.experiments.predictions import estimate_thresholds


def summarize_experiment(experiment: Experiment, at: Mapping[str, float]) -> dict[str, Any]:
    """Return values in JSON types, with None for those that are unknown or unbounded.

    `at` has values of a threshold's other variables, which default to their centers.
    """
    result = experiment.learner.result
    if experiment.has_threshold:
        estimates = _summarize_threshold(experiment, at)
    elif at:
        raise ValueError("--at needs an experiment with --increasing-in or --decreasing-in.")
    else:
        estimates = (_summarize_risk if experiment.wide_pool is None else _summarize_error)(
            experiment
        )
    summary = {
        "name": experiment.name or None,
        "labels": result.labels_used,
        "budget": experiment.learner.budget,
        "known before": experiment.earlier_label_count or None,
        "waiting": len(experiment.pending_trials),
        **estimates,
        "stop": STOP_REASONS.get(result.stop_reason or ""),
    }
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in summary.items()
    }


def describe_result(experiment: Experiment) -> str:
    """Return a sentence on a run that has stopped."""
    result = experiment.learner.result
    if not experiment.has_threshold:
        return str(result)
    return (
        f"{STOP_REASONS.get(result.stop_reason or '', '')} `explorer status` gives the threshold."
    )


def _summarize_risk(experiment: Experiment) -> dict[str, Any]:
    result = experiment.learner.result
    class_count = len(set(experiment.learner.history[1]) - {None})
    has_risk = math.isfinite(result.risk) and (result.risk_is_bound or class_count > 1)
    risk_kind = "a bound" if result.risk_is_bound else "an estimate"
    return {
        "excess risk": result.risk if has_risk else None,
        "excess risk is": risk_kind if has_risk else None,
        "stopping risk": result.stopping_risk,
        "hidden mass": result.hidden_mass if result.estimate else None,
    }


def _summarize_error(experiment: Experiment) -> dict[str, Any]:
    result = experiment.learner.result
    error = None if result.has_one_class else result.error
    return {
        "estimated error": error and float(error.value),
        "lower": error and float(error.lower),
        "upper": error and float(error.upper),
        "confidence": 1 - experiment.learner.settings.alpha,
    }


def _summarize_threshold(experiment: Experiment, at: Mapping[str, float]) -> dict[str, Any]:
    learner: Any = experiment.learner
    center = learner.units.from_cube(np.full(learner.units.dimension, 0.5)).tolist()
    others = dict(zip(experiment.variables, center, strict=True))
    del others[experiment.variables[learner.threshold_axis]]
    for name in at.keys() - others.keys():
        raise ValueError(f"--at has {name!r}, but the other variables are {list(others)}.")
    others |= at
    *_, threshold, lower, upper, status, slope, slope_lower, slope_upper = estimate_thresholds(
        experiment, pd.DataFrame(others, index=[0])
    ).iloc[0]
    return {
        "set-up": describe_threshold_goal(learner),
        "at": others or None,
        "threshold": float(threshold) if status == "in_range" else None,
        "lower": float(lower),
        "upper": float(upper),
        "confidence": 1 - learner.settings.alpha,
        "slope": float(slope),
        "slope lower": float(slope_lower),
        "slope upper": float(slope_upper),
        "status": status,
        "notice": None if status == "in_range" else THRESHOLD_STATUSES[status],
    }
