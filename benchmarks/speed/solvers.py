"""Timings of the mixture solvers against cvxpy, L-BFGS on the dual and non-negative least squares.

`python -m benchmarks.speed.solvers` prints every family at every size, which takes many minutes.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from cvxpy import SolverError

from benchmarks.harness import (
    Timing,
    compare_with_peer,
    measure_peak_megabytes,
    measure_seconds,
    print_table,
)
from explorer.dictionary import (
    LOSSES,
    Fourier,
    LocationFamily,
    Parametric,
    Steps,
    Stumps,
    Union,
    mixture_path,
    refine,
    solve_mixture,
    solve_quadratic,
)
from tests.support.mixtures import (
    FAMILIES,
    make_empirical_risk,
    make_mixture_problem,
    make_quadratic_risk,
    solve_dual_with_lbfgs,
    solve_with_cvxpy,
    solve_with_nnls,
)

SEED = 5
DICTIONARIES = {
    "steps": lambda x: Steps(x[:, 0], 300),
    "stumps": lambda x: Stumps(x, 100),
    "Fourier": lambda x: Fourier(20 * x[:, 0], 300),
    "location": lambda x: LocationFamily.line(0.05, size=300).at(x[:, 0]),
    "own h(x, t)": lambda x: Parametric(lambda x, t: np.tanh(9 * (t - x)), x[:, 0], 300),
    "union": lambda x: Union([Stumps(x, 50), Fourier(20 * x[:, 0], 150)]),
}


def measure_cvxpy_seconds(risk, atom_count, penalty):
    """Return the faster time of Clarabel and SCS at their default tolerances, above 1e-9."""
    job = partial(solve_with_cvxpy, risk, np.full(atom_count, 1 / atom_count), penalty)
    scs_seconds = measure_seconds(partial(job, solver="SCS"), 0.1)
    try:
        return min(
            scs_seconds,
            measure_seconds(partial(job, solver="CLARABEL", time_limit=scs_seconds), 0.1),
        )
    except SolverError:
        return scs_seconds


def compare_with_cvxpy(feature, values, job, risk, penalty):
    size, megabytes = "{:,} × {:,}".format(*values.shape), measure_peak_megabytes(job)
    peer_seconds = measure_cvxpy_seconds(risk, values.shape[1], penalty)
    name = f"{feature}, ε={penalty:g}"
    return Timing(
        name, "call", size, measure_seconds(job, 0.1), megabytes, "cvxpy, the faster", peer_seconds
    )


def time_squared_loss(family, point_count, atom_count, penalty):
    values, y = make_mixture_problem(family, point_count, atom_count, seed=SEED)
    job, feature = partial(solve_mixture, values, y, penalty), f"solve_mixture, {family}"
    if penalty:
        return compare_with_cvxpy(feature, values, job, make_quadratic_risk(values, y), penalty)
    size = f"{point_count:,} × {atom_count:,}"
    return compare_with_peer(
        f"{feature}, ε=0", size, job, "nnls", partial(solve_with_nnls, values, y)
    )


def time_gram_form(family, point_count, atom_count, penalty):
    """Time both solvers from a precomputed Gram matrix."""
    values, y = make_mixture_problem(family, point_count, atom_count, seed=SEED)
    job = partial(
        solve_quadratic, values.T @ values / point_count, y @ values / point_count, penalty
    )
    return compare_with_cvxpy(
        f"solve_quadratic, {family}", values, job, make_quadratic_risk(values, y), penalty
    )


def compare_with_lbfgs(family, penalty):
    values, y = make_mixture_problem(family, 1000, 300, seed=SEED)
    job, peer = (
        partial(solve, values, y, penalty) for solve in (solve_mixture, solve_dual_with_lbfgs)
    )
    gap = solve_mixture(
        values, y, penalty, start=make_warm_start(peer(), job()), tolerance=np.inf
    ).gap
    name = f"L-BFGS on the dual, to a gap of {gap:.0e}"
    return compare_with_peer(
        f"solve_mixture, {family}, ε={penalty:g}", "1,000 × 300", job, name, peer
    )


def make_warm_start(weights, template):
    return replace(template, log_weights=np.log(weights + 1e-300))


def time_dictionaries(point_count):
    rng = np.random.default_rng(SEED)
    x = rng.random((point_count, 3))
    y = 0.6 * np.cos(3 * x[:, 0]) + 0.3 * rng.normal(size=point_count)
    size = f"{point_count:,} × 300"
    for name, build in DICTIONARIES.items():
        for loss in LOSSES:
            target = y if loss == "squared" else np.sign(y)
            yield compare_with_peer(
                f"{name}, {loss} loss, ε=0.001",
                size,
                lambda build=build, y=target, loss=loss: solve_mixture(build(x), y, 1e-3, loss),
                "writing out H and HᵀH",
                lambda build=build: (values := build(x).columns()).T @ values,
            )
    build = partial(Fourier, 20 * x[:, 0])
    final_size = refine(build, y).dictionary.shape[1]
    yield compare_with_peer(
        "refine, Fourier",
        f"{point_count:,} points",
        partial(refine, build, y),
        "one solve on the last grid",
        lambda: solve_mixture(build(final_size), y),
    )


def generate_timings():
    for family in FAMILIES:
        for penalty in (1e-2, 1e-4, 0):
            yield time_squared_loss(family, 1000, 300, penalty)
    for family in ("stumps", "bumps"):
        for penalty in (1e-2, 1e-4, 0):
            yield time_squared_loss(family, 500, 1000, penalty)
        yield time_squared_loss(family, 10_000, 300, 1e-4)
        yield time_gram_form(family, 10_000, 300, 1e-4)
        yield from (compare_with_lbfgs(family, penalty) for penalty in (1e-2, 1e-4))
    yield time_squared_loss(
        "stumps", 1000, 3000, 0
    )  # cvxpy takes too long here; see `generate_speedups`
    for loss in ("logit", "exponential"):
        values, y = make_mixture_problem("stumps", 300, 300, loss, SEED)
        job = partial(solve_mixture, values, y, 1e-2, loss)
        risk = make_empirical_risk(values, y, loss, np.full(300, 1 / 300))
        yield compare_with_cvxpy(f"solve_mixture, stumps, {loss} loss", values, job, risk, 1e-2)
    values, y = make_mixture_problem("stumps", 1000, 1000, seed=SEED)
    penalties = np.geomspace(10, 1e-8, 28)
    yield compare_with_peer(
        "mixture_path, 28 penalties",
        "1,000 × 1,000",
        partial(mixture_path, values, y, penalties),
        "solving each afresh",
        lambda: [solve_mixture(values, y, penalty) for penalty in penalties],
    )
    for point_count in (2000, 20_000):
        yield from time_dictionaries(point_count)


def generate_speedups():
    for point_count, atom_count in (
        (100, 300),
        (2000, 300),
        (300, 1000),
        (5000, 1000),
        (1000, 3000),
    ):
        for family in FAMILIES:
            timings = (
                time_squared_loss(family, point_count, atom_count, penalty)
                for penalty in (1e-2, 1e-4, 0)
            )
            yield (
                family,
                point_count,
                atom_count,
                *(timing.peer_seconds / timing.seconds for timing in timings),
            )


if __name__ == "__main__":
    ratios = ["cvxpy ÷ ours, ε=0.01", "cvxpy ÷ ours, ε=0.0001", "nnls ÷ ours, ε=0"]
    print_table(["Dictionary", "Points", "Atoms", *ratios], generate_speedups())
