"""Errors in a user's function name that function."""

from functools import partial

import numpy as np
import pytest

from explorer.user_functions import UserFunctionError, evaluate_user_function

POINTS = np.linspace(0, 1, 6).reshape(3, 2)


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda x: x[:, 5], "raised IndexError"),
        (lambda x: [0, np.nan, 0], r"returned nan at \[0.4 0.6\]"),
        (lambda x: [0, 0, -1.5], r"must lie in \[−1, 1\], but returned -1.5 at \[0.8 1. \]"),
        (lambda x: x, r"must return shape \(3,\) for 3 points, but returned shape \(3, 2\)"),
        (lambda x: 0.5, r"returned shape \(\)"),
        (lambda x: None, "real numbers, but returned None"),
        (lambda x: x[:, 0] * 1j, "real numbers"),
        (lambda x: ["0", "0", "0"], "real numbers"),
        (lambda x: [[0], [0, 1], []], "real numbers"),
    ],
)
def test_error_names_function_and_cause(compute, message):
    def faulty_eta(unused, points):
        return compute(points)

    with pytest.raises(UserFunctionError, match=message) as error:
        evaluate_user_function(partial(faulty_eta, None), "η", POINTS, bounds=(-1, 1))
    assert str(error.value).startswith("η (faulty_eta, test_user_functions.py:")


def test_infinity_is_rejected_without_bounds():
    with pytest.raises(UserFunctionError, match="must be finite, but returned inf"):
        evaluate_user_function(lambda x: [0, np.inf, 0], "atom", POINTS)


def test_function_may_modify_its_arguments_and_return_a_column():
    def shift_in_place(points):
        points -= 1
        return points[:, :1]

    points = POINTS.copy()
    assert evaluate_user_function(shift_in_place, "η", points) == pytest.approx(POINTS[:, 0] - 1)
    assert (points == POINTS).all()
