"""Search an exported course for the text of the solutions."""

import html
import re

from tests.support.examples import LESSONS, read_notebook


def list_solution_fragments():
    """Return each solution's runs of words and lines of code that no other cell has."""
    cells = [cell for path in LESSONS for cell in read_notebook(path).cells]
    solutions = [cell.source for cell in cells if "solution" in cell.metadata.get("tags", ())]
    other_text = "\n".join(cell.source for cell in cells if cell.source not in solutions)
    fragments = [re.findall(r"[\w ,.=+/()-]{24,}", solution) for solution in solutions]
    return [
        [each.strip() for each in found if each.strip() not in other_text] for found in fragments
    ]


def count_exposed_solutions(directory):
    """Return the number of solutions of which any file in `directory` has a fragment."""
    texts = [path.read_text("utf-8") for path in directory.rglob("*") if path.is_file()]
    pages = [re.sub(r"</?span[^>]*>", "", text) for text in texts if text.startswith("<!DOCTYPE")]
    text = "\n".join([*texts, *map(html.unescape, pages)])
    return sum(any(each in text for each in found) for found in list_solution_fragments())
