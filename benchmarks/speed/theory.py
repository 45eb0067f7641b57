"""Run time of the lower-bound family and the bias profile, against plain NumPy baselines."""

import itertools
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.harness import compare_with_peer
from explorer.problems import Marginal, cantor
from explorer.theory import LowerBoundFamily, checklist, gilbert_varshamov
from explorer.theory.bias import bias_profile
from tests.support.hypercubes import make_tents

RNG = np.random.default_rng(0)


def time_construction(budget, dimension):
    # Perturb γ so that every call misses the cache of supports.
    gammas = (1 - 1e-9 * step for step in itertools.count())
    family = LowerBoundFamily.for_budget(budget, dimension)
    points = RNG.random((20_000, dimension))

    def run_subject():
        checklist(LowerBoundFamily.for_budget(budget, dimension, 1, next(gammas)))

    feature = f"lower bound: build and check, d={dimension}"
    size = f"N={budget:,}, {family.bumps:,} bumps"
    return compare_with_peer(
        feature, size, run_subject, "η at 20,000 points", partial(family.eta, points)
    )


def time_custom_family(side, is_checked):
    family = make_tents(side, dimension=2)
    points = RNG.random((2048 * family.bump_count, 2))

    def run_subject():
        copy = replace(family)
        return checklist(copy) if is_checked else copy.assouad_bound

    feature = f"custom family: {'bounds and checklist' if is_checked else 'bounds'}, d=2"
    size, peer = f"{family.bump_count:,} bumps", "η at 2,048 points a bump"
    return compare_with_peer(feature, size, run_subject, peer, partial(family.eta, points))


def time_sampling(count, dimension):
    family = LowerBoundFamily.for_budget(10**5, dimension)
    problem = family.member(family.random_signs(0))
    return compare_with_peer(
        f"lower bound: sample, d={dimension}",
        f"{count:,} points",
        partial(problem.sample, count, 0),
        "a Gaussian bump at uniform points",
        lambda: np.exp(-(RNG.random((count, dimension)) ** 2).sum(1)) > RNG.random(count),
    )


def time_code(length):
    def run_peer():
        codewords = RNG.choice([-1.0, 1.0], (65, length))
        return (length - codewords @ codewords.T) / 2

    def run_subject():
        return gilbert_varshamov(length, 0).distances

    peer = "random signs and a matrix product"
    return compare_with_peer(
        "Gilbert–Varshamov code, 65 words", f"{length:,} signs", run_subject, peer, run_peer
    )


def time_bias_profile(node_count):
    problem = cantor(0.5, 1, Marginal.uniform(1), 0).problem
    points = problem.marginal.get_nodes(node_count)

    def run_subject():
        return bias_profile(replace(problem), 0.5, node_count=node_count).biases

    peer = partial(problem.eta, points)
    return compare_with_peer(
        "bias at every level", f"{node_count:,} points", run_subject, "η at those points", peer
    )


def generate_timings():
    for dimension, budget in itertools.product((1, 2, 3), (10**4, 10**8)):
        yield time_construction(budget, dimension)
    for side, is_checked in itertools.product((8, 32), (False, True)):
        yield time_custom_family(side, is_checked)
    for dimension, count in itertools.product((1, 3), (10**5, 10**6)):
        yield time_sampling(count, dimension)
    yield from map(time_code, (10**4, 10**5))
    yield from map(time_bias_profile, (10**4, 10**5))
