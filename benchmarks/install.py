"""Install the package as a user would, outside the checkout, and use it.

`python -m benchmarks.install [wheel] [git]` makes a new environment for each source. The git URL
gives the last commit, and the wheel the working tree.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import print_table
from explorer.pages.registry import PAGES
from explorer.tables import bundled_table
from tests.support.browser import BrowserTab, launch_chromium, run_server

ROOT = Path(__file__).resolve().parents[1]
# The server must be the installed script, run by the new environment's Python.
EXEC_SCRIPT = "import os, sys; os.execv(sys.argv[1], sys.argv[1:])"


def check_installation(source: str, directory: Path) -> list[object]:
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    options = {"cwd": directory, "env": env | {"EXPLORER_HOME": str(directory / "home")}}

    def run_command(*command: object) -> str:
        arguments = list(map(str, command))
        return subprocess.check_output(arguments, text=True, **options)

    python, explorer = directory / "venv/bin/python", directory / "venv/bin/explorer"
    run_command(sys.executable, "-m", "venv", "venv")
    requirement: object = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run_command(python, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
        (requirement,) = directory.glob("*.whl")
    run_command(python, "-m", "pip", "install", "--quiet", "--no-compile", requirement)
    assert str(directory) in run_command(python, "-c", "import explorer; print(explorer.__file__)")

    bundled_table("iris").to_csv(directory / "iris.csv", index=False)
    scores = json.loads(run_command(explorer, "fit", "iris.csv", "-y", "target", "--json"))[
        "held out"
    ]
    assert scores["error rate"] < 0.2, scores
    run_command(explorer, "export-course", "-o", "site", "--lessons", "5")
    assert list(directory.glob("site/5-*.html"))

    command = "-c", EXEC_SCRIPT, str(explorer), "serve", "--no-show", "--port", "{port}"
    plot_counts = {}
    with (
        run_server(*command, stdout=subprocess.DEVNULL, **options) as (url, _),
        launch_chromium() as browser,
    ):
        tab = BrowserTab(browser)
        tab.open(url, plots=False)
        for entry in PAGES.values():
            tab.page.get_by_text(entry.description).wait_for()
        for name in PAGES:
            plot_counts[name] = tab.open(f"{url}/{name}").page.evaluate("watchPlots()")
            assert not tab.get_message() and not tab.errors, (
                name,
                tab.get_message(),
                tab.errors,
            )
        tab.open(f"{url}/label").page.get_by_text("Start the experiment").click()
        tab.page.locator('.trial-form[aria-busy=false][data-trial="1"]').wait_for()
    summary = ", ".join(f"{name} {count}" for name, count in plot_counts.items())
    return [source, scores["error rate"], summary]


def generate_rows():
    for source in sys.argv[1:] or ["wheel", "git"]:
        with tempfile.TemporaryDirectory() as directory:
            yield check_installation(source, Path(directory).resolve())


if __name__ == "__main__":
    print_table(
        ["Installed from", "Held-out error on the irises", "Plots on each page"], generate_rows()
    )
