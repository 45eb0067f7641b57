import ast
import inspect
import math
from dataclasses import replace

import numpy as np
import pytest

import explorer.problems
import explorer.theory
from explorer.problems import Marginal
from explorer.studies.constructions import (
    measure_rate,
    select_sweep_budgets,
    simulate_informed_vote,
)
from explorer.theory import CustomFamily, checklist
from explorer.theory.constructions import (
    CONSTRUCTIONS,
    make_audibert_tsybakov_family,
    make_castro_nowak_family,
    resolve_construction,
)

MAKERS = make_audibert_tsybakov_family, make_castro_nowak_family


def list_failures(family):
    return [name for name, check in checklist(family).items() if not check.passed]


@pytest.mark.parametrize(
    ("name", "dimension", "beta", "gamma", "expected"),
    [
        ("thesis", 2, 2, 0.5, 3 / 5),  # β(1+γ)/(2β+d−βγ)
        ("thesis", 2, 1.5, 1.2, 3.3 / 3.2),  # `for_budget` holds m at 8 here
        ("audibert_tsybakov", 2, 2, 0.5, 3 / 6),  # β(1+γ)/(2β+d)
        ("audibert_tsybakov", 1, 0.5, 1.5, 1.25 / 2),
        ("castro_nowak", 2, 2, 0.5, 3 / 4.5),  # κ/(2κ+ρ−2), with κ = 1+1/γ and ρ = (d−1)/β
        ("castro_nowak", 1, 1, 2, 1.5),
    ],
)
def test_measured_exponent_matches_the_paper(name, dimension, beta, gamma, expected):
    rate = measure_rate(CONSTRUCTIONS[name], dimension, beta, gamma)
    assert rate.published_exponent == pytest.approx(expected)
    assert rate.sweep.proved_exponent == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("make_family", MAKERS)
def test_construction_imports_only_the_public_api(make_family):
    public = {module.__name__: module.__all__ for module in (explorer.theory, explorer.problems)}
    public["explorer.arrays"] = ["Floats", "Ints"]  # annotations
    for node in ast.walk(ast.parse(inspect.getsource(inspect.getmodule(make_family)))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("explorer"):
            assert {alias.name for alias in node.names} <= set(public[node.module])


@pytest.mark.parametrize("make_family", MAKERS)
def test_family_is_in_its_own_class_but_not_in_that_of_the_thesis(make_family):
    family = make_family(1000)
    assert list_failures(family) == []
    expected = "Low noise" if family.sampling == "passive" else "Hölder"
    assert expected in list_failures(replace(family, conditions={}))


def test_boundary_fragment_check_rejects_another_noise_exponent():
    family = make_castro_nowak_family(1000)
    squared = replace(family, eta=lambda points, signs: family.eta(points, signs) ** 3)
    assert list_failures(squared) == ["Low noise"]


def test_passive_construction_fails_beyond_its_range_of_exponents():
    sweep = measure_rate(CONSTRUCTIONS["audibert_tsybakov"], 1, 1, 2).sweep
    assert sweep.growing_constants == ["Low noise"] and math.isnan(sweep.proved_exponent)


def test_choosing_the_labels_reads_the_signs_of_the_passive_construction():
    passive = make_audibert_tsybakov_family(10**6, dimension=1, smoothness=0.5, noise_exponent=2)
    guessing_risk = passive.bump_risk * passive.bump_count / 2
    active = replace(passive, sampling="active")
    assert passive.assouad_bound > 0.9 * guessing_risk and active.assouad_bound < guessing_risk / 4


@pytest.mark.parametrize("make_family", MAKERS)
def test_informed_vote_lies_just_above_the_bound(make_family):
    family = make_family(300)
    risks = [simulate_informed_vote(family, seed) for seed in range(150)]
    error = np.std(risks) / math.sqrt(len(risks))
    assert family.assouad_bound - 3 * error < np.mean(risks) < 3 * family.assouad_bound


def make_step_family(budget, side):
    def eta(points, signs):
        return signs[0] * points[:, 0] / side

    return CustomFamily(eta, Marginal.uniform(1), 1, budget)


def test_sweep_budgets_are_the_last_of_each_grid():
    def make_family(budget):
        return make_step_family(budget, 2 ** math.ceil(math.log(budget / 3, 30)))

    budgets, note = select_sweep_budgets(make_family)
    assert budgets == pytest.approx(3 * 30 ** np.arange(1, 6), rel=0.012) and note == ""


def test_one_family_for_every_budget_proves_no_rate():
    construction = resolve_construction(lambda budget: make_step_family(budget, 10**9))
    rate = measure_rate(construction, 1, 1, 1)
    assert rate.sweep.assouad_bounds.all() and math.isnan(rate.proved_exponent)


def test_sweep_budgets_skip_errors_and_report_the_last():
    def make_family(budget):
        if not 100 < budget < 10**5:
            raise ValueError("Out of range.")
        return make_step_family(budget, budget)

    assert select_sweep_budgets(make_family) == ([160, 640, 2560, 10240, 40960], "Out of range.")
    with pytest.raises(ValueError, match="Out of range"):
        select_sweep_budgets(lambda budget: make_family(1))
    assert len(select_sweep_budgets(lambda budget: make_step_family(budget, 2))[0]) == 6


@pytest.mark.parametrize(
    ("make_family", "parameter_count", "expected_side"),
    [
        (lambda budget, dimension, smoothness, noise_exponent: (budget, noise_exponent), 4, 4),
        (lambda n, d, beta, gamma: (n, beta), 4, 3),
        (lambda smoothness, budget, side=9: (budget, smoothness * side), 2, 27),
        (lambda n: (n, 5), 1, 5),
        (lambda *arguments: arguments[:2], 4, 2),
        (lambda **keywords: (keywords["budget"], keywords["smoothness"]), 4, 3),
    ],
)
def test_function_receives_the_parameters_that_it_takes(
    make_family, parameter_count, expected_side
):
    def wrapper(*arguments, **keywords):
        return make_step_family(*make_family(*arguments, **keywords))

    wrapper.__signature__ = inspect.signature(make_family)
    construction = resolve_construction(wrapper)
    family = construction.build_family(100, dimension=2, smoothness=3, noise_exponent=4)
    assert len(construction.parameters) == parameter_count
    assert family.eta([[1.0]])[0] == pytest.approx(1 / expected_side)
