"""`explorer export-course`: write the lessons as a static site."""

import re
from pathlib import Path

import click

from explorer.cli import shared


def _parse_lesson_numbers(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> list[int]:
    numbers: list[int] = []
    for part in ",".join(texts).split(",") if texts else ():
        match = re.fullmatch(r"\s*(\d{1,4})(?:-(\d{1,4}))?\s*", part)
        if not (match and (selected := range(int(match[1]), int(match[2] or match[1]) + 1))):
            raise click.BadParameter(f"{part!r} is not a number or a range, such as 3 or 1-4.")
        numbers += selected
    return numbers


@click.command("export-course")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="site",
    help="The directory to write. Your own files in it are never changed.",
)
@click.option(
    "-l",
    "--lessons",
    metavar="NUMBERS",
    multiple=True,
    callback=_parse_lesson_numbers,
    help="Lessons to export, such as 1-4,8; repeat for more.  [default: all]",
)
@click.option(
    "--solutions/--no-solutions",
    default=True,
    help="Whether the pages have the solutions. The notebooks never do.",
)
@click.option("--workers", type=int, default=-1, help="Processes; -1 for one on each core.")
def export_course(output: Path, lessons: list[int], solutions: bool, workers: int) -> None:
    """Write the lessons as web pages that need no Python and no network.

    Open index.html in the output directory, or copy the directory to any web host. Its
    notebooks/ has the lessons for students, whose exercises check their answers.

    \b
    Example:
      explorer export-course -o site --lessons 1-4 --no-solutions
    """
    if workers < 1 and workers != -1:
        raise click.BadParameter("It must be positive, or -1.", param_hint="'--workers'")
    try:
        from explorer.course import site
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"export-course needs the module {error.name}, which is not installed. Install "
            "minimax-explorer again with its dependencies."
        ) from error

    index = site.export_course(
        output, lessons, solutions, workers, lambda message: shared.print_notes([message])
    )
    click.echo(index)
