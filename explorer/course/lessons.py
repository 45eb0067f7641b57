"""The lessons as notebooks, and their editions without solutions."""

import re
from collections.abc import Collection, Iterable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat

SOLUTION_TAG, ATTEMPT_TAG = "solution", "attempt"
SETUP_TAG = "setup"  # code that a page folds away
LESSON_LINK_PATTERN = re.compile(r"\[([^]]+)\]\((\d[\w-]*)\.ipynb\)")


@dataclass(frozen=True)
class Lesson:
    """A notebook whose file name, `stem`.ipynb, starts with its number."""

    stem: str
    notebook: Any

    @property
    def number(self) -> int:
        return int(self.stem.partition("-")[0])

    @property
    def title(self) -> str:
        """The first heading, which starts with the number."""
        return str(self.notebook.cells[0].source.partition("\n")[0].lstrip("# "))

    @property
    def question(self) -> str:
        """The Markdown of the quotation under the title."""
        lines = self.notebook.cells[0].source.partition("\n## ")[0].splitlines()
        return " ".join(line.lstrip("> ") for line in lines if line.startswith(">")).strip("*")

    def make_edition(self, include_solutions: bool, stems: Collection[str], suffix: str) -> Lesson:
        """Return a copy with no outputs. Links lead to `stems` with `suffix`, or become text."""

        def replace_link(match: re.Match[str]) -> str:
            return f"[{match[1]}]({match[2]}{suffix})" if match[2] in stems else match[1]

        notebook = deepcopy(self.notebook)
        notebook.cells = [c for c in notebook.cells if include_solutions or not is_solution(c)]
        notebook.metadata.pop("widgets", None)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.update(outputs=[], execution_count=None)
            else:
                cell.source = LESSON_LINK_PATTERN.sub(replace_link, cell.source)
        return Lesson(self.stem, notebook)


def has_tag(cell: Any, tag: str) -> bool:
    return tag in cell.metadata.get("tags", ())


def is_solution(cell: Any) -> bool:
    """Return whether `cell` is tagged as a solution, or looks like one that has lost its tag."""
    return has_tag(cell, SOLUTION_TAG) or bool(re.search(r"<summary>.*Solution", cell.source))


def load_lessons(numbers: Iterable[int] = ()) -> list[Lesson]:
    """Return the lessons with `numbers` in course order, or all of them if `numbers` is empty."""
    package_directory = Path(__file__).parent
    directory = package_directory / "notebooks"  # in a wheel
    if not directory.is_dir():
        directory = package_directory.parents[1] / "notebooks"  # in a checkout
    paths = (path for path in directory.glob("*.ipynb") if re.match(r"\d+-", path.name))
    lessons = sorted(map(_read_lesson, paths), key=lambda lesson: lesson.number)
    if not lessons:
        raise ValueError(f"{directory} has no lessons. Install minimax-explorer again.")
    valid_numbers = [lesson.number for lesson in lessons]
    selected = set(numbers) or set(valid_numbers)
    if unknown := selected.difference(valid_numbers):
        raise ValueError(
            f"There is no lesson {min(unknown)}. The lessons are {valid_numbers[0]} to "
            f"{valid_numbers[-1]}."
        )
    return [lesson for lesson in lessons if lesson.number in selected]


def _read_lesson(path: Path) -> Lesson:
    try:
        return Lesson(path.stem, nbformat.read(path, 4))  # type: ignore[no-untyped-call]
    except (ValueError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a valid notebook: {error}") from error
