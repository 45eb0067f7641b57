"""`explorer export-course` against nbconvert, which computes one state of each figure."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Timing, measure_seconds

LESSON = Path(__file__).parents[2] / "notebooks" / "5-entropy-penalised-mixtures.ipynb"


def generate_timings():
    with TemporaryDirectory() as directory:

        def measure_command(*arguments):
            command = [sys.executable, "-m", *arguments]
            return measure_seconds(
                partial(subprocess.run, command, check=True, capture_output=True)
            )

        peer_seconds = measure_command(
            "nbconvert", "--execute", "--to", "html", "--output-dir", directory, LESSON
        )
        peer = "nbconvert --execute on lesson 5, with no slider states", peer_seconds
        for size, options in ("lesson 5", ["--lessons", "5"]), ("every lesson", []):
            seconds = measure_command("explorer", "export-course", "-o", directory, *options)
            yield Timing("Export the course", "command", size, seconds, None, *peer)
