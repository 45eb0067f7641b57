"""Every lesson runs from top to bottom in a real kernel. tests/course runs the solutions."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient.exceptions import CellExecutionError
from nbformat.v4 import new_code_cell, new_notebook

from explorer.course.lessons import Lesson, has_tag
from tests.support.examples import LESSONS, join_cells, list_solutions, read_notebook, run_lesson

DIRECTORY = Path(__file__).parents[1] / "notebooks"
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)


@each_lesson
def test_student_edition_runs_with_no_exercise_attempted(lesson, tmp_path):
    notebook = Lesson(lesson.stem, read_notebook(lesson)).make_edition(False, (), "").notebook
    run_lesson(notebook, tmp_path)
    for cell in notebook.cells:
        if has_tag(cell, "attempt"):
            assert [output.get("text", "")[:15] for output in cell.outputs] == ["○ Not attempted"]
    assert list(tmp_path.iterdir()) == []


def test_view_error_fails_the_lesson(tmp_path):
    code = """
from explorer.models.rates import RatesModel
from explorer.pages.notebook import explore
explore(RatesModel(), ["smoothness"], rates=lambda rates: rates.misspelt)"""
    with pytest.raises(CellExecutionError, match="misspelt"):
        run_lesson(new_notebook(cells=[new_code_cell(code)]), tmp_path)


@each_lesson
def test_lesson_is_valid_and_has_no_outputs(lesson):
    notebook = read_notebook(lesson)
    nbformat.validate(notebook)
    assert notebook.metadata.keys() == {"kernelspec", "language_info"}
    assert notebook.metadata.language_info == {"name": "python"}
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    text = join_cells(notebook, "markdown")
    assert "### What to notice" in text
    assert text.count("<details>") == len(list_solutions(notebook)) >= 3
    for index, cell in enumerate(notebook.cells):
        if question := re.match(r"\*\*(\d+\.\d+)\*\*", cell.source):
            for tag, other in zip(
                ("attempt", "solution"), notebook.cells[index + 1 :], strict=False
            ):
                assert has_tag(other, tag) and f'"{question[1]}"' in other.source
    assert all((DIRECTORY / target).exists() for target in re.findall(r"\]\((\S+\.ipynb)\)", text))
    assert lesson.name in (DIRECTORY.parent / "docs" / "course.md").read_text(encoding="utf-8")
