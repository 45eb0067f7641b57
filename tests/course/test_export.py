"""`explorer export-course`. tests/browser/test_course.py opens the pages of a full export."""

import json
import re
import sys

import nbformat
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_notebook

import explorer.course
from explorer.cli import main
from explorer.course.lessons import Lesson
from explorer.course.site.execution import CellOutput, LessonRun
from tests.support.course import count_exposed_solutions, list_solution_fragments
from tests.support.examples import LESSONS

PAGE, NOTEBOOK = "1-plug-in-classifiers.html", "notebooks/1-plug-in-classifiers.ipynb"
FIGURE_CODE = """
from explorer.models.rates import RatesModel
from explorer.pages.notebook import explore
settings = ["dimension", "smoothness"]
explore(RatesModel(), settings, rates=lambda r: f"d={r.dimension}, {r.smoothness}")
"""


@pytest.fixture
def export(tmp_path, monkeypatch):
    """Run the command into `tmp_path` without computing any figure, and return its result."""
    monkeypatch.setattr(LessonRun, "_run_cell", lambda *_: CellOutput())

    def run_command(*options, exit_code=0):
        arguments = ["export-course", "-o", str(tmp_path), "--workers", "1", *options]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return run_command


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def run_cell(source, **metadata):
    notebook = new_notebook(cells=[new_code_cell(source, metadata=metadata)])
    return LessonRun(Lesson("1-test", notebook)).outputs[0]


def test_student_edition_replaces_every_solution_of_an_earlier_export(export, tmp_path):
    result = export()
    assert f"[{len(LESSONS)}/{len(LESSONS)}]" in result.stderr
    assert result.stdout == f"{tmp_path / 'index.html'}\n"
    assert count_exposed_solutions(tmp_path) == len(list_solution_fragments())
    assert count_exposed_solutions(tmp_path / "notebooks") == 0
    for page in tmp_path.glob("[0-9]*.html"):
        text = re.sub(r"<(pre|code)>.*?</\1>", "", page.read_text("utf-8"), flags=re.DOTALL)
        assert "<math" in text and "$" not in text and "merror" not in text

    export("--no-solutions", "--lessons", "2-3,5", "-l", "8")
    assert count_exposed_solutions(tmp_path) == 0
    assert sorted(path.name[0] for path in tmp_path.glob("*.html")) == [*"2358i"]
    for path in [*tmp_path.glob("*.html"), *tmp_path.glob("notebooks/*")]:
        targets = re.findall(
            r'(?:href|src)="(?!data:)([^"]+)"|\]\((\S+\.ipynb)\)', path.read_text()
        )
        assert all((path.parent / "".join(target)).exists() for target in targets)
    for path in tmp_path.glob("notebooks/*"):
        nbformat.validate(nbformat.read(path, 4))


@pytest.mark.parametrize("name", ["index.html", PAGE, NOTEBOOK, "assets/site.js"])
@pytest.mark.parametrize("has_earlier_export", [False, True])
def test_user_file_is_never_replaced(export, tmp_path, name, has_earlier_export):
    if has_earlier_export:
        export("-l", "1")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("my notes")
    files = read_files(tmp_path)
    result = export("-l", "1", exit_code=1)
    assert name in result.stderr and "Computing" not in result.stderr
    assert read_files(tmp_path) == files


def test_added_and_edited_files_are_kept(export, tmp_path):
    export("-l", "1")
    for name in "notes.txt", "assets/logo.svg", NOTEBOOK:
        (tmp_path / name).write_text("my notes")
    assert f"Kept {NOTEBOOK}" in export("-l", "2").stderr
    assert list(read_files(tmp_path).values()).count(b"my notes") == 3
    assert not (tmp_path / PAGE).exists()


@pytest.mark.parametrize("text", ["", "[]", json.dumps({"files": [["../notes.txt", "0"]]})])
def test_invalid_manifest_is_refused(export, tmp_path, text):
    (tmp_path / ".course-export.json").write_text(text)
    assert "not the manifest" in export(exit_code=1).stderr
    assert read_files(tmp_path) == {".course-export.json": text.encode()}


def test_file_in_the_place_of_a_directory_is_refused(export, tmp_path):
    (tmp_path / "assets").write_text("my notes")
    assert "assets is not a directory" in export(exit_code=1).stderr


@pytest.mark.parametrize(
    ("options", "exit_code", "message"),
    [
        (["-l", "42"], 1, "no lesson 42"),
        (["-l", "4-1"], 2, "'4-1' is not a number or a range"),
        (["-l", ""], 2, "is not a number"),
        (["--workers", "0"], 2, "--workers"),
    ],
)
def test_invalid_option_is_named(export, tmp_path, options, exit_code, message):
    assert message in export(*options, exit_code=exit_code).stderr
    assert read_files(tmp_path) == {}


def test_missing_dependency_is_named(export, monkeypatch):
    monkeypatch.delattr(explorer.course, "site")
    for name in "explorer.course.site", "explorer.course.site.export":
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "nbformat", None)
    assert "needs the module nbformat" in export(exit_code=1).stderr


@pytest.mark.parametrize(("is_combined", "state_count"), [(False, 4), (True, 6)])
def test_each_state_shows_the_values_of_its_sliders(is_combined, state_count):
    sliders = {"smoothness": [1, 2], "dimension": [3, 2]}
    output = run_cell(FIGURE_CODE, sliders=sliders, combine_sliders=is_combined)
    dimension, smoothness = output.sliders
    assert (dimension.values, len(output.states)) == ([1, 2, 3], state_count)
    for key, state in output.states.items():
        first, second = map(int, key.split(","))
        assert f"d={dimension.values[first]}, {smoothness.values[second]}" in state


def test_first_setting_is_the_default_slider():
    (slider,) = run_cell(FIGURE_CODE).sliders
    assert slider.name == "dimension" and len(slider.values) >= 5


@pytest.mark.parametrize(
    ("source", "metadata", "message"),
    [
        ("1 / 0", {}, "1-test.ipynb, cell 1: ZeroDivisionError"),
        (FIGURE_CODE, {"sliders": {"budget": [1]}}, "slider 'budget'"),
        (FIGURE_CODE.replace("r.dimension", "r.misspelt"), {}, "misspelt"),
    ],
)
def test_failed_cell_is_located(source, metadata, message):
    with pytest.raises(ValueError, match=message):
        run_cell(source, **metadata)


def test_printed_text_and_plain_values_are_captured():
    output = run_cell("print('a')\n'<b>'")
    assert (output.printed_text, output.states) == ("a\n", {"": "<pre>&#x27;&lt;b&gt;&#x27;</pre>"})
