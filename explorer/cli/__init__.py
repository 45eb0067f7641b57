"""The `explorer` command. Subcommands import their libraries lazily, so `--help` is fast."""

import warnings
from typing import Any

import click

from explorer.cli.course import export_course
from explorer.cli.experiment import ask, status, tell
from explorer.cli.fit import fit
from explorer.cli.serve import serve
from explorer.cli.start import start
from explorer.cli.study import study


class _CommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in workflow order, not alphabetical

    def invoke(self, ctx: click.Context) -> Any:
        """Report ValueError and OSError as a message with exit code 1, without a traceback."""
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda text, *_: click.echo(f"Warning: {text}", err=True)
                return super().invoke(ctx)
        except ValueError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click exits silently when standard output is closed
        except OSError as error:
            prefix = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{prefix}{error.strerror or error}") from error


@click.group(
    cls=_CommandGroup,
    commands=[serve, start, ask, tell, status, fit, study, export_course],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="minimax-explorer")
def main() -> None:
    """Active learning and dictionary learning, from Minsker's 2012 thesis.

    Results go to standard output, and notes and progress to standard error. The exit code is
    0 for success, 1 for bad input, 2 for bad usage, and 3 when `ask` finds the experiment over.

    \b
    Example:
      explorer serve
    """
