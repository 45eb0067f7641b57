"""Simulated observers with a known threshold. Variables lie in [0, 1]; the intensity is last."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit, ndtr, ndtri

from explorer.active import ActiveLearner

# Each shape is a distribution function, its inverse, and a scale that gives about equal slopes.
SHAPES = {
    "logistic": (expit, logit, 1),
    "normal": (ndtr, ndtri, 1.6),
    "weibull": (lambda z: -np.expm1(-np.exp(np.minimum(z, 30))), stats.gumbel_l.ppf, 1.4),
    "reversed weibull": (lambda z: np.exp(-np.exp(np.minimum(-z, 30))), stats.gumbel_r.ppf, 1.4),
    "cauchy": (lambda z: 0.5 + np.arctan(z) / np.pi, stats.cauchy.ppf, 1.3),
}


@dataclass(frozen=True)
class Observer:
    """P = guess + (1 − guess − lapse)·F((x − θ) / width), shifted so that P = level at x = θ."""

    dimension: int
    threshold: Callable  # of the other variables, with shape (n_points, dimension - 1)
    width: Callable
    shape: str
    guess: float
    lapse: float
    level: float

    def __post_init__(self):
        fraction = (self.level - self.guess) / (1 - self.guess - self.lapse)
        object.__setattr__(self, "shift", SHAPES[self.shape][1](fraction))

    def compute_probability(self, points):
        contexts = points[:, :-1]
        scores = (points[:, -1] - self.threshold(contexts)) / self.width(contexts) + self.shift
        return self.guess + (1 - self.guess - self.lapse) * SHAPES[self.shape][0](scores)

    def answer(self, points, rng):
        return rng.random(len(points)) < self.compute_probability(points)

    def get_test_contexts(self):
        if self.dimension == 1:
            return np.empty((1, 0))
        return stats.qmc.Sobol(self.dimension - 1, rng=0).random(64)

    def make_learner(self, budget, seed, **settings):
        return ActiveLearner(
            [(0, 1)] * self.dimension,
            budget,
            seed,
            level=self.level,
            increasing_in=self.dimension - 1,
            guess_rate=self.guess or None,
            **settings,
        )


STANDARD_DIMENSIONS = {"forced": 1, "yesno": 1, "contrast": 2, "audiogram": 2, "field": 3}


def make_standard_observer(name, seed, shape=None):
    """Return a draw from one of five families, optionally with another shape of curve."""
    rng = np.random.default_rng([1, seed])
    a, b, c, e = rng.random(4)
    knots = (0.25 + 0.2 * a + rng.normal(0.03, 0.08, 7).cumsum()).clip(0.15, 0.85)
    spline = CubicSpline(np.linspace(0, 1, 7), knots)
    threshold = {
        "contrast": lambda u: 0.15 + 0.2 * a + (0.6 + 0.5 * b) * (u[:, 0] - 0.3 - 0.2 * c) ** 2,
        "audiogram": lambda u: spline(u[:, 0]),
        "field": lambda u: 0.2 + 0.15 * a + 0.7 * (u[:, 0] - 0.4 - 0.2 * b) ** 2 + c * u[:, 1] / 4,
    }.get(name, lambda u: np.full(len(u), 0.2 + 0.6 * a))
    if name in ("yesno", "audiogram"):
        own_shape, width, task = "logistic", 0.01 + 0.05 * e, (0, 0.01, 0.5)
    else:
        own_shape, width, task = "weibull", 0.04 + 0.06 * e, (0.5, 0.02, 0.75)
    shape = shape or own_shape
    width *= SHAPES[shape][2] / SHAPES[own_shape][2]
    return Observer(STANDARD_DIMENSIONS[name], threshold, lambda u: width, shape, *task)


SURFACES = "flat", "linear", "wave", "notch", "rough", "ridge"
TASKS = (0, 0.5), (0.5, 0.75), (0.25, 0.625), (0, 0.2), (0.5, 0.8), (0, 0.8)  # guess and level


def generate_observer(dimension, seed):
    """Return an observer with a random task, shape, slope, lapse rate and threshold surface."""
    rng = np.random.default_rng([2, dimension, seed])
    shape, (guess, level) = list(SHAPES)[seed % len(SHAPES)], TASKS[rng.integers(len(TASKS))]
    weights, phases = rng.normal(size=(2, dimension - 1)), rng.uniform(0, 2 * np.pi, 8)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    location, octaves = rng.uniform(-0.3, 0.3), 2.0 ** np.arange(6)[:, None]
    profile = {
        "flat": lambda t, u: 0 * t,
        "linear": lambda t, u: t,
        "wave": lambda t, u: np.sin((4 + phases[6]) * t + phases[7]),
        "notch": lambda t, u: t + 1.5 * np.exp(-0.5 * ((u[:, 0] - location) / 0.08) ** 2),
        "rough": lambda t, u: (np.sin(5 * octaves * t + phases[:6, None]) / octaves**0.7).sum(0),
        "ridge": lambda t, u: np.abs(t - location),
    }[SURFACES[seed % len(SURFACES)] if dimension > 1 else "flat"]

    def evaluate_profile(contexts):
        return profile((contexts - 0.5) @ weights[0], contexts - 0.5)

    values = evaluate_profile(np.random.default_rng(0).random((2000, dimension - 1)))
    span = rng.uniform(0.15, 0.6) * (np.ptp(values) > 0)
    low, scale = rng.uniform(0.03, 0.97 - span), span / (np.ptp(values) or 1)
    width = SHAPES[shape][2] * np.exp(rng.uniform(np.log(0.003), np.log(0.15)))
    trend = weights[1] * rng.choice([0, 1.5])  # of the log width
    return Observer(
        dimension,
        lambda u: low + scale * (evaluate_profile(u) - values.min()),
        lambda u: width * np.exp((u - 0.5) @ trend),
        shape,
        guess,
        rng.choice([0, 0.02, 0.05, 0.1]),
        level,
    )


def run_observer(learner, observer, seed):
    """Run `learner` one trial at a time until it stops, and return it."""
    rng = np.random.default_rng([3, seed])
    while not learner.done:
        points = learner.ask(1)
        learner.tell(points, observer.answer(points, rng))
    return learner
