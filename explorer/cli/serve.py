"""`explorer serve`: the dashboard."""

import errno

import click


@click.command()
@click.option("--address", default="127.0.0.1", help="The interface to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=5006, help="The port.")
@click.option("--show/--no-show", default=True, help="Open a browser.")
def serve(address: str, port: int, show: bool) -> None:
    """Open the dashboard, with an index of its pages.

    Remote clients are accepted only if EXPLORER_PUBLIC=1 is set. Experiments are stored under
    EXPLORER_HOME, by default the user's data directory.

    \b
    Example:
      explorer serve --port 8000 --no-show
    """
    from explorer.pages.server import serve_dashboard

    try:
        serve_dashboard(address.strip("[]"), port, show)
    except OSError as error:
        hint = " Choose another with --port." * (error.errno == errno.EADDRINUSE)
        raise ValueError(f"Cannot listen on {address}:{port}: {error.strerror}.{hint}") from error
