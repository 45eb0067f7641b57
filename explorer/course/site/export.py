"""Export the lessons as static pages and student notebooks."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path

import nbformat
from bokeh.resources import Resources
from joblib import Parallel, delayed, effective_n_jobs

from explorer.course.lessons import Lesson, load_lessons
from explorer.course.site import markup
from explorer.course.site.execution import LessonRun
from explorer.course.site.output_directory import OutputDirectory
from explorer.panel_compat import read_asset


def export_course(
    output_directory: str | PathLike[str],
    lessons: Iterable[int] = (),
    include_solutions: bool = True,
    workers: int = 1,
    report_progress: Callable[[str], object] = lambda message: None,
) -> Path:
    """Write the lessons as pages that need no Python and no network, and as student notebooks.

    Nothing is written until every lesson has run. The files of an earlier export are replaced or
    removed, unless they were edited. No other file is changed.

    Parameters
    ----------
    output_directory : str or path-like
        It is created if it does not exist.
    lessons : iterable of int, optional
        The numbers of the lessons. By default all.
    include_solutions : bool, default=True
        Whether the pages have the solutions. The notebooks never do.
    workers : int, default=1
        The number of processes, or -1 for one on each core.
    report_progress : callable, optional
        Called with a message at the start, and after each lesson.

    Returns
    -------
    pathlib.Path
        The index page.

    Raises
    ------
    ValueError
        If a lesson does not exist or fails, or if a user's file would be replaced.
    """
    selected, directory = load_lessons(lessons), OutputDirectory(Path(output_directory))
    stems = [lesson.stem for lesson in selected]
    files = {
        "index.html": markup.render_index(selected),
        "assets/site.css": markup.build_stylesheet(),
        "assets/site.js": read_asset(__file__, "site.js"),
        "assets/bokeh.js": "\n".join(Resources(mode="inline", components=["bokeh"]).js_raw),
    }
    for lesson in selected:
        notebook = lesson.make_edition(False, stems, ".ipynb").notebook
        files[f"notebooks/{lesson.stem}.ipynb"] = nbformat.writes(notebook)  # type: ignore[no-untyped-call]
    directory.check_writable([*files, *(name for stem in stems for name in _get_file_names(stem))])

    report_progress(f"Computing the figures of {len(stems)} lesson{'s' * (len(stems) > 1)}.")
    editions = [lesson.make_edition(include_solutions, stems, ".html") for lesson in selected]
    parallel = Parallel(min(effective_n_jobs(workers), len(stems)), return_as="generator_unordered")
    for count, (title, built) in enumerate(parallel(map(delayed(_build_lesson), editions)), 1):
        files |= built
        report_progress(f"[{count}/{len(stems)}] {title}")

    for name in directory.write_files({name: text.encode() for name, text in files.items()}):
        report_progress(
            f"Kept {name} from an earlier export: it was edited, and may hold solutions."
        )
    return directory.path / "index.html"


def _get_file_names(stem: str) -> tuple[str, str]:
    return f"{stem}.html", f"assets/{stem}.js"


def _build_lesson(lesson: Lesson) -> tuple[str, dict[str, str]]:
    run, (page_name, script_name) = LessonRun(lesson), _get_file_names(lesson.stem)
    page, script = markup.render_lesson(lesson, run), markup.build_lesson_script(run)
    return lesson.title, {page_name: page, script_name: script}
