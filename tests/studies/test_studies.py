import itertools
import math
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest

from explorer.studies.rates import (
    MAJORITY_VOTE,
    lower_bound_study,
    make_geometric_sizes,
    mixture_study,
    rate_study,
)
from explorer.studies.runner import Study, run_study, stream_study
from explorer.studies.sweep import sweep_study
from explorer.theory import LowerBoundFamily
from explorer.theory.lower_bound import list_asymptotic_budgets


def draw_noisy_risk(size, seed):
    return np.random.default_rng([size, seed]).gamma(4) / 4 / math.sqrt(size)


@pytest.fixture(scope="module")
def study():
    return rate_study(budgets=[200, 800], repetitions=2, degree=1)


def test_runs_are_invariant_to_worker_count(study):
    serial_runs = run_study(study).runs
    pd.testing.assert_frame_equal(serial_runs, run_study(study, workers=2).runs, check_exact=True)
    assert serial_runs.risk.nunique() == len(study) == 8


def test_dask_backend_gives_identical_runs(study):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    )
    with cluster, distributed.Client(cluster) as client, joblib.parallel_config(backend="dask"):
        runs = run_study(study, workers=-1).runs
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] > 0
    pd.testing.assert_frame_equal(runs, run_study(study).runs, check_exact=True)


@pytest.mark.parametrize("workers", [1, 2])
def test_cancellation_keeps_finished_runs(workers):
    study, reported_counts = Study({"root": draw_noisy_risk}, [10, 100], repetitions=200), []
    poll_counter = itertools.count()  # dispatch runs ahead of `progress`, so count dispatches
    with joblib.parallel_config(backend="loky" if workers > 1 else "sequential"):
        result = run_study(
            study,
            workers,
            lambda finished_count, total_count: reported_counts.append(finished_count),
            lambda: next(poll_counter) >= 5,
        )
    assert len(result.runs) == 5 and not result.complete
    assert reported_counts == list(range(1, len(result.runs) + 1))
    assert result.finished_runs == run_study(study).finished_runs[: len(reported_counts)]


def test_first_repetition_covers_every_curve_and_size():
    study = Study({"a": draw_noisy_risk, "b": draw_noisy_risk}, [100, 10], repetitions=50)
    runs = stream_study(study)
    result = study.make_result([next(runs) for _ in range(4)])
    assert result.curves[["curve", "size"]].values.tolist() == [
        ["a", 10],
        ["a", 100],
        ["b", 10],
        ["b", 100],
    ]
    assert result.slopes.slope.notna().all()
    assert study.make_result([]).curves.empty and study.make_result([]).slopes.empty


def test_confidence_intervals_have_nominal_coverage():
    slopes, means = [], []
    for seed in range(150):
        result = run_study(Study({"root": draw_noisy_risk}, [1, 100], repetitions=10, seed=seed))
        slopes.append(result.slopes.lower[0] < -0.5 < result.slopes.upper[0])
        means.append(result.curves.lower[0] < 1 < result.curves.upper[0])
    assert 0.9 < np.mean(slopes) < 0.99 and 0.9 < np.mean(means) < 0.99


def test_falls_short_flags_flat_slopes():
    trials = {"met": draw_noisy_risk, "short": draw_noisy_risk, "zero": lambda size, seed: 0}
    slopes = run_study(Study(trials, [1, 10**4], exponents={"met": 0.55, "short": 0.7})).slopes
    assert slopes.falls_short.tolist() == [False, True, False]
    assert math.isnan(slopes.slope[2])


def get_verdict(trial, exponent, sizes=(10, 100, 1000, 10**4, 10**5), **options):
    study = Study({"curve": trial}, sizes, exponents={"curve": exponent}, **options)
    return run_study(study).slopes.verdict[0]


@pytest.mark.parametrize(
    ("risks", "expected"),
    [
        ([1, 0.1, 0.01, 1e-3, 1e-4], "steeper"),
        ([1, 0.3, 0.1, 0.03, 0.01], "consistent"),
        ([1, 0.8, 0.6, 0.5, 0.4], "falls short"),
        ([1, 0.02, 0.2, 1e-4, 1e-3], "undecided"),  # a zigzag, of slope −0.83
        ([1, 1, 1, 1e-3, 1e-3], "undecided"),  # one step, of slope −0.9
        ([1, 0.8, 0.6, 0, 0], "undecided"),
    ],
)
def test_verdict_allows_for_scatter_about_the_line(risks, expected):
    assert get_verdict(lambda size, seed: risks[round(math.log10(size)) - 1], 0.5) == expected


def test_sampling_error_rarely_decides_a_verdict():
    def draw_risk(size, seed):
        return np.random.default_rng([size, seed]).exponential() / math.sqrt(size)

    options = {"sizes": (10, 30, 100), "repetitions": 4}
    verdicts = [get_verdict(draw_risk, 0.5, **options, seed=seed) for seed in range(100)]
    assert verdicts.count("steeper") + verdicts.count("falls short") <= 5


