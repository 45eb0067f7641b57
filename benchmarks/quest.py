"""QUEST+ (Watson, 2017) from the `questplus` package, set up for the simulated observers."""

from functools import cache

import numpy as np
import xarray as xr
from questplus import QuestPlus
from scipy.special import entr

from benchmarks.observers import SHAPES

LAPSE_RATES = 0.005, 0.02, 0.06
WIDTHS = np.geomspace(0.005, 0.15, 9)  # of a logistic curve with the same slope


class TabulatedQuestPlus(QuestPlus):
    """The package's procedure with any likelihood, since it has no logistic or quadratic model."""

    def __init__(self, stimuli, parameters, compute_probability):
        self._compute_probability = compute_probability
        super().__init__(
            stim_domain=stimuli,
            param_domain=parameters,
            outcome_domain={"response": [1, 0]},
            func="weibull",
            stim_scale="linear",
        )

    def _gen_likelihoods(self):
        grids = self.stim_domain | self.param_domain
        arrays = np.meshgrid(*grids.values(), indexing="ij", sparse=True)
        probability = self._compute_probability(**dict(zip(grids, arrays, strict=True)))
        return xr.DataArray([probability, 1 - probability], self.outcome_domain | grids)


def make_quest(dimension, shape, guess, level):
    """Return QUEST+ with a threshold that is quadratic in each other variable.

    The parameters are its values at 0, ½ and 1 in the first, and its changes from ½ in the second.
    """
    distribution, quantile, scale = SHAPES[shape]
    if dimension == 1:
        stimuli = {"x": np.linspace(0, 1, 81)}
        parameters = {"t1": np.linspace(0, 1, 81), "width": WIDTHS, "lapse": LAPSE_RATES}
    else:
        tick_counts = {2: (9, 21, 15), 3: (3, 15, 9)}[dimension]
        stimuli = {f"u{axis}": np.linspace(0, 1, tick_counts[0]) for axis in range(dimension - 1)}
        stimuli["x"] = np.linspace(0, 1, tick_counts[1])
        parameters = {f"t{index}": np.linspace(0.1, 0.9, tick_counts[2]) for index in range(3)}
        if dimension == 3:
            parameters |= {f"t{index}": np.linspace(-0.16, 0.16, 5) for index in (3, 4)}
        parameters |= {"width": WIDTHS[3:8:2], "lapse": [0.02]}

    def compute_probability(x, width, lapse, **others):
        scores = (x - compute_quest_threshold(**others)) / (scale * width)
        gain = 1 - guess - lapse
        return guess + gain * distribution(scores + quantile((level - guess) / gain))

    return TabulatedQuestPlus(stimuli, parameters, compute_probability)


def compute_quest_threshold(t1, t0=0, t2=0, t3=0, t4=0, u0=0.5, u1=0.5):
    def interpolate(u, start, end):
        return (2 * u - 1) * (start * (u - 1) + end * u)

    return t1 + interpolate(u0, t0 - t1, t2 - t1) + interpolate(u1, t3, t4)


def step_quest(quest, observer, rng):
    """Run one trial through the package's own methods."""
    stimulus = quest.next_stim
    point = np.array([[stimulus[name] for name in quest.stim_domain]])
    quest.update(stim=stimulus, outcome={"response": int(observer.answer(point, rng)[0])})
    return point[0]


class MatrixQuest:
    """The same trials and posterior as the package's, by matrix products that are much faster."""

    def __init__(self, quest):
        self.quest = quest
        self.points, self.parameters = (
            np.stack(np.meshgrid(*domain.values(), indexing="ij"), -1).reshape(-1, len(domain))
            for domain in (quest.stim_domain, quest.param_domain)
        )
        self.table = quest.likelihoods.values[0].reshape(len(self.points), -1).clip(1e-300)
        self.entropies = entr(self.table) + entr(1 - self.table)

    def compute_information(self, posterior):
        """Return each point's mutual information, whose maximum QUEST+ selects."""
        support = np.flatnonzero(posterior > 1e-9 * posterior.max())
        support = support if 8 * len(support) < len(posterior) else slice(None)
        mean, entropy = (t[:, support] @ posterior[support] for t in (self.table, self.entropies))
        return entr(mean) + entr(1 - mean) - entropy

    def check_against_package(self, observer, trial_count):
        """Raise unless the package's trials are optimal here too. Symmetric points can tie."""
        rng = np.random.default_rng(0)
        for _ in range(trial_count):
            information = self.compute_information(
                self.quest.posterior.values.astype(float).ravel()
            )
            is_selected = (self.points == step_quest(self.quest, observer, rng)).all(axis=1)
            np.testing.assert_allclose(information[is_selected], information.max(), rtol=1e-6)

    def run_trials(self, observer, budget, seed):
        """Return the posterior and the points."""
        rng, posterior, indices = np.random.default_rng([3, seed]), self.quest.prior.values, []
        posterior = posterior.astype(float).ravel()
        for _ in range(budget):
            indices.append(self.compute_information(posterior).argmax())
            row = self.table[indices[-1]]
            posterior *= row if observer.answer(self.points[indices[-1:]], rng)[0] else 1 - row
            posterior /= posterior.sum()
        return posterior, self.points[indices]

    def estimate_threshold(self, observer, budget, seed):
        """Return the posterior mean and the 95% limits at the observer's test points."""
        posterior = self.run_trials(observer, budget, seed)[0]
        columns = dict(zip(self.quest.param_domain, self.parameters.T, strict=True))
        columns = {name: values for name, values in columns.items() if name[0] == "t"}
        rows = []
        for context in observer.get_test_contexts():
            others = {f"u{axis}": value for axis, value in enumerate(context)}
            thresholds = compute_quest_threshold(**columns, **others)
            values, groups = np.unique(thresholds, return_inverse=True)
            masses = np.bincount(groups, posterior)  # each is spread over its cell of the grid
            edges = np.concatenate([values[:1], (values[1:] + values[:-1]) / 2, values[-1:]])
            limits = np.interp([0.025, 0.975], np.append(0, masses.cumsum()), edges)
            rows.append([posterior @ thresholds, *limits])
        return np.transpose(rows)


@cache
def get_matrix_quest(dimension, shape, guess, level):
    return MatrixQuest(make_quest(dimension, shape, guess, level))
