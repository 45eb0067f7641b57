"""Checks for lesson 8: your own data."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom, norm
from sklearn.model_selection import cross_val_score

from explorer.active import ActiveLearner
from explorer.course.checking import (
    WrongAnswerError,
    call_answer,
    compare_answer,
    read_array,
    register_check,
    require,
)
from explorer.dictionary import MixtureClassifier, MixtureDensity
from explorer.tables import bundled_table


@register_check("8.1")
def check_standard_error(compute_fold_errors: Any, compute_standard_error: Any) -> str:
    table = bundled_table("breast_cancer")
    X, y = table[["worst radius", "worst concave points"]], table["target"]
    actual = call_answer(compute_fold_errors, X.copy(), y.copy())
    actual = read_array(actual, "The result of compute_fold_errors", (5,))
    accuracies = cross_val_score(MixtureClassifier(), X, y, cv=5)
    errors, mistakes = 1 - accuracies, {"Those are accuracies, not error rates.": accuracies}
    compare_answer(actual, errors, "The result of compute_fold_errors", 0, 0.005, mistakes)
    for error_rate, row_count in (0.3, 100), (0.04, 114):
        expected = binom.std(row_count, error_rate) / row_count
        mistakes = {
            "That is the variance. Take its square root.": expected**2,
            "That is the spread of the error count, not of the rate.": expected * row_count,
            "That is the spread of one row. A mean of many is smaller.": expected * row_count**0.5,
        }
        actual = call_answer(compute_standard_error, error_rate, row_count)
        subject = f"compute_standard_error({error_rate}, {row_count})"
        compare_answer(actual, expected, subject, mistakes=mistakes)
    return (
        f"On two columns of the tumours, the folds' errors have the mean {errors.mean():.3f} and "
        f"the standard deviation {errors.std(ddof=1):.3f}. Chance alone predicts "
        f"{call_answer(compute_standard_error, errors.mean(), len(y) // 5):.3f}."
    )


@register_check("8.2")
def check_density_scores(score_densities: Any) -> str:
    column = bundled_table("breast_cancer")[["worst radius"]].sample(frac=1, random_state=0)
    fitted, held_out = column.to_numpy()[::2], column.to_numpy()[1::2]
    value = call_answer(score_densities, fitted, held_out)
    scores = read_array(value, "The result of score_densities", (2,))
    mixture, normal = MixtureDensity().fit(fitted), norm(fitted.mean(), fitted.std())
    densities = {"mixture": mixture.score_samples, "normal": normal.logpdf}
    for score, (name, evaluate) in zip(scores, densities.items(), strict=True):
        log_densities = evaluate(held_out)
        mistakes = {
            "That is the sum over the rows, not the mean.": log_densities.sum(),
            "That scores the fitted rows, not the held-out ones.": evaluate(fitted).mean(),
            "That is the mean density, not its logarithm's mean.": np.exp(log_densities).mean(),
        }
        compare_answer(score, log_densities.mean(), f"The {name} score", 0.001, 0, mistakes)
    return (
        f"On the tumours' radius, the mixture scores {scores[0]:.3f}, the normal {scores[1]:.3f}."
    )


@register_check("8.3")
def check_resumed_experiment(start_experiment: Any, finish_experiment: Any) -> str:
    with TemporaryDirectory() as directory:
        path = Path(directory) / "glue.json"
        call_answer(start_experiment, path)
        require(path.exists(), "start_experiment did not save the learner to path.")
        try:
            saved = ActiveLearner.load(path)
        except ValueError as error:
            raise WrongAnswerError(f"path does not hold a saved learner: {error}") from error
        level = saved.settings.level
        require(level == 0.9, f"The saved learner has level={level}, so it seeks another chance.")
        require(
            0 < saved.labels_used < saved.budget,
            f"The saved learner has {saved.labels_used} of its {saved.budget} labels. Stop "
            "half-way, but give it the whole budget.",
        )
        learner = call_answer(finish_experiment, path)
    require(isinstance(learner, ActiveLearner), "finish_experiment must return the learner.")
    (points, labels), (saved_points, saved_labels) = learner.history, saved.history
    require(
        np.array_equal(points[: len(saved_points)], saved_points)
        and labels[: len(saved_labels)] == saved_labels,
        "The finished learner lacks the saved trials. Load it from path.",
    )
    require(learner.done, f"The learner has not finished: it has {learner.labels_used} labels.")
    line = pd.DataFrame({"temperature": 60, "minutes": np.linspace(1, 60, 200)})
    minutes = line["minutes"][learner.predict(line) == "holds"]
    require(
        len(minutes) and minutes.max() == 60 and minutes.min() > 1,
        'At 60° the prediction must turn from "fails" to "holds". Pass positive="holds".',
    )
    return f"At 60°, the learner advises {minutes.min():.0f} minutes. Check it with `chance`."
