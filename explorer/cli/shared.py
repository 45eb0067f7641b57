"""Options and output that several commands have in common."""

import json
import math
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd


INPUT_PATH = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
FILE_PATH = click.Path(dir_okay=False, path_type=Path)

seed_option = click.option("--seed", type=click.IntRange(0), default=0, help="The random seed.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


class LazyHelpOption(click.Option):
    """An option whose help reads a registry, which imports NumPy, only when it is displayed."""

    def __init__(self, *args: Any, get_help: Callable[[], str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._get_help = get_help

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        self.help = self._get_help()
        return super().get_help_record(ctx)


def make_output_option[Command: Callable[..., Any]](contents: str) -> Callable[[Command], Command]:
    help_text = f"Write {contents} here: .csv, .tsv, .xlsx or .parquet."
    return click.option("-o", "--output", type=FILE_PATH, help=help_text)


def add_reading_options[Command: Callable[..., Any]](command: Command) -> Command:
    """Add the keywords of `read_table` as options, which `command` collects as `**kwargs`."""
    for option in (
        click.option(
            "--type",
            "types",
            metavar="NAME=TYPE",
            multiple=True,
            callback=_parse_type_options,
            help="A column's type: number, category, identifier, date, date-dmy or date-mdy; "
            "repeat for more.",
        ),
        click.option("--header/--no-header", default=None, help="Whether row 1 is a header."),
        click.option("--sheet", help="The sheet of a workbook.  [default: the largest]"),
        click.option("--encoding", help="The text encoding, such as cp1250."),
        click.option("--decimal", type=click.Choice(".,"), help="The decimal separator."),
    ):
        command = option(command)
    return command


def _parse_type_options(
    context: click.Context, option: click.Parameter, assignments: tuple[str, ...]
) -> dict[str, str] | None:
    if not assignments:
        return None
    from explorer.tables import parse_column_types

    try:
        return parse_column_types(assignments)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def resolve_input(path: Path) -> tuple[Path | bytes, str]:
    """Return the source and its name. Standard input is read eagerly, before any file lock."""
    from explorer.tables import MAX_BYTES

    if str(path) == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1), "standard input"
    return path, path.name


def read_input_table(path: Path, read_options: dict[str, Any]) -> pd.DataFrame:
    from explorer.tables import read_table

    return read_table(*resolve_input(path), **read_options)


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Raise ValueError if `output` has an invalid suffix or directory, or is one of `inputs`."""
    from explorer.tables import OUTPUT_SUFFIXES

    if output is None:
        return
    if output.suffix.lower() not in OUTPUT_SUFFIXES:
        raise ValueError(f"--output {output} must end in {', '.join(OUTPUT_SUFFIXES)}.")
    if not output.parent.is_dir():
        raise ValueError(f"--output: directory {output.parent} does not exist.")
    if output.resolve() in [path.resolve() for path in inputs if path]:
        raise ValueError(f"--output {output} is also an input. Pass another path.")


def output_table(table: pd.DataFrame, output: Path | None, as_json: bool = False) -> None:
    """Write `table` to `output`, or print it as CSV or JSON if `output` is None."""
    from explorer.tables import serialize_table, write_table

    if output:
        write_table(table, output)
        print_notes([f"Wrote {output}."])
    elif as_json:
        is_valid = table.notna() & ~table.isin([math.inf, -math.inf])  # JSON has no infinity
        records = table.astype(object).where(is_valid, None).to_dict("records")
        click.echo(json.dumps(records, default=str))
    else:
        click.echo(serialize_table(table).removeprefix("\ufeff".encode()), nl=False)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(note, err=True)


def print_unpredicted_count(row_count: int) -> None:
    if row_count:
        print_notes([f"Rows not predicted because of missing or unknown features: {row_count:,}."])


def format_summary(summary: dict[str, Any]) -> str:
    """Format `summary` as "name: value" lines, with nested dicts indented."""
    lines = []
    for name, value in summary.items():
        if isinstance(value, dict):
            nested_lines = _truncate_list(format_summary(value).splitlines())
            lines += [f"{name}:", *(f"  {line}" for line in nested_lines)]
        elif isinstance(value, list):
            lines.append(f"{name}: {', '.join(_truncate_list(list(map(str, value))))}")
        elif value is not None:
            lines.append(f"{name}: {value:.4g}" if isinstance(value, float) else f"{name}: {value}")
    return "\n".join(lines)


def _truncate_list(items: list[str], max_count: int = 12) -> list[str]:
    ellipsis = f"and {len(items) - max_count:,} more, which --json lists"
    return items if len(items) <= max_count + 1 else [*items[:max_count], ellipsis]
