"""The active learners that the multiscale method is compared with.

Each starts with max(20, N/10) random labels and then adds 20% a round, the best-scored of 30
random candidates for each label (of 10,000 rows, in a pool).
"""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.special import logit, ndtr
from scipy.stats import qmc
from sklearn.ensemble import RandomForestClassifier
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from explorer.arrays import Bools, Floats
from explorer.problems import Problem

Classifier = Callable[[Floats], Bools]


class Peer:
    """A model, and a score that is highest at its next query."""

    is_active = True

    def __init__(self, seed: int, pool: bool = False, level: float = 0.5) -> None:
        """Only the Gaussian processes use `level`."""
        self.seed, self.pool, self.level = seed, pool, level

    def fit(self, X: Floats, y: Bools, round_index: int) -> None:
        raise NotImplementedError

    def score(self, X: Floats) -> Floats:
        return -np.abs(self.model.predict_proba(X)[:, 1] - 0.5)

    def predict(self, X: Floats) -> Bools:
        return self.model.predict(X).astype(bool)


def _make_folds(y: Bools) -> KFold | StratifiedKFold:
    return StratifiedKFold(3) if min(y.sum(), (~y).sum()) >= 2 else KFold(3)


class Passive(Peer):
    is_active = False

    def fit(self, X, y, round_index):
        sizes = [k for k in (1, 3, 5, 9, 15, 25, 41, 65, 101) if k < len(X) / 2]
        search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": sizes}, cv=_make_folds(y))
        self.model = search.fit(X, y)


class Forest(Peer):
    def fit(self, X, y, round_index):
        leaf = 1 if self.pool else max(1, int(np.sqrt(len(X)) / 3))
        forest = RandomForestClassifier(50, min_samples_leaf=leaf, random_state=self.seed)
        self.model = forest.fit(X, y)


class Svm(Peer):
    settings = None

    def fit(self, X, y, round_index):
        if self.settings is None or round_index % 4 == 0:
            grid = {"gamma": [3, 12, 50, 200], "C": [1, 10]}
            self.settings = (
                GridSearchCV(SVC(), grid, cv=_make_folds(y), refit=False).fit(X, y).best_params_
            )
        self.model = SVC(**self.settings).fit(X, y)

    def score(self, X):
        return -np.abs(self.model.decision_function(X))


class Parzen(Peer):
    def fit(self, X, y, round_index):
        from skactiveml.classifier import ParzenWindowClassifier

        window = ParzenWindowClassifier(
            classes=[0, 1], metric_dict={"gamma": "mean"}, random_state=self.seed
        )
        self.model = window.fit(X, y.astype(int))


class GaussianProcess(Peer):
    kernel = None

    def fit(self, X, y, round_index):
        retune = self.kernel is None or (round_index % 3 == 0 and len(X) <= 500)
        kernel = self.kernel or ConstantKernel(4.0) * RBF(0.2, (0.02, 1.0))
        optimizer = "fmin_l_bfgs_b" if retune else None
        self.model = GaussianProcessClassifier(kernel, optimizer=optimizer).fit(X, y)
        self.kernel = self.model.kernel_

    def compute_margin(self, X: Floats) -> Floats:
        """The latent mean, measured from the level."""
        fit = self.model.base_estimator_
        mean = self.kernel(X, fit.X_train_) @ (fit.y_train_ - fit.pi_)
        return mean - logit(self.level)

    def predict_probability_above(self, X: Floats) -> Floats:
        mean, variance = self.model.latent_mean_and_variance(X)
        return ndtr((mean - logit(self.level)) / np.sqrt(np.maximum(variance, 1e-12)))

    def score(self, X):
        return -np.abs(self.compute_margin(X))

    def predict(self, X):
        return np.concatenate([self.compute_margin(part) for part in np.array_split(X, 64)]) > 0


class Straddle(GaussianProcess):
    def score(self, X):
        mean, variance = self.model.latent_mean_and_variance(X)
        return 1.96 * np.sqrt(np.maximum(variance, 0)) - np.abs(mean - logit(self.level))


class QuasiRandom(GaussianProcess):
    is_active = False


PEERS = {
    "passive": Passive,
    "forest": Forest,
    "SVM": Svm,
    "Parzen": Parzen,
    "GP": GaussianProcess,
    "straddle": Straddle,
}


def _run_peer(peer: Peer, budget: int, sample_sites, get_points, label) -> Classifier:
    """Run `peer` for `budget` labels, drawing candidates with `sample_sites(count, queried)`."""
    sites = sample_sites(max(20, budget // 10) if peer.is_active else budget, None)
    y = label(sites)
    for round_index in range(budget):
        has_both_classes = y.any() and not y.all()
        if has_both_classes:
            with warnings.catch_warnings(action="ignore"):
                peer.fit(get_points(sites), y, round_index)
        if len(y) >= budget:
            break
        count = min(budget - len(y), int(np.ceil(0.2 * len(y))))
        candidates = sample_sites(10_000 if peer.pool else 30 * count, sites)
        if has_both_classes:
            candidates = candidates[np.argsort(-peer.score(get_points(candidates)), kind="stable")]
        sites = np.concatenate([sites, candidates[:count]])
        y = np.concatenate([y, label(candidates[:count])])
    return peer.predict if has_both_classes else lambda X: np.full(len(X), y[0])


def run_in_box(peer: Peer, problem: Problem, budget: int) -> Classifier:
    rng = np.random.default_rng(peer.seed)

    def sample_sites(count, _):
        if isinstance(peer, QuasiRandom):
            return problem.marginal.transform(qmc.Halton(problem.dimension, rng=rng).random(count))
        return problem.marginal.sample(count, rng)

    return _run_peer(peer, budget, sample_sites, lambda X: X, lambda X: problem.label(X, rng) > 0)


def run_in_pool(peer: Peer, X: Floats, y: Bools, budget: int) -> Classifier:
    """X is scaled to the unit cube."""
    rng = np.random.default_rng(peer.seed)

    def sample_sites(count, queried):
        available = np.arange(len(X)) if queried is None else np.delete(np.arange(len(X)), queried)
        return rng.choice(available, min(count, len(available)), replace=False)

    return _run_peer(peer, budget, sample_sites, lambda rows: X[rows], lambda rows: y[rows])
