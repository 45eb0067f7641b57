"""Run the `explorer` command in the test process."""

import shlex
from pathlib import Path

from click.testing import CliRunner, Result

from explorer.cli import main


def run_command(command_line: str, code: int = 0, stdin: str | None = None) -> Result:
    """Run `explorer COMMAND_LINE` and assert that its exit code is `code`."""
    arguments = shlex.split(command_line)
    result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def assert_command_fails(command_line: str, exit_code: int, message: str) -> None:
    """Assert that the command writes `message` to stderr, nothing to stdout, and no file."""
    files_before = _read_working_directory()
    result = run_command(command_line, exit_code)
    assert message in result.stderr, result.stderr
    assert result.stdout == ""
    assert _read_working_directory() == files_before


def _read_working_directory() -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in Path.cwd().glob("[!.]*")}
