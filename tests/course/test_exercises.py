"""Each check accepts its solution, explains a wrong answer, and tolerates a missing one."""

import ast
import re
from functools import cache

import numpy as np
import pytest

from explorer.course import check_answer
from tests.course.wrong_answers import WRONG_ANSWERS
from tests.support.examples import LESSONS, list_solutions, read_notebook

EXERCISE_PATTERN = re.compile(r'check_answer\(\s*"([\d.]+)"')


def index_by_exercise(sources):
    return {match[1]: source for source in sources if (match := EXERCISE_PATTERN.search(source))}


NOTEBOOKS = {path.name.partition("-")[0]: read_notebook(path) for path in LESSONS}
CELLS = [cell for notebook in NOTEBOOKS.values() for cell in notebook.cells]
ATTEMPTS = index_by_exercise(c.source for c in CELLS if "attempt" in c.metadata.get("tags", ()))
SOLUTIONS = index_by_exercise(code for each in NOTEBOOKS.values() for code in list_solutions(each))
each_exercise = pytest.mark.parametrize("exercise", ATTEMPTS)


@cache
def run_lesson_code(lesson_number):
    """Return the names that a lesson defines. No figure is computed, and no attempt is run."""
    namespace = {}
    for cell in NOTEBOOKS[lesson_number].cells:
        if cell.cell_type == "code" and "attempt" not in cell.metadata.get("tags", ()):
            module = ast.parse(cell.source)
            if isinstance(module.body[-1], ast.Expr):
                module.body.pop()
            exec(compile(module, "<lesson>", "exec"), namespace)
    return namespace


def run_answer(exercise, code, transform=lambda answers: answers):
    """Run `code` after its lesson, and return the feedback on `transform` of its answers."""
    results = []

    def record_feedback(number, **answers):
        results.append(check_answer(number, **transform(answers)))
        return results[-1]

    namespace = run_lesson_code(exercise.partition(".")[0]) | {"check_answer": record_feedback}
    exec(code.replace("assert check_answer", "check_answer"), namespace)
    (feedback,) = results
    return feedback


@each_exercise
def test_check_accepts_solution(exercise):
    feedback = run_answer(exercise, SOLUTIONS[exercise])
    assert feedback.status == "correct", feedback


@each_exercise
def test_check_explains_wrong_answer(exercise):
    original, replacement, expected_fragment = WRONG_ANSWERS[exercise]
    assert original in SOLUTIONS[exercise]
    code = re.sub(r"(?m)^( *)assert (?!check_answer).*", r"\1pass", SOLUTIONS[exercise])
    feedback = run_answer(exercise, code.replace(original, replacement))
    assert feedback.status == "wrong"
    assert expected_fragment in feedback.message


@each_exercise
def test_unchanged_attempt_cell_is_not_attempted(exercise):
    assert run_answer(exercise, ATTEMPTS[exercise]).status == "not_attempted"


@each_exercise
@pytest.mark.parametrize(
    "value",
    ["text", np.nan, [[1, 2], [3]], lambda *_: "text", lambda *_: np.nan, lambda *_: 1 / 0],
    ids=["text", "nan", "ragged", "returns_text", "returns_nan", "raises"],
)
def test_invalid_answer_gets_feedback(exercise, value):
    feedback = run_answer(exercise, ATTEMPTS[exercise], lambda each: dict.fromkeys(each, value))
    assert feedback.status == "wrong"


def test_feedback_is_printed_without_the_expected_value(capsys):
    assert not check_answer("1.1", compute_excess_risk=lambda cut: 0.9)
    assert capsys.readouterr().out == "✗ Wrong (1.1). compute_excess_risk(0.7) = 0.9 is too high.\n"


@pytest.mark.parametrize(
    ("exercise", "message"),
    [("1.9", "no exercise '1.9'"), ("x.y", "no exercise"), ("1.1", "compute_excess_risk")],
)
def test_unknown_exercise_or_keyword_raises(exercise, message):
    with pytest.raises(ValueError, match=message):
        check_answer(exercise, risk=1)
