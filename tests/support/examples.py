"""Run the code of a page of the manual, or of a lesson."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

LESSONS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)

# A live view displays its error and raises nothing, so a final cell has to check for errors.
CHECK_VIEWS = """
import gc
from explorer.models.job import MISSING
from explorer.pages.base import Page

pages = [page for page in gc.get_objects() if type(page) is Page]
assert len(pages) == {count}
for page in pages:
    page.scheduler.call_later = None  # wait for every result
    page.scheduler.refresh()
    assert not page.scheduler.errors, page.scheduler.errors
    assert all(each.drawn_value is not MISSING for each in page.scheduler.subscriptions)
    assert not page.model.get_hidden_settings() & set(page.list_visible_settings())
"""


def run_code_blocks(text, directory, monkeypatch):
    """Run the Python and shell blocks of the Markdown `text` in order, in `directory`."""
    monkeypatch.chdir(directory)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("EXPLORER_HOME", str(directory))
    namespace = {"__name__": "__main__"}
    for language, code in CODE_BLOCK.findall(text):
        assert language in {"python", "sh", "text", "json", "csv", "pycon"}  # pycon: a doctest
        if language == "python":
            exec(code, namespace)
        elif language == "sh" and not code.startswith("python3 -m venv"):  # installs the project
            subprocess.run(["bash", "-ec", code], check=True, timeout=300)


def read_notebook(path):
    return nbformat.read(path, 4)


def join_cells(notebook, cell_type):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == cell_type)


def list_solutions(notebook):
    blocks = CODE_BLOCK.findall(join_cells(notebook, "markdown"))
    return [code for language, code in blocks if language == "python"]


def run_lesson(notebook, directory):
    """Run the cells, then each solution in its own namespace, then check the live views."""
    solutions, view_count = list_solutions(notebook), join_cells(notebook, "code").count("explore(")
    notebook.cells += [new_code_cell(f"exec({code!r}, dict(globals()))") for code in solutions]
    notebook.cells.append(new_code_cell(CHECK_VIEWS.format(count=view_count)))
    NotebookClient(notebook, timeout=300, startup_timeout=300).execute(cwd=directory)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    # A cell can succeed although a rich display raised, or a warning was printed.
    assert [out for out in outputs if "traceback" in out or out.get("name") == "stderr"] == []
