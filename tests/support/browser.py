"""Start a server on the loopback address and drive Chromium, for browser tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import sync_playwright

APPS_DIRECTORY = Path(__file__).parents[2] / "apps"
DASHBOARD_COMMAND = "-m", "explorer", "serve", "--no-show", "--port", "{port}"
DRAG_STEP_COUNT = 30


def find_chromium() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launch_chromium() -> Iterator[Any]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


def find_free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def run_server(
    *command: str, port: int = 0, address: str = "127.0.0.1", **options: Any
) -> Iterator[tuple[str, Any]]:
    """Run `python *command`, by default the dashboard, and yield its URL and its process.

    "{port}" in `command` is replaced by the port. `options` are passed to `subprocess.Popen`.
    """
    port = port or find_free_port()
    arguments = [part.replace("{port}", str(port)) for part in command or DASHBOARD_COMMAND]
    process = subprocess.Popen([sys.executable, *arguments], **options)
    try:
        while process.poll() is None:
            with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
                if probe.connect_ex((address, port)) == 0:
                    break
            time.sleep(0.02)
        else:
            raise RuntimeError(f"The server exited with code {process.returncode} at start-up.")
        yield (
            f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}",
            process,
        )
    finally:
        process.kill()
        process.wait()


@contextmanager
def run_panel_serve(script: Path, *arguments: str) -> Iterator[str]:
    """Run `panel serve script *arguments`, and yield the URL of the app."""
    command = ["-m", "panel", "serve", "--address", "127.0.0.1", "--port", "{port}"]
    # `arguments` come last, because --args takes every option after it.
    command += ["--allow-websocket-origin", "127.0.0.1:{port}", str(script), *arguments]
    with run_server(*command, stderr=subprocess.DEVNULL) as (url, _):
        yield f"{url}/{script.stem}"


class BrowserTab:
    """A browser tab whose pages have the functions of browser_hooks.js.

    `errors` collects script errors, and requests to any host but 127.0.0.1.
    """

    def __init__(self, browser: Any, width: int = 1280, height: int = 800) -> None:
        self.page = browser.new_page(viewport={"width": width, "height": height})
        self.page.set_default_timeout(60_000)
        self.page.add_init_script(path=Path(__file__).with_name("browser_hooks.js"))
        self.errors: list[str] = []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._record_console_error)
        self.page.on("request", self._record_external_request)

    def _record_console_error(self, message: Any) -> None:
        if message.type == "error":
            self.errors.append(f"{message.text} {message.location['url']}")

    def _record_external_request(self, request: Any) -> None:
        url = urlsplit(request.url)
        if url.scheme.startswith("http") and url.hostname != "127.0.0.1":
            self.errors.append(f"external request: {request.url}")

    def navigate(self, url: str, **settings: Any) -> None:
        self.page.goto(f"{url}?{urlencode(settings)}".rstrip("?"))
        self.page.locator("nav a, [data-setting]").first.wait_for()

    def open(self, url: str, plots: bool = True, **settings: Any) -> BrowserTab:
        """Navigate to `url`, and wait until the page is idle and, with `plots`, shows a plot."""
        self.navigate(url, **settings)
        self.wait_until_idle()
        if plots:
            self.page.wait_for_function("watchPlots()")
        return self

    def close(self) -> None:
        self.page.close()

    def wait_until_idle(self) -> None:
        """Wait until every change has been acknowledged and no job is running."""
        self.page.wait_for_function("isPageIdle()", polling=30)

    def get_control(self, setting: str) -> Any:
        return self.page.locator(f'[data-setting="{setting}"]').first

    def get_slider(self, setting: str) -> Any:
        return self.get_control(setting).locator("[type=range]")

    def get_value(self, setting: str) -> str:
        """Return the value that a slider, a text input or a menu displays."""
        return str(self.get_control(setting).locator("input, select").first.input_value())

    def set_value(self, setting: str, value: object) -> None:
        """Select an option or a tab by its value, set a checkbox, or type a value."""
        control = self.get_control(setting)
        match control.get_attribute("class").split()[-1]:
            case "select":
                control.locator("select").select_option(str(value))
            case "tabs":
                control.locator(f'[value="{value}"]').click()
            case "checkbox":
                control.locator("input").set_checked(bool(value))
            case _:
                control.locator("input").first.fill(str(value))
                control.locator("input").first.blur()
        self.wait_until_idle()

    def list_sliders(self) -> list[str]:
        """Expand every group of controls, and return the settings that have sliders."""
        self.page.locator("details").evaluate_all("all => all.forEach((d) => { d.open = true })")
        rows = self.page.locator("[data-setting]:has([type=range])")
        return list(rows.evaluate_all("rows => rows.map((row) => row.dataset.setting)"))

    @contextmanager
    def expect_repaint(self) -> Iterator[None]:
        """Wait, after the block, until some plot has painted new data."""
        initial_count = self.page.evaluate("watchPlots(), repaintCount")
        yield
        self.page.wait_for_function(f"watchPlots() && repaintCount > {initial_count}", polling=30)

    def step_slider(self, setting: str) -> None:
        """Move a slider by one key press: up, or down from its maximum."""
        slider = self.get_slider(setting)
        is_at_max = slider.evaluate("range => range.value === range.max")
        slider.press("ArrowLeft" if is_at_max else "ArrowRight")

    def count_slider_positions(self, setting: str) -> int:
        return int(self.get_slider(setting).get_attribute("max")) + 1

    def drag_slider(self, setting: str) -> tuple[int, float, bool]:
        """Drag a slider through DRAG_STEP_COUNT steps, one per frame.

        Return the number of messages sent, the seconds from the last step until the page is idle,
        and whether the server has the last value.
        """
        get_state = "setting => getServerState(setting)"
        initial_id, _ = self.page.evaluate(get_state, setting)
        expected = self.get_slider(setting).evaluate(f"el => dragSlider(el, {DRAG_STEP_COUNT})")
        start_time = time.perf_counter()
        self.wait_until_idle()
        seconds = time.perf_counter() - start_time
        final_id, actual = self.page.evaluate(get_state, setting)
        return final_id - initial_id, seconds, actual != "null" and float(actual) == float(expected)

    def check_sliders_repaint(self, *settings: str, skip: tuple[str, ...] = ()) -> None:
        """Assert that one step of each slider in `settings`, by default all, repaints a plot."""
        names = [name for name in settings or self.list_sliders() if name not in skip]
        assert names, "the page has no sliders"
        for name in names:
            try:
                with self.expect_repaint():
                    self.step_slider(name)
            except Exception as error:
                raise AssertionError(f"{name} repainted nothing: {self.get_message()}") from error
            self.wait_until_idle()

    def click_plot(self, x: float, y: float) -> None:
        """Click the first plot that has a click handler, at data coordinates (`x`, `y`)."""
        self.page.mouse.click(*self.page.evaluate("point => toScreenCoordinates(point)", [x, y]))

    def get_message(self) -> str:
        """Return the text of the visible errors and notices."""
        spans = self.page.locator(".toast.error, .toast.notice").locator("span")
        return " ".join(spans.all_inner_texts()).strip()

    def upload(self, path: object) -> None:
        self.page.locator("input[type=file]").first.set_input_files(path)

    def shut_down_kernel(self) -> None:
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")


@contextmanager
def run_jupyter_lab(directory: Path) -> Iterator[Callable[[BrowserTab, str], None]]:
    """Serve `directory` in JupyterLab, and yield the function `run_notebook(tab, filename)`."""
    token = secrets.token_hex()
    flags = {
        "ip": "127.0.0.1",
        "port": "{port}",
        "ServerApp.root_dir": directory,
        "IdentityProvider.token": token,
        "LabApp.expose_app_in_browser": True,
        "LabApp.news_url": None,
        "LabApp.extension_manager": "readonly",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    }
    command = ["-m", "jupyterlab", "--no-browser", "--allow-root"]
    command += [f"--{flag}={value}" for flag, value in flags.items()]

    def run_notebook(tab: BrowserTab, filename: str) -> None:
        tab.page.goto(f"{url}/doc/tree/{filename}?token={token}")
        # JupyterLab may first reopen the notebooks of an earlier tab.
        is_current = "jupyterapp.shell.currentWidget.context.path === name"
        tab.page.wait_for_function(f"name => isKernelIdle() && {is_current}", arg=filename)
        tab.page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")

    with TemporaryDirectory() as home:
        variables = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"]
        environment = os.environ | dict.fromkeys(variables, home)
        with run_server(*command, env=environment, stderr=subprocess.DEVNULL) as (url, _):
            yield run_notebook
