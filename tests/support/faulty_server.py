"""`python -m tests.support.faulty_server PORT PATH`: the dashboard, with injected faults.

While the file at PATH contains "fail", every computation raises ValueError. While it contains
"block", computations wait, and while it contains "block report", reports do.
"""

import sys
import time
from pathlib import Path

from explorer.models.base import Computed, Progress
from explorer.pages import layout
from explorer.pages.server import serve_dashboard


def inject_faults(path):
    iterate_steps, build_report = Computed.iterate_steps, layout.build_report

    def iterate_faulty_steps(computed, arguments):
        while path.read_text() == "block":
            yield Progress()
            time.sleep(0.02)
        if path.read_text() == "fail":
            raise ValueError("Injected error.")
        yield from iterate_steps(computed, arguments)

    def build_slow_report(*arguments):
        while path.read_text() == "block report":
            time.sleep(0.02)
        return build_report(*arguments)

    Computed.iterate_steps, layout.build_report = iterate_faulty_steps, build_slow_report


if __name__ == "__main__":
    inject_faults(Path(sys.argv[2]))
    serve_dashboard(port=int(sys.argv[1]), show=False)