@pytest.mark.parametrize("exponents", [(0.7, 1, 3), (0.45, 2, 1)])
def test_budgets_within_one_cantor_generation_are_too_small(exponents):
    budgets = [1000, 3000, 10_000, 30_000]
    result = run_study(rate_study(*exponents, "cantor", ["passive"], budgets, repetitions=3))
    assert result.slopes.verdict.tolist() == ["budget too small"]
    assert result.find_required_sizes("passive")[1] > 10**7 and not result.slopes.falls_short[0]


def test_required_budgets_span_two_halvings_of_the_cells():
    ranges = rate_study(1, 1, 2, "weierstrass").asymptotic_ranges
    assert [ranges["passive"].min_ratio, ranges["plugin"].min_ratio] == pytest.approx([4**4, 4**3])


def test_majority_vote_has_the_minimax_slope_only_beyond_the_coarsest_grid():
    def fit_slope(budgets):
        return run_study(lower_bound_study(2, 1, 2, [MAJORITY_VOTE], budgets, 100)).slope_fits[0]

    budgets = list_asymptotic_budgets(2, 2, 1)
    assert LowerBoundFamily.for_budget(budgets[0], 2, 2, 1).cells_per_side == 8
    assert LowerBoundFamily.for_budget(budgets[0] + 1, 2, 2, 1).cells_per_side == 16
    early, late = fit_slope([10**power for power in range(3, 8)]), fit_slope(budgets)
    assert (early.verdict, late.verdict) == ("budget too small", "consistent")
    assert [early.slope, late.slope] == pytest.approx([-0.24, -1], abs=0.03)


def test_sweep_repeats_rate_study_and_omits_unreachable_values():
    options = {"methods": ["passive"], "budgets": [100, 1000], "repetitions": 2}
    sweep = run_study(sweep_study("noise_exponent", 1, values=[0.5, 1, 2], **options))
    single = run_study(rate_study(1, 1, 1, "weierstrass", **options)).slopes
    assert sweep.estimates.value.tolist() == [0.5, 1] and "γ = 2" in sweep.note
    assert sweep.estimates.theory.tolist() == pytest.approx([1 / 2, 2 / 3])
    assert sweep.estimates.lower[1] == -single.upper[0] < sweep.estimates.exponent[1]


def test_exponents_match_the_substituted_problem():
    study = rate_study(smoothness=1, noise_exponent=4, family="power")
    assert "β = 0.50, γ = 2.00" in study.note
    assert study.exponents == pytest.approx({"passive": 0.75, "plugin": 1.5})
    constants = rate_study(smoothness=2, noise_exponent=1, family="power", degree=0)
    assert constants.exponents["passive"] == pytest.approx(2 / 3)  # degree 0 caps β at 1


def test_majority_vote_risk_is_close_to_assouad_bound():
    curves = run_study(
        lower_bound_study(1, 1, 2, [MAJORITY_VOTE], [10**4], repetitions=3000)
    ).curves
    bound = LowerBoundFamily.for_budget(10**4, 2).assouad_bound
    assert bound - 3 * curves.error[0] < curves["mean"][0] < 1.03 * bound


def test_learner_risks_exceed_assouad_bound():
    methods = ["passive", "plugin", "certified", "multiscale"]
    standings = run_study(
        lower_bound_study(methods=methods, budgets=[200], repetitions=5)
    ).standings
    assert (standings.ratio > 1).all() and not standings.below.any()
    assert (standings.bound == LowerBoundFamily.for_budget(200).assouad_bound).all()


def test_risk_below_assouad_bound_is_flagged():
    study = lower_bound_study(1, 1, 2, [MAJORITY_VOTE], [10**4], repetitions=100)
    majority_vote = study.trials[MAJORITY_VOTE]
    trials = {
        MAJORITY_VOTE: majority_vote,
        "scaled": lambda budget, seed: 0.8 * majority_vote(budget, seed),
    }
    assert run_study(replace(study, trials=trials)).standings.below.tolist() == [False, True]


def test_mixture_slopes_meet_theoretical_rates():
    assert not run_study(mixture_study(repetitions=4)).slopes.falls_short.any()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rate_study(methods=["unknown"]), "method must be one of"),
        (lambda: rate_study(degree=9), "degree"),
        (lambda: rate_study(methods=[]), "at least one curve"),
        (lambda: rate_study(dimension=2, methods=["wavelet"]), "dimension=1"),
        (lambda: rate_study(budgets=[10, 10]), "distinct"),
        (lambda: rate_study(repetitions=10**7), "1,000,000 runs"),
        (lambda: sweep_study("budget"), "parameter must be one of"),
        (lambda: sweep_study(noise_exponent=8), "No member has β"),
        (lambda: lower_bound_study(2, 1, 1), "βγ ≤ d"),
        (lambda: run_study(rate_study(), workers=0), "workers"),
        (lambda: make_geometric_sizes(100, 10), "min_size=100"),
    ],
)
def test_invalid_settings_raise_value_error(build, message):
    with pytest.raises(ValueError, match=message):
        build()
